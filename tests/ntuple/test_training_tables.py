"""`chancezero train 2048-ntuple` as a user runs it: stopped with Ctrl-C, and then resumed."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from support.command import CHANCEZERO, Command, Trained, rows_in, succeed

from chancezero.agents import Agent
from chancezero.configs.loading import load_config
from chancezero.errors import UsageError
from chancezero.evaluation.play import play
from chancezero.models import load_model
from chancezero.rules import Rules, Variant
from chancezero.runs.checkpoints import numbered_files
from chancezero.runs.folder import RunFolder
from chancezero.searches.runner import Greedy

VARIANT = Variant("2048-3x3", Rules(four_probability=0.2))
SETTINGS = [
    "game=2048-3x3",
    "rules.four_probability=0.2",
    "ntuple.patterns=quads/0,1,2,3,4",
    "ntuple.stages=256",
    "ntuple.learning_rate=1",
    "resources.cpus=1",
    "stop.minutes=null",
    "eval.games=10",
    "eval.final_games=50",
    "metrics.every_seconds=0.05",
    "wandb.mode=disabled",
]


def command(run: Path, *overrides: str) -> list[str]:
    return [*CHANCEZERO, "train", "2048-ntuple", *SETTINGS, *overrides, "--run", str(run)]


@pytest.fixture(scope="module")
def runs(tmp_path_factory: pytest.TempPathFactory) -> tuple[Trained, Trained]:
    run = tmp_path_factory.mktemp("table") / "run"
    with Command(command(run, "eval.every_minutes=0.01"), run.parent) as first:
        first.wait_for(lambda: any("eval/mean" in row for row in rows_in(run)))
        first.signal(signal.SIGINT)
        stopped = Trained.read(run, first.finish())
    shutil.copy(run / "model.safetensors", run.with_name("stopped"))
    # At a rate of 0 the table must come back from the actor as it went in.
    more = [f"stop.games={stopped.checkpoint.totals.games + 300}", "ntuple.learning_rate=0"]
    return stopped, Trained.read(run, succeed(command(run, *more), run.parent))


def test_ctrl_c_saves_the_run(runs: tuple[Trained, Trained]) -> None:
    stopped, _ = runs
    assert (stopped.ended.status, stopped.ended.leftovers) == (130, [])
    assert "Stopping, and saving" in stopped.ended.output
    assert "Stopped and saved" in stopped.ended.output
    assert not stopped.checkpoint.finished
    assert stopped.checkpoint.totals.positions == stopped.rows[-1]["positions"]
    assert stopped.rows[0]["learner/learning_rate"] == 1
    assert stopped.rows[0]["learner/td_error"] > 0


def test_a_resume_goes_on_with_the_same_table(runs: tuple[Trained, Trained]) -> None:
    stopped, resumed = runs
    assert resumed.checkpoint.finished
    assert resumed.checkpoint.totals.games == stopped.checkpoint.totals.games + 300
    assert resumed.rows[: len(stopped.rows)] == stopped.rows
    before, after = stopped.checkpoint.trainer, resumed.checkpoint.trainer
    assert (after["coherence/sizes"] >= before["coherence/sizes"]).all()
    # A later stage may gain weights, but only those that it was reading from the one before.
    scores = [
        play(VARIANT, Agent(Greedy(), load_model(path)), 0, range(100)).results["score"]
        for path in (resumed.folder.with_name("stopped"), resumed.folder / "model.safetensors")
    ]
    np.testing.assert_array_equal(*scores)


def test_the_saved_model_is_the_one_evaluated(runs: tuple[Trained, Trained]) -> None:
    _, resumed = runs
    path = resumed.folder / "model.safetensors"
    model = load_model(path)
    assert (model.rules, model.training["games"]) == (VARIANT.rules, resumed.rows[-1]["games"])
    mean = play(VARIANT, Agent(Greedy(), model), 0, range(50)).results["score"].mean()
    assert resumed.rows[-1]["final/mean"] == mean > 600  # random play gets under 200
    assert numbered_files(resumed.folder / "snapshots")[-1].read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    "change", ["patterns=pairs", "stages=512", "initial_value=9", "relative_from=null"]
)
def test_the_layout_is_fixed_for_a_run(runs: tuple[Trained, Trained], change: str) -> None:
    config = load_config("2048-ntuple", [*SETTINGS, f"ntuple.{change}"])
    with pytest.raises(UsageError, match="cannot resume"):
        RunFolder(runs[1].folder).resume_point(config, pytest.fail)


def test_the_same_patterns_may_be_spelled_another_way(runs: tuple[Trained, Trained]) -> None:
    config = load_config("2048-ntuple", [*SETTINGS, "ntuple.patterns=[QUADS,[0,1,2,3,4]]"])
    assert RunFolder(runs[1].folder).resume_point(config, pytest.fail) is not None
