import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from chancezero.launch.terminal import Display
from chancezero.wording import clock, command_line

STATUS = "9:59 left | 12,345 games | score 45,000 | 136,461 moves/s"


class Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True


class Closed(Terminal):
    def write(self, text: str) -> int:
        raise OSError("the terminal is gone")


@pytest.fixture(autouse=True)
def _capable_terminal(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (80, f"━━━━━━╺━━━━━  50% {STATUS}"),
        (70, f" 50% {STATUS}"),
        (50, " 50% 9:59 left | 12,345 games | score 45,000"),
        (10, " 50% 9:59…"),
    ],
)
def test_the_live_line_fits_the_terminal(
    monkeypatch: pytest.MonkeyPatch, columns: int, expected: str
) -> None:
    monkeypatch.setenv("COLUMNS", str(columns))
    stream = Terminal()
    with Display(stream) as display:
        display.show(0.5, STATUS)
        line = stream.getvalue().rpartition("\r")[2]
    assert re.sub(r"\x1b\[[\d;?]*\w", "", line) == expected


def test_notes_stand_above_the_live_line_as_plain_text(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("COLUMNS", "20")
    stream = Terminal()
    with Display(stream) as display:
        display.show(0.5, "1:00 left", ["[b]a: learner, replay, inference", "bottleneck: replay"])
        shown = re.sub(r"\x1b\[[\d;?]*\w", "", stream.getvalue().rpartition("\r")[2])
    assert shown.splitlines() == ["[b]a: learner, repl…", "bottleneck: replay", " 50% 1:00 left"]


def test_quiet_writes_nothing() -> None:
    stream = Terminal()
    with Display(stream, quiet=True) as display:
        display.show(0.5, STATUS)
        display.say("hello")
    assert stream.getvalue() == ""


def test_a_closed_terminal_raises_nothing() -> None:
    with Display(Closed()) as display:
        assert display.live
        display.show(0.5, STATUS)
        display.say("hello")


@pytest.mark.parametrize("activated", [True, False])
def test_a_printed_command_runs_whether_or_not_the_environment_is_activated(
    activated: bool, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent if activated else tmp_path))
    line = command_line("no such 'command'")
    assert (shlex.split(line)[0] == "chancezero") == activated
    assert """unknown command "no such 'command'".""" in subprocess.getoutput(line)


def test_clock() -> None:
    assert [clock(seconds) for seconds in (0, 59.6, 3725)] == ["0:00", "1:00", "1:02:05"]
