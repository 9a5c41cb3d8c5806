"""One run that is stopped in each way in turn. Each fixture resumes from the one before."""

import json
import re
import shlex
import shutil
import signal
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from support.command import CHANCEZERO, Command, Ended, Trained, files_in, rows_in, train_command

from chancezero.arrays import under_prefix
from chancezero.models import load_model
from chancezero.runs.checkpoints import newest_checkpoint, numbered_files


@pytest.fixture(scope="module")
def first_start(tmp_path_factory: pytest.TempPathFactory) -> tuple[Trained, Ended]:
    """On a terminal, until Ctrl-C. A second trainer tries the same folder meanwhile."""
    folder = tmp_path_factory.mktemp("resuming") / "a user's run"
    words = train_command(folder, "stop.minutes=60", "eval.every_minutes=0.005")
    with Command(words, folder.parent, terminal=True, cold=True) as command:
        command.wait_for(lambda: any("eval/mean" in row for row in rows_in(folder)))
        with Command(words, folder.parent) as refused:
            second = refused.finish()
        command.signal(signal.SIGINT)
        return Trained.read(folder, command.finish()), second


@pytest.fixture(scope="module")
def interrupted(first_start: tuple[Trained, Ended]) -> Trained:
    return first_start[0]


@pytest.fixture(scope="module")
def killed(interrupted: Trained) -> Trained:
    """By the printed command, until kill -9 a few rows after a periodic checkpoint."""
    folder = interrupted.folder
    words = shlex.split(interrupted.ended.printed_command("train"))
    words += ["checkpoint.every_minutes=0.01", "eval.every_minutes=60"]

    def frozen_past_a_new_checkpoint() -> bool:
        if len(rows_in(folder)) <= len(interrupted.rows):
            return False
        command.signal(signal.SIGSTOP)
        checkpoint = newest_checkpoint(folder / "checkpoints", pytest.fail)
        assert checkpoint is not None
        if len(interrupted.rows) < checkpoint.metrics_rows < len(rows_in(folder)):
            return True
        command.signal(signal.SIGCONT)
        return False

    with Command(words, folder.parent, cold=True) as command:
        command.wait_for(frozen_past_a_new_checkpoint)
        command.signal(signal.SIGKILL)
        return Trained.read(folder, command.finish())


@pytest.fixture(scope="module")
def terminated(killed: Trained) -> Trained:
    """On other hardware, and at a rate that leaves the net as it was found, until SIGTERM."""
    folder = killed.folder
    words = train_command(folder, "resources.cpus=1", "learner.learning_rate=1e-12")
    with Command(words, folder.parent) as command:
        command.wait_for(lambda: has_trained_past(killed))
        command.signal(signal.SIGTERM)
        return Trained.read(folder, command.finish())


@pytest.fixture(scope="module")
def crashed(terminated: Trained) -> Trained:
    """Until its inference actor is killed, and may not be replaced."""
    folder = terminated.folder
    with Command(train_command(folder, "faults.retries=0"), folder.parent) as command:
        command.wait_for(lambda: has_trained_past(terminated))
        processes = command.processes.alive()
        (actor,) = [each for each in processes if each.cmdline()[0].startswith("ray::Inference")]
        actor.kill()
        return Trained.read(folder, command.finish())


def has_trained_past(earlier: Trained) -> bool:
    steps = earlier.rows[-1]["learner/steps"]
    return any(row["learner/steps"] > steps for row in rows_in(earlier.folder))


def assert_saved_everything(run: Trained, status: int) -> None:
    assert (run.ended.status, run.ended.errors, run.ended.leftovers) == (status, "", [])
    assert "Stopped and saved" in run.ended.output
    assert not run.checkpoint.finished
    assert run.checkpoint.metrics_rows == len(run.rows)
    assert run.checkpoint.totals.positions == run.rows[-1]["positions"]


def test_ctrl_c_saves_and_exits(interrupted: Trained) -> None:
    assert_saved_everything(interrupted, status=130)


def test_a_second_trainer_is_refused(first_start: tuple[Trained, Ended]) -> None:
    _, second = first_start
    assert (second.status, second.output) == (2, "")
    assert second.errors.startswith("error: another trainer is running in")


def test_a_terminal_gets_one_live_line(interrupted: Trained) -> None:
    output = interrupted.ended.output
    status = r"\d+:\d\d left \| [\d,]+ games \| score \d+ \| [\d,]+ moves/s *"
    assert re.search(status + r"\r\x1b\[2K", output)  # erased, to be drawn again
    assert output.rindex("\x1b[?25h") > output.rindex("\x1b[?25l")  # the cursor is back
    assert output.endswith("\x1b[1A\x1b[2K")  # and the line is gone


def test_a_periodic_evaluation_scores_a_snapshot(interrupted: Trained) -> None:
    row = next(row for row in interrupted.rows if "eval/mean" in row)
    snapshot = load_model(numbered_files(interrupted.folder / "snapshots")[0])
    assert row["eval/positions"] == snapshot.training["positions"] <= row["positions"]
    assert row["eval/games"] == 10
    assert f"greedy scores {row['eval/mean']:.2f}" in interrupted.ended.output


def test_the_printed_command_resumes(interrupted: Trained, killed: Trained) -> None:
    assert f"and {interrupted.checkpoint.totals.positions:,} moves" in killed.ended.output
    assert "eval.every_minutes changes from 0.005 to 60" in killed.ended.output
    assert killed.rows[: len(interrupted.rows)] == interrupted.rows


def test_kill_9_leaves_nothing_running(killed: Trained) -> None:
    assert (killed.ended.status, killed.ended.leftovers) == (-signal.SIGKILL, [])


def test_sigterm_saves_and_exits(terminated: Trained) -> None:
    assert_saved_everything(terminated, status=128 + signal.SIGTERM)


def test_no_row_is_repeated_after_kill_9(killed: Trained, terminated: Trained) -> None:
    kept, rows = killed.checkpoint.metrics_rows, terminated.rows
    assert rows[:kept] == killed.rows[:kept]
    assert killed.rows[kept] not in rows
    for before, after in pairwise(rows):
        assert before["positions"] < after["positions"]
        assert before["seconds"] < after["seconds"]
        assert before["games"] <= after["games"]
        assert before["learner/steps"] <= after["learner/steps"]


def test_the_net_optimizer_and_replay_go_on_after_kill_9(
    killed: Trained, terminated: Trained
) -> None:
    before, after = killed.checkpoint.trainer, terminated.checkpoint.trainer
    assert after["learner/steps"] > before["learner/steps"] > 0
    for name, weight in under_prefix("learner/net", before).items():
        np.testing.assert_allclose(after[f"learner/net/{name}"], weight, atol=1e-6)
        if name == "trunk.1":  # the one that Muon trains
            assert after[f"learner/optimizer/{name}/momentum"].any()
        else:
            assert after[f"learner/optimizer/{name}/step"] == after["learner/steps"]
    for name, column in under_prefix("replay/rows", before).items():
        np.testing.assert_array_equal(after[f"replay/rows/{name}"][: len(column)], column)
    assert len(after["replay/rows/state"]) > len(before["replay/rows/state"]) > 0


def test_games_in_flight_go_on(terminated: Trained) -> None:
    """Every move belongs to a game that has been logged, or to one that is still being played."""
    logged = sum(row.get("self_play/moves", 0) for row in terminated.rows)
    in_flight = terminated.checkpoint.trainer["games/moves"].sum()
    assert logged + in_flight == terminated.checkpoint.totals.positions


def test_an_actor_with_no_retries_left_ends_the_run_with_a_clear_message(
    terminated: Trained, crashed: Trained
) -> None:
    ended = crashed.ended
    assert (ended.status, ended.leftovers) == (1, [])
    assert re.match(r"error: inference on \S+ failed: its process died", ended.errors)
    assert "Traceback" not in ended.errors
    assert ended.errors.splitlines()[-1].endswith(terminated.ended.printed_command("train"))
    assert crashed.checkpoint.totals == terminated.checkpoint.totals


def test_a_start_up_that_is_interrupted_changes_no_setting_and_no_checkpoint(
    crashed: Trained, tmp_path: Path
) -> None:
    folder = shutil.copytree(crashed.folder, tmp_path / "run")
    before = (folder / "config.yaml").read_bytes(), files_in(folder / "checkpoints")
    with Command([*CHANCEZERO, "train", "--run", "run", "checkpoint.keep=1"], tmp_path) as command:
        command.wait_for(lambda: "Resuming after" in command.output)
        command.signal(signal.SIGINT)
        ended = command.finish()
    assert ended.status == 130
    assert ((folder / "config.yaml").read_bytes(), files_in(folder / "checkpoints")) == before
    assert ended.printed_command("train").endswith("train checkpoint.keep=1 --run run")


def test_wandb_is_told_of_the_failure(crashed: Trained) -> None:
    assert json.loads((crashed.folder / "wandb.json").read_text())["exit_code"] == 1


def test_each_start_is_recorded(
    interrupted: Trained, killed: Trained, terminated: Trained, crashed: Trained
) -> None:
    launches = json.loads((crashed.folder / "run.json").read_text())["launches"]
    saved = [run.checkpoint.totals.positions for run in (interrupted, killed, terminated)]
    assert [launch["positions"] for launch in launches] == [0, *saved]
    assert launches[2]["plan"]["cpus"] == 1
