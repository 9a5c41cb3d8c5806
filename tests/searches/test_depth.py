"""Expectimax, minimax and alpha-beta, against plain versions of them."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support.plain_search import PlainSearch, analyse, eumr, rows_of
from support.roles import SMALL_NET, noisy_net

import chancezero
from chancezero.agents import Agent
from chancezero.evaluation.play import play
from chancezero.games import all_actions, engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import BuiltinModel, FunctionModel, NetModel
from chancezero.nets.modules import weights_of
from chancezero.rules import Rules, Variant
from chancezero.searches.depth import AlphaBeta, Expectimax, Minimax
from chancezero.searches.runner import Greedy

MIDGAME = "256 128 32 8/4 16 64 2/2 8 0 0/0 4 0 2"
NEARLY_LOST = "2 4 8 16/32 64 128 256/4 8 16 32/2 4 0 8"


def late_position(name, moves_left, seed):
    """As text, so many moves before the end of a random game."""
    game, rng = chancezero.make_game(name), random.Random(seed)
    states = [game.start(seed)]
    while actions := game.actions(states[-1]):
        afterstate, _ = game.apply(states[-1], rng.choice(actions))
        states += rng.choices(*zip(*game.outcomes(afterstate), strict=True))
    return game.format(states[max(0, len(states) - 1 - moves_left)])


def model_named(game, name):
    if name == "net":
        net = replace(SMALL_NET, quantiles=2)  # whose values are shown without a calibration
        return NetModel(game, net, weights_of(noisy_net(game, net)))
    if name == "function":
        return FunctionModel(lambda batch: batch.cells @ np.arange(batch.cells.shape[1]) - 100.0)
    return BuiltinModel(name)


def plain_search(name, model, **options):
    game, rules = chancezero.make_game(name), engine_game(name)
    if model.traits.parts:

        def parts(state, action):
            return eumr(rows_of(game, game.apply(state, action)[0]))

        return PlainSearch(game, parts, ranks=True, final=lambda state: (0, 0, 0), **options)

    native, actions = LoadedModel(rules, model).engine, all_actions(rules)

    @cache
    def q(state):
        return native(np.frombuffer(state._packed, np.uint8)[None])[0][0].tolist()

    def leaf(state, action):
        return (q(state)[actions.index(action)],)

    return PlainSearch(game, leaf, ranks=not model.traits.points, **options)


def assert_same_values(found, expected):
    assert list(found.values) == list(expected)
    for action, parts in expected.items():
        assert found.values[action] == pytest.approx(tuple(map(float, parts)), rel=1e-9, abs=0)


# The game, the moves left in a random game of it, the depth, and the model.
CASES = [
    *[("2048", 12, depth, model) for depth in (1, 2) for model in ("score", "heuristic", "eumr")],
    *[("2048", 6, 3, model) for model in ("score", "heuristic", "eumr", "net", "function")],
    *[("2048-3x3", 5, 3, model) for model in ("heuristic", "eumr")],
    *[("2048-2x2", 5, 4, model) for model in ("score", "heuristic", "eumr")],
    *[("take-it-easy", 9, 2, model) for model in ("score", "heuristic", "net", "function")],
    *[("take-it-easy", 3, 3, model) for model in ("score", "heuristic")],
    ("dice", 4, 3, "score"),
]


@pytest.mark.parametrize(("name", "moves_left", "depth", "model_name"), CASES)
def test_the_values_are_those_of_a_plain_search(name, moves_left, depth, model_name):
    model = model_named(name, model_name)
    for seed in range(2):
        text = late_position(name, moves_left, seed)
        state = chancezero.make_game(name).parse(text)

        expected = plain_search(name, model).values(state, depth)
        found = analyse(name, Expectimax(depth), model, text)
        assert_same_values(found, expected)
        assert max(expected, key=expected.get) in found.best

        expected = plain_search(name, model, worst_draw=True).values(state, depth)
        best = [action for action, value in expected.items() if value == max(expected.values())]
        for search in (Minimax(depth), AlphaBeta(depth)):
            found = analyse(name, search, model, text)
            assert_same_values(found, expected)
            assert found.best == best


def test_a_search_past_the_end_of_the_game_is_perfect_play():
    # With nothing left to guess, a model that ranks by the final score agrees with one that counts.
    text = late_position("take-it-easy", 3, seed=5)
    counted = analyse("take-it-easy", Expectimax(50), "score", text)
    ranked = analyse("take-it-easy", Expectimax(50), "heuristic", text)
    made = [ranked.values[action][0] - value for action, (value,) in counted.values.items()]
    assert made == pytest.approx([round(made[0])] * 3, abs=1e-4)
    assert counted.depth == 4

    # A 2x2 start is worth 66.964149457: two tiles, each a 2 or a 4, side by side or diagonal.
    total = 0
    for first, second, chance in [(2, 2, 0.81), (2, 4, 0.18), (4, 4, 0.01)]:
        for board, share in [(f"{first} {second}/0 0", 2 / 3), (f"{first} 0/0 {second}", 1 / 3)]:
            values = analyse("2048-2x2", Expectimax(100), "score", board).values
            total += chance * share * max(values.values())[0]
    assert total == pytest.approx(66.964149457, abs=1e-8)


def test_transpositions_are_searched_once():
    plain = plain_search("2048", BuiltinModel("score"))
    plain.values(plain.game.parse(MIDGAME), 3)
    assert analyse("2048", Expectimax(3), "score", MIDGAME).nodes < 0.8 * plain.nodes

    plain.nodes = 0
    plain.values(plain.game.parse(MIDGAME), 2)
    assert analyse("2048", Expectimax(2), "score", MIDGAME).nodes == plain.nodes


@pytest.mark.parametrize("model", ["score", "heuristic", "eumr"])
def test_alphabeta_visits_fewer_nodes_than_minimax(model):
    for depth in (3, 5):
        full = analyse("2048", Minimax(depth), model, MIDGAME)
        pruned = analyse("2048", AlphaBeta(depth), model, MIDGAME)
        assert pruned.values == full.values
        assert pruned.nodes < full.nodes


def test_the_cutoff_values_unlikely_states_without_searching_them():
    plain = plain_search("2048", BuiltinModel("heuristic"), cutoff=0.05)  # the 4s
    found = analyse("2048", Expectimax(3, cutoff=0.05), "heuristic", MIDGAME)
    assert_same_values(found, plain.values(plain.game.parse(MIDGAME), 3))
    assert found.nodes < 0.7 * analyse("2048", Expectimax(3), "heuristic", MIDGAME).nodes


def test_sampled_draws_are_few_and_unbiased():
    exact = analyse("2048", Expectimax(2), "score", MIDGAME)
    runs = [analyse("2048", Expectimax(2, width=3), "score", MIDGAME, seed) for seed in range(400)]
    assert max(run.leaves for run in runs) == 3 * len(exact.values)
    for action, (value,) in exact.values.items():
        samples = np.array([run.values[action][0] for run in runs])
        assert abs(samples.mean() - value) <= 4 * samples.std() / 20 + 1e-9
    assert len({tuple(run.values.values()) for run in runs}) > 1
    assert analyse("2048", Expectimax(2, width=30), "score", MIDGAME).values == exact.values


def test_max_empty_searches_only_a_crowded_board():
    greedy, deep = (analyse("2048", Expectimax(depth), "heuristic", MIDGAME) for depth in (1, 3))
    assert analyse("2048", Expectimax(3, max_empty=3), "heuristic", MIDGAME) == greedy
    assert analyse("2048", Expectimax(3, max_empty=4), "heuristic", MIDGAME) == deep


def test_a_budget_sets_the_depth():
    found = [analyse("2048", Expectimax(leaves=n), "heuristic", MIDGAME) for n in (1e3, 1e4, 1e5)]
    assert found[0].depth < found[1].depth < found[2].depth
    assert found[2].leaves < 1e5
    assert analyse("2048", Expectimax(3, leaves=10**9), "heuristic", MIDGAME).depth == 3

    many_large_tiles = "4096 2048 1024 512/4 16 64 256/2 8 0 0/0 4 0 2"
    hard = analyse("2048", Expectimax(leaves=10**4), "heuristic", many_large_tiles)
    assert hard.leaves > 2 * found[1].leaves


def test_a_time_limit_ends_a_search_that_has_no_other_end():
    assert analyse("2048", Expectimax(time_ms=1e-6), "heuristic", MIDGAME).depth == 1
    assert 1 <= analyse("2048", Expectimax(time_ms=20), "score", MIDGAME).depth < 30
    generous = analyse("2048", Expectimax(3, time_ms=1e8), "score", MIDGAME)
    assert generous.values == analyse("2048", Expectimax(3), "score", MIDGAME).values


def test_a_python_model_gets_large_batches():
    sizes = []

    def function(batch):
        sizes.append(len(batch))
        return np.zeros(len(batch))

    analyse("2048", Expectimax(4), FunctionModel(function), MIDGAME)
    assert np.mean(sizes) > 2000


@pytest.mark.parametrize("model", ["heuristic", "eumr"])
def test_a_model_that_ranks_takes_a_loss_for_the_worst_and_a_win_for_the_best(model):
    values = analyse("2048", Minimax(2), model, NEARLY_LOST).values
    assert set(min(values.values())) == {0}
    assert max(values.values())[0] > 0

    to_win = Variant("2048", Rules(win_tile=512))
    for search in (Expectimax(2), Expectimax(3), AlphaBeta(2)):
        found = analyse(to_win, search, model, "256 256 8 2/2 4 16 4/0 0 0 0/0 0 0 0")
        assert {"left", "right"} <= set(found.best)


def test_depth_one_is_greedy_and_depth_pays():
    def mean(search):
        agent = Agent(search, BuiltinModel("heuristic"))
        return play("2048-3x3", agent, 0, range(300)).results["score"].mean()

    greedy = mean(Greedy())
    assert mean(Expectimax(1)) == pytest.approx(greedy, rel=0.1)
    assert mean(Expectimax(2)) > 1.3 * greedy


@pytest.mark.parametrize("name", ["2048-3x3", "take-it-easy"])
def test_alphabeta_plays_the_games_of_minimax(name):
    full, pruned = (
        play(name, Agent(search, BuiltinModel("heuristic")), 0, range(3))
        for search in (Minimax(2), AlphaBeta(2))
    )
    games = ["index", "score", "moves", "milestones"]
    assert full.results[games].tolist() == pruned.results[games].tolist()
    assert pruned.results["evaluations"].sum() < full.results["evaluations"].sum()
