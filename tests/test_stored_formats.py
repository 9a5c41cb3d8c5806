"""Files that earlier releases wrote still open and resume. tests/fixtures/make.py tells how."""

import json
import re
import tarfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from fixtures import make
from support.command import CHANCEZERO, Trained, rows_in, succeed
from support.sweeps import TABLE_OF_POINTS

from chancezero.configs.loading import load_config, override_values
from chancezero.configs.stored import load_stored_config
from chancezero.errors import UsageError
from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.evaluation.teacher_games import files_in
from chancezero.exact.cache import cached
from chancezero.games import engine_game
from chancezero.launch.training.job import open_warm_start
from chancezero.loaded import LoadedModel
from chancezero.models import load_model
from chancezero.records import load_record
from chancezero.rules import Variant
from chancezero.runs.checkpoints import (
    newest_checkpoint,
    numbered_files,
    numbered_path,
    thin_out,
)
from chancezero.runs.config import config_for
from chancezero.runs.folder import RunFolder

FIXTURES = Path(__file__).parent / "fixtures"
RUNS = ["alphazero-mlp", "quantile-lines", "quantile-dense", "ntuple"]
MODELS = [
    *(f"folders/{name}/model.safetensors" for name in RUNS),
    *(f"models/{name}.safetensors" for name in ("quantile-mlp", "alphazero-dense", "users-net")),
]


def unpack(archive, folder):
    with tarfile.open(FIXTURES / archive) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Only for reading."""
    return unpack("training-v1.tar.xz", tmp_path_factory.mktemp("stored"))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_values_moves_as_it_did_when_it_was_written(stored, name, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    expected = json.loads((stored / "values.json").read_text())[name]
    model = load_model(stored / name)
    game = engine_game(Variant(model.game, model.rules))
    states = np.array([list(game.parse(text)) for text in expected], np.uint8)
    q, prior = LoadedModel(game, model).engine(states)
    np.testing.assert_allclose(
        np.stack([q, prior], axis=1), list(expected.values()), rtol=1e-4, atol=1e-3
    )


@pytest.mark.parametrize("name", RUNS)
def test_each_file_of_a_run_folder_opens(stored, name):
    folder = RunFolder(stored / "folders" / name)
    config = load_stored_config(folder.config)
    checkpoint = folder.resume_point(config, pytest.fail)
    (snapshot,) = folder.snapshots.iterdir()
    assert checkpoint.finished
    assert checkpoint.totals.positions == rows_in(folder.path)[-1]["positions"] > 0
    assert load_model(snapshot).game == config.game
    assert folder.read_record()["format_version"] == 1


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """Each run goes on once, by the command that began it or by its folder alone."""

    @cache
    def resume(name):
        root = unpack("training-v1.tar.xz", tmp_path_factory.mktemp("resumed"))
        run = root / "folders" / name
        stop = newest_checkpoint(run / "checkpoints", pytest.fail).totals.positions + 500
        words = f"{make.RUNS[name]} {make.COMMON}".split() * (name == "alphazero-mlp")
        # With a rate of nearly nothing, weights that were not restored would show.
        words += [f"{'ntuple' if name == 'ntuple' else 'learner'}.learning_rate=1e-9"]
        words += ["stop.games=null", f"stop.positions={stop}", "eval.games=0", "eval.final_games=0"]
        words += ["self_play.actors=1", "replay.capacity=1e5"] * (name == "quantile-lines")
        return Trained.read(run, succeed([*CHANCEZERO, "train", *words, "--run", run], root))

    return resume


@pytest.mark.parametrize("name", RUNS)
def test_a_run_goes_on_from_its_checkpoint(stored, resumed, name):
    first, after = stored / "folders" / name, resumed(name)
    before, rows = newest_checkpoint(first / "checkpoints", pytest.fail), rows_in(first)
    old, run = load_model(first / "model.safetensors"), after.folder
    assert after.rows[: len(rows)] == rows
    assert after.checkpoint.totals.positions >= before.totals.positions + 500
    assert after.checkpoint.totals.games > before.totals.games
    new = load_model(run / "model.safetensors")
    if name == "ntuple":
        table, now = np.asarray(old.weights), np.asarray(new.weights)
        trained = table != 0  # a stage takes each of the others from the stage before it
        np.testing.assert_allclose(now[trained], table[trained], atol=0.01)
    else:
        for key, weight in old.weights.items():
            np.testing.assert_allclose(new.weights[key], weight, atol=1e-4)
    assert len(RunFolder(run).read_record()["launches"]) == 2


def test_a_quantile_runs_replay_gets_the_targets_that_version_1_lacked(stored, resumed):
    old = newest_checkpoint(stored / "folders/quantile-lines/checkpoints", pytest.fail).trainer
    new = resumed("quantile-lines").checkpoint.trainer
    assert "replay/rows/mean" not in old
    count = len(old["replay/rows/state"])
    for column in ("replay/rows/state", "replay/rows/action"):
        np.testing.assert_array_equal(new[column][:count], old[column])
    assert new["replay/rows/mean"][:count].std() > 0


def test_the_command_that_began_a_run_keeps_its_net(resumed):
    assert load_model(resumed("alphazero-mlp").folder / "model.safetensors").net.name == "mlp"
    assert load_config(make.RUNS["alphazero-mlp"].split()[0]).net.name != "mlp"


def test_a_table_that_is_not_relative_does_not_resume_as_one(stored):
    folder = RunFolder(stored / "folders/ntuple")
    with pytest.raises(UsageError, match=r"trained with ntuple\.relative_from=null"):
        folder.resume_point(load_config(folder.config, ["ntuple.relative_from=128"]), pytest.fail)


def test_a_table_that_is_not_relative_is_a_start_once_the_recipe_is_told_so(stored):
    recipe, *words = f"{make.RUNS['ntuple']} {make.COMMON}".split()
    words += [f"start_from={stored / 'folders/ntuple'}", *TABLE_OF_POINTS]
    with pytest.raises(UsageError, match=r"has another shape: 'ntuple\.relative_from=null'"):
        open_warm_start(load_config(recipe, words), RunFolder(stored / "new"), None, pytest.fail)
    config = load_config(recipe, [*words, "ntuple.relative_from=null"])
    assert open_warm_start(config, RunFolder(stored / "new"), None, pytest.fail).snapshot


def test_a_table_keeps_the_digest_by_which_sweeps_know_it(stored):
    assert (
        load_model(stored / "folders/ntuple/model.safetensors").digest()
        == "4816576e1a4ed042bd54c954683e7009"
    )


@pytest.mark.parametrize("name", RUNS)
def test_a_run_keeps_its_config_however_it_is_named(stored, name):
    folder = RunFolder(stored / "folders" / name)
    own = load_stored_config(folder.config)
    assert (own.self_play.restart_share, own.ntuple.relative_from) == (0, None)
    recipe, *words = f"{make.RUNS[name]} {make.COMMON}".split()
    assert config_for(recipe, override_values(words), folder) == own
    assert config_for(str(folder.config), {}, folder) == own
    assert config_for(None, {}, folder) == own
    with pytest.raises(UsageError, match="cannot go on as quantile"):
        config_for("quantile", {}, folder)


def test_a_run_on_a_smaller_board_resumes_by_its_recipe_alone(stored):
    folder = RunFolder(stored / "folders/alphazero-mlp")
    config = config_for("2048-alphazero", {}, folder)
    assert config == load_stored_config(folder.config)
    assert config.game != "2048"
    with pytest.raises(UsageError, match="cannot go on as take-it-easy-alphazero"):
        config_for("take-it-easy-alphazero", {}, folder)


def test_thinning_knows_the_final_models_of_a_run_that_was_extended(tmp_path):
    snapshots = unpack("playing-v1.tar.xz", tmp_path) / "run/snapshots"
    (final,) = numbered_files(snapshots)
    first, other, last = (numbered_path(snapshots, positions) for positions in (1, 5000, 9999))
    for path in (first, other, last):
        path.touch()
    thin_out(snapshots, most_bytes=0)
    assert numbered_files(snapshots) == [first, final, last]


def test_a_sweep_goes_on_from_its_games(tmp_path):
    folder = SweepFolder(unpack("playing-v1.tar.xz", tmp_path) / "sweep")
    cells = folder.read_record().cells
    stores = [folder.store(cell) for cell in cells]
    before = [store.path.read_bytes() for store in stores]
    assert [store.missing(12) for store in stores] == [[range(8, 12)]] * 2

    succeed([*CHANCEZERO, "sweep", "sweep.yaml", "games=12", "--run", "sweep"], tmp_path)
    assert [cell.key for cell in folder.read_record().cells] == [cell.key for cell in cells]
    assert [len(store.read(12)) for store in stores] == [12, 12]
    for store, old in zip(stores, before, strict=True):
        header, _, games = old.partition(b"\n")
        assert store.path.read_bytes().startswith(old)
        assert store.path.stat().st_size == len(header) + 1 + len(games) * 12 // 8


@pytest.mark.parametrize("name", ["2048.json", "easy.json"])
def test_a_record_replays_to_its_score(tmp_path, name):
    path = unpack("playing-v1.tar.xz", tmp_path) / name
    record = load_record(path)
    assert record.finished
    assert record.score == json.loads(path.read_text())["score"] > 0


def test_a_solution_is_read_and_not_solved_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(unpack("playing-v1.tar.xz", tmp_path) / "cache"))
    solution = cached(Variant("2048-2x2"), lambda: pytest.fail("the file was not used"))
    assert solution.value == pytest.approx(66.964149, abs=1e-4)


def test_a_run_that_is_marked_as_finished_is_not_trained_again(tmp_path):
    run = unpack("playing-v1.tar.xz", tmp_path) / "run"
    assert list(run.glob("checkpoints/*.finished"))
    ended = succeed([*CHANCEZERO, "train", run / "config.yaml", "--run", run], tmp_path)
    assert "has reached its stop" in ended.output


@pytest.mark.parametrize(("name", "valued"), [("run/teacher", True), ("uct", False)])
def test_a_teachers_games_replay_to_their_scores(tmp_path, name, valued):
    (file,) = files_in(unpack("teaching-v1.tar.xz", tmp_path) / name)
    rows = file.positions()
    assert file.results["index"].tolist() == list(range(6))
    assert rows["future"][np.roll(rows["last"], 1)].tolist() == file.results["score"].tolist()
    legal = engine_game(file.origin.variant).legal_moves(rows["state"])
    np.testing.assert_array_equal(np.isfinite(rows["q"]), legal & valued)


def test_no_fixture_names_a_folder_of_the_machine_that_wrote_it():
    archives = sorted(FIXTURES.glob("*.tar.xz"))
    assert archives
    for archive in archives:
        with tarfile.open(archive) as files:
            for member in filter(tarfile.TarInfo.isfile, files):
                content = files.extractfile(member).read()
                assert not re.search(rb"/(tmp|home|root|work|Users)/", content), member.name
