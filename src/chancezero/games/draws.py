"""A draw as text: what it changes in the text of the position. Internal.

    9-7-8    the hand, which follows a `|`
    4@13     one word, by its number from 0: in 2048, a tile and its cell
    (empty)  nothing, as after the last move of Take It Easy

Any other change is spelled as the whole new position.
"""

from __future__ import annotations

import re
from contextlib import suppress

from chancezero import _engine

_HAND = " | "
_BETWEEN_WORDS = re.compile(r"([ /]+)")  # split gives the words at the even places
_ONE_WORD = re.compile(r"(\S+?)\s*@\s*(\d{1,6})", re.ASCII)


def format_draw(game: _engine.Game, afterstate: bytes, state: bytes) -> str:
    before, after = game.format_afterstate(afterstate), game.format_state(state)
    if not game.lists_outcomes:  # so nothing could tell which reading of a short form is meant
        return after
    if after == before:
        return ""
    if after.startswith(before + _HAND):
        return after.removeprefix(before + _HAND)
    old, new = _BETWEEN_WORDS.split(before), _BETWEEN_WORDS.split(after)
    if len(old) == len(new):
        changed = [place for place, word in enumerate(new) if word != old[place]]
        if len(changed) == 1 and changed[0] % 2 == 0:
            return f"{new[changed[0]]}@{changed[0] // 2}"
    return after


def apply_draw(game: _engine.Game, afterstate: bytes, draw: str) -> bytes | None:
    """The state that the draw gives, or None if the rules cannot give it."""
    before, draw = game.format_afterstate(afterstate), draw.strip()
    readings = [before + _HAND + draw, draw] if draw else [before]
    if found := _ONE_WORD.fullmatch(draw):
        parts, place = _BETWEEN_WORDS.split(before), 2 * int(found[2])
        if place < len(parts):
            readings.insert(0, "".join([*parts[:place], found[1], *parts[place + 1 :]]))
    possible = dict(game.outcomes(afterstate))
    for text in readings if game.lists_outcomes else [draw]:
        with suppress(ValueError, TypeError):  # TypeError: the text is not valid Unicode
            if (state := game.parse(text)) in possible or not game.lists_outcomes:
                return state
    return None


def has_deals(game: _engine.Game) -> bool:
    """Whether the draws go to the hand, so that other moves can be played on the same ones."""
    state = game.start(0)
    afterstate, _ = game.apply(state, game.legal(state).bit_length() - 1)
    board = game.format_afterstate(afterstate) + _HAND
    return all(game.format_state(each).startswith(board) for each, _ in game.outcomes(afterstate))
