"""`chancezero sweep`, with real Ray."""

import json
import shutil
import signal
from pathlib import Path

import filelock
import pandas as pd
import pytest
from support.command import CHANCEZERO, Command
from support.sweeps import GAME, make_run, plan_of, played
from support.wandb_offline import read_offline_run

from chancezero.configs.stored import load_stored_config
from chancezero.evaluation.play import play
from chancezero.evaluation.sweeps import plan as plan_module
from chancezero.evaluation.sweeps.export import write_tables
from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.evaluation.sweeps.results import collect
from chancezero.hardware import Resources
from chancezero.launch.cli import main
from chancezero.launch.clusters.ray_start import embedded_ray
from chancezero.launch.sweeping.scheduler import Scheduler
from chancezero.runs.folder import RunFolder

QUIET = "wandb.mode=disabled"
SMALL = f"game: {GAME}\nagent: [random, uct sims=8]\ngames: 30\n"


@pytest.fixture(scope="module", autouse=True)
def _ray(_warm_children):
    with embedded_ray(Resources(2, 0)):
        yield


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(text, *overrides):
    Path("sweep.yaml").write_text(text)
    return main(["sweep", "sweep.yaml", *overrides, "--run", "out"])


def untimed(path):
    table = pd.read_csv(path)
    return table[[column for column in table if "seconds" not in column]]


def test_after_a_kill_only_what_is_missing_is_played_and_the_numbers_are_the_same(capsys):
    text = "game: 2048-3x3\nagent: [random, uct sims=20]\n"
    slow = SweepFolder(Path("out")).store(plan_of(text).cells(0)[1][0])
    words = [*CHANCEZERO, "sweep", "sweep.yaml", QUIET, "games=1e5", "resources.cpus=1"]
    with Command([*words, "agent=uct sims=20", "--run", "out"], Path.cwd()) as command:
        command.wait_for(lambda: slow.missing(3) == [])
        command.signal(signal.SIGKILL)
        command.finish()
    stored, before = len(slow.read(10**5)), slow.path.read_bytes()
    text += f"games: {stored + 50}"
    assert sweep(text, QUIET) == 0
    assert f"{stored + 100:,} games to play, {stored:,} stored" in capsys.readouterr().err
    calm = played(text)
    write_tables(calm[0], collect([calm]))
    assert slow.path.read_bytes().startswith(before)
    for name in ("results.csv", "games.csv", "comparisons.csv"):
        pd.testing.assert_frame_equal(untimed(f"out/{name}"), untimed(f"sweep/{name}"))


def test_more_games_and_cells_reuse_the_rest_and_a_changed_model_plays_again(capsys):
    make_run("a", 1, snapshots=1)
    more = [QUIET, "games=40", "agent=[greedy,mcts sims=2]"]
    assert sweep("agent: greedy\nmodel: a\ngames: 30", QUIET) == 0
    assert sweep("model: a", *more) == 0
    assert "50 games to play, 30 stored" in capsys.readouterr().err
    first = pd.read_csv("out/results.csv")["mean"].tolist()
    make_run("a", 2, snapshots=1)
    assert sweep("model: a", *more) == 0
    said = capsys.readouterr().err
    assert "a has changed" in said
    assert "80 games to play." in said
    assert pd.read_csv("out/results.csv")["mean"].tolist() != first


def test_a_cell_that_fails_is_reported_and_the_others_finish(capsys, monkeypatch):
    def faulty(game, agent, *arguments, **options):
        if agent.search.name == "random":
            raise ZeroDivisionError("no luck")
        return play(game, agent, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(plan_module, "play", faulty)
        assert sweep(SMALL, QUIET) == 1
    output, errors = capsys.readouterr()
    assert "uct sims=8" in output
    assert "1 of 2 cells failed:\n  random: " in errors
    cells = pd.read_csv("out/results.csv")
    assert cells["games"].tolist() == [0, 30]
    assert "no luck" in cells["error"][0]
    assert sweep(SMALL, QUIET) == 0
    assert pd.read_csv("out/results.csv")["error"].isna().all()


def test_two_sweeps_cannot_share_a_folder(capsys):
    Path("out").mkdir()
    with filelock.FileLock("out/.lock"):
        assert sweep(SMALL, QUIET) == 2
    assert "another sweep is running" in capsys.readouterr().err


def test_wandb_gets_the_tables_and_their_charts():
    make_run("a", 1)
    assert sweep("agent: greedy\nmodel: a/snapshots\ngames: 5", "wandb.project=mine") == 0
    run = read_offline_run(Path("out"))
    (logged,) = run.rows
    assert (run.project, run.finished, logged["results"]["nrows"]) == ("mine", True, 3)
    charts = ("mean", "seconds_per_move", "evaluations_per_move", "curves")
    assert {f"{GAME}/{chart}_table" for chart in charts} <= logged.keys()
    (path,) = Path("out").glob(f"wandb/offline-*/files/{logged['ranking']['path']}")
    table = json.loads(path.read_text())
    row = dict(zip(table["columns"], table["data"][0], strict=True))
    assert row["mean"] == pytest.approx(pd.read_csv("out/ranking.csv")["mean"][0])


def test_a_sweep_trains_two_at_once_and_goes_on_past_a_run_that_fails(capsys, monkeypatch):
    text = f"""
        game: {GAME}
        agent: greedy
        resources.cpus: 2
        train:
          config: 2048-ntuple
          seed: [1, 2]
          stop.games: 3000
          eval.games: 0
          resources.cpus: 1
        cells:
          - label: trained
          - {{label: impossible, train: {{seed: 1, stop.games: 1}}}}
    """
    for name, value in {"RUN_GROUP": "mine", "RUN_ID": "one", "NAME": "same"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    first, impossible, second = (Path("out/runs", t.folder.name) for t in plan_of(text).trainings)
    (impossible / "snapshots").mkdir(parents=True)  # not a run's own
    assert sweep(text, QUIET) == 1
    output, errors = capsys.readouterr()
    assert "3 runs to train first, 2 at a time, each on 1 core and no GPU" in errors
    assert f"impossible: training failed: {impossible} is not a run folder" in errors
    assert errors.index("Run 2 of 3") < errors.index("[trained, seed 1] Training")
    assert errors.index("trained: 100 games") < errors.index("Run 3 of 3: trained, seed 2")
    assert output.count(f"{GAME}, seed 0") == 2  # a ranking after each seed

    records = [RunFolder(run).read_record() for run in (first, second)]
    assert [each["launches"][0]["hardware"]["usable_cores"] for each in records] == [1, 1]
    assert "one" not in {each["id"] for each in records}
    wandb = load_stored_config(second / "config.yaml").wandb
    assert (wandb.group, wandb.name) == ("mine", "trained, seed 2")

    (row,) = pd.read_csv("out/ranking.csv").to_dict("records")
    assert (row["label"], row["runs"]) == ("trained", 2)
    assert row["mean"] > 50  # random play makes under 30
    cells = pd.read_csv("out/results.csv")
    assert cells["train.stop.games"].tolist() == [3000, 3000, 1]
    fewest, most = sorted(cells["training.positions"][:2])
    assert f"{fewest:,.0f} to {most:,.0f}" in output
    assert (row["training.positions_min"], row["training.positions_max"]) == (fewest, most)

    models = {path: path.stat().st_mtime_ns for path in Path("out").glob("runs/*/model.*")}
    assert sweep(text, QUIET) == 1
    assert "0 games to play" in capsys.readouterr().err
    assert [path.stat().st_mtime_ns for path in models] == [*models.values()] != []

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Scheduler, "train", interrupt)
    assert sweep(text, QUIET, "train.seed=1,2,3") == 130
    folder = SweepFolder(Path("out"))
    (ranking,) = collect([(folder, folder.read_record())]).rankings
    assert [len(row.finals) for row in ranking.rows] == [2]


SEARCH = """
from dataclasses import dataclass
import chancezero, far_taste

@dataclass
class Picky(chancezero.Search):
    sign: int = 1

    def search(self, roots):
        return chancezero.Decision(roots.evaluate()[0] * self.sign * far_taste.SIGN)
"""


def test_a_users_search_and_game_reach_the_workers_and_an_edit_plays_again(capsys, monkeypatch):
    """Only the driver has the folder on its path."""
    Path("far").mkdir()
    Path("far/far_search.py").write_text(SEARCH)
    Path("far/far_taste.py").write_text("SIGN = 1")
    shutil.copy(Path(__file__).parents[3] / "examples/pig.py", "far/far_pig.py")
    monkeypatch.syspath_prepend(Path("far").absolute())
    text = "game: far_pig:Pig\nagent: far_search:Picky\nsign: [1, -1]\nmodel: score\ngames: 20"

    def means():
        assert sweep(text, QUIET) == 0
        return pd.read_csv("out/results.csv")["mean"].tolist(), capsys.readouterr().err

    first, _ = means()
    assert first[0] != first[1]
    assert "0 games to play, 40 stored" in means()[1]
    Path("far/far_taste.py").write_text("SIGN = -1")
    edited, said = means()
    assert "far_search:Picky has changed" in said
    assert edited == first[::-1]


def test_eval_says_how_it_understood_a_typed_list(capsys):
    words = ["eval", "--game", GAME, "--agent", "random", "rules.start_tiles=2,4", "--json"]
    assert main(words) == 0
    output, errors = capsys.readouterr()
    assert errors == "rules.start_tiles is [2, 4].\n"
    assert json.loads(output)["rules"] == {"start_tiles": [2, 4]}
