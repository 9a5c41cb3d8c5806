"""A user's Python function as a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chancezero import _engine
from chancezero.arrays import Evaluator, States, Values, move_table, softmax
from chancezero.errors import UsageError
from chancezero.games import Afterstate, unpack_position
from chancezero.nets.architecture import move_gap


class Afterstates(Sequence[Any]):
    """The batch that a value function gets: a sequence, and the same positions as one array."""

    def __init__(self, game: _engine.Game, cells: NDArray[np.uint8]) -> None:
        self._game = game
        self.cells = cells

    def __len__(self) -> int:
        return len(self.cells)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> Afterstates: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Afterstates(self._game, self.cells[index])
        return unpack_position(self._game, self.cells[index].tobytes(), Afterstate)


ValueFunction = Callable[[Afterstates], ArrayLike]


def function_evaluator(game: _engine.Game, function: ValueFunction) -> Evaluator:
    """Internal: q is the reward plus the function's value, and the prior its softmax."""

    def evaluate(states: States) -> Values:
        cells, rewards, places = game.afterstates(states)
        shape = (len(states), len(game.action_names))
        q = rewards + (_checked(function, Afterstates(game, cells)) if len(cells) else 0)
        logits = move_table(shape, places, q / move_gap(game.value_scale), -np.inf)
        return move_table(shape, places, q), softmax(logits)

    return evaluate


def _checked(function: ValueFunction, batch: Afterstates) -> NDArray[np.float32]:
    answer = function(batch)
    try:
        values = np.asarray(answer, np.float32)
    except (TypeError, ValueError) as error:
        raise UsageError(f"the value function must return numbers: {error}") from None
    if values.shape not in ((len(batch),), (len(batch), 1)):
        raise UsageError(
            f"the value function got {len(batch)} afterstates, and must return as many values. "
            f"It returned the shape {values.shape}."
        )
    if not np.isfinite(values).all():
        first = int(np.flatnonzero(~np.isfinite(values))[0])
        raise UsageError(f"the value function gave {values.flat[first]} for {batch[first]}.")
    return values.ravel()
