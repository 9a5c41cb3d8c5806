"""A real `train`, watched through its metrics while a test or a benchmark does it harm."""

import signal
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from chancezero.models import load_model
from chancezero.runs.checkpoints import load_checkpoint, numbered_files
from chancezero.tracking.metrics_log import METRICS_FILE, Row, read_rows
from support.command import CHANCEZERO, Command, rows_in

TITLES = {
    "self-play": "ray::SelfPlay",
    "inference": "ray::Inference",
    "replay": "ray::Replay",
    "learner": "ray::Learner",
    "table learner": "ray::TableLearner",
}
# Rows that are few enough to read again and again, and checkpoints that come soon.
OFTEN = ["metrics.every_seconds=0.2", "checkpoint.every_minutes=0.01"]
_TABLE = [
    "game=2048-3x3",
    "ntuple.patterns=quads/0,1,2,3,4",
    "resources.cpus=1",
    "stop.minutes=null",
    "eval.every_minutes=60",
    "eval.final_games=10",
    "wandb.mode=disabled",
]


def table_command(run: Path, *overrides: str) -> list[str]:
    return [*CHANCEZERO, "train", "2048-ntuple", *_TABLE, *overrides, "--run", str(run)]


def titled(processes: Iterable[psutil.Process], title: str) -> list[psutil.Process]:
    """`title` is a role, or the name of one of Ray's programs."""
    found = []
    for process in processes:
        with suppress(psutil.Error, IndexError):
            if Path(process.cmdline()[0]).name.startswith(TITLES.get(title, title)):
                found.append(process)
    return found


def is_gone(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def signal_all(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def open_every_file(folder: Path) -> None:
    """Raises for one that a resume, `eval` or `sync` could not read."""
    for path in numbered_files(folder / "checkpoints"):
        load_checkpoint(path)
    for path in [*folder.glob("model.safetensors"), *numbered_files(folder / "snapshots")]:
        load_model(path)
    for path in folder.glob(METRICS_FILE):
        read_rows(path)


class Training(Command):
    def __init__(
        self, words: Sequence[str], folder: Path, cwd: Path | None = None, *, cold: bool = False
    ) -> None:
        self.folder = folder
        self._old_rows = rows_in(folder)
        super().__init__(words, cwd or folder.parent, cold=cold)

    def actors(self, role: str) -> list[psutil.Process]:
        return titled(self.processes.alive(), role)

    def is_stopped(self) -> bool:
        return psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED

    def next_row(self, condition: Callable[[Row], object] = bool) -> Row:
        """Waits for one that is written after this call."""
        seen = {row["seconds"] for row in [*self._old_rows, *rows_in(self.folder)]}

        def fitting() -> list[Row]:
            return [
                row for row in rows_in(self.folder) if row["seconds"] not in seen and condition(row)
            ]

        self.wait_for(fitting)
        return fitting()[0]

    def learns(self, condition: Callable[[Row], object] = bool) -> Row:
        """Waits for a row that meets the condition, and then for one with steps of the learner."""
        first = self.next_row(condition)
        return self.next_row(
            lambda row: (
                condition(row)
                and "learner/value_loss" in row
                and row["learner/steps"] > first["learner/steps"]
            )
        )

    def saves(self) -> None:
        """Waits for a checkpoint of a row that is written after this call."""
        positions = self.next_row()["positions"]
        saved = self.folder / "checkpoints"
        self.wait_for(lambda: any(int(path.stem) >= positions for path in numbered_files(saved)))

    def says(self, text: str, times: int = 1) -> None:
        self.wait_for(lambda: self.output.count(text) >= times)
