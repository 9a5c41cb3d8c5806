"""The reader of positions: ordinary ways to paste one are read, and none is misread."""

import json
import pprint
import random
import re
from pathlib import Path

import numpy as np
import pytest
from support.games_played import random_game

from chancezero import make_game
from chancezero.errors import UsageError
from chancezero.games.boards import Marks, board_of
from chancezero.rules import Variant
from chancezero.viewer.layout import board_lines

SAMPLES = Path(__file__).parents[3] / "shared" / "reference" / "boards"
BOARD = "0 0 2 4/0 2 8 16/4 16 64 128/8 256 1024 2048"
SQUARES, EASY = make_game("2048"), make_game("take-it-easy")


def grid(between=" ", rows="\n", empty="0", cell="{}", row="{}", whole="{}"):
    def write(board):
        lines = [
            between.join(cell.format(tile) if tile else empty for tile in each) for each in board
        ]
        return whole.format(rows.join(row.format(line, at + 1) for at, line in enumerate(lines)))

    return write


def ruled(rule, bar="|", empty="      ", padding=""):
    row, whole = f"{padding}{bar}{{}}{bar}\n{padding}{rule}", rule + "\n{}"
    return grid(bar, "\n", empty, "{:^6}", row, whole)


def original_game(board):
    cells = [
        [
            {"position": {"x": x, "y": y}, "value": tile} if tile else None
            for y, tile in enumerate(c)
        ]
        for x, c in enumerate(zip(*board, strict=True))
    ]
    return json.dumps({"grid": {"size": 4, "cells": cells}, "score": 2048})


WAYS = {
    "lines": grid(),
    "padded": grid(cell="{:5}", empty="    0"),
    "zero-padded": grid(cell="{:04}", empty="0000"),
    "windows": grid(rows="\r\n", whole="\ufeff{}\r\n\r\n"),
    "double-spaced": grid(rows="\n\n"),
    "dots": grid(empty="."),
    "dashes": grid(empty="-"),
    "long dashes": grid(empty="\u2014"),
    "stars": grid(empty="*"),
    "crosses": grid(empty="x"),
    "middle dots": grid("\xa0", empty="\u00b7"),
    "thousands": grid(cell="{:,}"),
    "one a line": grid("\n"),
    "flat": grid(", ", ", "),
    "flat with blanks": grid(",", ",", ""),
    "flat with semicolons": grid(";", ";"),
    "bars between rows": grid(" ", " | "),
    "slashes and commas": grid(",", " / "),
    "escaped lines": grid(rows="\\n", whole="'{}\\n'"),
    "quoted": grid(rows="/", whole='"{}"'),
    "csv": grid(",", empty=""),
    "csv, quoted": grid(",", empty='""', cell='"{}"'),
    "csv, last comma": grid(",", row="{},"),
    "csv, commas between lines": grid(", ", ",\n"),
    "csv, european": grid(";", empty=""),
    "csv, heading": grid(",", whole="A,B,C,D\n{}"),
    "csv, index": grid(",", row="{1},{0}", whole=",1,2,3,4\n{}"),
    "sheet": grid("\t", "\r\n", "", whole="{}\r\n"),
    "sheet, indented": grid("\t", row="\t{}"),
    "data frame": grid("  ", row="{1}  {0}", whole="   0  1  2  3\n{}"),
    "markdown": grid(" | ", row="| {} |", whole="| a | b | c | d |\n|:-:|:-:|:-:|:-:|\n{}"),
    "markdown, blank": grid("|", empty=" ", row="|{}|", whole="| | | | |\n|--|--|--|--|\n{}"),
    "markdown, short rule": grid("|", empty="-", row="|{}|", whole="|a|b|c|d|\n|-|-|-|-|\n{}"),
    "markdown, no heading": lambda board: grid("|", row="|{}|")(board).replace(
        "\n", "\n|-|-|-|-|\n", 1
    ),
    "markdown, flush right": grid("|", row="|{}|", whole="|a|b|c|d|\n|-:|-:|-:|-:|\n{}"),
    "dashes in a frame": grid("|", empty="-", row="|{}|"),
    "markdown, bold": grid("|", cell="**{}**", row="|{}|"),
    "bars, no frame": grid(" | "),
    "ascii frame": ruled("+------" * 4 + "+"),
    "ascii frame, tall": ruled("+------" * 4 + "+", padding="|      " * 4 + "|\n"),
    "equals frame": ruled("=" * 29, empty="  .   "),
    "box frame": ruled("\u251c" + "\u2500" * 27 + "\u2524", "\u2502"),
    "double frame": ruled("\u2560" + "\u2550" * 27 + "\u2563", "\u2551"),
    "outer frame": grid(row="| {} |", whole="+---------+\n{}\n+---------+"),
    "bracketed cells": grid("", empty="[    ]", cell="[{:4}]"),
    "colours": grid(cell="\x1b[1;33m{}\x1b[0m"),
    "fence": grid(whole="```text\n{}\n```"),
    "inline code": grid(rows="/", whole="`{}`"),
    "reply": grid(row="> {}"),
    "title": grid(whole="# My board\n\n{}\n\nWhat now?"),
    "game's name": grid(whole="2048\n{}"),
    "scores": grid(whole="Score: 30,000   Best: 4096\n{}\nMoves: 512"),
    "label": grid(rows="/", whole="Board: {}"),
    "row labels": grid(row="Row {1}: {0}"),
    "python": str,
    "python, tuples": lambda board: str(tuple(map(tuple, board))),
    "python, None": lambda board: str([[tile or None for tile in row] for row in board]),
    "python, dict": lambda board: str({"board": board, "over": False}),
    "python, assigned": lambda board: f"board = {pprint.pformat(board, width=30)}",
    "python, row by row": lambda board: ">>> show(board)\n" + "\n".join(map(str, board)),
    "numpy": lambda board: str(np.array(board)),
    "numpy, repr": lambda board: repr(np.array(board, np.int32)),
    "numpy, floats": lambda board: repr(np.array(board, np.float32)),
    "numpy, flat": lambda board: str(np.array(board, float).ravel()),
    "numpy, scalars": lambda board: str([list(row) for row in np.array(board)]),
    "torch": lambda board: f"tensor({board}, device='cuda:0', dtype=torch.int32)",
    "c": grid(", ", ",\n", row="  {{{}}}", whole="int board[4][4] = {{\n{}\n}};"),
    "matlab": grid(rows="; ", whole="[{}]"),
    "json, indented": lambda board: json.dumps(board, indent=2),
    "json, object": lambda board: json.dumps({"score": 64, "board": board, "last": [1, 2]}),
    "json, fenced": lambda board: f"```json\n{json.dumps({'grid': board}, indent=1)}\n```",
    "json, the original game": original_game,
}


def boards():
    """With blank rows and edges too, which a frame or a heading could be taken for."""
    rng = random.Random(0)
    for _ in range(24):
        rows, columns = (rng.sample(range(4), rng.randint(1, 4)) for _ in range(2))
        tiles = [0, *(2**power for power in range(1, rng.choice([3, 18])))]
        board = [
            [rng.choice(tiles) * (y in rows and x in columns) for x in range(4)] for y in range(4)
        ]
        if np.any(board):
            yield board


@pytest.mark.parametrize("way", WAYS)
def test_a_pasted_board_is_read(way):
    for board in boards():
        if "numpy" not in way or np.max(board) < 10_000:  # it rounds larger floats
            assert SQUARES.format(SQUARES.parse(WAYS[way](board))) == grid(rows="/")(board)


# The first two cannot write a ragged board. In the others a blank line can stand for the lost row.
_NEVER_WRONG = re.compile("numpy|original|markdown, blank|tall")


@pytest.mark.parametrize("way", [way for way in WAYS if not _NEVER_WRONG.search(way)])
def test_a_board_with_a_cell_or_a_row_too_few_or_too_many_is_refused(way):
    for board in list(boards())[:3]:
        board[0] = [2, 4, 8, 16]
        for row in range(4):
            for wrong in ([], [board[row][1:]], [[*board[row], 2]], [board[row], [2, 4, 8, 16]]):
                with pytest.raises(UsageError):
                    SQUARES.parse(WAYS[way]([*board[:row], *wrong, *board[row + 1 :]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 0 1 2/0 1 3 4/2 4 6 7/3 8 10 11", f'like exponents. .*"{BOARD}"'),
        ("0x00120134246738ab", f'in hex. .*"{BOARD}"'),
        ("0012 0134 2467 38AB", "in hex"),
        ("0012013424673899", "in hex"),
        (BOARD.replace("2048", "3\u00b2"), "is not a tile"),
        (BOARD.replace("2048", "2k"), "'2k' is not a tile"),
        (BOARD.replace("2048", "2.5"), "'2.5' is not a tile"),
        (BOARD.replace("2048", "two"), "'two' is not a tile"),
        ("    2 4\n  2 8 16\n4 16 64 128\n8 256 1024 2048", "row 1 has 2 cells"),
        (f"Before: {BOARD}\nAfter: {BOARD}", "has 32 cells"),
        (json.dumps({"old": BOARD, "new": BOARD.replace("0 0", "2 0")}), "several boards"),
        ('{"board": [[2, 4]]}', "has 2 cells"),
        ('{"columns": [' + "2, " * 15 + "0]}", "Give a list of its rows"),
        ("".join(f"Column {at}: 2 4 8 0\n" for at in range(4)), "like columns"),
        (f"cols = {[[2, 4, 8, 0]] * 4}", "like columns"),
        (json.dumps({"board": [3] + [0] * 15, "before": BOARD}), "'3' is not a tile"),
        (json.dumps({"board": [[2, 4, 8, 0]] * 3, "before": BOARD}), "has 12 cells"),
        (json.dumps({"start": BOARD, "moves": ["left"], "draws": ["2@3"]}), "a whole game"),
        ("[" * 5000, "has 0 cells"),
        ("2097152 2097152" + " 0" * 14, "must add up to less"),
    ],
)
def test_what_is_ambiguous_is_refused_as_what_it_looks_like(text, message):
    with pytest.raises(UsageError, match=message):
        SQUARES.parse(text)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs the reference boards in ../shared")
def test_the_reference_boards():
    for path in SAMPLES.glob("2048-*"):
        if re.search("exponents|hex", path.name):
            with pytest.raises(UsageError, match="it looks like exponents"):
                SQUARES.parse(path.read_text())
        else:
            assert SQUARES.format(SQUARES.parse(path.read_text())) == BOARD, path.name
    state = EASY.parse((SAMPLES / "take-it-easy-hexagon.txt").read_text())
    assert EASY.format(state) == ". " * 7 + "9-7-8 9-2-3 9-6-4 9-2-8" + " ." * 8 + " | 9-7-3"


HEXAGON = """
            {7}
        {3}     {12}
    {0}     {8}     {16}
        {4}     {13}
    {1}     {9}     {17}
        {5}     {14}
    {2}     {10}    {18}
        {6}     {15}
            {11}
"""
COLUMNS = "{} {} {}\n{} {} {} {}\n{} {} {} {} {}\n{} {} {} {}\n{} {} {}"


def triples(cells):
    return [None if cell == "." else [*map(int, cell.split("-"))] for cell in cells]


PIECE_WAYS = {
    "hexagon": lambda cells, hand: f"{HEXAGON.format(*cells)}| {hand}",
    "hexagon, hand first": lambda cells, hand: f"Next piece: {hand}{HEXAGON.format(*cells)}",
    "hexagon, titled": lambda cells, hand: f"Score: 178\n```{HEXAGON.format(*cells)}```\n| {hand}",
    "hexagon, flush": lambda cells, hand: re.sub(" +", " ", HEXAGON).format(*cells) + f"|{hand}",
    "hexagon, one line": lambda cells, hand: f"{HEXAGON.format(*cells)}|{hand}".replace("\n", "/"),
    "columns": lambda cells, hand: f"{COLUMNS.format(*cells)} |\n{hand}",
    "one a line": lambda cells, hand: "\n".join([*cells, "|", hand]),
    "no dashes": lambda cells, hand: f"{','.join(cells)}|{hand}".replace("-", ""),
    "slashes": lambda cells, hand: f"{' '.join(cells)} | {hand}".replace("-", "/"),
    "python": lambda cells, hand: f"{triples(cells)} | {tuple(triples([hand])[0])}",
    "json": lambda cells, hand: json.dumps({"board": triples(cells), "hand": hand}, indent=2),
}


@pytest.mark.parametrize("way", PIECE_WAYS)
def test_pasted_pieces_land_on_their_spaces(way):
    record = random_game(Variant("take-it-easy"))
    for position in map(record.position, range(19)):
        cells, hand = position.split(" | ")
        assert EASY.format(EASY.parse(PIECE_WAYS[way](cells.split(), hand))) == position


@pytest.mark.parametrize("shape", [[3, 4, 5, 4, 3], [5, 5, 5, 3, 1], [1, 5, 5, 5, 3]], ids=str)
def test_another_drawing_of_the_hexagon_is_refused(shape):
    text = "\n".join((". " * count).center(12) for count in shape).replace(".", "978", 1)
    with pytest.raises(UsageError, match="it looks like a drawing"):
        EASY.parse(text + "\n| 123")


@pytest.mark.parametrize("row", ["{1:^30}", "Row {0}: {1}"])
def test_the_rows_of_a_turned_hexagon_are_not_taken_for_columns(row):
    """Centred, four pieces are wider than five empty spaces."""
    rows = COLUMNS.format(*"...", "9-7-8", "9-2-3", "5-7-4", "1-6-8", *"." * 12).split("\n")
    with pytest.raises(UsageError, match="it looks like a drawing"):
        EASY.parse("\n".join(row.format(*each) for each in enumerate(rows, 1)) + "\n| 123")


@pytest.mark.parametrize("name", ["2048", "2048-3x3", "2048-2x2", "take-it-easy", "dice"])
def test_the_boards_that_are_shown_are_read_back(name):
    game, record = make_game(name), random_game(Variant(name))
    for position in map(record.position, range(len(record.actions))):
        assert game.format(game.parse("\n".join(board_of(name, position).plain()))) == position
        if name.startswith("2048"):
            drawn = "\n".join(
                line.plain
                for line in board_lines(board_of(name, position), Marks(), 80, large=True)
            )
            assert game.format(game.parse(drawn)) == position
