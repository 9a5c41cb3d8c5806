"""What runs inside the actors: the roles, and their links to each other."""

from __future__ import annotations

import gc
import math
import os
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chancezero.actors.inference import Answer, Inference
from chancezero.actors.self_play import Report, SelfPlay
from chancezero.arrays import Arrays, Metrics, Rows, States, Weights
from chancezero.configs.schema import Config
from chancezero.errors import RunError
from chancezero.launch.hosting.links import Link, Publisher
from chancezero.launch.hosting.remote import Role
from chancezero.learner.algorithm import make_algorithm
from chancezero.learner.ntuple import TableLearner
from chancezero.nets.config import all_finite
from chancezero.nets.evaluators import Backend
from chancezero.pending import Ready
from chancezero.replay.replay import Replay


class Peers(NamedTuple):
    replay: Role
    inference: Sequence[Role]  # all, for the learner; for self-play its own, unless that is local


class Turn(NamedTuple):
    """What an actor did in one step."""

    seconds: float
    waited_for_replay: float
    waited_for_inference: float = 0.0
    report: Report | None = None
    games: Rows | None = None  # in flight, for whoever may have to take them over


class LearnerState(NamedTuple):
    snapshot: Arrays
    weights: Weights
    version: int


def backend_for(config: Config, gpu: bool) -> Backend | None:
    """None leaves the choice to the process that runs the net."""
    if gpu:
        return "cuda"
    return None if config.inference.cpu_backend == "auto" else config.inference.cpu_backend


# For the self-play loop, a builder's config has its batch, capacity and share filled in.


def build_replay(
    config: Config, seed: np.random.SeedSequence, snapshot: Arrays | None
) -> dict[str, object]:
    assert config.learner.batch is not None
    replay = Replay(config.replay, config.learner.batch * config.learner.steps_per_publish, seed)
    if snapshot:
        replay.restore(snapshot)
    return {"replay": replay}


def build_inference(
    config: Config, gpu: bool, lanes: int, weights: Weights, version: int
) -> dict[str, object]:
    inference = Inference(config.variant, config.net, backend_for(config, gpu), lanes)
    inference.set_weights(weights, version)
    return {"inference": inference}


def build_self_play(
    config: Config,
    seed: np.random.SeedSequence,
    games: Rows | None,
    local: tuple[bool, int, Weights, int] | None,
) -> dict[str, object]:
    """`local` is the rest of `build_inference`'s arguments, for an inference role of its own."""
    roles = build_inference(config, *local) if local else {}
    inference = roles.get("inference")
    assert inference is None or isinstance(inference, Inference)
    return roles | {"self-play": WiredSelfPlay(config, seed, games, inference)}


def build_learner(
    config: Config, gpu: bool, threads: int, snapshot: Arrays | None
) -> dict[str, object]:
    # The roles share cores, and a thread that spins keeps one from the thread it waits for.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    learner = WiredLearner(config, gpu, threads, snapshot)
    gc.freeze()  # or every full collection walks all of PyTorch's objects
    return {"learner": learner}


def build_table_learner(config: Config, threads: int, positions: int) -> dict[str, object]:
    seed = np.random.SeedSequence(config.seed, spawn_key=(positions,))  # new games after a resume
    td_lambda = config.algorithm.td_lambda
    return {"table learner": TableLearner(config.variant, config.ntuple, td_lambda, threads, seed)}


class WiredSelfPlay:
    def __init__(
        self,
        config: Config,
        seed: np.random.SeedSequence,
        games: Rows | None,
        local: Inference | None,
    ) -> None:
        self._local = local
        self._evaluate = Link("evaluate", repeat=True)
        # A push may have arrived though its answer did not, and no trajectory may count twice.
        self._insert = Link("insert", repeat=False)
        algorithm = make_algorithm(config.algorithm)
        self._self_play = SelfPlay(
            config.variant,
            config.self_play,
            config.search,
            seed,
            evaluate=self._evaluate_here if local else self._evaluate,
            make_rows=algorithm.rows,
            insert=self._insert,
            share=config.replay.share or 1,
            whole_games=algorithm.whole_games,
        )
        if games:
            self._self_play.continue_games(games)

    def step(self, seconds: float, progress: float, peers: Peers | None) -> Turn:
        """`peers` is None when they are as before."""
        if peers:
            self._insert.target = peers.replay
            self._evaluate.target = next(iter(peers.inference), None)
        start, self._insert.waited, self._evaluate.waited = time.monotonic(), 0.0, 0.0
        report = self._self_play.play(seconds, progress)
        waits = self._insert.waited, self._evaluate.waited
        return Turn(time.monotonic() - start, *waits, report, self._self_play.unfinished_games())

    def continue_games(self, games: Rows) -> None:
        self._self_play.continue_games(games)

    def _evaluate_here(self, states: States) -> Ready[Answer]:
        assert self._local is not None
        start = time.monotonic()
        answer = self._local.evaluate(states)
        self._evaluate.waited += time.monotonic() - start
        return Ready(answer)


class WiredLearner:
    def __init__(self, config: Config, gpu: bool, threads: int, snapshot: Arrays | None) -> None:
        from chancezero.learner.learner import Learner  # the only process that must have PyTorch

        self._sample = Link("sample", repeat=True, apart=True)
        self._publish = Publisher()
        self._learner = Learner(
            config.variant,
            config.net,
            make_algorithm(config.algorithm),
            config.learner,
            config.seed,
            device="cuda" if gpu else "cpu",
            threads=threads,
            sample=self._sample,
            publish=self._publish,
        )
        if snapshot:
            self._learner.restore(snapshot)

    def step(self, seconds: float, progress: float, peers: Peers | None) -> Turn:
        if peers:
            self._sample.target, self._publish.targets = peers
        start, self._sample.waited = time.monotonic(), 0.0
        self._learner.train(seconds, progress)
        return Turn(time.monotonic() - start, self._sample.waited)

    def study(self, rows: Rows, first: int, seconds: float, progress: float, cores: int) -> int:
        return self._learner.study(rows, first, seconds, progress, cores)

    def take_metrics(self) -> Metrics:
        metrics = self._learner.take_metrics()
        losses = [value for name, value in metrics.items() if name.endswith("loss")]
        self._check("a loss", all(map(math.isfinite, losses)))
        return metrics

    def state(self) -> LearnerState:
        state = LearnerState(self._learner.snapshot(), *self._learner.weights())
        self._check("the optimizer's state", all_finite(state.snapshot))
        return state

    def _check(self, what: str, finite: bool) -> None:
        """The learner checks its weights itself."""
        if not finite:
            raise RunError(
                f"training diverged: {what} is not finite. "
                "Resume with a lower learner.learning_rate."
            )
