"""Which games have a drawing. Any other is shown as its text."""

from typing import TypeAlias

from chancezero.records import Record
from chancezero.viewer.hexagons import Hexagons
from chancezero.viewer.squares import Squares

Board: TypeAlias = Squares | Hexagons

BACKGROUND = "#1b2030"
INK = "#f2f4fa"
MUTED = "#939cb5"
ACCENT = "#ffd166"

_BOARDS: dict[str, type[Board]] = {
    "2048": Squares,
    "2048-3x3": Squares,
    "2048-2x2": Squares,
    "take-it-easy": Hexagons,
}


def board_of(game: str, position: str) -> Board | None:
    """`position` is the engine's text of a state or an afterstate."""
    return _BOARDS[game].parse(position) if game in _BOARDS else None


def points_on(game: str, position: str) -> float | None:
    """The points made so far, in a game whose board tells them."""
    board = board_of(game, position)
    return float(board.points) if isinstance(board, Hexagons) else None


def points_at_start(record: Record) -> float:
    """A typed position may already have lines that pay, which its record's score leaves out."""
    return points_on(record.variant.name, record.position(0)) or 0.0


def move_seconds(game: str) -> float:
    """How long a move is shown at normal speed."""
    return 0.2 if _BOARDS.get(game) is Squares else 0.8
