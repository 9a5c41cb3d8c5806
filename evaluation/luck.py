"""What a model says of finished games: how lucky each was, and whether it saw the result coming."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from chancezero import _engine
from chancezero.arrays import Actions, Floats, States, one_hot
from chancezero.loaded import LoadedModel
from chancezero.quantiles import Numbers, quantile_at

_CALIBRATION_MOVES = 9  # or half of a game that is known to be shorter
_MOVES_AT_ONCE = 1024
_SAMPLES = 16


@dataclass(frozen=True)
class Replayed:
    index: int
    states: States  # one more than the actions
    actions: Actions
    rewards: Floats

    @classmethod
    def of(cls, game: _engine.Game, seed: int, index: int, actions: Actions) -> Replayed:
        states, rewards = game.replay(seed, index, actions)
        return cls(index, states, actions, rewards)


def best_values(game: _engine.Game, q: Callable[[States], Numbers], states: States) -> Numbers:
    """Each state's best `q`, and 0 where the game is over."""
    legal = game.legal_moves(states)
    return np.where(legal.any(1), np.where(legal, q(states), -np.inf).max(1), 0)


def draw_luck(
    game: _engine.Game,
    q: Callable[[States], Numbers],
    before: States,
    actions: Actions,
    after: States,
    seeds: Sequence[int],
) -> Numbers:
    """For each move, the value of the draw that came, less the mean of all that could. Its
    expectation is 0 whatever `q` is. Draws that cannot be listed are sampled, by `seeds`."""
    if game.lists_outcomes:
        states, parents, probabilities = game.successors(before, actions)
        weights = (states == after[parents]).all(1) - probabilities
        return np.asarray(np.bincount(parents, weights * best_values(game, q, states)), np.float64)
    moves = zip(before[:, None], actions[:, None], seeds, strict=True)
    samples = [game.successors(state, action, _SAMPLES, seed)[0] for state, action, seed in moves]
    means = best_values(game, q, np.concatenate(samples)).reshape(-1, _SAMPLES).mean(1)
    return np.asarray(best_values(game, q, after) - means, np.float64)


def luck(game: _engine.Game, model: LoadedModel, games: Sequence[Replayed]) -> Numbers:
    """For each game, the sum of its draws' luck. A score less its luck has the same mean, and with
    a good model far less spread."""
    before = np.concatenate([each.states[:-1] for each in games])
    after = np.concatenate([each.states[1:] for each in games])
    actions = np.concatenate([each.actions for each in games])
    seeds = [each.index << 24 | move for each in games for move in range(len(each.actions))]
    gains = [
        draw_luck(game, model.values, before[at], actions[at], after[at], seeds[at])
        for first in range(0, len(actions), _MOVES_AT_ONCE)
        for at in [slice(first, first + _MOVES_AT_ONCE)]
    ]
    owners = np.repeat(np.arange(len(games)), [len(each.actions) for each in games])
    return np.bincount(owners, np.concatenate(gains)).astype(np.float64)


def calibration_moves(game: _engine.Game) -> int:
    return min(_CALIBRATION_MOVES, max(1, game.length // 2)) if game.length else _CALIBRATION_MOVES


def outcome_ranks(game: _engine.Game, model: LoadedModel, games: Sequence[Replayed]) -> Numbers:
    """For each game, how many of the nine deciles predicted after `calibration_moves` lay below the
    points then made. NaN if the game was over by then."""
    move = calibration_moves(game) - 1
    ranks = np.full(len(games), np.nan)
    rows = [row for row, each in enumerate(games) if len(each.actions) > move]
    if not rows:
        return ranks
    actions = np.array([games[row].actions[move] for row in rows])
    states = np.stack([games[row].states[move] for row in rows])
    quantiles = model.quantiles(states, one_hot(actions, len(game.action_names)))
    played = quantiles[np.arange(len(rows)), actions]
    deciles = np.stack([quantile_at(played, decile / 10) for decile in range(1, 10)], 1)
    # Points are whole numbers, and a decile that falls on one sits a little to either side of it.
    # Spreading each result over its unit splits those ties at random.
    made = [
        games[row].rewards[move:].sum() + np.random.default_rng(games[row].index).random() - 0.5
        for row in rows
    ]
    ranks[rows] = (np.array(made)[:, None] > deciles).sum(1)
    return ranks
