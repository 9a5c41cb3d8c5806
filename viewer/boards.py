"""Which games have a drawing. Any other is shown as its text."""

from typing import TypeAlias

from chancezero.games.take_it_easy.hexagons import Hexagons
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


def move_seconds(game: str) -> float:
    """How long a move is shown at normal speed."""
    return 0.2 if _BOARDS.get(game) is Squares else 0.8
