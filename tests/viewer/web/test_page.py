"""The page in Chromium, against the real command. One server and one browser serve all."""

import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support.command import CHANCEZERO

from chancezero.launch.cli import main
from chancezero.records import load_record, save_record
from chancezero.rules import Variant
from chancezero.viewer.live_game import LiveGame

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
BROWSER = next(filter(None, map(shutil.which, BROWSERS)), None)
PATIENCE = 20_000  # milliseconds; only a failure waits that long
BOARD = "2 2 4 0/0 0 0 0/0 0 0 0/0 0 0 8"
# The first three spaces make a line of nines.
HEXAGONS = "9-2-3 9-6-4 9-7-8" + " ." * 16 + " | 1-2-3"

pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome on PATH")


@pytest.fixture(scope="module")
def address(models):
    words = [*CHANCEZERO, "ui", "--port=0", "--agent=greedy", *(f"--model={m}" for m in models)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as ui:
        try:
            found = re.search(r"http://127\.0\.0\.1:\d+/", ui.stdout.readline())
            assert found, ui.stderr.read()
            yield found[0]
            ui.send_signal(signal.SIGINT)
            assert (ui.communicate(timeout=60), ui.returncode) == (("", ""), 130)
        finally:
            ui.kill()


@pytest.fixture(scope="module")
def context(address):
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=BROWSER, args=flags)
        yield browser.new_context(base_url=address, has_touch=True)
        browser.close()


@pytest.fixture
def page(context, address):
    """Fails the test if a script fails, or if anything is asked of another address."""
    page, problems = context.new_page(), []
    page.set_default_timeout(PATIENCE)
    # A page's first route takes hold only after a delay, so it must not be a test's own.
    page.route("**/unused", lambda route: route.abort())
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("request", lambda sent: address in sent.url or problems.append(sent.url))
    yield page
    page.close()
    assert problems == []


def figure(scope, name):
    return scope.locator(f'[data-figure="{name}"] dd')


def click(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def position(scope):
    return scope.locator(".table").get_attribute("data-position")


def visit(page, place):
    page.goto(f"/#{place}")
    expect(figure(page, "Moves").first).to_have_text("0")


def play_from(page, game, text):
    visit(page, f"{game}/position")
    page.get_by_label("The position").fill(text)
    expect(page.locator(".table")).to_have_attribute("data-position", text)
    click(page, "Play from here")
    expect(page).to_have_title(re.compile("^Play"))
    expect(page.locator(".table")).to_have_attribute("data-position", text)


def saved(page, scope=None):
    with page.expect_download() as download:
        click(scope or page, "Save")
    return load_record(Path(download.value.path()))


def open_record(page, path):
    page.on("filechooser", lambda _: None)  # Playwright starts to intercept only after a delay
    expect(page).to_have_title(re.compile("^Review"))
    with page.expect_file_chooser() as chooser:
        click(page, "Open a record")
    chooser.value.set_files(path)


def first_moves(game, count, agent=""):
    live = LiveGame(Variant(game), seed=4, agent=agent)
    while not live.over and live.count < count:
        live.move(live.legal[0])
    return live.record()


def test_2048_slides_by_keys_and_undoes_and_saves(page):
    play_from(page, "2048", BOARD)
    expect(page.locator(".arrow .worth")).to_have_text([re.compile(r"\d")] * 4)
    press(page, "ArrowLeft")
    expect(figure(page, "Score")).to_have_text("4")
    expect(page.locator(".tile.merged")).to_have_text(["4"])
    expect(page.locator(".tile.new")).to_have_count(1)
    eight = page.locator(".tile.sliding", has_text="8")
    expect(eight).to_have_css("animation-name", "slide")
    expect(eight).to_have_css("--columns-back", "3")
    after = position(page)

    press(page, "u")
    expect(page.locator(".table")).to_have_attribute("data-position", BOARD)
    press(page, "a", "n", "u")  # undo brings an abandoned game back too
    record = saved(page)
    assert (record.position(0), record.moves, record.position(1)) == (BOARD, ["left"], after)
    page.reload()
    expect(page.locator(".table")).to_have_attribute("data-position", after)


def test_keys_pressed_ahead_of_the_server_are_all_played_in_order(page):
    play_from(page, "2048", "0 0 0 0/0 64 0 0/0 0 0 0/0 0 0 0")
    held = []
    page.route("**/api/move", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/move"):
        press(page, "ArrowLeft")
    keys = ["Down", "Right", "Up", "Left"] * 5
    press(page, *(f"Arrow{key}" for key in keys))
    expect(figure(page, "Moves")).to_have_text("0")
    with page.expect_request_finished(lambda request: "move" in request.url) as first:
        held[0].continue_()

    record = saved(page)
    live = LiveGame(record.variant, first.value.post_data_json["seed"], record.states[0])
    for move in ["left", *map(str.lower, keys)]:
        if move in live.legal:
            live.move(move)
    assert record.states == tuple(live.states)
    assert position(page) == live.position


def test_a_late_answer_is_not_shown_on_a_later_position(page):
    play_from(page, "2048", BOARD)
    expect(page.locator(".advice")).to_have_attribute("aria-busy", "false")
    held = []
    page.route("**/api/advice", lambda route: held.append(route))
    # As from a slow agent, whose advice does not come with the move.
    page.route(
        "**/api/move", lambda move: move.fulfill(json=move.fetch().json() | {"advice": None})
    )
    with page.expect_request("**/api/advice"):
        press(page, "ArrowLeft")
    press(page, "u")
    expect(figure(page, "Moves")).to_have_text("0")
    with page.expect_request("**/api/advice") as second:
        held[0].fulfill(json=held[0].fetch().json() | {"meaning": "Too late"})
    assert second.value.post_data_json["position"] == BOARD
    expect(page.locator(".advice")).to_have_attribute("aria-busy", "true")
    assert "Too late" not in page.locator(".advice").text_content()
    held[1].continue_()
    expect(page.locator(".advice")).to_have_attribute("aria-busy", "false")


def test_a_game_outlives_a_server_that_does_not_answer(page):
    play_from(page, "2048", BOARD)
    page.route("**/api/move", lambda route: route.abort(), times=1)
    press(page, "ArrowLeft")
    expect(page.get_by_role("alert")).to_contain_text("the server does not answer")
    press(page, "ArrowRight")
    assert saved(page).moves == ["right"]
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()


def test_a_phone_plays_by_swipes_and_no_view_is_too_wide(page):
    page.set_viewport_size({"width": 340, "height": 700})
    play_from(page, "2048", BOARD)
    box, touches = page.locator(".board").bounding_box(), page.context.new_cdp_session(page)
    for kind, down in [("touchStart", [50]), ("touchMove", [120]), ("touchEnd", [])]:
        points = [{"x": box["x"] + 100, "y": box["y"] + each} for each in down]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(figure(page, "Moves")).to_have_text("1")
    assert saved(page).moves == ["down"]
    expect(figure(page, "Expected")).to_be_visible()
    page.locator(".scoreboard dd").evaluate_all("all => all.map(n => n.textContent = '888,888')")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340  # late in a strong game

    for game in ("2048", "take-it-easy"):
        for view in ("versus", "watch", "position", "play"):
            page.goto(f"/#{game}/{view}")
            expect(figure(page, "Moves").first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") <= 340, (game, view)


def test_take_it_easy_is_played_by_clicks_and_keys_with_values_and_a_distribution(page):
    play_from(page, "take-it-easy", HEXAGONS)
    expect(figure(page, "Score")).to_have_text("27")
    expect(page.get_by_role("img", name="A line of 9s for 27 points")).to_be_visible()
    expect(page.locator(".stripe.paying")).to_have_count(3)
    expect(page.locator(".space .worth")).to_have_count(16)
    best = page.locator(".space.best").get_attribute("data-space")
    expect(page.locator(".ranking li").first).to_contain_text(f"space {best}")
    other = page.locator(".space.empty:not(.best)").first
    other.hover()
    expect(page.get_by_text(f"After space {other.get_attribute('data-space')}:")).to_be_visible()
    assert page.locator(".histogram .bin.likely").count() > 0

    press(page, "ArrowUp", "ArrowUp", "Enter")  # the first goes to the middle of the board
    expect(page.get_by_role("button", name="Space 8: 1-2-3")).to_be_focused()
    for space in (0, 18):  # the first is taken
        page.locator(f'[data-space="{space}"]').click()
    expect(page.locator(".space .worth")).to_have_count(14)
    press(page, "v")
    expect(page.locator(".space .worth")).to_have_count(0)
    assert saved(page).moves == [8, 18]


def test_versus_deals_both_the_same_pieces(page):
    visit(page, "take-it-easy/versus")
    you, agent = (page.get_by_role("region", name=name) for name in ("You", "The agent"))
    you.locator('[data-space="5"]').click()
    expect(figure(agent, "Moves")).to_have_text("1")
    press(page, "u")
    expect(figure(agent, "Moves")).to_have_text("0")
    for space in range(19):
        you.locator(f'[data-space="{space}"]').dispatch_event("click")
    yours, theirs = saved(page, you), saved(page, agent)
    assert (yours.states[0], yours.draws) == (theirs.states[0], theirs.draws)
    assert yours.moves == list(range(19)) != theirs.moves
    assert (yours.agent, theirs.agent[:11]) == ("a person", "greedy with")
    lead = yours.score - theirs.score
    verdict = "You win" if lead > 0 else "The agent wins" if lead < 0 else "A draw"
    expect(page.locator(".verdict")).to_contain_text(verdict)
    expect(figure(agent, "Score")).to_have_text(f"{theirs.score:.0f}")


@pytest.mark.parametrize("game", ["2048-3x3", "take-it-easy"])
def test_the_chosen_agent_plays_at_the_chosen_speed(page, game):
    page.clock.install(time=0)
    page.clock.pause_at(1)
    visit(page, f"{game}/watch")
    page.get_by_role("combobox").select_option(
        "expectimax depth=2 with eumr" if "2048" in game else "greedy with heuristic"
    )
    name = page.get_by_role("combobox").input_value()
    page.get_by_label("Speed").fill("1")
    click(page, "Pause")
    click(page, "Play")
    page.clock.run_for(990)
    assert saved(page).moves == []
    page.clock.run_for(20)
    assert len(saved(page).moves) == 1

    click(page, "Pause")
    page.clock.run_for(5000)
    expect(page.locator(".advice")).to_have_attribute("aria-busy", "false")
    best = page.locator(".advice").get_attribute("data-best")
    press(page, "s")
    assert [str(move) for move in saved(page).moves[1:]] == [best.removeprefix("space ")]

    page.get_by_label("Speed").fill("9")
    page.clock.resume()
    click(page, "Play")
    expect(page.get_by_text("The game is over")).to_be_visible()
    record = saved(page)
    assert (record.finished, record.agent) == (True, name)


def test_a_record_is_scrubbed_and_its_text_stays_text(page, tmp_path):
    markup = '<img src=x onerror="document.title=1"><b>me</b>'
    record = first_moves("2048", 60, markup)
    save_record(tmp_path / "game.json", record)
    page.goto("/#take-it-easy/review")
    open_record(page, tmp_path / "game.json")
    expect(page.locator(".player")).to_have_text(f"Played by {markup}")
    expect(page.get_by_role("combobox")).to_have_value(re.compile("<b>net.safetensors$"))
    expect(page.locator(".chart .mistake")).to_have_count(6)
    assert page.locator(".curve").get_attribute("d").count("L") == 60

    press(page, "End", "ArrowLeft")
    assert position(page) == record.position(59)
    page.get_by_label("Moves played").fill("17")
    assert position(page) == record.position(17)
    page.locator(".scrubbable").click(position={"x": 5, "y": 5})
    assert position(page) == record.position(0)
    worst = page.locator(".mistakes button").first
    worst.click()
    index = int(worst.get_attribute("data-index"))
    expect(page.locator(".comment")).to_contain_text(
        f"Move {index + 1} was {record.moves[index]}, which cost"
    )
    click(page, "Play from here")
    expect(page).to_have_title(re.compile("^Play"))
    assert saved(page).states == record.states[: index + 1]


def test_a_tie_log_opens_and_a_bad_record_gives_the_commands_message(
    page, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    record = first_moves("take-it-easy", 19)
    pieces = [piece.split("-") for piece in record.position(19).split()]
    log = "".join(f"{space}, [{', '.join(piece)}]\r\n" for space, piece in enumerate(pieces))
    Path("game.tie").write_text("\ufeff" + log)
    page.goto("/#2048/review")
    open_record(page, "game.tie")
    expect(figure(page, "Luck")).to_be_visible()
    press(page, "End")
    assert position(page) == record.position(19)

    illegal = json.loads(record.to_bytes()) | {"moves": [0, 0]}
    for name, text in {"<i>.json": json.dumps(illegal), "cut.tie": log[:100]}.items():
        Path(name).write_text(text)
        assert main(["review", name]) == 2
        open_record(page, name)
        expect(page.get_by_role("alert")).to_have_text(capsys.readouterr().err)
    assert position(page) == record.position(19)


def test_a_typed_position_is_judged_as_the_command_does(page, capsys):
    visit(page, "2048/position")
    text = page.get_by_label("The position")
    text.fill("[[2, 2, 4, 0],\n [., ., ., .],\n [0, 0, 0, 0],\n [0, 0, 0, 8]]")
    expect(page.locator(".table")).to_have_attribute("data-position", BOARD)
    for bad in (BOARD.replace("8", "7"), "2 2 <u>"):
        text.fill(bad)
        assert main(["hint", "--game", "2048", "--board", bad]) == 2
        expect(page.locator(".message")).to_have_text(capsys.readouterr().err)
        expect(page.locator(".advice")).to_be_hidden()
    text.fill("2 4 2 4/4 2 4 2/2 4 2 4/4 2 4 2")
    expect(page.get_by_text("The game is over")).to_be_visible()

    for name in ("Clear", "Row 2, column 4: empty", "64", "2"):
        click(page, name)
    expect(text).to_have_value("0 0 0 0\n0 0 0 64\n2 0 0 0\n0 0 0 0")


def test_a_real_game_of_take_it_easy_is_followed_by_clicks(page):
    visit(page, "take-it-easy/position")
    click(page, "Clear")
    click(page, "9-7-8")
    page.locator('[data-space="0"]').click()
    expect(page.locator(".message")).to_contain_text("there is no piece in hand")
    click(page, "1-2-3")
    expect(page.locator(".space .worth")).to_have_count(18)
    assert position(page) == "9-7-8" + " ." * 18 + " | 1-2-3"
