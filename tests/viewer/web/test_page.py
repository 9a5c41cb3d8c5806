"""The page in Chromium and Firefox, against the real command. One server and one tab serve all."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support.command import CHANCEZERO
from support.page import PATIENCE, PROGRAMS, User, launch

from chancezero.launch.cli import main
from chancezero.records import save_record
from chancezero.rules import Variant
from chancezero.viewer.commands.advisers import prepare_adviser
from chancezero.viewer.live_game import LiveGame

EASY = "take-it-easy"
BOARD = "2 2 4 0/0 0 0 0/0 0 0 0/0 0 0 8"
# The first three spaces make a line of nines.
HEXAGONS = "9-2-3 9-6-4 9-7-8" + " ." * 16 + " | 1-2-3"
HEURISTIC = "greedy with heuristic"
DEFAULT = "mcts sims=1 with pretrained"  # of Take It Easy
KEPT = "chancezero/1/"

pytestmark = pytest.mark.xdist_group("page")


@pytest.fixture(scope="module")
def address(models):
    words = [*CHANCEZERO, "ui", "--port=0", "--agent=greedy", *(f"--model={m}" for m in models)]
    words.append("--seconds=60")  # so that no search is cut short, however busy the machine
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as ui:
        try:
            found = re.search(r"http://127\.0\.0\.1:\d+/", ui.stdout.readline())
            assert found, ui.stderr.read()
            yield found[0]
            ui.send_signal(signal.SIGINT)
            assert (ui.communicate(timeout=60), ui.returncode) == (("", ""), 130)
        finally:
            ui.kill()


@pytest.fixture(scope="module", params=PROGRAMS)
def first_user(request, address, tmp_path_factory):
    expect.set_options(timeout=PATIENCE)
    downloads = tmp_path_factory.mktemp("downloads")
    with sync_playwright() as playwright:
        browser = launch(playwright, request.param, downloads)
        yield User(browser.new_context(base_url=address).new_page(), address, downloads)
        browser.close()


@pytest.fixture
def user(first_user):
    first_user.start_afresh()
    yield first_user
    assert first_user.problems == []


@pytest.fixture
def page(user):
    return user.page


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


def first_moves(folder, game, count, agent=""):
    live = LiveGame(Variant(game), seed=4, agent=agent)
    while not live.over and live.count < count:
        live.move(live.legal[0])
    save_record(folder / "game.json", live.record())
    return live.record(), folder / "game.json"


def number(figure):
    return float(figure.text_content().replace(",", "").replace("\u2212", "-").rstrip("%"))


def reviewed(user):
    expect(user.page.locator("progress")).to_be_hidden()
    expect(user.figure("Best moves")).to_be_visible()


# Playing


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


# Reviewing


def test_a_review_fills_in_and_is_that_of_the_command(user, page, tmp_path, capsys):
    record, path = first_moves(tmp_path, "2048", 60, agent=str(tmp_path))  # new to the server
    assert main(["review", str(path), "--json", "--top=6"]) == 0
    command = json.loads(capsys.readouterr().out)
    user.visit("2048", "review")
    user.agent.select_option(command["reviewer"])
    user.hold("review")
    user.open(path)
    expect(page.get_by_role("heading", name="game.json")).to_be_visible()
    expect(user.figure("Score")).to_have_text(f"{record.score:,.0f}")
    user.release()
    user.is_waiting()
    done = int(page.locator("progress").get_attribute("value"))
    assert 0 < done == page.locator(".curve").get_attribute("d").count("L") < 60
    expect(page.get_by_text(f"Reviewed {done} of 60 moves")).to_be_visible()
    user.release(for_good=True)

    reviewed(user)
    shown = [number(user.figure(name)) for name in ("Skill", "Luck", "Cost")]
    assert shown == pytest.approx([command["skill"], command["luck"], command["cost"]], abs=0.5)
    assert number(user.figure("Best moves")) == 100 * command["best_moves"] // 60
    expect(page.locator(".mistakes button")).to_contain_text(
        [f"Move {m['number']}{m['best']}, not {m['played']}" for m in command["mistakes"]]
    )
    expect(page.get_by_text("Luck is what the draws")).to_be_visible()


def test_a_game_that_the_reviewer_played_has_no_mistakes(user, page):
    user.visit(EASY, "recent")
    user.agent.select_option(DEFAULT)
    user.visit(EASY, "watch")
    page.get_by_label("Speed").fill("9")
    expect(page.get_by_text("The game is over")).to_be_visible()
    user.click("Review")
    reviewed(user)
    assert [number(user.figure(name)) for name in ("Best moves", "Cost")] == [100, 0]


def test_a_number_that_rounds_to_nothing_has_no_sign(user, page, tmp_path):
    _, path = first_moves(tmp_path, EASY, 2)
    review = {"done": True, "points": True, "meaning": "", "values": [150] * 3, "best": [7, 1]}
    review |= {"costs": [0.01, 0], "mistakes": [{"index": 0, "cost": 0.01}], "agreed": 1}
    review |= {"cost": 0.01, "luck": -0.02, "skill": -0.03}
    user.visit(EASY, "review")
    with user.answered("review", content=review):
        user.open(path)
        reviewed(user)
    user.press("m")
    expect(page.locator(".comment")).to_contain_text("all but as good as space 7")
    assert not re.search(r"\u22120(\.0)?(?![.\d])", page.locator("main").inner_text())


def test_a_record_is_scrubbed_and_its_text_stays_text(user, page, tmp_path):
    markup = '<img src=x onerror="document.title=1"><b>me</b>'
    record, path = first_moves(tmp_path, "2048", 60, markup)
    user.visit(EASY, "review")
    with page.expect_file_chooser() as chooser:
        user.click("Open a record")
    chooser.value.set_files(path)
    reviewed(user)
    expect(page.locator(".player")).to_have_text(f"Played by {markup}")
    expect(user.agent).to_have_value(re.compile("<b>net.safetensors$"))
    user.agent.select_option(HEURISTIC)
    reviewed(user)
    expect(page.locator(".chart .mistake")).to_have_count(6)
    assert page.locator(".curve").get_attribute("d").count("L") == 60

    user.press("Home", "End", "ArrowLeft")
    assert user.position == record.position(59)
    page.get_by_label("Moves played").fill("17")
    assert user.position == record.position(17)
    page.reload()
    user.sees(record.position(17))
    reviewed(user)
    page.locator(".scrubbable").click(position={"x": 5, "y": 5})
    assert user.position == record.position(0)
    worst = page.locator(".mistakes button").first
    worst.click()
    index = int(worst.get_attribute("data-index"))
    expect(page.locator(".comment")).to_contain_text(
        f"Move {index + 1} was {record.moves[index]}, which cost"
    )
    user.click("Play from here")
    user.is_in("play")
    assert user.saved().states == record.states[: index + 1]


def test_play_from_here_has_new_draws(user):
    user.play_from(EASY, HEXAGONS)
    user.place(*range(3, 15))
    first = user.saved()
    user.click("Review")
    user.is_in("review")
    reviewed(user)
    user.press("Home")
    user.click("Play from here")
    user.is_in("play")
    user.sees(HEXAGONS)
    user.place(*range(3, 15))
    second = user.saved()
    assert first.moves == second.moves
    assert first.draws != second.draws  # but once in 10**14


def test_a_tie_log_opens_and_a_bad_record_gives_the_commands_message(
    user, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    record, _ = first_moves(tmp_path, EASY, 19)
    pieces = [piece.split("-") for piece in record.position(19).split()]
    log = "".join(f"{space}, [{', '.join(piece)}]\r\n" for space, piece in enumerate(pieces))
    Path("game.tie").write_text("\ufeff" + log)
    user.visit("2048", "review")
    user.open("game.tie")
    expect(user.figure("Luck")).to_be_visible()
    assert user.position == record.position(19)

    illegal = json.loads(record.to_bytes()) | {"moves": [0, 0]}
    for name, text in {"<i>.json": json.dumps(illegal), "cut.tie": log[:100]}.items():
        Path(name).write_text(text)
        assert main(["review", name]) == 2
        user.open(name)
        expect(user.alert).to_have_text(capsys.readouterr().err)
    assert user.position == record.position(19)


# Entering a position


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


# Keeping games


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


# Requests that fail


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


# Layout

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
    ...all(".plot text").filter((node) => outside(node, node.parentNode.getBoundingClientRect())),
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
