"""Games in progress, the seats around one, and the geometry that they are drawn with."""

from collections import Counter
from math import dist, sqrt

import pytest
from support.games_played import HEXAGONS, VARIANTS, random_game

from chancezero.games.boards import board_at
from chancezero.games.take_it_easy.drawing import CENTRES
from chancezero.games.take_it_easy.hexagons import LINES
from chancezero.games.twenty48.drawing import Drawing
from chancezero.records import load_record
from chancezero.rules import Variant
from chancezero.viewer.commands.advisers import prepare_adviser
from chancezero.viewer.layout import width_of
from chancezero.viewer.live_game import LiveGame
from chancezero.viewer.playing import Play
from chancezero.viewer.table import Seat, Table
from chancezero.viewer.watching import Playback

EASY = Variant("take-it-easy")


def greedy(variant):
    return prepare_adviser(variant.name, "greedy", [], "score", seconds=0, rules=variant.rules)


def table_of(variant, people, agents=0):
    seats = [Seat(LiveGame(variant, 1, agent="agent"), greedy(variant)) for _ in range(agents)]
    return Table([*seats, *(Seat(LiveGame(variant, 1, agent=name)) for name in people)])


def test_undoing_a_move_does_not_change_its_draw():
    record = random_game(Variant("2048"), seed=3)
    live = LiveGame.continuing(record, seed=3)
    while live.undo():
        pass
    assert (live.state, live.score) == (record.states[0], 0)
    for move in record.moves:
        live.move(move.upper())
    assert live.record() == record


def test_one_seed_is_one_deal_whatever_the_moves():
    first, same, other = (LiveGame(EASY, seed) for seed in (5, 5, 6))
    for space in range(19):
        first.move(space), same.move(18 - space), other.move(space)
    assert first.record().draws == same.record().draws != other.record().draws


def test_the_draws_follow_the_rules_odds():
    draws = [draw for seed in range(20) for draw in random_game(Variant("2048"), seed).draws]
    assert Counter(draw[0] for draw in draws)["4"] / len(draws) == pytest.approx(0.1, abs=0.02)


def test_a_records_deal_can_be_played_with_other_moves():
    record = load_record(HEXAGONS)
    live = LiveGame.on_deal_of(record)
    for space in reversed(record.moves):
        live.move(space)
    assert (live.record().draws, live.states[0]) == (record.draws, record.states[0])


@pytest.mark.parametrize("game", ["2048", "2048-3x3", "2048-2x2"])
def test_tiles_slide_to_where_the_engine_puts_them(game):
    record = random_game(Variant(game))
    for index, move in enumerate(record.moves):
        board = Drawing(record.position(index))
        tiles = [0] * len(board.tiles)
        for start, end in board.slides(move):
            tiles[end] += board.tiles[start]
        after, _ = record.game.apply(record.states[index], record.actions[index])
        assert tuple(tiles) == Drawing(record.game.format_afterstate(after)).tiles


def test_the_drawn_lines_are_those_that_the_engine_pays():
    for record in [load_record(HEXAGONS), *(random_game(EASY, seed) for seed in range(30))]:
        assert [board_at(record.game, record.states[i]).points for i in range(20)] == record.scores
    steps = [dist(CENTRES[line[0]], CENTRES[line[1]]) for lines in LINES for line in lines]
    assert steps == pytest.approx([sqrt(3)] * 15)


def test_people_move_before_agents_and_undo_takes_back_the_agents_replies():
    table = table_of(EASY, ["Ann", "Bob"], agents=2)

    def counts():
        return [seat.live.count for seat in table.seats]

    assert not table.undo()
    for name, space in [("Ann", 0), ("Bob", 1), ("Ann", 2)]:
        assert table.turn.name == name
        table.move(space)
        table.let_agents_move()
    assert counts() == [2, 1, 1, 1]
    assert [table.undo() and counts() for _ in range(3)] == [[1] * 4, [1, 0, 0, 0], [0] * 4]


def test_the_next_draw_stays_hidden_until_all_have_moved():
    play = Play(table_of(Variant("dice"), ["Ann", "Bob"]), greedy(Variant("dice")))
    play.do("1")
    assert "".join(line.plain for line in play.lines(80, 24)).count("|") == 1


def test_the_arrows_reach_every_free_space():
    record = random_game(EASY)
    for moves in range(19):
        live = LiveGame(EASY, 0, record.states[moves])
        play = Play(Table([Seat(live)]), greedy(EASY))
        reached, new = set(), {play.cursor}
        while new:
            reached.add(space := new.pop())
            for arrow in ("up", "down", "left", "right"):
                for key in ["unknown", *str(space), arrow]:
                    play.press(key)
                new |= {play.cursor} - reached
        assert reached == set(live.legal)


@pytest.mark.parametrize("variant", VARIANTS[:5], ids=lambda variant: variant.name)
@pytest.mark.parametrize("size", [(80, 24), (50, 18), (30, 14), (200, 60)])
def test_the_views_fit_the_window_and_keep_the_score_and_the_keys(variant, size):
    seats = 1 if "2048" in variant.name else 3
    views = [
        Play(table_of(variant, ["Ann"], agents=seats - 1), greedy(variant)),
        Playback(LiveGame.continuing(random_game(variant), 0), None),
    ]
    for view in views:
        lines = view.lines(*size)
        assert len(lines) <= size[1]
        assert width_of(lines) <= size[0]
        assert all(word in "".join(map(str, lines)) for word in ("score 0", "q quit"))


def test_playback_steps_jumps_and_changes_speed():
    playback = Playback(LiveGame(Variant("2048"), 1), greedy(Variant("2048")))
    for key in ["right"] * 5 + ["left", "+", "+"]:
        playback.press(key)
    assert (playback.shown, playback.live.count, playback.paused, playback.speed) == (4, 5, True, 5)
    places = [playback.press(key) or playback.shown for key in ("home", "left", "end", "right")]
    assert places == [0, 0, 5, 6]
    assert playback.score == playback.live.score
