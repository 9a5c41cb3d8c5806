"""What stored games amount to, and the files that say so."""

import csv
import tarfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats
from support.sweeps import GAME, NASTY, make_run, played

from chancezero.configs.agent_choice import prepare_agent
from chancezero.evaluation.play import play
from chancezero.evaluation.report.tables import ranking_table
from chancezero.evaluation.report.text import as_text
from chancezero.evaluation.statistics import summarise
from chancezero.evaluation.sweeps.export import write_tables
from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.evaluation.sweeps.results import collect
from chancezero.launch.cli import main
from chancezero.models import load_model, save_model

AGENTS = f"""
game: {GAME}
games: 300
cells:
  - {{agent: random, label: '{NASTY}'}}
  - {{agent: [minimax, alphabeta], model: score}}
  - {{agent: greedy, model: exact, regret: true}}
"""


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def results_of(text, *overrides):
    folder, record = played(text, *overrides)
    results = collect([(folder, record)])
    write_tables(folder, results)
    return results


def test_the_files_hold_what_eval_would_say_and_agree_with_each_other():
    results_of(AGENTS)
    cells, games = pd.read_csv("sweep/results.csv"), pd.read_csv("sweep/games.csv")
    variant, agent = prepare_agent(GAME, "minimax", [], "score")
    expected = summarise(GAME, play(variant, agent, 0, range(300)).results)
    row = cells.iloc[1]
    assert (row["agent"], row["options"], row["options.depth"]) == ("minimax", "depth=2", 2)
    assert row["tile_rates.16"] == pytest.approx(expected.pop("tile_rates")["16"])
    assert row[list(expected)].to_dict() == pytest.approx(expected)

    by_cell = games.groupby("cell")
    assert by_cell["score"].mean().tolist() == pytest.approx(cells["mean"].tolist())
    assert (games["reached"] >= 16).groupby(games["cell"]).mean().tolist() == pytest.approx(
        cells["tile_rates.16"].tolist()
    )
    scores = by_cell.get_group(2)["score"]
    bounds = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (row["mean_low"], row["mean_high"]) == pytest.approx(bounds)
    perfect = cells.iloc[3]
    assert perfect["regret.mean"] == 0
    assert perfect["luck_adjusted.stderr"] < perfect["stderr"] / 5
    assert games["luck"].notna().tolist() == (games["cell"] == 4).tolist()


def test_a_label_is_no_formula_in_any_csv():
    results_of(AGENTS, "games=5")
    for path in [
        Path(f"sweep/{name}.csv") for name in ("results", "ranking", "comparisons", "games")
    ]:
        fields = [field for row in csv.reader(path.read_text().splitlines()) for field in row]
        assert {field for field in fields if "onerror" in field} == {f"'{NASTY}"}


def test_the_table_says_what_is_distinguishable_and_fits_a_terminal():
    (ranking,) = results_of(AGENTS, "label=null").rankings
    lines = as_text(ranking_table(ranking)).splitlines()
    verdicts = {line.split()[1]: line.rsplit("  ", 1)[1] for line in lines[2:6]}
    assert (verdicts["greedy"], verdicts["minimax"]) == ("better", "not distinguishable")
    assert ranking.comparisons == len(pd.read_csv("sweep/comparisons.csv")) == 6
    narrow = as_text(ranking_table(ranking), 80)
    assert max(map(len, narrow.splitlines())) <= 80 < max(map(len, lines))
    assert "not distinguishable" in narrow
    (ranking,) = results_of(AGENTS).rankings
    folded = as_text(ranking_table(ranking), 80)
    assert max(map(len, folded.splitlines())) <= 80
    assert {"time/move", *NASTY.split()} <= set(folded.split())


def test_a_baseline_is_compared_with_each_and_corrected_for_those_alone():
    (ranking,) = results_of(AGENTS, "baseline=greedy with exact").rankings
    assert (ranking.baseline, ranking.comparisons) == (0, 3)
    assert as_text(ranking_table(ranking)).count("worse") == 3


def test_luck_decides_the_ranking_only_where_it_narrows_the_intervals():
    text = f"game: {GAME}\nagent: [greedy, minimax]\nmodel: exact"
    assert results_of(text).rankings[0].adjusted
    assert not results_of(text, "luck=false").rankings[0].adjusted
    file = make_run("noise", 0, snapshots=1, scale=1000) / "model.safetensors"
    model, as_it_is = load_model(file), {"survival": False, "factors": [1], "beyond": 1}
    save_model(file, replace(model, training={**model.training, "calibration": as_it_is}))
    assert not results_of(text, "model=noise").rankings[0].adjusted


def test_runs_that_differ_by_seed_make_one_row_and_one_curve():
    for seed in range(3):
        make_run(f"runs/a{seed}", seed)
    results = results_of("agent: greedy\nmodel: runs/*\nsnapshots: true\ngames: 400\nluck: false")
    ((row,),) = [ranking.rows for ranking in results.rankings]
    cells = pd.read_csv("sweep/results.csv")
    finals = cells[cells["training.seconds"] == 30]["mean"]
    across = stats.ttest_1samp(finals, 0).confidence_interval()
    assert (len(cells), row.estimates.mean.value) == (9, pytest.approx(finals.mean()))
    assert row.estimates.mean.high - row.estimates.mean.low > 0.7 * (across.high - across.low)
    x, means, _ = row.curve.along("seconds")
    assert x.tolist() == [10, 20, 30]
    assert means == pytest.approx(cells.groupby("training.seconds")["mean"].mean().to_numpy())
    assert pd.read_csv("sweep/ranking.csv")["runs"].tolist() == [3]


def test_single_runs_are_said_to_compare_models_and_not_recipes():
    for name, seed, coherence in [("a0", 0, "true"), ("a1", 1, "true"), ("b", 2, "false")]:
        make_run(name, seed, f"ntuple.coherence={coherence}", snapshots=1)

    def warns(model):
        (ranking,) = results_of(f"agent: [greedy, minimax]\nmodel: {model}\ngames: 5").rankings
        return "another seed" in ranking_table(ranking).note

    assert [warns(model) for model in ("a0", "a*", "[a*, b]")] == [False, False, True]


def test_other_rules_are_ranked_apart_and_one_game_is_enough():
    results = results_of(f"game: {GAME}\nagent: [random, uct]\nrules.win_tile: [8, 16]\ngames: 1")
    assert [len(ranking.rows) for ranking in results.rankings] == [2, 2]
    assert "not distinguishable" in as_text(ranking_table(results.rankings[0]))


def test_a_sweep_of_format_1_opens_and_goes_on(capsys):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/sweep-v1.tar.xz") as archive:
        archive.extractall(filter="data")
    folder = SweepFolder(Path("sweep"))
    assert [each.played for each in collect([(folder, folder.read_record())]).cells] == [20, 20]
    assert main(["sweep", "sweep.yaml", "games=25", "--run", "sweep", "--dry-run"]) == 0
    assert "2 cells, and 10 games to play" in capsys.readouterr().out
    assert [
        each.played for each in collect([played(Path("sweep.yaml").read_text(), "games=25")]).cells
    ] == [25, 25]


def test_a_users_game_with_scores_between_0_and_1_fills_its_histogram(monkeypatch):
    Path("small_pig.py").write_text(
        (Path(__file__).parents[2] / "examples/pig.py").read_text() + "\nclass Small(Pig):\n"
        "    def apply(self, state, action):\n"
        "        afterstate, reward = super().apply(state, action)\n"
        "        return afterstate, reward / 1000\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    (ranking,) = collect([played("game: small_pig:Small\nagent: random")]).rankings
    assert ranking.edges[-1] < 1
    assert (ranking.rows[0].histogram > 0).sum() > 10
    assert ranking.rows[0].histogram.sum() == 100
