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
_TINY = 1e-12
_FEWEST_MOVES = 100  # in a stage. One with fewer is pooled with those before it.


@dataclass(frozen=True)
class Spread:
    first_stages: list[float]  # of each pool of stages, ascending
    ending: list[list[float]]  # [pools, quantiles], where the game ends within the horizon
    lasting: list[list[float]]  # likewise
    usual_chances: list[float]  # [pools], of the moves in `ending`

    def quantiles(self, game: _engine.Game, states: States, chances: Numbers) -> Numbers:
        """[moves, quantiles], for each move's state and chance. They rise with the chance."""
        pools = np.searchsorted(self.first_stages[1:], stages(game, states)[0], side="right")
        ending, lasting, usual = (each[pools] for each in self._arrays)
        chances, count = chances[:, None].astype(float), lasting.shape[1]
        # The lower its chance, the sooner such a game ends.
        points = np.hstack([np.minimum(ending * chances / usual[:, None], lasting), lasting])
        order = points.argsort(1, kind="stable")
        masses = np.where(order >= count, chances, 1 - chances) / count
        knots = masses.cumsum(1) - masses / 2
        wanted = levels(count).clip(knots[:, :1], knots[:, -1:])
        # One call interpolates every row, when each has a range of levels to itself.
        rows, points = 2 * np.arange(len(pools))[:, None], np.take_along_axis(points, order, 1)
        return np.interp(rows + wanted, (rows + knots).ravel(), points.ravel())

    @cached_property
    def _arrays(self) -> list[Numbers]:
        return [np.array(each) for each in (self.ending, self.lasting, self.usual_chances)]


def fit_spread(
    game: _engine.Game, model: _engine.Model, horizon: int, count: int, games: int = GAMES
) -> Spread:
    columns = []
    for moves in greedy_games(game, model, games):
        last = moves["last"]
        kept = slice(None, None, 1 + len(moves) // (_KEPT_MOVES * int(last.sum())))
        lasted = points_to_come((~last).astype(np.float32), last)[kept]
        stage = stages(game, np.ascontiguousarray(moves["state"][kept]))[0].round()
        chances = moves["q"][kept].max(1)
        columns.append([stage, points_to_come(moves["reward"], last)[kept], lasted, chances])
    stage, points, lasted, chances = np.hstack(columns)
    ended = ((1 - 1 / horizon) ** lasted).clip(_TINY, 1 - _TINY)  # one less the chance's target

    found, sizes = np.unique(stage, return_counts=True)
    enough = found[(sizes >= _FEWEST_MOVES) | (found == found[0])]
    pools = np.searchsorted(enough, stage, side="right") - 1
    ending, lasting = (
        [_quantiles(points, weights, pools == pool, count) for pool in range(len(enough))]
        for weights in (ended, 1 - ended)
    )
    usual = np.bincount(pools, ended * chances) / np.bincount(pools, ended)
    return Spread((enough - 0.5).tolist(), ending, lasting, usual.clip(min=_TINY).tolist())


def _quantiles(points: Numbers, weights: Numbers, among: Flags, count: int) -> list[float]:
    found = np.quantile(points[among], levels(count), weights=weights[among], method="inverted_cdf")
    return [float(each) for each in found]
