"""95% confidence intervals, for one agent and for the difference between two.

A sample is an array [runs, games]: models that differ only by their training seed, all on the same
games. Most have one run. Importing SciPy takes a second, so workers and training leave this alone.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import stats

LEVEL = 0.95

Sample: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Interval:
    """The bounds are None where there are too few games to give any."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def bounds(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)


@dataclass(frozen=True)
class Difference(Interval):
    p_value: float | None = None  # corrected, as the bounds are

    @property
    def distinguishable(self) -> bool:
        return self.p_value is not None and self.p_value < 1 - LEVEL

    def reversed(self) -> Difference:
        low, high = (None if bound is None else -bound for bound in (self.high, self.low))
        return Difference(-self.value, low, high, self.p_value)


def mean_interval(sample: Sample) -> Interval:
    """Student's t. With several runs it is an interval for the mean of all runs of that recipe."""
    found = _contrast([_Side.of(sample)], 1)
    return Interval(found.value, found.low, found.high)


def median_interval(sample: Sample) -> Interval:
    """Between two order statistics, which assumes no shape and needs six games. Of several runs,
    the mean of their medians."""
    if len(sample) > 1:
        return _median_across_runs(sample)
    median, ranks = float(np.median(sample)), _ranks_around_median(sample.size)
    return Interval(median, *map(float, np.sort(sample[0])[ranks]))


@cache
def _ranks_around_median(games: int) -> list[int]:
    """Those of the interval's ends, or none for too few games."""
    ends: Any = stats.quantile_test(np.arange(games, dtype=float)).confidence_interval(LEVEL)
    return [] if np.isnan(ends.low + ends.high) else [int(ends.low), int(ends.high)]


def rate_interval(reached: Sample) -> Interval:
    """Wilson's, which keeps its width at 0 and 1. Of several runs, at least their mean's."""
    count = int(np.count_nonzero(reached))
    low, high = _wilson(count, reached.size)
    if len(reached) > 1 and (across := mean_interval(reached).bounds):
        low, high = max(0.0, min(low, across[0])), min(1.0, max(high, across[1]))
    return Interval(count / reached.size, low, high)


def paired_difference(first: Sample, second: Sample, comparisons: int = 1) -> Difference:
    """The first's mean less the second's, on the games that both played. By Bonferroni's
    correction, that many such intervals all hold at once with a chance of 95% or more."""
    games = min(first.shape[1], second.shape[1])
    return _contrast([_Side.of(first[:, :games]), _Side.of(second[:, :games])], comparisons)


def across_runs(values: Sample) -> tuple[Sample, Sample]:
    """Of an array [runs, points] with at least two runs: each point's mean, and its margin."""
    runs = len(values)
    return values.mean(0), _t_quantile(runs - 1) * values.std(0, ddof=1) / np.sqrt(runs)


def interval_of(mean: float, stderr: float | None, games: int) -> Interval:
    """Student's t, from a summary of one run's games."""
    if stderr is None:
        return Interval(mean)
    margin = stderr * _t_quantile(games - 1)
    return Interval(mean, mean - margin, mean + margin)


@lru_cache(maxsize=1024)
def _t_quantile(freedom: int) -> float:
    return float(stats.t.ppf((1 + LEVEL) / 2, freedom))


@lru_cache(maxsize=4096)
def _wilson(count: int, trials: int) -> tuple[float, float]:
    low, high = stats.binomtest(count, trials).proportion_ci(LEVEL, method="wilson")
    return float(low), float(high)


def _median_across_runs(sample: Sample) -> Interval:
    """A median's error is nearly that of a mean: of each game's side of it, times a constant
    (Bahadur, 1966). So `mean_interval` can count both the runs and the games that they share."""
    medians = np.median(sample, axis=1, keepdims=True)
    bounds = [median_interval(run[None]).bounds for run in sample]
    if None in bounds:
        return Interval(float(medians.mean()))
    error = np.mean([high - low for low, high in filter(None, bounds)]) / 2
    error /= stats.norm.ppf((1 + LEVEL) / 2)
    sides = np.sign(sample - medians)
    sides -= sides.mean(1, keepdims=True)
    return mean_interval(medians + sides * (error * sample.shape[1] ** 0.5))


@dataclass(frozen=True)
class _Side:
    """A sample as a run's effect, plus a game's, plus noise: two-way random effects."""

    by_game: NDArray[np.float64]  # the mean over the runs
    runs: int
    between_runs: float  # the variance of the runs' means, over `runs`
    noise: float  # the part of the variance of `by_game` that `between_runs` holds already

    @classmethod
    def of(cls, sample: Sample) -> _Side:
        runs, games = sample.shape
        by_game = sample.mean(0, dtype=np.float64)
        if runs == 1 or games == 1:
            return cls(by_game, runs, 0.0, 0.0)
        residuals = sum(float(np.var(run - by_game, ddof=1)) for run in sample) / (runs - 1)
        between = float(sample.mean(1, dtype=np.float64).var(ddof=1))
        return cls(by_game, runs, between / runs, residuals / runs)


def _contrast(sides: list[_Side], comparisons: int) -> Difference:
    """With one run a side this is the t test, paired if there are two sides."""
    by_game = sides[0].by_game - (sides[1].by_game if len(sides) > 1 else 0)
    value, games = float(by_game.mean()), len(by_game)
    if games == 1:
        return Difference(value)
    shared = max(0.0, float(by_game.var(ddof=1)) - sum(side.noise for side in sides)) / games
    parts = [(shared, games - 1), *((s.between_runs, s.runs - 1) for s in sides if s.runs > 1)]
    variance = sum(part for part, _ in parts)
    if not variance:
        return Difference(value, value, value, float(value == 0))
    freedom = 1 / sum((part / variance) ** 2 / count for part, count in parts)  # Satterthwaite
    error = variance**0.5
    margin = error * float(stats.t.isf((1 - LEVEL) / 2 / comparisons, freedom))
    p_value = min(1.0, 2 * comparisons * float(stats.t.sf(abs(value) / error, freedom)))
    return Difference(value, value - margin, value + margin, p_value)
