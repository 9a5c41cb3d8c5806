"""N-tuple learning as a `Trainer`: one actor, whose threads share one table."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, count
from typing import Any

import numpy as np

from chancezero.actors.self_play import scheduled
from chancezero.arrays import Floats, Metrics, with_prefix
from chancezero.configs.schema import Config
from chancezero.errors import RunError
from chancezero.large_arrays import PIECE, LargeArray, packed
from chancezero.launch.clusters.connection import Node
from chancezero.launch.hosting.actors import build_table_learner
from chancezero.launch.hosting.crew import Crew, Member
from chancezero.launch.hosting.overview import Overview
from chancezero.launch.hosting.placement import TABLE_LEARNER, Post, tables_node
from chancezero.launch.hosting.remote import Build, Call
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.signals import StopRequest
from chancezero.launch.training.trainer import Advance, SetbackError
from chancezero.learner.checkpoints import Totals
from chancezero.learner.ntuple import table_sizes
from chancezero.ntuple.model import TableModel
from chancezero.tensor_files import Tensors

_LONGEST_CALL = 0.5  # seconds, so that Ctrl-C is answered within one
_PIECES_IN_FLIGHT = 4


class TableTrainer:
    """A table is too large for the driver to hold a copy, so a lost one is a `SetbackError`."""

    def __init__(
        self,
        config: Config,
        totals: Totals,
        survey: Survey,
        say: Callable[[str], None],
        stop: StopRequest,
    ) -> None:
        self._config = config
        self._positions, self._games = totals.positions, totals.games
        self._sizes = table_sizes(config.game, config.ntuple)
        self._stop = stop
        self._crew = Crew(config.faults, survey, self._want, self._equip, say, stop)
        self._saved: Tensors = {}
        self._learner: Member

    def restore(self, snapshot: Tensors) -> None:
        self._saved = snapshot

    def start(self) -> None:
        """The sums of temporal coherence start again if it was off, and are dropped if it is."""
        self._crew.wait_until(lambda: self._stop or self._crew.working())
        if not self._crew.working():
            raise RunError("the run was stopped before it began.")
        (self._learner,) = self._crew.working()
        saved, self._saved = self._saved, {}
        for name in self._sizes:
            write = partial(self._learner.role.call, "write_packed", name)
            list(self._answers(map(write, count(), _packed_pieces(saved, name))))

    def advance(self, seconds: float, progress: float) -> Advance:
        rate = scheduled(self._config.ntuple.rates, progress)
        limit = self._config.stop.games
        games = None if limit is None else limit - self._games
        self._crew.mend()
        positions, results = self._ask("train", min(seconds, _LONGEST_CALL), rate, games)
        self._games += len(results)
        return Advance(positions, results)

    def take_metrics(self, seconds: float) -> Metrics:
        return with_prefix("learner", self._ask("take_metrics"))

    def overview(self) -> Overview:
        return Overview([self._learner.post], frozenset([self._learner.post]))

    def model(self) -> TableModel:
        config, size = self._config, self._sizes["weights"]
        return TableModel(
            config.game,
            config.ntuple.layout(config.game),
            self._array(size, math.ceil(size / PIECE), "read_weights"),
            config.ntuple.downgrade_from,
            rules=config.rules,
        )

    def snapshot(self) -> Tensors:
        tensors: Tensors = {}
        for name in self._sizes:
            sizes = self._ask("packed_sizes", name)
            tensors[f"{name}/sizes"] = np.array(sizes, np.int64)
            tensors[f"{name}/packed"] = self._array(sum(sizes), len(sizes), "read_packed", name)
        return tensors

    def close(self) -> None:
        self._crew.close()

    def _want(self, nodes: Sequence[Node]) -> list[Post]:
        staying = [post for post in self._crew.wanted if post.node in nodes]
        return staying or ([Post(TABLE_LEARNER, tables_node(nodes))] if nodes else [])

    def _equip(self, member: Member) -> Build:
        return partial(build_table_learner, self._config, member.post.node.cpus, self._positions)

    def _array(self, size: int, pieces: int, *reading: str) -> LargeArray:
        read = partial(self._learner.role.call, *reading)
        return _ArrayInActor(size, lambda: self._answers(map(read, range(pieces))))

    def _ask(self, method: str, *arguments: object) -> Any:
        return self._answer(self._learner.role.call(method, *arguments))

    def _answer(self, call: Call) -> Any:
        learner = self._learner
        if learner not in (answers := self._crew.ask({learner: call})):
            # Its pulse tells why.
            self._crew.wait_until(
                lambda: learner.loss or self._stop, 2 * self._config.faults.hang_seconds
            )
            cause = learner.loss or "a call to it was lost."
            raise SetbackError(learner.post, f"{cause} {learner.advice}")
        self._crew.note_progress()
        return answers[learner]

    def _answers(self, calls: Iterable[Call]) -> Iterator[Any]:
        """In order, with a few calls started ahead, so that both processes work at once."""
        waiting: deque[Call] = deque()
        for call in calls:
            waiting.append(call)
            if len(waiting) == _PIECES_IN_FLIGHT:
                yield self._answer(waiting.popleft())
        while waiting:
            yield self._answer(waiting.popleft())


def _packed_pieces(saved: Tensors, name: str) -> Iterable[Floats]:
    """A checkpoint has them packed already, and a starting model has its weights whole."""
    if f"{name}/packed" in saved:
        stored, sizes = saved[f"{name}/packed"], saved[f"{name}/sizes"].tolist()
        return map(stored.read, accumulate(sizes, initial=0), sizes)
    whole = np.asarray(saved.get(name, ()))
    return (packed(whole[first : first + PIECE]) for first in range(0, whole.size, PIECE))


class _ArrayInActor(LargeArray):
    def __init__(self, size: int, read: Callable[[], Iterator[Floats]]) -> None:
        super().__init__(size)
        self._read = read

    def pieces(self) -> Iterator[Floats]:
        return self._read()
