"""Teachers and starting models that are refused, all before Ray starts."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
from support.command import GAME, TINY, files_in
from support.roles import random_model
from support.sweeps import make_run
from support.teachers import save_games

from chancezero.evaluation.baseline import Baseline
from chancezero.launch.cli import main
from chancezero.launch.training import job
from chancezero.models import save_model
from chancezero.rules import Rules, Variant
from chancezero.runs.checkpoints import Totals

FOURS = Rules(four_probability=0.5)
TABLE = "algorithm.name=ntuple"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("sources")
    save_model(root / "net", random_model(GAME))
    save_model(root / "large", random_model("2048"))
    save_model(root / "fours", replace(random_model(GAME), rules=FOURS))
    make_run(str(root / "table"), 0)
    save_games(root / "games", range(3), "random", None)
    save_games(root / "games-3x3", range(3), "random", None, Variant("2048-3x3"))
    save_games(root / "games-fours/teacher", range(3), "random", None, Variant(GAME, FOURS))
    save_games(root / "mixed", range(3), "random", None)
    save_games(root / "mixed", range(3, 6), "uct", None)
    os.truncate(save_games(root / "cut", range(3), "random", None).path, 500)
    save_games(root / "begun/teacher", range(3), "random", None)
    (root / "begun/.lock").touch()
    return root


def refusal(files, monkeypatch, capsys, settings, run):
    monkeypatch.chdir(files)
    monkeypatch.setattr(job, "open_ray", lambda *_, **__: pytest.fail("Ray was started"))
    before = files_in(files)
    words = [*TINY, "net.name=mlp", "net.horizon=null", *settings]
    assert main(["train", "2048-alphazero", *words, "--run", run]) == 2
    assert files_in(files) == before
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            ["start_from=large"],
            f"start_from: large is a model of 2048, not of {GAME}. Use game=2048",
        ),
        (["start_from=fours"], "other rules: 'rules.four_probability=0.5', not"),
        (["start_from=net", "net.widths=16"], "another shape: 'net.widths=[32, 16]', not"),
        (["start_from=net", "net.name=dense", "inference.cpu_backend=auto"], "'net.name=mlp'"),
        (["start_from=net", "net.name=relations"], "another shape: 'net.name=mlp', not"),
        (["start_from=net", "algorithm.name=quantile", "net.quantiles=4"], "'net.quantiles=0'"),
        (["start_from=table"], "teacher.agent=greedy teacher.model=table"),
        (["start_from=net", TABLE], "an AlphaZero net, which algorithm.name=ntuple does not"),
        (["start_from=table", TABLE, "ntuple.patterns=0,1"], "another shape: 'ntuple.patterns="),
        (["start_from=table", TABLE, "ntuple.stages=16"], "another shape: 'ntuple.stages=[]'"),
        (["start_from=eumr"], "eumr has no weights"),
        (["start_from=pretrained"], f"not for {GAME}"),
        (["start_from=nowhere"], "there is no model 'nowhere'"),
        (["teacher.agent=greedy", "teacher.model=large"], "teacher: large is a model of 2048"),
        (["teacher.agent=greedy", "teacher.model=fours"], "fours has other rules"),
        (["teacher.agent=greedy", "teacher.model=net", "rules.win_tile=16"], "rules.win_tile=null"),
        (["teacher.agent=greedy"], "Add teacher.model"),
        (["teacher.model=net"], "Add teacher.agent"),
        (["teacher.agent=utc"], "'uct'"),
        (["teacher.agent=uct simz=4"], "'sims'"),
        (["teacher.agent=uct rules.win_tile=16"], "the run's rules"),
        (["teacher.agent=mcts", "teacher.model=eumr"], "only ranks moves"),
        (["teacher.agent=uct", TABLE], "only from its own games"),
        (["teacher.saved=games-3x3"], f"another game: 2048-3x3, not {GAME}"),
        (["teacher.saved=games-fours"], "other rules: 'rules.four_probability=0.5'"),
        (["teacher.saved=table"], "table holds no teacher's games"),
        (["teacher.saved=net"], "net is a model"),
        (["teacher.saved=mixed"], "from different runs"),
        (["teacher.saved=cut"], "is truncated"),
        (["teacher.saved=nowhere"], "there is no 'nowhere'"),
    ],
)
def test_a_misfit_exits_2_and_says_why(files, monkeypatch, capsys, settings, words):
    assert words in refusal(files, monkeypatch, capsys, settings, "run")
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "setting", ["teacher.agent=uct", "teacher.saved=mixed/000000003.safetensors"]
)
def test_two_teachers_games_are_never_mixed(files, monkeypatch, capsys, setting):
    assert "asks for, by random" in refusal(files, monkeypatch, capsys, [setting], "begun")


def test_a_sweep_refuses_a_misfit_before_any_of_its_runs(files, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(files)
    sweep = tmp_path / "sweep.yaml"
    sweep.write_text(
        "cells:\n- agent: greedy\n  train: {config: 2048-alphazero, start_from: [null, net]}\n"
    )
    assert main(["sweep", str(sweep), "--dry-run", "--run", str(tmp_path / "sweep")]) == 2
    assert f"start_from: net is a model of {GAME}, not of 2048" in capsys.readouterr().err


def test_the_teacher_is_passed_once_by_the_first_evaluation_above_it():
    baseline = Baseline([])
    assert (baseline.measure(5, Totals()), baseline.remark(5)) == ({}, "")
    baseline.note({"teacher/mean": 50})
    assert baseline.measure(50, Totals(1, 1, 10)) == {"teacher/lead": 0}
    assert baseline.remark(25) == ": 50% of the teacher"
    baseline.measure(51, Totals(2, 2, 70))
    resumed = Baseline([baseline.known])
    assert resumed.measure(60, Totals(3, 3, 99)) == {"teacher/lead": 10}
    assert resumed.known == {
        "teacher/mean": 50,
        "teacher/passed_seconds": 70,
        "teacher/passed_positions": 2,
    }
    assert resumed.remark(60) == ": 120% of the teacher, whom it passed at 1:10"


def test_a_teacher_that_loses_points_is_compared_by_the_difference():
    assert Baseline([{"teacher/mean": -10}]).remark(-5) == ": +5.00 against the teacher"
