"""The exact mean score of a model's greedy play, beside the optimum, for a small Python game that
lists its outcomes, starts one way and cannot repeat a state.

    python exact_score.py shop:Shop runs/shop
"""

import sys
from functools import cache

import numpy as np

import chancezero


def mean_score(game, choose):
    """Of play that takes the best of the actions that `choose(state)` gives."""

    @cache
    def after(afterstate):
        return sum(chance * value(state) for state, chance in game.outcomes(afterstate))

    @cache
    def value(state):
        moves = [game.apply(state, action) for action in choose(state)]
        return max((reward + after(afterstate) for afterstate, reward in moves), default=0)

    return value(game.start(0))


def greedy_score(game, model):
    def choose(state):
        if not game.actions(state):
            return []
        return [game.action_names[np.nanargmax(model.values([state])[0])]]

    return mean_score(game, choose)


if __name__ == "__main__":
    game = chancezero.make_game(sys.argv[1])
    optimum = mean_score(game, game.actions)
    score = greedy_score(game, chancezero.load_model(sys.argv[2], game=sys.argv[1]))
    print(f"greedy play scores {score:.3f}: {score / optimum:.2%} of the optimum, {optimum:.3f}")
