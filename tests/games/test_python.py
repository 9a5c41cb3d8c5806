"""Games in Python, without Ray. tests/launch/test_own_games.py trains them."""

import pickle
import random
import subprocess
import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
from support.python_games import Coin, Darts

import chancezero
from chancezero import UsageError, _engine, check_game, make_game
from chancezero.games import as_variant, engine_game, own
from chancezero.records import Record, parse_record

EXAMPLES = Path(__file__).parents[2] / "examples"
SEARCHES = {
    "mcts": _engine.SearchOptions(simulations=600, exploration=10),
    "expectimax": _engine.DepthOptions(depth=3),
    "monte-carlo": _engine.MonteCarloOptions(rollouts=20, horizon=None, tile_sum=False),
    "uct": _engine.UctOptions(
        simulations=600, exploration=1, horizon=None, threads=2, rollouts=True
    ),
}
OTHERS = {
    "classic": _engine.SearchOptions(simulations=1, classic=True),
    "alpha-beta": _engine.AlphaBetaOptions(depth=3),
}


def opening(game):
    return np.frombuffer(game.start(0), np.uint8)[None]


def analysis(game, options):
    return game.analyse(options, game.score_model(), opening(game), 0, None)[0][0]


@pytest.fixture(autouse=True)
def _in_examples(monkeypatch):
    monkeypatch.chdir(EXAMPLES)


@pytest.mark.parametrize("search", [*SEARCHES, *OTHERS])
def test_a_search_finds_the_best_of_256_losing_moves_with_sampled_draws(search):
    found = analysis(engine_game(Darts()), (SEARCHES | OTHERS)[search])
    assert np.flatnonzero(found["best"]).tolist() == [250]
    assert found["values"][250, 0] == pytest.approx(-1, abs=0.11)


@pytest.mark.parametrize("search", ["mcts", "expectimax"])
def test_a_search_weighs_listed_outcomes_exactly(search):
    assert analysis(engine_game(Coin()), SEARCHES[search])["values"][:, 0].tolist() == [1, 2]


def test_each_search_samples_anew():
    game = engine_game(Darts())
    for search in ("mcts", "expectimax"):
        found = [
            game.analyse(SEARCHES[search], game.score_model(), opening(game), seed, None)[0]
            for seed in (1, 2)
        ]
        assert found[0]["values"][0, 250, 0] != found[1]["values"][0, 250, 0]


def test_a_small_game_has_small_arrays():
    game = engine_game(Coin())
    runner = game.runner(_engine.SearchOptions(), seed=0, slots=3, chunk=2)
    for _ in range(4):
        q, prior = game.score_model()(runner.ask())
        assert q.shape == (3, 2)
        runner.tell(q, prior)
    positions = runner.take_trajectories()
    assert positions["q"].shape[2:] == (2,)
    assert positions.itemsize < 64
    assert game.format_state(positions["state"][0, 0].tobytes()) == "'choose'"


def test_features_are_flat_rows_of_floats():
    game = engine_game(Darts())
    features, rewards, places = game.encode_moves(opening(game))
    assert (game.feature_shape, features.dtype) == ((2, 3), np.float32)
    assert features.tolist() == [[1] * 6] * 255
    assert places.tolist() == list(range(1, 256))
    assert rewards[249] == -1


@pytest.mark.parametrize("game", [Coin(), Darts(), "pig:Pig", "dice", "2048-2x2", "take-it-easy"])
def test_a_sound_game_passes_the_check_and_its_records_load(game):
    check_game(game, games=3)
    rules = engine_game(game)
    _, actions = rules.play(_engine.DepthOptions(depth=1), rules.score_model(), 1, 0, 1)
    record = Record.from_seed(as_variant(game), 1, 0, actions, "someone")
    assert record.finished
    assert parse_record(record.to_bytes()) == record


FAULTS = {
    "has 257 names": {"action_names": range(257)},
    "must be distinct words": {"action_names": ["take", "take"]},
    r"no method encode": {"encode": chancezero.Game.encode},
    "neither outcomes": {"outcomes": chancezero.Game.outcomes},
    "unhashable type: 'list'": {"start": lambda self, seed: []},
    "no legal action": {"start": lambda self, seed: "over"},
    "takes 3006 bytes, .* 2048": {"start": lambda self, seed: "x" * 3001},
    "room for 4. Set state_bytes": {"state_bytes": 4},
    "'jump' is not one of action_names": {"actions": lambda self, state: ["jump"]},
    r"must give \(afterstate, reward\)": {"apply": lambda self, state, action: action},
    "reward must be finite": {"apply": lambda self, state, action: (action, np.nan)},
    r"ZeroDivisionError.*test_python.py:\d+": {"apply": lambda self, state, action: 1 / 0},
    "apply gives two answers": {"apply": lambda self, state, action: ("take", random.random())},
    r"pairs \(state, probability\)": {"outcomes": lambda self, after: [(1, "over")]},
    "unlike 'over'": {"outcomes": lambda self, after: {"over": 1}},
    "sum to 0.9,": {"outcomes": lambda self, after: [("over", 0.9)]},
    "though its probability is 0.5": {"draw": lambda self, after, rng: "over"},
    "none of the outcomes": {"draw": lambda self, after, rng: "lost"},
    "other than rng": {"draw": lambda self, after, rng: random.random()},
    "its shape is": {"encode": lambda self, after: [0] * (1 + (after == "toss"))},
    "one finite number": {"encode": lambda self, after: [np.inf]},
    "same for every afterstate": {"encode": lambda self, after: [0]},
    "parse gets the state back": {"format": lambda self, at: at, "parse": lambda self, text: "x"},
    "has not ended": {"outcomes": lambda self, after: [("choose", 1)]},
}


@pytest.mark.parametrize("message", FAULTS)
def test_the_check_names_each_fault(message, monkeypatch):
    monkeypatch.setattr("chancezero.games.contract._LONGEST_GAME", 100)
    with pytest.raises(UsageError, match=message):
        check_game(type("Faulty", (Coin,), FAULTS[message])())


def test_step_and_text_come_with_the_base_class():
    pig, rng = make_game("pig:Pig(turns=3)"), np.random.default_rng(0)
    assert pig.step((3, 7), "hold", rng) == ((2, 0), 7)
    assert {pig.step((3, 0), "roll", rng)[0] for _ in range(200)} == dict(
        pig.outcomes((3, 0, True))
    ).keys()
    assert pig.parse(pig.format(pig.start(0))) == pig.parse(np.array([3, 0])) == (3, 0)
    with pytest.raises(UsageError, match="The game is over"):
        pig.step((0, 0), "roll", rng)


def test_an_objects_name_makes_the_same_game_again():
    name = as_variant(Coin(prize=9)).name
    assert name == "support.python_games:Coin(prize=9)"
    assert make_game(name).prize == 9


def test_a_game_is_shown_as_its_call():
    assert [repr(Coin()), repr(Coin(prize=9))] == ["Coin()", "Coin(prize=9)"]


def test_only_a_game_is_called(tmp_path):
    with pytest.raises(UsageError, match="is not a game"):
        make_game(f"os:mkdir({str(tmp_path / 'made')!r})")
    assert not (tmp_path / "made").exists()


def test_a_record_alone_imports_nothing(monkeypatch):
    content = Record.from_seed(as_variant("pig:Pig"), 0, 0, [1], "").to_bytes()
    monkeypatch.setattr(own, "_SOURCES", OrderedDict())
    with pytest.raises(UsageError, match="a file alone never makes chancezero run code"):
        parse_record(content)


def test_an_object_travels_with_its_variant():
    script = (
        "import pickle, sys; from chancezero.games import engine_game; "
        "game = engine_game(pickle.load(sys.stdin.buffer)); print(game.format_state(game.start(0)))"
    )
    pig = make_game("pig:Pig")
    pig.turns = 4
    parcel = pickle.dumps(as_variant(pig))
    told = subprocess.check_output([sys.executable, "-c", script], input=parcel)
    assert told.strip() == b"(4, 0)"


def test_openspiels_catch_is_always_caught_by_a_full_search():
    pytest.importorskip("pyspiel", reason="needs open_spiel")
    check_game("openspiel_games:Catch", games=5)
    game = engine_game("openspiel_games:OpenSpiel('catch(rows=5)')")
    results, _ = game.play(_engine.DepthOptions(depth=5), game.score_model(), 0, 0, 20)
    assert results["score"].tolist() == [1] * 20
