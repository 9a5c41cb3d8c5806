"""The model `exact`, against a plain solver and the published value."""

import pickle
import signal
from functools import cache

import numpy as np
import pytest
from support.plain_search import analyse

from chancezero import _engine
from chancezero.agents import Agent
from chancezero.errors import UsageError
from chancezero.evaluation.play import play
from chancezero.exact import solving
from chancezero.exact.model import ExactModel
from chancezero.games import engine_game
from chancezero.launch.evaluating.job import prepare_agent
from chancezero.rules import Rules, Variant
from chancezero.searches.analysis import batch_of
from chancezero.searches.runner import Greedy

SMALL = Variant("2048-2x2")
VARIANTS = [
    SMALL,
    Variant("2048-2x2", Rules(four_probability=0.7, idle_moves=True)),
    Variant("2048-2x2", Rules(four_probability=0, start_tiles=[64, 2, 2])),
    Variant("2048-2x2", Rules(four_probability=1, win_tile=16)),
    Variant("2048-3x3", Rules(win_tile=8, four_probability=0)),
]


def plain_solver(game):
    """A state's q by action, from nothing but the rules."""

    @cache
    def after_value(afterstate):
        outcomes = game.outcomes(afterstate)
        return sum(chance * max(q(state).values(), default=0) for state, chance in outcomes)

    @cache
    def q(state):
        moves = {a: game.apply(state, a) for a in range(4) if game.legal(state) >> a & 1}
        return {action: reward + after_value(after) for action, (after, reward) in moves.items()}

    return q


def check_values(variant, states):
    game = engine_game(variant)
    q = plain_solver(game)
    expected = [[q(state).get(action, 0) for action in range(4)] for state in states]
    found, _ = ExactModel(variant).load(game)(batch_of(states))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_the_start_of_2x2_has_its_published_value():
    assert ExactModel(SMALL).solution().value == pytest.approx(66.964149457, abs=1e-9)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_the_values_are_those_of_a_plain_solver(variant):
    game = engine_game(variant)
    runner = game.runner(
        _engine.SearchOptions(choice=_engine.Choice.RANDOM), seed=0, slots=1, chunk=300
    )
    runner.run(game.score_model(), 301)
    check_values(variant, [state.tobytes() for state in runner.take_trajectories()["state"][0]])


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_perfect_play_scores_the_value_of_the_start(variant):
    model = ExactModel(variant)
    scores = play(variant, Agent(Greedy(), model), 0, range(20_000)).results["score"]
    error = scores.std() / len(scores) ** 0.5
    assert scores.mean() == pytest.approx(model.solution().value, abs=4 * error + 1e-9)


@pytest.mark.parametrize("variant", VARIANTS[:-1], ids=str)
def test_a_board_that_no_game_reaches_is_solved_when_asked_for(variant):
    boards = ["2 0/0 0", "16 0/0 16", "64 0/0 2", "1024 1024/2 0", "2 4/4 2", "0 64/2 0"]
    empty = bytes(16)
    check_values(variant, [empty, *map(engine_game(variant).parse, boards)])


def test_a_board_that_is_out_of_reach_is_named():
    with pytest.raises(UsageError, match="no game of 2048-2x2 comes near 65536 0/0 2"):
        analyse(SMALL, Greedy(), ExactModel(SMALL), "65536 0/0 2")


@pytest.mark.parametrize("game", ["2048", "take-it-easy"])
def test_a_large_game_is_refused(game):
    with pytest.raises(UsageError, match=f"no solution of {game}.*2048-2x2 and 2048-3x3"):
        prepare_agent(game, "greedy", [], "exact")


def test_rules_or_memory_that_make_it_too_large_are_named(monkeypatch):
    with pytest.raises(UsageError, match=r"too large to solve.*65536.*smaller rules.start_tiles"):
        ExactModel(Variant("2048-2x2", Rules(start_tiles=[65536]))).solution()
    monkeypatch.setattr(solving, "free_memory", lambda: 12_000)
    with pytest.raises(UsageError, match=r"more than 1000 afterstates.*Free some memory"):
        ExactModel(Variant("2048-3x3")).solution()


def test_an_agent_plays_perfectly_under_the_rules_given():
    variant, agent = prepare_agent("2048-2x2", "greedy", ["rules.four_probability=0.5"], "exact")
    assert agent.model.variant == variant != SMALL
    with pytest.raises(ValueError, match="is not a solution of"):
        play(SMALL, agent, 0, range(1))


def test_a_pickled_model_carries_its_solution(monkeypatch, tmp_path):
    pickled = pickle.dumps(ExactModel(SMALL))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delattr(_engine, "solve")
    assert play(SMALL, Agent(Greedy(), pickle.loads(pickled)), 0, range(5)).best["score"] > 0
    assert list(tmp_path.iterdir()) == []


def test_a_signal_ends_the_solving():
    def interrupt(*_):
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            ExactModel(Variant("2048-3x3")).solution()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_is_shown_on_standard_error(terminal, capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    solving.solve(VARIANTS[-1], quiet=True)
    assert capsys.readouterr() == ("", "")
    solving.solve(VARIANTS[-1])
    shown = capsys.readouterr()
    assert (shown.out, "Solving 2048-3x3" in shown.err, "100%" in shown.err) == ("", True, terminal)


@pytest.mark.parametrize("starts", [[], [0, 1], [0, 70, 67], [0] * 40_000 + [67]])
def test_the_engine_refuses_layers_that_do_not_fit(starts):
    entries = ExactModel(SMALL).solution().entries
    with pytest.raises(ValueError, match="do not fit"):
        _engine.exact_model(engine_game(SMALL), np.array(starts, np.uint32), entries)
