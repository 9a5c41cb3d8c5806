"""Finding the processes that a test started, even after their parents have died."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

MARKER = "CHANCEZERO_TEST_MARKER"
MARKER_LENGTH = 16
PATIENCE = 180  # seconds; only a hang reaches it


def wait_until(condition: Callable[[], object], seconds: float = PATIENCE) -> bool:
    """Whether the condition came true in time."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


class MarkedProcesses:
    """The processes started with `environment`, and their descendants, which inherit it."""

    def __init__(self) -> None:
        # Without SPT_NOENV, a Ray worker writes its title over its environment.
        self.environment = {MARKER: secrets.token_hex(MARKER_LENGTH // 2), "SPT_NOENV": "1"}

    def alive(self) -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                marked = process.environ().get(MARKER) == self.environment[MARKER]
                if marked and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def leftovers(self) -> list[psutil.Process]:
        """Those that are still alive after waiting for all to end."""
        wait_until(lambda: not self.alive())
        return self.alive()

    def kill(self) -> None:
        for process in self.alive():
            with suppress(psutil.NoSuchProcess):
                process.kill()
