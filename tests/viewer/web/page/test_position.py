"""Position."""

import pytest
from playwright.sync_api import expect
from support.page import BOARD, EASY

from chancezero.launch.cli import main

pytestmark = pytest.mark.xdist_group("page")


def test_a_typed_position_is_judged_as_the_command_does(user, page, capsys):
    user.visit("2048", "position")
    user.text.fill("[[2, 2, 4, 0],\n [., ., ., .],\n [0, 0, 0, 0],\n [0, 0, 0, 8]]")
    user.sees(BOARD)
    user.text.fill("2 4 2 4/4 2 4 2/2 4 2 4/4 2 4 2")
    expect(page.get_by_text("The game is over")).to_be_visible()
    for bad in (BOARD.replace("8", "7"), "2 2 <u>"):
        user.text.fill(bad)
        assert main(["hint", "--game", "2048", "--board", bad]) == 2
        expect(page.locator(".message")).to_have_text(message := capsys.readouterr().err)
        expect(page.locator(".advice")).to_be_hidden()

    user.click("64")
    expect(user.alert).to_contain_text("the typed position has an error")
    page.reload()
    expect(page.locator(".message")).to_have_text(message)
    expect(user.text).to_have_value(bad)

    user.click("Clear")
    expect(page.locator(".message")).to_contain_text("Choose a cell")
    expect(page.locator(".status")).to_be_empty()
    user.click("Row 2, column 4: empty", "64", "2")
    expect(user.text).to_have_value("0 0 0 0\n0 0 0 64\n2 0 0 0\n0 0 0 0")


def test_a_click_straight_after_typing_goes_by_the_new_text(user, page):
    user.visit("2048", "position")
    page.evaluate("void (window.setTimeout = () => 0)")  # the pause after typing never ends
    user.text.fill(BOARD)
    user.click("64")
    user.sees("64" + BOARD[1:])
    user.play_from("2048", BOARD)


def test_a_real_game_of_take_it_easy_is_followed_by_clicks(user, page):
    user.visit(EASY, "position")
    user.click("Clear", "9-7-8")
    user.place(0)
    expect(user.text).to_have_value("9-7-8" + " ." * 18)
    page.reload()
    expect(page.locator(".message")).to_have_text("Choose the piece that was drawn next.")
    user.click("1-2-3")
    expect(page.locator(".space .worth")).to_have_count(18)
    assert user.position == "9-7-8" + " ." * 18 + " | 1-2-3"
