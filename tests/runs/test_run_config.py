"""Which config a start gets. No test here trains."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from chancezero.configs.loading import load_config, override_values
from chancezero.errors import RunError, UsageError
from chancezero.launch.cli import main
from chancezero.launch.training import job
from chancezero.runs.checkpoints import Checkpoint, Totals, save_checkpoint
from chancezero.runs.config import config_for, recipe_names
from chancezero.runs.folder import RunFolder

TYPED = ["stop.minutes=5", "checkpoint.keep=10", "wandb.mode=disabled", "net.name=mlp"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def begun(source, *overrides):
    folder, config = RunFolder(Path("run")), load_config(source, overrides)
    with folder.locked(), folder.holding(config, recipe_names(source)):
        folder.begin(None, {})
    save_checkpoint(folder.checkpoints, Checkpoint(asdict(config), Totals(9), 0, False, {}), 1)
    return folder, config


@pytest.mark.parametrize("source", [None, "2048-alphazero", "run/config.yaml"])
def test_only_typed_keys_change_a_run(source):
    folder, config = begun("2048-alphazero", *TYPED)
    assert config_for(source, {}, folder) == config
    longer = replace(config, stop=replace(config.stop, minutes=9))
    assert config_for(source, override_values(["stop.minutes=9"]), folder) == longer


def test_the_command_that_began_a_run_resumes_it_without_a_word(capsys):
    folder, config = begun("2048-alphazero", *TYPED)
    assert config_for("2048-alphazero", override_values(TYPED), folder) == config
    assert capsys.readouterr().err == ""


def test_a_recipe_that_has_changed_is_passed_over_and_the_user_told(capsys, monkeypatch):
    Path("mine.yaml").write_text("base: 2048-alphazero\n")
    folder, config = begun("mine.yaml")
    Path("mine.yaml").write_text("base: 2048-ntuple\nstop.minutes: 60\n")
    assert config_for("./mine.yaml", {}, folder) == config
    assert "run keeps its own stop.minutes=10.0 " in capsys.readouterr().err
    monkeypatch.chdir("run")
    assert config_for("../mine.yaml", {}, RunFolder(Path())) == config


@pytest.mark.parametrize("other", ["2048-alphazero-long", "2048-ntuple", "other.yaml"])
def test_another_recipe_is_refused_with_the_way_to_start_from_the_model(other):
    Path("other.yaml").write_text("stop.minutes: 60\n")
    folder, _ = begun("2048-alphazero")
    folder.model.touch()
    with pytest.raises(UsageError, match=f"a run of 2048-alphazero.* train {other} start_from=run"):
        config_for(other, {}, folder)


def test_a_copy_of_the_runs_config_is_no_other_recipe():
    folder, config = begun("2048-alphazero", *TYPED)
    assert config_for(shutil.copy(folder.config, "copy.yaml"), {}, folder) == config


def test_a_lost_config_comes_back_from_the_checkpoint():
    folder, config = begun("2048-alphazero", *TYPED)
    folder.config.unlink()
    assert config_for("2048-alphazero", {}, folder) == config


def test_a_new_run_can_be_resumed_from_its_start_up_and_says_how_it_read_lists(monkeypatch, capsys):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(job, "open_ray", interrupt)
    typed = ["game=2048-2x2", "wandb.mode=disabled", "ntuple.patterns=0,1/0,1,2"]
    typed += ["ntuple.stages=8,16"]
    assert main(["train", "2048-ntuple", *typed, "--seed", "1", "--run", "run"]) == 130
    expected = load_config("2048-ntuple", [*typed, "seed=1"])
    assert config_for(None, {}, RunFolder(Path("run"))) == expected
    output = capsys.readouterr().out
    assert "ntuple.patterns is [[0, 1], [0, 1, 2]].\nntuple.stages is [8, 16].\n" in output


def test_a_dry_run_says_how_it_read_lists(capsys):
    assert main(["train", "2048-ntuple", "ntuple.stages=8,16", "--dry-run"]) == 0
    assert capsys.readouterr().out.startswith("ntuple.stages is [8, 16].\n")


def test_a_new_run_whose_ray_fails_to_start_goes_on_as_the_error_says(monkeypatch, capsys):
    def fail(*_, **__):
        raise RunError("Ray failed.")

    monkeypatch.setattr(job, "open_ray", fail)
    typed = ["game=2048-2x2", "wandb.mode=disabled"]
    assert main(["train", "2048-ntuple", *typed, "--run", "run"]) == 1
    assert capsys.readouterr().err.endswith(" train --run run\n")
    assert config_for(None, {}, RunFolder(Path("run"))) == load_config("2048-ntuple", typed)
