"""The examples of docs/extending.md, with real Ray and W&B: a game, a net and a value function."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from PIL import Image
from support import dice
from support.command import CHANCEZERO, Command, Trained, rows_in, succeed
from support.wandb_offline import read_offline_run

from chancezero.launch.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
NET = "net.name=my_net:Residual"
TRAIN = [*CHANCEZERO, "train", "dice-quantile", NET, "stop.minutes=null", "stop.positions=40000"]
TRAIN += ["resources.cpus=1"]
TRAIN += ["learner.batch=32", "replay.samples_per_insert=1", "learner.target_steps=20"]
TRAIN += ["metrics.every_seconds=0.1", "eval.final_games=2000", "--run", "run"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Stopped once, and resumed."""
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("user") / "project")
    with Command(TRAIN, folder) as first:
        first.wait_for(lambda: rows_in(folder / "run"))
        first.signal(signal.SIGINT)
        assert first.finish().status == 130
    return Trained.read(folder / "run", succeed(TRAIN, folder))


def test_a_users_net_learns_the_dice_game_across_a_resume(trained):
    assert "Resuming after" in trained.ended.output
    final = trained.rows[-1]
    best = dice.mean(dice.to_come(dice.BOXES))
    assert final["final/mean"] == pytest.approx(best, abs=4 * final["final/stderr"])
    assert "learner/net/body.blocks.0.0.weight" in trained.checkpoint.trainer


def test_wandb_gets_the_calibration(trained):
    final = read_offline_run(trained.folder).rows[-1]
    assert final["final/calibration/worst_gap"] == trained.rows[-1]["final/calibration/worst_gap"]


def test_the_printed_command_names_the_net_and_repeats_the_evaluation(trained):
    command = trained.ended.printed_command("eval")
    assert NET in command
    summary = json.loads(succeed(["sh", "-c", f"{command} --json"], trained.folder.parent).output)
    assert summary["mean"] == trained.rows[-1]["final/mean"]


@pytest.fixture
def project(trained, tmp_path, monkeypatch):
    """A working folder with the run, and no module."""
    shutil.copytree(trained.folder, tmp_path / "run", symlinks=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    yield tmp_path
    sys.modules.pop("my_net", None)


def test_a_model_file_alone_imports_nothing(project, capsys):
    (project / "my_net.py").write_text("open('imported', 'w')")
    assert main(["eval", "--game", "dice", "--agent", "greedy", "--model", "run"]) == 2
    assert f"add {NET}" in capsys.readouterr().err
    assert main(["bench", "--config", "dice-quantile", "--model", "run"]) == 2
    assert "imported" not in os.listdir()  # noqa: PTH208


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("class Residual", "class Other", "has no attribute 'Residual'"),
        ("from torch", "from torc", "No module named 'torc'"),
        (", widths: list[int]", "", "cannot call Residual(inputs, outputs, widths)"),
        ("nn.Linear(inputs,", "nn.Linear(3,", "cannot run it on a batch of shape (2, 8)"),
        ("(width, outputs)", "(width, 1)", "must give the shape (2, 32)"),
        ("widths[0]", "48", "the saved weights do not fit"),
    ],
)
def test_a_broken_or_changed_net_is_refused_before_ray_starts(project, capsys, old, new, cause):
    (project / "my_net.py").write_text((EXAMPLES / "my_net.py").read_text().replace(old, new))
    assert main(["train", "run/config.yaml", "stop.positions=1e6", "--run", "run"]) == 2
    assert cause in capsys.readouterr().err


def test_the_value_function_beats_greed(tmp_path):
    output = succeed([sys.executable, str(EXAMPLES / "value_function.py")], tmp_path).output
    assert float(output) > 4500  # greedy over `score` makes about 3,100


def test_the_notebook_goes_from_a_model_to_a_plot(tmp_path):
    output = succeed([sys.executable, str(EXAMPLES / "notebook.py")], tmp_path).output
    assert output.count("points to come") == 4
    with Image.open(tmp_path / "expectations.png") as plot:
        assert len(plot.getcolors(1 << 16)) > 50
