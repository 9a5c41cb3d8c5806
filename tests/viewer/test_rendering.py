"""GIFs and PNGs, read back with Pillow; and the best game of a run."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageSequence
from support.games_played import HEXAGONS, SQUARES, VARIANTS, random_game

from chancezero.agents import Agent
from chancezero.configs.loading import load_config
from chancezero.evaluation.play import play
from chancezero.games.take_it_easy.drawing import NUMBER_COLOURS
from chancezero.games.twenty48.drawing import Drawing, tile_colours
from chancezero.models import BuiltinModel
from chancezero.records import load_record, save_record
from chancezero.rules import Variant
from chancezero.searches.runner import Random
from chancezero.viewer import best_game
from chancezero.viewer.best_game import BestGame
from chancezero.viewer.rendering import picture


def frames_of(path):
    with Image.open(path) as image:
        assert image.info["loop"] == 0
        return [
            (each.convert("RGB"), each.info["duration"]) for each in ImageSequence.Iterator(image)
        ]


def shows(image, board):
    """Whether each cell has its tile's colour, beside the number."""
    step, scale = 284 / board.side, image.width / 320
    found = [
        image.getpixel((scale * (22 + (column + 0.4) * step), scale * (68 + row * step)))
        for row in range(board.side)
        for column in range(board.side)
    ]
    return found == [ImageColor.getrgb(tile_colours(tile)[0]) for tile in board.tiles]


def test_a_speed_up_shows_every_tenth_position_and_the_last(commands):
    save_record(Path("game.json"), record := random_game(Variant("2048")))
    commands.text("render", "game.json", "--speed", "10x")
    moves = [*range(0, len(record.moves), 10), len(record.moves)]
    frames = frames_of("game.gif")
    for (image, _), count in zip(frames, moves, strict=True):
        assert shows(image, Drawing(record.position(count)))
        assert image.tobytes() == picture(record, count, 320).tobytes()
    assert {milliseconds for _, milliseconds in frames[1:-1]} == {200}


def test_at_normal_speed_the_tiles_slide(commands):
    commands.text("render", SQUARES, "-o", "game.gif", "--width", 160)
    frames, record = frames_of("game.gif"), load_record(SQUARES)
    assert len(frames) == 3 * len(record.moves) + 1
    assert len({image.tobytes() for image, _ in frames[3:7]}) == 4
    assert sum(milliseconds for _, milliseconds in frames[3:6]) == 200


@pytest.mark.parametrize("variant", VARIANTS[1:5], ids=lambda variant: variant.name)
def test_every_game_is_drawn_and_the_gif_keeps_its_colours(commands, variant):
    save_record(Path("game.json"), record := random_game(variant))
    commands.text("render", "game.json", "--speed", 2, "--width", 160)
    commands.text("render", "game.json", "-o", "end.png", "--width", 160)
    frames, end = frames_of("game.gif"), np.array(Image.open("end.png"), int)
    assert len(frames) >= len(record.moves) / 2
    gaps = [np.abs(np.array(frames[index][0]) - end).mean() for index in (0, -1)]
    assert gaps[1] < 1 < gaps[0]


def test_a_png_shows_one_position_of_a_record_or_a_typed_one(commands):
    commands.text("render", SQUARES, "--move", 9, "-o", "a.png")
    assert shows(Image.open("a.png"), Drawing(load_record(SQUARES).position(9)))
    commands.text("render", "--game", "2048-2x2", "--board", "131072 2/. 64")
    assert shows(Image.open("2048-2x2.png"), Drawing("131072 2/0 64"))

    commands.text("render", HEXAGONS, "--move", 0, "-o", "b.png")
    counts = {colour: count for count, colour in Image.open("b.png").getcolors(1 << 20)}
    drawn = [
        n for n, colour in NUMBER_COLOURS.items() if counts.get(ImageColor.getrgb(colour), 0) > 99
    ]
    assert drawn == sorted(map(int, load_record(HEXAGONS).position(0)[-5:].split("-")))


def test_a_failed_write_leaves_the_old_file(commands, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("a.png").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    assert "No space left" in commands.error("render", SQUARES, "-o", "a.png", status=1)
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("a.png", b"old")]


def test_a_run_keeps_its_best_game_over_resumes_and_draws_it_seldom(tmp_path, monkeypatch):
    config = load_config("2048-alphazero", ["game=2048-2x2", "wandb.mode=offline"])
    agent = Agent(Random(), BuiltinModel("score"))
    games = [play(config.variant, agent, config.seed, range(i, i + 1)) for i in range(20)]
    low, *_, middle, high = {
        float(each.best["score"]): each
        for each in sorted(games, key=lambda each: each.best["score"])
    }.values()
    file, gif = tmp_path / best_game.RECORD_FILE, tmp_path / best_game.GIF_FILE

    first = BestGame(tmp_path, config, pytest.fail)
    first.offer(middle, "random", 1000)
    assert not gif.exists()
    first.draw()
    drawn = gif.stat().st_ino

    resumed = BestGame(tmp_path, config, pytest.fail)
    resumed.offer(low, "random", 2000)
    resumed.draw()
    assert (load_record(file).score, gif.stat().st_ino) == (middle.best["score"], drawn)

    monkeypatch.setattr(best_game, "_SECONDS_BETWEEN_GIFS", -1)
    resumed.offer(high, "random", 3000)
    record = load_record(file)
    assert (record.score, record.agent) == (
        high.best["score"],
        "random after 3,000 moves of training",
    )
    assert shows(frames_of(gif)[-1][0], Drawing(record.position(-1)))
