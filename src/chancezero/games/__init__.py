"""The games: `make_game` for users, and the engine's batched interface for the rest."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from chancezero import _engine
from chancezero.errors import UsageError, unknown_name
from chancezero.games import own
from chancezero.games.base import Game as Game
from chancezero.games.text import parse_position
from chancezero.rules import Rules, Variant

if TYPE_CHECKING:
    from numpy.random import Generator

GameChoice: TypeAlias = "str | os.PathLike[str] | Variant | Game"


@dataclass(frozen=True, repr=False)
class _Position:
    _game: str
    _packed: bytes

    def __repr__(self) -> str:
        text = EngineGame(Variant(self._game)).format(self)
        return f"<{type(self).__name__} of {self._game}: {text}>"


class State(_Position):
    """A position in which the player moves. Hashable, and equal to the same position."""


class Afterstate(_Position):
    """A position after the player's move and before the draw."""


class EngineGame(Game):
    """A game in C++, one position at a time. `make_game` gives one."""

    def __init__(self, variant: Variant) -> None:
        self._variant = variant
        self._rules = engine_game(variant)
        self.name: str = self._rules.name
        self.action_names = all_actions(self._rules)

    def start(self, seed: int = 0) -> State:
        return State(self.name, self._rules.start(seed % 2**64))

    def parse(self, text: Any) -> State:
        """Reads a position as `format` writes it, as people paste it, or as a list or an array."""
        return State(self.name, parse_position(self._rules, text))

    def format(self, position: _Position) -> str:
        """A state or an afterstate as one line of text."""
        if isinstance(position, Afterstate):
            return self._rules.format_afterstate(pack_position(self._rules, position, Afterstate))
        return self._rules.format_state(pack_position(self._rules, position))

    def actions(self, state: State) -> list[Any]:
        return legal_actions(self._rules, pack_position(self._rules, state))

    def apply(self, state: State, action: str | int) -> tuple[Afterstate, float]:
        index, legal = action_number(self._rules, action), ", ".join(map(str, self.actions(state)))
        try:
            packed, reward = self._rules.apply(state._packed, index)
        except UsageError:
            raise
        except ValueError as error:
            name = self.action_names[index]
            hint = f"{error}. Choose from {legal}" if legal else "the game is over"
            raise UsageError(f"{name} is not legal in {self.format(state)}: {hint}.") from None
        return Afterstate(self.name, packed), reward

    def outcomes(self, afterstate: Afterstate) -> list[tuple[State, float]]:
        """Each state that the draw can give, with its probability, the likeliest first."""
        if not self._rules.lists_outcomes:
            raise UsageError(f"{self.name} does not list its outcomes. Use draw or step.")
        outcomes = self._rules.outcomes(pack_position(self._rules, afterstate, Afterstate))
        return [(State(self.name, packed), probability) for packed, probability in outcomes]

    def draw(self, afterstate: Afterstate, rng: Generator) -> State:
        if not hasattr(rng, "integers"):
            raise UsageError(f"rng is {rng!r}. Make one with numpy.random.default_rng(seed).")
        packed = pack_position(self._rules, afterstate, Afterstate)
        return State(self.name, self._rules.draw(packed, int(rng.integers(2**63))))

    def step(self, state: State, action: str | int, rng: Generator) -> tuple[State, float]:
        afterstate, reward = self.apply(state, action)
        return self.draw(afterstate, rng), reward

    def __repr__(self) -> str:
        rules = self._variant.rules.changes()
        return f"make_game({self.name!r}{f', rules={rules}' if rules else ''})"

    def __reduce__(self) -> tuple[type[EngineGame], tuple[Variant]]:
        return EngineGame, (self._variant,)


def make_game(name: str | os.PathLike[str], rules: Mapping[str, object] | None = None) -> Game:
    """The game of this name: a built-in one such as "2048", a `module:Class`, or a C++ header.
    `rules` are options such as {"win_tile": 2048}."""
    variant = as_variant(name)
    if own.is_own(variant.name) and not isinstance(name, Game):
        own.remember(own.read_source(variant.name))  # it may have been edited since its last use
    if rules:
        from chancezero.configs.loading import as_overrides, parse_options

        variant = Variant(variant.name, parse_options(Rules, as_overrides(rules), "rules"))
    return public_game(variant)


def public_game(variant: Variant) -> Game:
    """Internal: a game in Python is the user's own object."""
    game = EngineGame(variant)
    return game._rules.python.game if game._rules.python else game


def pack_position(game: _engine.Game, position: object, kind: type[_Position] = State) -> bytes:
    """Internal: of a position as users hold it."""
    if game.python:
        return game.python.pack(position)
    if not isinstance(position, kind) or not own.same_game(position._game, game.name):
        raise UsageError(f"expected a {kind.__name__} of {game.name}, not {position!r}.")
    return position._packed


def unpack_position(game: _engine.Game, packed: bytes, kind: type[_Position] = State) -> Any:
    """Internal: the other way."""
    return game.python.unpack(packed) if game.python else kind(game.name, packed)


def all_actions(game: _engine.Game) -> list[str | int]:
    """Internal: the actions by id, as users spell them."""
    if game.python:
        return list(game.python.game.action_names)
    return [int(name) if name.isdecimal() else name for name in game.action_names]


def action_number(game: _engine.Game, action: object, kind: str = "action") -> int:
    """Internal: its id. The letter case matters only where two names differ in nothing else."""
    names, name = game.action_names, str(action)
    if name in names:
        return names.index(name)
    if (folded := name.strip().lower()) in (lower := [each.lower() for each in names]):
        return lower.index(folded)
    raise unknown_name(kind, name[:40], names)


def legal_actions(game: _engine.Game, state: bytes) -> list[str | int]:
    """Internal: as users spell them."""
    legal = game.legal(state)
    return [action for bit, action in enumerate(all_actions(game)) if legal >> bit & 1]


def game_descriptions() -> dict[str, str]:
    """Internal: what each built-in game is, by name."""
    return {name: _engine.games[name].description for name in sorted(_engine.games)}


def as_variant(game: GameChoice) -> Variant:
    """Internal: a name alone stands for its own rules."""
    if isinstance(game, Variant):
        return game
    if isinstance(game, EngineGame):
        return game._variant
    if isinstance(game, type) and issubclass(game, Game):
        raise UsageError(f"{game.__name__} is a class. Give a game of it: {game.__name__}().")
    return Variant(own.name_of(game) if isinstance(game, Game) else str(game))


def engine_game(game: GameChoice) -> _engine.Game:
    """Internal: the game's batched interface. Each call gives a new object."""
    variant = as_variant(game)
    name, changes = str(variant.name), variant.rules.changes()
    if own.is_own(name):
        if changes:
            raise UsageError(f"{name} has no rule options. Leave out rules.{next(iter(changes))}.")
        return own.own_engine_game(name)
    if name not in _engine.games:
        error = unknown_name("game", name, game_descriptions())
        raise UsageError(f"{error} Or name your own, as module:Class or as a .hpp file.")
    values = {key: value if isinstance(value, list) else [value] for key, value in changes.items()}
    try:
        built_in = _engine.games[name](values)
    except ValueError as error:
        raise UsageError(str(error)) from None
    built_in.python = None
    return built_in
