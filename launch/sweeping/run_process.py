"""`chancezero train` in a process of its own, which saves and ends if the sweep does.

The sweep holds the other end of its standard input, so even `kill -9` of the sweep tells it.
"""

import fcntl
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from chancezero.errors import RunError
from chancezero.launch.cli import main

_SAVE_SECONDS = 600  # far beyond any save, so that only a run that hangs is killed


class RunProcess:
    """The sweep's end. All that the run prints goes to `log`, which outlives a closed terminal."""

    def __init__(
        self,
        words: Sequence[str],
        log: Path,
        environment: Mapping[str, str],
        cores: Sequence[int] | None,
    ) -> None:
        self._log = log
        self._lines: list[str] = []
        try:
            with log.open("ab") as output, ExitStack() as restore:
                self._read_to = output.tell()
                if cores is not None:  # a child inherits this thread's
                    restore.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
                    os.sched_setaffinity(0, cores)
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-u", "-m", __name__, log, *words],
                    env={**environment, "PYTHONIOENCODING": "utf-8"},
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
        except OSError as error:
            raise RunError(f"cannot start a run that logs to {log}: {error.strerror}.") from None

    @property
    def status(self) -> int | None:
        return self._process.poll()

    @property
    def last_line(self) -> str:
        return self._lines[-1] if self._lines else "starting"

    def new_lines(self) -> list[str]:
        if not self._log.exists():
            return []
        with self._log.open("rb") as file:
            file.seek(self._read_to)
            text = b"".join(file.read().rpartition(b"\n")[:2])
        self._read_to += len(text)
        lines = text.decode(errors="replace").splitlines()
        self._lines += lines
        return lines

    def failure(self) -> str:
        """Without the advice on how to resume, since the sweep does that."""
        _, found, message = "\n".join(["", *self._lines]).rpartition("\nerror: ")
        if found:
            return message.partition("\nGo on from")[0]
        return f"it ended with status {self.status}. See {self._log}."

    def stop(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()

    def wait(self) -> None:
        self._process.wait()


def _end_with_the_sweep() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SAVE_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)


def _train(log: str, *words: str) -> int:
    threading.Thread(target=_end_with_the_sweep, daemon=True).start()
    with Path(log).open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # after a kill, the run's last process may still be saving
        return main(["train", *words])


if __name__ == "__main__":
    sys.exit(_train(*sys.argv[1:]))
