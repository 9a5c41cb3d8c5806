"""`tree=classic` with other models, and other searches with the classic net."""

import numpy as np
import pytest
from support.roles import SMALL_CONV, noisy_net, random_model, some_states

from chancezero.agents import make_agent
from chancezero.errors import UsageError
from chancezero.evaluation.play import play
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import BuiltinModel, NetModel, open_model
from chancezero.nets.modules import weights_of
from chancezero.rules import Variant
from chancezero.searches.depth import AlphaBeta, Expectimax, Minimax
from chancezero.searches.rollouts import MonteCarlo, Uct
from chancezero.searches.runner import Greedy, Mcts, Policy, Random
from chancezero.viewer.default_agent import default_search

SMALL = "2048-2x2"
CLASSIC = Mcts(sims=6, tree="classic")


def conv_model(game=SMALL):
    return NetModel(game, SMALL_CONV, weights_of(noisy_net(game, SMALL_CONV)))


def scores(game, search, model, games):
    return play(game, make_agent(game, search, model), 0, games).results["score"]


@pytest.mark.parametrize(
    "search",
    [Random(), Policy(), Mcts(sims=6), CLASSIC, Expectimax(), Minimax(), AlphaBeta(), Uct(sims=4)],
)
def test_a_search_plays_the_classic_net_the_same_however_games_are_split(search):
    together = scores(SMALL, search, conv_model(), range(3))
    assert together.any()
    assert together[2:].tolist() == scores(SMALL, search, conv_model(), range(2, 3)).tolist()


@pytest.mark.parametrize(
    "search",
    [Greedy(), Mcts(sims=1), Expectimax(depth=1), Expectimax(max_empty=2), AlphaBeta(depth=1)],
)
def test_a_search_that_needs_the_values_of_moves_says_so(search):
    with pytest.raises(UsageError, match=r"values only the state\. Use `policy`"):
        make_agent(SMALL, search, conv_model())


def test_other_refusals():
    with pytest.raises(UsageError, match="no use for a conv net"):
        make_agent(SMALL, MonteCarlo(), conv_model())
    with pytest.raises(UsageError, match="only ranks"):
        make_agent("2048", CLASSIC, BuiltinModel("heuristic"))
    with pytest.raises(UsageError, match="Leave out exploration"):
        Mcts(tree="classic", exploration=2)


def test_without_simulations_it_is_the_policy_of_a_net_of_states_and_greedy_for_others():
    once, games = Mcts(sims=1, tree="classic"), range(20)
    for search, model in ((Policy(), conv_model()), (Greedy(), random_model(SMALL))):
        assert (
            scores(SMALL, once, model, games).tolist()
            == scores(SMALL, search, model, games).tolist()
        )


def test_with_exact_values_it_plays_far_better_than_chance():
    exact, games = open_model("exact", SMALL), range(500)
    searched = scores(SMALL, Mcts(sims=200, tree="classic"), exact, games)
    assert searched.mean() > 1.15 * scores(SMALL, Random(), exact, games).mean()


def test_in_a_game_of_known_length_it_solves_the_end_too():
    game, score = engine_game("take-it-easy"), BuiltinModel("score")
    assert scores(game.name, CLASSIC, score, range(20)).any()
    model, states = LoadedModel(game, score), some_states(game.name, 8, moves=16)
    classic, default = (each.analyse(game, model, states) for each in (CLASSIC, Mcts()))
    np.testing.assert_array_equal(classic.q, default.q)


def test_an_analysis_chooses_by_visits_and_not_by_values():
    game, states = engine_game("2048"), some_states("2048", 64)
    found = Mcts(sims=24, tree="classic").analyse(
        game, LoadedModel(game, conv_model("2048")), states
    )
    assert found.legal[np.arange(len(states)), found.action].all()
    assert (found.action != found.q.argmax(1)).any()
    assert found.depth.max() > 1


@pytest.mark.parametrize(("seconds", "kind"), [(0, Policy), (0.003, Policy), (0.3, Mcts)])
def test_the_viewers_default_search_suits_the_classic_net(seconds, kind):
    search = default_search(Variant(SMALL), conv_model(), seconds)
    assert isinstance(make_agent(SMALL, search, conv_model()).search, kind)
