"""What the page may ask. The server keeps no games, so each question brings its own."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from chancezero.configs.loading import as_overrides, parse_options
from chancezero.games.own import known_game
from chancezero.records import FORMAT, VERSION, Action, Record, parse_record
from chancezero.rules import Rules, Variant

MOST_MOVES = 100  # that an agent plays for one request

Count = Annotated[int, Field(ge=0, lt=2**53)]


class _Question(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    game: str
    agent: str | None = None  # its name in the menu; None is the first


class Start(_Question):
    seed: Count
    position: str | None = None  # as typed; None deals a new game


class _UnderRules(_Question):
    rules: dict[str, bool | int | float | list[int] | None] = Field({}, max_length=10)
    start: str  # the game's first position

    @property
    def variant(self) -> Variant:
        return Variant(known_game(self.game), _rules(tuple(as_overrides(self.rules))))


class Position(_UnderRules):
    position: str
    score: float = Field(ge=0, lt=2**53)


class Move(Position):
    seed: Count
    moves: Count  # made before this one
    move: Action | None
    player: str = ""  # who chose it
    more: int = Field(0, ge=0, le=MOST_MOVES)  # for the agent to make, after `move`
    advised: bool = False  # whether advice on the last position is welcome


class History(_UnderRules):
    players: list[tuple[str, int]]  # each name, and its run of moves
    moves: list[Action]
    draws: list[str]

    def record(self) -> Record:
        """Replayed, as a file's would be."""
        keys = self.model_dump(include={"game", "rules", "start", "players", "moves", "draws"})
        keys |= {"format": FORMAT, "version": VERSION}
        return parse_record(json.dumps(keys).encode(), "the game")


@lru_cache(maxsize=16)
def _rules(overrides: tuple[str, ...]) -> Rules:
    return parse_options(Rules, overrides, "rules")
