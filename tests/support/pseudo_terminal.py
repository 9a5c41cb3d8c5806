"""The real `chancezero` command on a real pseudo-terminal."""

import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from support.processes import wait_until

ENTERED, LEFT, CURSOR_SHOWN = "\x1b[?1049h", "\x1b[?1049l", "\x1b[?25h"
UP, DOWN, RIGHT, LEFT_ARROW, HOME, END = (f"\x1b[{letter}" for letter in "ABCDHF")

_PATIENCE = 60  # seconds; only a hang reaches it
_MAIN = "import sys; from chancezero.launch.cli import main; sys.exit(main())"
_TAKE_TERMINAL = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
_CODE = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]|\r")


class Terminal:
    def __init__(
        self,
        words: Sequence[object],
        cwd: Path,
        size: tuple[int, int] = (80, 24),
        *,
        controlling: bool = True,
        **environment: str,
    ) -> None:
        """Only a process whose terminal is not `controlling` can be stopped, as under a shell."""
        self._master, slave = os.openpty()
        self.resize(*size)
        self.first_modes = self.modes()
        hidden = ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES", "TTY_COMPATIBLE")
        inherited = {name: value for name, value in os.environ.items() if name not in hidden}
        self.process = subprocess.Popen(
            [sys.executable, "-c", _TAKE_TERMINAL * controlling + _MAIN, *map(str, words)],
            cwd=cwd,
            env=inherited | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | environment,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=controlling,
            process_group=None if controlling else 0,
        )
        os.close(slave)
        self._content = bytearray()
        self._hung_up = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self.hang_up()

    @property
    def output(self) -> str:
        return self._content.decode(errors="replace")

    @property
    def screen(self) -> str:
        """The newest frame, without its codes."""
        return _CODE.sub("", self.output.rpartition("\x1b[H")[2].partition(LEFT)[0])

    @property
    def afterwards(self) -> str:
        """What stays on the normal screen."""
        return _CODE.sub("", self.output.rpartition(LEFT)[2])

    @property
    def restored(self) -> bool:
        end = self.output.rpartition(ENTERED)[2]
        return self.modes() == self.first_modes and LEFT in end and CURSOR_SHOWN in end

    def modes(self) -> list[object]:
        return termios.tcgetattr(self._master)

    def resize(self, columns: int, lines: int) -> None:
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def type(self, keys: str, then: str | None = None) -> None:
        os.write(self._master, keys.encode())
        if then:
            self.wait_for(then)

    def wait_for(self, text: str) -> None:
        wait_until(lambda: text in self.screen or self.process.poll() is not None, _PATIENCE)
        assert text in self.screen, self.output[-3000:]

    def finish(self) -> int:
        status = self.process.wait(_PATIENCE)
        self._reader.join(_PATIENCE)
        return status

    def hang_up(self) -> None:
        """As closing the window does."""
        if not self._hung_up:
            self._hung_up = True
            self._reader.join(_PATIENCE)
            os.close(self._master)

    def _read(self) -> None:
        with suppress(OSError):  # a terminal ends with an error
            while not self._hung_up:
                if select.select([self._master], [], [], 0.05)[0]:
                    if not (chunk := os.read(self._master, 65536)):
                        return
                    self._content += chunk
