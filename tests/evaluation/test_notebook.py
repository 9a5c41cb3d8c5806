"""`load_model`, `Agent` and `play`, as a notebook uses them."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from support import dice
from support.roles import random_model

import chancezero
from chancezero.agents import Agent
from chancezero.evaluation.play import play
from chancezero.models import BuiltinModel, save_model
from chancezero.searches.runner import Mcts

GAME = chancezero.make_game("2048-2x2")
STATE = GAME.parse("2 2/4 0")
SCORE = chancezero.load_model("score", GAME)


def test_values_are_points_and_nan_where_illegal():
    expected = {"down": 0, "up": np.nan, "left": 4, "right": 4}
    row = [expected[name] for name in GAME.action_names]
    np.testing.assert_equal(SCORE.values([STATE]), [row])
    assert SCORE.values([]).shape == (0, 4)


@pytest.mark.parametrize(
    ("search", "options"), [("greedy", {}), ("mcts", {"sims": 8}), ("expectimax", {"depth": 2})]
)
def test_play_gives_each_move_in_order_with_the_q_that_chose_it(search, options):
    model = chancezero.load_model("exact", "2048-2x2")
    data = chancezero.play(chancezero.Agent(search, model, **options), games=40, seed=3)
    assert list(np.unique(data["game"])) == list(range(40))
    assert (np.diff(data["game"]) >= 0).all()
    chosen = data["q"][np.arange(len(data["q"])), data["action"]]
    np.testing.assert_allclose(chosen, np.nanmax(data["q"], 1), rtol=1e-5)
    np.testing.assert_allclose(data["q"], model.values(data["state"]), rtol=1e-4, atol=1e-4)
    rewards = SCORE.values(list(data["state"]))[np.arange(len(chosen)), data["action"]]
    np.testing.assert_equal(rewards, data["reward"])


def test_play_plays_the_games_of_an_evaluation():
    data = chancezero.play(chancezero.Agent("mcts", SCORE, sims=8), games=50, seed=2)
    scores = play(GAME.name, Agent(Mcts(sims=8), BuiltinModel("score")), 2, range(50)).results
    np.testing.assert_equal(np.bincount(data["game"], data["reward"]), scores["score"])


def test_a_search_reaches_the_optimum_of_the_dice_game():
    data = chancezero.play(chancezero.Agent("expectimax", "score", game="dice", depth=4), games=300)
    first = np.nanmax(data["q"][::4], 1)
    assert first.mean() == pytest.approx(dice.mean(dice.to_come(dice.BOXES)), abs=1)


def test_an_agent_acts_by_name_and_a_random_one_varies():
    assert chancezero.Agent("greedy", SCORE).act(STATE) in ("left", "right")
    agent = chancezero.Agent("random", game=GAME)
    assert {agent.act(STATE) for _ in range(40)} == set(GAME.actions(STATE))


def test_a_file_names_its_game_and_a_games_rules_are_kept(tmp_path):
    save_model(tmp_path / "model.safetensors", random_model(GAME.name))
    model = chancezero.load_model(tmp_path)
    copy = pickle.loads(pickle.dumps(chancezero.Agent("greedy", model))).model
    np.testing.assert_equal(copy.values([STATE]), model.values([STATE]))
    short = chancezero.make_game(GAME.name, {"win_tile": 8})
    agent = chancezero.Agent("greedy", chancezero.load_model(tmp_path, short))
    assert chancezero.play(agent, 20)["state"].max() == 2  # no tile above a 4 before the end


def test_a_net_comes_out_as_a_module_and_an_agent_plays_step_by_step():
    import torch

    model = chancezero.load_model(random_model(GAME.name), GAME)
    assert isinstance(model.to_torch(), torch.nn.Module)
    agent, state, rng = chancezero.Agent("mcts", model, sims=4), STATE, np.random.default_rng(0)
    score = 0
    while GAME.actions(state):
        state, reward = GAME.step(state, agent.act(state), rng)
        score += reward
    assert score >= 4
    assert np.isnan(model.values([state])).all()


def test_it_needs_neither_ray_nor_torch():
    script = """
import sys, chancezero
model = chancezero.load_model("pretrained", game="take-it-easy")
data = chancezero.play(chancezero.Agent("mcts", model, sims=2), games=2)
assert model.values(data["state"]).shape == data["q"].shape == (38, 19)
assert not {"ray", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: chancezero.load_model("pretrained"), "the game is missing"),
        (lambda: chancezero.load_model("pretraned"), "Did you mean 'pretrained'"),
        (lambda: chancezero.load_model(3, "2048"), "3 is no model"),
        (lambda: chancezero.load_model(None, "2048"), "None is no model"),
        (lambda: chancezero.load_model("math:pi", "2048"), "is no model"),
        (lambda: chancezero.load_model("score", 4096), "game"),
        (lambda: chancezero.load_model("score", "2048", rules=[1]), "Give a dictionary"),
        (SCORE.to_torch, "only a net"),
        (lambda: SCORE.values(STATE), "a list of states"),
        (lambda: SCORE.values(["2 2/4 0"]), "expected a State"),
        (lambda: SCORE.values(np.zeros((2, 3), np.uint8)), "no states of 2048-2x2"),
        (lambda: SCORE.values(np.zeros((2, 16))), "no states of 2048-2x2"),
        (lambda: chancezero.Agent(SCORE), "is no search"),
        (lambda: chancezero.Agent("mtcs", SCORE), "Did you mean 'mcts'"),
        (lambda: chancezero.Agent("mcts", SCORE, sim=3), "Did you mean 'sims'"),
        (lambda: chancezero.Agent(Mcts(), SCORE, sims=3), "made already"),
        (lambda: chancezero.Agent("mcts", SCORE, game="2048"), "not of 2048"),
        (lambda: chancezero.Agent("greedy", SCORE).act(GAME.parse("2 4/8 16")), "game is over"),
        (lambda: chancezero.play("greedy"), "is no agent"),
        (lambda: chancezero.play(chancezero.Agent("greedy", SCORE), games=0), "games is 0"),
        (lambda: chancezero.evaluate("2048", lambda s: "left"), "subclass chancezero.Search"),
        (lambda: chancezero.evaluate("2048"), "is no search"),
        (lambda: chancezero.evaluate("2048", "greedy", SCORE), "not of 2048"),
        (lambda: chancezero.evaluate(GAME, chancezero.Agent("greedy", SCORE), SCORE), "its own"),
        (lambda: chancezero.evaluate("2048", "greedy", address=6379), "address is 6379"),
        (lambda: chancezero.train(3), "config is 3"),
        (lambda: chancezero.train("2048-alphazero", [3]), "overrides"),
        (lambda: chancezero.train("2048-alphazero", run=3), "run is 3"),
    ],
)
def test_a_wrong_argument_says_what_to_do(call, cause):
    with pytest.raises(chancezero.UsageError, match=cause):
        call()
