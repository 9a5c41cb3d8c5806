"""Reading a position of any game. Internal."""

from __future__ import annotations

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.games.folders import game_module
from chancezero.games.pasted import quotable

MAX_CHARACTERS = 10_000


def parse_position(game: _engine.Game, text: str) -> bytes:
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f"a position is at most {MAX_CHARACTERS:,} characters. Give only the board."
        )
    try:
        if positions := game_module(game.name, "positions"):
            return bytes(positions.parse(game, text))
        return game.parse(quotable(text))
    except ValueError as error:
        raise UsageError(f"not a position of {game.name}: {error}") from None
