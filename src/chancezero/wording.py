"""Warnings, and amounts in words. Internal."""

import sys
from contextlib import suppress


def warn(text: str) -> None:
    with suppress(OSError):  # a closed pipe is no reason to stop the job
        print(f"warning: {text}", file=sys.stderr, flush=True)


def counted(number: float, noun: str) -> str:
    return f"{round(number, 2):,.12g} {noun}{'s' * (number != 1)}"


def spell_bytes(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
