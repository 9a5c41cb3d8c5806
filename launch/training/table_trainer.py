"""N-tuple learning as a `Trainer`: one actor, whose threads share one table."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from chancezero.actors.self_play import no_results
from chancezero.arrays import Floats, Metrics, with_prefix
from chancezero.configs.schema import Config
from chancezero.errors import RunError
from chancezero.large_arrays import PIECE, LargeArray, packed
from chancezero.launch.clusters.connection import Node
from chancezero.launch.hosting.actor import Control, Report
from chancezero.launch.hosting.overview import Overview
from chancezero.launch.hosting.placement import TABLE_LEARNER, ActorSpec, tables_node
from chancezero.launch.hosting.roles import TableLearnerActor
from chancezero.launch.hosting.supervisor import Instance, Supervisor, start_actor
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.signals import StopRequest
from chancezero.launch.training.trainer import Advance, SetbackError
from chancezero.learner.ntuple import table_model, table_sizes
from chancezero.ntuple.model import TableModel
from chancezero.pending import Deadline
from chancezero.runs.budget import Allowance
from chancezero.tensor_files import Tensors

_SHORT_ROUND = 0.05  # seconds
_PIECES_IN_FLIGHT = 3


class TableTrainer:
    """A table is too large for the driver to hold a copy, so a lost one is a `SetbackError`."""

    def __init__(
        self,
        config: Config,
        positions: int,
        survey: Survey,
        say: Callable[[str], None],
        stop: StopRequest,
    ) -> None:
        """`positions` were played before this start, so that a resumed run draws new games."""
        self._config, self._stop = config, stop
        self._seed = np.random.SeedSequence(config.seed, spawn_key=(positions,))
        self._sizes = table_sizes(config.game, config.ntuple)
        self._supervisor = Supervisor(config.faults, survey, self._place, self._start, say, stop)
        self._saved: Tensors = {}
        self._paused = False
        self._learner: Instance

    def restore(self, snapshot: Tensors) -> None:
        self._saved = snapshot

    def start(self) -> None:
        """The sums of temporal coherence start again if it was off, and are dropped if it is."""
        while not self._supervisor.working():
            if self._stop:
                raise RunError("the run was stopped before it began.")
            self._round(_SHORT_ROUND, Control())
        (self._learner,) = self._supervisor.working()
        saved, self._saved, write = self._saved, {}, self._learner.actor.write_packed
        for name in self._sizes:
            pieces = enumerate(_packed_pieces(saved, name))
            list(self._answers(write.remote(name, number, piece) for number, piece in pieces))

    def advance(self, seconds: float, progress: float, allowance: Allowance) -> Advance:
        self._pause(False)
        reports = self._round(seconds, Control(progress, allowance))
        if self._learner.loss:
            raise self._setback()
        played = next((each.played for each in reports if each.played), None)
        if played is None:  # its report is late
            return Advance(0, no_results())
        self._supervisor.note_progress()
        return Advance(played.positions, played.results)

    def take_metrics(self, seconds: float) -> Metrics:
        return with_prefix("learner", self._answer(self._learner.actor.take_metrics.remote()))

    def overview(self) -> Overview:
        return Overview([self._learner.spec], frozenset([self._learner.spec]))

    def model(self) -> TableModel:
        config, size, actor = self._config, self._sizes["weights"], self._learner.actor
        self._pause(True)
        return table_model(config, self._array(size, math.ceil(size / PIECE), actor.read_weights))

    def snapshot(self) -> Tensors:
        tensors: Tensors = {}
        actor = self._learner.actor
        self._pause(True)
        for name in self._sizes:
            sizes = self._answer(actor.packed_sizes.remote(name))
            tensors[f"{name}/sizes"] = np.array(sizes, np.int64)
            tensors[f"{name}/packed"] = self._array(sum(sizes), len(sizes), actor.read_packed, name)
        return tensors

    def close(self) -> None:
        self._supervisor.close()

    def _pause(self, paused: bool) -> None:
        if paused != self._paused:
            self._answer(self._learner.actor.pause.remote(paused))
            self._paused = paused

    def _round(self, seconds: float, control: Control) -> list[Report]:
        reports: list[Report] = []
        self._supervisor.poll(seconds, lambda _: control, lambda _, report: reports.append(report))
        return reports

    def _place(self, nodes: Sequence[Node]) -> list[ActorSpec]:
        staying = [spec for spec in self._supervisor.wanted if spec.node in nodes]
        return staying or ([ActorSpec(TABLE_LEARNER, tables_node(nodes))] if nodes else [])

    def _start(self, spec: ActorSpec) -> Any:
        return start_actor(TableLearnerActor, spec, self._config, spec.node.cpus, self._seed)

    def _array(self, size: int, pieces: int, read: Any, *arguments: str) -> LargeArray:
        calls = range(pieces)
        return _ArrayInActor(size, lambda: self._answers(read.remote(*arguments, n) for n in calls))

    def _answer(self, call: Any) -> Any:
        learner = self._learner
        if learner in (answers := self._supervisor.ask({learner: call})):
            return answers[learner]
        patience = Deadline(2 * self._config.faults.hang_seconds)
        while not learner.loss and not self._stop and patience.remaining:  # a poll tells why
            self._round(_SHORT_ROUND, Control())
        raise self._setback()

    def _answers(self, calls: Iterable[Any]) -> Iterator[Any]:
        """In order, with a few calls started ahead, so that both processes work at once."""
        waiting: deque[Any] = deque()
        for call in calls:
            waiting.append(call)
            if len(waiting) == _PIECES_IN_FLIGHT:
                yield self._answer(waiting.popleft())
        while waiting:
            yield self._answer(waiting.popleft())

    def _setback(self) -> SetbackError:
        cause = self._learner.loss or "a call to it was lost."
        return SetbackError(self._learner.spec, f"{cause} {self._learner.advice}")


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
