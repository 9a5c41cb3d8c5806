"""Gumbel root search (Danihelka et al., "Policy improvement by planning with Gumbel", ICLR 2022).

Sequential halving shares a few simulations among the root's moves. A simulation here makes the
move, samples its draw, and asks the model for the value of the next state. From this folder:

    chancezero eval --game 2048 --agent gumbel:Gumbel sims=32
    chancezero train 2048-alphazero search.name=gumbel:Gumbel search.args.considered=4
"""

from dataclasses import dataclass

import numpy as np

import chancezero


@dataclass
class Gumbel(chancezero.Search):
    sims: int = 16  # each move that is still in the race gets at least one in each phase
    considered: int = 16  # the moves that start the race
    c_visit: float = 50  # these two weigh the values against the prior
    c_scale: float = 0.1

    def search(self, roots):
        legal = roots.legal
        q, prior = roots.evaluate()
        logits = np.where(legal, np.log(np.maximum(prior, 1e-30)), -np.inf)
        # The best moves by logit plus Gumbel noise are a sample of the prior without replacement.
        noise = -np.log(-np.log(roots.random(legal.shape[1]))) if roots.training else 0

        # The model's own q counts as the first return, and stands for moves that are never tried.
        returns, visits = np.where(legal, q, 0).astype(float), np.zeros(legal.shape, int)
        racing = legal & best(logits + noise, self.considered)
        phases = np.ceil(np.log2(racing.sum(1, keepdims=True))).clip(min=1)
        while (left := racing.sum(1, keepdims=True)).max() > 1:
            tries = np.maximum(1, self.sims // (phases * left)).astype(int) * racing * (left > 1)
            places = np.repeat(np.arange(tries.size), tries.ravel())
            rows, moves = np.unravel_index(places, tries.shape)
            leaves, rewards = roots[rows].step(moves)
            np.add.at(returns, (rows, moves), rewards + leaves.values())
            visits += tries
            merit = logits + noise + self.sigma(returns / (1 + visits), visits, legal)
            racing = best(np.where(racing, merit, -np.inf), (left + 1) // 2)

        q = returns / (1 + visits)
        improved = logits + self.sigma(q, visits, legal)
        policy = np.exp(improved - improved.max(1, keepdims=True))
        return chancezero.Decision(q, action=racing.argmax(1), policy=policy)

    def sigma(self, q, visits, legal):
        """The paper's monotone map of values, after scaling each root's to lie from 0 to 1."""
        low = np.where(legal, q, np.inf).min(1, keepdims=True)
        high = np.where(legal, q, -np.inf).max(1, keepdims=True)
        scaled = np.where(legal, q - low, 0) / np.maximum(high - low, 1e-8)
        return (self.c_visit + visits.max(1, keepdims=True)) * self.c_scale * scaled


def best(scores, count):
    """Marks the `count` highest of each row."""
    return np.argsort(-scores, axis=1, kind="stable").argsort(axis=1) < count
