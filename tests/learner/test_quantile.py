"""The quantile loss against values worked by hand, and the target against a plain one."""

import numpy as np
import pytest
import torch
from support.roles import noisy_net, some_states

from chancezero.configs.schema import AlgorithmConfig
from chancezero.games import engine_game
from chancezero.learner.losses import quantile_loss
from chancezero.learner.quantile import Quantile, sample_outcomes
from chancezero.nets.config import NetConfig
from chancezero.nets.evaluators import make_evaluator
from chancezero.nets.modules import weights_of

LINES = NetConfig(name="lines", widths=[16, 16], quantiles=4)


def test_the_loss_and_its_gradient_by_hand():
    quantiles = torch.tensor([[1.0, 4.0]], requires_grad=True)  # at the levels 1/4 and 3/4
    loss = quantile_loss(quantiles, torch.tensor([[0.0, 4.25]]), huber=0.5)
    # The errors are -1 and 3.25, then -4 and 0.25. Only the last is inside the threshold.
    terms = [
        3 / 4 * (1 - 0.25),
        1 / 4 * (3.25 - 0.25),
        1 / 4 * (4 - 0.25),
        3 / 4 * 0.25**2 / 2 / 0.5,
    ]
    assert loss.item() == pytest.approx(sum(terms) / 4)
    slopes = [(3 / 4 - 1 / 4) / 4, (1 / 4 - 3 / 4 * 0.25 / 0.5) / 4]
    assert torch.autograd.grad(loss, quantiles)[0].tolist() == [pytest.approx(slopes)]


@pytest.mark.parametrize(("huber", "expected"), [(0.25, [0, 0]), (1000, [100 / 28, 25])])
def test_a_small_threshold_gives_quantiles_and_a_large_one_expectiles(huber, expected):
    samples = torch.tensor([[0.0] * 9 + [100.0]])
    for offset, sign in ((-0.5, -1), (0.5, 1)):
        quantiles = (torch.tensor([expected]) + offset).requires_grad_()
        (slopes,) = torch.autograd.grad(quantile_loss(quantiles, samples, huber), quantiles)
        assert slopes.sign().tolist() == [[sign, sign]]


def test_outcomes_are_sampled_by_probability_from_their_own_parent():
    chances = [0.7, 0.2, 0.1]
    picks = sample_outcomes(np.tile(chances, 5000), 5000, 2, np.random.default_rng(0))
    assert (picks // 3 == np.arange(5000)[:, None]).all()
    for column in picks.T:
        assert np.bincount(column % 3) / 5000 == pytest.approx(chances, abs=0.03)


def targets_of(net, rows, **settings):
    evaluator = make_evaluator(net.game, net.config, "native" if net.config.native else "float32")
    evaluator.load(weights_of(net))
    algorithm = Quantile(AlgorithmConfig(name="quantile", **settings))
    rows = algorithm.targets(net.game, evaluator, rows, np.random.default_rng(0))
    return rows["mean"], rows["samples"]


def rows_after(moves):
    game = engine_game("take-it-easy")
    states = some_states(game.name, 3, moves=moves)
    return {"state": states, "action": game.legal_moves(states).argmax(1).astype(np.uint8)}


@pytest.mark.parametrize("net", [LINES, NetConfig("dense", [16], 4)], ids=lambda net: net.name)
@pytest.mark.parametrize("moves", [10, 17, 18])
def test_the_target_mixes_the_best_move_after_each_piece(net, moves):
    net, rows = noisy_net("take-it-easy", net), rows_after(moves)
    means, samples = targets_of(net, rows, shortlist=None)
    for row, (state, action) in enumerate(zip(rows["state"], rows["action"], strict=True)):
        best = []  # for each piece
        for following, _ in net.game.outcomes(net.game.apply(state.tobytes(), action)[0]):
            packed = np.frombuffer(following, np.uint8)[None]
            inputs, rewards, _ = net.encode(packed)
            options = []
            if len(inputs):
                quantiles = net.distribution(net.tensor(inputs)).quantiles.detach().numpy()
                options = np.sort(quantiles) + rewards[:, None]
            best.append(max(options, key=np.mean, default=np.zeros(4)))
        assert means[row] == pytest.approx(np.mean(best), abs=1e-3)
        for part in samples[row].reshape(-1, 4):
            assert any(np.allclose(part, each, atol=1e-3) for each in best)


def test_many_draws_are_mixed_into_the_room_of_two():
    net, rows = noisy_net("take-it-easy", LINES), rows_after(17)
    means, samples = targets_of(net, rows, shortlist=None, draws=200)
    many = {name: np.repeat(column, 500, axis=0) for name, column in rows.items()}
    pairs = targets_of(net, many, shortlist=None)[1].reshape(len(means), -1)
    below = (pairs[:, :, None] <= samples[:, None] + 1e-3).mean(1)
    above = (pairs[:, :, None] < samples[:, None] - 1e-3).mean(1)
    levels = (np.arange(8) + 0.5) / 8
    assert ((above - 0.12 < levels) & (levels < below + 0.12)).all()


@pytest.mark.parametrize("sampled", [0, 1, 5])
def test_only_rows_with_samples_train_the_quantiles(sampled):
    net, rows = noisy_net("take-it-easy", NetConfig("mlp", [16], 4)), rows_after(10)
    rows = {name: np.concatenate([column] * 2) for name, column in rows.items()}
    rows["mean"], rows["samples"] = np.zeros(6, np.float32), np.full((6, 8), np.nan, np.float32)
    rows["samples"][6 - sampled :] = 1000
    algorithm = Quantile(AlgorithmConfig("quantile", quantile_share=0.5))
    examples = algorithm.examples(net, rows)
    _, report = algorithm.loss(net, {name: net.tensor(each) for name, each in examples.items()})
    assert examples["samples"].shape == (3, 8)
    assert report["quantile_loss"].item() == pytest.approx(500 * bool(sampled), rel=0.1)


def test_a_shortlist_leaves_the_target_unbiased():
    net, rows = noisy_net("take-it-easy", LINES), rows_after(12)
    every = targets_of(net, rows, shortlist=None)[0]
    many = {name: np.concatenate([column] * 1000) for name, column in rows.items()}
    listed = targets_of(net, many, shortlist=1, quantile_share=0.001)[0].reshape(-1, 3)
    assert (listed.std(0) > 0.1).all()
    assert (np.abs(listed.mean(0) - every) < 4 * listed.std(0) / 1000**0.5).all()


def test_the_shortlist_holds_the_moves_whose_claims_score_most():
    game, states = engine_game("take-it-easy"), some_states("take-it-easy", 20, moves=7)
    scores = np.random.default_rng(0).normal(size=(20, 45)).astype(np.float32)
    totals = np.take_along_axis(scores, game.claims(states).reshape(20, -1), 1).reshape(20, 19, 3)
    ranked = np.argsort(np.where(game.legal_moves(states), totals.sum(2), -np.inf))
    listed = game.shortlist(states, np.arange(20), scores, 2, np.inf)
    assert np.nonzero(listed)[1].reshape(20, 2).tolist() == np.sort(ranked[:, -2:]).tolist()
    assert game.shortlist(states, np.arange(20), scores, 2, 0).argmax(1).tolist() == list(
        ranked[:, -1]
    )
