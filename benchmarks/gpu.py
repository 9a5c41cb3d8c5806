"""The inference and learner roles alone on a GPU. It needs no Ray, W&B or OmegaConf.

    .venv/bin/python benchmarks/gpu.py [--net NAME] [--widths N ...] [--leaves N ...]

Inference answers callers who each ask for `--leaves` states at a time, one caller a lane. The
learner trains on the same rows again and again, and hands its weights over after each request. Both
include the host's work. The states are from games of the heuristic.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np
import torch

from chancezero import _engine
from chancezero.actors.inference import Inference
from chancezero.arrays import Rows, Weights, row_count
from chancezero.configs.schema import AlgorithmConfig, LearnerConfig
from chancezero.games import engine_game
from chancezero.learner.algorithm import Algorithm, make_algorithm
from chancezero.learner.learner import Learner
from chancezero.nets.config import NetConfig
from chancezero.pending import Ready

TURNS = 3
STEPS = 16  # of a request


def rate(work: Callable[[], int], seconds: float) -> float:
    """The median over turns. `work` returns how much it did."""
    work(), work()  # to record the graphs
    rates = []
    for _ in range(TURNS):
        start, done = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < seconds:
            done += work()
        rates.append(done / elapsed)
    return median(rates)


def played_rows(name: str, algorithm: Algorithm, count: int) -> Rows:
    game = engine_game(name)
    options = _engine.SearchOptions(simulations=16, full_share=0.02)
    runner = game.runner(options, seed=0, slots=256, chunk=256)
    while not len(trajectories := runner.take_trajectories()):
        runner.run(game.heuristic_model(), 64)
    rows = algorithm.rows(trajectories)
    picks = np.random.default_rng(0).integers(row_count(rows), size=count)
    return {name: column[picks] for name, column in rows.items()} | {"version": np.zeros(count)}


def inference_rate(role: Inference, states: np.ndarray, lanes: int, seconds: float) -> float:
    def call() -> int:
        return len(role.evaluate(states).q)

    with ThreadPoolExecutor(lanes) as callers:
        return sum(callers.map(lambda _: rate(call, seconds), range(lanes)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="2048")
    parser.add_argument("--net", default="mlp")
    parser.add_argument("--widths", type=int, nargs="+", default=[1024, 256, 128])
    parser.add_argument("--quantiles", type=int, default=0)
    parser.add_argument("--leaves", type=int, nargs="*", default=[1024, 8192])
    parser.add_argument("--lanes", type=int, nargs="*", default=[1, 4])
    parser.add_argument("--batch", type=int, nargs="+", default=[4096])
    parser.add_argument("--threads", type=int, nargs="+", default=[2])
    parser.add_argument("--seconds", type=float, default=1, help="of each turn")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")

    net = NetConfig(options.net, options.widths, options.quantiles)
    kind = "quantile" if net.quantiles else "alphazero"
    algorithm = make_algorithm(AlgorithmConfig(kind, quantile_share=0.125))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}: {options.game}, {net}")

    weights: Weights = {}
    for batch in options.batch:
        rows = played_rows(options.game, algorithm, batch * STEPS)
        for threads in options.threads:
            learner = Learner(
                options.game,
                net,
                algorithm,
                LearnerConfig(learning_rate=1e-5, steps_per_publish=STEPS),
                0,
                device="cuda",
                threads=threads,
                sample=lambda rows=rows: Ready(rows),
                publish=lambda *_: None,
            )

            def train(learner: Learner = learner, batch: int = batch) -> int:
                before = learner.take_metrics()["steps"]
                learner.train(options.seconds / 2, 0)
                return int(learner.take_metrics()["steps"] - before) * batch

            samples = rate(train, options.seconds)
            print(f"learner, batch {batch}, {threads} threads: {samples:,.0f} samples a second")
            weights = learner.weights()[0]

    for leaves in options.leaves:
        states = played_rows(options.game, algorithm, leaves)["state"]
        for lanes in options.lanes:
            role = Inference(options.game, net, "cuda", lanes)
            role.set_weights(weights, 0)
            served = inference_rate(role, states, lanes, options.seconds)
            print(f"inference, {leaves} a call, {lanes} lanes: {served:,.0f} leaves a second")


if __name__ == "__main__":
    main()
