"""Review."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.page import (
    DEFAULT,
    EASY,
    HEURISTIC,
    HEXAGONS,
    first_moves,
    number,
    reviewed,
)

from chancezero.launch.cli import main

pytestmark = pytest.mark.xdist_group("page")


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
