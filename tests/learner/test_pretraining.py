"""Learning from a teacher's rows, without Ray."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support.roles import SMALL_NET, algorithm_of
from support.teachers import save_games

from chancezero.configs.schema import LearnerConfig
from chancezero.games import engine_game
from chancezero.learner.learner import Learner
from chancezero.learner.teachers_values import teachers_values
from chancezero.loaded import LoadedModel
from chancezero.models import NetModel
from chancezero.nets.config import NetConfig
from chancezero.replay.teacher_dataset import TeacherDataset
from chancezero.rules import Variant

REQUEST = 256
NETS = {"alphazero": SMALL_NET, "quantile": replace(SMALL_NET, quantiles=4)}


@pytest.fixture(autouse=True)
def _keep_denormals():
    yield
    torch.set_flush_denormal(False)


def student(name, file, net=None):
    algorithm = algorithm_of(name, quantile_share=0.25)
    config = LearnerConfig(batch=REQUEST // 2, learning_rate=0.01, steps_per_publish=2)
    learner = Learner(
        file.origin.variant, net or NETS[name], algorithm, config, 0,
        gpu=False, threads=1,
    )  # fmt: skip
    return learner, TeacherDataset([file], algorithm.teacher_rows, 0)


def values_after_studying(name, file):
    """The net's q and prior of the teacher's positions, with NaN for illegal moves."""
    learner, dataset = student(name, file)
    for part in range(10):
        first, count = part * 15 * REQUEST, 15 * REQUEST
        learner.pretrain(dataset.rows(first, count), first, 600, part / 10, 1)
    game, states = engine_game(file.origin.variant), file.positions()["state"]
    model = LoadedModel(game, NetModel(game.name, NETS[name], learner.weights()[0]))
    return [np.where(game.legal_moves(states), each, np.nan) for each in model.engine(states)]


@pytest.mark.parametrize("name", NETS)
def test_a_net_learns_the_teachers_values_of_the_moves_not_played_too(tmp_path, name):
    file = save_games(tmp_path, range(300))
    rows, (q, _) = file.positions(), values_after_studying(name, file)
    rows["q"][np.arange(file.size), rows["action"]] = np.nan
    assert np.nanmean(abs(q - rows["q"])) < 0.15 * np.nanstd(rows["q"])


def test_without_values_the_policy_and_the_best_value_both_imitate_the_teacher(tmp_path):
    # On a small board, most moves mirror another, and a net cannot prefer either.
    file = save_games(tmp_path, range(60), "greedy", "heuristic", Variant("2048"))
    played = file.positions()["action"]
    for values in values_after_studying("alphazero", file):
        chance = np.mean(1 / np.isfinite(values).sum(1))
        assert np.mean(np.nanargmax(values, 1) == played) > chance + 0.1


def test_a_lines_net_with_quantiles_studies_a_game_of_many_moves(tmp_path):
    file = save_games(tmp_path, range(30), "greedy", "heuristic", Variant("take-it-easy"))
    learner, dataset = student("quantile", file, NetConfig("lines", [16, 16], 4))
    losses = []
    for first in (0, 20 * REQUEST):
        learner.pretrain(dataset.rows(first, 20 * REQUEST), first, 600, 0, 1)
        losses.append(learner.take_metrics()["value_loss"])
    assert losses[1] < losses[0]


def test_a_learner_that_took_anothers_place_says_where_to_go_on(tmp_path):
    file = save_games(tmp_path, range(20))
    (first, dataset), (second, _) = student("alphazero", file), student("alphazero", file)
    assert first.pretrain(dataset.rows(0, 2 * REQUEST), 0, 600, 0, 1) == 2 * REQUEST
    second.restore(first.snapshot())
    assert (
        second.pretrain(dataset.rows(5 * REQUEST, REQUEST), 5 * REQUEST, 600, 0, 1) == 2 * REQUEST
    )
    assert second.weights()[1] == 4


def test_the_teachers_move_is_the_best_where_it_lost_points():
    games = {"q": np.full((2, 2), np.nan), "action": np.array([0, 1]), "future": np.array([4, -4])}
    assert teachers_values(games).tolist() == [[4, 2], [-6, -4]]
