"""`hint`, `review` and `eval --deals`."""

import io
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest
from PIL import Image
from support.games_played import HEXAGONS, SQUARES, TIE_LOG, VARIANTS, random_game
from support.roles import noisy_net

from chancezero.agents import SEARCHES
from chancezero.models import NetModel, save_model
from chancezero.nets.config import NetConfig
from chancezero.nets.modules import weights_of
from chancezero.pretrained import has_pretrained
from chancezero.records import load_record, save_record
from chancezero.rules import Rules, Variant
from chancezero.viewer.commands.advisers import prepare_adviser
from chancezero.viewer.live_game import LiveGame
from chancezero.viewer.review import review

BOARD = "2 2 0 0/0 4 0 0/0 0 0 0/8 8 0 16"
HINT = ("hint", "--game", "2048", "--model", "heuristic", "depth=2", "--board")
PIECES = "9-7-8 9-2-3 9-6-4" + " ." * 16 + " | 1-2-3"
EASY_HINT = ("hint", "--game", "take-it-easy", "--model", "heuristic", "depth=1", "--board")


def saved_net(game, quantiles=0, rules=None):
    config = NetConfig(name="mlp", widths=[32, 16], quantiles=quantiles)
    model = NetModel(game, config, weights_of(noisy_net(game, config)), rules=rules or Rules())
    save_model(Path("net"), model)
    return "net"


@pytest.mark.parametrize(
    "typed",
    [
        "2,2,0,0;0,4,0,0;0,0,0,0;8,8,0,16",
        "2\t2\t.\t.\r\n-\t4\t_\t0\r\n\r\n. . . .\n8 8 . 16\n",
        "2 2 0 0 0 4 0 0 0 0 0 0 8 8 0 16",
        "[[2, 2, 0, 0], [0, 4, 0, 0], [0, 0, 0, 0], [8, 8, 0, 16]]",
        "[2, 2, null, null, 0, 4, 0, 0, 0, 0, 0, 0, 8, 8, 0, 16]",
        "((2, 2, None, 0), ('', '4', 0, 0), (0, 0, 0, 0), (8, 8, 0, 16),)",
        "array([[ 2.,  2.,  0.,  0.],\n [0., 4., 0., 0.],\n [0, 0, 0, 0],\n [8.0, 8, 0, 16]], "
        "dtype=float32)",
        r"2 2 0 0\n0 4 0 0\n0 0 0 0\n8 8 0 16",
        "\ufeff| 2 | 2 | \u2013 | 0 |\n|0|4|0|0|\n|0|0|0|0|\n|8|\xa08|0|16|",
    ],
)
def test_a_board_as_people_type_it_gets_the_same_hint(commands, typed):
    assert commands.json(*HINT, typed) == commands.json(*HINT, BOARD)


@pytest.mark.parametrize(
    "typed",
    [
        "978,923,964/" + "_," * 16 + "|123",
        str([[9, 7, 8], (9, 2, 3), [9, 6, 4], *[None] * 16]) + " | [1, 2, 3]",
        json.dumps(["9-7-8", "9-2-3", "9-6-4", *[None] * 16]) + "|1\u20132\u20133",
    ],
)
def test_pieces_as_people_type_them_get_the_same_hint(commands, typed):
    assert commands.json(*EASY_HINT, typed) == commands.json(*EASY_HINT, PIECES)


def test_a_board_may_start_with_a_dash_or_come_from_standard_input(commands, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"0 2\r\n4 0\r\n")))
    for board in ("-,2,4,-", "-"):
        assert (
            commands.json("hint", "--game", "2048-2x2", "--board", board)["position"] == "0 2/4 0"
        )


def test_the_values_are_the_points_to_come(commands):
    answer = commands.json(*HINT[:3], "--agent", "greedy", "--model", "score", "--board", BOARD)
    assert answer["values"] == {"left": 20, "right": 20, "up": 0, "down": 0}
    assert answer["best"] in ("left", "right")
    # A 6 now, and later a mean roll of 3.5 in the other box.
    answer = commands.json("hint", "--game", "dice", "--board", ". x x . | 6")
    assert (answer["best"], answer["points"]) == (4, True)
    assert answer["values"] == pytest.approx({"4": 24 + 3.5, "1": 6 + 14})


def test_moves_that_tie_have_one_value_so_that_the_best_has_the_largest(commands):
    """Each makes 8 points in two moves, by sums that differ in their last bits."""
    words = (*HINT[:3], "--model", "score", "depth=2", "--board", "0 " * 13 + "4 4 0")
    (value,) = set(commands.json(*words)["values"].values())
    assert value == pytest.approx(8)


@pytest.mark.parametrize("search", SEARCHES)
def test_every_search_gives_a_hint_and_a_review(commands, search):
    agent = ["--agent", search]
    agent += [] if SEARCHES[search].default_model else ["--model", saved_net("2048-2x2")]
    answer = commands.json("hint", "--game", "2048-2x2", *agent, "--board", "2 2/0 4")
    assert set(answer["values"]) == {"left", "right", "down"}
    assert answer["best"] in answer["values"]
    save_record(Path("game"), record := random_game(Variant("2048-2x2")))
    result = commands.json("review", "game", *agent)
    assert result["skill"] + result["luck"] == pytest.approx(record.score)


@pytest.mark.parametrize("model", ["heuristic", "eumr"])
def test_a_model_that_only_ranks_says_so(commands, model):
    hint = (*HINT[:3], "--board", BOARD, "--model", model, "depth=2")
    assert f"{model} only ranks moves" in commands.text(*hint)
    assert commands.json(*hint)["points"] is False
    result = commands.json("review", SQUARES, "--model", model, "depth=1")
    assert (result["skill"], result["luck"]) == (None, None)
    assert "only ranks" not in commands.text(*HINT[:3], "--board", BOARD, "--agent", "uct")


def test_a_quantile_model_gives_the_range_of_the_final_score(commands):
    hint = (*EASY_HINT[:3], "--model", saved_net("take-it-easy", 16), "depth=1", "--board", PIECES)
    answer, unscored = commands.json(*hint), commands.json(*hint, "--score", 0)
    assert set(answer["final_score"]) == set(answer["values"])
    for move, final in answer["final_score"].items():
        assert final["low"] <= final["median"] <= final["high"]
        assert final["high"] == pytest.approx(unscored["final_score"][move]["high"] + 3 * 9)
    best = answer["final_score"][str(answer["best"])]
    assert best["low"] < 3 * 9 + answer["values"][str(answer["best"])] < best["high"]
    assert f"{best['low']:.0f} to {best['high']:.0f}" in commands.text(*hint)


def test_monte_carlos_samples_are_plotted(commands):
    commands.text(*HINT[:3], "--board", BOARD, "--plot", "samples.png")
    colours = {colour[:3]: count for count, colour in Image.open("samples.png").getcolors(1 << 20)}
    assert colours[0x7F, 0x93, 0xBD] > colours[0xEE, 0x8A, 0x2B] > 1000  # three others, one best


def test_a_quick_hint_imports_nothing_slow():
    code = (
        f"import sys; from chancezero.launch.cli import main; assert not main({[*HINT, BOARD]}); "
        "slow = {'ray', 'torch', 'wandb', 'omegaconf', 'rich', 'PIL', 'matplotlib', 'scipy'}; "
        "sys.exit(sorted(slow & sys.modules.keys()) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("variant", [v for v in VARIANTS if not has_pretrained(v)], ids=str)
def test_with_no_shipped_model_the_default_agent_still_beats_chance(variant):
    adviser = prepare_adviser(variant.name, None, [], None, seconds=1e-5, rules=variant.rules)
    scores = []
    for seed in range(4):
        live = LiveGame(variant, seed)
        while not live.over and live.count < 400:
            adviser.move_in(live)
        scores.append(live.score / live.count if variant.rules.win_tile else live.score)
    games = [random_game(variant, seed) for seed in range(4)]
    per_game = [each.score / (len(each.moves) if variant.rules.win_tile else 1) for each in games]
    assert fmean(scores) > fmean(per_game)


@pytest.mark.parametrize("game", ["2048-2x2", "dice"])
def test_under_perfect_values_the_score_is_the_expected_one_less_mistakes_plus_luck(game):
    adviser = prepare_adviser(game, None, [], None, seconds=1)
    reviews = [review(random_game(Variant(game), seed), adviser) for seed in range(10)]
    for each in reviews:
        assert each.score == pytest.approx(each.expected - each.cost + each.luck, abs=1e-2)
    assert min(sum(each.cost for each in reviews), max(each.luck for each in reviews)) > 1


def test_a_review_names_the_worst_move_and_the_better_one(commands):
    keys = {"format": "chancezero-record", "version": 1, "game": "dice", "start": ". x x . | 6"}
    Path("game").write_text(json.dumps(keys | {"moves": [1, 4], "draws": ["5", ""]}))
    result = commands.json("review", "game")
    assert (result["score"], result["moves"], result["best_moves"]) == (26, 2, 1)
    assert (result["skill"], result["luck"]) == pytest.approx((6 + 4 * 3.5, 4 * 1.5))
    (mistake,) = result["mistakes"]
    assert (mistake["number"], mistake["played"], mistake["best"]) == (1, 1, 4)
    assert mistake["cost"] == pytest.approx(7.5)
    assert commands.text("review", "game").split("\n")[-2].split()[:4] == ["1", "1", "4", "7.50"]


def test_an_agent_finds_no_mistake_in_its_own_game(commands):
    own = commands.json("review", TIE_LOG, "--agent", "greedy", "--model", "heuristic")
    other = commands.json("review", TIE_LOG, "--agent", "greedy", "--model", "score", "--top", 2)
    assert (own["moves"], own["mistakes"]) == (19, [])
    assert len(other["mistakes"]) <= 2


def test_a_records_rules_override_the_models(commands):
    model = saved_net("2048", rules=Rules(idle_moves=True))
    rules = load_record(SQUARES).variant.rules
    assert prepare_adviser("2048", None, [], model, seconds=1, rules=rules).variant.rules == rules
    assert prepare_adviser("2048", None, [], model, seconds=1).variant.rules.idle_moves


def test_deals_are_played_and_wins_counted(commands):
    poor = random_game(Variant("take-it-easy"))
    save_record(Path("poor.json"), poor)
    words = ("eval", "--game", "take-it-easy", "--model", "heuristic", "--agent")
    result = commands.json(*words, "greedy", "--deals", TIE_LOG, "poor.json", "--record", "best")
    assert [result[key] for key in ("games", "wins", "ties", "losses")] == [2, 1, 1, 0]
    assert [deal["recorded"] for deal in result["deals"]] == [
        load_record(HEXAGONS).score,
        poor.score,
    ]
    best = load_record(Path("best"))
    assert best.score == result["max"]
    assert best.draws in (poor.draws, load_record(HEXAGONS).draws)
    assert "losses 1" in commands.text(*words, "random", "--deals", TIE_LOG)


EVAL = ("eval", "--agent", "random", "--game")
MISTAKES = {
    "'6' is not a tile": (*HINT, BOARD.replace("16", "6")),
    "row 2 has 3 cells, but needs 4": (*HINT, "2 2 0 0/0 0 0/0 0 0 0/0 0 0 0"),
    "has 15 cells, but needs 16": (*HINT, "2 " * 15),
    "'?' is not a piece": (*EASY_HINT, "\x1b"),
    "at most 10,000 characters": (*HINT, "2 " * 6000),
    "the game is over": (*HINT, "2 4 2 4/4 2 4 2/2 4 2 4/4 2 4 2"),
    "the game is over in 64": (*HINT, "64" + " 0" * 15, "rules.win_tile=64"),
    "9-7-8 is there twice": (*EASY_HINT, PIECES.replace("1-2-3", "978")),
    "Use --agent monte-carlo": (*HINT, BOARD, "--agent", "greedy", "--plot", "a.png"),
    "End it in .png or": (*HINT, BOARD, "--plot", "a.txt"),
    "--score is -4": (*HINT, BOARD, "--score", "-4"),
    "Did you mean 'depth'": (*HINT, BOARD, "dept=2"),
    "cannot read the record missing.json": ("review", "missing.json"),
    "a record has its own rules": ("review", SQUARES, "rules.win_tile=128"),
    "--top is -1": ("review", SQUARES, "--top", "-1"),
    "holds no deal": (*EVAL, "2048", "--deals", SQUARES),
    "Use --game take-it-easy": (*EVAL, "2048", "--deals", TIE_LOG),
    "--games has no use with --deals": (*EVAL, "take-it-easy", "--games", 5, "--deals", TIE_LOG),
    "is one of the deals": (*EVAL, "take-it-easy", "--record", HEXAGONS, "--deals", HEXAGONS),
    "there is no folder no": (*EVAL, "2048", "--record", "no/best.json"),
    "nothing to watch": ("watch",),
    "--model has no use with a record": ("watch", SQUARES, "--model", "score"),
    "is not a speed": ("watch", SQUARES, "--speed", "nan"),
    "no game to play": ("play",),
    "2048 has one seat": ("play", "--game", "2048", "--against"),
    "nobody is seated": ("play", "--game", "dice", "--people", "0"),
    "Did you mean 'greedy'": ("play", "--game", "dice", "--against", "gredy with score"),
    "is a folder or a device": ("play", "--game", "2048", "--save", "."),
    "the game is over in 2 4/4 2": ("play", "--game", "2048-2x2", "--board", "2 4/4 2"),
    "nothing to draw": ("render", "--game", "2048"),
    "End it in .gif or .png": ("render", SQUARES, "-o", "a.jpg"),
    "--move is 20, but there are 19": ("render", TIE_LOG, "--move", 20, "-o", "a.png"),
    "--width is 5": ("render", TIE_LOG, "--width", 5, "-o", "a.gif"),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_exits_2_with_its_cause_and_writes_nothing(commands, cause):
    assert cause in commands.error(*MISTAKES[cause])
    assert list(Path().iterdir()) == []
