"""Play, Watch and Versus."""

import re

import pytest
from playwright.sync_api import expect
from support.page import (
    BOARD,
    DEFAULT,
    EASY,
    HEURISTIC,
    HEXAGONS,
    number,
    reviewed,
)

from chancezero.viewer.live_game import LiveGame

pytestmark = pytest.mark.xdist_group("page")


def test_2048_slides_by_keys_and_undoes_and_saves(user, page):
    user.play_from("2048", BOARD)
    expect(page.locator(".arrow .worth")).to_have_text([re.compile(r"\d")] * 4)
    expect(page.locator(".advice")).to_contain_text("green bar marks the best")
    user.press("ArrowLeft")
    expect(user.figure("Score")).to_have_text("4")
    expect(page.locator(".tile.merged")).to_have_text(["4"])
    expect(page.locator(".tile.new")).to_have_count(1)
    eight = page.locator(".tile.sliding", has_text="8")
    expect(eight).to_have_css("animation-name", "slide")
    expect(eight).to_have_css("--columns-back", "3")
    after = user.position

    user.press("u")
    user.sees(BOARD)
    user.press("a")
    record = user.saved()
    assert (record.position(0), record.moves, record.position(1)) == (BOARD, ["left"], after)


def test_keys_pressed_ahead_of_the_server_are_all_played_in_order(user, page):
    user.play_from("2048", "0 0 0 0/0 64 0 0/0 0 0 0/0 0 0 0")
    user.hold("move")
    keys = ["Left", *["Down", "Right", "Up", "Left"] * 5]
    user.press(*(f"Arrow{key}" for key in keys))
    user.has_made(0)
    user.release(for_good=True)

    record = user.saved()
    seed = page.evaluate("async () => (await import('./storage.js')).recentGames()[0].seed")
    live = LiveGame(record.variant, seed, record.states[0])
    for move in map(str.lower, keys):
        if move in live.legal:
            live.move(move)
    assert record.states == tuple(live.states)
    assert user.position == live.position


def test_a_late_answer_is_not_shown_on_a_later_position(user, page):
    user.play_from("2048", "2 0 0 0/4 0 0 0/0 0 0 0/0 0 0 0")  # where up and left are illegal
    values = page.locator(".arrow .worth")
    expect(page.locator(".advice")).to_have_attribute("aria-busy", "false")
    before = values.all_text_contents()
    user.press("v", "ArrowRight")  # with the values hidden, no advice comes with the move
    user.has_made(1)
    user.hold("advice")
    user.press("v")
    user.is_waiting()
    user.press("u")
    user.has_made(0)
    user.release()
    user.is_waiting()
    expect(page.locator(".advice")).to_have_attribute("aria-busy", "true")
    assert values.all_text_contents() == [""] * 4
    user.release()
    expect(values).to_have_text(before)


def test_2048_is_played_by_swipes(user, page):
    page.set_viewport_size({"width": 340, "height": 700})
    user.play_from("2048", BOARD)
    box = page.locator(".board").bounding_box()
    x, y = box["x"] + 100, box["y"] + 50
    if page.context.browser.browser_type.name == "chromium":
        touches = page.context.new_cdp_session(page)
        for kind, down in [("touchStart", [0]), ("touchMove", [70]), ("touchEnd", [])]:
            points = [{"x": x, "y": y + each} for each in down]
            touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    else:  # Playwright can drag a finger only in Chromium
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x, y + 70)
        page.mouse.up()
    user.has_made(1)
    assert user.saved().moves == ["down"]
    expect(user.figure("Expected")).to_be_visible()
    page.locator(".scoreboard dd").evaluate_all("all => all.map(n => n.textContent = '888,888')")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340  # late in a strong game


def test_take_it_easy_is_played_by_clicks_and_keys_with_values_and_a_distribution(user, page):
    user.play_from(EASY, HEXAGONS)
    expect(user.figure("Score")).to_have_text("27")
    expect(page.get_by_role("img", name="A line of 9s for 27 points")).to_be_visible()
    expect(page.locator(".stripe.paying")).to_have_count(3)
    expect(page.locator(".space .worth")).to_have_count(16)
    best = page.locator(".space.best").get_attribute("data-space")
    expect(page.locator(".ranking li").first).to_contain_text(f"space {best}")
    other = page.locator(".space.empty:not(.best)").first
    other.hover()
    expect(page.get_by_text(f"After space {other.get_attribute('data-space')}:")).to_be_visible()
    assert page.locator(".histogram .bin.likely").count() > 0

    user.press("ArrowUp", "ArrowUp", "Enter")  # the first goes to the middle of the board
    expect(user.button("Space 8: 1-2-3")).to_be_focused()
    for space in (0, 18):  # the first is taken
        page.locator(f'[data-space="{space}"]').click()
    expect(page.locator(".space .worth")).to_have_count(14)
    user.click("Hide values")
    expect(page.locator(".space .worth")).to_have_count(0)
    expect(user.button("Show values")).to_be_visible()

    record = user.saved()  # the line of the start counts in the file and in the review too
    assert (record.moves, record.score) == ([8, 18], 27)
    user.click("Review")
    reviewed(user)
    assert number(user.figure("Total")) == number(user.figure("Score")) == 27


def test_the_default_agent_solves_the_endgame(user, page):
    user.visit(EASY, "position")
    user.agent.select_option(DEFAULT)
    board = ". 5-2-3 5-6-8 9-7-3 9-2-4 9-6-3 9-7-8 5-2-8 5-2-4 5-6-4 5-6-3 5-7-8 1-2-8 1-6-8 1-6-4 "
    user.play_from(EASY, text := board + ". 9-6-8 9-2-3 . | 1-7-4")
    expect(page.locator(".advice")).to_contain_text("the exact mean")
    expect(page.locator(".ranking li").first).to_contain_text("186.8")
    expect(page.locator(".ranking li").last).to_contain_text("space 15182.6")

    user.press("b")  # with two spaces left, the last piece decides
    user.has_made(1)
    expect(page.locator(".advice")).to_have_attribute("aria-busy", "false")
    record, best = user.saved(), int(page.locator(".space.best").get_attribute("data-space"))
    assert record.position(0) == text
    game = record.game
    afterstate, reward = game.apply(record.states[-1], best)
    finals = {
        record.score + reward + game.apply(state, game.legal(state).bit_length() - 1)[1]
        for state, _ in game.outcomes(afterstate)
    }
    shown = page.locator(".card:has(.histogram) b").all_text_contents()
    assert len(shown) == 3
    assert set(map(float, shown)) <= finals


def test_the_agent_menu_gives_the_keys_back(user):
    user.play_from("2048", BOARD)
    first = user.agent.input_value()
    user.agent.dispatch_event("pointerdown")  # as when it was opened, and closed with no change
    user.agent.focus()
    user.press("ArrowDown")
    user.has_made(1)
    assert user.agent.input_value() == first

    user.page.get_by_role("link", name="Recent").focus()
    user.press("Tab", "ArrowDown")  # someone who tabs to it means to use it
    expect(user.agent).not_to_have_value(first)
    assert user.saved().moves == ["down"]


@pytest.mark.parametrize(
    ("game", "name"), [("2048-3x3", "expectimax depth=2 with eumr"), (EASY, HEURISTIC)]
)
def test_the_chosen_agent_plays_at_the_chosen_speed(user, page, game, name):
    user.visit(game, "recent")
    user.agent.select_option(name)
    page.evaluate(  # time stands still
        """() => {
          const real = setTimeout.bind(window);
          performance.now = () => 0;
          window.setTimeout = (call, delay) => {
            if (delay < 100) return real(call);
            if (delay <= 2000) window.timer = { call, delay };
          };
        }"""
    )
    user.visit(game, "watch")
    page.get_by_label("Speed").fill("1")
    user.click("Pause", "Play")
    assert (page.evaluate("timer.delay"), user.saved().moves) == (1000, [])
    page.evaluate("void timer.call()")
    user.has_made(1)

    user.click("Pause")
    page.evaluate("void timer.call()")
    expect(page.locator(".advice")).to_have_attribute("aria-busy", "false")
    best = page.locator(".advice").get_attribute("data-best")
    user.press("s")
    assert [str(move) for move in user.saved().moves[1:]] == [best.removeprefix("space ")]

    page.get_by_label("Speed").fill("9")
    user.click("Play")
    expect(page.get_by_text("The game is over")).to_be_visible()
    record = user.saved()
    assert (record.finished, record.agent) == (True, name)


def test_a_record_names_who_made_each_move(user, page):
    user.visit("2048", "play")
    user.agent.select_option(HEURISTIC)
    user.press("b", "b")
    user.has_made(2)
    user.agent.select_option("monte-carlo")
    user.press("b")
    assert user.saved().players == [HEURISTIC, HEURISTIC, "monte-carlo"]
    user.press("u")
    assert user.saved().agent == HEURISTIC
    page.locator(".arrow[aria-disabled=false]").first.click()
    user.has_made(3)
    page.reload()
    user.has_made(3)
    assert user.saved().players == [HEURISTIC, HEURISTIC, "a person"]


def test_versus_deals_both_the_same_pieces_and_keeps_its_opponent(user, page):
    user.visit(EASY, "versus")
    you, agent = user.seat("You"), user.seat("The agent")
    user.agent.select_option(HEURISTIC)
    you.locator('[data-space="5"]').click()
    user.has_made(1, agent)
    user.press("u")
    user.has_made(0, agent)
    user.place(0, 1)
    user.has_made(2, agent)
    user.visit(EASY, "position")
    user.agent.select_option("monte-carlo")
    user.visit(EASY, "versus")
    page.reload()
    user.has_made(2, agent)
    expect(user.agent).to_have_value(HEURISTIC)

    user.place(*range(2, 19))
    yours, theirs = user.saved(you), user.saved(agent)
    assert (yours.states[0], yours.draws) == (theirs.states[0], theirs.draws)
    assert yours.moves == list(range(19)) != theirs.moves
    assert (yours.agent, theirs.agent) == ("a person", HEURISTIC)
    lead = yours.score - theirs.score
    verdict = "You win" if lead > 0 else "The agent wins" if lead < 0 else "A draw"
    expect(page.locator(".verdict")).to_contain_text(verdict)
    expect(user.figure("Score", agent)).to_have_text(f"{theirs.score:.0f}")


def test_versus_says_so_if_its_opponent_is_gone(user, page):
    user.visit(EASY, "versus")
    user.place(0)
    user.has_made(1, user.seat("The agent"))
    page.evaluate(
        """async () => {
          const { recentGames, remember } = await import("./storage.js");
          const [entry] = recentGames();
          remember(entry.id, { ...entry, opponent: "greedy with runs/old" });
        }"""
    )
    page.reload()
    expect(user.alert).to_contain_text("greedy with runs/old is no longer offered")


def test_the_trend_is_labelled_with_round_numbers(user, page):
    user.play_from("2048", BOARD)
    user.agent.select_option("greedy with pretrained")
    expect(user.figure("Expected")).to_have_text(re.compile(r"\d\d,\d{3}"))
    for moves in (1, 2):
        labels = page.locator(".chart .left").all_text_contents()
        assert labels
        assert all(re.fullmatch(r"[\d.]{1,4}K", label) for label in labels)
        user.press("b")
        user.has_made(moves)
