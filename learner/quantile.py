"""Quantile regression on afterstates (Dabney et al., arXiv:1710.10044).

The points to come after a move are those after the best next move, mixed over the draw between
them. The learner works that target out afresh for each sample, so replay holds only the moves.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from chancezero.arrays import Arrays, Flags, Floats, Rows, Trajectories, one_hot, select
from chancezero.configs.schema import AlgorithmConfig
from chancezero.learner.losses import quantile_loss, value_loss
from chancezero.learner.teachers_values import teachers_values
from chancezero.nets.config import ILLEGAL_LOGIT, move_gap

if TYPE_CHECKING:
    from torch import Tensor

    from chancezero.nets.base import Net

_MIXED_DRAWS = 2  # whose distributions make a sample's target
_GUESS_WEIGHT = 7e-4
_SHORTLIST_MARGIN = 3.0  # a move guessed to be e^3 times less likely than the best is not tried


@dataclass(frozen=True)
class Quantile:
    config: AlgorithmConfig
    learner_bound: ClassVar[bool] = True
    whole_games: ClassVar[bool] = False

    def rows(self, trajectories: Trajectories) -> Rows:
        positions = trajectories[:, :-1]
        states = positions["state"].reshape(positions.size, -1)
        return {"state": states, "action": positions["action"].ravel()}

    def teacher_rows(self, games: Rows) -> Rows:
        return {"state": games["state"], "action": games["action"], "q": teachers_values(games)}

    def examples(self, target: Net, rows: Rows) -> Arrays:
        return self._taught(target, rows) if "q" in rows else self._worked_out(target, rows)

    def _taught(self, target: Net, rows: Rows) -> Arrays:
        """The means are the teacher's, of the move played and of a random other one. The spread
        around them is learned as ever."""
        count = math.ceil(self.config.quantile_share * len(rows["q"]))
        every_row = Quantile(replace(self.config, quantile_share=1))
        examples = every_row._worked_out(target, select(rows, slice(count)))

        legal = target.game.legal_moves(rows["state"])
        played = one_hot(rows["action"], legal.shape[1])
        others = ((1 + _new_rng().random(legal.shape)) * legal * np.where(played, 0.1, 1)).argmax(1)
        inputs, means = [], []
        for moves in (played, one_hot(others, legal.shape[1])):
            features, rewards, places = target.encode(rows["state"], moves)
            inputs.append(features)
            means.append(rows["q"].ravel()[places] - rewards)
        return examples | {"inputs": np.concatenate(inputs), "means": np.concatenate(means)}

    def _worked_out(self, target: Net, rows: Rows) -> Arrays:
        game = target.game
        played = one_hot(rows["action"], len(game.action_names))
        inputs, _, _ = target.encode(rows["state"], played)
        guesses = target.guesses(inputs)

        rng = _new_rng()
        states, parents, probabilities = game.successors(
            rows["state"], rows["action"], self.config.draws or 0, int(rng.integers(1 << 62))
        )
        mixed = sample_outcomes(probabilities, len(inputs), rng)
        tried, legal = mixed[:, 0], game.legal_moves(states)
        listed = legal
        if guesses is not None and self.config.shortlist:
            listed = game.shortlist(
                states, parents, guesses, self.config.shortlist, _SHORTLIST_MARGIN
            )
        # One draw a sample tries every move. The guesses learn from it, and what the shortlist
        # loses on it stands for the loss on all draws, which keeps the mean unbiased.
        wanted = listed.copy()
        wanted[tried] = legal[tried]
        q = np.where(wanted, target.move_values(states, wanted), np.float32(ILLEGAL_LOGIT))
        best, listed_q = q.argmax(1), _best_of(q, listed)
        missed = _best_of(q[tried], legal[tried]) - listed_q[tried]
        means = (np.bincount(parents, probabilities * listed_q) + missed).astype(np.float32)

        count = math.ceil(self.config.quantile_share * len(inputs))
        chosen = mixed[:count].ravel()
        after_best = target.move_quantiles(states[chosen], one_hot(best[chosen], q.shape[1]))
        samples = after_best[np.arange(len(chosen)), best[chosen]].reshape(count, -1)

        examples: Arrays = {"inputs": inputs, "means": means, "samples": samples}
        if guesses is not None:
            examples |= {"claims": game.claims(states[tried]), "q": q[tried], "legal": legal[tried]}
        return examples

    def loss(self, net: Net, examples: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        game, samples = net.game, examples["samples"]
        values, quantiles, guesses = net.distribution(examples["inputs"])
        report = {
            "value_loss": value_loss(values, examples["means"], game.value_scale).mean(),
            "quantile_loss": quantile_loss(quantiles[: len(samples)], samples, self.config.huber),
        }
        loss = self.config.mean_weight * report["value_loss"]
        loss = loss + report["quantile_loss"] / game.value_scale
        if guesses is not None:
            report["guess_loss"] = _guess_loss(guesses, examples, move_gap(game))
            loss = loss + _GUESS_WEIGHT * report["guess_loss"]
        return loss, {**report, "value": values.mean()}


def sample_outcomes(
    probabilities: NDArray[np.float64], parents: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """[parents, _MIXED_DRAWS] indices, evenly spaced by probability from a random start. Each
    parent's probabilities sum to 1, and follow those of the one before."""
    shares = (rng.random((parents, 1)) + np.arange(_MIXED_DRAWS) / _MIXED_DRAWS) % 1
    # The margin keeps rounding in the sum from landing on a neighbour's outcome.
    places = np.arange(parents)[:, None] + shares.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.searchsorted(np.cumsum(probabilities), places))


def _new_rng() -> np.random.Generator:
    """From PyTorch's, which the run's seed has set."""
    import torch

    return np.random.default_rng(int(torch.randint(1 << 62, ())))


def _best_of(q: Floats, among: Flags) -> Floats:
    """0 where the game is over."""
    return np.where(among.any(1), np.where(among, q, -np.inf).max(1), 0).astype(np.float32)


def _guess_loss(guesses: Tensor, examples: dict[str, Tensor], gap: float) -> Tensor:
    """Cross-entropy from the softmax of q. A move's logit is the sum over the claims it backs."""
    claims, q, legal = examples["claims"], examples["q"], examples["legal"]
    logits = guesses.gather(1, claims.long().view(len(q), -1)).view(*q.shape, -1).sum(2)
    logits = logits.masked_fill(~legal, ILLEGAL_LOGIT)
    return -((q / gap).softmax(1) * legal * logits.log_softmax(1)).sum(1).mean()
