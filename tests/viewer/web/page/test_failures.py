"""Requests that fail or hang."""

import re

import pytest
from playwright.sync_api import expect
from support.page import (
    BOARD,
    EASY,
    first_moves,
    reviewed,
)

pytestmark = pytest.mark.xdist_group("page")


def test_a_move_that_failed_is_retried_or_replaced(user):
    user.play_from("2048", BOARD)
    with user.failing("move"):
        user.press("ArrowLeft")
        expect(user.alert).to_contain_text("the server does not answer")
    user.click("Retry")
    user.has_made(1)
    with user.answered("move", status=500):
        user.press("ArrowDown")
        expect(user.alert).to_contain_text("the server failed")
    user.press("ArrowRight")
    assert user.saved().moves == ["left", "right"]
    expect(user.alert).to_be_empty()


def test_a_request_that_hangs_says_so_and_is_sent_again(user, page):
    user.play_from("2048", BOARD)
    user.hold("move")
    page.evaluate("void (window.setInterval = (call) => window.timeIsUp = call)")
    user.press("ArrowLeft", "ArrowRight")
    user.is_waiting()
    user.hold(None)
    page.evaluate("timeIsUp()")
    expect(user.alert).to_contain_text("has not answered yet")
    user.click("Retry")
    assert user.saved().moves == ["left", "right"]
    expect(user.alert).to_be_empty()


def test_versus_gets_its_winner_after_a_failure(user, page):
    user.visit(EASY, "versus")
    user.place(*range(18))
    user.has_made(18, user.seat("The agent"))
    user.hold("move")
    user.place(18)
    user.release()
    user.is_waiting()  # for the agent's last move
    with user.failing("move"):
        user.release(for_good=True)
        expect(user.alert).to_contain_text("the server does not answer")
    user.click("Retry")
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"\d+ to \d+"))


def test_the_page_a_review_and_a_kept_game_are_retried(user, page, tmp_path):
    with user.failing("setup"):
        page.goto("/#2048/review")
        expect(user.alert).to_contain_text("the server does not answer")
    user.click("Retry")
    record, path = first_moves(tmp_path, "2048", 5)
    with user.failing("review"):
        user.open(path)
        expect(page.get_by_text("The review stopped")).to_be_visible()
    user.click("Retry")
    reviewed(user)
    with user.failing("replay"):
        page.reload()
        expect(user.alert).to_contain_text("the server does not answer")
    user.click("Retry")
    user.sees(record.position(5))


def test_an_error_in_watch_stays_and_watch_goes_on_after_one(user, page):
    user.visit("2048", "watch")
    with user.failing("move"):
        expect(user.alert).to_contain_text("the server does not answer")
    user.click("Retry")
    page.evaluate(
        """() => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File(["words"], "notes.txt"));
          dispatchEvent(Object.assign(new Event("drop"), { dataTransfer }));
        }"""
    )
    expect(user.alert).to_contain_text("this is not a record")
    for _ in range(2):
        expect(user.figure("Moves")).not_to_have_text(user.figure("Moves").text_content())
    assert "this is not a record" in user.alert.text_content()
