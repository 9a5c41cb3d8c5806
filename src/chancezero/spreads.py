"""The quantiles of the points to come, for a model that knows only its chance of surviving.

A net cannot learn these by bootstrapping in a game of thousands of moves: the risk of one move is
far smaller than the gap between two quantiles, so each step rounds it away. The chance does add up
such risks. So the points to come are taken as a mixture, by that chance, of those in games that
last and those in games that end soon. Both are measured at each stage of the model's own games.
Internal.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chancezero import _engine
from chancezero.arrays import Flags, States, points_to_come
from chancezero.calibration import greedy_games, stages
from chancezero.quantiles import Numbers, levels

GAMES = 500  # a decile's level then has a standard error of at most 2.2 percentage points
_KEPT_MOVES = 500  # of a game, at most: its neighbouring moves say the same
_FEWEST_MOVES = 100  # in a stage. One with fewer is pooled with those before it.


@dataclass(frozen=True)
class Spread:
    first_stages: list[float]  # of each pool of stages, ascending
    ending: list[list[float]]  # [pools, quantiles], where the game ends within the horizon
    lasting: list[list[float]]  # likewise, and never below those

    def quantiles(self, game: _engine.Game, states: States, chances: Numbers) -> Numbers:
        """[moves, quantiles], for each move's state and chance. They rise with the chance."""
        pools = np.searchsorted(self.first_stages[1:], stages(game, states)[0], side="right")
        points, lasts = (each[pools] for each in self._knots)
        count = points.shape[1] // 2
        masses = np.where(lasts, chances[:, None], 1 - chances[:, None].astype(float)) / count
        # One call interpolates every row, when each has a range of levels to itself.
        rows = np.arange(len(pools))[:, None]
        knots = masses.cumsum(1) - masses / 2
        wanted = levels(count).clip(knots[:, :1], knots[:, -1:])
        return np.interp(2 * rows + wanted, (2 * rows + knots).ravel(), points.ravel())

    @cached_property
    def _knots(self) -> tuple[Numbers, Numbers]:
        """Both sets of quantiles in one order, and which of them are `lasting`."""
        both = np.hstack([self.ending, self.lasting])
        order = both.argsort(1, kind="stable")
        return np.take_along_axis(both, order, 1), order >= both.shape[1] // 2


def fit_spread(
    game: _engine.Game, model: _engine.Model, horizon: int, count: int, games: int = GAMES
) -> Spread:
    columns = []
    for moves in greedy_games(game, model, games):
        last = moves["last"]
        kept = slice(None, None, 1 + len(moves) // (_KEPT_MOVES * int(last.sum())))
        lasted = points_to_come((~last).astype(np.float32), last)[kept]
        stage = stages(game, np.ascontiguousarray(moves["state"][kept]))[0].round()
        columns.append([stage, points_to_come(moves["reward"], last)[kept], lasted])
    stage, points, lasted = np.hstack(columns)
    ended = (1 - 1 / horizon) ** lasted  # one less the target of the chance

    found, sizes = np.unique(stage, return_counts=True)
    enough = found[(sizes >= _FEWEST_MOVES) | (found == found[0])]
    pools = np.searchsorted(enough, stage, side="right") - 1
    ending, lasting = (
        np.array([_weighted(points, weights, pools == pool, count) for pool in range(len(enough))])
        for weights in (ended, 1 - ended)
    )
    return Spread((enough - 0.5).tolist(), ending.tolist(), np.maximum(ending, lasting).tolist())


def _weighted(points: Numbers, weights: Numbers, among: Flags, count: int) -> Numbers:
    some = weights[among].clip(min=np.finfo(float).tiny)
    return np.quantile(points[among], levels(count), weights=some, method="inverted_cdf")
