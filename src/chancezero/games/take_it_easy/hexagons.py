"""A board of Take It Easy: where its spaces lie, and which of its lines pay. Internal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

Piece: TypeAlias = tuple[int, ...]  # its vertical, rising and falling number

# Each space's column from -2 to 2, and its row in half heights from -4 to 4.
PLACES = [
    (column, row) for column in range(-2, 3) for row in range(abs(column) - 4, 5 - abs(column), 2)
]
# The spaces as they are read off a drawing, row by row from the top.
ROWS = [[space for space, place in enumerate(PLACES) if place[1] == row] for row in range(-4, 5)]


def _lines(keys: list[int]) -> list[tuple[int, ...]]:
    """The spaces, grouped by what stays the same along a line."""
    return [
        tuple(space for space, key in enumerate(keys) if key == line) for line in sorted(set(keys))
    ]


# [direction][line]: the spaces from one end to the other
LINES = (
    _lines([column for column, _ in PLACES]),
    _lines([row + column for column, row in PLACES]),
    _lines([row - column for column, row in PLACES]),
)


@dataclass(frozen=True)
class Hexagons:
    pieces: tuple[Piece | None, ...]  # by space
    hand: Piece | None

    @classmethod
    def parse(cls, text: str) -> Hexagons:
        """Of the engine's own text."""
        board, _, hand = text.partition(" | ")
        return cls(tuple(map(_piece, board.split())), _piece(hand or "."))

    def numbers(self, direction: int, line: tuple[int, ...]) -> list[int]:
        """Of the pieces that lie on the line so far."""
        return [piece[direction] for space in line if (piece := self.pieces[space])]

    def paid(self) -> list[tuple[tuple[int, ...], int]]:
        """Each complete line of one number: its spaces, and that number."""
        return [
            (line, numbers[0])
            for direction, lines in enumerate(LINES)
            for line in lines
            if len(numbers := self.numbers(direction, line)) == len(line) and len(set(numbers)) == 1
        ]

    @property
    def points(self) -> int:
        return sum(len(line) * number for line, number in self.paid())


def points_on(game: str, position: str) -> float | None:
    """The points made so far, in a game whose board tells them."""
    return float(Hexagons.parse(position).points) if game == "take-it-easy" else None


def _piece(word: str) -> Piece | None:
    return None if word == "." else tuple(map(int, word.split("-")))
