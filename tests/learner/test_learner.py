from collections.abc import Iterator

import numpy as np
import pytest
import torch
from support.roles import ALPHAZERO, CLASSIC, SMALL_CONV, SMALL_NET, needs_gpu, noisy_net, some_rows

from chancezero.arrays import Rows, Weights
from chancezero.configs.schema import AlgorithmConfig, LearnerConfig
from chancezero.errors import RunError
from chancezero.games import engine_game
from chancezero.learner.algorithm import Algorithm
from chancezero.learner.learner import _WARM_UP_STEPS, Learner
from chancezero.learner.quantile import Quantile
from chancezero.nets.config import NetConfig, all_finite
from chancezero.nets.evaluators import make_evaluator
from chancezero.nets.modules import weights_of

GAME = "2048-2x2"
STEPS = 4  # in a request
RATE = 0.01
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@pytest.fixture(autouse=True)
def _keep_denormals() -> Iterator[None]:
    yield
    torch.set_flush_denormal(False)


class Student:
    """A learner that is given the same rows again and again."""

    def __init__(
        self, seed=0, device="cpu", game=GAME, net=SMALL_NET, algorithm=ALPHAZERO, **settings
    ):
        self.rows: Rows = some_rows(game, 16 * STEPS)
        self.published: list[tuple[Weights, int]] = []
        config = LearnerConfig(learning_rate=RATE, steps_per_publish=STEPS, **settings)
        self.role = Learner(game, net, algorithm, config, seed, gpu=device == "cuda", threads=1)

    def train(self, requests: int, progress: float = 0) -> "Student":
        for _ in range(requests):
            self.role.train(self.rows, progress)
            if self.role.is_due_to_publish():
                self.published.append(self.role.weights())
        return self


@pytest.mark.parametrize("device", DEVICES)
def test_both_losses_fall(device: str) -> None:
    student = Student(device=device)
    before = student.train(1).role.take_metrics()
    student.train(50).role.take_metrics()
    after = student.train(1).role.take_metrics()
    assert after["value_loss"] < before["value_loss"] / 2
    assert after["policy_loss"] < before["policy_loss"]


@pytest.mark.parametrize("device", DEVICES)
def test_repeats_add_steps_but_no_batches(device: str) -> None:
    made = []

    class Counting(type(ALPHAZERO)):
        def examples(self, net, rows):
            made.append(len(rows["q"]))
            return super().examples(net, rows)

    repeating = Student(device=device, algorithm=Counting(ALPHAZERO.config), repeats=3).train(9)
    repeating.role.take_metrics()
    plain = Student(device=device).train(9)
    plain.role.take_metrics()
    more, fewer = (student.train(1).role.take_metrics() for student in (repeating, plain))
    assert made == [16] * 10 * STEPS
    assert (more["steps"], fewer["steps"]) == (40 * STEPS, 10 * STEPS)
    assert more["value_loss"] < fewer["value_loss"]


def test_each_request_publishes_a_copy_of_the_weights() -> None:
    student = Student().train(3)
    assert [version for _, version in student.published] == [STEPS, 2 * STEPS, 3 * STEPS]
    np.testing.assert_equal(student.published[-1], student.role.weights())
    first, last = student.published[0][0], student.published[-1][0]
    assert all((first[name] != last[name]).any() for name in first)


def test_the_seed_decides_the_net() -> None:
    first, again, other = (Student(seed).train(2).role.weights()[0] for seed in (1, 1, 2))
    np.testing.assert_equal(again, first)
    assert all((first[name] != other[name]).any() for name in first)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("requests", [0, 3])
@pytest.mark.parametrize(
    "setup",
    [
        (GAME, SMALL_NET),
        ("take-it-easy", NetConfig("lines", [16, 16])),
        (GAME, NetConfig("relations", [32, 16])),
    ],
    ids=["adam", "muon", "relations"],
)
def test_a_restored_learner_goes_on_identically(requests, device, setup):
    original = Student(1, device, *setup).train(requests)
    snapshot = original.role.snapshot()
    original.train(2, progress=0.5)
    restored = Student(2, device, *setup)
    restored.role.restore(snapshot)
    restored.train(2, progress=0.5)
    np.testing.assert_equal(restored.role.snapshot(), original.role.snapshot())


@pytest.mark.parametrize(("name", "muon"), [("mlp", []), ("relations", ["trunk.1", "trunk.2"])])
def test_muon_trains_the_hidden_layers_of_relations_and_none_of_an_mlp(name, muon):
    snapshot = Student(net=NetConfig(name, [32, 16, 16])).train(1).role.snapshot()
    assert [key.split("/")[1] for key in snapshot if key.endswith("/momentum")] == muon


def test_the_rate_warms_up_and_then_falls_to_zero_at_the_stop() -> None:
    student = Student()

    def rate(requests: int, progress: float) -> float:
        return float(student.train(requests, progress).role.take_metrics()["learning_rate"])

    assert rate(1, progress=0) == pytest.approx(RATE * STEPS / _WARM_UP_STEPS)
    assert rate(_WARM_UP_STEPS // STEPS, progress=0) == pytest.approx(RATE)
    assert rate(1, progress=0.75) == pytest.approx(RATE / 4)
    weights, _ = student.role.weights()
    assert rate(1, progress=1) == 0
    np.testing.assert_equal(student.role.weights()[0], weights)


def test_staleness_is_the_steps_since_the_weights_that_played() -> None:
    student = Student().train(3)
    student.role.take_metrics()
    student.rows["version"][:] = 5
    metrics = student.train(1).role.take_metrics()
    assert (metrics["staleness"], metrics["steps"]) == (3 * STEPS - 5, 4 * STEPS)


def test_the_spread_of_the_values_is_zero_once_a_layer_is_dead():
    healthy, dead, narrow = (Student(game="2048") for _ in range(3))
    snapshot = dead.role.snapshot()
    snapshot["net/trunk.1"][-1] = -1000
    dead.role.restore(snapshot)
    narrow.rows = {name: column[[0] * 64] for name, column in narrow.rows.items()}
    found = [
        each.train(1).role.take_metrics().get("value_spread") for each in (healthy, dead, narrow)
    ]
    assert found[0] > 0
    assert found[1:] == [0, None]


def test_weights_that_are_not_finite_are_never_published_or_saved() -> None:
    student = Student().train(1)
    student.rows["policy"][:] = np.nan
    with pytest.raises(RunError, match=r"diverged.*learner\.learning_rate"):
        student.train(1)
    ((weights, _),) = student.published
    assert all_finite(weights)
    with pytest.raises(RunError, match="diverged"):
        student.role.snapshot()


@pytest.mark.parametrize(
    ("name", "steps", "versions"),
    [("dense", None, [200, 400]), ("dense", 150, [152, 304]), ("mlp", None, range(4, 401, 4))],
)
def test_the_weights_that_give_targets_change_every_so_many_steps(name, steps, versions):
    class Spy(Algorithm):
        def examples(self, net, rows):
            return {}

        def loss(self, net, examples):
            return sum(each.sum() for each in net.parameters()), {}

    net = NetConfig(name, [16], quantiles=2)
    student = Student(
        game="dice", net=net, algorithm=Spy(AlgorithmConfig()), target_steps=steps
    ).train(100)
    assert [version for _, version in student.published] == list(versions)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("game", "net"),
    [
        ("2048", SMALL_NET),
        ("2048", SMALL_CONV),
        ("2048", NetConfig("relations", [32, 16])),
        ("2048", NetConfig("dense", [32, 16])),
        ("2048", NetConfig("mlp", [32, 16], quantiles=4)),
        ("take-it-easy", NetConfig("lines", [16, 16])),
        ("take-it-easy", NetConfig("lines", [16, 16], quantiles=4)),
        ("take-it-easy", NetConfig("dense", [32, 16], quantiles=4)),
    ],
)
def test_each_device_learns_what_another_learner_does_on_a_cpu(game, net, device):
    """The rows and their targets are the same, so only the rounding differs."""
    algorithm = Quantile(AlgorithmConfig("quantile")) if net.quantiles else ALPHAZERO
    algorithm = CLASSIC if net.of_states else algorithm
    rules, rows = engine_game(game), some_rows(game, 16 * STEPS)
    states, evaluator = rows["state"], make_evaluator(rules, net, "float32")
    rows["value"] = np.linspace(0.5, 0.8, len(states), dtype=np.float32)
    if net.quantiles:
        evaluator.load(weights_of(noisy_net(game, net)))
        moves = {"state": states, "action": rules.legal_moves(states).argmax(1).astype(np.uint8)}
        rows |= algorithm.targets(rules, evaluator, moves, np.random.default_rng(0))
    values = []
    for where, requests in (("cpu", 0), ("cpu", 8), (device, 8)):
        student = Student(0, where, game, net, algorithm)
        student.rows = rows
        evaluator.load(student.train(requests).role.weights()[0])
        q = evaluator(states)[0]
        values.append(np.log1p(q) if net.of_states else q)  # the scale that each net learns on
    untrained, cpu, other = values
    assert np.abs(other - cpu).mean() < 0.1 * np.abs(cpu - untrained).mean()
