"""The rule options of 2048."""

import pickle
from collections import Counter
from dataclasses import replace

import pytest
from support.roles import random_model

import chancezero
from chancezero.evaluation.play import play
from chancezero.evaluation.statistics import summarise
from chancezero.launch.evaluating.job import prepare_agent
from chancezero.models import load_model, save_model
from chancezero.rules import Rules


def tiles(game, state):
    return sorted(int(cell) for cell in game.format(state).replace("/", " ").split() if cell != "0")


@pytest.mark.parametrize("probability", [0, 0.3, 0.8, 1])
def test_four_probability(probability):
    game = chancezero.make_game("2048-2x2", {"four_probability": probability})
    after, _ = game.apply(game.parse("8 0/0 0"), "right")
    chances = [chance for _, chance in game.outcomes(after)]
    assert chances == sorted(chances, reverse=True)
    assert min(chances) > 0
    fours = sum(chance for state, chance in game.outcomes(after) if 4 in tiles(game, state))
    assert (fours, sum(chances)) == pytest.approx((probability, 1))
    drawn = Counter(tile for seed in range(2000) for tile in tiles(game, game.start(seed)))
    assert drawn[4] / 4000 == pytest.approx(probability, abs=0.04)


def test_start_tiles_land_anywhere():
    game = chancezero.make_game("2048-2x2", {"start_tiles": [2, 2, 16]})
    starts = {game.start(seed) for seed in range(300)}
    assert len(starts) == 12
    assert all(tiles(game, state) == [2, 2, 16] for state in starts)


def test_a_win_ends_the_game_and_is_reported():
    game = chancezero.make_game("2048", {"win_tile": 64})
    assert game.actions(game.parse("32 32 0 0" + "/0 0 0 0" * 3))
    assert not game.actions(game.parse("64 2 0 0" + "/0 0 0 0" * 3))

    variant, agent = prepare_agent("2048", "random", ["rules.win_tile=128"], None)
    summary = summarise(variant, play(variant, agent, 0, range(300)).results)
    assert 0.3 < summary["win_rate"] == summary["tile_rates"]["128"] < 0.8
    assert summary["tile_rates"]["256"] == 0


def test_an_idle_move_is_legal_while_a_cell_is_empty():
    game = chancezero.make_game("2048-2x2", {"idle_moves": True})
    after, reward = game.apply(game.parse("2 4/8 0"), "left")
    assert (game.format(after), reward) == ("2 4/8 0", 0)
    assert [game.format(state) for state, _ in game.outcomes(after)] == ["2 4/8 2", "2 4/8 4"]
    assert game.actions(game.parse("2 2/4 8")) == ["right", "left"]
    assert game.actions(game.parse("2 4/4 2")) == []
    assert repr(pickle.loads(pickle.dumps(game))) == repr(game)


def test_a_model_keeps_its_rules_and_plays_by_them_unless_told_otherwise(tmp_path):
    rules, path = Rules(four_probability=0.5, start_tiles=[2, 2]), tmp_path / "model"
    save_model(path, replace(random_model("2048-2x2"), rules=rules))
    assert load_model(path).rules == rules
    assert prepare_agent("2048-2x2", "greedy", [], path)[0].rules == rules
    variant, _ = prepare_agent("2048-2x2", "greedy", ["rules.four_probability=0.1"], path)
    assert variant.rules == Rules(start_tiles=[2, 2])


@pytest.mark.parametrize(
    ("game", "rules", "cause"),
    [
        ("2048", {"four_probability": 1.5}, "four_probability must be"),
        ("2048", {"win_tile": 2000}, "win_tile has 2000, which is not a tile"),
        ("2048", {"win_tile": 4}, "win_tile must be above 4"),
        ("2048", {"win_tile": 8, "start_tiles": [8]}, "win_tile must be above 8"),
        ("2048-2x2", {"win_tile": 64}, "at most 32"),
        ("2048-2x2", {"start_tiles": [2] * 4}, "at most 3 tiles"),
        ("2048", {"start_tiles": [2, 3]}, "start_tiles has 3"),
        ("2048", {"win": 2048}, "unknown option 'win'"),
        ("take-it-easy", {"idle_moves": True}, "take-it-easy has no rule options"),
    ],
)
def test_bad_rules_name_the_cause(game, rules, cause):
    with pytest.raises(chancezero.UsageError, match=cause):
        chancezero.make_game(game, rules)
