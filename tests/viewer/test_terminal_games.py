"""`play` and `watch`, on a real pseudo-terminal and without one."""

import io
import json
import os
import re
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support.games_played import HEXAGONS, SQUARES, TIE_LOG, random_game
from support.processes import wait_until
from support.pseudo_terminal import DOWN, END, ENTERED, HOME, LEFT_ARROW, RIGHT, UP, Terminal

from chancezero.records import load_record, save_record
from chancezero.rules import Variant

QUICK = ("--agent", "greedy", "--model", "score")
PLAY = ("play", "--game", "2048", "--seed", 1, "--board", "2 2 4 0" + " 0" * 12, *QUICK)
COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:[34]\d|9\d|10\d)[;m]")


def test_a_game_of_2048_with_a_hint_undo_and_saving(tmp_path):
    with Terminal(PLAY, tmp_path) as terminal:
        terminal.wait_for("score 0")
        assert terminal.modes() != terminal.first_modes
        terminal.type(UP, then="Nothing moves up")
        terminal.type(LEFT_ARROW, then="score 4")
        terminal.type("h", then="Hint: ")
        terminal.type("S", then="move 3")
        terminal.type("u", then="move 2")
        terminal.type("\x1bOD", then="score 12")
        terminal.type("v", then="Saved 2048-")
        terminal.type("q")
        assert terminal.finish() == 0
        assert terminal.restored
        assert COLOUR.search(terminal.output)
        assert "score 12" in terminal.afterwards
    (path,) = tmp_path.iterdir()
    assert load_record(path).moves == ["left", "left"]


def test_people_and_agents_share_one_deal(tmp_path):
    record = load_record(HEXAGONS)
    seats = ("--people", "Ann,[red]B/b", "--against", "greedy with heuristic", "--against")
    with Terminal(
        ["play", "--deal", TIE_LOG, *seats, *QUICK, "--save", "t.json"], tmp_path, (120, 30)
    ) as terminal:
        terminal.wait_for("turn: Ann")
        terminal.type(f"{record.moves[0]}\r", then="turn: [red]B/b")
        terminal.type(f"0{DOWN}{DOWN}{UP}\ru0\r", then="move 2")
        terminal.type(f"{record.moves[0]}\r", then="is not free")
        terminal.type("".join(f"{space}\r{own}\r" for own, space in enumerate(record.moves[1:], 1)))
        terminal.wait_for("A tie: Ann, greedy with heuristic")
        terminal.type("q")
        assert terminal.finish() == 0
    games = [load_record(path) for path in sorted(tmp_path.iterdir())]
    assert [game.draws for game in games] == [record.draws] * 4
    assert [game.moves for game in games[:3]] == [record.moves, list(range(19)), record.moves]
    assert (tmp_path / "t-2-red-B-b.json").exists()


@pytest.mark.parametrize("ending", ["ctrl-c", signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_restores_the_terminal_and_saves_the_game(tmp_path, ending):
    with Terminal([*PLAY, "--save", "game.json"], tmp_path) as terminal:
        terminal.wait_for("score 0")
        terminal.type("a", then="score 4")
        if ending == "ctrl-c":
            terminal.type("\x03")
        else:
            terminal.process.send_signal(ending)
        assert terminal.finish() == 128 + (signal.SIGINT if ending == "ctrl-c" else ending)
        assert terminal.restored
        assert "Traceback" not in terminal.output
    assert load_record(tmp_path / "game.json").moves == ["left"]


def test_closing_the_window_saves_the_game(tmp_path):
    with Terminal([*PLAY, "--save", "game.json"], tmp_path) as terminal:
        terminal.wait_for("score 0")
        terminal.type("a", then="score 4")
        terminal.hang_up()
        terminal.finish()
    assert load_record(tmp_path / "game.json").moves == ["left"]


def test_ctrl_c_ends_a_search_that_would_not_end(tmp_path):
    endless = ("watch", "--game", "2048", "depth=50", "--model", "heuristic", "--speed", 1000)
    with Terminal(endless, tmp_path) as terminal:
        terminal.wait_for("move 0")
        terminal.type("\x03")
        assert terminal.finish() == 130
        assert terminal.restored


def test_a_failed_save_is_reported_and_the_terminal_restored(tmp_path):
    (tmp_path / "gone").mkdir()
    with Terminal([*PLAY, "--save", "gone/game.json"], tmp_path) as terminal:
        terminal.wait_for("score 0")
        (tmp_path / "gone").rmdir()
        terminal.type("av", then="cannot write gone/game.json")
        terminal.type("q")
        assert terminal.finish() == 1
        assert terminal.restored
        assert "error: cannot write" in terminal.afterwards


def test_a_suspended_game_gives_the_terminal_back_and_takes_it_again(tmp_path):
    with Terminal(PLAY, tmp_path, controlling=False) as terminal:
        terminal.wait_for("score 0")
        terminal.process.send_signal(signal.SIGTSTP)
        assert os.WIFSTOPPED(os.waitpid(terminal.process.pid, os.WUNTRACED)[1])
        assert wait_until(lambda: terminal.restored, 10)
        terminal.process.send_signal(signal.SIGCONT)
        assert wait_until(lambda: terminal.output.count(ENTERED) == 2, 10)
        terminal.type("a", then="score 4")


def test_a_record_is_watched_narrow_without_colour_and_then_resized(tmp_path):
    record = load_record(SQUARES)
    with Terminal(["watch", SQUARES, "--paused"], tmp_path, (26, 12), NO_COLOR="1") as terminal:
        terminal.wait_for("q quit")
        assert max(map(len, terminal.screen.splitlines())) <= 26
        terminal.type(RIGHT * 3 + LEFT_ARROW, then=f"move 2 of {len(record.moves)}")
        terminal.type(END, then="game over")
        terminal.type(HOME, then="1x paused")
        terminal.type("+" * 20, then="1000x")
        terminal.type(" ", then="game over")
        terminal.resize(80, 24)
        terminal.wait_for(record.agent)
        terminal.wait_for("jump  q quit")
        cells = record.position(-1).replace("/", " ").split()
        board = " ".join(terminal.screen.splitlines()[1:18])
        assert board.replace(".", "0").split() == cells
        terminal.type("\x04")
        assert terminal.finish() == 0
        assert terminal.restored
        assert not COLOUR.search(terminal.output)


def test_a_live_game_is_watched_to_its_end_and_saved(tmp_path):
    words = ("watch", "--game", "dice", "--speed", 100, "--save", "game.json")
    with Terminal(words, tmp_path, (5, 2)) as terminal:
        terminal.wait_for("dice")
        terminal.resize(80, 24)
        terminal.wait_for("game over")
        terminal.type("Q")
        assert terminal.finish() == 0
    assert load_record(tmp_path / "game.json").finished


def test_without_a_terminal_watch_prints_every_position(commands):
    record, output = load_record(SQUARES), commands.text("watch", SQUARES)
    rows = [line.split(None, 3) for line in output.splitlines()[: len(record.states)]]
    assert [row[3] for row in rows] == list(map(record.position, range(len(record.states))))
    assert [row[1] for row in rows[1:]] == record.moves
    assert "\x1b" not in output


def test_without_a_terminal_play_reads_words_and_a_saved_game_goes_on(commands, monkeypatch):
    def typing(content):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))

    typing(b"\xef\xbb\xbfLEFT, Down\r\n\r\nundo hint\nnorth \xff\nright\nquit\nleft\n")
    output = commands.text(*PLAY, "--save", "game.json")
    assert all(text in output for text in ("Hint: ", "unknown move 'north'", "Saved game.json"))
    assert "\x1b" not in output
    typing(b"s")
    commands.text("play", "--resume", "game.json", "--save", "game.json", *QUICK)
    assert load_record(Path("game.json")).moves == ["left", "right", "down"]


@pytest.mark.parametrize(
    ("before", "after"),
    [("Ann", "Ann"), ("greedy with heuristic", "you"), ("monte-carlo, cut short", "you")],
)
def test_a_move_that_is_added_to_an_agents_game_is_the_persons(
    commands, monkeypatch, before, after
):
    whole = random_game(Variant("2048"))
    first = {"states": whole.states[:2], "actions": whole.actions[:1], "rewards": whole.rewards[:1]}
    save_record(Path("game.json"), replace(whole, agent=before, **first))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(whole.moves[1].encode())))
    commands.text("play", "--resume", "game.json", "--save", "game.json", *QUICK)
    assert load_record(Path("game.json")).players == [before, after]


def test_on_a_terminal_a_hint_draws_its_board(tmp_path):
    with Terminal(["hint", "--game", "2048-2x2", "--board", "2 2/0 16"], tmp_path) as terminal:
        assert terminal.finish() == 0
        assert terminal.afterwards.split()[:6] == ["2", "2", ".", "16", "Best", "move:"]
        assert COLOUR.search(terminal.output)


def test_a_typed_boards_lines_count_towards_the_score(commands):
    board = "9-7-8 9-2-3 9-6-4" + " ." * 16 + " | 1-2-3"
    words = ("--game", "take-it-easy", "--board", board, "--seed", 1, "--save", "game.json")
    live = commands.text("watch", *words, *QUICK).splitlines()[:17]
    assert commands.text("watch", "game.json").splitlines()[:17] == live
    scores = [int(line.split()[2]) for line in live]
    assert (scores[0], scores[-1]) == (27, load_record(Path("game.json")).score)
    assert json.loads(Path("game.json").read_text())["score"] == scores[-1]
    assert commands.json("review", "game.json", *QUICK)["score"] == scores[-1]


@pytest.mark.parametrize("command", ["watch", "play"])
def test_a_game_is_not_saved_over_its_deal(commands, command):
    Path("deal").write_bytes(HEXAGONS.read_bytes())
    assert "is the deal itself" in commands.error(command, "--deal", "deal", "--save", "./deal")
