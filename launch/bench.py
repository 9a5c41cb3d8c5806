"""`bench`: the throughput of each part of training, and what Ray costs."""

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from chancezero import _engine
from chancezero.actors.self_play import GROUPS, search_options
from chancezero.arrays import States, Weights, row_count
from chancezero.configs.loading import load_config
from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.hardware import Resources, claim_resources, describe_hardware
from chancezero.launch.clusters.ray_start import embedded_ray
from chancezero.launch.hosting.actors import backend_for
from chancezero.launch.signals import StopRequest, deferred_signals
from chancezero.launch.terminal import Display
from chancezero.launch.training.plan import Plan, make_plan
from chancezero.launch.training.self_play_trainer import SelfPlayTrainer
from chancezero.learner.algorithm import make_algorithm
from chancezero.models import NetModel, open_model
from chancezero.nets.evaluators import NetEvaluator, fastest_cpu_backend, make_evaluator
from chancezero.pending import Deadline, Ready
from chancezero.replay.buffer import Buffer
from chancezero.rules import Variant
from chancezero.wording import warn

_TURNS = 5
_LABELS = {
    "runner_simulations_per_cpu_second": "runner with no net, simulations a CPU-second",
    "bare_leaves_per_second": "bare forward loop, leaves a second",
    "self_play_leaves_per_second": "self-play through Ray, leaves a second",
    "learner_samples_per_second": "learner alone, samples a second",
}


def run_benchmarks(
    source: str, overrides: Sequence[str], model_source: str | None, seconds: float
) -> dict[str, Any]:
    if not 0 < seconds <= 600:
        raise UsageError(f"--seconds is {seconds}, but must be above 0 and at most 600.")
    config = load_config(source, overrides)
    model = (
        None
        if model_source is None
        else open_model(model_source, config.game, config.net.name if config.net.imported else None)
    )
    if model is not None and not isinstance(model, NetModel):
        raise UsageError(f"{model_source} is not a net. Name a run folder or a model file.")
    # With the learner off, nothing may wait for it.
    replay = replace(config.replay, samples_per_insert=None)
    config = replace(config, replay=replay, net=model.net if model else config.net)
    plan = make_plan(config, claim_resources(config.resources.cpus, config.resources.gpus, warn))

    with deferred_signals() as stop, Display(sys.stderr) as display:
        display.show(0, "self-play and the bare net, in turns")
        figures = _self_play(config, plan, model, seconds, stop)
        display.show(0.8, "the runner and the learner")
        if not stop:
            figures["runner_simulations_per_cpu_second"] = _runner(config.variant, seconds)
            figures["learner_samples_per_second"] = _learner(config, plan, seconds)
    return {**figures, "plan": plan.describe(), "hardware": describe_hardware()}


def describe_figures(figures: dict[str, Any]) -> str:
    lines = [f"{figures['hardware']['cpu']}: {figures['plan']}, backend {figures['backend']}"]
    lines += [f"{label:<48}{figures[key]:>12,.0f}" for key, label in _LABELS.items()]
    lines.append(
        f"{'self-play as a share of the bare loop':<48}{figures['self_play_share']:>12.0%}"
    )
    return "\n".join(lines)


def _rate(
    work: Callable[[], int], seconds: float, timer: Callable[[], float] = time.perf_counter
) -> float:
    """Repeats `work`, which returns how much it did."""
    deadline, start = Deadline(seconds), timer()
    done = work()
    while deadline.remaining:
        done += work()
    return done / (timer() - start)


def _runner(variant: Variant, seconds: float) -> float:
    game = engine_game(variant)
    runner = game.runner(_engine.SearchOptions(simulations=16), seed=0, slots=256)
    model = game.score_model()

    def work() -> int:
        before = runner.counters.simulations
        runner.run(model, 100)
        return runner.counters.simulations - before

    return _rate(work, seconds, time.thread_time)


def _self_play(
    config: Config, plan: Plan, model: NetModel | None, seconds: float, stop: StopRequest
) -> dict[str, Any]:
    """Medians over turns. The bare loop runs the same net on leaves of the same self-play."""
    import torch

    torch.set_num_threads(1)  # as in an actor
    game = engine_game(config.variant)
    with (
        embedded_ray(Resources(plan.cpus, plan.gpus)),
        closing(SelfPlayTrainer(config, plan)) as loop,
    ):
        loop.start()
        weights = (model or loop.model()).weights
        loop.publish(weights, version=-1)
        backend = backend_for(config, bool(plan.gpus))
        backend = backend or fastest_cpu_backend(game, config.net, weights)
        threads = GROUPS if plan.gpus else plan.cpus
        evaluators = [make_evaluator(game, config.net, backend) for _ in range(threads)]
        loop.play(seconds, 0)  # to warm up

        def play() -> int:
            return sum(report.leaves for report in loop.play(min(seconds, 1), 0))

        turns: list[tuple[float, float]] = []
        while len(turns) < _TURNS and not (stop and turns):
            through_ray = _rate(play, seconds)
            states = loop.unfinished_games()["state"][: config.self_play.games // GROUPS]
            turns.append((through_ray, _bare_loop(evaluators, weights, states, seconds)))
    return {
        "backend": backend,
        "self_play_leaves_per_second": median(through_ray for through_ray, _ in turns),
        "bare_leaves_per_second": median(bare for _, bare in turns),
        "self_play_share": median(through_ray / bare for through_ray, bare in turns),
    }


def _bare_loop(
    evaluators: list[NetEvaluator], weights: Weights, states: States, seconds: float
) -> float:
    def loop(evaluator: NetEvaluator) -> float:
        evaluator.load(weights)
        return _rate(lambda: len(evaluator(states)[0]), seconds)

    with ThreadPoolExecutor(len(evaluators)) as threads:
        return sum(threads.map(loop, evaluators))


def _learner(config: Config, plan: Plan, seconds: float) -> float:
    from chancezero.learner.learner import Learner

    game, algorithm = engine_game(config.variant), make_algorithm(config.algorithm)
    runner = game.runner(
        search_options(config.search, 0),
        seed=0,
        slots=256,
        chunk=64,
        whole_games=algorithm.whole_games,
    )
    while not len(trajectories := runner.take_trajectories()):
        runner.run(game.score_model(), 256)
    rows = algorithm.rows(trajectories)
    buffer = Buffer(row_count(rows))
    buffer.insert({**rows, "version": np.zeros(row_count(rows), np.int64)})
    request = buffer.sample(plan.batch * config.learner.steps_per_publish, np.random.default_rng(0))
    learner = Learner(
        config.variant,
        config.net,
        algorithm,
        config.learner,
        config.seed,
        device=plan.device,
        threads=plan.learner_threads,
        sample=lambda: Ready(request),
        publish=lambda *_: None,
    )

    def work() -> int:
        before = learner.weights()[1]
        learner.train(seconds, 0)
        return (learner.weights()[1] - before) * plan.batch

    work()  # to warm up
    return _rate(work, seconds)
