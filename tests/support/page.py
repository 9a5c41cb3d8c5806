"""A user of the page, in a stock browser that Playwright drives."""

import json
import re
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from chancezero.records import load_record, save_record
from chancezero.rules import Variant
from chancezero.viewer.live_game import LiveGame

EASY = "take-it-easy"
BOARD = "2 2 4 0/0 0 0 0/0 0 0 0/0 0 0 8"
# The first three spaces make a line of nines.
HEXAGONS = "9-2-3 9-6-4 9-7-8" + " ." * 16 + " | 1-2-3"
HEURISTIC = "greedy with heuristic"
DEFAULT = "mcts sims=1 with pretrained"  # of Take It Easy
KEPT = "chancezero/1/"
PATIENCE = 60_000  # milliseconds; only a failure waits that long
DESKTOP = {"width": 1280, "height": 800}
PROGRAMS = {
    "chromium": ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}

# Faults are staged in the page, since a browser that intercepts requests loads far more slowly.
_FAULTS = """
const send = fetch;
window.held = [];
window.fetch = async (url, options) => {
  if (sessionStorage.getItem("hold") === url) {
    await new Promise((resolve, reject) => {
      held.push(resolve);
      options.signal.addEventListener("abort", reject);
    });
  }
  const staged = JSON.parse(sessionStorage.getItem(url));
  if (staged?.status === 0) throw new TypeError("the connection failed");
  return staged ? Response.json(staged.json, staged) : send(url, options);
};
if (location.pathname === "/" && sessionStorage.getItem("no storage")) {
  Object.defineProperty(window, "localStorage", { get() { throw new DOMException(); } });
}
addEventListener("securitypolicyviolation", (event) => reportError(new Error(event.blockedURI)));
"""


def launch(playwright, name, downloads):
    program = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    if program is None:
        pytest.skip(f"needs {' or '.join(PROGRAMS[name])} on PATH")
    options = {"executable_path": program, "downloads_path": downloads}
    if name == "firefox":  # over WebDriver BiDi, which needs no patched build
        quiet = {"browser.download.alwaysOpenPanel": False}  # that panel would take the focus
        return playwright.firefox.launch(channel="moz-firefox", firefox_user_prefs=quiet, **options)
    return playwright.chromium.launch(args=["--disable-gpu", "--disable-quic"], **options)


class User:
    """`problems` gathers each script that fails, and each use of another address."""

    def __init__(self, page, address, downloads: Path):
        self.page, self.address, self.downloads, self.problems = page, address, downloads, []
        self.alert = page.get_by_role("alert", include_hidden=True)
        self.agent = page.get_by_role("combobox")
        self.text = page.get_by_label("The position")
        self.table = page.locator(".table").first
        page.set_default_timeout(PATIENCE)
        page.add_init_script(f"{{{_FAULTS}}}")
        page.on("filechooser", lambda _: None)  # Playwright starts to intercept only after a delay
        page.on("pageerror", lambda error: self.problems.append(error.stack))

    def start_afresh(self):
        """Much quicker than a new tab, which Firefox gives a process of its own."""
        self.page.goto("/icon.svg")
        self.page.bring_to_front()
        self.page.evaluate("localStorage.clear(); sessionStorage.clear()")
        self.page.set_viewport_size(DESKTOP)
        self.problems.clear()

    def figure(self, name, scope=None):
        return (scope or self.page).locator(f'[data-figure="{name}"] dd').first

    def button(self, name, scope=None):
        return (scope or self.page).get_by_role("button", name=name, exact=True)

    def click(self, *names):
        for name in names:
            self.button(name).click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def place(self, *spaces):
        for space in spaces:
            self.table.locator(f'[data-space="{space}"]').dispatch_event("click")

    def seat(self, name):
        return self.page.get_by_role("region", name=name)

    @property
    def position(self):
        return self.table.get_attribute("data-position")

    def sees(self, position):
        expect(self.table).to_have_attribute("data-position", position)

    def has_made(self, moves, scope=None):
        expect(self.figure("Moves", scope)).to_have_text(f"{moves:,}")

    def is_in(self, view):
        expect(self.page).to_have_title(re.compile(f"^{view.title()}"))

    def visit(self, game, view):
        self.page.goto(f"/#{game}/{view}")
        self.is_in(view)
        if view not in ("review", "recent"):
            expect(self.table).to_have_attribute("data-position", re.compile("."))

    def play_from(self, game, text):
        self.visit(game, "position")
        self.text.fill(text)
        self.click("Play from here")
        self.is_in("play")
        self.sees(text)

    def saved(self, scope=None):
        """From the folder, since Firefox announces no download of a blob."""
        before = set(self.downloads.iterdir())
        self.button("Save", scope).click()
        for _ in range(PATIENCE // 20):
            for path in set(self.downloads.iterdir()) - before:
                with suppress(OSError, ValueError):  # it is still being written
                    if path.suffix not in (".part", ".crdownload") and json.loads(path.read_text()):
                        return load_record(path)
            self.page.wait_for_timeout(20)
        raise AssertionError(f"nothing was saved: {self.alert.text_content()}")

    def open(self, path):
        self.is_in("review")
        self.click("Open a record")
        self.page.locator("#chooser").set_input_files(Path(path).resolve())

    def recent(self):
        self.page.get_by_role("link", name="Recent").click()
        self.is_in("recent")
        return self.page.locator(".recent button")

    @contextmanager
    def answered(self, route, status=200, content=None):
        """In place of the server, across reloads too."""
        staged = [f"api/{route}", json.dumps({"status": status, "json": content})]
        self.page.evaluate("(staged) => sessionStorage.setItem(...staged)", staged)
        yield
        self.page.evaluate("([url]) => sessionStorage.removeItem(url)", staged)

    def failing(self, route):
        return self.answered(route, status=0)

    def hold(self, route):
        """Requests to the route wait, until `release` lets the first go on. None holds none."""
        self.page.evaluate("(url) => sessionStorage.setItem('hold', url)", f"api/{route}")

    def is_waiting(self):
        for _ in range(PATIENCE // 20):
            if self.page.evaluate("held.length"):
                return
            self.page.wait_for_timeout(20)
        raise AssertionError("the page asked nothing")

    def release(self, for_good=False):
        self.is_waiting()
        if for_good:
            self.hold(None)
        self.page.evaluate("held.shift()()")


def first_moves(folder, game, count, agent=""):
    live = LiveGame(Variant(game), seed=4, agent=agent)
    while not live.over and live.count < count:
        live.move(live.legal[0])
    save_record(folder / "game.json", live.record())
    return live.record(), folder / "game.json"


def number(figure):
    return float(figure.text_content().replace(",", "").replace("\u2212", "-").strip("≈%"))


def reviewed(user):
    expect(user.page.locator("progress")).to_be_hidden()
    expect(user.figure("Best moves")).to_be_visible()
