"""Every way to run a net gives the same values."""

from __future__ import annotations

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from support.roles import SMALL_NET, needs_gpu, noisy_net, random_weights, some_states

from chancezero import _engine
from chancezero.arrays import States, Weights
from chancezero.errors import UsageError
from chancezero.games import engine_game, game_descriptions
from chancezero.nets import evaluators
from chancezero.nets.config import NetConfig
from chancezero.nets.cuda_evaluator import CudaEvaluator
from chancezero.nets.cuda_graphs import padded_count
from chancezero.nets.dense.module import LeakyLayers
from chancezero.nets.evaluators import (
    Backend,
    NetEvaluator,
    fastest_cpu_backend,
    make_evaluator,
    native_model,
)
from chancezero.nets.modules import load_weights, make_net, weights_of
from chancezero.nets.torch_evaluators import TorchEvaluator

GAME = engine_game("2048")
FLOAT32, FLOAT16, BFLOAT16 = 1e-5, 0.003, 0.02  # errors, as a share of the largest value


def assert_like_native(
    evaluator: NetEvaluator, game: _engine.Game, weights: Weights, states: States, error: float
) -> None:
    expected = native_model(game, SMALL_NET, weights)(states)
    for actual, wanted in zip(evaluator(states), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=error * np.abs(wanted).max(), strict=True)


@pytest.mark.parametrize("name", game_descriptions())
@pytest.mark.parametrize(
    ("backend", "error"),
    [
        ("native", 0),
        ("float32", FLOAT32),
        ("bfloat16", BFLOAT16),
        pytest.param("cuda", FLOAT16, marks=needs_gpu),
    ],
)
def test_each_backend_follows_the_weights(name: str, backend: Backend, error: float) -> None:
    game = engine_game(name)
    evaluator = make_evaluator(game, SMALL_NET, backend)
    for seed in (0, 1):
        weights = random_weights(name, seed)
        evaluator.load(weights)
        assert_like_native(evaluator, game, weights, some_states(name, 50), error)


@pytest.mark.parametrize(
    "backend", ["native", "float32", "bfloat16", pytest.param("cuda", marks=needs_gpu)]
)
def test_illegal_moves_get_zeros_even_when_the_game_is_over(backend: Backend) -> None:
    game = engine_game("2048-2x2")
    evaluator = make_evaluator(game, SMALL_NET, backend)
    evaluator.load(random_weights(game.name))
    packed = b"".join(map(game.parse, ["2 0/0 0", "2 4/4 2"]))
    states = np.frombuffer(packed, np.uint8).reshape(2, -1)
    q, prior = evaluator(states)
    legal = [[True, False, True, False], [False] * 4]
    assert (q != 0).tolist() == (prior != 0).tolist() == legal
    assert prior[0].sum() == pytest.approx(1)
    assert not np.any(evaluator(states[1:]))


@pytest.mark.parametrize(
    ("name", "kind", "backend"),
    [
        pytest.param(name, kind, backend, marks=needs_gpu if backend == "cuda" else ())
        for name, kind in [("2048", "relations"), ("take-it-easy", "lines"), ("dice", "mlp")]
        for backend in ["native", "float32", "cuda"]
    ],
)
@pytest.mark.parametrize("count", [0, 300])
def test_chosen_moves_get_the_nets_values_quantiles_and_guesses(name, kind, backend, count):
    game, config = engine_game(name), NetConfig(kind, [32, 32], quantiles=8)
    net, states = noisy_net(name, config), some_states(name, 300, moves=7)
    actions = (np.random.default_rng(0).random(len(game.action_names)) + 1) * game.legal_moves(
        states
    )
    actions = actions.argmax(1).astype(np.uint8)
    columns = {key: torch.tensor(each) for key, each in net.pack_moves(states, actions).items()}
    inputs, rewards = net.unpack_moves(columns)
    values, quantiles, guesses = net.requires_grad_(False).distribution(inputs)
    expected = [
        rewards + values,
        rewards[:, None] + quantiles.sort().values,
        quantiles[:, :0] if guesses is None else guesses,
    ]

    evaluator = make_evaluator(game, config, backend)
    evaluator.load(weights_of(net))
    states.flags.writeable = actions.flags.writeable = False
    moves = states[:count], actions[:count]
    found = evaluator.move_values(*moves), *evaluator.move_distributions(*moves)
    for actual, wanted in zip(found, map(torch.Tensor.numpy, expected), strict=True):
        error = (FLOAT16 if backend == "cuda" else FLOAT32) * np.abs(wanted).max(initial=0)
        np.testing.assert_allclose(actual, wanted[:count], atol=error, strict=True)


def assert_any_batch_size_works(evaluator: NetEvaluator, error: float) -> None:
    """For passes of 64 moves: below that and far above it, then small again."""
    for seed, count in enumerate([1, 10, 100, 2]):
        weights = random_weights(GAME.name, seed)
        evaluator.load(weights)
        assert_like_native(evaluator, GAME, weights, some_states(GAME.name, count, seed), error)


def test_padding_changes_no_value() -> None:
    assert_any_batch_size_works(TorchEvaluator(GAME, SMALL_NET, [64]), FLOAT32)


@needs_gpu
@pytest.mark.parametrize("sizes", [[64], []])
def test_cuda_graphs_see_weights_that_change_after_capture(sizes) -> None:
    assert_any_batch_size_works(CudaEvaluator(GAME, SMALL_NET, sizes), FLOAT16)


@needs_gpu
def test_evaluators_in_threads_record_and_run_their_graphs_at_once():
    def work(seed):
        evaluator, weights = CudaEvaluator(GAME, SMALL_NET), random_weights(GAME.name, seed)
        evaluator.load(weights)
        for count in [*range(50, 3000, 130), 20000, 50]:
            assert_like_native(evaluator, GAME, weights, states[:count], FLOAT16)

    states = some_states(GAME.name, 20000)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))


def test_few_padded_sizes_serve_every_batch_with_little_waste():
    sizes = {rows: padded_count(rows) for rows in range(70000)}
    assert all(rows <= size <= max(1.25 * rows, rows + 256) for rows, size in sizes.items())
    assert len(set(sizes.values())) < 32


@pytest.mark.parametrize(
    ("has_bfloat16", "bfloat16_seconds", "expected"),
    [(False, 1, "native"), (True, 1, "bfloat16"), (True, 3, "native")],
)
def test_bfloat16_is_chosen_where_the_cpu_has_it_and_it_wins(
    monkeypatch: pytest.MonkeyPatch, has_bfloat16: bool, bfloat16_seconds: int, expected: str
) -> None:
    elapsed: list[int] = []

    class Pretend:
        def __init__(self, game: object, net: object, backend: Backend) -> None:
            self.seconds = {"native": 2, "bfloat16": bfloat16_seconds}[backend]

        def load(self, weights: Weights) -> None:
            pass

        def __call__(self, states: States) -> None:
            elapsed.append(self.seconds)

    monkeypatch.setattr(_engine, "has_bfloat16", lambda: has_bfloat16)
    monkeypatch.setattr(evaluators, "make_evaluator", Pretend)
    monkeypatch.setattr(time, "perf_counter", lambda: sum(elapsed))
    assert fastest_cpu_backend(GAME, NetConfig(widths=[256, 256])) == expected
    assert fastest_cpu_backend(GAME, NetConfig(widths=[256, 32])) == "native"
    without_kernels = "bfloat16" if has_bfloat16 else "float32"
    assert fastest_cpu_backend(GAME, NetConfig(name="dense")) == without_kernels


def test_only_weights_that_misfit_are_the_users_mistake(monkeypatch):
    net, weights = noisy_net(GAME.name, SMALL_NET), random_weights(GAME.name)
    misfits = {
        r"value_head is \(3, 1\) in them, and \(17, 1\)": weights
        | {"value_head": np.zeros((3, 1))},
        r"extra is \(1,\) in them, and absent": weights | {"extra": np.zeros(1)},
        "value_head is absent in them": {},
    }
    for message, misfit in misfits.items():
        with pytest.raises(UsageError, match=message):
            load_weights(net, misfit)
    monkeypatch.setattr(torch.Tensor, "copy_", Mock(side_effect=RuntimeError("CUDA error: Xid")))
    with pytest.raises(RuntimeError, match="CUDA error: Xid"):
        load_weights(net, weights)


@pytest.mark.parametrize("fault", [torch.AcceleratorError, torch.OutOfMemoryError, MemoryError])
def test_a_fault_of_the_machine_is_not_blamed_on_a_users_net(monkeypatch, fault):
    monkeypatch.setattr(LeakyLayers, "forward", Mock(side_effect=fault("CUDA error")))
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(fault):
        make_net(GAME, NetConfig("chancezero.nets.dense.module:LeakyLayers", [16]))
