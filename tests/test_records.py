import json
from pathlib import Path

import pytest
from support.games_played import HEXAGONS, SQUARES, TIE_LOG, VARIANTS, random_game

from chancezero import make_game
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.games.draws import has_deals
from chancezero.records import MAX_BYTES, load_record, parse_record, save_record
from chancezero.rules import Rules, Variant
from chancezero.viewer.live_game import LiveGame


def changed(path=SQUARES, **keys):
    return json.dumps(json.loads(path.read_bytes()) | keys).encode()


def with_item(key, index, value, path=SQUARES):
    items = json.loads(path.read_bytes())[key]
    items[index] = value
    return changed(path, **{key: items})


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_saved_game_loads_as_it_was(variant, tmp_path):
    record = random_game(variant)
    save_record(tmp_path / "game.json", record)
    assert load_record(tmp_path / "game.json") == record
    assert record.finished


def test_the_files_of_version_1_still_open_and_are_written_alike():
    squares, hexagons = load_record(SQUARES), load_record(HEXAGONS)
    assert (squares.score, len(squares.moves), squares.position(-1)) == (
        384,
        47,
        "64 16 2 0/4 8 0 0/2 4 0 0/2 0 0 0",
    )
    assert squares.variant.rules == Rules(win_tile=64)
    assert (hexagons.score, hexagons.agent) == (132, "greedy with heuristic")
    assert [squares.to_bytes(), hexagons.to_bytes()] == [
        SQUARES.read_bytes(),
        HEXAGONS.read_bytes(),
    ]


def test_a_draw_of_2048_is_a_tile_and_its_cell():
    keys, game = json.loads(SQUARES.read_bytes()), make_game("2048")
    position = keys["start"]
    for move, draw in zip(keys["moves"], keys["draws"], strict=True):
        cells = game.format(game.apply(game.parse(position), move)[0]).replace("/", " ").split()
        tile, cell = draw.split("@")
        assert cells[int(cell)] == "0"
        cells[int(cell)] = tile
        position = " ".join(cells)
    assert game.format(game.parse(position)) == load_record(SQUARES).position(-1)


def test_a_tie_log_is_the_same_game_as_its_record():
    log, record = load_record(TIE_LOG), load_record(HEXAGONS)
    assert (log.states, log.actions, log.score) == (record.states, record.actions, record.score)


@pytest.mark.parametrize("path", [SQUARES, HEXAGONS, TIE_LOG], ids=lambda path: path.name)
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: ("\n \n" + text.replace("\n", " \t\n\n")).encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace('"left"', '"LEFT"').replace('"up"', '" Up"').encode(),
    ],
    ids=["bom", "utf-16", "crlf", "cr", "blank lines", "no last newline", "case"],
)
def test_a_file_as_people_save_it_is_the_same_record(path, saved):
    assert parse_record(saved(path.read_text())) == load_record(path)


LINES = TIE_LOG.read_bytes().splitlines(keepends=True)
FIRST_PIECE = json.loads(HEXAGONS.read_bytes())["start"][-5:]
BAD = {
    "the file is empty": b" \n",
    "this is not a record": b"\x89PNG\r\n\x1a\n\xff",
    "not a record. Name": b'{"games": 100}',
    "at most 16 MiB": b" " * (MAX_BYTES + 1),
    "too deep a list": b'{"a":' + b"[" * 100_000,
    "broken JSON at line 4": SQUARES.read_bytes().replace(b'"game":', b"game:"),
    "its version is 2, and this reads 1": changed(version=2),
    '"version" must be a whole number': changed(version="1"),
    "unknown game 'chess'": changed(game="chess"),
    'has no "draws"': changed(draws=None),
    '"moves" must be a list': changed(moves="left"),
    "unknown rule 'win'": changed(rules={"win": 64}),
    "rules.win_tile must be a number": changed(rules={"win_tile": "64"}),
    "rules.start_tiles must be a list": changed(rules={"start_tiles": [[2]]}),
    "four_probability must be from 0 to 1": changed(rules={"four_probability": 2}),
    "'3' is not a tile": changed(start="3 0 0 0/0 0 0 0/0 0 0 0/0 0 0 2"),
    "has 3 cells, but needs 16": changed(start="2 2 0"),
    "move 5 is illegal: unknown move 'north'": with_item("moves", 4, "north"),
    "move 1 is illegal: up is not legal": changed(start="2 4 0 0" + " 0" * 12, moves=["up"]),
    "is illegal: the game is already over": changed(rules={"win_tile": 32}),
    "draw after move 7 is impossible: '8@0'": with_item("draws", 6, "8@0"),
    "draw after move 3 is impossible: '2@16'": with_item("draws", 2, "2@16"),
    "draw after move 2 is impossible": with_item("draws", 1, "\ud800"),
    "is impossible: '4@": changed(rules={"four_probability": 0}),
    "draw after move 4 is impossible": with_item("draws", 3, FIRST_PIECE, HEXAGONS),
    "draw after move 19 is impossible": with_item("draws", 18, "1-2-3", HEXAGONS),
    "move 1 is truncated": changed(draws=[]),
    "its moves make 0, so it is truncated": changed(moves=[], draws=[]),
    "truncated: it has 7 of a game's 19": b"".join(LINES[:7]),
    "truncated: it has 18 of": b"".join(LINES)[:-6],
    "line 3 is no move": b"".join([*LINES[:2], b"13, [1, 2]\n", *LINES[3:]]),
    "move 20 is illegal": b"".join([*LINES, LINES[0]]),
    "draw after move 1 is impossible: '2-2-2'": b"".join([LINES[0], b"0, [2, 2, 2]\n", *LINES[2:]]),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_record_is_refused_with_its_cause(cause):
    with pytest.raises(UsageError, match=r"^my\.json: ") as caught:
        parse_record(BAD[cause], "my.json")
    assert cause in str(caught.value)


def test_a_record_cut_anywhere_is_called_truncated():
    content = SQUARES.read_bytes().rstrip()
    for length in range(1, len(content)):
        with pytest.raises(UsageError, match="truncated"):
            parse_record(content[:length])


def test_the_agent_cannot_command_a_terminal():
    assert parse_record(changed(agent="a\x1b[2J\nb\u202e")).agent == "a?[2J b?"


def test_only_games_with_a_hand_have_deals():
    games = ["2048", "2048-2x2", "take-it-easy", "dice"]
    assert [has_deals(engine_game(game)) for game in games] == [False, False, True, True]


def test_the_example_in_the_docs_is_a_record():
    page = (Path(__file__).parents[1] / "docs" / "reference.md").read_text()
    example = page.partition("```json")[2].partition("```")[0]
    assert parse_record(example.encode()).position(-1) == "2 4/2 0"


def test_a_record_names_who_made_each_move():
    live = LiveGame(Variant("2048"), 0)
    for live.agent in ["expectimax"] * 3 + ["monte-carlo", "expectimax"]:
        live.move(live.legal[0])
    record = parse_record(live.record().to_bytes())
    assert record.agent == "expectimax (4 moves), monte-carlo (1 move)"
    assert record.players == live.players
    live = LiveGame.continuing(record, 0, "Ann")
    live.undo(), live.undo()
    assert live.record().agent == "expectimax"
    assert b"players" not in live.record().to_bytes()


@pytest.mark.parametrize("players", [[["Ann", 1]], ["Ann"], [["Ann", -1], ["Bob", 20]], [[19, 19]]])
def test_players_must_share_out_the_moves(players):
    keys = json.loads(HEXAGONS.read_bytes()) | {"players": players}
    with pytest.raises(UsageError, match="must share out the 19 moves"):
        parse_record(json.dumps(keys).encode())


def test_a_stored_score_may_leave_out_the_lines_of_the_start():
    start = "9-7-8 9-2-3 9-6-4" + " ." * 16 + " | 1-2-3"
    keys = json.loads(HEXAGONS.read_bytes()) | {"start": start, "moves": [], "draws": []}
    scores = [parse_record(json.dumps(keys | {"score": each}).encode()).score for each in (0, 27)]
    assert scores == [27, 27]
