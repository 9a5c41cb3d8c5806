"""The whole terminal, a key at a time. It is put back as it was, however the block ends."""

from __future__ import annotations

import os
import re
import select
import signal
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

from rich.console import Console
from rich.text import Text

from chancezero.errors import end_for_signal
from chancezero.viewer.layout import Lines

REDRAW = "redraw"  # in place of a key, when the window has changed

_ENTER = "\x1b[?1049h\x1b[?25l"  # the other screen, without a cursor
_LEAVE = "\x1b[0m\x1b[?25h\x1b[?1049l"
_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_POLL_SECONDS = 0.1
_ESCAPE_SECONDS = 0.05  # for the rest of a key's sequence to arrive
_KEY = re.compile(rb"\x1b(?:\[[0-9;]*|O)[@-~]|.", re.DOTALL)
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-9;]*|O)?\Z")
_SEQUENCES = {
    **{b"A": "up", b"B": "down", b"C": "right", b"D": "left", b"H": "home", b"F": "end"},
    **{b"1~": "home", b"4~": "end", b"7~": "home", b"8~": "end"},
    **{b"5~": "page up", b"6~": "page down"},
}
_CONTROLS = {b"\r": "enter", b"\n": "enter", b" ": "space", b"\x7f": "back", b"\b": "back"}


def show(lines: Lines) -> None:
    """On standard output as it scrolls, in colour only on a terminal."""
    console = Console()
    plain = [each.plain.rstrip() for each in lines]
    print(*(_styled(console, lines) if console.is_terminal else plain), sep="\n", flush=True)


@contextmanager
def session(farewell: Callable[[], None]) -> Iterator[Screen | None]:
    """The screen, if there is a terminal. `farewell` runs however the block ends: the first signal
    that ends a program raises inside the block, and waits if it comes after."""
    signals: list[int] = []
    ending = False

    def interrupt(number: int, _: FrameType | None) -> None:
        signals.append(number)
        if len(signals) == 1 and not ending:
            end_for_signal(number)

    terminal = all(each and each.isatty() for each in (sys.stdin, sys.stdout))
    screen = Screen() if terminal and os.environ.get("TERM") != "dumb" else None
    with ExitStack() as stack:
        for number in _ENDING:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        stack.callback(farewell)
        try:
            if screen:
                stack.callback(screen.leave)
                previous = signal.signal(signal.SIGTSTP, screen.suspend)
                stack.callback(signal.signal, signal.SIGTSTP, previous)
                screen.enter()
            yield screen
        finally:
            ending = True
    end_for_signal(signals[0] if signals else None)


class Screen:
    def __init__(self) -> None:
        self._input, self._output = sys.stdin.fileno(), sys.stdout.fileno()
        self._modes = termios.tcgetattr(self._input)
        self._console = Console()
        self._pending = b""
        self._drawn_at: tuple[int, int] | None = None

    @property
    def size(self) -> tuple[int, int]:
        """Columns and lines."""
        with suppress(OSError):
            columns, lines = os.get_terminal_size(self._output)
            if columns and lines:
                return columns, lines
        return 80, 24

    @property
    def typed_ahead(self) -> bool:
        """Whether keys are waiting, so that a frame drawn now would never be seen."""
        return bool(self._pending)

    def enter(self) -> None:
        tty.setcbreak(self._input, termios.TCSANOW)
        self._write(_ENTER)
        self._drawn_at = None

    def leave(self) -> None:
        """Keys that were typed ahead are dropped, so that the shell does not get them."""
        self._write(_LEAVE)
        with suppress(termios.error):
            termios.tcsetattr(self._input, termios.TCSAFLUSH, self._modes)

    def suspend(self, number: int, _: FrameType | None) -> None:
        """For Ctrl-Z."""
        self.leave()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        signal.signal(number, self.suspend)
        self.enter()

    def draw(self, lines: Lines) -> None:
        """What does not fit is cut off."""
        self._drawn_at = width, height = self.size
        lines = [line.copy() for line in [*lines, *[Text()] * height][:height]]
        for line in lines:
            line.truncate(width, pad=True)
        self._write("\x1b[H" + "\r\n".join(_styled(self._console, lines)))

    def key(self, seconds: float = float("inf")) -> str | None:
        """In lower case, or by name. None if none comes in time, and "q" if the input has ended."""
        deadline = time.monotonic() + seconds
        while not self._pending:
            if self._drawn_at != self.size:
                return REDRAW
            self._read(min(_POLL_SECONDS, max(0, deadline - time.monotonic())))
            if not self._pending and time.monotonic() >= deadline:
                return None
        if _UNFINISHED.match(self._pending):
            self._read(_ESCAPE_SECONDS)
        found = _KEY.match(self._pending)
        assert found
        key, self._pending = found[0], self._pending[found.end() :]
        if len(key) > 1:
            return _SEQUENCES.get(key[2:], "unknown")
        return "q" if key == b"\x04" else _CONTROLS.get(key, key.decode("latin-1").lower())

    def _read(self, seconds: float) -> None:
        if select.select([self._input], [], [], seconds)[0]:
            try:
                self._pending += os.read(self._input, 4096) or b"q"
            except OSError:  # the terminal was closed
                self._pending += b"q"

    def _write(self, text: str) -> None:
        content = text.encode(sys.stdout.encoding, "replace")
        with suppress(OSError):
            while content:
                content = content[os.write(self._output, content) :]


def _styled(console: Console, lines: Lines) -> list[str]:
    """With the codes that this terminal and NO_COLOR allow."""
    with console.capture() as capture:
        console.print(Text("\n").join(lines), soft_wrap=True)
    return capture.get().split("\n")[: len(lines)]
