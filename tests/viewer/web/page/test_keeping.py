"""Recent, and what the browser keeps."""

import pytest
from playwright.sync_api import expect
from support.page import BOARD, EASY, HEURISTIC, HEXAGONS, KEPT, User, first_moves

from chancezero.records import save_record
from chancezero.viewer.commands.advisers import prepare_adviser
from chancezero.viewer.live_game import LiveGame

pytestmark = pytest.mark.xdist_group("page")


@pytest.fixture(scope="module")
def long_game(tmp_path_factory):
    """Too long for storage to hold as frames. The player takes moves back whenever it loses."""
    adviser = prepare_adviser("2048", "expectimax", ["depth=2"], "heuristic", seconds=0)
    live = LiveGame(adviser.variant, seed=0)
    while live.count < 17_000:
        adviser.move_in(live)
        if live.over:
            live.seed += 1
            for _ in range(20 + live.seed % 10 * 10):
                live.undo()
    path = tmp_path_factory.mktemp("long") / "long.json"
    save_record(path, live.record())
    return path, live.position


def test_every_game_that_was_left_can_be_reopened(user, page):
    user.play_from(EASY, HEXAGONS)
    user.place(5)
    user.has_made(1)
    left = [("Play", user.position)]

    user.visit(EASY, "versus")
    user.place(0, 1)
    user.has_made(2, user.seat("The agent"))
    left.append(("Versus", user.position))
    user.press("n")
    expect(page.get_by_text("The last game is in Recent")).to_be_visible()

    user.visit(EASY, "watch")
    user.press("s", "s", "s")
    user.saved()  # once the steps are made
    left.append(("Watch", user.position))
    user.click("Take over")
    user.is_in("play")
    user.press("b")
    user.saved()
    left.append(("Play", user.position))
    user.press("n", "u", "u")  # undo stops at the start
    assert user.saved().moves == []
    user.visit(EASY, "watch")
    user.press("n", "s", *"u" * 19)
    assert user.saved().moves == []

    for row, (view, position) in enumerate(left):
        rows = user.recent()
        expect(rows).to_have_count(4)
        moves = position.split("|")[0].count("-") // 2 - 3 * (row == 0)
        rows.filter(has_text=view).filter(has_text=f"{moves} move").click()
        user.is_in(view)
        user.sees(position)


def test_a_tab_that_is_closed_or_doubled_loses_nothing(user, page):
    user.play_from("2048", BOARD)
    user.agent.select_option(HEURISTIC)
    user.press("v", "ArrowLeft")
    user.has_made(1)
    other = User(page.context.new_page(), user.address, user.downloads)
    other.visit("2048", "play")
    other.sees(user.position)
    expect(other.agent).to_have_value(HEURISTIC)
    expect(other.button("Show values")).to_be_visible()
    other.press("ArrowRight", "ArrowLeft")
    other.has_made(3)
    other.page.close()
    user.press("ArrowDown")
    user.has_made(2)
    expect(user.recent()).to_contain_text(["2 moves", "3 moves"])


def test_watch_comes_back_paused_at_its_speed(user, page):
    user.visit("2048", "watch")
    page.get_by_label("Speed").fill("0")
    user.click("Step", "Step")
    record = user.saved()
    page.reload()
    user.sees(record.position(-1))
    expect(user.button("Play")).to_be_visible()
    expect(page.get_by_label("Speed")).to_have_value("0")


def test_a_very_long_game_is_kept(user, page, long_game):
    path, position = long_game
    user.visit("2048", "review")
    user.hold("review")
    user.open(path)
    user.sees(position)
    user.click("Play from here")
    user.is_in("play")
    user.press("b")
    user.has_made(17_001)
    position = user.position
    page.reload()
    user.sees(position)
    user.has_made(17_001)


def test_old_games_make_way_in_a_full_storage_unless_that_is_no_help(user, page, tmp_path):
    fill = """() => {
      let text = localStorage.getItem("other") ?? "";
      for (let size = 2 ** 23; size >= 1; size /= 2) {
        try {
          localStorage.setItem("other", text + "x".repeat(size));
          text += "x".repeat(size);
        } catch {}
      }
    }"""
    user.visit("2048", "play")
    for moves in (1, 2, 3):
        user.press("n", *"b" * moves)
        assert len(user.saved().moves) == moves
    page.evaluate(fill)
    user.press("b")
    user.has_made(4)
    expect(user.recent()).to_contain_text(["4 moves", "2 moves"])
    expect(user.recent()).to_have_count(2)

    page.evaluate(fill)
    user.visit("2048", "review")
    user.open(first_moves(tmp_path, "2048", 90)[1])
    expect(user.alert).to_contain_text("storage is full")
    expect(user.recent()).to_contain_text(["90 moves", "4 moves", "2 moves"])
    page.reload()
    expect(user.recent()).to_contain_text(["4 moves", "2 moves"])


def test_without_storage_games_last_as_long_as_the_page(user, page):
    page.evaluate("sessionStorage.setItem('no storage', true)")
    user.play_from("2048", BOARD)
    user.press("ArrowLeft")
    user.has_made(1)
    expect(user.alert).to_contain_text("storage is full or off")
    position = user.position
    user.press("n")
    user.has_made(0)
    user.recent().click()
    user.sees(position)


def test_the_list_is_limited_keeps_the_game_just_left_and_outlives_a_damaged_entry(user, page):
    user.play_from("2048", BOARD)
    user.press("ArrowLeft")
    user.has_made(1)
    page.evaluate(
        """async (prefix) => {
          const { recentGames, remember } = await import("./storage.js");
          const [entry] = recentGames();
          remember(entry.id, { ...entry, title: "long open", time: 0, seen: 0 });
          for (let time = 1; time < 60; time++) {
            remember(`game/${time}`, { ...entry, id: `game/${time}`, time, seen: time });
          }
          localStorage.setItem(`${prefix}game/damaged`, "{");
        }""",
        KEPT,
    )
    user.press("n")
    user.has_made(0)
    expect(user.recent()).to_have_count(50)
    expect(user.recent().last).to_contain_text("long open")
