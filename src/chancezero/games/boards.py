"""How a position is shown: in a pipe, in a terminal, in a picture and on the page. Internal.

A game's folder has a `drawing` with its own kind of `Board`. Any other game is shown as its text.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from chancezero import _engine
from chancezero.games.folders import game_module

BACKGROUND, PANEL, EMPTY = "#1b2030", "#2b3245", "#3a4259"
INK, MUTED, ACCENT = "#f2f4fa", "#939cb5", "#ffd166"
SIDE = 292  # of the square that a board fills in a picture

Move: TypeAlias = str | int
Point: TypeAlias = tuple[float, float]
Styled: TypeAlias = list[tuple[str, str]]  # a line of a terminal: texts, each with a style of rich
Json: TypeAlias = dict[str, Any]


class Patch(NamedTuple):
    """A polygon that is grown by `radius`, so that one corner makes a disc."""

    corners: tuple[Point, ...]
    colour: str
    radius: float = 0


class Label(NamedTuple):
    place: Point  # at half the height of a digit
    text: str
    size: float
    colour: str
    anchor: str = "m"  # whether the place is at its left, middle or right
    bold: bool = True


Shape: TypeAlias = Patch | Label


@dataclass(frozen=True)
class Marks:
    """What a terminal adds to a board that has a space for each move."""

    cursor: Move | None = None
    newest: Move | None = None
    best: Move | None = None
    notes: Mapping[Move, str] = field(default_factory=dict)


class Board:
    move_seconds = 0.8  # for which a move is shown at normal speed
    by_arrows = False  # whether the moves are the arrow keys; otherwise those choose among them
    points: float | None = None  # made so far, if the board tells them

    def __init__(self, position: str) -> None:
        """Of the engine's text of a state or an afterstate."""
        self.position = position

    def plain(self) -> list[str]:
        """In a form that is read back as the same position."""
        return [self.position]

    def wrapped(self, width: int) -> list[str]:
        rows = re.split("[/\n]", self.position)
        return [line for row in rows for line in textwrap.wrap(row, width, break_on_hyphens=False)]

    def styled(self, marks: Marks, *, large: bool) -> list[Styled] | None:
        return None

    def hand(self) -> Styled:
        """The piece to be placed, which `styled` leaves out."""
        return []

    def neighbour(self, legal: Sequence[Move], cursor: Move, right: int, down: int) -> Move:
        """The move that an arrow key takes the cursor to."""
        return legal[(legal.index(cursor) + right + down) % len(legal)]

    def shapes(self, newest: Move | None) -> list[Shape]:
        """From the lowest to the uppermost."""
        lines = self.wrapped(32) or [""]
        size = min(30, 1.3 * SIDE / max(1, *map(len, lines)), 0.6 * SIDE / len(lines))
        top = SIDE / 2 - 0.75 * size * (len(lines) - 1)
        places = [(SIDE / 2, top + 1.5 * size * row) for row in range(len(lines))]
        labels = [Label(at, line, size, INK) for at, line in zip(places, lines, strict=True)]
        return [box(0, 0, SIDE, SIDE, PANEL, 12), *labels]

    def slides(self, move: Move) -> list[tuple[int, int]]:
        """Each cell whose content takes part in the move, and where that ends."""
        return []

    def sliding(self, move: Move, share: float) -> list[Shape]:
        """That share of the way through the move."""
        return self.shapes(None)

    def look(self, game: _engine.Game) -> Json | None:
        """If the page can draw this game: its title, geometry and colours, and whether it is
        `listed` without being asked for."""
        return None

    def contents(self) -> Json:
        """For the page."""
        return {}


def board_of(game: str, position: str) -> Board:
    drawing = game_module(game, "drawing")
    return (drawing.Drawing if drawing else Board)(position)


def board_at(game: _engine.Game, state: bytes) -> Board:
    return board_of(
        game.name, game.python.shown(state) if game.python else game.format_state(state)
    )


def box(x: float, y: float, width: float, height: float, colour: str, radius: float = 0) -> Patch:
    left, top, right, bottom = x + radius, y + radius, x + width - radius, y + height - radius
    return Patch(((left, top), (right, top), (right, bottom), (left, bottom)), colour, radius)
