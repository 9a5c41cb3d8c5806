"""A board of Take It Easy, to be shown: its colours, its measures and the fate of each stripe."""

from __future__ import annotations

from collections.abc import Sequence
from math import cos, pi, sin, sqrt
from typing import TypeAlias

from chancezero import _engine
from chancezero.games import boards
from chancezero.games.boards import (
    ACCENT,
    EMPTY,
    INK,
    MUTED,
    SIDE,
    Json,
    Label,
    Marks,
    Move,
    Patch,
    Point,
    Shape,
    Styled,
)
from chancezero.games.take_it_easy.hexagons import LINES, PLACES, ROWS

Piece: TypeAlias = tuple[int, ...]  # its vertical, rising and falling number

_FACE = "#11141d"
_HUES = "#aab2c5 #ffb3cf #e870d8 #58b7ff #27cdbb #ff6363 #8fdb4f #ff9f38 #ffe14a"
NUMBER_COLOURS = dict(enumerate(_HUES.split(), 1))

# Measures are of hexagons with a flat top and a radius of 1, from the middle of the board, y down.
_APOTHEM = sqrt(3) / 2
CENTRES = [(1.5 * column, _APOTHEM * row) for column, row in PLACES]
_DIRECTIONS = [(0, -1), (-_APOTHEM, 0.5), (_APOTHEM, 0.5)]  # towards each stripe's number
_CORNERS = [(cos(corner * pi / 3), sin(corner * pi / 3)) for corner in range(6)]
_HAND = (-4.05, -4.05)
_RADIUS = 30.5  # in a picture's units

_LARGE_HEXAGON = ["  _____  ", " /     \\ ", "/       \\", "\\       /", " \\_____/ "]
_SMALL_HEXAGON = [" ___ ", "/   \\", "\\___/"]
_OPEN = ("open",) * 3


class Drawing(boards.Board):
    def __init__(self, position: str) -> None:
        super().__init__(position)
        cells, _, hand = position.partition(" | ")
        self._pieces, self._hand = list(map(_parsed, cells.split())), _parsed(hand or ".")
        self._fates = [list(_OPEN) for _ in PLACES]  # [space][direction]
        self._paid: list[Json] = []
        for direction, lines in enumerate(LINES):
            for line in lines:
                numbers = [piece[direction] for space in line if (piece := self._pieces[space])]
                fate = "open"
                if len(set(numbers)) > 1:
                    fate = "broken"
                elif len(numbers) == len(line):
                    fate, end = "paying", line[-1 if direction == 2 else 0]
                    place = _moved(CENTRES[end], _DIRECTIONS[direction], 1.22)
                    self._paid.append({"number": numbers[0], "sum": sum(numbers), "place": place})
                for space in line:
                    self._fates[space][direction] = fate
        self.points = float(sum(line["sum"] for line in self._paid))

    def plain(self) -> list[str]:
        """An empty hexagon shows its number."""
        cells, _, hand = self.position.partition(" | ")
        names = [str(space) if cell == "." else cell for space, cell in enumerate(cells.split())]
        rows = ["".join(names[space].center(12) for space in row).center(36)[3:] for row in ROWS]
        return [*(row.rstrip() for row in rows), f"in hand: {hand}"]

    def styled(self, marks: Marks, *, large: bool) -> list[Styled]:
        outline, across, down = (_LARGE_HEXAGON, 7, 2) if large else (_SMALL_HEXAGON, 4, 1)
        grid = [[(" ", "")] * (4 * across + len(outline[0])) for _ in range(10 * down + 1)]

        def write(space: int, x: int, y: int, text: str, style: str) -> None:
            column, row = PLACES[space]
            for place, character in enumerate(text, across * (column + 2) + x):
                if character != " " or "reverse" in style:
                    grid[down * (row + 4) + y][place] = (character, style)

        def write_piece(space: int, piece: Piece, fates: Sequence[str]) -> None:
            places = [(3, 1), (1, 3), (5, 3)] if large else [(1, 1), (2, 1), (3, 1)]
            for (x, y), number, fate in zip(places, piece, fates, strict=True):
                write(space, x, y, f" {number} " if large else str(number), _style(number, fate))

        rims = {marks.newest: "bold", marks.cursor: f"bold {ACCENT}"}
        for space in sorted(range(len(PLACES)), key=lambda at: (at in rims, at == marks.cursor)):
            for y, part in enumerate(outline):
                write(space, 0, y, part, rims.get(space, "dim"))
            if piece := self._pieces[space]:
                write_piece(space, piece, self._fates[space])
                continue
            style = f"bold {ACCENT}" if space in (marks.best, marks.cursor) else "dim"
            style += " reverse" * (space == marks.cursor)
            write(space, 3 if large else 1, 2 if large else 1, f"{space:^3}", style)
            if large and space in marks.notes:
                style = f"bold {ACCENT}" * (space == marks.best)
                write(space, 1, 3, marks.notes[space][:7].center(7), style)
            elif large and space == marks.cursor and self._hand:
                write_piece(space, self._hand, _OPEN)
        return grid

    def hand(self) -> Styled:
        return [(f" {number} ", _style(number, "paying")) for number in self._hand or ()]

    def neighbour(self, legal: Sequence[Move], cursor: Move, right: int, down: int) -> Move:
        """The nearest free space that way."""

        def distance(space: Move) -> tuple[bool, int]:
            x, y = (a - b for a, b in zip(PLACES[int(space)], PLACES[int(cursor)], strict=True))
            ahead, aside = 2 * x * right + y * down, abs(2 * x * down + y * right)
            return ahead <= 0, (ahead + 4 * aside if ahead > 0 else space != cursor)

        return min(legal, key=distance)

    def shapes(self, newest: Move | None) -> list[Shape]:
        hand = self._hand
        shapes = _piece(_HAND, hand, _OPEN, ACCENT) if hand else []
        for space, (piece, centre) in enumerate(zip(self._pieces, CENTRES, strict=True)):
            if piece:
                rim = INK if space == newest and hand else EMPTY
                shapes += _piece(centre, piece, self._fates[space], rim)
            else:
                shapes += [_patch(centre, _CORNERS, 0.95, EMPTY), _label(centre, space, MUTED)]
        for line in self._paid:
            shapes.append(_label(line["place"], line["sum"], NUMBER_COLOURS[line["number"]]))
        return shapes

    def look(self, game: _engine.Game) -> Json:
        start = game.start(0)
        states = [start, *(state for state, _ in game.outcomes(game.apply(start, 0)[0]))]
        return {
            "kind": "hexagons",
            "title": "Take It Easy",
            "listed": True,
            "centres": CENTRES,
            "directions": _DIRECTIONS,
            "colours": NUMBER_COLOURS,
            "pieces": sorted(Drawing(game.format_state(each))._hand or () for each in states),
        }

    def contents(self) -> Json:
        return {
            "pieces": self._pieces,
            "hand": self._hand,
            "fates": self._fates,
            "lines": self._paid,
        }


def _parsed(word: str) -> Piece | None:
    return None if word == "." else tuple(map(int, word.split("-")))


def _style(number: int, fate: str) -> str:
    """One that pays is reversed, so that it also stands out without colours."""
    paying = f" reverse on {_FACE}" * (fate == "paying")
    return "dim" if fate == "broken" else f"bold {NUMBER_COLOURS[number]}{paying}"


def _piece(centre: Point, piece: Piece, fates: Sequence[str], rim: str) -> list[Shape]:
    """A broken stripe is dull, and lies under the others."""
    shapes: list[Shape] = [
        _patch(centre, _CORNERS, 0.97, rim),
        _patch(centre, _CORNERS, 0.91, _FACE),
    ]
    stripes = zip(fates, piece, _DIRECTIONS, strict=True)
    for fate, number, (x, y) in sorted(stripes):
        colour, ink = (EMPTY, MUTED) if fate == "broken" else (NUMBER_COLOURS[number], _FACE)
        ends = [(1, 0.11), (1, -0.11), (-1, -0.11), (-1, 0.11)]  # along the stripe, and across
        corners = [(along * x - across * y, along * y + across * x) for along, across in ends]
        badge = _moved(centre, (x, y), 0.49)
        shapes.append(_patch(centre, corners, _APOTHEM, colour))
        shapes += [Patch((_pictured(badge),), colour, 0.27 * _RADIUS), _label(badge, number, ink)]
    return shapes


def _patch(centre: Point, corners: Sequence[Point], size: float, colour: str) -> Patch:
    return Patch(tuple(_pictured(_moved(centre, each, size)) for each in corners), colour)


def _label(centre: Point, number: int, colour: str) -> Label:
    return Label(_pictured(centre), str(number), 0.4 * _RADIUS, colour)


def _pictured(point: Point) -> Point:
    return _moved((SIDE / 2, SIDE / 2 + 3), point, _RADIUS)


def _moved(point: Point, direction: Point, distance: float) -> Point:
    return point[0] + distance * direction[0], point[1] + distance * direction[1]
