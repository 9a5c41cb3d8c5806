"""Output that cannot be written, as to a closed pipe or a full disk, costs a command no work."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast


class Outlet:
    """A text stream that drops all from its first failed write on, and remembers why."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None
        self.is_the_job = False

    def write(self, text: str) -> int:
        try:
            self._attempt(lambda: self._stream.write(text))
        except UnicodeEncodeError:  # as in an ASCII locale
            self.write(text.encode("ascii", "backslashreplace").decode())
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.error = error
            # Or Python would fail again at exit, on what is still buffered.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if self.is_the_job:
                raise SystemExit(0) from None


@contextmanager
def outlets() -> Iterator[Outlet]:
    """Stands in for standard output, which it yields, and standard error."""
    output, errors = Outlet(sys.stdout or _unwritable(1)), Outlet(sys.stderr or _unwritable(2))
    with redirect_stdout(cast(TextIO, output)), redirect_stderr(cast(TextIO, errors)):
        yield output


def end_with_output() -> None:
    """For a command that does nothing but print, and so may end when nobody reads."""
    if isinstance(sys.stdout, Outlet):
        sys.stdout.is_the_job = True


def _unwritable(descriptor: int) -> TextIO:
    """For one that was closed, as by `>&-`. The next file opened would otherwise take its place."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
    return open(descriptor, "w", closefd=False)
