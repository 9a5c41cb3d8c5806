"""By simulation, 95% intervals hold the true value about 95% of the time."""

import numpy as np
import pytest
from scipy import stats

from chancezero.agents import Agent
from chancezero.evaluation.curves import Curve, Reading
from chancezero.evaluation.intervals import (
    Interval,
    mean_interval,
    median_interval,
    paired_difference,
    rate_interval,
)
from chancezero.evaluation.play import play
from chancezero.models import BuiltinModel
from chancezero.searches.runner import Greedy

TRIALS = 1000  # so a coverage is known to 0.7 points


@pytest.fixture(scope="module")
def scores():
    """The population: real games of 2048, whose scores are skewed and come in humps."""
    return play("2048", Agent(Greedy(), BuiltinModel("heuristic")), 0, range(1500)).results["score"]


def coverage(interval_of, truth):
    noise = np.random.default_rng(0)
    intervals = [interval_of(noise) for _ in range(TRIALS)]
    share = np.mean([each.low <= truth <= each.high for each in intervals])
    print(f"coverage {share:.1%}")
    return share


@pytest.mark.parametrize(("games", "least"), [(20, 0.91), (200, 0.93)])
def test_means(scores, games, least):
    share = coverage(lambda noise: mean_interval(noise.choice(scores, (1, games))), scores.mean())
    assert least <= share <= 0.97


def test_medians(scores):
    share = coverage(lambda n: median_interval(n.choice(scores, (1, 100))), np.median(scores))
    assert 0.94 <= share <= 0.98  # order statistics come in steps, and round up


@pytest.mark.parametrize("rate", [0.03, 0.4])
def test_rates(rate):
    assert (
        0.93 <= coverage(lambda noise: rate_interval(noise.random((1, 200)) < rate), rate) <= 0.98
    )


def test_paired_differences(scores):
    def difference(noise):
        shared, first, second = noise.choice(scores, (3, 1, 50))
        return paired_difference(3 * shared + first + 500, 3 * shared + second)

    assert 0.93 <= coverage(difference, 500) <= 0.97


def runs_on_common_games(noise, games, between_runs):
    return games + noise.normal(0, between_runs, (3, 1)) + noise.normal(0, 10, (3, len(games)))


@pytest.mark.parametrize("between_runs", [0.5, 10])
def test_means_across_runs_count_both_the_runs_and_their_common_games(between_runs):
    def mean(noise):
        return mean_interval(runs_on_common_games(noise, noise.normal(0, 25, 100), between_runs))

    assert 0.91 <= coverage(mean, 0) <= 0.97


@pytest.mark.parametrize("between_runs", [0.5, 10])
def test_medians_across_runs_count_both_too(between_runs):
    def median(noise):
        return median_interval(runs_on_common_games(noise, noise.normal(0, 25, 100), between_runs))

    assert 0.92 <= coverage(median, 0) <= 0.99


@pytest.mark.parametrize("between_runs", [0.5, 10])
def test_rates_across_runs(between_runs):
    def rate(noise):
        games = noise.normal(0, 25, 100)
        return rate_interval(runs_on_common_games(noise, games, between_runs) > 0)

    assert 0.92 <= coverage(rate, 0.5) <= 0.98


def test_differences_across_runs():
    def difference(noise):
        games = noise.normal(0, 25, 100)
        return paired_difference(*(runs_on_common_games(noise, games, 4) for _ in "ab"))

    assert 0.93 <= coverage(difference, 0) <= 0.98


def test_the_correction_keeps_equal_agents_from_looking_different():
    noise = np.random.default_rng(0)

    def false_alarms(comparisons):
        alarms = 0
        for _ in range(300):
            agents = noise.normal(size=(6, 1, 30))
            best, worst = np.argmax(agents.mean((1, 2))), np.argmin(agents.mean((1, 2)))
            alarms += paired_difference(agents[best], agents[worst], comparisons).distinguishable
        return alarms / 300

    assert false_alarms(15) <= 0.06
    assert false_alarms(1) > 0.25


def test_one_run_a_side_is_scipys_paired_test_on_the_common_games(scores):
    first, second = scores[:40], scores[100:160]
    test = stats.ttest_rel(first, second[:40])
    found = paired_difference(first[None], second[None])
    assert (found.low, found.high, found.p_value) == pytest.approx(
        (*test.confidence_interval(), test.pvalue)
    )
    assert found.reversed().high == -found.low


def test_too_few_games_give_no_bounds_and_no_verdict():
    one = np.array([[5.0]])
    assert mean_interval(one) == median_interval(one) == Interval(5.0)
    assert not paired_difference(one, one + 100).distinguishable


def test_equal_games_are_not_distinguishable_and_a_rate_of_none_is_not_certain():
    games = np.arange(10.0)[None]
    assert not paired_difference(games, games).distinguishable
    assert rate_interval(games < 0).high > 0.2


def test_a_curve_of_runs_is_their_mean_where_all_have_readings():
    def run(offset, *times):
        return [Reading(time, 0, Interval(2.0 * time + offset)) for time in times]

    x, mean, margin = Curve("", [run(-1, 1, 3, 6), run(1, 2, 4, 8)]).along("seconds")
    assert (x.tolist(), mean.tolist()) == ([2, 4, 6], [4, 8, 12])
    assert margin == pytest.approx(stats.t.ppf(0.975, 1))
