"""A review's sums, and exact advice in the last moves."""

import json
from collections import Counter
from pathlib import Path

import pytest
from support.games_played import HEXAGONS, TIE_LOG, random_game

from chancezero import make_game
from chancezero.records import Record, load_record, save_record
from chancezero.rules import Variant
from chancezero.viewer.commands.advisers import prepare_adviser
from chancezero.viewer.default_agent import QUICK_SECONDS
from chancezero.viewer.live_game import LiveGame
from chancezero.viewer.reports import brief_hint, format_cost, likely_range, review_text
from chancezero.viewer.review import Review, review, review_moves

EASY = Variant("take-it-easy")
ENDGAME = (
    ". 5-2-3 5-6-8 9-7-3 9-2-4 9-6-3 9-7-8 5-2-8 5-2-4 5-6-4 5-6-3 5-7-8 1-2-8 1-6-8 1-6-4 . "
    "9-6-8 9-2-3 . | 1-7-4"
)


def adviser_of(game, search=None, *settings, seconds=QUICK_SECONDS):
    return prepare_adviser(game, search, settings, None, seconds=seconds)


def game_of(adviser, moves, start=None):
    live = LiveGame(adviser.variant, 1, start, adviser.name)
    while not live.over and live.count < moves:
        adviser.move_in(live)
    return live.record()


@pytest.mark.parametrize("game", ["2048", "take-it-easy", "dice"])
def test_any_stretches_make_exactly_the_whole_and_every_beginning_adds_up(game):
    record, adviser = random_game(Variant(game)), adviser_of(game)
    whole, count = review(record, adviser), len(record.actions)
    for step, patience in [(7, None), (45, 1000), (count, None)]:
        parts = [range(count)[first : first + step] for first in range(0, count, step)]
        moves = [move for part in parts for move in review_moves(record, adviser, part, patience)]
        assert moves == whole.moves
    assert whole.cost > 0
    for moves in range(count + 1):
        each = Review(record, True, whole.moves[:moves])
        assert each.expected - each.cost + each.luck == pytest.approx(record.scores[moves])
        assert each.skill >= 0


@pytest.mark.parametrize(
    "agent",
    [
        ("2048",),
        ("take-it-easy",),
        ("2048", "mcts", "sims=8"),
        ("2048-2x2", "monte-carlo", "rollouts=5"),
    ],
    ids=" ".join,
)
def test_an_agents_own_game_costs_nothing_and_has_no_negative_skill(agent):
    adviser = adviser_of(*agent)
    record = game_of(adviser, 60)
    moves = review(record, adviser).moves
    for count in range(len(moves) + 1):
        each = Review(record, True, moves[:count])
        assert (each.cost, each.mistakes()) == (0, [])
        assert each.skill >= 0
        assert "-0.0 " not in "\n".join(review_text(each, adviser, 1))


@pytest.mark.parametrize("game", ["2048", "take-it-easy"])
def test_a_weak_player_with_good_draws_has_no_negative_skill(game):
    adviser = adviser_of(game)
    reviews = [review(random_game(Variant(game), seed), adviser) for seed in range(8)]
    assert any(sum(move.luck for move in each.moves) > each.score for each in reviews)
    for each in reviews:
        assert each.skill >= 0
        assert each.cost <= each.expected == pytest.approx(each.score + each.cost - each.luck)


def test_a_game_that_is_watched_has_no_mistake_in_the_default_review(commands):
    commands.text("watch", "--game", "2048-3x3", "--seed", 1, "--save", "game")
    result = commands.json("review", "game")
    assert (result["reviewer"], result["mistakes"]) == (result["player"], [])


def test_a_search_charges_a_net_about_what_it_would_gain():
    """docs/results.md has the gain of this search over this net."""
    greedy = adviser_of("2048", "greedy")
    _, actions, _ = greedy.agent.search.play(greedy.game, greedy.model, 5, range(2, 3))
    record = Record.from_seed(greedy.variant, 5, 2, actions, "")
    result = review(record, adviser_of("2048", "expectimax", "depth=2"))
    gain = 0.38 * record.score
    assert 0.3 * gain < result.cost < 2 * gain


def test_a_review_by_the_clock_or_of_two_records_names_the_next_step(commands):
    assert "Use leaves=" in commands.error("review", TIE_LOG, "time_ms=5")
    assert "Run it once for each" in commands.error("review", TIE_LOG, HEXAGONS)


def test_a_search_that_is_cut_short_says_so_in_its_name():
    adviser = adviser_of("2048", "expectimax", "depth=100")
    assert adviser.advise(adviser.game.start(0), seconds=0).by == f"{adviser.name}, cut short"


def test_a_mistake_is_never_shown_to_cost_nothing():
    assert [format_cost(cost, 30) for cost in (0.0, 0.04, 0.26)] == ["<0.1", "<0.1", "0.3"]


def endings(game, state, move):
    """The chance of each sum of points, by trying everything."""
    afterstate, reward = game.apply(state, move)
    chances = Counter()
    for following, odds in game.outcomes(afterstate):
        choices = [endings(game, following, each) for each in game.actions(following)]
        for points, chance in max(choices, key=mean, default={0: 1}).items():
            chances[reward + points] += odds * chance
    return chances


def mean(chances):
    return sum(points * chance for points, chance in chances.items())


@pytest.mark.parametrize("seconds", [0, QUICK_SECONDS, 0.3])
def test_default_advice_solves_the_last_four_moves(seconds):
    adviser, record = adviser_of(EASY.name, seconds=seconds), load_record(HEXAGONS)
    assert not adviser.advise(record.states[14]).chances
    for state in record.states[15:19]:
        advice = adviser.advise(state)
        for move, chances in advice.chances.items():
            assert sum(chances.values()) == pytest.approx(1)
            assert advice.values[move] == pytest.approx(mean(chances), abs=1e-4)
            assert set(likely_range(advice, move, 0).values()) <= set(chances)
        assert list(advice.chances) == list(advice.values)


def test_hint_gives_the_exact_chances_and_the_board_that_it_read(commands):
    game, words = make_game(EASY.name), ("hint", "--game", EASY.name, "--board", ENDGAME)
    answer, state = commands.json(*words), game.parse(ENDGAME)
    made = LiveGame(EASY, 0, state._packed).score
    for move in (0, 15, 18):
        exact = endings(game, state, move)
        assert answer["values"][str(move)] == pytest.approx(mean(exact))
        finals = {f"{made + points:g}": chance for points, chance in exact.items()}
        assert answer["chances"][str(move)] == pytest.approx(finals)
    assert made + answer["values"][str(answer["best"])] == pytest.approx(186.8, abs=0.05)
    advice, board = commands.text(*words).rsplit("\n\n", 1)
    assert brief_hint(adviser_of(EASY.name).advise(state._packed), made).endswith(
        "Exact mean final score: 186.8 for 0, 184.2 for 18, 182.6 for 15"
    )
    assert ("solved exactly" in advice, game.parse(board)) == (True, state)


def test_a_review_of_an_endgame_is_exact_and_starts_from_the_boards_points(commands):
    live = LiveGame(EASY, 0, make_game(EASY.name).parse(ENDGAME)._packed)
    for space in (15, 0, 18):
        live.move(space)
    save_record(Path("game"), live.record())
    result = commands.json("review", "game")
    assert result["score"] == json.loads(Path("game").read_text())["score"] == live.score
    assert result["expected"] == pytest.approx(result["forecast"])
    assert result["expected"] == pytest.approx(186.8, abs=0.05)
    costs = {each["number"]: each["cost"] for each in result["mistakes"]}
    assert costs[1] == pytest.approx(186.8 - 182.6, abs=0.1)


@pytest.mark.parametrize(
    ("game", "model"),
    [
        *[("2048", model) for model in ("pretrained", "pretrained-quads", "heuristic", "eumr")],
        ("2048-3x3", "heuristic"),
        ("2048-2x2", "heuristic"),
    ],
)
def test_the_largest_tiles_can_be_played_on_shown_and_saved(commands, game, model):
    cells = {"2048": 16, "2048-3x3": 9, "2048-2x2": 4}[game]
    agent = ("--agent", "greedy", "--model", model)
    for tiles in ([131072] * cells, [1048576] * 3 + [0] * (cells - 3)):
        adviser = prepare_adviser(game, "greedy", [], model, seconds=0)
        record = game_of(adviser, 8, adviser.game.parse(" ".join(map(str, tiles))))
        save_record(Path("game"), record)
        assert load_record(Path("game")) == record
        assert commands.json("review", "game", *agent)["score"] >= 262144
        after = record.position(1)
        assert commands.json("hint", "--game", game, *agent, "--board", after)["position"] == after
    assert commands.text("render", "game", "--out", "game.png").startswith("Wrote")
