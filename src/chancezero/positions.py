"""Positions as people type and paste them. Internal.

A text is brought to rows of cells by a few rules, and the engine judges those. A rule drops only
what cannot be a cell, so a text that it does not suit has the wrong number of them, and is refused.
"""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeAlias

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.hexagons import ROWS

Rows: TypeAlias = list[list[str]]

MAX_CHARACTERS = 10_000

# What terminals, word processors and programming languages add, undone in this order.
_MENDS = [
    (r"\x1b\[[\d;]*m|[\ufeff\u200b]|^ *(```|~~~)[a-z]*$|`|\*\*(?=\d)|(?<=\d)\*\*|^>+ ", ""),
    (r"\r\n?|(\\r)?\\n", "\n"),
    (r"\\t", "\t"),
    (r"[\u2010-\u2015\u2212]", "-"),
    (r"[\u2502\u2503\u2551]", "|"),
    (r"[\u2500-\u257f]", "--"),
    (r"\b[a-z][\w.]*\(([\d.]+)\)", r"\1"),  # np.int64(2)
    (r"\b[a-z][\w.]*(?=\(\s*\[)|(?<=\]),\s*[a-z_]+=[^()]*(?=\))", ""),  # array(..., dtype=int)
    (r"[({]", "["),
    (r"[)}]", "]"),
    (r"""\b(none|null|nan|x)\b|""|''|[\u00b7\u2022\u25a1*]""", "."),
    (r"""["'\u2018\u2019\u201c\u201d]""", ""),
]
_TOKEN = re.compile(r"[^\s,;/|\[\]]+")
_WORD = re.compile(r"[^\W\d_]{2}")
_LABEL = re.compile(r"^[^\w\[]*[^\W\d_].*[:=]")  # as in `board =` and `Row 1:`
_COLUMN_LABEL = re.compile(r"^\W*col(umn)?s? *\w? *[:=]", re.I | re.M)
_ROW_LABEL = re.compile(r"^\W*rows? *\w? *[:=]", re.I | re.M)
_RULE = re.compile(r"(?=.*(--|==|__|\+-|:-))[\s|+:=_#-]+")
_NUMBER = re.compile(r"\d{1,9}(\.\d*)?(e\+?0?\d)?", re.ASCII)
_PIECE = re.compile(r"(\[ *)?\b([159])[-/,. ]+([267])[-/,. ]+([348])\b(?(1) *\])")
_HAND = re.compile(
    r"(\||\b(in hand|hand|next( piece)?|piece)\b[ :=]*) *\[?([\d-]+)[ \t\]]*$", re.I | re.M
)


def parse_position(game: _engine.Game, text: str) -> bytes:
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f"a position is at most {MAX_CHARACTERS:,} characters. Give only the board."
        )
    try:
        if game.name.startswith("2048") or game.name == "take-it-easy":
            return _read(game, text)
        return game.parse(_quotable(text))
    except ValueError as error:
        raise UsageError(f"not a position of {game.name}: {error}") from None


def _read(game: _engine.Game, text: str) -> bytes:
    # NFKC would also read the superscript of a power as one more digit.
    text = "".join(
        each if each.isdigit() and not each.isdecimal() else _plain(each) for each in text
    )
    with suppress(json.JSONDecodeError, RecursionError):
        braced = text[text.find("{") : text.rfind("}") + 1].replace("'", '"')  # or Python's
        content = json.loads(re.sub("None|True|False", "null", braced) or text)
        if isinstance(content, dict):
            return _only_board_in(game, content)
        if isinstance(content, list):
            text = json.dumps(content, ensure_ascii=False)
    for pattern, replacement in _MENDS:
        text = re.sub(pattern, replacement, text, flags=re.I | re.M)
    text = _quotable(text)
    return _squares(game, text) if game.side else game.parse(_hexagons(text))


def _plain(character: str) -> str:
    return unicodedata.normalize("NFKC", character)


def _quotable(text: str) -> str:
    """The engine takes UTF-8, and quotes what it cannot read."""
    return "".join(each if each.isprintable() or each in "\t\r\n" else "?" for each in text)


def _only_board_in(game: _engine.Game, content: dict[str, Any]) -> bytes:
    if {"start", "moves"} <= content.keys():
        raise ValueError("it looks like a whole game. Review it, or give one of its boards.")
    states, problem = set(), "the JSON has no board. Give a list of its rows."
    cells = game.side**2 or sum(map(len, ROWS))
    for text in sorted(_texts_in(content, game.side), key=len):
        try:
            states.add(_read(game, text))
        except ValueError as error:
            found = re.findall(r"\d[\d.-]*|null|\.", _PIECE.sub("0", text))
            if abs(len(found) - cells) <= cells // 4:  # a faulty board, which no other stands for
                raise
            problem = str(error)
    if len(states) > 1:
        raise ValueError("the JSON holds several boards. Give only one.")
    if not states:
        raise ValueError(problem)
    return states.pop()


def _texts_in(content: dict[str, Any], side: int) -> Iterator[str]:
    hand = f" | {content['hand']}" if content.get("hand") else ""
    for key, value in content.items():
        if key.lower().startswith("col"):  # as rows, they would give the board's mirror image
            continue
        if isinstance(value, dict):
            yield from _texts_in(value, side)
        elif isinstance(value, str):
            yield value + hand
        elif isinstance(value, list):
            yield json.dumps(_by_coordinates(value, side) or value) + hand


def _by_coordinates(cells: list[Any], side: int) -> list[Any] | None:
    """Tiles that say where they lie, as the original game stores them: a column at a time."""
    with suppress(KeyError, TypeError):
        tiles = [tile for column in cells for tile in column if tile is not None]
        at = {(tile["position"]["y"], tile["position"]["x"]): tile["value"] for tile in tiles}
        board = [at.get(divmod(cell, side)) for cell in range(side * side)]
        if len(cells) == side and len(board) - board.count(None) == len(tiles):
            return board
    return None


def _lines(text: str, width: int) -> list[str]:
    """Without titles and labels. In a list it is the brackets that end a row."""
    lines = []
    for line in text.split("\n"):
        rest = _LABEL.sub("", line)
        if not _WORD.search(rest) and ("[" in rest or len(_TOKEN.findall(rest)) >= width):
            line = rest
        tokens = _TOKEN.findall(line)
        words = sum(bool(_WORD.search(each)) for each in tokens)
        if words and len(tokens) > 1 and len(tokens) - words < 3 * words:
            continue
        if not (words == len(tokens) == 1 and re.fullmatch(r"\D+", tokens[0])):
            lines.append(line)
    text = "\n".join(lines)
    if re.search(r"\[[^\[\]]*[,.\w][\s,]+[^\s\]]", text):  # not just a frame around each cell
        text = re.sub(r"[\s,]*\][\s,;\]]*", "\n", re.sub(r"\[[^\]]*", _on_one_line, text))
    return re.sub(r"\[ *\]", " . ", text).replace("[", " ").replace("]", " ").split("\n")


def _on_one_line(found: re.Match[str]) -> str:
    return " ".join(found[0].replace("[", " ").split())


def _squares(game: _engine.Game, text: str) -> bytes:
    if _COLUMN_LABEL.search(text):
        raise ValueError("it looks like columns. Write the rows, from the top.")
    side = game.side
    text = re.sub(r"\b(\d{1,3})[,.](\d{3})\b", _without_thousands, text)
    lines = [line for line in _lines(text, side) if line.strip(" ")]
    framed = all(line.lstrip().startswith("|") for line in lines if not _RULE.fullmatch(line))
    bands: list[Rows] = [[]]  # of the rows between two rules
    for line in lines:
        if _RULE.fullmatch(line):
            bands.append([])
        else:
            bands[-1] += _rows(line.strip()[1:].removesuffix("|") if framed else line, "/;|")
    if len(bands := [band for band in bands if band]) == side:  # a tall cell has blank lines
        bands = [[row for row in band if any(row)] or band[:1] for band in bands]
    rows = _grid([row for band in bands for row in band], side)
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
            if all(_TOKEN.fullmatch(field) for field in fields if field):
                return [fields]
            if mark in marks:
                return [row for each in fields if each for row in _rows(each, marks.strip(mark))]
    return [_TOKEN.findall(line)]


def _grid(rows: Rows, side: int) -> Rows:
    """Without a heading, numbered rows, and blanks that are no cells."""
    counts = [[str(first + number) for number in range(side)] for first in (0, 1)]
    if len(rows) == side + 1 and all(len(row) >= side for row in rows[1:]):
        heading = [cell for cell in rows[0] if cell]
        if len(rows[0]) == 1 or not heading or heading in counts or all(map(str.isalpha, heading)):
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


def _hexagons(text: str) -> str:
    text = _PIECE.sub(r"\2-\3-\4", re.sub(r"\|\s+(?=\S+\s*$)", "| ", text))
    hands = [found[4] for found in _HAND.finditer(text)]
    board, _, rest = _HAND.sub("", text).partition("|")
    lines = [line for line in _lines(re.sub(r"__+|\\", " ", board), 2) if _TOKEN.search(line)]
    lines = [line for line in lines if not _RULE.fullmatch(line)]
    if len(lines) == 1:
        lines = [part.strip() for part in re.split("[/;]", lines[0]) if _TOKEN.search(part)]
    rows = [_TOKEN.findall(line) for line in lines]
    cells, shape = [cell for row in rows for cell in row], [len(row) for row in rows]
    indents = [len(line) - len(line.lstrip()) for line in lines]
    wrapped = len(set(shape[:-1])) == 1
    # Centred or called rows, these would be of a hexagon that is turned one way or the other.
    columns = shape == [3, 4, 5, 4, 3] and len({*indents[1:]}) == 1 and not _ROW_LABEL.search(text)
    if shape == [len(row) for row in ROWS]:
        spaces = [space for row in ROWS for space in row]
        cells = [cell for _, cell in sorted(zip(spaces, cells, strict=True))]
    elif len(rows) >= 5 and not (wrapped or columns):
        raise ValueError(
            f"it looks like a drawing, with rows of {', '.join(map(str, shape))} spaces. Draw it "
            "with upright columns, in rows of 1, 2, 3, 2, 3, 2, 3, 2, 1 with '.' for an empty "
            "space, or list the columns on one line, from the left and each from its top."
        )
    cells = ["." if cell == str(space) else cell for space, cell in enumerate(cells)]
    return " ".join([*cells, "|", *hands, *_TOKEN.findall(rest)])
