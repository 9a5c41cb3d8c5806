import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import chancezero
from chancezero.errors import UsageError
from chancezero.games import game_descriptions

REFERENCE = Path(__file__).resolve().parents[3] / "shared/reference/2048-moves.jsonl"
BOARD = "2 2 0 0/0 0 0 0/0 0 0 0/0 0 0 4"


@pytest.fixture
def game():
    return chancezero.make_game("2048")


def as_text(cells):
    return "/".join(" ".join(map(str, cells[start : start + 4])) for start in range(0, 16, 4))


def test_one_move(game):
    state = game.parse(BOARD)
    assert game.actions(state) == ["down", "up", "right", "left"]

    after, reward = game.apply(state, "left")
    assert game.format(after) == "4 0 0 0/0 0 0 0/0 0 0 0/4 0 0 0"
    assert reward == 4

    outcomes = {game.format(state): probability for state, probability in game.outcomes(after)}
    assert len(outcomes) == 28
    assert outcomes["4 2 0 0/0 0 0 0/0 0 0 0/4 0 0 0"] == pytest.approx(0.9 / 14)
    assert outcomes["4 0 0 0/0 0 0 0/0 0 0 0/4 0 0 4"] == pytest.approx(0.1 / 14)


@pytest.mark.skipif(not REFERENCE.exists(), reason="the reference data in ../shared is absent")
def test_moves_agree_with_the_original_game(game):
    rows = [json.loads(line) for line in REFERENCE.read_text().splitlines()]
    assert len(rows) == 1000
    for row in rows:
        state = game.parse(as_text(row["board"]))
        legal = {action: move for action, move in row["moves"].items() if move is not None}
        assert set(game.actions(state)) == set(legal), state
        for action, move in legal.items():
            after, reward = game.apply(state, action)
            assert (game.format(after), reward) == (as_text(move["after"]), move["reward"]), state


@pytest.mark.parametrize("name", game_descriptions())
def test_every_game_plays_to_its_end(name):
    game = chancezero.make_game(name)
    rng = random.Random(0)
    state = game.start(seed=1)
    for _ in range(10_000):
        assert game.parse(game.format(state)) == state
        if not (actions := game.actions(state)):
            break
        after, _ = game.apply(state, rng.choice(actions))
        states, probabilities = zip(*game.outcomes(after), strict=True)
        assert sum(probabilities) == pytest.approx(1)
        [state] = rng.choices(states, probabilities)
    assert game.actions(state) == []
    assert state != game.start(seed=1)


def test_any_integer_seeds_the_start(game):
    seeds = [0, 1, 2, -1, 2**63, 10**30]
    assert [game.start(seed) for seed in seeds] == [game.start(seed) for seed in seeds]
    assert len({game.start(seed) for seed in seeds}) > 3


def test_positions_are_values(game):
    state = game.parse("0 4 0 0/0 0 0 0/0 0 0 0/0 0 0 0")
    after, _ = game.apply(state, "left")
    assert len({state, game.parse(game.format(state))}) == 1
    assert after != game.parse(game.format(after))
    assert game.format(state) in repr(state)

    game_copy, state_copy = pickle.loads(pickle.dumps((game, state)))
    assert game_copy.apply(state_copy, "left") == (after, 0)


@pytest.mark.parametrize(
    "text",
    [
        "2 2 . .\n. . . .\n. . . .\n. . . 4\n",
        "2 2 - -\r\n- - - -\r\n_ _ _ _\r\n_ _ _ 4",
        "2,2,0,0;0,0,0,0;0,0,0,0;0,0,0,4",
        "[[2, 2, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 4]]",
        "2 2 0 0 0 0 0 0 0 0 0 0 0 0 0 4",
        "  2\t2 0 0 / 0 0 0 0 / 0 0 0 0 / 0 0 0 4 /",
    ],
)
def test_boards_can_be_typed_in_several_ways(game, text):
    assert game.format(game.parse(text)) == BOARD


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has 0 cells, but needs 16"),
        ("2 2 0 0/0 0 0 0", "has 8 cells, but needs 16"),
        (BOARD + "/0 0 0 0", "has 20 cells, but needs 16"),
        ("2 2 0 0/0 0 0/0 0 0 0 0/0 0 0 4", "row 2 has 3 cells, but needs 4"),
        *[
            (BOARD.replace("4", tile), f"'{tile}' is not a tile")
            for tile in ["3", "-2", "2.5", "4x", "4194304", str(2**32 + 2), "9" * 30, "é"]
        ],
        (BOARD.replace("4", "1"), "'1' is not a tile"),
        (BOARD.replace("4", "\0"), "not a position of 2048"),
        # What Python makes of a command-line argument that is not UTF-8.
        (BOARD.replace("4", "\udcff"), "not a position of 2048"),
    ],
)
def test_a_bad_board_is_explained(game, text, message):
    with pytest.raises(UsageError, match=message):
        game.parse(text)


def test_an_unknown_game_gets_a_suggestion():
    with pytest.raises(UsageError, match="Did you mean '2048-3x3'"):
        chancezero.make_game("2048_3x3")


@pytest.mark.parametrize(
    ("board", "action", "message"),
    [
        ("2 0/0 0", "lft", "Did you mean 'left'"),
        ("2 0/0 0", None, "unknown action"),
        (
            "2 0/0 0",
            "left",
            "left is not legal in 2 0/0 0: the rules forbid it. Choose from down, right",
        ),
        ("2 4/4 2", "left", "the game is over"),
    ],
)
def test_a_bad_action_is_explained(board, action, message):
    game = chancezero.make_game("2048-2x2")
    with pytest.raises(UsageError, match=message):
        game.apply(game.parse(board), action)


def test_a_position_of_the_wrong_kind_or_game_is_refused(game):
    state = game.parse(BOARD)
    after, _ = game.apply(state, "left")
    with pytest.raises(UsageError, match="Afterstate of 2048"):
        game.outcomes(state)
    for wrong in [after, chancezero.make_game("2048-2x2").start(), BOARD, None]:
        with pytest.raises(UsageError, match="State of 2048"):
            game.actions(wrong)
        with pytest.raises(UsageError, match="State of 2048"):
            game.apply(wrong, "left")


def test_step_draws_each_outcome_from_the_generator():
    game = chancezero.make_game("2048-2x2")
    state = game.parse("2 2/0 4")
    steps, again = [
        [game.step(state, "left", rng) for _ in range(300)]
        for rng in (np.random.default_rng(0), np.random.default_rng(0))
    ]
    assert steps == again
    assert set(steps) == {(each, 4) for each, _ in game.outcomes(game.apply(state, "left")[0])}


def test_parse_takes_lists_and_arrays():
    game, rows = chancezero.make_game("2048-2x2"), [[2, 0], [4, 2048]]
    forms = [rows, np.array(rows), np.array(rows, float).ravel(), tuple(np.array(rows))]
    assert {game.parse(form) for form in forms} == {game.parse("2 0/4 2048")}
    for wrong in (None, 3, object(), [1, 2, 3]):
        with pytest.raises(chancezero.UsageError, match="not a position of 2048-2x2"):
            game.parse(wrong)
