"""A position as lines of styled text, in several sizes."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeAlias

from rich.text import Text

from chancezero.games.take_it_easy.hexagons import PLACES, Hexagons, Piece
from chancezero.records import Action
from chancezero.viewer.boards import ACCENT, board_of
from chancezero.viewer.hexagons import NUMBER_COLOURS, PIECE
from chancezero.viewer.squares import BOARD, Squares, tile_colours

Lines: TypeAlias = list[Text]

SIZES = (0, 1, 2)  # from the largest; the last is the game's own text

_LARGE_HEXAGON = ["  _____  ", " /     \\ ", "/       \\", "\\       /", " \\_____/ "]
_SMALL_HEXAGON = [" ___ ", "/   \\", "\\___/"]


@dataclass(frozen=True)
class Marks:
    """What is shown on the spaces of Take It Easy."""

    cursor: Action | None = None  # where the piece in hand would go
    newest: Action | None = None
    best: Action | None = None
    notes: Mapping[Action, str] = field(default_factory=dict)


def board_lines(
    game: str, position: str, size: int, width: int, marks: Marks | None = None
) -> Lines:
    """Only the last size is wrapped to the `width`."""
    board = board_of(game, position)
    if isinstance(board, Squares) and size != SIZES[-1]:
        return _squares(board, large=size == SIZES[0])
    if isinstance(board, Hexagons) and size != SIZES[-1]:
        return _hexagons(board, marks or Marks(), large=size == SIZES[0])
    rows = [textwrap.wrap(row, width, break_on_hyphens=False) for row in position.split("/")]
    return [Text(line) for row in rows for line in row]


def fitted_board(
    game: str, position: str, width: int, height: int, marks: Marks | None = None
) -> Lines:
    """The largest that fits."""
    for size in SIZES:
        lines = board_lines(game, position, size, width, marks)
        if len(lines) <= height and width_of(lines) <= width:
            break
    return lines


def hand_of(game: str, position: str) -> Text:
    """Empty if the drawing has no piece in hand to show."""
    board = board_of(game, position)
    numbers = board.hand if isinstance(board, Hexagons) else None
    return Text().join(Text(f" {number} ", _chip(number)) for number in numbers or ())


def width_of(lines: Lines) -> int:
    return max((line.cell_len for line in lines), default=0)


def side_by_side(blocks: Sequence[Lines], gap: int) -> Lines:
    widths, lines = [width_of(block) for block in blocks], []
    for parts in zip_longest(*blocks, fillvalue=Text()):
        padded = [
            Text.assemble(part, " " * (width - part.cell_len))
            for part, width in zip(parts[:-1], widths, strict=False)
        ]
        lines.append(Text(" " * gap).join([*padded, parts[-1]]))
    return lines


def flowed(items: Sequence[Text | str], width: int, gap: int = 3) -> Lines:
    """As many whole items on each line as fit."""
    lines: Lines = []
    for item in items:
        text = Text.assemble(item)
        if lines and lines[-1].cell_len + gap + text.cell_len <= width:
            lines[-1].append(" " * gap).append(text)
        else:
            lines.append(text)
    return lines


def key_lines(keys: Mapping[str, str], width: int) -> Lines:
    items = [Text.assemble((key, "bold"), (f" {what}", "dim")) for key, what in keys.items()]
    return flowed(items, width, gap=2)


def _squares(board: Squares, *, large: bool) -> Lines:
    width = 8 if large else max(4, len(str(max(board.tiles)))) + 2
    gap, lines = Text("  " if large else "", f"on {BOARD}"), []
    rule = [Text(" " * (board.side * (width + 2) + 2), f"on {BOARD}")] if large else []
    for first in range(0, len(board.tiles), board.side):
        lines += rule
        for numbered in (False, True, False) if large else (True,):
            line = Text.assemble(gap)
            for tile in board.tiles[first : first + board.side]:
                fill, ink = tile_colours(tile)
                label = str(tile or ".") if numbered else ""
                style = f"bold {ink} on {fill}" if tile else f"{BOARD} on {fill}"
                line.append(f"{label:^{width}}", style).append(gap)
            lines.append(line)
    return lines + rule


def _hexagons(board: Hexagons, marks: Marks, *, large: bool) -> Lines:
    outline = _LARGE_HEXAGON if large else _SMALL_HEXAGON
    across, down = (7, 2) if large else (4, 1)
    grid = [[(" ", "")] * (4 * across + len(outline[0])) for _ in range(10 * down + 1)]
    paid = {(space, number) for line, number in board.paid() for space in line}
    broken = board.broken()

    def write(space: int, x: int, y: int, text: str, style: str, *, solid: bool = True) -> None:
        column, row = PLACES[space]
        for place, character in enumerate(text, across * (column + 2) + x):
            if solid or character != " ":
                grid[down * (row + 4) + y][place] = (character, style)

    def write_piece(space: int, piece: Piece, styles: list[str]) -> None:
        places = [(3, 1), (1, 3), (5, 3)] if large else [(1, 1), (2, 1), (3, 1)]
        for (x, y), number, style in zip(places, piece, styles, strict=True):
            write(space, x, y, f" {number} " if large else str(number), style)

    rims = {marks.newest: "bold", marks.cursor: f"bold {ACCENT}"}
    for space in sorted(
        range(len(PLACES)), key=lambda space: (space in rims, space == marks.cursor)
    ):
        for y, part in enumerate(outline):
            write(space, 0, y, part, rims.get(space, "dim"), solid=False)
        if piece := board.pieces[space]:
            styles = [
                _chip(number)
                if (space, number) in paid
                else "dim"
                if (space, direction) in broken
                else f"bold {NUMBER_COLOURS[number]}"
                for direction, number in enumerate(piece)
            ]
            write_piece(space, piece, styles)
            continue
        style = f"bold {ACCENT}" if space in (marks.best, marks.cursor) else "dim"
        style += " reverse" if space == marks.cursor else ""
        write(space, 3 if large else 1, 2 if large else 1, f"{space:^3}", style)
        if large and space in marks.notes:
            style = f"bold {ACCENT}" if space == marks.best else ""
            write(space, 1, 3, marks.notes[space][:7].center(7), style)
        elif large and space == marks.cursor and board.hand:
            write_piece(space, board.hand, [f"bold {NUMBER_COLOURS[each]}" for each in board.hand])
    return [Text.assemble(*row) for row in grid]


def _chip(number: int) -> str:
    """Reversed, so that it also stands out without colours."""
    return f"bold reverse {NUMBER_COLOURS[number]} on {PIECE}"
