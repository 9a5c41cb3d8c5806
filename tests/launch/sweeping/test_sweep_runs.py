"""How a sweep finds its training runs again."""

import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from support.sweeps import GAME, make_run, plan_of

from chancezero.agents import Agent
from chancezero.configs import yaml_files
from chancezero.configs.loading import load_config, to_yaml
from chancezero.errors import RunError, UsageError
from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.evaluation.teacher_games import GamesFile, Origin, play_as_teacher
from chancezero.hardware import Node, Resources
from chancezero.launch.cli import main
from chancezero.launch.sweeping.allocation import Allocation, allocate
from chancezero.models import BuiltinModel
from chancezero.rules import Variant
from chancezero.searches.runner import Greedy

FIXTURES = Path(__file__).parents[2] / "fixtures"
TABLE = f"game: {GAME}\nagent: greedy\ntrain:\n  config: 2048-ntuple\n"
NET = TABLE.replace("ntuple", "alphazero")


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def change_recipe(monkeypatch):
    def change():
        read = yaml_files.read_mapping

        def changed(name):
            root = read(name)
            if Path(name).stem == "2048-ntuple":
                root.value += yaml_files.compose("metrics.every_seconds: 77").value
            return root

        monkeypatch.setattr(yaml_files, "read_mapping", changed)
        assert load_config("2048-ntuple").metrics.every_seconds == 77

    return change


def begin(text, *overrides):
    """Leaves what a sweep does whose runs have just begun."""
    trainings = plan_of(text, *overrides).trainings
    for each in trainings:
        each.folder.mkdir(parents=True, exist_ok=True)
        (each.folder / "config.yaml").write_text(to_yaml(each.config))
    SweepFolder(Path("sweep")).write_requests(trainings.requests)
    return [each.folder for each in trainings]


def begun(text, *overrides):
    return [each.begun for each in plan_of(text, *overrides).trainings]


def unpack_sweep():
    """One that has no index, and whose recipes have changed since."""
    with tarfile.open(FIXTURES / "sweep-runs-v1.tar.xz") as archive:
        archive.extractall(filter="data")
    return Path("sweep.yaml").read_text()


def test_a_changed_recipe_keeps_its_runs_and_new_ones_match_them(change_recipe):
    begin(TABLE)
    change_recipe()
    trainings = list(plan_of(TABLE, "train.seed=[0,1]").trainings)
    assert [each.begun for each in trainings] == [True, False]
    for each in [*trainings, *plan_of(TABLE + "cells: [{}, {train.stop.games: 5}]").trainings]:
        assert each.config.metrics.every_seconds == 10
    source, *overrides = trainings[1].words()
    assert load_config(source, overrides) == trainings[1].config
    assert begun(TABLE, "train.stop.minutes=1") == [False]


def test_a_changed_recipe_changes_no_label(change_recipe):
    text = TABLE + "baseline: greedy with 2048-ntuple"
    begin(text)
    change_recipe()
    plan = plan_of(text, "train.seed=[0,1]")
    assert set(plan.run_labels.values()) == {"2048-ntuple"}


def test_a_key_that_is_set_to_the_recipes_value_trains_nothing_twice(change_recipe):
    text = TABLE + "cells: [{}, {train.metrics.every_seconds: 10}]"
    assert len(begin(text)) == 1
    change_recipe()
    assert begun(text) == [True]


@pytest.mark.parametrize("stored", [False, True])
def test_a_run_that_keeps_an_old_value_does_not_stand_in_for_the_new_one(change_recipe, stored):
    begin(TABLE)
    change_recipe()
    keeping, new = "train.stop.games: 5", "train.metrics.every_seconds: 77"
    if stored:
        begin(TABLE + f"cells: [{{}}, {{{keeping}}}]")
    text = TABLE + f"cells: [{{}}, {{{keeping}}}, {{{keeping}, {new}}}]"
    for _ in range(2):
        seconds = [each.training.config.metrics.every_seconds for each in plan_of(text).entrants]
        assert seconds == [10, 10, 77]
        begin(text)


def test_a_users_recipe_is_known_by_its_settings_and_those_of_its_bases(change_recipe):
    text = TABLE.replace("2048-ntuple", "mine.yaml")
    Path("mine.yaml").write_text("base: lower.yaml\nstop.games: 5")
    Path("lower.yaml").write_text("base: 2048-ntuple\neval.games: 5")
    begin(text)
    change_recipe()
    Path("mine.yaml").write_text("# A remark.\nbase: lower.yaml\nstop.games:   5")
    assert begun(text) == [True]
    Path("lower.yaml").write_text("base: 2048-ntuple\neval.games: 6")
    assert begun(text) == [False]


def save_games(path, seed):
    Path(path, "teacher").mkdir(parents=True, exist_ok=True)
    scores = play_as_teacher(Variant(GAME), Agent(Greedy(), BuiltinModel("score")), seed, range(3))
    origin = Origin(Variant(GAME), seed, "greedy", "score")
    GamesFile.write(Path(path, "teacher/000000000.safetensors"), origin, scores)


@pytest.mark.parametrize(
    ("text", "write"),
    [
        (f"{TABLE}  start_from: a", make_run),
        (f"{NET}  teacher: {{agent: greedy, model: a/model.safetensors}}", make_run),
        (f"{NET}  teacher.saved: a", save_games),
    ],
)
def test_a_run_is_known_by_what_is_in_the_files_that_it_names(text, write):
    write("a", 1)
    first = begin(text)
    (planned,) = plan_of(text, "train.seed=9").trainings
    write("a", 2)
    with pytest.raises(RunError, match="has changed since the sweep began"):
        planned.words()
    second = begin(text)
    assert second != first
    write("a", 1)
    assert begin(text) == first
    shutil.rmtree("a")
    assert begin(text) == second


def test_a_sweep_without_an_index_resumes_whole(change_recipe, capsys):
    text = unpack_sweep()
    change_recipe()
    assert main(["sweep", "sweep.yaml", "--run", "sweep", "--dry-run"]) == 0
    assert capsys.readouterr().out.endswith("3 cells, and 0 games to play.\n")
    trainings = list(plan_of(text).trainings)
    assert [each.config.ntuple.coherence for each in trainings[:2]] == [True, False]
    assert begun(text, "train.seed=[1,2]") == [True] * 3 + [False] * 3


def test_an_index_of_format_1_finds_its_runs(change_recipe):
    text = unpack_sweep()
    shutil.copy(FIXTURES / "sweep-runs-v1.json", "sweep/runs.json")
    Path("sweep/sweep.json").write_text("")
    change_recipe()
    assert begun(text) == [True] * 3


def test_new_runs_get_the_share_that_the_stored_ones_took():
    text = unpack_sweep().replace("resources.cpus: 1, ", "")
    for path in Path().glob("sweep/runs/*/config.yaml"):
        path.write_text(path.read_text().replace("cpus: 1", "cpus: null"))
    trainings = list(plan_of(text, "train.seed=1,2").trainings)
    nodes = [Node("", "", "", 16, 2, 64 << 30, True)]
    allocation = allocate(trainings[3:], trainings, nodes, None, remote=False)
    assert allocation == Allocation(3, Resources(1, 0))


def test_without_an_index_a_run_that_set_a_key_does_not_stand_in_for_one_that_does_not():
    text = unpack_sweep().replace("stop.games: 300, ", "")
    assert begun(text) == [False, False, True]


def test_a_damaged_index_is_refused_and_can_be_deleted(capsys):
    begin(TABLE)
    Path("sweep/runs.json").write_text("{")
    assert main(["sweep", "sweep.yaml", "--run", "sweep"]) == 2
    assert "Delete it" in capsys.readouterr().err
    Path("sweep/runs.json").unlink()
    assert begun(TABLE) == [True]


def test_an_edit_to_a_users_part_trains_anew(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    code = "import chancezero\nclass Mine(chancezero.AlphaZero): pass\n"
    Path("edited_algorithm.py").write_text(code)
    text = f"{NET}  algorithm.name: edited_algorithm:Mine"
    begin(text)
    assert begun(text) == [True]
    Path("edited_algorithm.py").write_text(f"{code}Mine.replay_batches = 8")
    assert begun(text) == [False]


def test_the_games_of_a_value_function_are_known_by_its_code(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    keys = set()
    for value in (0, 1):
        Path("swept_values.py").write_text(f"def flat(batch): return [{value}] * len(batch)")
        ((cell, _),) = plan_of(f"game: {GAME}\nagent: greedy\nmodel: swept_values:flat").cells(0)
        keys.add(cell.key)
    assert len(keys) == 2


def test_a_stored_sweep_goes_on_with_a_setting_that_the_recipe_now_refuses(monkeypatch):
    text, read = TABLE + "  rules.win_tile: 16\n", yaml_files.read_mapping

    def of_points(name):
        root = read(name)
        root.value = [entry for entry in root.value if entry[0].value != "ntuple"]
        return root

    with pytest.raises(UsageError, match=r"avoid rules\.win_tile"):
        plan_of(text)
    with monkeypatch.context() as earlier:
        earlier.setattr(yaml_files, "read_mapping", of_points)
        begin(text)
    old, new = plan_of(text, "train.seed=0,1").trainings
    assert (old.begun, new.begun) == (True, False)
    assert load_config(new.words()[0], new.words()[1:]).ntuple == old.config.ntuple
