"""Greedy play for something other than the mean of the final score."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from chancezero import _engine
from chancezero.arrays import Flags, Floats, Results, States
from chancezero.loaded import LoadedModel
from chancezero.quantiles import Numbers, chance_of_at_least, quantile_at

# The mean decides between moves whose utility is as good as equal: when the goal is safe, or lost.
_MEAN_WEIGHT = 1e-3


class Utility(Protocol):
    def __call__(self, finals: Numbers, legal: Flags, games: Results, scale: float) -> Numbers:
        """[games, actions] in points, from the final score's quantiles after each move."""


@dataclass
class TargetUtility:
    """The chance that the final score reaches `score`."""

    score: float

    def __call__(self, finals: Numbers, legal: Flags, games: Results, scale: float) -> Numbers:
        # Scores are whole numbers, so a quantile half a point short stands for one that reaches it.
        return scale * chance_of_at_least(finals, np.array(np.ceil(self.score) - 0.5))


@dataclass
class CvarUtility:
    """E[min(final, b)]. With b at the alpha-quantile, its maximum is that of the mean of the worst
    alpha of the games (Rockafellar and Uryasev). A game's b is set at its opening position."""

    alpha: float
    _bounds: dict[int, float] = field(default_factory=dict)  # by game

    def __call__(self, finals: Numbers, legal: Flags, games: Results, scale: float) -> Numbers:
        for row in np.flatnonzero(games["moves"] == 0):
            moves = finals[row, legal[row]]
            best = moves[moves.mean(1).argmax()]
            self._bounds[int(games["index"][row])] = float(quantile_at(best, self.alpha))
        bounds = np.array([self._bounds[index] for index in games["index"].tolist()])
        return np.asarray(np.minimum(finals, bounds[:, None, None]).mean(2))


def worth_of_moves(
    game: _engine.Game, model: LoadedModel, utility: Utility, states: States, games: Results
) -> Floats:
    """[states, actions]. `games` has each state's `index`, and its `score` and `moves` so far."""
    finals = model.quantiles(states) + games["score"][:, None, None]
    worth = utility(finals, game.legal_moves(states), games, game.value_scale)
    return np.asarray(worth + _MEAN_WEIGHT * finals.mean(2), np.float32)


def play_for_utility(
    game: _engine.Game, runner: _engine.Runner, model: LoadedModel, utility: Utility
) -> None:
    """The runner must not search, so that each leaf is its game's position."""
    while runner.playing:
        worth = worth_of_moves(game, model, utility, runner.ask(), runner.unfinished_games())
        runner.tell(worth, np.zeros_like(worth))
