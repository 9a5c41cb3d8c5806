"""A standalone algorithm as a `Trainer`: one actor, whose threads share one table."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from chancezero.arrays import Floats, Results
from chancezero.large_arrays import PIECE, LargeArray, packed
from chancezero.launch.hosting.roles import TableLearnerActor
from chancezero.launch.hosting.supervisor import start_actor
from chancezero.launch.training.trainer import SHORT_ROUND, SetbackError, Trainer
from chancezero.learner.ntuple import TableLearner, table_model, table_sizes
from chancezero.models import TrainedModel
from chancezero.pending import Deadline
from chancezero.planning.placement import ActorSpec
from chancezero.runs.budget import PAUSE, Allowance
from chancezero.tensor_files import Tensors

_PIECES_IN_FLIGHT = 3


class TableTrainer(Trainer):
    """A table is too large for the driver to hold a copy, so a lost one is a `SetbackError`."""

    def start(self, snapshot: Tensors) -> None:
        """The sums of temporal coherence start again if it was off, and are dropped if it is."""
        self._sizes = table_sizes(self._config.game, self._config.ntuple)
        self._paused = False
        self._await_actors()
        (self._learner,) = self._supervisor.working()
        for name in self._sizes:
            pieces = ((name, *each) for each in enumerate(_packed_pieces(snapshot, name)))
            list(self._answers(TableLearner.write_packed, pieces))

    def advance(self, seconds: float, progress: float, allowance: Allowance) -> tuple[int, Results]:
        self._pause(False)
        played = super().advance(seconds, progress, allowance)
        if self._learner.loss:
            raise self._setback()
        return played

    def model(self) -> TrainedModel:
        self._pause(True)
        size = self._sizes["weights"]
        pieces = [(number,) for number in range(math.ceil(size / PIECE))]
        weights = _ArrayInActor(size, self._answers, TableLearner.read_weights, pieces)
        return table_model(self._config, weights)

    def snapshot(self) -> Tensors:
        self._pause(True)
        tensors: Tensors = {}
        for name in self._sizes:
            (sizes,) = self._answers(TableLearner.packed_sizes, [(name,)])
            pieces = [(name, number) for number in range(len(sizes))]
            tensors[f"{name}/sizes"] = np.array(sizes, np.int64)
            tensors[f"{name}/packed"] = _ArrayInActor(
                sum(sizes), self._answers, TableLearner.read_packed, pieces
            )
        return tensors

    def _start(self, spec: ActorSpec) -> Any:
        return start_actor(TableLearnerActor, spec, self._config, spec.threads, next(self._seeds))

    def _pause(self, paused: bool) -> None:
        if paused != self._paused:
            self._answer(self._learner.actor.pause.remote(paused))
            self._paused = paused

    def _answers(self, method: Any, arguments: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """In order, with a few calls started ahead, so that both processes work at once."""
        waiting: deque[Any] = deque()
        for each in arguments:
            waiting.append(self._learner.actor.call.remote(method, *each))
            if len(waiting) == _PIECES_IN_FLIGHT:
                yield self._answer(waiting.popleft())[0]
        yield from (self._answer(call)[0] for call in waiting)

    def _answer(self, call: Any) -> Any:
        learner = self._learner
        if learner in (answers := self._supervisor.ask({learner: call})):
            return answers[learner]
        patience = Deadline(2 * self._config.faults.hang_seconds)
        while not learner.loss and not self._stop and patience.remaining:  # a poll tells why
            self._round(SHORT_ROUND, PAUSE)
        raise self._setback()

    def _setback(self) -> SetbackError:
        return SetbackError(self._learner.spec, self._learner.loss or "a call to it was lost.")


def _packed_pieces(saved: Tensors, name: str) -> Iterable[Floats]:
    """A checkpoint has them packed already, and a starting model has its weights whole."""
    if f"{name}/packed" in saved:
        stored, sizes = saved[f"{name}/packed"], saved[f"{name}/sizes"].tolist()
        return map(stored.read, accumulate(sizes, initial=0), sizes)
    whole = np.asarray(saved.get(name, ()))
    return (packed(whole[first : first + PIECE]) for first in range(0, whole.size, PIECE))


class _ArrayInActor(LargeArray):
    def __init__(self, size: int, read: Callable[..., Iterator[Floats]], *arguments: Any) -> None:
        super().__init__(size)
        self._read, self._arguments = read, arguments

    def pieces(self) -> Iterator[Floats]:
        return self._read(*self._arguments)
