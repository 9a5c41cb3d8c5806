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
_SPACING = 8  # of the moves that are kept of long games, since neighbours say the same
_LONG = 100  # moves
_TINY = 1e-12
_POOLED_MOVES = 3  # a game: stages are pooled until they have so many, and so draw on every game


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
        # The lower its chance, the sooner such a game ends.
        ending = np.minimum(ending * (chances / usual)[:, None], lasting)
        mixtures = [_mixture(*row) for row in zip(ending, lasting, chances.tolist(), strict=True)]
        return np.reshape(mixtures, lasting.shape)

    @cached_property
    def _arrays(self) -> list[Numbers]:
        return [np.array(each) for each in (self.ending, self.lasting, self.usual_chances)]


def _mixture(ending: Numbers, lasting: Numbers, chance: float) -> Numbers:
    """Mixes the two distribution functions, which are straight between their quantiles."""
    shares = np.r_[0, levels(len(lasting)), 1]
    # The slope parts equal quantiles, so that each function has an inverse.
    first, second = (np.pad(each, 1, "edge") + 1e-6 * shares for each in (ending, lasting))
    points = np.union1d(first, second)
    below = (1 - chance) * np.interp(points, first, shares)
    below += chance * np.interp(points, second, shares)
    return np.asarray(np.interp(shares[1:-1], below, points))


def fit_spread(
    game: _engine.Game, model: _engine.Model, horizon: int, count: int, games: int = GAMES
) -> Spread:
    columns: list[list[Numbers]] = []
    kept: slice | None = None
    for moves in greedy_games(game, model, games):
        last = moves["last"]
        # One spacing for all, or short games would count for more than long ones.
        kept = kept or slice(None, None, _SPACING if len(moves) > _LONG * last.sum() else 1)
        lasted = points_to_come((~last).astype(np.float32), last)[kept]
        stage = stages(game, np.ascontiguousarray(moves["state"][kept]))[0].round()
        chances = moves["q"][kept].max(1)
        columns.append([stage, points_to_come(moves["reward"], last)[kept], lasted, chances])
    stage, points, lasted, chances = np.hstack(columns)
    ended = ((1 - 1 / horizon) ** lasted).clip(_TINY, 1 - _TINY)  # one less the chance's target

    found, sizes = np.unique(stage, return_counts=True)
    earlier = sizes.cumsum() - sizes
    firsts = found[np.unique(earlier // (_POOLED_MOVES * games), return_index=True)[1]]
    pools = np.searchsorted(firsts, stage, side="right") - 1
    ending, lasting = (
        [_quantiles(points, weights, pools == pool, count) for pool in range(len(firsts))]
        for weights in (ended, 1 - ended)
    )
    usual = np.bincount(pools, ended * chances) / np.bincount(pools, ended)
    return Spread((firsts - 0.5).tolist(), ending, lasting, usual.clip(min=_TINY).tolist())


def _quantiles(points: Numbers, weights: Numbers, among: Flags, count: int) -> list[float]:
    found = np.quantile(points[among], levels(count), weights=weights[among], method="inverted_cdf")
    return [float(each) for each in found]
