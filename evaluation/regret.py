"""How far finished games fell short of perfect play.

A move's regret is the best move's exact value less its own. Summed over a game, its expectation is
the mean score of perfect play less the agent's, and it has far less spread than the score.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from chancezero import _engine
from chancezero.arrays import Arrays
from chancezero.evaluation.luck import Replayed
from chancezero.exact.model import ExactModel

_TIE = 3e-7  # as a share of the value: what rounding to float32 can put between two equal moves


def regret_columns(game: _engine.Game, exact: ExactModel, games: Sequence[Replayed]) -> Arrays:
    """For each game: its `regret`; its `choices`, the moves that were not forced; how many of those
    were `optimal_moves`; and the mean score of `perfect` play, so that a summary needs no table."""
    states = np.concatenate([each.states[:-1] for each in games])
    actions = np.concatenate([each.actions for each in games])
    q = exact.load(game)(states)[0].astype(np.float64)  # an illegal move's 0 beats no legal one
    best = q.max(1)
    lost = best - q[np.arange(len(actions)), actions]
    optimal = lost <= _TIE * best
    chosen = game.legal_moves(states).sum(1) > 1
    owners = np.repeat(np.arange(len(games)), [len(each.actions) for each in games])
    return {
        "regret": np.bincount(owners, np.where(optimal, 0, lost)),
        "choices": np.bincount(owners, chosen).astype(np.uint32),
        "optimal_moves": np.bincount(owners, chosen & optimal).astype(np.uint32),
        "perfect": np.full(len(games), exact.solution().value),
    }
