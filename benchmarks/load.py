"""Replay, inference and weight publishing under synthetic producers, through Ray and the same links
as in training.

    .venv/bin/python benchmarks/load.py [--producers 64] [--seconds 4] [PART ...]

The producers are threads, spread over a few actors, that send the same data again and again.
`least` is what the slowest of them got done, as a share of the mean.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np
import psutil
import ray

from chancezero import _engine
from chancezero.arrays import row_count
from chancezero.configs.loading import load_config
from chancezero.games import engine_game
from chancezero.hardware import Resources, usable_cpus
from chancezero.launch.clusters.ray_start import embedded_ray
from chancezero.launch.hosting import actors
from chancezero.launch.hosting.links import Link, Publisher
from chancezero.launch.hosting.remote import Call, Role, start_actor
from chancezero.launch.training.plan import make_plan
from chancezero.learner.algorithm import make_algorithm
from chancezero.pending import Deadline

HOSTS = 2
CONFIG = load_config("2048-alphazero")
CONFIG = make_plan(CONFIG, Resources(2, 0)).applied_to(CONFIG)


class Callers:
    def repeat(self, target: Role, method: str, arguments: tuple, threads: int, seconds: float):
        """How many answers each thread got."""
        deadline = Deadline(seconds)

        def loop(_: int) -> int:
            link, answers = Link(method, repeat=False, apart=method == "sample"), 0
            link.target = target
            with suppress(TimeoutError):
                while deadline.remaining:
                    link(*arguments).result(deadline.remaining)
                    answers += 1
            return answers

        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(loop, range(threads)))


class Receiver:
    def __init__(self) -> None:
        self.updates = 0

    def set_weights(self, weights: dict, version: int) -> None:
        self.updates += 1

    def count(self) -> int:
        return self.updates


@contextmanager
def hosting(name: str, build: Callable[[], dict], threads: int = 1):
    actor = start_actor("Load", ray.get_runtime_context().get_node_id(), threads=threads)
    Call(actor.build.remote(ray.get(actor.pulse.remote()).process, build), name).wait()
    try:
        yield Role(actor, name)
    finally:
        ray.kill(actor)


def drive(callers: list[Role], producers: int, seconds: float, *call: object) -> list[int]:
    shares = [len(range(first, producers, len(callers))) for first in range(len(callers))]
    calls = [
        role.call("repeat", *call, share, seconds)
        for role, share in zip(callers, shares, strict=True)
        if share
    ]
    return [count for call in calls for count in call.wait()]


def new_runner():
    """Of one of an actor's two groups of games."""
    slots, chunk = CONFIG.self_play.games // 2, CONFIG.self_play.chunk
    return engine_game("2048").runner(_engine.SearchOptions(), seed=0, slots=slots, chunk=chunk)


def new_weights() -> dict:
    from chancezero.nets.modules import make_net, weights_of

    return weights_of(make_net(engine_game("2048"), CONFIG.net))


def least(counts: list[int]) -> str:
    return f"least {min(counts) / fmean(counts):.0%}"


def load_replay(callers: list[Role], producers: int, seconds: float, ratio: float | None) -> str:
    runner = new_runner()
    while not len(trajectories := runner.take_trajectories()):
        runner.run(engine_game("2048").score_model(), 1)
    rows = make_algorithm(CONFIG.algorithm).rows(trajectories)
    rows = {name: column[:16384].copy() for name, column in rows.items()}
    rows["version"] = np.zeros(row_count(rows), np.int64)
    config = replace(CONFIG, replay=replace(CONFIG.replay, samples_per_insert=ratio))
    build = partial(actors.build_replay, config, np.random.SeedSequence(0), None)
    with hosting("replay", build) as replay, ThreadPoolExecutor(1) as consumer:
        consuming = consumer.submit(Callers().repeat, replay, "sample", (), 1, seconds)
        pushes = drive(callers, producers, seconds, replay, "insert", (rows,))
        samples = consuming.result()[0] * CONFIG.learner.batch * CONFIG.learner.steps_per_publish
    return (
        f"{sum(pushes) * row_count(rows) / seconds:,.0f} positions in and "
        f"{samples / seconds:,.0f} out a second; {least(pushes)}"
    )


def load_inference(callers: list[Role], producers: int, seconds: float) -> str:
    states = new_runner().ask()[:1024]
    build = partial(actors.build_inference, CONFIG, False, usable_cpus(), new_weights(), 0)
    with hosting("inference", build, threads=producers) as inference:
        requests = drive(callers, producers, seconds, inference, "evaluate", (states,))
        totals = inference.call_aside("take_totals").wait()
    return (
        f"{sum(requests) * len(states) / seconds:,.0f} leaves a second, "
        f"{totals['requests'] / totals['batches']:.1f} requests a batch; {least(requests)}"
    )


def load_publishing(callers: list[Role], receivers: int, seconds: float) -> str:
    """As a learner does, 20 times a second at most."""
    weights, publish, times = new_weights(), Publisher(), []
    publish.targets = [Role(callers[index % HOSTS].actor, str(index)) for index in range(receivers)]
    deadline, before = Deadline(seconds), psutil.Process().memory_info().rss
    while deadline.remaining:
        start = time.perf_counter()
        publish(weights, len(times))
        times.append(time.perf_counter() - start)
        time.sleep(max(0, 0.05 - times[-1]))
    grown = psutil.Process().memory_info().rss - before
    updates = [role.call("count").wait() for role in publish.targets]
    size = sum(weight.nbytes for weight in weights.values())
    return (
        f"{fmean(updates) / seconds:.1f} updates of {size / 1e6:.1f} MB a second each, in "
        f"{sum(times) / seconds:.0%} of the sender's time, which grew by {grown / 1e6:.0f} MB; "
        f"{least(updates)}"
    )


PARTS = {
    "replay": partial(load_replay, ratio=None),
    "replay-ratio": partial(load_replay, ratio=0.5),
    "inference": load_inference,
    "publishing": load_publishing,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--producers", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=4)
    options = parser.parse_args()

    def build() -> dict:
        return {"callers": Callers()} | {str(n): Receiver() for n in range(options.producers)}

    with (
        embedded_ray(Resources(usable_cpus(), 0)),
        hosting("callers", build) as first,
        hosting("callers", build) as second,
    ):
        for name in options.parts or PARTS:
            print(f"{name}: {PARTS[name]([first, second], options.producers, options.seconds)}")


if __name__ == "__main__":
    main()
