"""Reading a position of any game. Internal."""

from __future__ import annotations

import json

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.games.folders import game_module
from chancezero.games.pasted import quotable

MAX_CHARACTERS = 10_000


def parse_position(game: _engine.Game, given: object) -> bytes:
    """Of a text, or of a list or an array of the board's cells."""
    text = given if isinstance(given, str) else _as_json(game, given)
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


def _as_json(game: _engine.Game, cells: object) -> str:
    try:
        return json.dumps(cells, default=lambda array: array.tolist())
    except (AttributeError, TypeError, ValueError):
        raise UsageError(
            f"a {type(cells).__name__} is not a position of {game.name}. "
            "Give text, a list or an array."
        ) from None
