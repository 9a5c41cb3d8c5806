"""A board of 2048, as people type and paste it."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

from chancezero import _engine
from chancezero.games.pasted import RULE, TOKEN, Board, board_lines, read_pasted

Rows: TypeAlias = list[list[str]]

_COLUMN_LABEL = re.compile(r"^\W*col(umn)?s? *\w? *[:=]", re.I | re.M)
_NUMBER = re.compile(r"\d{1,9}(\.\d*)?(e\+?0?\d)?", re.ASCII)


def parse(game: _engine.Game, text: str) -> bytes:
    board = Board(game.side**2, _squares, r"\d+", partial(_by_coordinates, side=game.side))
    return read_pasted(game, board, text)


def _by_coordinates(cells: list[Any], side: int) -> list[Any]:
    """Tiles that say where they lie, as the original game stores them: a column at a time."""
    with suppress(KeyError, TypeError):
        tiles = [tile for column in cells for tile in column if tile is not None]
        at = {(tile["position"]["y"], tile["position"]["x"]): tile["value"] for tile in tiles}
        board = [at.get(divmod(cell, side)) for cell in range(side * side)]
        if len(cells) == side and len(board) - board.count(None) == len(tiles):
            return board
    return cells


def _squares(game: _engine.Game, text: str) -> bytes:
    if _COLUMN_LABEL.search(text):
        raise ValueError("it looks like columns. Write the rows, from the top.")
    side = game.side
    text = re.sub(r"\b(\d{1,3})[,.](\d{3})\b", _without_thousands, text)
    lines = [line for line in board_lines(text, side) if line.strip(" ")]
    framed = all(line.lstrip().startswith("|") for line in lines if not RULE.fullmatch(line))
    bands: list[Rows] = [[]]  # of the rows between two rules
    for line in lines:
        if RULE.fullmatch(line):
            bands.append([])
        else:
            bands[-1] += _rows(line.strip()[1:].removesuffix("|") if framed else line, "/;|")
    if len(bands := [band for band in bands if band]) == side:  # a tall cell has blank lines
        bands = [[row for row in band if any(row)] or band[:1] for band in bands]
    rows = _grid([row for band in bands for row in band], side, framed=framed)
    try:
        return game.parse("/".join(" ".join(map(_tile, row)) for row in rows))
    except ValueError as error:
        typed = [cell for row in rows for cell in row]
        raise ValueError(_as_exponents(typed, side) or str(error)) from None


def _without_thousands(found: re.Match[str]) -> str:
    """No tile ends in three digits that are themselves a tile, so these were never two cells."""
    number = int(found[1] + found[2])
    return str(number) if int(found[1]) and int(found[2]) and number.bit_count() == 1 else found[0]


def _rows(line: str, marks: str) -> Rows:
    """A mark parts rows if it has several cells beside it, and otherwise cells, blank or not."""
    for mark in [*marks, ",", "\t"]:
        if mark in line:
            fields = [field.strip(" \t" if mark in ",\t" else " ") for field in line.split(mark)]
            if all(TOKEN.fullmatch(field) for field in fields if field):
                return [fields]
            if mark in marks:
                return [row for each in fields if each for row in _rows(each, marks.strip(mark))]
    return [TOKEN.findall(line)]


def _grid(rows: Rows, side: int, *, framed: bool) -> Rows:
    """Without a heading, numbered rows, and blanks that are no cells."""
    counts = [[str(first + number) for number in range(side)] for first in (0, 1)]
    heading = [cell for row in rows[:1] for cell in row if cell]
    headed = not heading or heading in counts or all(map(str.isalpha, heading)) or len(rows[0]) == 1
    if framed and len(rows) > 1 and _is_short_rule(rows, side, headed=headed):
        rows = [rows[0], *rows[2:]]
    if headed and len(rows) == side + 1 and all(len(row) >= side for row in rows[1:]):
        rows = rows[1:]
    if {len(row) for row in rows} == {side + 1}:
        first, last = [row[0] for row in rows], [row[-1] for row in rows]
        if first in counts or (any(last) and not any(first)):
            rows = [row[1:] for row in rows]
        elif any(first) and not any(last):
            rows = [row[:-1] for row in rows]
    if [len(row) for row in rows] in ([side] * side, [side * side]):
        return rows
    if any(cell and _tile(cell) == "0" for row in rows for cell in row):  # so a blank is not that
        rows = [[cell for cell in row if cell] for row in rows if any(row)]
    rows = [row[:-1] if row and not row[-1] and all(row[:-1]) else row for row in rows]
    return [[row[0] for row in rows]] if {len(row) for row in rows} == {1} else rows


def _is_short_rule(rows: Rows, side: int, *, headed: bool) -> bool:
    """Whether the second row is Markdown's `|-|-|`, which looks like one of empty cells."""
    others = [cell for row in [rows[0], *rows[2:]] for cell in row]
    unlike_others = "-" not in others and (len(rows) > side or "0" in map(_tile, others))
    return set(rows[1]) == {"-"} and (headed or unlike_others)


def _tile(cell: str) -> str:
    if _NUMBER.fullmatch(cell.lower()) and float(cell).is_integer():
        return str(int(float(cell)))
    return cell if cell.strip("._-") else "0"


def _as_exponents(cells: list[str], side: int) -> str | None:
    """A refusal that offers the tiles, if the cells look like their exponents."""
    packed = "".join(cells).lower().removeprefix("0x")
    if len(cells) == side * side and all(re.fullmatch(r"1[0-7]|[0-9]", _tile(c)) for c in cells):
        kind, powers = "exponents", [int(_tile(cell)) for cell in cells]
    elif len(cells) in (1, side, side * side) and re.fullmatch(f"[0-9a-f]{{{side**2}}}", packed):
        kind, powers = "exponents in hex", [int(digit, 16) for digit in packed]
    else:
        return None
    if sum(power not in (0, 2, 4, 8, 16) for power in powers) < 2 and len(cells) > side:
        return None  # more likely a slip
    tiles = [str(2**power if power else 0) for power in powers]
    board = "/".join(" ".join(tiles[first : first + side]) for first in range(0, side**2, side))
    return f'it looks like {kind}. Write the tiles themselves, from the top left: "{board}".'
