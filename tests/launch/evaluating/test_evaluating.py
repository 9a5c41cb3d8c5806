"""`chancezero eval`, with real Ray."""

import json
from pathlib import Path
from typing import Any

import pytest
from support.command import CHANCEZERO, GAME, Trained, succeed

from chancezero.evaluation.play import play
from chancezero.evaluation.statistics import summarise
from chancezero.hardware import usable_cpus
from chancezero.launch.evaluating.job import prepare_agent


def evaluate(cwd: Path, *arguments: str) -> dict[str, Any]:
    ended = succeed([*CHANCEZERO, "eval", *arguments, "--games=75", "--seed=3", "--json"], cwd)
    summary: dict[str, Any] = json.loads(ended.output)  # so nothing else is there
    assert summary.pop("seconds") > summary.pop("seconds_per_move") > 0
    return summary


def played_here(game: str, search: str, model: Path | None) -> dict[str, Any]:
    variant, agent = prepare_agent(game, search, [], model)
    return summarise(game, play(variant, agent, 3, range(75)).results)


def test_the_printed_command_repeats_the_final_evaluation(finished: Trained) -> None:
    ended = succeed(["sh", "-c", finished.ended.printed_command("eval")], finished.folder.parent)
    final = finished.rows[-1]
    assert "mcts sims=4" in ended.output
    assert f"{final['final/mean']:.2f} +/- {final['final/stderr']:.2f}" in ended.output
    assert f"tile 16      {final['final/tile_rates/16']:.1%}" in ended.output


def test_random_needs_no_model_and_json_has_every_key(tmp_path: Path) -> None:
    summary = evaluate(tmp_path, "--game", "2048", "--agent", "random", "--cpus", "1")
    assert summary.keys() >= {"games", "mean", "stderr", "median", "min", "max", "moves"}
    assert summary["tile_rates"]["2048"] == 0
    assert summary.items() >= played_here("2048", "random", None).items()
    assert list(tmp_path.iterdir()) == []


def test_perfect_play_has_no_regret_under_its_rules(tmp_path: Path) -> None:
    job = ["--game=2048-2x2", "--agent=greedy", "--model=exact", "rules.four_probability=0.5"]
    regret = evaluate(tmp_path, *job, "--regret", "--cpus=1")["regret"]
    assert (regret["mean"], regret["optimal_moves"]) == (0, 1)
    assert regret["perfect_score"] != pytest.approx(66.96, abs=1)


@pytest.mark.skipif(usable_cpus() < 2, reason="needs two cores")
def test_the_result_does_not_depend_on_the_cores(finished: Trained, tmp_path: Path) -> None:
    job = ["--game", GAME, "--agent", "greedy", "--model", str(finished.folder)]
    one, two = (evaluate(tmp_path, *job, "--cpus", cpus) for cpus in "12")
    assert one == two
    assert one.items() >= played_here(GAME, "greedy", finished.folder).items()


def test_policy_plays_from_a_model_file(finished: Trained, tmp_path: Path) -> None:
    model = finished.folder / "model.safetensors"
    summary = evaluate(tmp_path, f"--game={GAME}", "--agent=policy", f"--model={model}", "--cpus=1")
    assert summary.items() >= played_here(GAME, "policy", model).items()
