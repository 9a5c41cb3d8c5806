import numpy as np
import pytest

from chancezero.agents import Agent
from chancezero.evaluation.luck import Replayed
from chancezero.evaluation.play import play
from chancezero.evaluation.regret import regret_columns
from chancezero.evaluation.statistics import regret_summary
from chancezero.exact.model import ExactModel
from chancezero.games import engine_game
from chancezero.models import BuiltinModel
from chancezero.rules import Rules, Variant
from chancezero.searches.analysis import batch_of
from chancezero.searches.runner import Greedy, Random

SMALL = Variant("2048-2x2")
SHORT = Variant("2048-3x3", Rules(win_tile=32))
RANDOM = Agent(Random(), BuiltinModel("score"))


def results(variant, agent, indices, **options):
    return play(variant, agent, 0, indices, regret=ExactModel(variant), **options).results


@pytest.mark.parametrize("variant", [SMALL, SHORT], ids=str)
def test_perfect_play_has_none(variant):
    summary = regret_summary(results(variant, Agent(Greedy(), ExactModel(variant)), range(300)))
    assert (summary["mean"], summary["optimal_moves"], summary["share_of_perfect"]) == (0, 1, 1)


@pytest.mark.parametrize("variant", [SMALL, SHORT], ids=str)
def test_its_mean_is_what_the_score_lacks_of_perfect_play(variant):
    played = results(variant, RANDOM, range(5000))
    summary, total = regret_summary(played), played["score"] + played["regret"]
    error = total.std() / len(total) ** 0.5
    assert total.mean() == pytest.approx(summary["perfect_score"], abs=4 * error)
    assert summary["mean"] > 10 * error
    assert 0.25 < summary["optimal_moves"] < 0.95


def test_a_mistake_costs_its_difference_and_a_forced_move_is_no_choice():
    # The third board can only go down.
    game, exact = engine_game(SMALL), ExactModel(SMALL)
    states = batch_of([game.parse(board) for board in ("4 4/2 0", "4 4/2 0", "4 2/0 0", "2 4/4 2")])
    q = exact.load(game)(states)[0]
    best, worst = q[0].argmax(), np.where(q[0] > 0, q[0], np.inf).argmin()
    played = Replayed(0, states, np.array([best, worst, 0], np.uint8), np.zeros(3))
    columns = regret_columns(game, exact, [played])
    assert columns["regret"][0] == pytest.approx(q[0, best] - q[0, worst])
    assert (columns["choices"][0], columns["optimal_moves"][0]) == (2, 1)


def test_it_does_not_depend_on_how_games_are_split():
    parts = [results(SMALL, RANDOM, part, with_luck=True) for part in (range(1), range(1, 600))]
    whole = results(SMALL, RANDOM, range(600), with_luck=True)
    assert np.concatenate(parts).tolist() == whole.tolist()
    assert regret_summary(parts[0])["stderr"] is None
