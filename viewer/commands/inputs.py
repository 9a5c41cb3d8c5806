"""The checks that these commands share. They come before any work."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.games.text import MAX_CHARACTERS, parse_position
from chancezero.rules import Variant


def typed_state(variant: Variant, board: str) -> bytes:
    if board == "-":
        board = sys.stdin.buffer.read(4 * MAX_CHARACTERS + 1).decode(errors="replace")
    return parse_position(engine_game(variant), board)


def check_output(path: Path, suffixes: Sequence[str] = ()) -> None:
    if suffixes and path.suffix.lower() not in suffixes:
        raise UsageError(f"cannot tell what to write to {path}. End it in {' or '.join(suffixes)}.")
    # os.path's tests, unlike Path's, do not raise on a name that is too long.
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
        raise UsageError(f"cannot write {path}: it is a folder or a device. Name a file.")
    if not os.path.isdir(path.parent):  # noqa: PTH112
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}. Make it first.")
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: its folder is read-only. Name another place.")


def refuse(options: Namespace, names: Sequence[str], reason: str) -> None:
    """Any of these arguments that was given."""
    for name in names:
        if (value := getattr(options, name)) not in (None, []):
            given = value[0] if name == "settings" else f"--{name}"
            raise UsageError(f"{given} has no use {reason}. Leave it out.")
