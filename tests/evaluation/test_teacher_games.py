from dataclasses import replace

import numpy as np
import pytest
from support.teachers import VARIANT, agent_of, save_games

from chancezero.errors import UsageError
from chancezero.evaluation.play import play
from chancezero.evaluation.teacher_games import (
    GamesFile,
    games_in_progress,
    play_as_teacher,
    unplayed,
)
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.replay import teacher_dataset

GAME = engine_game(VARIANT)


def test_the_columns_follow_each_game_from_its_first_move_to_its_last(tmp_path):
    file = GamesFile.open(save_games(tmp_path, range(3, 43)).path)
    rows = file.positions()
    assert file.results["index"].tolist() == list(range(3, 43))
    assert (np.flatnonzero(rows["last"]) + 1).tolist() == np.cumsum(file.results["moves"]).tolist()
    assert rows["future"][np.roll(rows["last"], 1)].tolist() == file.results["score"].tolist()
    for row, (state, action) in enumerate(zip(rows["state"], rows["action"], strict=True)):
        after, reward = GAME.apply(state.tobytes(), action)
        later = 0 if rows["last"][row] else rows["future"][row + 1]
        assert (rows["reward"][row], rows["future"][row]) == (reward, reward + later)
        if not rows["last"][row]:
            assert rows["state"][row + 1].tobytes() in dict(GAME.outcomes(after))


def test_a_teacher_that_counts_points_gives_the_value_of_every_legal_move(tmp_path):
    rows = save_games(tmp_path, range(20)).positions()
    values = LoadedModel(GAME, agent_of("greedy", "exact").model).engine(rows["state"])[0]
    expected = np.where(GAME.legal_moves(rows["state"]), values, np.nan)
    np.testing.assert_array_equal(rows["q"], expected)


@pytest.mark.parametrize(("search", "model"), [("uct", None), ("expectimax", "eumr")])
def test_other_teachers_give_no_values(tmp_path, search, model):
    rows = save_games(tmp_path, range(2), search, model).positions()
    assert rows["q"].shape == (len(rows["state"]), 4)
    assert np.isnan(rows["q"]).all()


def test_games_that_do_not_replay_are_refused(tmp_path):
    file = save_games(tmp_path, range(20))
    with pytest.raises(UsageError, match="do not replay"):
        replace(file, origin=replace(file.origin, seed=1)).positions()


def test_the_gaps_between_saved_games_are_left_to_play(tmp_path):
    files = [save_games(tmp_path, games) for games in (range(2, 4), range(7, 9))]
    assert list(unplayed(files, 12)) == [range(2), range(4, 7), range(9, 12)]
    assert list(unplayed(files, 8)) == [range(2), range(4, 7)]
    assert list(unplayed([], 3)) == [range(3)]


def test_a_game_in_progress_has_the_score_and_the_moves_that_led_to_it():
    agent = agent_of("random", None)
    scores = play(VARIANT, agent, 4, range(5), keep_moves=True)
    moments = set()
    for index in range(5):
        states, rewards = GAME.replay(
            4, index, play(VARIANT, agent, 4, range(index, index + 1)).best_actions
        )
        moments |= {(states[n].tobytes(), rewards[:n].sum(), n) for n in range(len(rewards))}
    games = games_in_progress(VARIANT, 4, scores, 2000, np.random.default_rng(0))
    assert (
        set(zip(map(bytes, games["state"]), games["score"], games["moves"], strict=True)) == moments
    )


def test_a_game_does_not_depend_on_the_task_that_plays_it():
    agent = agent_of("uct", None)
    whole = play_as_teacher(VARIANT, agent, 1, range(6))
    parts = [play_as_teacher(VARIANT, agent, 1, part) for part in (range(4, 6), range(4))]
    np.testing.assert_array_equal(whole.joined(parts).moves["action"], whole.moves["action"])


@pytest.mark.parametrize("window", [1, 200, 10_000])
def test_a_dataset_has_each_position_once_an_epoch_wherever_it_is_taken_up(
    tmp_path, monkeypatch, window
):
    monkeypatch.setattr(teacher_dataset, "WINDOW", window)
    files = [save_games(tmp_path, range(first, first + 10)) for first in range(0, 50, 10)]

    def named(rows):
        return {"name": np.column_stack([rows["state"], rows["action"], rows["future"]])}

    def take(first, count):
        return (
            teacher_dataset.TeacherDataset(files, named, seed=3).rows(first, count)["name"].tolist()
        )

    every = [name for file in files for name in named(file.positions())["name"].tolist()]
    stream = take(0, 2 * len(every))
    first, second = stream[: len(every)], stream[len(every) :]
    assert sorted(first) == sorted(second) == sorted(every)
    assert every != first != second
    assert take(len(every) - 150, 400) == stream[len(every) - 150 :][:400]
