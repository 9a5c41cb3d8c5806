"""What the user sees while a job runs: a live line on a terminal, plain lines otherwise."""

from collections.abc import Sequence
from contextlib import suppress
from types import TracebackType
from typing import Self, TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

_BAR_WIDTH = 12


class Display:
    def __init__(self, stream: TextIO, *, quiet: bool = False) -> None:
        self._stream = stream
        self._quiet = quiet
        console = Console(file=stream)
        self.live = stream.isatty() and console.is_interactive and not quiet
        self._line = Live(
            console=console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if self._line.is_started:
            with suppress(OSError):
                self._line.stop()

    def show(self, fraction: float, text: str, above: Sequence[str] = ()) -> None:
        """Updates the live line and those above it, if there is one."""
        if self.live:
            notes = (Text(note, "dim", no_wrap=True, overflow="ellipsis") for note in above)
            self._line.update(Group(*notes, _fitted_line(fraction, text, self._line.console.width)))
            with suppress(OSError):  # a closed terminal must not cost the run its last save
                self._line.start()
                self._line.refresh()

    def say(self, text: str) -> None:
        if self._quiet:
            return
        with suppress(OSError):  # nor must a closed pipe
            if self.live:
                self._line.console.print(
                    text, markup=False, highlight=False, emoji=False, soft_wrap=True
                )
            else:
                print(text, file=self._stream, flush=True)


def _fitted_line(fraction: float, text: str, width: int) -> RenderableType:
    """A narrow terminal loses the bar first, and then whole fields from the right."""
    text = f"{fraction:4.0%} {text}"
    if _BAR_WIDTH + 1 + len(text) <= width:
        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(total=1, completed=fraction, width=_BAR_WIDTH), Text(text))
        return line
    while len(text) > width and " | " in text:
        text = text.rpartition(" | ")[0]
    return Text(text, no_wrap=True, overflow="ellipsis")
