"""The games, one position at a time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from chancezero import _engine
from chancezero.errors import UsageError, unknown_name
from chancezero.games.text import parse_position
from chancezero.rules import Rules, Variant


@dataclass(frozen=True, repr=False)
class _Position:
    _game: str
    _packed: bytes

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._game}: {Game(Variant(self._game)).format(self)}>"


class State(_Position):
    """A position in which the player moves. Hashable, and equal to the same position."""


class Afterstate(_Position):
    """A position after the player's move and before the draw."""


class Game:
    """The rules of one game. `make_game` gives one."""

    def __init__(self, variant: Variant) -> None:
        self._variant = variant
        self._rules = engine_game(variant)
        self.name: str = self._rules.name

    def start(self, seed: int = 0) -> State:
        """An opening position, drawn from `seed`."""
        return State(self.name, self._rules.start(seed % 2**64))

    def parse(self, text: str) -> State:
        """Reads a position as `format` writes it, or as people paste it."""
        return State(self.name, parse_position(self._rules, text))

    def format(self, position: _Position) -> str:
        """A state or an afterstate as one line of text."""
        if isinstance(position, Afterstate):
            return self._rules.format_afterstate(self._packed(position, Afterstate))
        return self._rules.format_state(self._packed(position, State))

    def actions(self, state: State) -> list[Any]:
        """The legal actions, as names or as numbers. There are none once the game is over."""
        return legal_actions(self._rules, self._packed(state, State))

    def apply(self, state: State, action: str | int) -> tuple[Afterstate, float]:
        """The afterstate of a legal action, and the points that it scores."""
        names, name = self._rules.action_names, str(action).strip().lower()
        if name not in names:
            raise unknown_name("action", str(action), names)
        legal = ", ".join(map(str, self.actions(state)))
        try:
            packed, reward = self._rules.apply(state._packed, names.index(name))
        except ValueError as error:
            hint = f"{error}. Choose from {legal}" if legal else "the game is over"
            raise UsageError(f"{name} is not legal in {self.format(state)}: {hint}.") from None
        return Afterstate(self.name, packed), reward

    def outcomes(self, afterstate: Afterstate) -> list[tuple[State, float]]:
        """Each state that the draw can give, with its probability, the likeliest first."""
        outcomes = self._rules.outcomes(self._packed(afterstate, Afterstate))
        return [(State(self.name, packed), probability) for packed, probability in outcomes]

    def _packed(self, position: _Position, kind: type[_Position]) -> bytes:
        if not isinstance(position, kind) or position._game != self.name:
            raise UsageError(f"expected a {kind.__name__} of {self.name}, not {position!r}.")
        return position._packed

    def __repr__(self) -> str:
        rules = self._variant.rules.changes()
        return f"make_game({self.name!r}{f', rules={rules}' if rules else ''})"

    def __reduce__(self) -> tuple[type[Game], tuple[Variant]]:
        return Game, (self._variant,)


def make_game(name: str, rules: Mapping[str, object] | None = None) -> Game:
    """The game of this name, such as "2048". `rules` are options such as {"win_tile": 2048}."""
    if not rules:
        return Game(Variant(name))
    from chancezero.configs.loading import as_overrides, parse_options

    return Game(Variant(name, parse_options(Rules, as_overrides(rules), "rules")))


def all_actions(game: _engine.Game) -> list[str | int]:
    """Internal: the actions by id, as users spell them."""
    return [int(name) if name.isdigit() else name for name in game.action_names]


def legal_actions(game: _engine.Game, state: bytes) -> list[str | int]:
    """Internal: as users spell them."""
    legal = game.legal(state)
    return [action for bit, action in enumerate(all_actions(game)) if legal >> bit & 1]


def game_descriptions() -> dict[str, str]:
    """Internal: what each game is, by name."""
    return {name: _engine.games[name].description for name in sorted(_engine.games)}


def as_variant(game: str | Variant) -> Variant:
    """Internal: a name alone stands for its own rules."""
    return game if isinstance(game, Variant) else Variant(game)


def engine_game(game: str | Variant) -> _engine.Game:
    """Internal: the game's batched interface."""
    variant = as_variant(game)
    name, rules = variant.name, variant.rules
    if str(name) not in _engine.games:
        raise unknown_name("game", str(name), game_descriptions())
    changes = rules.changes().items()
    values = {key: value if isinstance(value, list) else [value] for key, value in changes}
    try:
        return _engine.games[str(name)](values)
    except ValueError as error:
        raise UsageError(str(error)) from None
