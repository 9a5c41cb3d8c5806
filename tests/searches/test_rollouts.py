"""Monte-carlo and uct."""

import numpy as np
import pytest
from support import dice
from support.plain_search import analyse, rows_of

import chancezero
from chancezero.agents import Agent
from chancezero.evaluation.play import play
from chancezero.models import BuiltinModel, FunctionModel
from chancezero.searches.rollouts import MonteCarlo, Uct
from chancezero.searches.runner import Random

BOARD = "16 8 4/2 2 8/4 0 2"


def after_random_moves(game, afterstate, moves):
    """The mean points, and the mean sum of the tiles, after a draw and so many random moves."""
    means = np.zeros(2)
    for state, chance in game.outcomes(afterstate):
        actions = game.actions(state) if moves else []
        if not actions:
            means[1] += chance * np.sum(rows_of(game, state))
        for action in actions:
            following, reward = game.apply(state, action)
            later = after_random_moves(game, following, moves - 1)
            means += chance / len(actions) * (later + np.array([reward, 0]))
    return means


@pytest.mark.parametrize("measure", ["score", "tiles"])
def test_monte_carlo_finds_the_mean_of_random_play(measure):
    game = chancezero.make_game("2048-3x3")
    found = analyse(game.name, MonteCarlo(20_000, horizon=2, measure=measure), "score", BOARD)
    assert list(found.values) == game.actions(game.parse(BOARD))
    for action, (value,) in found.values.items():
        afterstate, reward = game.apply(game.parse(BOARD), action)
        points, tiles = after_random_moves(game, afterstate, 2)
        samples = found.samples[action]
        assert samples.shape == (20_000,)
        assert value == pytest.approx(samples.mean(dtype=np.float64))
        error = value - (reward + points if measure == "score" else tiles)
        assert abs(error) < 4 * samples.std() / np.sqrt(len(samples))
    assert found.depth == 3


def test_without_a_horizon_a_rollout_ends_with_the_game():
    found = analyse("dice", MonteCarlo(20_000), "score", ". . . . | 6")
    for box, (value,) in found.values.items():
        assert value == pytest.approx(6 * box + 3.5 * (10 - box), abs=0.3)
    assert found.depth == 4


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("roll", [1, 3, 4, 6])
def test_uct_tends_to_perfect_play(roll, threads):
    search = Uct(200_000 * threads, threads=threads)  # each tree must converge by itself
    found = analyse("dice", search, "score", f". . . . | {roll}")
    best = dice.best_box(dice.BOXES, roll)
    assert found.best == [best]
    assert found.values[best][0] == pytest.approx(
        dice.mean(dice.after(dice.BOXES, roll, best)), rel=0.02
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_uct_takes_a_model_that_counts_points(threads):
    def perfect(batch):
        free = [frozenset(b for b in dice.BOXES if bits >> b - 1 & 1) for bits in batch.cells[:, 0]]
        return [dice.mean(dice.to_come(boxes)) for boxes in free]

    search = Uct(8000, exploration=2, threads=threads)
    found = analyse("dice", search, FunctionModel(perfect), ". . . . | 6")
    assert found.best == [4]
    assert found.values[4][0] == pytest.approx(dice.mean(dice.after(dice.BOXES, 6, 4)), rel=0.03)


def test_uct_tries_every_move_however_few_its_simulations():
    found = analyse("2048-3x3", Uct(1), "score", BOARD)
    assert found.leaves == len(found.values) > 1
    assert np.isfinite(list(found.values.values())).all()


def test_uct_looks_no_further_than_its_horizon():
    for model in ("score", "heuristic"):
        assert analyse("2048-3x3", Uct(2000, horizon=2), model, BOARD).depth == 2
        assert analyse("2048-3x3", Uct(2000, horizon=None), model, BOARD).depth > 3


@pytest.mark.parametrize("game", ["2048-3x3", "take-it-easy"])
@pytest.mark.parametrize(
    ("search", "model"), [(MonteCarlo(20), "score"), (Uct(60), "score"), (Uct(30), "heuristic")]
)
def test_they_play_far_better_than_chance(game, search, model):
    def mean(agent):
        return play(game, agent, 0, range(20)).results["score"].mean()

    chance = mean(Agent(Random(), BuiltinModel("score")))
    assert mean(Agent(search, BuiltinModel(model))) > 3 * chance


def test_uct_fills_the_calls_of_a_python_model_and_plays_the_same_games():
    calls = []

    def empty_cells(batch):
        calls.append(len(batch))
        return (batch.cells == 0).reshape(len(batch), -1).sum(1)

    def results(indices):
        agent = Agent(Uct(5), FunctionModel(empty_cells))
        return np.sort(play("2048-2x2", agent, 0, indices).results, order="index")

    together = results(range(64))
    assert np.mean(calls) > 32  # one state has at most 4 afterstates
    assert results(range(7, 8)).tolist() == together[7:8].tolist()
