"""`analyse`, which every search has, and the count of evaluations."""

import numpy as np
import pytest
from support.roles import noisy_net, random_model, some_states

from chancezero.agents import SEARCHES, Agent
from chancezero.errors import UsageError
from chancezero.evaluation.play import play
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import BuiltinModel, FunctionModel, NetModel
from chancezero.nets.config import NetConfig
from chancezero.nets.modules import weights_of
from chancezero.searches.analysis import batch_of
from chancezero.searches.depth import AlphaBeta, Expectimax, Minimax
from chancezero.searches.rollouts import MonteCarlo, Uct
from chancezero.searches.runner import Greedy, Mcts, Policy, Random

GAME = "2048-3x3"
NET, SCORE = random_model(GAME), BuiltinModel("score")
AGENTS = [
    (Random(), SCORE),
    (Greedy(), BuiltinModel("eumr")),
    (Policy(), NET),
    (Mcts(24), NET),
    (Expectimax(3, width=2), NET),
    (Expectimax(leaves=300), BuiltinModel("heuristic")),
    (Minimax(3), NET),
    (AlphaBeta(3), NET),
    (MonteCarlo(40), SCORE),
    (Uct(100, threads=2), SCORE),
]
FIELDS = ("values", "preference", "best", "action", "depth", "cut_short")


def analysed(game, search, model, states, **options):
    rules = engine_game(game)
    return search.analyse(rules, LoadedModel(rules, model), states, **options)


def quantile_model(game, name):
    config = NetConfig(name, [32, 32], quantiles=9)
    return NetModel(game, config, weights_of(noisy_net(game, config)))


def test_every_search_is_tried_here():
    assert {search.name for search, _ in AGENTS} == set(SEARCHES)


@pytest.mark.parametrize(("search", "model"), AGENTS)
def test_an_answer_depends_on_neither_the_batch_nor_a_generous_limit(search, model):
    over = batch_of([engine_game(GAME).parse("2 4 2/4 2 4/2 4 2")])
    states = np.concatenate([some_states(GAME, 12, moves=20), over])
    together = analysed(GAME, search, model, states, seed=3)
    backwards = analysed(GAME, search, model, states[::-1], seed=3, seconds=1e5)
    for name in FIELDS:
        np.testing.assert_array_equal(getattr(together, name), getattr(backwards, name)[::-1])
    assert together.action[-1] == -1
    assert together.best[np.arange(12), together.action[:-1]].all()
    assert not (together.best & ~together.legal).any()
    assert not together.values[~together.legal].any()
    assert len(analysed(GAME, search, model, states[:0]).action) == 0


@pytest.mark.parametrize(
    "search",
    [
        Mcts(10**6),
        Expectimax(1000),
        Expectimax(leaves=10**12),
        Minimax(1000),
        AlphaBeta(1000),
        MonteCarlo(10**6),
        Uct(10**6, horizon=None, threads=2),
    ],
)
@pytest.mark.parametrize("seconds", [0, 0.02])
def test_a_limit_ends_a_long_search_with_a_value_for_every_move(search, seconds):
    board = engine_game("2048").parse("2 2 0 0/2 4 0 0/0 0 8 0/0 0 0 2")
    found = analysed("2048", search, SCORE, batch_of([board] * 2), seconds=seconds)
    assert found.cut_short.all()
    assert (found.q >= 4).all()


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf")])
def test_a_bad_limit_is_named(seconds):
    with pytest.raises(UsageError, match="the time limit is"):
        analysed(GAME, Greedy(), SCORE, some_states(GAME, 1), seconds=seconds)


@pytest.mark.parametrize(
    ("game", "search", "model"),
    [
        (GAME, Greedy(), NET),
        (GAME, Greedy(), BuiltinModel("eumr")),
        (GAME, Policy(), NET),
        (GAME, Expectimax(2), NET),
        ("take-it-easy", Mcts(1, endgame=4), random_model("take-it-easy")),
        (GAME, Greedy("target", score=400), quantile_model(GAME, "mlp")),
        (GAME, Greedy("cvar", alpha=0.3), quantile_model(GAME, "mlp")),
    ],
)
def test_the_best_moves_are_those_that_it_plays(game, search, model):
    played = play(game, Agent(search, model), 5, range(1))
    states, rewards = engine_game(game).replay(5, 0, played.best_actions)
    scores, opening = np.cumsum(rewards) - rewards, states[0].tobytes()
    found = analysed(game, search, model, states[:-1], scores=scores, opening=opening)
    assert found.best[np.arange(len(rewards)), played.best_actions].all()
    assert found.best.sum() < 0.7 * found.legal.sum()


def test_mcts_finds_the_exact_values_of_a_small_game():
    states = batch_of([engine_game("dice").parse(f". . . . | {roll}") for roll in range(1, 7)])
    exact = analysed("dice", Expectimax(10), SCORE, states)
    assert analysed("dice", Mcts(1, endgame=4), SCORE, states).q == pytest.approx(exact.q)
    searched = analysed("dice", Mcts(20_000, exploration=30, endgame=0), SCORE, states)
    assert searched.q.max(1) == pytest.approx(exact.q.max(1), rel=0.01)
    assert (searched.depth >= 4).all()


def test_the_seed_breaks_ties_evenly():
    states = batch_of([engine_game(GAME).parse("0 0 0/0 2 0/0 0 0")])
    moves = [analysed(GAME, Random(), SCORE, states, seed=seed).action[0] for seed in range(400)]
    assert np.bincount(moves) == pytest.approx([100] * 4, abs=40)


def test_monte_carlo_gives_the_samples_behind_its_values():
    found = analysed(GAME, MonteCarlo(50), SCORE, some_states(GAME, 3, moves=10))
    for each in (found[0], found[2]):
        assert {len(samples) for samples in each.samples.values()} == {50}
        means = {name: samples.mean() for name, samples in each.samples.items()}
        assert means == pytest.approx(each.q)


@pytest.mark.parametrize("search", [Greedy(), Mcts(8), Expectimax(2), AlphaBeta(2)])
def test_the_evaluations_are_the_states_that_the_model_got(search, monkeypatch):
    rules, states = engine_game(GAME), []
    score = rules.score_model()
    counting = rules.python_model(lambda batch: states.append(len(batch)) or score(batch))
    monkeypatch.setattr(LoadedModel, "engine", counting)
    played = play(GAME, Agent(search, FunctionModel(len)), 0, range(2))
    assert played.results["evaluations"].sum() == sum(states)


def test_random_play_needs_no_evaluations_and_a_rollout_counts_as_one():
    assert play(GAME, Agent(Random(), SCORE), 0, range(5)).results["evaluations"].sum() == 0
    played = play(GAME, Agent(MonteCarlo(3), SCORE), 0, range(1))
    moves = engine_game(GAME).legal_moves(engine_game(GAME).replay(0, 0, played.best_actions)[0])
    assert played.results["evaluations"].sum() == 3 * moves[moves.sum(1) > 1].sum()
