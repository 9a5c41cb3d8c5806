"""How a sweep splits hardware that is only on paper."""

import sys
from dataclasses import replace

import pytest
from support.sweeps import plan_of

from chancezero.errors import UsageError
from chancezero.hardware import Node, Resources
from chancezero.launch.sweeping import scheduler
from chancezero.launch.sweeping.allocation import allocate, find_share
from chancezero.launch.terminal import Display

NET = "agent: greedy\ntrain.config: 2048-alphazero\n"
TABLE = NET.replace("alphazero", "ntuple")


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nodes(count, cpus, gpus=0, gigabytes=256):
    return [Node(str(at), str(at), "", cpus, gpus, gigabytes << 30, not at) for at in range(count)]


def trainings_of(text, runs):
    return list(plan_of(text, f"train.seed={list(range(runs))}").trainings)


def split(trainings, hardware, at_once=None, begun=()):
    """The runs at once, and each one's cores and GPUs. Checks that their shares are disjoint."""
    allocation = allocate(trainings, [*begun, *trainings], hardware, at_once, remote=True)
    (size,) = set(map(allocation.size, trainings))
    shares = []
    for _ in range(allocation.at_once):
        shares.append(find_share(size, hardware, shares))
    for kind, count in (("cores", size.cpus), ("gpus", size.gpus)):
        held = {(key, at) for s in shares for key, part in s.items() for at in getattr(part, kind)}
        assert len(held) == count * allocation.at_once
    return allocation.at_once, size.cpus, size.gpus


@pytest.mark.parametrize(
    ("text", "runs", "hardware", "expected"),
    [
        (NET, 6, nodes(1, 2), (1, 2, 0)),
        (NET + "train.resources.cpus: 1", 6, nodes(1, 2), (2, 1, 0)),
        (NET, 6, nodes(1, 16), (3, 5, 0)),  # four at once would take two rounds as well
        (NET, 1, nodes(1, 16), (1, 16, 0)),
        (NET, 6, nodes(1, 32, 1), (1, 32, 1)),
        (NET + "train.resources.cpus: 4", 6, nodes(1, 32, 2), (2, 4, 1)),
        (NET + "train.resources.gpus: 0", 4, nodes(1, 32, 1), (4, 8, 0)),
        (NET + "train.resources.gpus: 2", 8, nodes(1, 64, 8), (4, 16, 2)),
        (TABLE, 4, nodes(1, 32, 1), (4, 8, 0)),
        (NET, 2, nodes(4, 64, 8), (2, 128, 16)),
        (NET, 3, nodes(4, 64, 8), (3, 64, 8)),
        (NET, 32, nodes(4, 64, 8), (32, 8, 1)),
        (NET, 3, [*nodes(1, 16), replace(nodes(2, 8)[1], id="small")], (3, 8, 0)),
    ],
)
def test_the_default_follows_the_hardware(text, runs, hardware, expected):
    assert split(trainings_of(text, runs), hardware) == expected


def test_the_number_at_once_can_be_set():
    trainings = trainings_of(NET, 4)
    assert split(trainings, nodes(1, 16), 1) == (1, 16, 0)
    assert split(trainings, nodes(1, 2), 2) == (2, 1, 0)
    with pytest.raises(UsageError, match=r"no room for 2 training runs .* Lower resources\.runs"):
        split(trainings, nodes(1, 16, 1), 2)


def test_fewer_train_at_once_where_memory_is_short():
    trainings = trainings_of(TABLE + "train.resources.cpus: 1", 8)
    assert split(trainings, nodes(1, 8))[0] == 8
    assert 1 < split(trainings, nodes(1, 8, gigabytes=6))[0] < 8
    with pytest.raises(UsageError, match=r"with resources\.runs=8, the table has"):
        split(trainings, nodes(1, 8, gigabytes=6), 8)


def test_the_last_run_of_a_resumed_sweep_gets_no_more_than_the_first():
    first, last = trainings_of(NET, 2)
    begun = [replace(first, begun_with=Resources(4, 1))]
    assert split([last], nodes(1, 64, 8), begun=begun) == (1, 4, 1)
    with pytest.raises(UsageError, match="stored runs had that much"):
        split([last], nodes(1, 64), begun=begun)


def test_each_run_on_a_machine_sees_only_its_own_gpus(monkeypatch):
    started = []
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7,GPU-b,3,1")
    monkeypatch.setattr(scheduler, "claim_resources", lambda *_: Resources(2, 4))
    monkeypatch.setattr(scheduler, "free_memory", lambda: 256 << 30)

    def start(words, _, environment, cores):
        started.append((environment["CUDA_VISIBLE_DEVICES"], *cores))
        assert {"resources.cpus=1", "resources.gpus=2"} <= set(words)
        raise UsageError("no process is wanted")

    monkeypatch.setattr(scheduler, "RunProcess", start)
    plan = plan_of(NET, "train.seed=0,1", "resources.runs=2")
    trainings, quiet = list(plan.trainings), Display(sys.stderr)
    queue = scheduler.Scheduler(plan, trainings, None, quiet)
    here, taken = nodes(1, 2, 4), []
    for each in trainings:
        taken.append(find_share(queue.allocation.size(each), here, taken))
        queue._begin(each, taken[-1], here)
    (gpus, core), (other_gpus, other_core) = started
    assert (gpus, other_gpus) == ("7,GPU-b", "3,1")
    assert core != other_core
