"""`chancezero.train` and `chancezero.evaluate`, in a user's script."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import pytest
from support.command import GAME, Trained, succeed
from support.wandb_offline import read_offline_run

import chancezero

SCRIPT = f"""
import json, sys
import chancezero

result = chancezero.train(
    overrides={{"stop.positions": int(sys.argv[1])}}, run="run", quiet=True
)
summary = chancezero.evaluate("{GAME}", "mcts", result.model, games=20, seed=5, cpus=1, sims=4)
print(json.dumps([result.positions, result.evaluation, summary]))
"""


@pytest.fixture(scope="module")
def extended(finished: Trained, tmp_path_factory: pytest.TempPathFactory) -> Trained:
    """A copy of the finished run, trained as long again."""
    folder = tmp_path_factory.mktemp("api") / "run"
    shutil.copytree(finished.folder, folder, symlinks=True)
    stop = 2 * finished.checkpoint.totals.positions
    return Trained.read(folder, succeed([sys.executable, "-c", SCRIPT, str(stop)], folder.parent))


def test_train_then_evaluate_return_their_results_and_print_nothing(extended: Trained) -> None:
    positions, final, summary = json.loads(extended.ended.output)
    assert extended.ended.errors == ""
    assert positions == extended.checkpoint.totals.positions
    assert final["mean"] == extended.rows[-1]["final/mean"]
    assert summary.items() >= final.items()
    assert summary["options"]["sims"] == 4


def test_raising_the_stop_trains_a_finished_run_further(
    finished: Trained, extended: Trained
) -> None:
    old = len(finished.rows)
    assert extended.rows[:old] == finished.rows
    assert extended.rows[-1]["positions"] >= 2 * finished.rows[-1]["positions"]
    assert extended.checkpoint.finished
    # The rate had decayed. It comes back to what the new stop's schedule gives at halfway.
    rates = [row["learner/learning_rate"] for row in extended.rows[old:]]
    assert 0.01 / 8 < max(rates) <= 0.01 / 2


def test_a_resumed_run_stays_one_wandb_run(finished: Trained, extended: Trained) -> None:
    run = read_offline_run(extended.folder)
    assert run.id == read_offline_run(finished.folder).id
    assert [row["positions"] for row in run.rows] == [row["positions"] for row in extended.rows]


@pytest.mark.parametrize("overrides", [{"sede": 1}, ["sede=1"], "sede=1"])
def test_train_raises_for_a_mistake(overrides: Any, tmp_path: Path) -> None:
    with pytest.raises(chancezero.UsageError, match="Did you mean 'seed'"):
        chancezero.train("2048-alphazero", overrides, run=tmp_path / "run")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"sim": 4}, "Did you mean 'sims'"),
        ({"games": 1.5}, "games is 1.5"),
        ({"seed": "1"}, "seed is '1'"),
        ({"cpus": "1"}, "cpus is '1'"),
        ({"gpus": 0.5}, "gpus is 0.5"),
    ],
)
def test_evaluate_raises_for_a_mistake(arguments: dict[str, Any], cause: str) -> None:
    with pytest.raises(chancezero.UsageError, match=cause):
        chancezero.evaluate(GAME, "mcts", "score", **arguments)
