"""`bench`: the throughput of each part of training, and what the journeys between them cost."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any, cast

import numpy as np

from chancezero import _engine
from chancezero.actors.self_play import search_options
from chancezero.arrays import Weights, with_prefix
from chancezero.configs.loading import load_config
from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.hardware import Resources, claim_resources, describe_hardware
from chancezero.launch.clusters.connection import Cluster, open_ray
from chancezero.launch.hosting.actor import Control
from chancezero.launch.hosting.roles import InferenceActor
from chancezero.launch.hosting.supervisor import Instance, start_actor
from chancezero.launch.signals import StopRequest, deferred_signals
from chancezero.launch.terminal import Display
from chancezero.launch.training.self_play_trainer import SelfPlayTrainer
from chancezero.learner.algorithm import make_algorithm
from chancezero.models import NetModel, open_model
from chancezero.nets.evaluators import NetEvaluator
from chancezero.planning.assembly import backend_for, make_evaluators
from chancezero.planning.costs import FreeNet, rate, time_learner, try_users_parts
from chancezero.planning.placement import INFERENCE, LEARNER, SELF_PLAY, ActorSpec
from chancezero.planning.plan import SelfPlayPlan, plan_self_play, this_machine
from chancezero.runs.budget import PAUSE, Allowance
from chancezero.wording import warn

_TURNS = 5
_SIMULATIONS = 16  # a move, wherever there is no net
_BARE_STATES = {False: 4096, True: 16384}  # of a call, by whether it is to a GPU
_ROWS = {
    "runner_simulations_per_cpu_second": "runner with no net, simulations a CPU-second",
    "bare_leaves_per_second": "bare forward loop, leaves a second",
    "self_play_leaves_per_second": "self-play through Ray, leaves a second",
    "self_play_share": "  as a share of the bare loop",
    "host_leaves_per_second": "through one inference actor with no net, leaves a second",
    "host_share": "  as a share of the bare runner on the same cores",
    "learner_samples_per_second": "learner alone, samples a second",
}


def run_benchmarks(
    source: str, overrides: Sequence[str], model_source: str | None, seconds: float
) -> dict[str, Any]:
    if not 0 < seconds <= 600:
        raise UsageError(f"--seconds is {seconds}, but must be above 0 and at most 600.")
    config, given = load_config(source, overrides), None
    if model_source is not None:
        users_net = config.net.name if config.net.imported else None
        model = open_model(model_source, config.game, users_net)
        if not model.net_size:
            raise UsageError(f"{model_source} is not a net. Name a run folder or a model file.")
        net = cast(NetModel, model)
        config, given = replace(config, net=net.net), net.weights
    if make_algorithm(config).standalone:
        raise UsageError(
            "an n-tuple table has no self-play loop, net or learner to measure. "
            "Name a config that trains a net; `train` shows a table's speed."
        )
    try_users_parts(config)
    here = claim_resources(config.resources.cpus, config.resources.gpus, warn)
    gpu = here.gpus > 0  # only one, as the bare loop has
    plan = plan_self_play(config, [this_machine(Resources(here.cpus, int(gpu)))])

    with deferred_signals() as stop, Display(sys.stderr) as display:
        display.show(0, "the learner")
        samples, weights = time_learner(plan.config, gpu, plan.specs[0].threads, seconds)
        weights = given or weights
        with open_ray(None, plan.cpus, plan.gpus, say=display.say) as cluster:
            display.show(0.1, "self-play and the bare net, in turns")
            figures = _Loop(plan, cluster, stop).in_turns(weights, seconds)
            display.show(0.5, "self-play and the bare runner, in turns")
            if not stop:
                host = _LoopWithoutNet(_host_plan(plan), cluster, stop).in_turns(weights, seconds)
    runner = _bare_runner(
        config, _engine.SearchOptions(simulations=_SIMULATIONS), 0, 256, "simulations"
    )
    return {
        "runner_simulations_per_cpu_second": rate(runner, seconds, time.thread_time),
        "self_play_leaves_per_second": figures[0],
        "bare_leaves_per_second": figures[1],
        "self_play_share": figures[2],
        "host_leaves_per_second": host[0],
        "host_share": host[2],
        "learner_samples_per_second": samples,
        "backend": backend_for(config, gpu),
        "plan": plan.describe(),
        "hardware": describe_hardware(),
    }


def describe_figures(figures: dict[str, Any]) -> str:
    lines = [f"{figures['hardware']['cpu']}: {figures['plan']}, backend {figures['backend']}"]
    for key, label in _ROWS.items():
        lines.append(f"{label:<58}{figures[key]:>12{'.0%' if key.endswith('share') else ',.0f'}}")
    return "\n".join(lines)


class InferenceWithoutNet(InferenceActor):
    def _evaluators(self, config: Config, spec: ActorSpec) -> list[NetEvaluator]:
        return [FreeNet(engine_game(config.variant), config.net) for _ in range(spec.threads)]


class _Loop(SelfPlayTrainer):
    """Self-play with the learner off, in turns with a bare loop that does a part of its work."""

    def __init__(self, plan: SelfPlayPlan, cluster: Cluster, stop: StopRequest) -> None:
        config = replace(plan.config, replay=replace(plan.config.replay, samples_per_insert=None))
        super().__init__(replace(plan, config=config), 0, cluster, warn, stop)
        self._plan = plan

    def in_turns(self, weights: Weights, seconds: float) -> list[float]:
        """The medians of the leaves a second, of those of the bare loop, and of their ratio."""
        turns: list[tuple[float, float, float]] = []
        with closing(self):
            self.start({"learner/steps": np.array(0), **with_prefix("learner/net", weights)})
            self._play(seconds)  # to warm up
            works = self._bare_loop(weights)
            while len(turns) < _TURNS and not (self._stop and turns):
                through_ray = self._play(seconds)
                with ThreadPoolExecutor(len(works)) as threads:
                    alone = sum(threads.map(partial(rate, seconds=seconds), works))
                turns.append((through_ray, alone, through_ray / alone))
        return [median(column) for column in zip(*turns, strict=True)]

    def _bare_loop(self, weights: Weights) -> Sequence[Callable[[], int]]:
        """The work of each of its threads, which gives the leaves that it did."""
        gpu, lanes = bool(self._plan.gpus), [spec.threads for spec in self._plan.of(INFERENCE)]
        nets = make_evaluators(self._config, gpu, max([2, *lanes]) if gpu else self._plan.cpus)
        for net in nets:
            net.load(weights)
        states = self.unfinished_games()["state"]
        states = np.resize(states, (_BARE_STATES[gpu], states.shape[1]))
        return [partial(lambda net: len(net(states)[0]), net) for net in nets]

    def _control(self, instance: Instance, allowance: Allowance) -> Control:
        return super()._control(instance, PAUSE if instance.spec.role == LEARNER else allowance)

    def _play(self, seconds: float) -> float:
        start, self._counts["leaves"] = time.perf_counter(), 0
        while time.perf_counter() - start < seconds or not self._counts["leaves"]:
            self.advance(min(seconds, 1), 0, Allowance())
        speed = self._counts["leaves"] / (time.perf_counter() - start)
        for _ in range(2):  # the second report has the last step, which is left out
            self.advance(0.05, 0, PAUSE)
        return speed


class _LoopWithoutNet(_Loop):
    """What one GPU could be fed, however fast it is."""

    def _start(self, spec: ActorSpec) -> Any:
        if spec.role == INFERENCE:
            return start_actor(InferenceWithoutNet, spec, self._config, spec)
        return super()._start(spec)

    def _bare_loop(self, weights: Weights) -> Sequence[Callable[[], int]]:
        config, cores = self._config, min(self._plan.cpus, len(self._plan.of(SELF_PLAY)) + 1)
        options = search_options(config.search, 0, config.net.horizon or 0)
        slots = config.self_play.games or 1
        return [_bare_runner(config, options, seed, slots, "leaves") for seed in range(cores)]


def _host_plan(plan: SelfPlayPlan) -> SelfPlayPlan:
    config = replace(
        plan.config,
        search=replace(plan.config.search, sims=[_SIMULATIONS], full_share=[1.0]),
        inference=replace(plan.config.inference, mode="shared"),
        self_play=replace(plan.config.self_play, actors=min(plan.cpus, 8), games=None),
    )
    return plan_self_play(config, [this_machine(Resources(plan.cpus, 0))])


def _bare_runner(
    config: Config, options: _engine.SearchOptions, seed: int, slots: int, counter: str
) -> Callable[[], int]:
    game = engine_game(config.variant)
    runner = game.runner(options, seed=seed, slots=slots)

    def work() -> int:
        before = getattr(runner.counters, counter)
        runner.run(game.score_model(), 20)
        return int(getattr(runner.counters, counter) - before)

    return work
