"""A board of 2048, to be shown: its tiles, how they slide, and their colours."""

from __future__ import annotations

from math import isqrt

from chancezero import _engine
from chancezero.games import boards
from chancezero.games.boards import EMPTY, PANEL, SIDE, Json, Label, Marks, Move, Shape, Styled, box

_GAP = 8  # between the tiles of a picture
_DARK, _LIGHT = "#252b3b", "#ffffff"
# By exponent. The hue turns once round the wheel, so that neighbouring tiles differ at a glance.
_FILLS = [
    *(
        EMPTY,
        "#eef0f6",
        "#f7e7c1",
        "#fbc875",
        "#f8a04d",
        "#ee6f42",
        "#e0435a",
        "#cb449e",
        "#9a52d6",
    ),
    *("#6462e8", "#2f8be6", "#12a5a5", "#2fa85a", "#a9d03c", "#ffd91f", "#a5f0ff", "#ffc2e2"),
]
_LARGEST = ("#0d1017", "#ffd91f")


def tile_colours(tile: int) -> tuple[str, str]:
    """The fill and the ink. An empty cell is 0."""
    if (exponent := max(tile.bit_length() - 1, 0)) >= len(_FILLS):
        return _LARGEST
    return _FILLS[exponent], _LIGHT if 32 <= tile <= 4096 else _DARK


class Drawing(boards.Board):
    move_seconds = 0.2
    by_arrows = True

    def __init__(self, position: str) -> None:
        super().__init__(position)
        self.tiles = tuple(map(int, position.replace("/", " ").split()))  # row by row from the top
        self.side = side = isqrt(len(self.tiles))
        self._rows = [self.tiles[first : first + side] for first in range(0, side**2, side)]

    def plain(self) -> list[str]:
        width = len(str(max(self.tiles)))
        return ["  ".join(f"{tile:{width}}" for tile in row) for row in self._rows]

    def styled(self, marks: Marks, *, large: bool) -> list[Styled]:
        width = 8 if large else max(4, len(str(max(self.tiles)))) + 2
        gap = ("  " * large, f"on {PANEL}")
        rule = [[(" " * (self.side * (width + 2) + 2), f"on {PANEL}")]] * large
        lines = [*rule]
        for row in self._rows:
            for numbered in (False, True, False) if large else (True,):
                lines.append([gap])
                for tile, (fill, ink) in zip(row, map(tile_colours, row), strict=True):
                    style = f"bold {ink} on {fill}" if tile else f"{PANEL} on {fill}"
                    lines[-1] += [(f"{str(tile or '.') * numbered:^{width}}", style), gap]
            lines += rule
        return lines

    def shapes(self, newest: Move | None) -> list[Shape]:
        shapes: list[Shape] = [box(0, 0, SIDE, SIDE, PANEL, 12)]
        for cell, tile in enumerate(self.tiles):
            shapes += self._tile(tile, *divmod(cell, self.side))
        return shapes

    def slides(self, move: Move) -> list[tuple[int, int]]:
        """Two tiles that end in one cell merge."""
        side, slides = self.side, []
        for line in range(side):
            row, column = range(line * side, (line + 1) * side), range(line, side * side, side)
            cells = {"left": row, "right": row[::-1], "up": column, "down": column[::-1]}[str(move)]
            place, unmerged = -1, 0
            for cell in cells:
                if tile := self.tiles[cell]:
                    place, unmerged = (place, 0) if tile == unmerged else (place + 1, tile)
                    slides.append((cell, cells[place]))
        return slides

    def sliding(self, move: Move, share: float) -> list[Shape]:
        shapes = Drawing("0 " * len(self.tiles)).shapes(None)
        for start, end in self.slides(move):
            ends = zip(divmod(start, self.side), divmod(end, self.side), strict=True)
            shapes += self._tile(self.tiles[start], *(a + share * (b - a) for a, b in ends))
        return shapes

    def look(self, game: _engine.Game) -> Json:
        return {
            "kind": "squares",
            "title": "2048" if self.side == 4 else f"{self.side}\u00d7{self.side}",
            "listed": self.side == 4,
            "side": self.side,
            "tiles": {2**power: tile_colours(2**power) for power in range(1, len(_FILLS) + 1)},
        }

    def contents(self) -> Json:
        return {"tiles": self.tiles}

    def _tile(self, tile: int, row: float, column: float) -> list[Shape]:
        step, (fill, ink) = (SIDE - _GAP) / self.side, tile_colours(tile)
        x, y, size = _GAP + column * step, _GAP + row * step, step - _GAP
        height = size * min(0.42, 1.14 / len(str(tile)))
        label = Label((x + size / 2, y + size / 2), str(tile or ""), height, ink)
        return [box(x, y, size, size, fill, 7), label]
