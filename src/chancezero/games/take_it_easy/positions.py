"""A board of Take It Easy, as people type and paste it."""

from __future__ import annotations

import re

from chancezero import _engine
from chancezero.games.pasted import RULE, TOKEN, Board, board_lines, read_pasted
from chancezero.games.take_it_easy.hexagons import PLACES, ROWS

_ROW_LABEL = re.compile(r"^\W*rows? *\w? *[:=]", re.I | re.M)
_PIECE = re.compile(r"(\[ *)?\b([159])[-/,. ]+([267])[-/,. ]+([348])\b(?(1) *\])")
_HAND = re.compile(
    r"(\||\b(in hand|hand|next( piece)?|piece)\b[ :=]*) *\[?([\d-]+)[ \t\]]*$", re.I | re.M
)


def parse(game: _engine.Game, text: str) -> bytes:
    return read_pasted(game, Board(len(PLACES), _hexagons, _PIECE.pattern), text)


def _hexagons(game: _engine.Game, text: str) -> bytes:
    text = _PIECE.sub(r"\2-\3-\4", re.sub(r"\|\s+(?=\S+\s*$)", "| ", text))
    hands = [found[4] for found in _HAND.finditer(text)]
    board, _, rest = _HAND.sub("", text).partition("|")
    lines = [line for line in board_lines(re.sub(r"__+|\\", " ", board), 2) if TOKEN.search(line)]
    lines = [line for line in lines if not RULE.fullmatch(line)]
    if len(lines) == 1:
        lines = [part.strip() for part in re.split("[/;]", lines[0]) if TOKEN.search(part)]
    rows = [TOKEN.findall(line) for line in lines]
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
    return game.parse(" ".join([*cells, "|", *hands, *TOKEN.findall(rest)]))
