"""A board of 2048, to be drawn: its tiles, how they slide, and their colours."""

from __future__ import annotations

from dataclasses import dataclass
from math import isqrt

BOARD = "#2b3245"

_DARK, _LIGHT = "#252b3b", "#ffffff"
# By exponent. The hue turns once round the wheel, so that neighbouring tiles differ at a glance.
_TILES = [
    ("#3a4259", _LIGHT),
    ("#eef0f6", _DARK),
    ("#f7e7c1", _DARK),
    ("#fbc875", _DARK),
    ("#f8a04d", _DARK),
    ("#ee6f42", _LIGHT),
    ("#e0435a", _LIGHT),
    ("#cb449e", _LIGHT),
    ("#9a52d6", _LIGHT),
    ("#6462e8", _LIGHT),
    ("#2f8be6", _LIGHT),
    ("#12a5a5", _LIGHT),
    ("#2fa85a", _LIGHT),
    ("#a9d03c", _DARK),
    ("#ffd91f", _DARK),
    ("#a5f0ff", _DARK),
    ("#ffc2e2", _DARK),
    ("#0d1017", "#ffd91f"),
]


def tile_colours(tile: int) -> tuple[str, str]:
    """The fill and the ink. An empty cell is 0."""
    return _TILES[min(max(tile.bit_length() - 1, 0), len(_TILES) - 1)]


@dataclass(frozen=True)
class Squares:
    side: int
    tiles: tuple[int, ...]  # row by row from the top

    @classmethod
    def parse(cls, text: str) -> Squares:
        """Of the engine's own text."""
        tiles = tuple(map(int, text.replace("/", " ").split()))
        return cls(isqrt(len(tiles)), tiles)

    def slides(self, direction: str) -> list[tuple[int, int]]:
        """Each tile's cell before and after the move. Two that end in one cell merge."""
        side, slides = self.side, []
        for line in range(side):
            cells = (
                range(line * side, (line + 1) * side)
                if direction in ("left", "right")
                else range(line, side * side, side)
            )
            if direction in ("right", "down"):
                cells = cells[::-1]
            place, unmerged = -1, 0
            for cell in cells:
                if tile := self.tiles[cell]:
                    place, unmerged = (place, 0) if tile == unmerged else (place + 1, tile)
                    slides.append((cell, cells[place]))
        return slides
