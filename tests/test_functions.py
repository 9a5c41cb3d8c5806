"""A user's value function as a model."""

import numpy as np
import pytest

import chancezero
from chancezero.evaluation.play import play
from chancezero.launch.evaluating.job import prepare_agent


def played(function, search="greedy", game="2048-3x3"):
    return play(*prepare_agent(game, search, [], function), 0, range(20)).results.tolist()


def test_a_value_of_nothing_is_the_score_model():
    assert played(lambda batch: np.zeros(len(batch))) == played("score")


def test_a_batch_is_a_sequence_of_afterstates_and_an_array():
    game = chancezero.make_game("2048")

    def by_text(batch):
        return [game.format(each).replace("/", " ").split().count("0") for each in batch]

    def by_array(batch):
        return (batch.cells == 0).sum(1, keepdims=True)

    assert (
        played(by_text, game="2048")
        == played(by_array, game="2048")
        != played("score", game="2048")
    )


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda batch: 1.0, r"must return as many values. It returned the shape \(\)"),
        (lambda batch: ["high"] * len(batch), "must return numbers"),
        (lambda batch: np.full(len(batch), np.nan), "gave nan for <Afterstate of 2048-3x3: "),
    ],
)
def test_a_bad_answer_names_the_cause(function, cause):
    with pytest.raises(chancezero.UsageError, match=cause):
        played(function, "mcts")


def test_the_functions_own_error_comes_through():
    with pytest.raises(ZeroDivisionError):
        played(lambda batch: 1 / 0)
