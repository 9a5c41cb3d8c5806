"""A run of a net and one of a table, each resumed after the loss of its driver, head or disk."""

import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.command import Ended, rows_in, train_command
from support.faults import OFTEN, Training, open_every_file, signal_all, table_command
from support.nodes import Network

from chancezero.runs.checkpoints import Totals, load_checkpoint, numbered_files

INTERVAL = 0.6  # seconds, of OFTEN's checkpoints


@dataclass(frozen=True)
class Life:
    """One start of the run."""

    ended: Ended
    saved: list[Totals]  # of the checkpoints that it left, each of which opened
    rows: list[dict]

    @classmethod
    def read(cls, folder, ended):
        open_every_file(folder)
        saved = [load_checkpoint(path).totals for path in numbered_files(folder / "checkpoints")]
        return cls(ended, saved, rows_in(folder))

    def resumed_from(self, totals):
        return f"and {totals.positions:,} moves.\n" in self.ended.output


@pytest.fixture(scope="module", params=[train_command, table_command], ids=["net", "table"])
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver") / "run"
    return folder, request.param(folder, *OFTEN, "checkpoint.keep=3", "faults.hang_seconds=5")


@pytest.fixture(scope="module")
def killed_in_a_save(run):
    folder, words = run

    def saving():
        return list(folder.glob("checkpoints/.*.partial"))

    with Training(words, folder, cold=True) as training:
        training.saves()
        while True:  # a save can be over in a millisecond
            assert training.process.poll() is None
            if saving():
                training.signal(signal.SIGSTOP)
                training.wait_for(training.is_stopped)
                if saving():
                    break
                training.signal(signal.SIGCONT)
        training.signal(signal.SIGKILL)
        return Life.read(folder, training.finish())


@pytest.fixture(scope="module")
def without_its_head(run, killed_in_a_save):
    folder, words = run
    with Training(words, folder) as training:
        training.saves()
        signal_all(training.actors("gcs_server"), signal.SIGKILL)
        return Life.read(folder, training.finish())


@pytest.fixture(scope="module")
def all_terminated(run, without_its_head):
    """From a folder whose newest checkpoint is damaged."""
    folder, words = run
    newest = numbered_files(folder / "checkpoints")[-1]
    content = bytearray(newest.read_bytes())
    content[-100] ^= 1
    newest.write_bytes(content)
    with Training(words, folder, cold=True) as training:
        training.saves()
        signal_all(training.processes.alive(), signal.SIGTERM)
        return Life.read(folder, training.finish())


@pytest.fixture(scope="module")
def on_a_full_disk(run, all_terminated):
    """On another machine, where a file grows until no room is left."""
    folder, words = run
    with Network() as network:
        machine = network.add("other")
        disk, copy = machine.disk / "small", machine.disk / "copy"
        shutil.copytree(folder, copy)
        mounting = (
            f"mkdir {disk} && mount -t tmpfs -o size=256m x {disk} && cp -r {copy} {disk}/run"
        )
        assert machine.run(["sh", "-c", mounting]).returncode == 0
        seen = Path(f"/proc/{machine.pid}/root{disk}/run")  # as the machine sees it
        with Training(machine.command([*words[:-1], disk / "run"]), seen, machine.disk) as training:
            training.saves()
            # A save frees what it prunes, so the filler takes whatever comes free.
            while training.process.poll() is None:
                machine.run(["sh", "-c", f"cat /dev/zero >>{disk}/filler; sleep 0.2"])
            assert not list(seen.rglob("*.partial"))
            return Life.read(seen, training.finish())


def assert_lost_at_most_an_interval(life):
    """A checkpoint is due at each multiple of the interval, just after that step's row."""
    saved = life.saved[-1].seconds // INTERVAL
    assert all(row["seconds"] // INTERVAL <= saved for row in life.rows[:-1])


def test_kill_9_in_a_save_leaves_the_checkpoint_before(killed_in_a_save, without_its_head):
    ended = killed_in_a_save.ended
    assert (ended.status, ended.leftovers) == (-signal.SIGKILL, [])
    assert_lost_at_most_an_interval(killed_in_a_save)
    assert without_its_head.resumed_from(killed_in_a_save.saved[-1])
    assert without_its_head.saved[-1].positions > killed_in_a_save.saved[-1].positions


def test_the_loss_of_the_head_ends_the_run_with_the_cause(without_its_head):
    ended = without_its_head.ended
    assert (ended.status, ended.leftovers) == (1, [])
    assert ended.errors.startswith("error: Ray's head")
    assert "Go on from the last checkpoint with" in ended.errors
    assert_lost_at_most_an_interval(without_its_head)


def test_a_damaged_checkpoint_gives_way_to_the_one_before(without_its_head, all_terminated):
    name = f"{without_its_head.saved[-1].positions:015d}.safetensors"
    assert f"{name} is damaged, and is skipped." in all_terminated.ended.errors
    assert all_terminated.resumed_from(without_its_head.saved[-2])


def test_sigterm_to_every_process_is_a_stop_that_resumes(all_terminated, on_a_full_disk):
    ended = all_terminated.ended
    assert (ended.status, ended.leftovers) == (143, []), ended.errors
    assert "Stopped and saved" in ended.output
    assert "Replacing" not in ended.output
    assert all_terminated.saved[-1].positions == all_terminated.rows[-1]["positions"]
    assert on_a_full_disk.resumed_from(all_terminated.saved[-1])


def test_a_full_disk_ends_the_run_and_spares_the_last_checkpoint(all_terminated, on_a_full_disk):
    ended = on_a_full_disk.ended
    assert ended.status == 1
    assert ended.errors.startswith("error: cannot write")
    assert "No space left on device. Free some space" in ended.errors
    assert on_a_full_disk.saved[-1].positions > all_terminated.saved[-1].positions
