"""Fitting boards and words into a terminal, as lines of styled text."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import TypeAlias

from rich.text import Text

from chancezero.games.boards import Board, Marks

Lines: TypeAlias = list[Text]


def board_lines(board: Board, marks: Marks, width: int, *, large: bool) -> Lines:
    """A board without a drawing is wrapped to the `width`."""
    styled = board.styled(marks, large=large)
    return (
        [Text.assemble(*line) for line in styled] if styled else [*map(Text, board.wrapped(width))]
    )


def fitted_board(board: Board, marks: Marks, width: int, height: int) -> Lines:
    """The largest drawing that fits, or else the game's own text."""
    for large in (True, False):
        lines = board_lines(board, marks, width, large=large)
        if len(lines) <= height and width_of(lines) <= width:
            return lines
    return list(map(Text, board.wrapped(width)))


def width_of(lines: Lines) -> int:
    return max((line.cell_len for line in lines), default=0)


def side_by_side(blocks: Sequence[Lines], pitch: int) -> Lines:
    """Each starts `pitch` columns after the one before."""
    lines = []
    for parts in zip_longest(*blocks, fillvalue=Text()):
        padded = [part + " " * (pitch - part.cell_len) for part in parts[:-1]]
        lines.append(Text.assemble(*padded, parts[-1]))
    return lines


def flowed(items: Sequence[Text | str], width: int, gap: int = 3) -> Lines:
    """As many whole items on each line as fit."""
    lines: Lines = []
    for text in map(Text.assemble, items):
        if lines and lines[-1].cell_len + gap + text.cell_len <= width:
            lines[-1].append(" " * gap).append(text)
        else:
            lines.append(text)
    return lines


def key_lines(keys: Mapping[str, str], width: int) -> Lines:
    items = [Text.assemble((key, "bold"), (f" {what}", "dim")) for key, what in keys.items()]
    return flowed(items, width, gap=2)
