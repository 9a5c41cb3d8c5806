"""`chancezero train` from start to stop, with real Ray and W&B."""

import json
import re
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from support.command import (
    CHANCEZERO,
    GAME,
    PATIENCE,
    TINY,
    Trained,
    files_in,
    rows_in,
    succeed,
    train_command,
)
from support.network import GATEWAY, run_watched
from support.wandb_offline import read_offline_run
from support.wandb_server import API_KEY, FakeWandb

from chancezero import _engine
from chancezero.arrays import under_prefix
from chancezero.configs.loading import load_config
from chancezero.launch.cli import main
from chancezero.launch.training.trainer import seeds
from chancezero.models import load_model
from chancezero.runs.checkpoints import numbered_path


def test_two_runs_at_once_both_finish_cleanly(simultaneous_runs: tuple[Trained, Trained]) -> None:
    for run in simultaneous_runs:
        assert (run.ended.status, run.ended.errors, run.ended.leftovers) == (0, "", [])
        assert run.checkpoint.finished


def test_local_inference_with_two_actors_trains(simultaneous_runs: tuple[Trained, Trained]) -> None:
    _, local = simultaneous_runs
    assert local.rows[-2]["games"] < 500 <= local.rows[-1]["games"]
    states = local.checkpoint.trainer["games/state"]
    assert len(states) == 2 * 64
    assert local.checkpoint.trainer["replay/rows/version"].max() > 0  # new weights arrived


def test_each_actor_and_each_resume_has_its_own_seed() -> None:
    first, resumed = seeds(0, positions=0), seeds(0, positions=100)
    assert len({next(each).generate_state(1)[0] for each in (first, first, resumed)}) == 3


def test_the_run_folder(finished: Trained) -> None:
    folder, checkpoint = finished.folder, finished.checkpoint
    names = {path.name for path in folder.iterdir()}
    assert names >= {"config.yaml", "metrics.jsonl", "model.safetensors", "checkpoints", "logs"}
    assert not list(folder.rglob("*.partial"))
    config = load_config(folder / "config.yaml")
    assert (config.game, config.stop.positions) == (GAME, 5000)
    assert asdict(config) == checkpoint.config

    snapshot = numbered_path(folder / "snapshots", checkpoint.totals.positions)
    for model in map(load_model, [folder / "model.safetensors", snapshot]):
        np.testing.assert_equal(model.weights, under_prefix("learner/net", checkpoint.trainer))
        assert model.training["positions"] == checkpoint.totals.positions


def test_a_run_records_its_seed_commit_versions_and_hardware(finished: Trained) -> None:
    (launch,) = json.loads((finished.folder / "run.json").read_text())["launches"]
    assert launch["seed"] == 5
    if _engine.BUILD_COMMIT:  # else it was built outside a checkout
        assert re.match(r"[0-9a-f]{40}", launch["commit"])
    assert launch["versions"]["numpy"] == np.__version__
    assert launch["versions"].keys() >= {"python", "chancezero", "ray", "torch"}
    assert launch["hardware"].keys() >= {"cpu", "cores", "memory_bytes", "gpus"}
    model = load_model(finished.folder / "model.safetensors")
    assert model.training["versions"] == launch["versions"]
    assert model.training["resources"] == {"cpus": launch["plan"]["cpus"], "gpus": 0}


def test_rows_are_cumulative_and_end_at_the_stop(finished: Trained) -> None:
    rows, totals = finished.rows, asdict(finished.checkpoint.totals)
    for key, total in totals.items():
        assert [row[key] for row in rows] == sorted(row[key] for row in rows)
        assert rows[-1][key] == total
    assert rows[-2]["positions"] < 5000 <= rows[-1]["positions"]
    assert sum(row.get("self_play/games", 0) for row in rows) == totals["games"]
    assert [row.get("final/games") for row in rows] == [None] * (len(rows) - 1) + [20]


def test_the_learner_keeps_to_the_replay_ratio_and_trains_on_searches(finished: Trained) -> None:
    trainer = finished.checkpoint.trainer
    inserted = len(trainer["replay/rows/state"])
    assert 0.8 * inserted < 64 * trainer["learner/steps"] <= inserted
    assert trainer["replay/rows/version"].max() > 0
    assert trainer["replay/rows/policy"].any()


def test_piped_output_is_plain_lines(finished: Trained) -> None:
    output = finished.ended.output
    assert not {"\x1b", "\r"} & set(output)
    assert re.search(r"\d+% \d+:\d\d left \| [\d,]+ games \| score \d+ \| [\d,]+ moves/s\n", output)
    assert re.search(r"\n\S+: learner, replay, inference, self-play\n", output)
    assert re.search(r"\nbottleneck: (learner|replay|inference|self-play)\n", output)
    *_, folder, _, command = output.splitlines()
    assert folder == f"Run folder: {finished.folder}"
    assert command.strip() == finished.ended.printed_command("eval")
    assert output.count("chancezero sync") == 1


def test_wandb_has_the_whole_run(finished: Trained) -> None:
    run = read_offline_run(finished.folder)
    assert (run.project, run.entity, run.group, run.name) == ("project", "team", "group", "name")
    assert run.tags == ["a", "b"]
    assert run.config.pop("launch")["hardware"]
    assert run.config == finished.checkpoint.config
    for key in [
        "positions",
        "games",
        "seconds",
        "learner/value_loss",
        "learner/policy_loss",
        "learner/staleness",
        "self_play/mean",
        "self_play/tile_rates/16",
        "final/mean",
        "final/tile_rates/16",
        "speed/moves_per_second",
        "speed/leaves_per_second",
        "speed/samples_per_second",
        "inference/leaves_per_batch",
        "replay/samples_per_insert",
    ]:
        values = [row.get(key) for row in run.rows]
        assert any(values), key
        assert values == [row.get(key) for row in finished.rows], key
    assert any("self_play/scores" in row for row in run.rows)
    histogram = run.rows[-1]["final/scores"]
    assert (histogram["_type"], sum(histogram["values"])) == ("histogram", 20)
    size = (finished.folder / "model.safetensors").stat().st_size
    assert list(run.artifacts.values()) == [{"model.safetensors": size}]
    assert run.finished


def test_sync_uploads_an_offline_run_whole(
    finished: Trained, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    folder = shutil.copytree(finished.folder, tmp_path / "run", symlinks=True)
    with FakeWandb() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", API_KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        ended = succeed([*CHANCEZERO, "sync", "run"], tmp_path)
    assert f"up to date with {len(finished.rows)} rows" in ended.output
    run = server.runs[read_offline_run(folder).id]
    assert [row["positions"] for row in run.rows] == [row["positions"] for row in finished.rows]
    assert run.config["game"] == {"value": GAME}
    assert server.files["model.safetensors"] == (folder / "model.safetensors").read_bytes()


def test_a_finished_run_is_left_as_it_is(
    finished: Trained, capsys: pytest.CaptureFixture[str]
) -> None:
    before = files_in(finished.folder)
    assert main(["train", str(finished.folder / "config.yaml"), "--run", str(finished.folder)]) == 0
    assert "has reached its stop. Raise stop.*" in capsys.readouterr().out
    assert files_in(finished.folder) == before


def test_a_whole_run_stays_on_loopback(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    # As for a new user: no --run, and nothing tells W&B to stay offline.
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.delenv("WANDB_ERROR_REPORTING")
    monkeypatch.setenv("WANDB_BASE_URL", f"http://{GATEWAY}")
    patient = f"from chancezero.tracking import tracker; tracker.CLOSE_SECONDS = {PATIENCE}"
    command = [sys.executable, "-c", f"{patient}; import chancezero.__main__", "train"]
    command += ["2048-alphazero", *TINY, "stop.games=50", "wandb.mode=auto"]
    watched = run_watched(command, timeout=PATIENCE, cwd=tmp_path)
    assert watched.process.returncode == 0, watched.process.stderr
    assert watched.loopback_calls > 10
    assert watched.leaks == []
    (folder,) = tmp_path.glob("runs/2048-alphazero-*")
    assert read_offline_run(folder).rows[-1]["final/games"] == 20
    assert list(Path.home().iterdir()) == []


def test_games_in_flight_remember_whether_they_were_restarted(tmp_path: Path) -> None:
    """Only the others count in a score. All but two of them wait for room in the second start."""

    def games_after(*overrides: str) -> set[tuple[bytes, bool]]:
        settings = ["game=2048-3x3", "self_play.restart_share=0.5", "eval.final_games=0"]
        ended = succeed(train_command(tmp_path / "run", *settings, *overrides), tmp_path)
        games = under_prefix("games", Trained.read(tmp_path / "run", ended).checkpoint.trainer)
        return set(zip(map(bytes, games["state"]), games["restarted"].tolist(), strict=True))

    before = games_after("stop.positions=8000")
    assert 5 < sum(restarted for _, restarted in before) < len(before) - 5
    stop = rows_in(tmp_path / "run")[-1]["positions"] + 1
    assert len(before - games_after(f"stop.positions={stop}", "self_play.games=2")) <= 2
