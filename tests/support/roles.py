"""Small nets and states, for testing the roles in one process."""

import numpy as np
import pytest
import torch

from chancezero import _engine
from chancezero.arrays import Rows, States, Weights, row_count
from chancezero.configs.schema import ALGORITHMS, AlgorithmConfig
from chancezero.games import engine_game
from chancezero.models import NetModel
from chancezero.nets.base import Net
from chancezero.nets.config import NetConfig
from chancezero.nets.modules import make_net, weights_of


def algorithm_of(name="alphazero", horizon=None, **settings):
    algorithm = ALGORITHMS.find(name)(AlgorithmConfig(name, **settings))
    algorithm.horizon = horizon
    return algorithm


SMALL_NET = NetConfig(name="mlp", widths=[32, 16])
ALPHAZERO = algorithm_of(td_lambda=0.5)
SMALL_CONV = NetConfig(name="conv", widths=[16, 32, 16])
CLASSIC = algorithm_of("classic")

needs_gpu = pytest.mark.gpu


def noisy_net(game: str, config: NetConfig, seed: int = 0) -> Net:
    """A new net with noise added, so that no bias or head is zero."""
    torch.manual_seed(seed)
    net = make_net(engine_game(game), config)
    for weight in net.state_dict().values():
        weight += 0.05 * torch.randn_like(weight)
    return net


def random_weights(game: str, seed: int = 0) -> Weights:
    return weights_of(noisy_net(game, SMALL_NET, seed))


def random_model(game: str, seed: int = 0) -> NetModel:
    return NetModel(game, SMALL_NET, random_weights(game, seed))


def some_states(game: str, count: int, seed: int = 0, moves: int = 40) -> States:
    rules = engine_game(game)
    runner = rules.runner(_engine.SearchOptions(), seed=seed, slots=count)
    runner.run(rules.score_model(), moves)
    return runner.ask()


def some_rows(game: str, count: int) -> Rows:
    """What replay would hold after `count` searched moves."""
    rules = engine_game(game)
    runner = rules.runner(_engine.SearchOptions(simulations=32), seed=0, slots=1, chunk=count)
    while not len(trajectories := runner.take_trajectories()):
        runner.run(rules.score_model(), 1)
    rows = ALPHAZERO.rows(trajectories)
    return {**rows, "version": np.zeros(row_count(rows), np.int64)}
