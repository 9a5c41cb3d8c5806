"""The classic recipe's net, and every way to run it."""

import numpy as np
import pytest
import torch
from support.roles import SMALL_CONV, needs_gpu, noisy_net, some_states
from torch.nn import functional

from chancezero.configs.loading import load_config
from chancezero.games import engine_game
from chancezero.nets.config import check_weights
from chancezero.nets.cuda_evaluator import CudaEvaluator
from chancezero.nets.evaluators import make_evaluator
from chancezero.nets.modules import make_net, weights_of
from chancezero.nets.torch_evaluators import TorchEvaluator
from chancezero.searches.analysis import batch_of

GAME = engine_game("2048")


def plain_values(game, weights, states):
    """From the boards' text, in PyTorch's usual order of axes."""
    texts = [game.format_state(state.tobytes()).replace("/", " ").split() for state in states]
    exponents = torch.tensor([[max(int(tile), 1).bit_length() - 1 for tile in t] for t in texts])
    planes = functional.one_hot(exponents.clamp(max=15), 16).double()
    hidden = planes.transpose(1, 2).reshape(-1, 16, game.side, game.side)
    w = {name: torch.tensor(weight).double() for name, weight in weights.items()}
    for layer in ("trunk.0", "trunk.1"):
        kernel = torch.einsum("oyxi->oiyx", w[f"{layer}.weight"])
        hidden = functional.conv2d(hidden, kernel, w[f"{layer}.bias"], padding=1).relu()
    dense = w["trunk.2.weight"].view(-1, game.side, game.side, hidden.shape[1])
    hidden = (torch.einsum("ncyx,oyxc->no", hidden, dense) + w["trunk.2.bias"]).relu()
    outputs = (hidden @ w["head.weight"].T + w["head.bias"]).numpy()
    legal = game.legal_moves(states)
    odds = np.exp(outputs[:, 1:]) * legal
    return outputs[:, :1].clip(min=0) * legal, odds / odds.sum(1, keepdims=True).clip(min=1e-30)


def assert_like_plain(evaluator, game, seed, states, error):
    weights = weights_of(noisy_net(game.name, SMALL_CONV, seed))
    evaluator.load(weights)
    (q, prior), (values, wanted) = evaluator(states), plain_values(game, weights, states)
    assert q.dtype == prior.dtype == np.float32
    assert values.any()
    np.testing.assert_allclose(np.log1p(q) / 12, values, atol=error)
    np.testing.assert_allclose(prior, wanted, atol=error)


def test_the_recipes_net_has_the_published_size():
    net = load_config("2048-alphazero-classic", []).net
    weights = weights_of(make_net(GAME, net))
    assert sum(weight.size for weight in weights.values()) == 839_557
    check_weights(GAME, net, weights)


@pytest.mark.parametrize("name", ["2048", "2048-3x3"])
@pytest.mark.parametrize(
    ("backend", "error"),
    [("float32", 1e-5), ("bfloat16", 0.01), pytest.param("cuda", 0.003, marks=needs_gpu)],
)
def test_each_backend_follows_the_weights(name, backend, error):
    game = engine_game(name)
    evaluator = make_evaluator(game, SMALL_CONV, backend)
    for seed, count in enumerate([600, 5, 40]):
        assert_like_plain(evaluator, game, seed, some_states(name, count, seed), error)


@pytest.mark.parametrize("backend", ["float32", pytest.param("cuda", marks=needs_gpu)])
def test_a_finished_game_gets_zeros_and_the_largest_tiles_share_a_plane(backend):
    boards = ["2 4 2 4/4 2 4 2/2 4 2 4/4 2 4 2", "131072 65536 32768 0/0 0 0 0/0 0 0 0/0 0 0 0"]
    evaluator, states = (
        make_evaluator(GAME, SMALL_CONV, backend),
        batch_of([*map(GAME.parse, boards)]),
    )
    assert_like_plain(evaluator, GAME, 0, states, 0.003)
    assert not np.any(evaluator(states[:1]))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_with_one_size_of_pass_a_states_values_do_not_depend_on_its_batch(device):
    if device == "cuda":
        evaluator = CudaEvaluator(GAME, SMALL_CONV, [16])
    else:
        evaluator = TorchEvaluator(GAME, SMALL_CONV, [16], bfloat16=True)
    states = some_states(GAME.name, 37)
    assert_like_plain(evaluator, GAME, 0, states, 0.01)
    alone = np.concatenate([evaluator(state[None]) for state in states], axis=1)
    np.testing.assert_array_equal(alone, evaluator(states))
