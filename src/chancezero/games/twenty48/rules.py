"""The rule options of 2048."""

from dataclasses import dataclass

from chancezero.settings import setting


@dataclass
class Options:
    four_probability: float = setting(
        0.1, "2048: the chance that a new tile is a 4.", at_least=0, at_most=1
    )
    start_tiles: list[int] = setting(
        [], "2048: the tiles to start with, such as `2,2`; none is two random ones.", at_least=2
    )
    win_tile: int | None = setting(None, "2048: a game ends on reaching this tile.", at_least=4)
    idle_moves: bool = setting(
        False, "2048: a move that changes nothing is legal while a cell is empty."
    )
