"""The exact distribution of the points to come, a few moves from the end of a game."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from chancezero import _engine
from chancezero.arrays import States
from chancezero.quantiles import Numbers
from chancezero.searches.analysis import batch_of

Indices: TypeAlias = NDArray[np.int64]


def chances_of_moves(game: _engine.Game, state: bytes) -> dict[int, dict[float, float]]:
    """For each legal action: the chance of each sum of points, under the best play after it."""
    _, actions, (moves, points, chances) = _lines_of_play(game, batch_of([state]))
    found = {}
    for move, action in enumerate(actions.tolist()):
        sums, which = np.unique(points[moves == move], return_inverse=True)
        shares = np.bincount(which, chances[moves == move])
        found[action] = dict(zip(sums.tolist(), shares.tolist(), strict=True))
    return found


def _lines_of_play(
    game: _engine.Game, states: States
) -> tuple[Indices, Indices, tuple[Indices, Numbers, Numbers]]:
    """Each legal move's state and action. Then for each way that the game can end under the best
    play: the move that it starts with, its points and its chance."""
    _, rewards, places = game.afterstates(states)
    rows, actions = np.divmod(places, len(game.action_names))
    following, parents, odds = game.successors(states[rows], actions.astype(np.uint8))
    starts = np.flatnonzero(~game.legal_moves(following).any(1))  # the draws that end the game
    points, chances = np.zeros(len(starts)), np.ones(len(starts))
    if len(starts) < len(following):
        draws, _, (moves, later, shares) = _lines_of_play(game, following)
        ranked = np.lexsort((-np.bincount(moves, later * shares), draws))
        kept = np.isin(moves, ranked[np.unique(draws[ranked], return_index=True)[1]])
        starts = np.append(starts, draws[moves[kept]])
        points, chances = np.append(points, later[kept]), np.append(chances, shares[kept])
    moves = parents[starts]
    return rows, actions, (moves, rewards[moves] + points, odds[starts] * chances)
