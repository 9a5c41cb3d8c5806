"""Running the real `chancezero` command, as a user would."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from chancezero.hardware import usable_cpus
from chancezero.runs.checkpoints import Checkpoint, newest_checkpoint
from chancezero.tracking.metrics_log import METRICS_FILE, Row, read_rows
from support.processes import PATIENCE, MarkedProcesses, wait_until
from support.warm import PYTHON, warm_python

CHANCEZERO = [PYTHON, "-m", "chancezero"]

GAME = "2048-2x2"
# Overrides for a run that is quick, never stops by itself, and has no W&B.
TINY = [
    f"game={GAME}",
    "seed=5",
    "stop.minutes=null",
    f"resources.cpus={min(2, usable_cpus())}",
    "resources.gpus=0",
    "net.widths=[32,16]",
    "search.sims=[4]",
    "search.full_share=[0.25]",
    "search.cheap_sims=1",
    "self_play.actors=1",
    "self_play.games=64",
    "self_play.chunk=4",
    "self_play.restart_share=0",  # so that every move belongs to a game that is logged
    "self_play.lives=0",
    "self_play.noisy_share=0",
    "inference.mode=shared",
    "inference.cpu_backend=native",
    "replay.capacity=500_000",
    "replay.samples_per_insert=1",
    "learner.batch=64",
    "learner.steps_per_publish=2",
    "learner.learning_rate=0.01",
    "eval.every_minutes=60",
    "eval.agent=greedy",
    "eval.games=10",
    "eval.final_agent=mcts sims=4",
    "eval.final_games=20",
    "checkpoint.every_minutes=60",
    "checkpoint.keep=3",
    "metrics.every_seconds=0.05",
    "wandb.mode=disabled",
]


def train_command(run: Path, *overrides: str) -> list[str]:
    return [*CHANCEZERO, "train", "2048-alphazero", *TINY, *overrides, "--run", str(run)]


@dataclass(frozen=True)
class Ended:
    status: int
    output: str
    errors: str
    leftovers: list[psutil.Process]

    def printed_command(self, name: str) -> str:
        """The one line of the output that is that subcommand, ready to paste."""
        (line,) = [line for line in self.output.splitlines() if f"chancezero {name} " in line]
        return line.strip()


class Command:
    """A command in a process group of its own. Leaving the `with` block kills all it started.

    A Python command is a fork of the warm interpreter, unless it is `cold`.
    """

    def __init__(
        self, words: Sequence[str], cwd: Path, *, terminal: bool = False, cold: bool = False
    ) -> None:
        if words[0] == PYTHON and not cold:
            words = [warm_python(), *words[1:]]
        self.processes = MarkedProcesses()
        environment = os.environ | self.processes.environment
        if terminal:
            environment |= {"TERM": "xterm", "COLUMNS": "80"}
        output, errors = os.openpty() if terminal else os.pipe(), os.pipe()
        self.process = subprocess.Popen(
            words,
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output[1],
            stderr=errors[1],
            start_new_session=True,
        )
        self._output, self._errors = _Capture(*output), _Capture(*errors)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.poll() is None:
            self.signal(signal.SIGKILL)
        self.process.wait()
        wait_until(lambda: not self.processes.alive(), 3)  # for Ray's folder to be cleared up
        self.processes.kill()

    def wait_for(self, condition: Callable[[], object]) -> None:
        met = wait_until(lambda: self.process.poll() is not None or condition(), PATIENCE)
        assert self.process.poll() is None, self._errors.text()
        assert met

    @property
    def output(self) -> str:
        """So far."""
        return self._output.so_far()

    def signal(self, number: int) -> None:
        """To the whole process group, as a terminal or a job scheduler sends it."""
        os.killpg(self.process.pid, number)

    def finish(self, patience: float = PATIENCE) -> Ended:
        status = self.process.wait(patience)
        leftovers = self.processes.leftovers()
        self.processes.kill()
        return Ended(status, self._output.text(), self._errors.text(), leftovers)


class _Capture:
    def __init__(self, reading_end: int, writing_end: int) -> None:
        os.close(writing_end)
        self._content = bytearray()
        self._thread = threading.Thread(target=self._read, args=[reading_end], daemon=True)
        self._thread.start()

    def text(self) -> str:
        self._thread.join(10)
        return self.so_far()

    def so_far(self) -> str:
        return self._content.decode(errors="replace")

    def _read(self, descriptor: int) -> None:
        with suppress(OSError):  # a terminal ends with an error
            while chunk := os.read(descriptor, 65536):
                self._content += chunk
        os.close(descriptor)


def succeed(words: Sequence[str], cwd: Path) -> Ended:
    """Runs a command that must exit with 0 and leave nothing running."""
    with Command(words, cwd) as command:
        ended = command.finish()
    assert (ended.status, ended.leftovers) == (0, []), ended.errors
    return ended


@dataclass(frozen=True)
class Trained:
    """How a `train` ended, and what its folder held then."""

    folder: Path
    ended: Ended
    rows: list[Row]
    checkpoint: Checkpoint

    @classmethod
    def read(cls, folder: Path, ended: Ended) -> Self:
        checkpoint = newest_checkpoint(folder / "checkpoints", print)
        assert checkpoint is not None, ended.errors
        return cls(folder, ended, rows_in(folder), checkpoint)


def rows_in(folder: Path) -> list[Row]:
    return read_rows(folder / METRICS_FILE) if (folder / METRICS_FILE).exists() else []


def files_in(folder: Path) -> dict[Path, bytes | None]:
    """Everything under the folder, to show that nothing has changed."""
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}
