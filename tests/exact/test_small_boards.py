"""Every agent and trainer on the boards that are solved, judged by regret. 3x3 stops at a small
tile, since the whole of it takes seconds to solve."""

import numpy as np
import pytest
from support.loop import learn
from support.roles import random_model

from chancezero.agents import SEARCHES, Agent, make_agent
from chancezero.configs.loading import load_config
from chancezero.errors import UsageError
from chancezero.evaluation.play import play
from chancezero.evaluation.statistics import regret_summary
from chancezero.exact.model import ExactModel
from chancezero.learner.ntuple import TableLearner
from chancezero.models import BuiltinModel, open_model
from chancezero.ntuple.model import TableModel
from chancezero.rules import Rules, Variant
from chancezero.searches.depth import Expectimax
from chancezero.searches.runner import Greedy, Policy, Random

SMALL, SHORT = Variant("2048-2x2"), Variant("2048-3x3", Rules(win_tile=32))
PERFECT = {variant.name: ExactModel(variant) for variant in (SMALL, SHORT)}
LOOP = ["self_play.games=256", "learner.batch=256", "learner.steps_per_publish=4"]
LOOP += ["learner.learning_rate=0.01", "net.widths=64,32"]


def regret(variant, search, model, games=2000):
    agent = make_agent(variant, search, model)
    return regret_summary(
        play(variant, agent, 1, range(games), regret=PERFECT[variant.name]).results
    )


@pytest.mark.parametrize("variant", [SMALL, SHORT], ids=lambda variant: variant.name)
def test_every_search_plays_with_every_model_that_suits_it(variant):
    names = ("score", "heuristic", "eumr", "exact")
    models = {name: open_model(name, variant.name) for name in names}
    refused = set()
    for name, model in {**models, "net": random_model(variant.name)}.items():
        for search in SEARCHES.values():
            try:
                found = regret(variant, search(), model, games=3)
            except UsageError:
                refused.add((search.name, name))
            else:
                assert 0 <= found["mean"] < found["perfect_score"]
    assert refused == {
        *(("policy", name) for name in names),
        *(("monte-carlo", name) for name in ("heuristic", "eumr", "exact", "net")),
        *[("mcts", "heuristic"), ("mcts", "eumr"), ("uct", "eumr")],
    }


@pytest.mark.parametrize("variant", [SMALL, SHORT], ids=lambda variant: variant.name)
def test_a_full_search_over_exact_values_stays_perfect(variant):
    assert regret(variant, Expectimax(3), PERFECT[variant.name], 20)["mean"] < 1e-3


@pytest.mark.parametrize("name", ["heuristic", "eumr"])
@pytest.mark.parametrize("game", PERFECT)
def test_a_written_out_model_beats_random_play(game, name):
    """By score and under the usual rules: these hurry to a winning tile, which forgoes points."""
    agents = Agent(Random(), BuiltinModel("score")), Agent(Expectimax(2), BuiltinModel(name))
    random, found = (play(game, agent, 0, range(300)).results["score"].mean() for agent in agents)
    assert found > 1.3 * random


def test_the_alphazero_loop_learns_2x2_almost_perfectly():
    """Without a search, which on this board can play perfectly with an untrained net."""
    options = ["game=2048-2x2", *LOOP, "search.full_share=0.25", "self_play.chunk=8"]
    config = load_config("2048-3x3-alphazero", options)
    untrained, trained = learn(config, turns=0), learn(config, turns=100)
    assert regret(SMALL, Greedy(), untrained)["mean"] > 10
    assert regret(SMALL, Policy(), untrained)["mean"] > 10
    assert regret(SMALL, Greedy(), trained)["mean"] < 0.2
    assert regret(SMALL, Greedy(), trained)["optimal_moves"] > 0.99
    assert regret(SMALL, Policy(), trained)["mean"] < 1


def test_the_quantile_loop_learns_2x2():
    model = learn(load_config("quantile", ["game=2048-2x2", *LOOP]), turns=100)
    assert regret(SMALL, Greedy(), model)["share_of_perfect"] > 0.98


@pytest.mark.parametrize("variant", [SMALL, SHORT], ids=lambda variant: variant.name)
def test_the_recipe_for_tables_learns(variant):
    points = ["ntuple.horizon=null"] if variant.rules.win_tile else []
    config = load_config("2048-ntuple", [f"game={variant.name}", "ntuple.patterns=quads", *points])
    learner = TableLearner(variant, config.ntuple, 0.5, 1, np.random.SeedSequence(1))
    for rate in (1.0, 0.1):
        learner.train(60, rate, games=10_000)
    table = TableModel(variant.name, config.ntuple.layout(variant.name), learner.read_weights(0))
    random = regret(variant, Random(), BuiltinModel("score"))["mean"]
    assert regret(variant, Greedy(), table)["mean"] < 0.5 * random
