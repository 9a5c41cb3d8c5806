"""Quantile regression on afterstates (Dabney et al., arXiv:1710.10044).

The points to come after a move are those after the best next move, mixed over the draw between
them. That target costs dozens of the net's values, so self-play works it out, once a position.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from chancezero import _engine
from chancezero.arrays import (
    Arrays,
    Flags,
    Floats,
    MoveEvaluator,
    Rows,
    States,
    Trajectories,
    move_table,
    one_hot,
    select,
)
from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.learner.algorithm import Algorithm
from chancezero.learner.losses import quantile_loss, value_loss
from chancezero.learner.teachers_values import teachers_values
from chancezero.nets.architecture import move_gap
from chancezero.nets.config import ILLEGAL_LOGIT

if TYPE_CHECKING:
    from torch import Tensor

    from chancezero.nets.base import Net

_MIXED_DRAWS = 2  # whose distributions make a target, which has room for as many quantiles
_GUESS_WEIGHT = 7e-4
_SHORTLIST_MARGIN = 3.0  # a move guessed to be e^3 times less likely than the best is not tried


class Quantile(Algorithm):
    capturable = True
    replay_batches = 16  # a target looks one move ahead, so values spread a move a turnover
    largest_push = 2048  # a row is eight times the usual size, and far dearer to make

    def check(self, config: Config) -> None:
        super().check(config)
        name, net = self.config.name, config.net
        if not net.quantiles:
            raise UsageError(f"algorithm.name={name} needs quantiles. Add net.quantiles=32.")
        if net.native and not self.config.mean_weight:
            raise UsageError(f"a {net.name} net needs an algorithm.mean_weight above 0.")

    def rows(self, trajectories: Trajectories) -> Rows:
        positions = trajectories[:, :-1]
        states = positions["state"].reshape(positions.size, -1)
        return {"state": states, "action": positions["action"].ravel()}

    def teacher_rows(self, games: Rows) -> Rows:
        return {"state": games["state"], "action": games["action"], "q": teachers_values(games)}

    def targets(self, game: _engine.Game, net: MoveEvaluator, rows: Rows, rng: Generator) -> Rows:
        """`mean` and `samples` are of the points to come after the move. Only a share of the rows
        have samples, and the others NaN. For a net that guesses, `next_q` and `claims` are of the
        moves after one draw."""
        if "q" in rows:
            return self._taught(game, net, rows, rng)
        count, draws = len(rows["state"]), self.config.draws or 0
        states, parents, probabilities = game.successors(
            rows["state"], rows["action"], draws, int(rng.integers(1 << 62))
        )
        mixed = sample_outcomes(probabilities, count, max(_MIXED_DRAWS, draws), rng)
        tried, legal = mixed[:, 0], game.legal_moves(states)

        guesses = np.zeros((count, 0), np.float32)
        if game.tokens:
            guesses = net.move_distributions(rows["state"], rows["action"])[1]
        listed = legal
        if guesses.size and (keep := self.config.shortlist):
            listed = game.shortlist(states, parents, guesses, keep, _SHORTLIST_MARGIN)
        # One draw a position tries every move. The guesses learn from it, and what the shortlist
        # loses on it stands for the loss on all draws, which keeps the mean unbiased.
        wanted = listed.copy()
        wanted[tried] = legal[tried]
        places = np.flatnonzero(wanted)
        owners, actions = np.divmod(places, wanted.shape[1])
        values = net.move_values(states.take(owners, axis=0), actions.astype(np.uint8))
        q = move_table(wanted.shape, places, values, ILLEGAL_LOGIT)
        listed_q = _best_of(q, listed)
        missed = _best_of(q[tried], legal[tried]) - listed_q[tried]
        mean = np.bincount(parents, probabilities * listed_q) + missed

        sampled = rng.permutation(count)[: math.ceil(self.config.quantile_share * count)]
        chosen = mixed[sampled].ravel()
        found = _quantiles_of_best(net, states[chosen], q[chosen], legal[chosen])
        found = _thinned(found.reshape(len(sampled), -1), _MIXED_DRAWS * found.shape[1])
        samples = np.full((count, found.shape[1]), np.nan, np.float32)
        samples[sampled] = found

        rows = {**rows, "mean": mean.astype(np.float32), "samples": samples}
        if guesses.size:
            rows |= {"next_q": q[tried], "claims": game.claims(states[tried]).reshape(count, -1)}
        return rows

    def _taught(self, game: _engine.Game, net: MoveEvaluator, rows: Rows, rng: Generator) -> Rows:
        """The means are the teacher's, of the move played and of a random other one. The spread
        around them is learned as ever, by the first rows, so its columns are shorter."""
        states, played = rows["state"], rows["action"]
        first = slice(math.ceil(self.config.quantile_share * len(states)))
        every_row = Quantile(replace(self.config, quantile_share=1))
        own = every_row.targets(game, net, select({"state": states, "action": played}, first), rng)

        legal = game.legal_moves(states)
        odds = np.where(one_hot(played, legal.shape[1]), 0.1, 1) * legal
        others = ((1 + rng.random(legal.shape)) * odds).argmax(1).astype(np.uint8)
        _, rewards, places = game.afterstates(states)
        to_come = rows["q"] - move_table(legal.shape, places, rewards)
        twice, actions = np.tile(np.arange(len(states)), 2), np.concatenate([played, others])
        return own | {"state": states[twice], "action": actions, "mean": to_come[twice, actions]}

    def examples(self, net: Net, rows: Rows) -> Arrays:
        found = np.flatnonzero(~np.isnan(rows["samples"][:, 0]))
        # Every step has the same shapes, so that one CUDA graph serves them all.
        sampled = np.resize(found, math.ceil(self.config.quantile_share * len(rows["state"])))
        return {  # copies, since what comes from replay is read-only
            **net.pack_moves(rows["state"].copy(), rows["action"].copy()),
            **{name: rows[name].copy() for name in ("mean", "next_q", "claims") if name in rows},
            "sampled": sampled,
            "samples": np.nan_to_num(rows["samples"][sampled]),
            "has_samples": np.array([len(found) > 0], np.float32),
        }

    def loss(self, net: Net, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        values, quantiles, guesses = net.distribution(net.unpack_moves(batch)[0])
        quantiles = quantiles.index_select(0, batch["sampled"])
        spread = quantile_loss(quantiles, batch["samples"], self.config.huber)
        report = {
            "value_loss": value_loss(values, batch["mean"], net.value_scale).mean(),
            "quantile_loss": spread * batch["has_samples"][0],
        }
        loss = self.config.mean_weight * report["value_loss"]
        loss = loss + report["quantile_loss"] / net.value_scale
        if guesses is not None:
            report["guess_loss"] = _guess_loss(guesses, batch, move_gap(net.value_scale))
            loss = loss + _GUESS_WEIGHT * report["guess_loss"]
        return loss, {**report, "value": values.mean()}


def sample_outcomes(
    probabilities: NDArray[np.float64], parents: int, count: int, rng: Generator
) -> NDArray[np.intp]:
    """[parents, count] indices, evenly spaced by probability from a random start. Each parent's
    probabilities sum to 1, and follow those of the one before."""
    shares = (rng.random((parents, 1)) + np.arange(count) / count) % 1
    # The margin keeps rounding in the sum from landing on a neighbour's outcome.
    places = np.arange(parents)[:, None] + shares.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.searchsorted(np.cumsum(probabilities), places))


def _quantiles_of_best(net: MoveEvaluator, states: States, q: Floats, legal: Flags) -> Floats:
    """[states, quantiles], and 0 where the game is over."""
    live = legal.any(1)
    found, _ = net.move_distributions(states[live], q[live].argmax(1).astype(np.uint8))
    quantiles = np.zeros((len(states), found.shape[1]), np.float32)
    quantiles[live] = found
    return quantiles


def _thinned(samples: Floats, most: int) -> Floats:
    """Each row's quantiles, if it has more samples than that."""
    if samples.shape[1] <= most:
        return samples
    return np.sort(samples)[:, ((np.arange(most) + 0.5) * samples.shape[1] / most).astype(int)]


def _best_of(q: Floats, among: Flags) -> Floats:
    """0 where the game is over."""
    return np.where(among.any(1), np.where(among, q, -np.inf).max(1), 0).astype(np.float32)


def _guess_loss(guesses: Tensor, batch: dict[str, Tensor], gap: float) -> Tensor:
    """Cross-entropy from the softmax of q. A move's logit is the sum over the claims it backs."""
    q = batch["next_q"]
    legal = q > ILLEGAL_LOGIT
    logits = guesses.gather(1, batch["claims"].long()).view(*q.shape, -1).sum(2)
    logits = logits.masked_fill(~legal, ILLEGAL_LOGIT)
    return -((q / gap).softmax(1) * legal * logits.log_softmax(1)).sum(1).mean()
