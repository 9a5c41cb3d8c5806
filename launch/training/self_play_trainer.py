"""The self-play loop as a `Trainer`: it connects the actors, and gathers their reports.

The driver holds a copy of what would be dear to lose with an actor: the games in flight as of each
report, and the learner's state every few seconds.
"""

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from chancezero.arrays import (
    Arrays,
    Metrics,
    Results,
    Rows,
    concatenate,
    row_count,
    select,
    under_prefix,
    with_prefix,
)
from chancezero.games import engine_game
from chancezero.launch.hosting import roles
from chancezero.launch.hosting.actor import Control, Peers, Report
from chancezero.launch.hosting.supervisor import Instance, start_actor
from chancezero.launch.training.trainer import Trainer
from chancezero.learner.divergence import DivergenceCheck
from chancezero.models import NetModel
from chancezero.planning.placement import INFERENCE, LEARNER, REPLAY, SELF_PLAY, ActorSpec
from chancezero.runs.budget import Allowance
from chancezero.schedules import scheduled

_STOPPING_SECONDS = 5  # of silence, after which a run that must stop saves the driver's copy


class SelfPlayTrainer(Trainer):
    def start(self, snapshot: Arrays) -> None:
        self._divergence = DivergenceCheck(self._config.value_scale)
        self._learner = under_prefix("learner", snapshot)  # its latest snapshot
        self._learner_is_current = False
        self._replay = under_prefix("replay", snapshot)  # until an actor has it
        self._games: dict[ActorSpec, Rows] = {}  # by the place that plays them, or will
        self._spare_games: list[Rows] = []
        self._without_targets: Rows = {}
        games = under_prefix("games", snapshot)
        room = len(engine_game(self._config.variant).start(0))
        if games and games["state"].shape[1] != room:  # as after a change of `state_bytes`
            self._say("The game's positions have another size now, so replay and games start anew.")
            self._replay = {}
        elif games:
            # Version 1 did not say which games were restarted, so any may have been.
            restarted = np.full(row_count(games), self._config.self_play.restart_share > 0)
            self._spare_games = [{"restarted": restarted, **games}]
        # Nor did its replay hold a quantile net's targets.
        rows = under_prefix("rows", self._replay)
        if self._config.net.quantile_outputs and rows.keys() == {"state", "action", "version"}:
            self._replay, self._without_targets = {}, rows
        self._await_actors()
        self._replay, self._without_targets = {}, {}

    def is_sound(self) -> bool:
        return not self._divergence.in_doubt

    def take_metrics(self, seconds: float) -> Metrics:
        search, working = self._config.search, self._supervisor.working
        counts, self._counts = self._counts, Counter()

        def ratio(part: str, whole: str) -> float | None:
            return counts[part] / counts[whole] if counts[whole] else None

        waits = self.overview().waits
        return {
            **super().take_metrics(seconds),
            "search/sims": round(scheduled(search.sims, self._progress)),
            "search/full_share": scheduled(search.full_share, self._progress),
            "search/temperature": scheduled(search.temperature, self._progress),
            "inference/leaves_per_batch": ratio("rows", "batches"),
            "inference/requests_per_batch": ratio("requests", "batches"),
            "replay/samples_per_insert": ratio("samples", "inserts"),
            "speed/leaves_per_second": counts["leaves"] / seconds,
            "speed/samples_per_second": counts["samples"] / seconds,
            **with_prefix("waiting", waits._asdict() if waits else {}),
            "actors/nodes": len({each.spec.node for each in working()}),
            "actors/self_play": len(working(SELF_PLAY)),
            "actors/replaced": self._supervisor.replaced,
        }

    def model(self) -> NetModel:
        config, weights = self._config, under_prefix("net", self._current_learner())
        return NetModel(config.game, config.net, weights, rules=config.rules)

    def snapshot(self) -> Arrays:
        """Of a learner that is being replaced, the last copy; of such a replay, an empty one."""
        return {
            **with_prefix("games", self.unfinished_games()),
            **with_prefix("replay", self._snapshot_of(REPLAY)),
            **with_prefix("learner", self._current_learner()),
        }

    def unfinished_games(self) -> Rows:
        parts = [*self._games.values(), *self._spare_games]
        return concatenate(parts) if parts else {}

    def _round(self, seconds: float, allowance: Allowance) -> tuple[int, Results]:
        self._learner_is_current, self._peers = False, self._connections()
        return super()._round(seconds, allowance)

    def _control(self, instance: Instance, allowance: Allowance) -> Control:
        spec, wanted, peers = instance.spec, self._supervisor.wanted, self._peers.get(instance.spec)
        known, instance.peers = instance.peers == peers, peers
        # Every node waits for the learner, so it must not wait for its own node's self-play.
        yields = (
            spec.role in (INFERENCE, SELF_PLAY)
            and spec.node == wanted[0].node != wanted[-1].node
            and bool(self._config.replay.samples_per_insert)
        )
        return Control(self._progress, allowance, None if known else peers, yields)

    def _connections(self) -> dict[ActorSpec, Peers]:
        working, addresses = self._supervisor.working, defaultdict(list)
        replay = next((each.actor for each in working(REPLAY)), None)
        receivers = tuple(each.actor for each in working() if each.spec.has_net)
        peers = {each.spec: Peers(replay, receivers=receivers) for each in working(LEARNER)}
        for each in working(INFERENCE):
            addresses[each.spec.node].append(each.report and each.report.address)
        for each in working(SELF_PLAY):
            near = addresses[each.spec.node] or [None]
            peers[each.spec] = Peers(replay, near[each.spec.index % len(near)])
        return peers

    def _take(self, spec: ActorSpec, report: Report) -> None:
        super()._take(spec, report)
        self._learner = report.snapshot or self._learner
        if played := report.played:
            self._games[spec] = played.games
            self._counts["leaves"] += played.leaves
            self._divergence.add_scores(played.results["score"], played.games["score"])
        if "learner/value_spread" in report.metrics:
            self._divergence.add_spread(report.metrics["learner/value_spread"])
        if "learner/value" in report.metrics:
            self._divergence.add_value(report.metrics["learner/value"])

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

    def _current_learner(self) -> Arrays:
        """The same snapshot until the next round, so that a model and a checkpoint agree."""
        if not self._learner_is_current:
            self._learner = self._snapshot_of(LEARNER) or self._learner
            self._learner_is_current = True
        return self._learner

    def _snapshot_of(self, role: str) -> Arrays:
        calls = {each: each.actor.snapshot.remote() for each in self._supervisor.working(role)}
        answers = self._supervisor.ask(calls, _STOPPING_SECONDS if self._stop else math.inf)
        return next(iter(answers.values()), {})
