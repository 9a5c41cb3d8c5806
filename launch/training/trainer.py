"""What the driver needs of a way to train: actors that work, and what they report."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import count
from statistics import fmean
from typing import Any

import numpy as np

from chancezero.actors.self_play import Played, no_results
from chancezero.arrays import Metrics, Results
from chancezero.errors import RunError
from chancezero.launch.clusters.connection import Cluster
from chancezero.launch.clusters.status import RoleStatus, RunStatus
from chancezero.launch.hosting.actor import Control, Report
from chancezero.launch.hosting.overview import Overview, Times
from chancezero.launch.hosting.supervisor import Instance, Supervisor
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.signals import StopRequest
from chancezero.models import TrainedModel
from chancezero.pending import Deadline
from chancezero.planning.placement import INFERENCE, SELF_PLAY, ActorSpec
from chancezero.planning.plan import Plan
from chancezero.runs.budget import PAUSE, Allowance
from chancezero.tensor_files import Tensors

SHORT_ROUND = 0.05  # seconds
_STRAGGLER_SECONDS = 30  # that the start waits for the rest, once enough actors are there to train
_ROUNDS_IN_OVERVIEW = 10
_GAUGES = ("learner/steps", "learner/learning_rate", "replay/size")  # other metrics are averaged


class SetbackError(RunError):
    """A trainer has lost what it had learned. The run can go back to its last checkpoint."""

    def __init__(self, spec: ActorSpec, cause: str) -> None:
        super().__init__(f"{spec} failed: {cause}")
        self.spec, self.cause = spec, cause


class Trainer(ABC):
    def __init__(
        self,
        plan: Plan,
        positions: int,
        cluster: Cluster,
        say: Callable[[str], None],
        stop: StopRequest,
    ) -> None:
        """`positions` were played before this start, so that a resumed run draws new games."""
        self.activity: str | None = None  # what is going on, until self-play begins
        self._config, self._say, self._stop = plan.config, say, stop
        self._survey = Survey(cluster, plan.config, say)
        self._supervisor = Supervisor(
            plan.config.faults, self._survey, plan.place, self._start, say, stop
        )
        self._seeds = seeds(plan.config.seed, positions)
        self._progress = 0.0
        self._counts: Counter[str] = Counter()
        self._gauges: Metrics = {}
        self._samples: defaultdict[str, list[float]] = defaultdict(list)
        self._times: deque[Times] = deque(maxlen=_ROUNDS_IN_OVERVIEW)

    @abstractmethod
    def start(self, snapshot: Tensors) -> None:
        """Returns when `advance` can get to work at once."""

    @abstractmethod
    def model(self) -> TrainedModel:
        """Large arrays, here and in a snapshot, last until the next `advance` or `close`."""

    @abstractmethod
    def snapshot(self) -> Tensors: ...

    @abstractmethod
    def _start(self, spec: ActorSpec) -> Any:
        """A new actor for that place, or None if it must wait."""

    def advance(self, seconds: float, progress: float, allowance: Allowance) -> tuple[int, Results]:
        """Watches training for about this long, and gives the moves played and the games ended
        since the last call. Training goes on between calls, until the `allowance` is used up.
        `progress` runs from 0 to 1, and drives every schedule."""
        self._progress = progress
        if not allowance:  # it waits for an evaluation, which has its own watch
            self._supervisor.note_progress()
        return self._round(seconds, allowance)

    def is_sound(self) -> bool:
        """False while it may be diverging, and a checkpoint could be useless to resume from."""
        return True

    def take_metrics(self, seconds: float) -> Metrics:
        """Of the `seconds` of training since the last call."""
        samples, self._samples = self._samples, defaultdict(list)
        return {name: fmean(values) for name, values in samples.items()} | self._gauges

    def overview(self) -> Overview:
        working = frozenset(each.spec for each in self._supervisor.working())
        return Overview(self._supervisor.wanted, working, self._times)

    def publish(self, run: str, positions_per_second: float) -> None:
        """For `cluster status`."""
        view, specs = self.overview(), [each.spec for each in self._supervisor.working()]
        roles = [RoleStatus(spec.role, spec.node.id, view.busy(spec)) for spec in specs]
        self._survey.status = RunStatus(run, roles, view.bottleneck, positions_per_second)

    def close(self) -> None:
        self._supervisor.close()

    def _await_actors(self) -> None:
        supervisor = self._supervisor

        def ready() -> list[ActorSpec]:
            return [e.spec for e in supervisor.working() if e.report and e.report.ready]

        def essentials(specs: list[ActorSpec]) -> tuple[set[str], bool]:
            return {each.role for each in specs} - {INFERENCE}, any(each.has_net for each in specs)

        while not ready() or essentials(ready()) != essentials(supervisor.wanted):
            if self._stop:
                raise RunError("the run was stopped before it began.")
            self._round(SHORT_ROUND, PAUSE)
        patience = Deadline(_STRAGGLER_SECONDS)
        while patience.remaining and not self._stop and ready() != supervisor.wanted:
            self._round(SHORT_ROUND, PAUSE)

    def _round(self, seconds: float, allowance: Allowance) -> tuple[int, Results]:
        supervisor, times = self._supervisor, Times()
        played: list[Played] = []
        share = allowance.shared_by(max(1, len(supervisor.working(SELF_PLAY))))

        def take(instance: Instance, report: Report) -> None:
            times[instance.spec] = report.seconds
            played.extend([report.played] if report.played else [])
            self._take(instance.spec, report)

        supervisor.poll(seconds, lambda instance: self._control(instance, share), take)
        if allowance:
            self._times.append(times)
        if any(each.leaves or each.positions for each in played):
            supervisor.note_progress()
        results = np.concatenate([no_results(), *(each.results for each in played)])
        return sum(each.positions for each in played), results

    def _control(self, instance: Instance, allowance: Allowance) -> Control:
        return Control(self._progress, allowance)

    def _take(self, spec: ActorSpec, report: Report) -> None:
        self._counts.update(report.counts)
        for name, value in report.metrics.items():
            if name in _GAUGES:
                self._gauges[name] = value
            elif value is not None:
                self._samples[name].append(value)


def seeds(seed: int, positions: int) -> Iterator[np.random.SeedSequence]:
    """One for each life of each actor, so that none plays another's games again."""
    return (np.random.SeedSequence(seed, spawn_key=(positions, life)) for life in count())
