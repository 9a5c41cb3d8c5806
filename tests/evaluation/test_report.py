"""`chancezero report`, with its page in a real browser."""

import json
import os
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from support.page import launch
from support.sweeps import GAME, NASTY, make_run, played

from chancezero.evaluation.report.runs import Run
from chancezero.launch.cli import main

SWEEP = f"""
title: '{NASTY}'
game: {GAME}
games: 50
regret: true
luck: true
cells:
  - {{agent: random, label: '{NASTY}'}}
  - {{agent: mcts, sims: [1, 4, 16], model: score}}
  - {{agent: uct}}
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        folder, record = played(SWEEP)
        store = folder.store(record.cells[-1]).path
        os.truncate(store, store.stat().st_size - 1)
        for seed in (1, 2):
            make_run(f"runs/base-{seed}", seed)
        make_run("runs/_<b>$x$", 1, "ntuple.coherence=false")
        assert main(["report", "sweep", "runs"]) == 0
    return root / "report"


def test_the_page_needs_nothing_else_fits_any_window_and_shows_labels_as_text(report, tmp_path):
    with sync_playwright() as playwright:
        browser = launch(playwright, "chromium", tmp_path)
        page, requests, complaints = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((report / "report.html").as_uri())
        assert (requests, complaints) == ([page.url], [])
        assert page.title() == page.inner_text("h1") == NASTY
        assert page.locator("img, script, b").count() == 0
        assert NASTY in page.locator("td.name").all_inner_texts()
        assert page.inner_text(".warnings") == "uct has played 49 of its 50 games."
        assert page.locator("h3").all_inner_texts() == [
            "Mean scores",
            "Score against time a move",
            "Score against model evaluations a move",
            "Score against simulations",
            "Distribution of scores",
            f"Tile rates in {GAME}",
            "Every pair",
            "Learning curves",
            "Self-play",
        ]
        for width, shown in [(1200, "wide"), (360, "narrow")]:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator("svg:visible").count() == 7
            texts = page.locator(f".{shown} svg:visible text").all_text_contents()
            assert {"base-* (2 runs)", "_<b>$x$"} <= set(texts)
        page.set_viewport_size({"width": 1100, "height": 800})
        table = page.locator(".scroll").first  # its verdicts are at the right edge
        assert table.evaluate("each => each.scrollWidth <= each.clientWidth")
        ink = "getComputedStyle(document.querySelector('.narrow svg text')).fill"
        light = page.evaluate(ink)
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(ink) != light


def test_labels_stay_text_in_markdown_and_latex(report):
    assert (
        r"| =1+1 &lt;img src=x onerror=alert(1)&gt; \$\\bad{x}\$ 50% \_a\_ \| b &amp; c |"
        in (report / "tables.md").read_text()
    )
    assert (
        r"& =1+1 \textless{}img src=x onerror=alert(1)\textgreater{} \$\textbackslash{}bad\{x\}\$ "
        r"50\% \_a\_ \textbar{} b \& c &" in (report / "tables.tex").read_text()
    )


def test_runs_that_differ_by_seed_are_one_row_with_an_interval_across_them(report):
    (row,) = [line for line in (report / "tables.md").read_text().splitlines() if "base-" in line]
    assert row.startswith(r"| base-\* | 2 | 0.5 | 300 |")
    assert "| 31.5 ± 6.4 | greedy |" in row  # of 31 and 32, by t with one degree of freedom


def test_a_run_that_is_under_way_is_not_averaged_with_those_that_have_ended(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, snapshots in enumerate([3, 3, 1]):
        make_run(f"runs/a{seed}", seed, "stop.games=300", snapshots=snapshots)
    assert main(["report", "runs"]) == 0
    table = Path("runs/report/tables.md").read_text()
    assert "| a\\* | 2 | 0.5 | 300 |" in table
    assert "| a2 (unfinished) | 1 |" in table


def test_every_figure_is_a_pdf(report):
    names = ["ranking", "time", "evaluations", "sims", "histograms", "rates"]
    names += ["training-evaluations", "training-self-play"]
    assert {path.name for path in report.glob("*.pdf")} == {f"{GAME}-{name}.pdf" for name in names}
    assert {path.read_bytes()[:5] for path in report.glob("*.pdf")} == {b"%PDF-"}


def test_an_evaluation_is_drawn_where_its_model_was_taken():
    scores = {"eval/mean": 5, "eval/games": 1, "eval/positions": 150}
    rows = [{"positions": 100, "seconds": 10}, {"positions": 200, "seconds": 30, **scores}]
    ((seconds, positions, _),) = Run("", None, {}, rows).readings("eval")
    assert (seconds, positions) == (20, 150)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (None, "there is no folder"),
        ({}, "neither a sweep nor a run"),
        ({"sweep.json": "{"}, "cannot read"),
        ({"sweep.json": json.dumps({"format": "sweep", "format_version": 2})}, "Upgrade"),
    ],
)
def test_a_folder_with_nothing_to_report_exits_with_2(files, words, tmp_path, capsys):
    folder = tmp_path / "folder"
    if files is not None:
        folder.mkdir()
        for name, text in files.items():
            Path(folder, name).write_text(text)
    assert main(["report", str(folder)]) == 2
    assert words in capsys.readouterr().err
    assert not (folder / "report").exists()


@pytest.mark.parametrize("game", ["absent:Game", "absent.hpp"])
def test_a_report_runs_no_code_of_a_users_game(game, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, record = played(f"game: {GAME}\ngames: 20\nagent: random")
    (cell,) = record.cells
    cell.game, cell.own_milestones = game, [f"goal{name}" for name in cell.milestones]
    folder.write_record(record)
    config = make_run("run", 0) / "config.yaml"
    config.write_text(config.read_text().replace(GAME, game))
    assert main(["report", "sweep", "run"]) == 0
    tables = Path("report/tables.md").read_text()
    assert (f"Training runs of {game}" in tables, "goal16" in tables) == (True, True)
