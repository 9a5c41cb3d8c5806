"""Each view on screens of several sizes."""

import re

import pytest
from playwright.sync_api import expect
from support.page import (
    DEFAULT,
    EASY,
    first_moves,
    reviewed,
)

pytestmark = pytest.mark.xdist_group("page")


OUT_OF_SIGHT = """(selector) => {
  const outside = (node, { left, top, right, bottom }) => {
    const box = node.getBoundingClientRect();
    return box.left < left - 1 || box.top < top - 1 || box.right > right + 1 ||
      box.bottom > bottom + 1;
  };
  const screen = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
  const all = (selector) => [...document.querySelectorAll(selector)];
  return [
    ...all(selector).filter((node) => outside(node, screen)),
    ...all(".plot text").filter((node) =>
      outside(node, node.closest(".plot").getBoundingClientRect())),
    ...(document.documentElement.scrollWidth > innerWidth ? [document.body] : []),
  ].map((node) => node.outerHTML.slice(0, 80));
}"""


@pytest.mark.parametrize("game", ["2048", EASY])
def test_each_view_fits_a_phone_and_a_laptop(user, page, tmp_path, game):
    for view in ("play", "watch", "position", "review", *["versus"] * (game == EASY)):
        user.visit(game, view)
        needed = "header a, select, .board, .controls button, .versus button"
        if view == "review":
            user.agent.select_option(DEFAULT if game == EASY else "greedy with pretrained")
            user.open(first_moves(tmp_path, game, 100)[1])
            reviewed(user)
        elif view in ("play", "watch"):
            expect(page.locator(".advice")).to_have_attribute("data-best", re.compile("."))
            needed += ", .arrow, .ranking li"
        if (view, game) == ("play", EASY):  # which adds a legend to the histogram
            page.locator(".space:not(.best)").first.focus()
        for width, height in [(390, 720), (667, 375), (1280, 800)]:
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("scrollTo(0, 0)")
            page.evaluate("new Promise((r) => requestAnimationFrame(() => setTimeout(r)))")
            assert page.evaluate(OUT_OF_SIGHT, needed) == [], (view, width)
            if view == "review":
                page.locator(".mistakes button").last.click()
                assert page.evaluate(OUT_OF_SIGHT, ".board") == [], width
            if view == "position" and game == EASY:
                assert page.locator(".swatch .number").first.bounding_box()["height"] >= 13
        page.set_viewport_size({"width": 340, "height": 700})
        page.evaluate("scrollTo(0, 0)")
        assert page.evaluate(OUT_OF_SIGHT, "header a") == [], view
