"""The classic recipe's targets and loss, and that its loop learns."""

import numpy as np
import pytest
import torch
from support.loop import learn
from support.roles import CLASSIC, SMALL_CONV, noisy_net

from chancezero import _engine
from chancezero.agents import make_agent
from chancezero.configs.loading import load_config
from chancezero.errors import UsageError
from chancezero.evaluation.play import play
from chancezero.games import engine_game
from chancezero.searches.runner import Policy

GAME = engine_game("2048-2x2")


def self_play(full_share=1.0, **workload):
    options = _engine.SearchOptions(simulations=9, full_share=full_share, classic=True)
    runner = GAME.runner(options, seed=0, slots=4, **workload)
    runner.run(GAME.score_model(), 600)
    return runner.take_trajectories(), runner.take_played()[0]


def test_the_value_target_is_the_log_of_the_points_to_the_games_end():
    trajectories, results = self_play(whole_games=True)
    rows = CLASSIC.rows(trajectories)
    games = np.split(trajectories[0]["reward"], np.cumsum(results["moves"]))[:-1]
    assert len(games) > 4
    assert [game.sum() for game in games] == results["score"].tolist()
    futures = [game[move:].sum() for game in games for move in range(len(game))]
    np.testing.assert_allclose(rows["value"], np.log1p(futures) / 12, rtol=1e-6)


def test_moves_whose_game_goes_on_are_left_out():
    trajectories, _ = self_play(chunk=5)
    kept = [np.flatnonzero(each["last"]).max(initial=-1) + 1 for each in trajectories]
    assert 0 < sum(kept) < trajectories.size
    states = np.concatenate([each["state"][:n] for each, n in zip(trajectories, kept, strict=True)])
    np.testing.assert_array_equal(CLASSIC.rows(trajectories)["state"], states)


def test_the_policy_target_is_a_full_searchs_share_of_visits():
    trajectories, _ = self_play(0.5, whole_games=True)
    (moves,), policy = trajectories, CLASSIC.rows(trajectories)["policy"]
    assert 0 < moves["full"].mean() < 1
    np.testing.assert_allclose(policy, moves["visits"] / 8 * moves["full"][:, None])


def test_a_teachers_move_is_a_hard_label():
    games = {
        "state": np.zeros((2, 16), np.uint8),
        "action": np.array([3, 0], np.uint8),
        "future": np.array([np.expm1(6), 0], np.float32),
        "q": np.ones((2, 4), np.float32),
    }
    rows = CLASSIC.teacher_rows(games)
    assert rows["policy"].tolist() == [[0, 0, 0, 1], [1, 0, 0, 0]]
    assert rows["value"].tolist() == pytest.approx([0.5, 0])


def test_the_loss_is_a_square_and_a_cross_entropy_over_the_legal_moves():
    rows = CLASSIC.rows(self_play(whole_games=True)[0])
    net = noisy_net(GAME.name, SMALL_CONV)
    with torch.no_grad():
        net.head.weight.zero_()
        net.head.bias.fill_(0.25)
    examples = {name: torch.from_numpy(each) for name, each in CLASSIC.examples(net, rows).items()}
    loss, report = CLASSIC.loss(net, examples)
    squares = np.mean((rows["value"] - 0.25) ** 2)
    entropy = np.log(GAME.legal_moves(rows["state"]).sum(1)[rows["policy"].any(1)]).mean()
    assert report["value_loss"].item() == pytest.approx(squares, rel=1e-4)
    assert loss.item() == pytest.approx(squares + entropy, rel=1e-4)


def test_self_play_teaches_the_policy_from_nothing():
    small = ["net.widths=[16,32]", "self_play.games=128", "learner.batch=64", "search.sims=32"]
    quick = ["learner.steps_per_publish=4", "learner.learning_rate=0.005"]
    config = load_config("2048-alphazero-classic", [f"game={GAME.name}", *small, *quick])
    before, after = (
        play(GAME.name, make_agent(GAME.name, Policy(), learn(config, turns)), 0, range(1000))
        for turns in (0, 40)
    )
    assert before.results["score"].mean() < 55 < after.results["score"].mean()  # perfect is 67


@pytest.mark.parametrize(
    ("recipe", "overrides", "words"),
    [
        ("2048-alphazero-classic", ["game=take-it-easy"], "no square of cells"),
        ("2048-alphazero-classic", ["net.name=mlp"], "only work together"),
        ("2048-alphazero-classic", ["net.quantiles=8"], "no quantiles"),
        ("2048-alphazero-classic", ["search.temperature=1"], "most visited"),
        ("2048-alphazero-classic", ["search.exploration=1"], "fixed constant"),
        ("2048-alphazero-classic", ["search.full_share=0"], "policy from searches"),
        ("2048-alphazero-classic", ["search.tree=default", "search.full_share=0.5"], "cheap_sims"),
        ("2048-alphazero", ["net.name=conv", "net.horizon=null"], "only work together"),
        ("2048-alphazero", ["search.tree=classic"], "leave out rewards"),
    ],
)
def test_parts_that_do_not_fit_are_refused(recipe, overrides, words):
    with pytest.raises(UsageError, match=words):
        load_config(recipe, overrides)
