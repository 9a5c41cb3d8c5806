"""The class of every game that users see, and the base of theirs."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Self

from chancezero.errors import UsageError

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike


class Game:
    """The rules of a game: `state --action--> afterstate, reward --chance--> next state`.

    A subclass gives `action_names`, `start`, `actions`, `apply`, `encode`, and `outcomes` or
    `draw`. Each answer must depend on the arguments alone, because it is remembered.
    """

    action_names: Sequence[Any] = ()  # up to 256 words or whole numbers
    value_scale: float | None = None  # a typical number of points to come; None has it measured
    state_bytes: int | None = None  # the room for a packed position; None has it measured

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        game = super().__new__(cls)
        # They are part of the game's name, so that a run can make the same game again.
        object.__setattr__(game, "_arguments", (args, kwargs))
        return game

    def start(self, seed: int) -> Hashable:
        """An opening state, drawn from `seed`."""
        raise self._lacks("start(seed)")

    def actions(self, state: Any) -> Sequence[Any]:
        """The legal actions. There are none once the game is over."""
        raise self._lacks("actions(state)")

    def apply(self, state: Any, action: Any) -> tuple[Hashable, float]:
        """The afterstate of a legal action, and the points that it scores."""
        raise self._lacks("apply(state, action)")

    def outcomes(self, afterstate: Any) -> Sequence[tuple[Hashable, float]]:
        """Each state that the draw can give, with its probability."""
        raise self._lacks("outcomes(afterstate)")

    def draw(self, afterstate: Any, rng: Generator) -> Hashable:
        """One of the states that the draw can give."""
        states, probabilities = zip(*self.outcomes(afterstate), strict=True)
        state: Hashable = states[rng.choice(len(states), p=probabilities)]
        return state

    def encode(self, afterstate: Any) -> ArrayLike:
        """What a net sees: floats near 0 to 1, in the same shape for every afterstate."""
        raise self._lacks("encode(afterstate)")

    def step(self, state: Any, action: Any, rng: Generator) -> tuple[Any, float]:
        """Makes a move and the draw after it. Gives the next state, and the move's points."""
        if action not in (legal := list(self.actions(state))):
            hint = f"Choose from {legal}" if legal else "The game is over"
            raise UsageError(f"{action!r} is not legal in {state!r}. {hint}.")
        afterstate, reward = self.apply(state, action)
        return self.draw(afterstate, rng), reward

    def format(self, position: Any) -> str:
        """A state as one line of text, which `parse` reads."""
        from chancezero.games.python import codec_of

        return codec_of(self).to_text(position)

    def parse(self, text: Any) -> Any:
        """The state that `format` wrote. A list or an array gives the same as nested tuples."""
        from chancezero.games.python import codec_of

        if isinstance(text, str):
            return codec_of(self).from_text(text)
        return _as_tuples(text.tolist() if hasattr(text, "tolist") else text)

    def __repr__(self) -> str:
        call = call_of(self).partition(":")[2]
        return call if call.endswith(")") else f"{call}()"

    def _lacks(self, method: str) -> UsageError:
        return UsageError(f"the game {type(self).__name__} has no method {method}. Write one.")


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def call_of(game: Game) -> str:
    """Internal: `module:Class`, and then its arguments if it has any."""
    args, kwargs = game._arguments
    words = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
    name = f"{type(game).__module__}:{type(game).__name__}"
    return f"{name}({', '.join(words)})" if words else name


def arguments_in(call: str) -> tuple[list[Any], dict[str, Any]]:
    """Internal: those of a `Class(...)`. They must be plain values."""
    node = ast.parse(call, mode="eval").body
    if not isinstance(node, ast.Call):
        return [], {}
    keywords = {str(each.arg): ast.literal_eval(each.value) for each in node.keywords}
    return list(map(ast.literal_eval, node.args)), keywords
