"""The inference role: runs the net for many callers, and merges the requests that wait."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chancezero.arrays import Actions, Floats, States, Values, Weights
from chancezero.nets.evaluators import NetEvaluator

Columns: TypeAlias = tuple[NDArray[Any], ...]  # of one length


class Request(NamedTuple):
    query: Callable[..., Columns]  # of an evaluator and the columns, with a row for each of theirs
    columns: Columns


class Answer(NamedTuple):
    columns: Columns
    version: int  # the learner's step when it made the weights


class InferenceClient:
    """The net as self-play sees it, wherever `send` takes the requests."""

    def __init__(self, send: Callable[[Request], Answer]) -> None:
        self.version = 0  # of the latest answer
        self._send = send

    def __call__(self, states: States) -> Values:
        q, prior = self._ask(_leaves, states)
        return q, prior

    def move_values(self, states: States, actions: Actions) -> Floats:
        return self._ask(_move_values, states, actions)[0]

    def move_distributions(self, states: States, actions: Actions) -> tuple[Floats, Floats]:
        quantiles, guesses = self._ask(_move_distributions, states, actions)
        return quantiles, guesses

    def _ask(self, query: Callable[..., Columns], *columns: NDArray[Any]) -> Columns:
        found, self.version = self._send(Request(query, columns))
        return found


def _leaves(net: NetEvaluator, states: States) -> Columns:
    return net(states)


def _move_values(net: NetEvaluator, states: States, actions: Actions) -> Columns:
    return (net.move_values(states, actions),)


def _move_distributions(net: NetEvaluator, states: States, actions: Actions) -> Columns:
    return net.move_distributions(states, actions)


def _joined(parts: Columns) -> NDArray[Any]:
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


@dataclass
class _Lane:
    """One batch at a time runs in a lane."""

    evaluator: NetEvaluator
    version: int | None = None


@dataclass
class _Caller:
    request: Request
    answer: Future[Answer] = field(default_factory=Future)
    taken: bool = False


class Inference:
    """Thread-safe. A caller that finds a lane free runs its request, and all like it that wait.

    So no request is ever held back to fill a batch, and batches grow exactly when the net is the
    bottleneck. There is a lane for each evaluator.
    """

    def __init__(self, evaluators: list[NetEvaluator]) -> None:
        self.has_weights = threading.Event()
        self._changed = threading.Condition()
        self._free = [_Lane(evaluator) for evaluator in evaluators]
        self._waiting: list[_Caller] = []
        self._latest: tuple[Weights, int] = ({}, 0)
        self._totals: Counter[str] = Counter()

    def set_weights(self, weights: Weights, version: int) -> None:
        """Batches that start from now on use these. Requests wait for the first call."""
        self._latest = (weights, version)
        self.has_weights.set()

    def answer(self, request: Request) -> Answer:
        self.has_weights.wait()
        caller = _Caller(request)
        with self._changed:
            self._waiting.append(caller)
            self._changed.wait_for(lambda: caller.taken or self._free)
            work = None if caller.taken else (self._free.pop(), self._take_batch(request))
        if work is not None:
            self._serve(*work)
        return caller.answer.result()

    def take_totals(self) -> Counter[str]:
        """Batches, requests and their rows since the last call."""
        with self._changed:
            totals, self._totals = self._totals, Counter()
        return totals

    def _take_batch(self, like: Request) -> list[_Caller]:
        batch = [caller for caller in self._waiting if caller.request.query is like.query]
        for caller in batch:
            caller.taken = True
        self._waiting = [caller for caller in self._waiting if not caller.taken]
        rows = sum(len(caller.request.columns[0]) for caller in batch)
        self._totals.update(batches=1, requests=len(batch), rows=rows)
        return batch

    def _serve(self, lane: _Lane, batch: list[_Caller]) -> None:
        try:
            weights, version = self._latest
            if lane.version != version:
                lane.evaluator.load(weights)
                lane.version = version
            parts = zip(*(caller.request.columns for caller in batch), strict=True)
            found = batch[0].request.query(lane.evaluator, *map(_joined, parts))
            first = 0
            for caller in batch:
                rows = slice(first, first + len(caller.request.columns[0]))
                caller.answer.set_result(Answer(tuple(each[rows] for each in found), version))
                first = rows.stop
        except Exception as error:
            for caller in batch:
                caller.answer.set_exception(error)
        finally:
            with self._changed:
                self._free.append(lane)
                self._changed.notify_all()
