"""Replay and inference under many synthetic producers, through the same links as in training.

    .venv/bin/python benchmarks/load.py [--producers 64] [--seconds 4]

The producers are threads of this process, and send the same data again and again. `least` is what
the slowest of them got done, as a share of the mean.
"""

import argparse
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

import numpy as np
import ray

from chancezero import _engine
from chancezero.actors.inference import InferenceClient
from chancezero.actors.sockets import InferenceLink
from chancezero.arrays import row_count
from chancezero.configs.loading import load_config
from chancezero.configs.schema import Config
from chancezero.games import engine_game
from chancezero.hardware import Node
from chancezero.launch.clusters.connection import open_ray
from chancezero.launch.hosting.actor import Control
from chancezero.launch.hosting.links import ReplayLink
from chancezero.launch.hosting.roles import InferenceActor, ReplayActor
from chancezero.launch.hosting.supervisor import start_actor
from chancezero.learner.algorithm import make_algorithm
from chancezero.planning.assembly import make_learner
from chancezero.planning.costs import some_leaves
from chancezero.planning.placement import INFERENCE, REPLAY, ActorSpec
from chancezero.planning.plan import make_plan


def rates(calls: list[Callable[[], object]], seconds: float) -> list[float]:
    """How often each is done in a second, in a thread of its own, which is then left behind."""
    counts, over = [0] * len(calls), threading.Event()

    def repeat(index: int) -> None:
        while not over.is_set():
            calls[index]()
            counts[index] += 1

    for index in range(len(calls)):
        threading.Thread(target=repeat, args=[index], daemon=True).start()
    time.sleep(seconds / 4)  # to warm up
    before = list(counts)
    time.sleep(seconds)
    over.set()
    return [(now - then) / seconds for now, then in zip(counts, before, strict=True)]


def least(found: list[float]) -> str:
    return f"least {min(found) / fmean(found):.0%}"


def load_replay(config: Config, node: Node, producers: int, seconds: float) -> str:
    runner = engine_game("2048").runner(_engine.SearchOptions(), seed=0, slots=2048, chunk=8)
    runner.run(engine_game("2048").score_model(), 9)
    rows = make_algorithm(config.algorithm).rows(runner.take_trajectories())
    rows["version"] = np.zeros(row_count(rows), np.int64)
    actor = start_actor(ReplayActor, ActorSpec(REPLAY, node), config, np.random.SeedSequence(0), {})
    ray.get(actor.ping.remote())
    consumer, *links = (ReplayLink() for _ in range(1 + producers))
    for link in (consumer, *links):
        link.replay = actor
    pushes = [lambda link=link: link.insert(rows) for link in links]
    samples, *pushed = rates([consumer.sample, *pushes], seconds)
    ray.kill(actor)
    return (
        f"{sum(pushed) * row_count(rows):,.0f} positions in and "
        f"{samples * config.learner.request_size:,.0f} out a second; {least(pushed)}"
    )


def load_inference(config: Config, node: Node, producers: int, seconds: float) -> str:
    spec, states = ActorSpec(INFERENCE, node, threads=node.cpus), some_leaves(config, 1024)
    actor = start_actor(InferenceActor, spec, config, spec)
    ray.get(actor.set_weights.remote(*make_learner(config, False, 1).weights()))
    links, address = [InferenceLink() for _ in range(producers)], poll(actor).address
    for link in links:
        link.address = address
    served = rates([lambda link=link: InferenceClient(link)(states) for link in links], seconds)
    counts = poll(actor).counts
    ray.kill(actor)
    return (
        f"{sum(served) * len(states):,.0f} leaves a second, "
        f"{counts['requests'] / counts['batches']:.1f} requests a batch; {least(served)}"
    )


def poll(actor):
    return ray.get(actor.poll.remote(Control(), 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--producers", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=4)
    options = parser.parse_args()
    with open_ray(None, None, 0, say=print) as cluster:
        config, nodes = load_config("2048-alphazero"), cluster.nodes()
        config = make_plan(config, nodes).config
        free = replace(config, replay=replace(config.replay, samples_per_insert=None))
        load = nodes[0], options.producers, options.seconds
        print("replay, ratio off:", load_replay(free, *load))
        print("replay, ratio 0.5:", load_replay(config, *load))
        print("inference:", load_inference(config, *load))


if __name__ == "__main__":
    main()
