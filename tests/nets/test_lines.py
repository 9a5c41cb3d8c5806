import numpy as np
import pytest
import torch
from support.roles import needs_gpu, noisy_net, some_states

from chancezero.agents import Agent
from chancezero.evaluation.play import play
from chancezero.games import engine_game
from chancezero.models import NetModel
from chancezero.nets.config import NetConfig, check_weights
from chancezero.nets.evaluators import make_evaluator, native_model
from chancezero.nets.modules import weights_of
from chancezero.searches.runner import Greedy

GAME = engine_game("take-it-easy")
NET = NetConfig(name="lines", widths=[48, 48, 48], quantiles=8)
STATES = np.concatenate([some_states(GAME.name, 5, moves=moves) for moves in range(19)])


@pytest.mark.parametrize(
    ("backend", "error"),
    [("float32", 1e-5), ("bfloat16", 0.02), pytest.param("cuda", 0.02, marks=needs_gpu)],
)
@pytest.mark.parametrize("net", [NET, NetConfig("lines", [16])], ids=["blocks", "none"])
def test_the_engine_and_pytorch_agree(net, backend, error):
    weights = weights_of(noisy_net(GAME.name, net))
    check_weights(GAME, net, weights)
    evaluator = make_evaluator(GAME, net, backend)
    evaluator.load(weights)
    (q, prior), (native_q, native_prior) = (
        evaluator(STATES),
        native_model(GAME, net, weights)(STATES),
    )
    np.testing.assert_allclose(q, native_q, atol=error * native_q.max())
    np.testing.assert_allclose(prior, native_prior, atol=20 * error)


def test_a_state_has_the_same_values_alone_in_a_batch_and_upside_down():
    model = native_model(GAME, NET, weights_of(noisy_net(GAME.name, NET)))
    q = model(STATES)[0]
    assert [model(state[None])[0][0].tolist() for state in STATES] == q.tolist()
    turned = np.hstack([STATES[:, 18::-1], STATES[:, 19:]])
    np.testing.assert_allclose(model(turned)[0][:, ::-1], q, rtol=1e-5, atol=1e-4)


def test_nothing_is_to_come_after_the_last_move():
    last = STATES[-5:]
    _, rewards, _ = GAME.encode_moves(last)
    evaluator = make_evaluator(GAME, NET, "float32")
    evaluator.load(weights_of(noisy_net(GAME.name, NET)))
    quantiles, _ = evaluator.move_distributions(last, GAME.legal_moves(last).argmax(1).astype("u1"))
    assert (quantiles == rewards[:, None]).all()


@pytest.mark.parametrize("name", ["lines", "mlp", "dense"])
def test_the_mean_of_the_quantiles_is_the_value(name):
    config = NetConfig(name, [16, 16], quantiles=8)
    net = noisy_net(GAME.name, config)
    check_weights(GAME, config, weights_of(net))
    inputs = torch.from_numpy(net.encode(STATES)[0])
    values, quantiles, _ = net.distribution(inputs)
    assert quantiles.std(1).max() > 0.1
    torch.testing.assert_close(quantiles.mean(1), values, atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(net(inputs)[0], values)


def test_a_token_by_hand():
    # Line 0-2 has two 9s. Line 0-7 has a 7, and line 0-18 an 8. The 2 on line 1-12 meets a 6.
    state = GAME.parse("9-7-8 9-2-3 . . 1-6-8" + " ." * 14 + " | 5-6-4")
    wanted = np.arange(19)[None] == 11
    tokens = GAME.encode_tokens(np.frombuffer(state, np.uint8)[None], wanted)[0].reshape(15, -1)
    points, links = tokens[:, -4:-1], tokens[:, -1]
    assert points[0].tolist() == [0, 0, 27]
    assert points[3].tolist() == [4, 20, 36]  # still open to 1, 5 and 9
    assert not tokens[6].any()
    assert links[0] == 1 << 7 | 1 << 14  # the lines that cross it at space 2


def test_the_embedding_kernel_has_the_gradient_of_pytorchs_own(monkeypatch):
    net, inputs = noisy_net(GAME.name, NET), torch.from_numpy(GAME.encode_tokens(STATES)[0])
    (through_kernels,) = torch.autograd.grad(net(inputs)[0].mean(), net.embedding)
    monkeypatch.setattr(net, "kernels", False)
    (plain,) = torch.autograd.grad(net(inputs)[0].mean(), net.embedding)
    assert plain.any()
    torch.testing.assert_close(through_kernels, plain, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("search", [Greedy(risk="target", score=100), Greedy(risk="cvar")])
def test_risk_changes_a_nets_games_and_no_game_depends_on_another(search):
    model = NetModel(GAME.name, NET, weights_of(noisy_net(GAME.name, NET)))
    whole, part = (
        play(GAME.name, Agent(search, model), 0, g).results for g in (range(9), range(6, 9))
    )
    assert whole[6:].tolist() == part.tolist()
    usual = play(GAME.name, Agent(Greedy(), model), 0, range(9)).results
    assert whole["milestones"].tolist() != usual["milestones"].tolist()


@pytest.mark.parametrize("backend", ["bfloat16", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("net", [NET, NetConfig("dense", [64], 8)], ids=lambda net: net.name)
def test_bfloat16_picks_moves_as_good_as_float32s(net, backend):
    exact, rounded = (make_evaluator(GAME, net, each) for each in ("float32", backend))
    for evaluator in (exact, rounded):
        evaluator.load(weights_of(noisy_net(GAME.name, net)))
    q, found = (
        np.where(GAME.legal_moves(STATES), each(STATES)[0], -np.inf) for each in (exact, rounded)
    )
    assert (q.max(1) - q[np.arange(len(q)), found.argmax(1)]).mean() < 0.02
