"""A small process that clears up after Ray, however the process that started Ray ends.

It reads process group ids from a pipe. When the starter is done, or dies and so closes the pipe, it
kills those groups, saves Ray's logs and removes Ray's temporary folder. This file also runs as that
process, without site-packages, so it imports the standard library only.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

LOG_NAME = "ray.log"
LOG_BYTES = 2 << 20
_BYTES_PER_SOURCE = 64 << 10
# Ray makes the folder that it is given writable by everyone, so it gets one inside the private one.
RAY_SUBFOLDER = "r"


class Cleanup:
    """The starter's end of the pipe."""

    def __init__(self, folder: Path, logs: Path | None) -> None:
        paths = [folder] if logs is None else [folder, logs.absolute()]
        self._watched: list[subprocess.Popen[bytes]] = []
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, *paths],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def watch(self, leader: subprocess.Popen[bytes]) -> None:
        """`leader` has a process group of its own."""
        assert self._process.stdin is not None
        self._process.stdin.write(b"%d\n" % leader.pid)
        self._watched.append(leader)

    def close(self) -> None:
        """Returns once everything is cleared up."""
        # Closing the pipe is not enough: a fork of the driver may hold it open.
        self._process.communicate(b"\n")
        for leader in self._watched:
            leader.kill()
            leader.wait()


def save_logs(source: Path, logs: Path | None) -> None:
    """Joins the ends of Ray's many logs into one bounded file: errors first, then the newest."""
    with suppress(OSError):  # such as a full disk
        files = [file for file in source.glob("*") if file.is_file() and file.stat().st_size]
        files.sort(key=lambda file: (file.suffix != ".err", -file.stat().st_mtime))
        if logs is None or not files:
            return
        logs.mkdir(parents=True, exist_ok=True)
        with (logs / LOG_NAME).open("wb") as saved:
            for file in files:
                with file.open("rb") as stream:
                    stream.seek(max(0, file.stat().st_size - _BYTES_PER_SOURCE))
                    part = b"==> %s <==\n%s\n" % (file.name.encode(), stream.read())
                saved.write(part[: LOG_BYTES - saved.tell()])


def _clear_up(folder: Path, logs: Path | None = None) -> None:
    groups = [int(line) for line in iter(lambda: sys.stdin.readline().strip(), "")]
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    save_logs(folder / RAY_SUBFOLDER / "session_latest" / "logs", logs)
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # A dying process made one more file.
        time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clear_up(*map(Path, sys.argv[1:]))
