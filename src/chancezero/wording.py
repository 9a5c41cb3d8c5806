"""Warnings, amounts in words, and commands to paste. Internal."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path


def warn(text: str) -> None:
    with suppress(OSError):  # a closed pipe is no reason to stop the job
        print(f"warning: {text}", file=sys.stderr, flush=True)


def counted(number: float, noun: str) -> str:
    return f"{round(number, 2):,.12g} {noun}{'s' * (number != 1)}"


def spell_bytes(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


def command_line(*arguments: str | Path) -> str:
    """A chancezero command that runs when pasted, even if its environment is not activated."""
    script = Path(sys.executable).with_name("chancezero")
    on_path = shutil.which("chancezero")
    if on_path and Path(on_path).resolve() == script.resolve():
        program = ["chancezero"]
    elif not script.exists():
        program = [sys.executable, "-m", "chancezero"]
    else:
        nearby = script.parent != Path.cwd() and script.is_relative_to(Path.cwd())
        program = [str(script.relative_to(Path.cwd()) if nearby else script)]
    return shlex.join([*program, *map(str, arguments)])


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
