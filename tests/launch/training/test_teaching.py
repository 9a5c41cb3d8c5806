"""One run with a teacher, stopped at each stage, and the runs that borrow from it."""

import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.command import GAME, Trained, rows_in, succeed, train_command
from support.faults import Training, signal_all, table_command
from support.roles import random_model
from support.sweeps import TABLE_OF_POINTS, make_run
from support.wandb_offline import read_offline_run

from chancezero.evaluation.teacher_games import files_in
from chancezero.launch.cli import main
from chancezero.models import load_model, save_model
from chancezero.runs.checkpoints import load_checkpoint

ENDLESS = ["teacher.games=1e8", "teacher.epochs=1e6"]


def indices(folder):
    return np.sort(np.concatenate([f.results["index"] for f in files_in(folder / "teacher")]))


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    root = tmp_path_factory.mktemp("teaching")
    folder, story = root / "a user's run", SimpleNamespace()
    save_model(root / "weak", random_model(GAME))
    words = train_command(folder, "teacher.agent=random", "teacher.model=weak", "eval.games=300")

    with Training([*words, *ENDLESS], folder) as training:
        training.next_row(lambda row: row.get("teacher/played", 0) > 50)
        training.signal(signal.SIGINT)
        story.playing = Trained.read(folder, training.finish())
    story.kept = indices(folder)
    story.games = int(story.kept[-1]) + 20
    words += [f"teacher.games={story.games}"]

    with Training([*words, ENDLESS[1]], folder) as training:
        training.learns(lambda row: "teacher/epochs" in row)
        signal_all(training.actors("learner"), signal.SIGKILL)
        training.says("Replacing the learner")
        training.learns(lambda row: row.get("teacher/epochs"))
        training.signal(signal.SIGINT)
        story.learning = Trained.read(folder, training.finish())

    (root / "weak").unlink()
    story.positions = sum(file.size for file in files_in(folder / "teacher"))
    story.studied = int(story.learning.checkpoint.trainer["learner/studied"])
    words += [f"teacher.epochs={(story.studied + 1000) / story.positions}"]
    words += ["stop.positions=6e3", "eval.final_games=500", "wandb.mode=offline"]
    story.done = Trained.read(folder, succeed(words, root))
    return story


def test_ctrl_c_keeps_the_games_played_and_the_time_spent(story):
    run = story.playing
    assert (run.ended.status, run.ended.leftovers) == (130, [])
    assert len(story.kept) == run.rows[-1]["teacher/played"]
    assert run.checkpoint.totals.seconds == run.rows[-1]["seconds"] > 0
    assert run.checkpoint.totals.positions == 0
    assert "so far | the teacher has played " in run.ended.output


def test_a_resume_plays_only_the_missing_games(story):
    assert f"plays {story.games - len(story.kept):,} games" in story.learning.ended.output
    assert indices(story.done.folder).tolist() == list(range(story.games))
    assert " plays " not in story.done.ended.output


def test_a_resume_learns_only_what_is_left(story):
    assert story.learning.ended.status == 130
    assert story.done.checkpoint.trainer["learner/studied"] == story.studied + 1024
    last = [row for row in story.done.rows if not row["positions"]][-1]
    assert last["learner/steps"] * 64 == story.studied + 1024


def test_the_rows_the_terminal_and_wandb_show_when_the_net_passed_its_teacher(story):
    run = story.done
    scores = np.concatenate([file.results["score"] for file in files_in(run.folder / "teacher")])
    last = run.rows[-1]
    assert last["teacher/mean"] == pytest.approx(scores.mean())
    assert last["teacher/lead"] == last["final/mean"] - last["teacher/mean"] > 0
    first = next(row for row in run.rows if row.get("teacher/lead", 0) > 0)
    assert last["teacher/passed_seconds"] == first.get("eval/seconds", first["seconds"])
    assert "% of the teacher, whom it passed at " in run.ended.output
    logged = read_offline_run(run.folder).rows[-1]
    assert logged["teacher/passed_seconds"] == last["teacher/passed_seconds"]


def test_the_report_shows_the_teacher(story, tmp_path):
    shutil.copytree(story.done.folder, tmp_path / "run", ignore=shutil.ignore_patterns("wandb"))
    assert main(["report", str(tmp_path / "run")]) == 0
    (tables,), last = tmp_path.rglob("tables.md"), story.done.rows[-1]
    cells = f"| {last['teacher/mean']:.3g} | {last['teacher/passed_seconds'] / 60:.1f} |"
    assert cells in tables.read_text()
    assert "the score of a run" in tables.with_name("report.html").read_text()


def test_another_run_borrows_the_games_and_the_model_and_resumes_without_either(story, tmp_path):
    source, folder = tmp_path / "source", tmp_path / "run"
    shutil.copytree(story.done.folder, source, ignore=shutil.ignore_patterns("wandb"))
    start = load_model(source / "model.safetensors")
    words = train_command(folder, "start_from=source", "teacher.saved=source", "seed=6")
    with Training([*words, ENDLESS[1]], folder) as training:
        training.next_row()
        training.signal(signal.SIGKILL)
        killed = Trained.read(folder, training.finish())
    np.testing.assert_equal(load_model(folder / "model.safetensors").weights, start.weights)
    assert killed.checkpoint.trainer["learner/steps"] == 0

    shutil.rmtree(source)
    words += ["teacher.epochs=0.01", "self_play.games=4000", "stop.positions=1"]
    ended = succeed([*words, "eval.final_games=0"], tmp_path)
    run = Trained.read(folder, ended)
    assert " plays " not in ended.output
    assert run.rows[-1]["teacher/mean"] == pytest.approx(story.done.rows[-1]["teacher/mean"])
    begun = max(folder.glob("checkpoints/000000000000000*.safetensors"))
    games = load_checkpoint(begun).trainer
    assert len(games["games/moves"]) == 4000
    assert len(set(games["games/moves"])) > 5  # under way, before self-play's first move
    assert "preparing" not in games


def test_a_stop_before_self_play_blames_no_teacher_where_there_is_none(tmp_path):
    save_model(tmp_path / "start", random_model(GAME))
    settings = ["start_from=start", "net.name=mlp", "stop.minutes=1e-6", "eval.final_games=0"]
    settings += ["net.horizon=null"]  # as the model has it
    ended = succeed(train_command(Path("run"), *settings), tmp_path)
    assert "before self-play began. Raise stop.minutes to go on.\n" in ended.output


def test_a_table_starts_from_a_table(tmp_path):
    start = load_model(make_run(str(tmp_path / "source"), 0) / "model.safetensors")
    settings = [f"game={GAME}", "ntuple.patterns=null", "ntuple.learning_rate=0", "stop.games=5"]
    succeed(table_command(Path("run"), *settings, *TABLE_OF_POINTS, "start_from=source"), tmp_path)
    assert rows_in(tmp_path / "run")[-1]["games"] >= 5
    trained = load_model(tmp_path / "run/model.safetensors")
    np.testing.assert_array_equal(np.asarray(trained.weights), start.weights)
