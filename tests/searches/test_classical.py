"""What all classical searches share: seeds, interrupts and refusals."""

import signal

import numpy as np
import pytest
from support.plain_search import analyse

from chancezero import _engine
from chancezero.agents import Agent
from chancezero.errors import UsageError
from chancezero.evaluation.play import play
from chancezero.games import engine_game
from chancezero.launch.evaluating.job import prepare_agent, run_evaluation
from chancezero.models import BuiltinModel, FunctionModel
from chancezero.rules import Rules, Variant
from chancezero.searches.depth import AlphaBeta, Expectimax, Minimax
from chancezero.searches.rollouts import MonteCarlo, Uct

AGENTS = [
    (Expectimax(3, width=2, max_empty=5), "eumr"),
    (Expectimax(leaves=300), "heuristic"),
    (Minimax(2), "score"),
    (AlphaBeta(3), "heuristic"),
    (MonteCarlo(5, horizon=10, measure="tiles"), "score"),
    (Uct(20), "score"),
    (Uct(20), "heuristic"),
]
OPEN_BOARD = "2 0 0 0/0 4 0 0/0 0 8 0/0 0 0 2"


@pytest.mark.parametrize(("search", "model"), AGENTS)
@pytest.mark.parametrize(
    "rules", [Rules(), Rules(four_probability=0.7, idle_moves=True, win_tile=64)]
)
def test_a_game_depends_on_the_seed_and_its_index_alone(search, model, rules):
    game, agent = Variant("2048-3x3", rules), Agent(search, BuiltinModel(model))
    together = play(game, agent, 7, range(4))
    alone = [play(game, agent, 7, range(index, index + 1)).results[0] for index in range(4)]
    assert together.results.tolist() == [result.tolist() for result in alone]
    assert together.results.tolist() != play(game, agent, 8, range(4)).results.tolist()

    _, rewards = engine_game(game).replay(7, int(together.best["index"]), together.best_actions)
    assert rewards.sum() == together.best["score"]


@pytest.mark.parametrize(
    "search",
    [
        Expectimax(1000),
        Expectimax(leaves=10**12),
        Minimax(1000),
        AlphaBeta(1000),
        MonteCarlo(10**6),
        Uct(10**6, horizon=None, threads=2),
    ],
)
def test_a_signal_ends_one_long_move(search):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            play("2048", Agent(search, BuiltinModel("score")), 0, range(1))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("search", [Expectimax(3), AlphaBeta(3)])
def test_an_error_in_a_python_model_reaches_the_caller(search):
    with pytest.raises(UsageError, match="gave nan"):
        analyse("2048", search, FunctionModel(lambda batch: [np.nan] * len(batch)), OPEN_BOARD)


@pytest.mark.parametrize(
    ("game", "search", "settings", "model", "message"),
    [
        ("2048", "expectimax", "depth=0", "score", "depth must be .* at least 1"),
        ("2048", "expectimax", "width=0", "score", "width must be .* at least 1"),
        ("2048", "expectimax", "time_ms=0", "score", "time_ms must be .* above 0"),
        ("2048", "expectimax", "cutoff=2", "score", "cutoff must be .* at most 1"),
        ("2048", "expectimax", "sims=4", "score", "unknown .*'sims'"),
        ("2048-3x3", "expectimax", "", None, "needs a model.*heuristic"),
        ("2048", "minimax", "width=4", "score", "unknown .*'width'"),
        ("2048", "alphabeta", "depth=0", "score", "depth must be .* at least 1"),
        ("2048", "monte-carlo", "rollouts=0", None, "rollouts must be .* at least 1"),
        ("2048", "monte-carlo", "measure=sum", None, "one of score, tiles"),
        ("2048", "monte-carlo", "", "heuristic", "no use for the model heuristic"),
        ("2048", "uct", "sims=2 threads=3", None, "threads=3 is more than sims=2"),
        ("2048", "uct", "", "eumr", "the model eumr gives 3.*`expectimax`"),
        ("2048", "mcts", "", "heuristic", "only ranks"),
        ("2048", "mcts", "", "eumr", "only ranks"),
        ("2048", "policy", "", "heuristic", "no policy"),
        ("take-it-easy", "greedy", "", "eumr", "take-it-easy has no model eumr.*heuristic"),
        ("take-it-easy", "monte-carlo", "measure=tiles", None, "no tiles to sum"),
        ("dice", "greedy", "", "heuristic", "dice has no model heuristic"),
        ("dice", "expectimax", "max_empty=2", "score", "max_empty counts cells"),
    ],
)
def test_a_mistake_is_named(game, search, settings, model, message):
    with pytest.raises(UsageError, match=message):
        prepare_agent(game, search, settings.split(), model)


def test_luck_refuses_a_model_that_ranks():
    with pytest.raises(UsageError, match="only ranks"):
        run_evaluation("2048", "greedy", [], "eumr", games=1, seed=0, cpus=1, gpus=0, luck=True)


def test_a_finished_game_has_no_analysis():
    with pytest.raises(UsageError, match="the game is over"):
        analyse("2048-2x2", Expectimax(), "score", "2 4/4 2")


@pytest.mark.parametrize(
    "options",
    [
        _engine.DepthOptions(depth=-1),
        _engine.DepthOptions(depth=2, width=0),
        _engine.DepthOptions(depth=2, seconds=float("nan")),
        _engine.AlphaBetaOptions(depth=0),
        _engine.MonteCarloOptions(rollouts=0, horizon=None, tile_sum=False),
        _engine.UctOptions(simulations=9, exploration=1, horizon=0, threads=1, rollouts=True),
        _engine.UctOptions(simulations=9, exploration=1, horizon=9, threads=0, rollouts=True),
    ],
)
def test_the_engine_checks_the_options_too(options):
    game = engine_game("2048")
    with pytest.raises(ValueError, match="out of range"):
        game.play(options, game.score_model(), 0, 0, 1)
