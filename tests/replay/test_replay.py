import threading
from collections.abc import Callable

import numpy as np
import pytest

from chancezero.arrays import Rows
from chancezero.configs.schema import ReplayConfig
from chancezero.replay.replay import _SLACK_IN_REQUESTS, Replay

REQUEST = 10
SLACK = _SLACK_IN_REQUESTS * REQUEST


def new_replay(ratio: float | None, capacity: int = 1000, seed: int = 0) -> Replay:
    config = ReplayConfig(capacity=capacity, samples_per_insert=ratio)
    return Replay(config, REQUEST, np.random.SeedSequence(seed))


def numbered(count: int) -> Rows:
    return {"number": np.arange(count)}


def start(call: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=call, daemon=True)  # so that a deadlock fails, not hangs
    thread.start()
    return thread


def waits(thread: threading.Thread) -> bool:
    thread.join(0.05)
    return thread.is_alive()


def ends(thread: threading.Thread) -> bool:
    thread.join(30)
    return not thread.is_alive()


def test_a_sample_waits_for_enough_inserts() -> None:
    replay = new_replay(ratio=0.5)
    sampler = start(replay.sample)
    replay.insert(numbered(2 * REQUEST - 1))
    assert waits(sampler)
    replay.insert(numbered(1))
    assert ends(sampler)
    assert replay.take_totals() == {"inserts": 20, "samples": 10, "size": 20}
    assert replay.take_totals() == {"size": 20}


def test_a_share_of_the_positions_earns_the_samples_of_all() -> None:
    config = ReplayConfig(capacity=100, samples_per_insert=0.1, share=0.25)
    replay = Replay(config, REQUEST, np.random.SeedSequence(0))
    sampler = start(replay.sample)
    replay.insert(numbered(24))
    assert waits(sampler)
    replay.insert(numbered(1))
    assert ends(sampler)
    assert replay.take_totals() == {"inserts": 100, "samples": 10, "size": 25}


def test_an_insert_waits_for_enough_samples_with_its_rows_already_in() -> None:
    replay = new_replay(ratio=1)
    inserter = start(lambda: replay.insert(numbered(SLACK + REQUEST)))
    replay.sample()
    assert waits(inserter)
    replay.sample()
    assert ends(inserter)


@pytest.mark.parametrize("ratio", [0.25, 1, 8])
def test_the_ratio_holds_at_every_moment_among_threads(ratio: float) -> None:
    replay, pushes, push = new_replay(ratio, capacity=50), 100, 4
    leads: list[float] = []  # samples earned and not yet drawn, whenever a call has returned
    tally = threading.Lock()

    def repeat(call: Callable[[], object], times: int) -> None:
        for _ in range(times):
            call()
            with tally:
                totals = replay.take_totals()
                leads.append(sum(leads[-1:]) + ratio * totals["inserts"] - totals["samples"])

    requests = round(3 * pushes * push * ratio / REQUEST)
    threads = [start(lambda: repeat(replay.sample, requests))]
    threads += [
        start(lambda: repeat(lambda: replay.insert(numbered(push)), pushes)) for _ in range(3)
    ]
    assert all(map(ends, threads))
    assert len(leads) == requests + 3 * pushes
    assert min(leads) == leads[-1] == 0
    assert max(leads) < SLACK + ratio * push * 3  # a push of each thread


def test_without_a_ratio_only_an_empty_buffer_holds_anyone_back() -> None:
    replay = new_replay(ratio=None)
    sampler = start(lambda: [replay.sample() for _ in range(100)])
    assert waits(sampler)
    replay.insert(numbered(1))
    assert ends(sampler)
    for _ in range(3):
        assert ends(start(lambda: replay.insert(numbered(10 * SLACK))))


def test_the_seed_decides_the_samples() -> None:
    def sample(seed: int) -> list[int]:
        replay = new_replay(ratio=None, seed=seed)
        replay.insert(numbered(500))
        return list(replay.sample()["number"])

    assert sample(1) == sample(1) != sample(2)


@pytest.mark.parametrize("capacity", [1000, 8])
def test_a_snapshot_restores_the_newest_rows_and_the_credit(capacity: int) -> None:
    replay = new_replay(ratio=1)
    replay.insert(numbered(25))
    replay.sample()
    restored = new_replay(ratio=1, capacity=capacity)
    restored.restore(replay.snapshot())
    assert list(restored.snapshot()["rows/number"]) == list(range(25))[-capacity:]
    assert ends(start(restored.sample))
    sampler = start(restored.sample)
    assert waits(sampler)
    restored.insert(numbered(5))
    assert ends(sampler)


def test_an_empty_snapshot_restores() -> None:
    restored = new_replay(ratio=1)
    restored.restore(new_replay(ratio=1).snapshot())
    restored.insert(numbered(REQUEST))
    assert restored.take_totals()["size"] == REQUEST
