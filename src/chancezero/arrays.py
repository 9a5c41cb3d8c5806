"""The arrays that the roles pass to each other. Internal."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

Floats: TypeAlias = NDArray[np.float32]
States: TypeAlias = NDArray[np.uint8]  # [states, state bytes]
Flags: TypeAlias = NDArray[np.bool_]  # [states, actions]
Actions: TypeAlias = NDArray[np.uint8]
Places: TypeAlias = NDArray[np.int64]  # in a flat [states * actions] array
Moves: TypeAlias = tuple[NDArray[Any], Floats, Places]  # see Game.encode_moves
Values: TypeAlias = tuple[Floats, Floats]  # q and prior, each [states, actions]; 0 where illegal
Evaluator: TypeAlias = Callable[[States], Values]

Trajectories: TypeAlias = NDArray[np.void]  # see Runner.take_trajectories
Results: TypeAlias = NDArray[np.void]  # see Runner.take_played

Arrays: TypeAlias = dict[str, NDArray[Any]]
Rows: TypeAlias = Arrays  # named columns of one length
Weights: TypeAlias = dict[str, Floats]
Metrics: TypeAlias = dict[str, Any]


class MoveEvaluator(Protocol):
    """A net that values afterstates, asked about one legal move a state."""

    def move_values(self, states: States, actions: Actions) -> Floats:
        """q [moves]."""

    def move_distributions(self, states: States, actions: Actions) -> tuple[Floats, Floats]:
        """If the net has quantiles: those of the points to come, the move's own included,
        [moves, quantiles] ascending; and the guesses [moves, claims], with no columns if the net
        makes none."""


def with_prefix(prefix: str, named: dict[str, T]) -> dict[str, T]:
    return {f"{prefix}/{name}": value for name, value in named.items()}


def under_prefix(prefix: str, named: dict[str, T]) -> dict[str, T]:
    """The part of `named` that `with_prefix` put there."""
    start = f"{prefix}/"
    return {name[len(start) :]: value for name, value in named.items() if name.startswith(start)}


def concatenate(parts: Sequence[Rows]) -> Rows:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def select(rows: Rows, part: slice) -> Rows:
    return {name: column[part] for name, column in rows.items()}


def row_count(rows: Rows) -> int:
    return len(next(iter(rows.values()), ()))


def in_parts(rows: Rows, size: int) -> Iterator[Rows]:
    return (select(rows, slice(first, first + size)) for first in range(0, row_count(rows), size))


def one_hot(actions: NDArray[np.integer[Any]], count: int) -> Flags:
    return np.eye(count, dtype=bool).take(actions, axis=0)


def points_to_come(rewards: Floats, last: NDArray[np.bool_]) -> Floats:
    """From each move, its own reward included, to its game's end. The moves are those of whole
    games in order, and `last` marks the final one of each."""
    totals = np.cumsum(rewards, dtype=np.float64)
    games: NDArray[np.int64] = np.cumsum(last, dtype=np.int64) - last
    return np.asarray(totals[last][games] - totals + rewards, np.float32)


def move_table(
    shape: tuple[int, int], places: Places, values: NDArray[Any], others: float = 0
) -> Floats:
    """[states, actions], with the values at their places."""
    table = np.full(shape, others, np.float32)
    table.ravel()[places] = values
    return table


def softmax(logits: Floats) -> Floats:
    """Of each row. One that is all -inf, as for a state with no legal move, gives zeros."""
    odds = np.exp(logits - logits.max(1, keepdims=True, initial=np.finfo(np.float32).min))
    return np.asarray(odds / odds.sum(1, keepdims=True).clip(min=1))
