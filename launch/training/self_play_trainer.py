"""The self-play loop as a `Trainer`: it connects the actors, and gathers their reports.

The driver holds a copy of what would be dear to lose with an actor: the games in flight as of each
report, and the learner's state every few seconds.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import count
from statistics import fmean
from typing import Any

import numpy as np

from chancezero.actors.self_play import no_results
from chancezero.arrays import (
    Arrays,
    Metrics,
    Rows,
    concatenate,
    row_count,
    select,
    under_prefix,
    with_prefix,
)
from chancezero.configs.schema import Config
from chancezero.errors import RunError
from chancezero.games import engine_game
from chancezero.launch.clusters.connection import Node
from chancezero.launch.hosting import roles
from chancezero.launch.hosting.actor import Control, Peers, Report
from chancezero.launch.hosting.overview import Overview, Times, overview_of
from chancezero.launch.hosting.placement import (
    INFERENCE,
    LEARNER,
    REPLAY,
    SELF_PLAY,
    ActorSpec,
    place,
)
from chancezero.launch.hosting.supervisor import Instance, Supervisor, start_actor
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.signals import StopRequest
from chancezero.launch.training.plan import Plan
from chancezero.launch.training.trainer import Advance
from chancezero.learner.divergence import DivergenceCheck
from chancezero.models import NetModel
from chancezero.pending import Deadline
from chancezero.runs.budget import PAUSE, Allowance
from chancezero.schedules import scheduled

_STARTING_ROUND = 0.05  # seconds
_STRAGGLER_SECONDS = 30  # that the start waits for the rest, once enough actors are there to train
_STOPPING_SECONDS = 5  # of silence, after which a run that must stop saves the driver's copy
_ROUNDS_IN_OVERVIEW = 10
_GAUGES = ("learner/steps", "learner/learning_rate", "replay/size")  # other metrics are averaged


class SelfPlayTrainer:
    def __init__(
        self,
        config: Config,
        plan: Plan,
        positions: int,
        survey: Survey,
        say: Callable[[str], None],
        stop: StopRequest,
    ) -> None:
        """`positions` were played before this start, so that a resumed run draws new games."""
        self.learning = True  # a benchmark turns the learner off
        self._config, self._demand, self._stop = plan.applied_to(config), plan.demand, stop
        self._supervisor = Supervisor(config.faults, survey, self._place, self._start, say, stop)
        self._seeds = seeds(config.seed, positions)
        self._progress = 0.0
        self._divergence = DivergenceCheck(engine_game(config.variant).value_scale)

        self._learner: Arrays = {}  # its latest snapshot
        self._learner_is_current = False
        self._replay: Arrays = {}  # a checkpoint's, until an actor has it
        self._without_targets: Rows = {}
        self._games: dict[ActorSpec, Rows] = {}  # by the place that plays them, or will
        self._spare_games: list[Rows] = []
        self._peers: dict[Instance, Peers] = {}  # that each was last told of
        self._giving_way: set[Instance] = set()

        self._counts: Counter[str] = Counter()
        self._gauges: Metrics = {}
        self._samples: defaultdict[str, list[float]] = defaultdict(list)
        self._times: deque[Times] = deque(maxlen=_ROUNDS_IN_OVERVIEW)

    def restore(self, snapshot: Arrays) -> None:
        self._learner = under_prefix("learner", snapshot)
        self._replay = under_prefix("replay", snapshot)
        if games := under_prefix("games", snapshot):
            # Version 1 did not say which games were restarted, so any may have been.
            restarted = np.full(row_count(games), self._config.self_play.restart_share > 0)
            self._spare_games = [{"restarted": restarted, **games}]
        # Nor did its replay hold a quantile net's targets.
        if self._config.net.quantiles and "rows/mean" not in self._replay:
            rows, self._replay = under_prefix("rows", self._replay), {}
            self._without_targets = {key: rows[key] for key in ("state", "action") if rows}

    def start(self) -> None:
        def ready() -> list[ActorSpec]:
            return [e.spec for e in self._supervisor.working() if e.report and e.report.ready]

        def can_train() -> bool:
            there = ready()
            return {LEARNER, REPLAY, SELF_PLAY} <= {spec.role for spec in there} and any(
                spec.has_net for spec in there
            )

        while not can_train():
            if self._stop:
                raise RunError("the run was stopped before it began.")
            self._round(_STARTING_ROUND, PAUSE)
        patience = Deadline(_STRAGGLER_SECONDS)
        while patience.remaining and not self._stop and ready() != self._supervisor.wanted:
            self._round(_STARTING_ROUND, PAUSE)
        self._replay, self._without_targets = {}, {}

    def advance(self, seconds: float, progress: float, allowance: Allowance) -> Advance:
        self._progress = progress
        if not allowance:  # it waits for an evaluation, which has its own watch
            self._supervisor.note_progress()
        return self._round(seconds, allowance)

    def take_metrics(self, seconds: float) -> Metrics:
        search, working = self._config.search, self._supervisor.working
        counts, self._counts = self._counts, Counter()
        samples, self._samples = self._samples, defaultdict(list)
        waits = self.overview().waits
        return {
            **{name: fmean(values) for name, values in samples.items()},
            **self._gauges,
            "search/sims": round(scheduled(search.sims, self._progress)),
            "search/full_share": scheduled(search.full_share, self._progress),
            "search/temperature": scheduled(search.temperature, self._progress),
            "inference/leaves_per_batch": _ratio(counts["rows"], counts["batches"]),
            "inference/requests_per_batch": _ratio(counts["requests"], counts["batches"]),
            "replay/samples_per_insert": _ratio(counts["samples"], counts["inserts"]),
            "speed/leaves_per_second": counts["leaves"] / seconds,
            "speed/samples_per_second": counts["samples"] / seconds,
            **with_prefix("waiting", asdict(waits) if waits else {}),
            "actors/nodes": len({each.spec.node for each in working()}),
            "actors/self_play": len(working(SELF_PLAY)),
            "actors/replaced": self._supervisor.replaced,
        }

    def overview(self) -> Overview:
        working = [each.spec for each in self._supervisor.working()]
        return overview_of(self._supervisor.wanted, working, self._times)

    def model(self) -> NetModel:
        config, weights = self._config, under_prefix("net", self._current_learner())
        return NetModel(config.game, config.net, weights, rules=config.rules)

    def snapshot(self) -> Arrays:
        """Of a learner that is being replaced, the last copy; of such a replay, an empty one."""
        found = self._fetch_snapshots(REPLAY, *([] if self._learner_is_current else [LEARNER]))
        return {
            **with_prefix("games", self.unfinished_games()),
            **with_prefix("learner", self._learner),
            **with_prefix("replay", found.get(REPLAY, {})),
        }

    def unfinished_games(self) -> Rows:
        parts = [*self._games.values(), *self._spare_games]
        return concatenate(parts) if parts else {}

    def close(self) -> None:
        self._supervisor.close()

    def _round(self, seconds: float, allowance: Allowance) -> Advance:
        supervisor, played, times = self._supervisor, [], Times()
        share = allowance.shared_by(max(1, len(supervisor.working(SELF_PLAY))))
        self._learner_is_current = False
        self._favour_the_learner()
        connections = self._connections()

        def control(instance: Instance) -> Control:
            peers = connections.get(instance, Peers())
            known, self._peers[instance] = self._peers.get(instance) == peers, peers
            idle = instance.spec.role == LEARNER and not self.learning
            return Control(self._progress, PAUSE if idle else share, None if known else peers)

        def take(instance: Instance, report: Report) -> None:
            self._counts.update(report.counts)
            self._learner = report.snapshot or self._learner
            times[instance.spec] = report.seconds
            for name, value in report.metrics.items():
                if name in _GAUGES:
                    self._gauges[name] = value
                else:
                    self._samples[name].append(value)
            if report.played:
                played.append(report.played)
                self._games[instance.spec] = report.played.games
                self._counts["leaves"] += report.played.leaves
                scores = report.played.results["score"], report.played.games["score"]
                self._divergence.add_scores(*scores)
            if "learner/value" in report.metrics:
                self._divergence.add_value(report.metrics["learner/value"])

        supervisor.poll(seconds, control, take)
        self._peers = {each: peers for each, peers in self._peers.items() if not each.loss}
        if allowance:
            self._times.append(times)
        if any(each.leaves for each in played):
            supervisor.note_progress()
        results = np.concatenate([no_results(), *(each.results for each in played)])
        return Advance(sum(each.positions for each in played), results)

    def _place(self, nodes: Sequence[Node]) -> list[ActorSpec]:
        wanted = self._supervisor.wanted
        return place(self._config, self._demand, nodes, wanted[0].node.id if wanted else None)

    def _start(self, spec: ActorSpec) -> Any:
        config, supervisor = self._config, self._supervisor
        if spec.role == REPLAY:
            return start_actor(roles.ReplayActor, spec, config, next(self._seeds), self._replay)
        if spec.role == INFERENCE:
            return start_actor(roles.InferenceActor, spec, config, spec)
        if spec.role == LEARNER:
            # Ray would pack two runs' learners on one GPU, and leave no room for their inference.
            beside = [e for e in supervisor.working() if e.spec.gpus and e.spec.node == spec.node]
            if 0 < spec.gpus < 1 and not beside:
                return None
            return start_actor(roles.LearnerActor, spec, config, spec, self._learner)
        rows, self._without_targets = self._without_targets, {}
        return start_actor(
            roles.SelfPlayActor, spec, config, spec, next(self._seeds), self._games_for(spec), rows
        )

    def _games_for(self, spec: ActorSpec) -> Rows:
        """As many games as it has slots for: its predecessor's, or any that no actor plays."""
        unplayed = self._games.keys() - (set(self._supervisor.wanted) - {spec})
        self._spare_games[:0] = [self._games.pop(each) for each in unplayed]
        if not self._spare_games:
            return {}
        spare, slots = concatenate(self._spare_games), self._config.self_play.games
        self._games[spec], rest = select(spare, slice(slots)), select(spare, slice(slots, None))
        self._spare_games = [rest] if row_count(rest) else []
        return self._games[spec]

    def _connections(self) -> dict[Instance, Peers]:
        working = self._supervisor.working()
        replay = next((each.actor for each in working if each.spec.role == REPLAY), None)
        addresses = defaultdict(list)
        for each in working:
            if each.report and each.report.address:
                addresses[each.spec.node].append(each.report.address)
        receivers, peers = tuple(each.actor for each in working if each.spec.has_net), {}
        for each in working:
            if each.spec.role == LEARNER:
                peers[each] = Peers(replay, receivers=receivers)
            elif each.spec.role == SELF_PLAY:
                near = addresses[each.spec.node] or [None]
                peers[each] = Peers(replay, near[each.spec.index % len(near)])
        return peers

    def _favour_the_learner(self) -> None:
        """Every node waits for the learner, so it must not wait for its own node's self-play."""
        wanted = self._supervisor.wanted
        if self._config.replay.samples_per_insert and len({spec.node for spec in wanted}) > 1:
            players = self._supervisor.working(INFERENCE, SELF_PLAY)
            beside = {each for each in players if each.spec.node == wanted[0].node}
            for each in beside - self._giving_way:
                each.actor.give_way.remote()
            self._giving_way = beside

    def _current_learner(self) -> Arrays:
        """The same snapshot until the next round, so that a model and a checkpoint agree."""
        if not self._learner_is_current:
            self._fetch_snapshots(LEARNER)
        return self._learner

    def _fetch_snapshots(self, *of: str) -> dict[str, Arrays]:
        calls = {each: each.actor.snapshot.remote() for each in self._supervisor.working(*of)}
        answers = self._supervisor.ask(calls, _STOPPING_SECONDS if self._stop else math.inf)
        found = {each.spec.role: arrays for each, arrays in answers.items()}
        self._learner, self._learner_is_current = found.get(LEARNER, self._learner), True
        return found


def seeds(seed: int, positions: int) -> Iterator[np.random.SeedSequence]:
    """One for each life of each actor, so that none plays another's games again."""
    return (np.random.SeedSequence(seed, spawn_key=(positions, life)) for life in count())


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
