"""Luck, calibration and risk, with a model that knows the dice game exactly."""

import numpy as np
import pytest
from support import dice

from chancezero.agents import Agent
from chancezero.evaluation.play import play
from chancezero.evaluation.statistics import summarise
from chancezero.functions import Afterstates
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import FunctionModel
from chancezero.quantiles import levels
from chancezero.searches.runner import Greedy, Random
from chancezero.traits import Traits

GAME = engine_game("dice")
COUNT = 200
FREE = [frozenset(box for box in dice.BOXES if mask >> box - 1 & 1) for mask in range(16)]
MEANS = np.array([dice.mean(dice.to_come(free)) for free in FREE])
QUANTILES = np.array([[dice.quantile(dice.to_come(f), at) for at in levels(COUNT)] for f in FREE])


def exact_values(afterstates: Afterstates):
    return MEANS[afterstates.cells[:, 0]]


class Exact(FunctionModel):
    traits = Traits("exact", quantiles=32)


@pytest.fixture
def spread(monkeypatch):
    """The model's quantiles, which a test may distort."""
    table = QUANTILES.astype(np.float32)

    def quantiles(self, states, wanted=None):
        cells, rewards, places = GAME.afterstates(states)
        found = np.zeros((4 * len(states), COUNT), np.float32)
        found[places] = table[cells[:, 0]] + rewards[:, None]
        return found.reshape(len(states), 4, COUNT)

    monkeypatch.setattr(LoadedModel, "quantiles", quantiles)
    return table


def results(search, games=10_000, **options):
    return play("dice", Agent(search, Exact(exact_values)), 0, range(games), **options).results


def test_with_exact_values_only_the_first_roll_is_left_of_the_luck(spread):
    played = results(Greedy(), games=300, with_luck=True)
    openings = [
        dice.mean(dice.after(dice.BOXES, r, dice.best_box(dice.BOXES, r))) for r in dice.FACES
    ]
    rolls = [GAME.replay(0, index, np.zeros(0, np.uint8))[0][0, 1] for index in range(300)]
    assert played["score"] - played["luck"] == pytest.approx(np.take(openings, np.array(rolls) - 1))


def test_luck_keeps_the_mean_of_an_agent_that_the_model_does_not_expect(spread):
    summary = summarise("dice", results(Random(), with_luck=True))
    adjusted = summary["luck_adjusted"]
    assert adjusted["mean"] == pytest.approx(3.5 * 10, abs=4 * adjusted["stderr"])
    assert adjusted["stderr"] < 0.7 * summary["stderr"]


def test_exact_quantiles_are_calibrated_and_shifted_ones_are_not(spread):
    # Two rolls are left, so results come in lumps of up to 1/9, which no decile can split exactly.
    assert summarise("dice", results(Greedy()))["calibration"]["worst_gap"] < 0.04
    spread += 3
    assert summarise("dice", results(Greedy()))["calibration"]["below_50"] > 0.6


@pytest.mark.parametrize("target", [30, 48])
def test_playing_for_a_target_nears_the_best_chance_of_it(spread, target):
    def reached(final):
        return final >= target

    best = dice.best_expectation(reached)
    for_mean, for_target = (
        reached(results(search)["score"]).mean()
        for search in (Greedy(), Greedy(risk="target", score=target))
    )
    assert for_target > for_mean
    assert for_target == pytest.approx(best, abs=0.015)


def test_playing_safe_lifts_the_worst_games_and_costs_the_mean(spread):
    usual, safe = (
        np.sort(results(search)["score"]) for search in (Greedy(), Greedy(risk="cvar", alpha=0.1))
    )
    assert safe[:1000].mean() > usual[:1000].mean()
    assert safe.mean() < usual.mean()


def test_a_game_played_for_risk_does_not_depend_on_the_others(spread):
    agent = Agent(Greedy(risk="cvar"), Exact(exact_values))
    whole, part = (play("dice", agent, 0, games).results for games in (range(600), range(500, 600)))
    assert whole[500:].tolist() == part.tolist()
