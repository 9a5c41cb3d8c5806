"""Expectimax that leaves out the moves which the model's policy finds unlikely."""

import numpy as np
import pytest
from support.roles import some_states

from chancezero.agents import Agent
from chancezero.evaluation.play import play
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import Model
from chancezero.searches.depth import Expectimax
from chancezero.searches.runner import Greedy
from chancezero.traits import Traits

NAME = "2048-3x3"
GAME = engine_game(NAME)


class Opinionated(Model):
    """Its values are `top` times the empty cells' share, and its prior is the same everywhere."""

    native = False

    def __init__(self, prior, top=100, horizon=0):
        self.prior, self.top, self.horizon = np.float32(prior), top, horizon

    @property
    def traits(self):
        return Traits("a test's model", horizon=self.horizon, policy=True)

    def evaluator(self, game, *, gpu):
        def evaluate(states):
            cells, _, places = game.afterstates(states)
            q = np.zeros((len(states), 4), np.float32)
            q.flat[places] = self.top * (0.99 + (cells == 0).mean(1) / 100 - places % 4 / 1e5)
            return q, self.prior * game.legal_moves(states)

        return evaluate


def played(search, model, games=4):
    return play(NAME, Agent(search, model), 0, range(games), keep_moves=True)


def same_moves(first, second):
    return np.array_equal(first.moves["action"], second.moves["action"])


@pytest.mark.parametrize("depth", [2, 3])
def test_moves_that_are_likely_enough_are_all_searched(depth):
    model = Opinionated([0.2, 0.2, 0.3, 0.3])
    whole = played(Expectimax(depth), model)
    assert same_moves(played(Expectimax(depth, prune=0.6), model), whole)
    assert not same_moves(played(Expectimax(depth, prune=0.7), model), whole)


def test_the_call_for_the_prior_counts_as_an_evaluation():
    model = Opinionated([0.25] * 4)
    whole, kept = (played(Expectimax(2, prune=share), model).results for share in (0, 0.5))
    extra = kept["evaluations"] - whole["evaluations"]
    assert ((0.9 * whole["moves"] < extra) & (extra <= whole["moves"])).all()


def test_a_safe_board_is_not_searched_and_one_in_danger_is():
    safe, in_danger = (Opinionated([0.25] * 4, top, horizon=100) for top in (0.99, 0.5))
    pruned = Expectimax(3, prune=0.5)
    assert same_moves(found := played(pruned, safe), played(Greedy(), safe))
    assert (found.results["evaluations"] <= found.results["moves"]).all()
    assert same_moves(played(pruned, in_danger), played(Expectimax(3), in_danger))


def test_later_moves_are_pruned_too_but_advice_values_every_move():
    model, states = LoadedModel(GAME, Opinionated([0.7, 0.1, 0.1, 0.1])), some_states(NAME, 8, 0, 9)
    whole, pruned = (Expectimax(3, prune=share).analyse(GAME, model, states) for share in (0, 0.5))
    assert pruned.leaves.sum() < 0.8 * whole.leaves.sum()
    assert (pruned.legal == GAME.legal_moves(states)).all()
