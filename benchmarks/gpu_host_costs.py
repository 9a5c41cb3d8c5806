"""The work that stays on the host's cores when the net is on a GPU. It needs no GPU."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import ray
from gpu import played_rows

from chancezero.actors.self_play import GROUPS
from chancezero.configs.schema import Config
from chancezero.games import engine_game
from chancezero.hardware import Resources
from chancezero.launch.clusters.ray_start import embedded_ray
from chancezero.learner.algorithm import make_algorithm
from chancezero.nets.modules import make_net

REPEATS = 200


@dataclass(frozen=True)
class HostCosts:
    """In seconds of a core."""

    encoding: float  # a leaf, with the copies into and out of a lane's buffers
    call: float  # a leaf, of Ray's work in the inference actor
    examples: float  # a sample


@ray.remote(num_cpus=0, max_concurrency=GROUPS)
class Answerer:
    def evaluate(self, states: np.ndarray, actions: int) -> tuple[np.ndarray, ...]:
        return tuple(np.zeros((2, len(states), actions), np.float32))

    def clock(self) -> float:
        return time.process_time()


def seconds_of(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    work()
    start = clock()
    for _ in range(REPEATS):
        work()
    return (clock() - start) / REPEATS


def measure_host(config: Config, batch: int) -> HostCosts:
    game, algorithm = engine_game(config.variant), make_algorithm(config.algorithm)
    net, actions = make_net(game, config.net), len(game.action_names)
    rows = played_rows(config.game, algorithm, batch)
    states = played_rows(config.game, algorithm, config.self_play.games // GROUPS)["state"]
    values = np.zeros((len(states), 2, actions), np.float32)

    def encode() -> object:
        return [column.copy() for column in (*net.encode(states), values.swapaxes(0, 1))]

    encoding, examples = seconds_of(encode), seconds_of(lambda: algorithm.examples(net, rows))
    with embedded_ray(Resources(1, 0)):
        actor = Answerer.remote()
        call = seconds_of(
            lambda: ray.get(actor.evaluate.remote(states, actions)),
            lambda: ray.get(actor.clock.remote()),
        )
    return HostCosts(encoding / len(states), call / len(states), examples / batch)
