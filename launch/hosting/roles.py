"""Each role as a Ray actor. Their configs have the sizes of the run's plan filled in."""

from __future__ import annotations

import gc
import math
import os
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

import numpy as np
import ray

from chancezero.actors.inference import Answer, Inference, InferenceClient, Request
from chancezero.actors.self_play import Played, SelfPlay, no_results
from chancezero.actors.sockets import InferenceLink, serve
from chancezero.arrays import Arrays, Metrics, Results, Rows, Weights, in_parts, with_prefix
from chancezero.configs.schema import Config
from chancezero.games import engine_game
from chancezero.launch.hosting.actor import Actor, Control, Report
from chancezero.launch.hosting.links import Publisher, ReplayLink
from chancezero.learner.algorithm import make_algorithm
from chancezero.learner.ntuple import TableLearner
from chancezero.nets.evaluators import NetEvaluator
from chancezero.pending import Deadline
from chancezero.planning.assembly import (
    make_evaluators,
    make_learner,
    make_self_play,
    push_size,
)
from chancezero.planning.placement import INFERENCE, REPLAY, ActorSpec
from chancezero.replay.replay import Replay
from chancezero.schedules import scheduled

_COPY_SECONDS = 5  # between two snapshots of the learner for the driver, or longer to keep to:
_COPY_BYTES_A_SECOND = 2e6
_STRETCH_SECONDS = (0.01, 0.25)  # the least and the most that a table trains without looking up


class ReplayActor(Actor):
    def __init__(self, config: Config, seed: np.random.SeedSequence, snapshot: Arrays) -> None:
        super().__init__()
        with self._working():
            self._replay = Replay(config.replay, config.learner.request_size, seed)
            if snapshot:
                self._replay.restore(snapshot)

    # These two wait for each other, so each has threads of its own.
    @ray.method(concurrency_group="insert")
    def insert(self, rows: Rows) -> None:
        with self._working(), self._timesheet.doing(REPLAY, waiting=True):
            self._replay.insert(rows)

    @ray.method(concurrency_group="sample")
    def sample(self) -> Rows | None:
        with self._working(), self._timesheet.doing(REPLAY, waiting=True):
            return self._replay.sample()
        return None

    def snapshot(self) -> Arrays:
        return self._replay.snapshot()

    def _report(self) -> Report:
        counts = self._replay.take_totals()
        return Report(counts, {"replay/size": counts.pop("size")})


class InferenceActor(Actor):
    def __init__(self, config: Config, spec: ActorSpec) -> None:
        super().__init__()
        with self._working():
            self._inference = Inference(self._evaluators(config, spec))
            self._address = serve(self._answer)

    def set_weights(self, weights: Weights, version: int) -> None:
        self._inference.set_weights(weights, version)

    def _evaluators(self, config: Config, spec: ActorSpec) -> list[NetEvaluator]:
        return make_evaluators(config, bool(spec.gpus), spec.threads)

    def _answer(self, request: Request) -> Answer | None:
        self._inference.has_weights.wait()
        with self._working():
            return self._inference.answer(request)
        return None

    def _report(self) -> Report:
        ready = self._inference.has_weights.is_set()
        return Report(self._inference.take_totals(), address=self._address, ready=ready)


class SelfPlayActor(Actor):
    def __init__(
        self,
        config: Config,
        spec: ActorSpec,
        seed: np.random.SeedSequence,
        games: Rows,
        without_targets: Rows,
    ) -> None:
        """It plays `games` on, and first gives the rows `without_targets` theirs, for replay."""
        super().__init__()
        self._replay, self._remote = ReplayLink(), InferenceLink()
        with self._working():
            evaluators = make_evaluators(config, bool(spec.gpus), 1) if spec.has_net else []
            self._local = Inference(evaluators) if evaluators else None
            net = InferenceClient(self._ask)
            self._self_play: SelfPlay = make_self_play(config, seed, net, self._insert)
            algorithm, game = make_algorithm(config), engine_game(config.variant)
            parts, rng = in_parts(without_targets, push_size(config)), np.random.default_rng(seed)
            self._backlog = (algorithm.targets(game, net, part, rng) for part in parts)
            if games:
                self.continue_games(games)
            self._repeat(self._step, self._has_weights)

    def set_weights(self, weights: Weights, version: int) -> None:
        assert self._local is not None
        self._local.set_weights(weights, version)

    def continue_games(self, games: Rows) -> None:
        self._self_play.continue_games(games)

    def _obey(self, control: Control) -> None:
        if control.peers:
            self._replay.replay, self._remote.address, _ = control.peers

    def _step(self) -> None:
        if rows := next(self._backlog, None):
            self._self_play.push(rows)
        else:
            self._count(*self._self_play.step(self._control.progress))
        if self._replay.is_overdue:
            with self._timesheet.doing(REPLAY, waiting=True):
                self._replay.wait()

    def _ask(self, request: Request) -> Answer:
        with self._timesheet.doing(INFERENCE, waiting=not self._local):
            return self._local.answer(request) if self._local else self._remote(request)

    def _insert(self, rows: Rows) -> None:
        with self._timesheet.doing(REPLAY, waiting=True):
            self._replay.insert(rows)

    def _has_weights(self) -> bool:
        return not self._local or self._local.has_weights.is_set()

    def _report(self) -> Report:
        counts = self._local.take_totals() if self._local else Counter()
        return Report(counts, played=self._self_play.take_played(), ready=self._has_weights())


class LearnerActor(Actor):
    def __init__(self, config: Config, spec: ActorSpec, snapshot: Arrays) -> None:
        super().__init__()
        # The roles share cores, and a thread that spins keeps one from the thread it waits for.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        self._replay = ReplayLink()
        self._next_copy = Deadline(0)
        self._copies: list[Arrays] = []  # at most one, that the driver has yet to get
        with self._working():
            self._learner = make_learner(config, bool(spec.gpus), spec.threads)
            if snapshot:
                self._learner.restore(snapshot)
            self._publisher = Publisher(*self._learner.weights())
            self._copy_if_due()
            gc.freeze()  # or every full collection walks all of PyTorch's objects
            self._repeat(self._step)

    def pretrain(
        self, rows: Rows, first: int, seconds: float, progress: float, cores: int
    ) -> int | None:
        with self._alone(), self._working():
            taken = self._learner.pretrain(rows, first, seconds, progress, cores)
            self._publisher.publish(*self._learner.weights())
            self._copy_if_due()
            return taken
        return None

    def snapshot(self) -> Arrays | None:
        with self._alone(), self._working():
            self._copies = []
            return None if self._failure else self._learner.snapshot()
        return None

    def _obey(self, control: Control) -> None:
        if control.peers:
            self._replay.replay = control.peers.replay
            self._publisher.connect(control.peers.receivers)
        self._publisher.send()

    def _step(self) -> None:
        with self._timesheet.doing(REPLAY, waiting=True):
            rows = self._replay.sample()
        with self._alone(), self._working():  # a snapshot must find a failure already noted
            self._learner.train(rows, self._control.progress)
            if self._learner.is_due_to_publish():
                self._publisher.publish(*self._learner.weights())
            self._copy_if_due()

    def _copy_if_due(self) -> None:
        if not self._next_copy.remaining:
            self._copies = [snapshot := self._learner.snapshot()]
            size = sum(array.nbytes for array in snapshot.values())
            self._next_copy = Deadline(max(_COPY_SECONDS, size / _COPY_BYTES_A_SECOND))

    def _report(self) -> Report:
        copies, metrics = self._copies, with_prefix("learner", self._learner.take_metrics())
        return Report(metrics=metrics, snapshot=copies.pop() if copies else None)


class TableLearnerActor(Actor):
    """The driver reads and writes the table in pieces, while it is paused."""

    def __init__(self, config: Config, threads: int, seed: np.random.SeedSequence) -> None:
        super().__init__()
        self._rates = config.ntuple.rates
        self._played: deque[tuple[int, Results, Metrics]] = deque()  # since the last report
        self._speed = 1e12  # positions a second; at first too many, to keep the first stretch brief
        self._paused = False
        with self._working():
            td_lambda = config.algorithm.td_lambda
            self._learner = TableLearner(config.variant, config.ntuple, td_lambda, threads, seed)
            self._repeat(self._step, lambda: not self._paused)

    def pause(self, paused: bool) -> bool:
        """No poll ends a pause, since one that was sent before it may arrive after it."""
        with self._alone(), self._controlled:
            self._paused = paused
            self._controlled.notify_all()
        return True

    def call(self, method: Callable[..., Any], *arguments: object) -> tuple[Any] | None:
        """A method of its `TableLearner`. None says that it failed."""
        with self._working():
            return (method(self._learner, *arguments),)
        return None

    def _step(self) -> None:
        with self._alone():
            if (left := self._left()) and not self._paused:
                seconds = float(np.clip(left.positions / self._speed, *_STRETCH_SECONDS))
                games = math.ceil(left.games) if left.games < math.inf else None
                rate = scheduled(self._rates, self._control.progress)
                positions, results = self._learner.train(seconds, rate, games)
                self._speed = max(1, positions) / seconds
                self._played.append((positions, results, self._learner.take_metrics()))
                self._count(positions, len(results))

    def _report(self) -> Report:
        parts = [self._played.popleft() for _ in range(len(self._played))]
        results = np.concatenate([no_results(), *(results for _, results, _ in parts)])
        played = Played(sum(positions for positions, _, _ in parts), 0, results, {})
        return Report(metrics=with_prefix("learner", parts[-1][2] if parts else {}), played=played)
