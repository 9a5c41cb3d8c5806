"""The commands on games that users write, which are shown as their text."""

import io
import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from chancezero.evaluation.luck import draw_luck
from chancezero.games import engine_game, own
from chancezero.records import load_record
from chancezero.rules import Variant
from chancezero.searches.analysis import batch_of
from chancezero.viewer.commands.advisers import prepare_adviser
from chancezero.viewer.live_game import LiveGame
from chancezero.viewer.playing import Play
from chancezero.viewer.table import Seat, Table

DARTS, COIN = (f"support.python_games:{name}" for name in ("Darts", "Coin"))


def test_a_hint_finds_the_move_that_loses_least(commands):
    position = LiveGame(Variant(DARTS), 0).position
    hint = commands.json("hint", "--game", DARTS, "--board", position, "--score", -3)
    assert (hint["best"], hint["values"]["Spot250"], len(hint["values"])) == ("Spot250", -1, 255)
    assert commands.json("hint", "--game", COIN, "--board", "'choose'")["best"] == "toss"


def test_a_game_is_played_saved_watched_reviewed_and_drawn(commands, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"spot240\nhint\nSpot0\n")))
    played = commands.text("play", "--game", DARTS, "--seed", 1, "--save", "game.json")
    score = load_record(Path("game.json")).score
    assert f"over, with {round(score, 3)} points" in played

    monkeypatch.setattr(own, "_SOURCES", OrderedDict())  # as in a new process
    assert "name it with --game" in commands.error("review", "game.json")
    review = commands.json("review", "game.json", "--game", DARTS)
    assert (review["cost"], review["mistakes"][0]["best"]) == (10, "Spot250")
    assert review["skill"] == pytest.approx(-11, abs=0.05)
    assert review["expected"] - review["cost"] + review["luck"] == pytest.approx(score)
    assert "Spot240" in commands.text("watch", "game.json", "--game", DARTS)
    commands.text("render", "game.json", "--game", DARTS)
    assert Image.open("game.gif").n_frames == 3
    assert "not of 2048" in commands.error("review", "game.json", "--game", "2048")


def test_the_cursor_stays_in_sight_among_many_moves():
    adviser = prepare_adviser(DARTS, "greedy", [], "score", seconds=0)
    play = Play(Table([Seat(LiveGame(adviser.variant, 0))]), adviser)
    play.press("left")
    lines = play.lines(80, 24)
    assert len(lines) <= 24
    assert all(word in "\n".join(map(str, lines)) for word in ("[Spot255]", "CHOOSE", "q quit"))


def test_the_luck_of_sampled_draws_averages_to_nothing():
    game, count = engine_game(DARTS), 200
    before, actions = batch_of([game.start(0)] * count), np.full(count, 250, np.uint8)
    after = game.successors(before[:1], actions[:1], count, 10**6)[0]
    winds = np.array([game.apply(state.tobytes(), 0)[1] for state in after])
    model = game.score_model()
    lucks = draw_luck(game, lambda states: model(states)[0], before, actions, after, range(count))
    assert abs((lucks - winds).mean()) < 4 * winds.std() / (16 * count) ** 0.5


def test_the_page_says_that_it_cannot_draw_it(commands):
    assert "Use `play`, `watch`, `hint` and `review`" in commands.error("ui", "--game", COIN)
