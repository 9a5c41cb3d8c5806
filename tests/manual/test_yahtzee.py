"""The manual's game in a C++ header, which is compiled once and without optimising."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from chancezero import _engine, check_game, make_game
from chancezero.files import cache_folder
from chancezero.games import as_variant, engine_game, own

YAHTZEE = Path(__file__).parents[2] / "examples/yahtzee.hpp"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The environment in which two processes have used Yahtzee first at the same moment."""
    settings = {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache")), "CXXFLAGS": "-O0"}
    command = [sys.executable, "-c", f"import chancezero; chancezero.make_game({str(YAHTZEE)!r})"]
    both = [
        subprocess.Popen(command, env=os.environ | settings, stderr=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    said = "".join(each.communicate()[1] for each in both)
    assert [each.returncode for each in both] == [0, 0], said
    assert said.count("Compiling") == 1
    return settings


@pytest.fixture
def yahtzee(compiled, monkeypatch):
    for name, value in compiled.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CXX", "false")  # so all that follows must come from the cache
    return make_game(YAHTZEE)


def test_yahtzee_keeps_the_contract(yahtzee):
    check_game(yahtzee)
    assert len(list((cache_folder() / "games").glob("*.so"))) == 1


@pytest.mark.parametrize(
    ("position", "points"),
    [
        ("xx.x.xxxxxxxx 60 | 13345 0", {"threes": 6 + 35, "fives": 5 + 35}),
        ("xxxxxx.....x. 0 | 23345 0", {"small-straight": 30, "chance": 17, "full-house": 0}),
        ("xxxxxxxx.xx.x 0 | 44444 0", {"full-house": 0, "yahtzee": 50}),
    ],
)
def test_yahtzee_scores_its_boxes(yahtzee, position, points):
    assert {box: yahtzee.apply(yahtzee.parse(position), box)[1] for box in points} == points


@pytest.mark.parametrize(
    ("position", "points"),
    [
        ("...........Y. 0 | 44444 0", {"fours": 120}),
        (".xxxxxxx.x.Yx 0 | 44444 0", {"full-house": 125, "large-straight": 140}),
        (".xxxxxxx.xxxx 0 | 44444 0", {"full-house": 25}),
        ("..xxxxxxxxxYx 0 | 44444 0", {"ones": 100, "twos": 100}),
    ],
)
def test_the_joker_is_forced(yahtzee, position, points):
    state = yahtzee.parse(position)
    assert {box: yahtzee.apply(state, box)[1] for box in yahtzee.actions(state)} == points


@pytest.mark.parametrize(
    ("boxes", "mean"), [("xxxxxxxxxxxx.", 70 / 3), ("xxxxxxxxxxx.x", 50 * 2783176 / 6**10)]
)
def test_a_last_turn_has_its_known_value(yahtzee, boxes, mean):
    game = engine_game(yahtzee)
    after, _ = game.apply(game.parse(f"{boxes} 0 | 12345 2"), game.action_names.index("keep-....."))
    texts = {game.format_state(each)[:-1] + "2": odds for each, odds in game.outcomes(after)}
    states = np.array([list(game.parse(text)) for text in texts], np.uint8)
    found, _ = game.analyse(_engine.DepthOptions(depth=3), game.score_model(), states, 0, None)
    assert found["values"][..., 0].max(1) @ list(texts.values()) == pytest.approx(mean)


def test_the_native_net_reads_the_value_scale_of_its_game(yahtzee):
    game = engine_game(yahtzee)
    heads = np.zeros((17, 16), np.float32)
    heads[16, 0] = 2
    game.value_scale = 3
    model = game.mlp_model([np.zeros((game.features, 16), np.float32), heads])
    q, _ = model(np.array([list(game.parse("............. 0 | 12346 2"))] * 5, np.uint8))
    assert q[:, game.action_names.index("keep-.xxxx")].tolist() == [12] * 5


def test_the_cache_goes_by_content_and_the_text_travels(yahtzee, tmp_path):
    copy = Path(shutil.copy(YAHTZEE, tmp_path))
    parcel = pickle.dumps(as_variant(copy))
    copy.unlink()
    del own._SOURCES[str(copy)]
    assert engine_game(pickle.loads(parcel)).start(3) == engine_game(yahtzee).start(3)
