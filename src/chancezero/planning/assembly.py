"""The roles that a config describes, for an actor or for a measurement. This imports no Ray."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from chancezero.actors.inference import InferenceClient
from chancezero.actors.self_play import SelfPlay
from chancezero.arrays import Rows
from chancezero.configs.schema import Config
from chancezero.games import engine_game
from chancezero.learner.algorithm import make_algorithm
from chancezero.nets.evaluators import Backend, NetEvaluator, fastest_cpu_backend, make_evaluator

if TYPE_CHECKING:
    from chancezero.learner.learner import Learner

_SURVIVAL_SCALES = 10  # what a temperature takes sure survival to be worth, in value scales


def push_size(config: Config) -> int:
    """In rows: half of what earns the learner its next request."""
    ratio, share = config.replay.samples_per_insert or 0.5, config.replay.share or 1
    largest = make_algorithm(config).largest_push
    return min(largest, math.ceil(config.learner.request_size * share / ratio / 2))


def backend_for(config: Config, gpu: bool) -> Backend:
    if gpu:
        return "cuda"
    chosen = config.inference.cpu_backend
    return (
        fastest_cpu_backend(engine_game(config.variant), config.net) if chosen == "auto" else chosen
    )


def make_evaluators(config: Config, gpu: bool, count: int) -> list[NetEvaluator]:
    game, backend = engine_game(config.variant), backend_for(config, gpu)
    return [make_evaluator(game, config.net, backend) for _ in range(count)]


def make_self_play(
    config: Config,
    seed: np.random.SeedSequence,
    net: InferenceClient,
    insert: Callable[[Rows], None],
) -> SelfPlay:
    game, horizon = engine_game(config.variant), config.net.horizon
    algorithm = make_algorithm(config)
    rng = np.random.default_rng(seed.spawn(1)[0])
    unit = config.value_scale if config.search.temperature_unit == "scale" else 1
    if horizon:
        unit /= _SURVIVAL_SCALES * config.value_scale
    temperature = [unit * each for each in config.search.temperature]
    return SelfPlay(
        game,
        config.self_play,
        replace(config.search, temperature=temperature),
        seed,
        net=net,
        traits=algorithm.traits(config),
        make_rows=lambda played: algorithm.targets(game, net, algorithm.rows(played), rng),
        insert=insert,
        push_size=push_size(config),
        share=config.replay.share or 1,
        whole_games=algorithm.whole_games,
    )


def make_learner(config: Config, gpu: bool, threads: int) -> Learner:
    from chancezero.learner.learner import Learner  # the only role that must have PyTorch

    algorithm = make_algorithm(config)
    return Learner(
        config.variant, config.net, algorithm, config.learner, config.seed, gpu=gpu, threads=threads
    )
