"""A table's learner is killed, hangs, and then fails again and again."""

import re
import signal
from itertools import pairwise

import pytest
from support.command import CHANCEZERO, Trained
from support.faults import OFTEN, Training, is_gone, open_every_file, signal_all, table_command

LEARNER = "table learner"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table") / "run"
    words = table_command(folder, *OFTEN, "faults.hang_seconds=4", "faults.retries=2")
    with Training(words, folder) as training:
        for times, number in enumerate([signal.SIGKILL, signal.SIGSTOP], 1):
            training.saves()
            (victim,) = training.actors(LEARNER)
            victim.send_signal(number)
            training.says("Going back to", times)
            training.wait_for(lambda victim=victim: is_gone(victim))
        training.saves()
        training.signal(signal.SIGINT)
        return Trained.read(folder, training.finish())


def test_the_run_goes_back_to_its_checkpoint_and_on(run):
    assert (run.ended.status, run.ended.errors, run.ended.leftovers) == (130, "", [])
    causes = re.findall(rf"Replacing the {LEARNER} on \S+: (.*)", run.ended.output)
    assert {"its process died.", "it gave no answer for 4 seconds."} <= set(causes)
    moves = re.findall(r"Going back to \S+ and ([\d,]+) moves", run.ended.output)
    first, *_, last = (int(count.replace(",", "")) for count in moves)
    assert 0 < first < last < run.checkpoint.totals.positions


def test_what_was_lost_is_not_counted(run):
    assert all(before["positions"] < after["positions"] for before, after in pairwise(run.rows))
    assert run.checkpoint.metrics_rows == len(run.rows)


def test_a_learner_that_dies_again_and_again_stops_the_run(run):
    words = [*CHANCEZERO, "train", "checkpoint.every_minutes=60", "faults.retries=1"]
    words += ["--run", str(run.folder)]
    with Training(words, run.folder) as training:
        training.next_row()
        signal_all(training.actors(LEARNER), signal.SIGKILL)
        training.says("Going back to")
        training.next_row()
        signal_all(training.actors(LEARNER), signal.SIGKILL)
        again = Trained.read(run.folder, training.finish())
    assert (again.ended.status, again.ended.leftovers) == (1, [])
    assert re.match(rf"error: the {LEARNER} on \S+ failed 2 times in a row", again.ended.errors)
    assert "ntuple.patterns" in again.ended.errors
    assert again.checkpoint.totals == run.checkpoint.totals
    open_every_file(run.folder)
