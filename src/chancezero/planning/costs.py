"""What a position costs each role, measured in this process."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from chancezero import _engine
from chancezero.actors.self_play import search_options
from chancezero.arrays import Actions, Floats, Rows, States, Values, Weights, row_count
from chancezero.configs.schema import Config
from chancezero.games import engine_game
from chancezero.learner.algorithm import make_algorithm
from chancezero.nets.config import NetConfig
from chancezero.nets.lines import CLAIMS
from chancezero.parts import users_code
from chancezero.pending import Deadline
from chancezero.planning.assembly import make_evaluators, make_learner
from chancezero.schedules import scheduled

_GAMES, _ROUNDS = 256, 48  # of the searches that are measured: a few milliseconds' worth
_MIDWAY = 0.5  # of the schedules


class FreeNet:
    """An evaluator that costs nothing, to measure all else. It counts the single moves asked."""

    def __init__(self, game: _engine.Game, net: NetConfig) -> None:
        self.moves = 0
        self._actions = len(game.action_names)
        self._widths = net.quantile_outputs, game.tokens * CLAIMS * net.reads_tokens

    def load(self, weights: Weights) -> None:
        pass

    def __call__(self, states: States) -> Values:
        shape = (len(states), self._actions)
        return np.zeros(shape, np.float32), np.full(shape, 1 / self._actions, np.float32)

    def move_values(self, states: States, actions: Actions) -> Floats:
        self.moves += len(states)
        return np.zeros(len(states), np.float32)

    def move_distributions(self, states: States, actions: Actions) -> tuple[Floats, Floats]:
        self.moves += len(states)
        quantiles, guesses = (np.zeros((len(states), each), np.float32) for each in self._widths)
        return quantiles, guesses


@dataclass(frozen=True)
class Workload:
    """What needs neither PyTorch nor a GPU to be measured. The counts are the same every time."""

    leaves_per_game: float  # in one call
    moves_per_position: float  # that the net values, or states if it values those
    search_seconds: float  # of a core, for a position: all of self-play but the net
    encode_seconds: float  # likewise, to make the net's inputs
    row_bytes: int  # in replay
    position_bytes: int  # in a trajectory


def measure_workload(config: Config) -> Workload:
    game, search = engine_game(config.variant), config.search
    options = search_options(search, _MIDWAY, config.net.horizon or 0)
    runner = game.runner(options, seed=0, slots=_GAMES, chunk=1)
    net, calls, seconds = FreeNet(game, config.net), [], []
    for _ in range(_ROUNDS):
        start = time.thread_time()
        calls.append(runner.ask())
        runner.tell(*net(calls[-1]))
        seconds.append((time.thread_time() - start) / len(calls[-1]))
    leaves, leaf_seconds = np.concatenate(calls), median(seconds)  # some calls allocate
    some = leaves[:: 1 + len(leaves) // 4096]
    start = time.thread_time()
    moves = len(game.encode_moves(some)[0])
    move_seconds = (time.thread_time() - start) / moves

    rows, row_seconds = _rows_and_seconds(config, net)
    full, share = scheduled(search.full_share, _MIDWAY), config.replay.share or 1
    leaves_per_position = full * scheduled(search.sims, _MIDWAY) + (1 - full) * search.cheap_sims
    per_leaf = 1 if config.net.of_states else moves / len(some)
    per_position = leaves_per_position * per_leaf + share * net.moves / row_count(rows)
    return Workload(
        leaves_per_game=len(leaves) / _ROUNDS / _GAMES,
        moves_per_position=per_position,
        search_seconds=leaves_per_position * leaf_seconds + share * row_seconds,
        encode_seconds=per_position * move_seconds,
        row_bytes=sum(column.nbytes for column in rows.values()) // row_count(rows),
        position_bytes=runner.take_trajectories().itemsize,
    )


def some_leaves(config: Config, count: int) -> States:
    """From every stage of a weak player's games."""
    game = engine_game(config.variant)
    runner = game.runner(_engine.SearchOptions(), seed=0, slots=count, stagger=game.length)
    runner.run(game.score_model(), 500)
    return runner.ask()


def rate(
    work: Callable[[], float], seconds: float, timer: Callable[[], float] = time.perf_counter
) -> float:
    """Repeats `work`, which returns how much it did."""
    deadline, start = Deadline(seconds), timer()
    done = work()
    while deadline.remaining:
        done += work()
    return done / (timer() - start)


def time_net(config: Config, gpu: bool, weights: Weights, seconds: float) -> float:
    """The moves that one core, or one GPU, values in a second."""
    (net,), states = make_evaluators(config, gpu, 1), some_leaves(config, 16384 if gpu else 256)
    legal = engine_game(config.variant).legal_moves(states)
    moves = len(states) if config.net.of_states else int(legal.sum())

    def evaluate() -> int:
        net(states)
        return moves

    net.load(weights)
    evaluate()  # to warm up
    return rate(evaluate, seconds)


def time_learner(config: Config, gpu: bool, threads: int, seconds: float) -> tuple[float, Weights]:
    """The samples that it takes from replay in a second, and its weights afterwards."""
    config = replace(config, learner=replace(config.learner, learning_rate=1e-9))
    request, learner = _some_request(config), make_learner(config, gpu, threads)

    def train() -> int:
        learner.train(request, 0)
        learner.weights()
        return row_count(request)

    train()  # to warm up
    return rate(train, seconds), learner.weights()[0]


def try_users_parts(config: Config) -> None:
    """Takes a step with the user's own parts, so that a mistake in them shows at once."""
    parts = [f"algorithm {config.algorithm.name}"] * config.algorithm.imported
    parts += [f"optimizer {config.learner.optimizer}"] * bool(config.learner.optimizer)
    if config.net.imported:
        from chancezero.nets.modules import make_net

        make_net(engine_game(config.variant), config.net)
    if not parts:
        return
    with users_code(name := " with ".join(parts), "check the config"):
        make_algorithm(config).check(config)
    config = replace(config, learner=replace(config.learner, batch=64, steps_per_publish=1))
    with users_code(name, "make rows for replay"):
        request = _some_request(config)
    with users_code(name, "take a step"):
        (learner := make_learner(config, False, 1)).train(request, 0)
    with users_code(name, "save the optimizer's state, as tensors and plain numbers"):
        learner.restore(learner.snapshot())


def _some_request(config: Config) -> Rows:
    rows, _ = _rows_and_seconds(config, FreeNet(engine_game(config.variant), config.net))
    if len({len(column) for column in rows.values()}) != 1:
        raise ValueError("its columns must all have one length")
    picks = np.random.default_rng(0).integers(row_count(rows), size=config.learner.request_size)
    return {name: column[picks] for name, column in rows.items()} | {"version": 0 * picks}


def _rows_and_seconds(config: Config, net: FreeNet) -> tuple[Rows, float]:
    """What replay would hold of a few games, and the seconds that a row took to make."""
    game = engine_game(config.variant)
    algorithm = make_algorithm(config)
    options = _engine.SearchOptions(simulations=8, full_share=config.search.full_share[0])
    runner = game.runner(options, seed=0, slots=64, chunk=19, whole_games=algorithm.whole_games)
    while not len(trajectories := runner.take_trajectories()):
        runner.run(game.score_model(), 20)
    for _ in range(2):  # the first warms up
        net.moves, start, rng = 0, time.thread_time(), np.random.default_rng(0)
        rows = algorithm.targets(game, net, algorithm.rows(trajectories), rng)
    return rows, (time.thread_time() - start) / row_count(rows)
