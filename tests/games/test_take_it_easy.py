import json
from pathlib import Path

import pytest

import chancezero

REFERENCE = Path(__file__).resolve().parents[3] / "shared/reference/take-it-easy"
SCORES = {
    "ai": [178, 184, 145, 155, 165, 180, 185, 171, 164, 139],
    "player": [152, 166, 102, 141, 189, 174, 195, 227, 169, 185],
}
GAME = chancezero.make_game("take-it-easy")
OPENING = ". . 9-7-8 " + ". " * 16 + "| 1-2-3"
# The five lines of each direction.
LINES = [
    [(0, 1, 2), (3, 4, 5, 6), (7, 8, 9, 10, 11), (12, 13, 14, 15), (16, 17, 18)],
    [(0, 3, 7), (1, 4, 8, 12), (2, 5, 9, 13, 16), (6, 10, 14, 17), (11, 15, 18)],
    [(7, 12, 16), (3, 8, 13, 17), (0, 4, 9, 14, 18), (1, 5, 10, 15), (2, 6, 11)],
]


def rewards_of(moves):
    """Each move is a space and a piece, which must be among the outcomes of the move before."""
    state, rewards = GAME.parse(". " * 19 + f"| {moves[0][1]}"), []
    for (space, _), (_, following) in zip(moves, [*moves[1:], (None, "")], strict=True):
        after, reward = GAME.apply(state, space)
        rewards.append(reward)
        states = {GAME.format(each).partition(" | ")[2]: each for each, _ in GAME.outcomes(after)}
        state = states[following]
    assert GAME.actions(state) == []
    return rewards


@pytest.mark.skipif(not REFERENCE.exists(), reason="the reference data in ../shared is absent")
@pytest.mark.parametrize("player", SCORES)
def test_real_games_give_their_scores(player):
    scores = []
    for number in range(10):
        lines = (REFERENCE / f"{player}-{number}.tie").read_text().splitlines()
        moves = [json.loads(f"[{line}]") for line in lines if line.strip()]
        scores.append(sum(rewards_of([(s, "-".join(map(str, piece))) for s, piece in moves])))
    assert scores == SCORES[player]


def test_a_best_board_scores_307_and_each_line_pays_as_it_is_completed():
    numbers = [(5, 5, 1, 9, 9), (6, 7, 2, 6, 7), (4, 8, 3, 8, 4)]  # of each line
    pieces = [
        "-".join(
            str(next(n for line, n in zip(lines, chosen, strict=True) if space in line))
            for lines, chosen in zip(LINES, numbers, strict=True)
        )
        for space in range(19)
    ]
    expected = [0] * 19
    for lines, chosen in zip(LINES, numbers, strict=True):
        for line, number in zip(lines, chosen, strict=True):
            expected[max(line)] += number * len(line)
    assert rewards_of(list(enumerate(pieces))) == expected
    assert sum(expected) == 307


def test_the_opening():
    state = GAME.parse(OPENING)
    assert GAME.format(state) == OPENING
    assert GAME.actions(state) == [0, 1, *range(3, 19)]
    after, reward = GAME.apply(state, 0)
    assert (GAME.format(after), reward) == ("1-2-3 . 9-7-8" + " ." * 16, 0)
    assert GAME.apply(state, " 0 ") == (after, 0)
    assert [probability for _, probability in GAME.outcomes(after)] == [1 / 25] * 25


@pytest.mark.parametrize(
    "text",
    [
        OPENING.replace(" | ", "|"),
        OPENING.replace("-", ""),
        OPENING.replace(".", "0").replace(" ", ", ") + "\r\n",
        "_ _ 9-7-8 / _ _ _ _ / _ _ _ _ _ / _ _ _ _ / _ _ _\n|\t1-2-3",
    ],
)
def test_text_as_people_type_it(text):
    assert GAME.parse(text) == GAME.parse(OPENING)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (OPENING.replace("1-2-3", "9-7-8"), "9-7-8 is there twice"),
        (OPENING.replace(". .", "9-7-8 .", 1), "9-7-8 is there twice"),
        (OPENING.replace("9-7-8", "9-9-8"), "'9-9-8' is not a piece"),
        (OPENING.replace("1-2-3", "3-2-1"), "'3-2-1' is not a piece"),
        (OPENING[2:], "18 spaces, but needs 19"),
        (". " + OPENING, "20 spaces, but needs 19"),
        (OPENING.replace("| 1-2-3", ""), "no piece in hand"),
        (OPENING + " 5-2-3", "only one piece"),
    ],
)
def test_a_bad_position_names_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        GAME.parse(text)


@pytest.mark.parametrize(("space", "cause"), [(2, "space 2 is taken"), (19, "'19'"), (-1, "'-1'")])
def test_a_bad_move_names_the_space(space, cause):
    with pytest.raises(ValueError, match=cause):
        GAME.apply(GAME.parse(OPENING), space)
