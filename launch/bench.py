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
from typing import Any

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
from chancezero.launch.hosting.assembly import backend_for, make_evaluators
from chancezero.launch.hosting.placement import INFERENCE, ActorSpec
from chancezero.launch.hosting.roles import InferenceActor
from chancezero.launch.hosting.supervisor import start_actor
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.signals import StopRequest, deferred_signals
from chancezero.launch.terminal import Display
from chancezero.launch.training.costs import FreeNet, rate, time_learner
from chancezero.launch.training.plan import Plan, make_plan
from chancezero.launch.training.self_play_trainer import SelfPlayTrainer
from chancezero.models import NetModel, open_model
from chancezero.nets.evaluators import NetEvaluator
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
    config, model = load_config(source, overrides), None
    if model_source is not None:
        users_net = config.net.name if config.net.imported else None
        model = open_model(model_source, config.game, users_net)
        if not isinstance(model, NetModel):
            raise UsageError(f"{model_source} is not a net. Name a run folder or a model file.")
        config = replace(config, net=model.net)
    resources = claim_resources(config.resources.cpus, config.resources.gpus, warn)
    resources = replace(resources, gpus=min(1, resources.gpus))  # as the bare loop has
    plan = make_plan(config, resources)
    config, gpu = plan.applied_to(config), bool(plan.gpus)

    with deferred_signals() as stop, Display(sys.stderr) as display:
        display.show(0, "the learner")
        samples, weights = time_learner(config, gpu, plan.learner_threads, seconds)
        weights = model.weights if isinstance(model, NetModel) else weights
        with open_ray(None, plan.cpus, plan.gpus, say=display.say) as cluster:
            bench = _Bench(cluster, weights, seconds, stop)
            display.show(0.1, "self-play and the bare net, in turns")
            figures = bench.self_play(config, plan)
            display.show(0.5, "self-play and the bare runner, in turns")
            figures |= {} if stop else bench.host(config, resources)
        figures["runner_simulations_per_cpu_second"] = _simulations(config, seconds)
    return {
        **figures,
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


class _LoopWithoutNet(SelfPlayTrainer):
    def _start(self, spec: ActorSpec) -> Any:
        if spec.role == INFERENCE:
            return start_actor(InferenceWithoutNet, spec, self._config, spec)
        return super()._start(spec)


class _Bench:
    """Self-play with the learner off, in turns with a bare loop that does a part of its work."""

    def __init__(self, cluster: Cluster, weights: Weights, seconds: float, stop: StopRequest):
        self._cluster, self._weights, self._seconds, self._stop = cluster, weights, seconds, stop

    def self_play(self, config: Config, plan: Plan) -> dict[str, float]:
        gpu = bool(plan.gpus)
        nets = make_evaluators(config, gpu, max(2, plan.inference_lanes) if gpu else plan.cpus)
        for net in nets:
            net.load(self._weights)

        def bare(loop: SelfPlayTrainer) -> list[Callable[[], int]]:
            states = loop.unfinished_games()["state"]
            states = np.resize(states, (_BARE_STATES[gpu], states.shape[1]))
            return [partial(lambda net: len(net(states)[0]), net) for net in nets]

        through_ray, alone, share = self._in_turns(SelfPlayTrainer, config, plan, bare)
        return {
            "self_play_leaves_per_second": through_ray,
            "bare_leaves_per_second": alone,
            "self_play_share": share,
        }

    def host(self, config: Config, resources: Resources) -> dict[str, float]:
        """What one GPU could be fed, however fast it is."""
        config = replace(
            config,
            search=replace(config.search, sims=[_SIMULATIONS], full_share=[1.0]),
            inference=replace(config.inference, mode="shared"),
            self_play=replace(config.self_play, actors=min(resources.cpus, 8), games=None),
        )
        plan = make_plan(config, Resources(resources.cpus, 0))
        game, options = engine_game(config.variant), search_options(config.search, 0)
        cores = min(resources.cpus, plan.self_play_actors + 1)
        runners = [game.runner(options, seed=seed, slots=plan.games) for seed in range(cores)]

        def leaves(runner: _engine.Runner) -> int:
            before = runner.counters.leaves
            runner.run(game.score_model(), 20)
            return runner.counters.leaves - before

        bare = [partial(leaves, runner) for runner in runners]
        through_ray, _, share = self._in_turns(_LoopWithoutNet, config, plan, lambda _: bare)
        return {"host_leaves_per_second": through_ray, "host_share": share}

    def _in_turns(
        self,
        kind: type[SelfPlayTrainer],
        config: Config,
        plan: Plan,
        bare: Callable[[SelfPlayTrainer], Sequence[Callable[[], int]]],
    ) -> tuple[float, float, float]:
        """The medians of the leaves a second, of those of `bare`'s threads, and of their ratio."""
        plan = replace(plan, samples_per_insert=None)
        survey = Survey(self._cluster, config, warn)
        with closing(kind(config, plan, 0, survey, warn, self._stop)) as loop:
            loop.learning = False
            learner = {"steps": np.array(0), **with_prefix("net", self._weights)}
            loop.restore(with_prefix("learner", learner))
            loop.start()
            self._play(loop)  # to warm up
            turns: list[tuple[float, float]] = []
            while len(turns) < _TURNS and not (self._stop and turns):
                through_ray, works = self._play(loop), bare(loop)
                with ThreadPoolExecutor(len(works)) as threads:
                    alone = sum(threads.map(partial(rate, seconds=self._seconds), works))
                turns.append((through_ray, alone))
        rates, bare_rates = zip(*turns, strict=True)
        return median(rates), median(bare_rates), median(a / b for a, b in turns)

    def _play(self, loop: SelfPlayTrainer) -> float:
        start, leaves = time.perf_counter(), 0.0
        while time.perf_counter() - start < self._seconds or not leaves:
            loop.advance(min(self._seconds, 1), 0, Allowance())
            leaves += loop.take_metrics(1)["speed/leaves_per_second"]
        seconds = time.perf_counter() - start
        for _ in range(2):  # the second report has the last step, which is left out
            loop.advance(0.05, 0, PAUSE)
        loop.take_metrics(1)
        return leaves / seconds


def _simulations(config: Config, seconds: float) -> float:
    game = engine_game(config.variant)
    runner = game.runner(_engine.SearchOptions(simulations=_SIMULATIONS), seed=0, slots=256)

    def work() -> int:
        before = runner.counters.simulations
        runner.run(game.score_model(), 100)
        return runner.counters.simulations - before

    return rate(work, seconds, time.thread_time)
