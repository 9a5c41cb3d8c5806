"""One run on machines that join, are cut off, return and lose power. They share no disk."""

import json
import re
import shutil
import signal
from types import SimpleNamespace

import numpy as np
import pytest
from support.command import CHANCEZERO, Trained, rows_in, train_command
from support.faults import OFTEN, TITLES, Training, open_every_file, table_command, titled
from support.nodes import Network, join_cluster, start_cluster
from support.sweeps import make_run

from chancezero.evaluation.teacher_games import files_in
from chancezero.runs.checkpoints import newest_checkpoint

ALL_ROLES = {"learner", "replay", "inference", "self-play"}
PLAYERS = {"inference", "self-play"}
SETTINGS = ["resources.cpus=null", "self_play.actors=null", "eval.every_minutes=0.05", *OFTEN]


def start(machine):
    folder = machine.disk / "run"
    return Training(machine.command([*train_command(folder, *SETTINGS), "--address=auto"]), folder)


def roles_on(machine):
    return {role for role in TITLES if titled(machine.processes(), role)}


@pytest.fixture(scope="module")
def story():
    with Network() as network:
        head, large, late = (network.add(name) for name in ("head", "large", "late"))
        start_cluster(head, cpus=1)
        join_cluster(large, head, cpus=2)
        story = SimpleNamespace(roles={}, rows={})

        def stage(name, nodes):
            def full(row):
                return row.get("actors/nodes") == row.get("actors/self_play") == nodes

            story.rows[name] = training.learns(full)
            story.roles[name] = {each.name: roles_on(each) for each in network.machines}

        with start(head) as training:
            stage("start", 2)
            join_cluster(late, head, cpus=1)
            stage("joined", 3)
            status = [*CHANCEZERO, "cluster", "status", "--json"]
            training.wait_for(
                lambda: any(
                    len(run["roles"]) == 8 for run in json.loads(head.run(status).stdout)["runs"]
                )
            )
            story.status = json.loads(head.run(status).stdout)

            late.cut_off()
            training.says("The node late has left.")
            stage("cut off", 2)
            late.reconnect()
            training.says("The node late has joined", 2)
            stage("returned", 3)

            training.saves()
            large.kill()
            training.says("The node large has left.")
            stage("killed", 2)
            training.saves()
            story.files_elsewhere = [
                *late.disk.rglob("*.safetensors"),
                *large.disk.rglob("*.safetensors"),
            ]
            head.kill()
            story.first = Trained.read(head.disk / "run", training.finish())
        open_every_file(head.disk / "run")

        # The disk moves to another machine, lock file and all, which starts a cluster of its own.
        late.kill()
        large.boot()
        shutil.move(head.disk / "run", large.disk / "run")
        story.resumed_from = newest_checkpoint(large.disk / "run" / "checkpoints", pytest.fail)
        start_cluster(large, cpus=1)
        with start(large) as training:
            training.learns()
            training.signal(signal.SIGTERM)
            training.process.wait()
            story.second = Trained.read(large.disk / "run", training.finish())
        return story


def test_each_node_plays_with_its_own_inference_and_the_largest_learns(story):
    assert story.roles["start"] == {"head": PLAYERS, "large": ALL_ROLES, "late": set()}
    assert "large: learner, replay, inference, self-play\n" in story.first.ended.output
    assert story.files_elsewhere == []
    assert any("eval/mean" in row for row in story.first.rows)


def test_a_node_that_joins_is_put_to_work(story):
    assert story.roles["joined"] == {"head": PLAYERS, "large": ALL_ROLES, "late": PLAYERS}
    assert "late: inference, self-play\n" in story.first.ended.output


def test_cluster_status_shows_who_runs_where_and_the_bottleneck(story):
    (run,) = story.status["runs"]
    names = {node["id"]: node["name"] for node in story.status["nodes"]}
    shown = {(names[role["node"]], role["role"]) for role in run["roles"]}
    assert shown == {
        (name, role) for name, roles in story.roles["joined"].items() for role in roles
    }
    assert run["bottleneck"] in ALL_ROLES


def test_the_rest_go_on_without_a_node_that_is_cut_off_and_use_it_when_it_returns(story):
    joined, cut_off, returned = (story.rows[name] for name in ("joined", "cut off", "returned"))
    assert joined["learner/steps"] < cut_off["learner/steps"] < returned["learner/steps"]
    assert story.roles["returned"] == story.roles["joined"]


def test_the_learner_moves_when_its_node_is_killed(story):
    assert story.roles["killed"] == {"head": ALL_ROLES, "large": set(), "late": PLAYERS}
    assert story.rows["killed"]["learner/steps"] > story.rows["returned"]["learner/steps"]


def test_no_game_is_lost_or_counted_twice_with_a_node(story):
    rows, checkpoint = story.second.rows, story.second.checkpoint
    logged = sum(row.get("self_play/moves", 0) for row in rows)
    assert len(checkpoint.trainer["games/moves"]) == 3 * 64
    assert logged + checkpoint.trainer["games/moves"].sum() == checkpoint.totals.positions


def test_after_the_head_is_killed_the_run_resumes_on_another_host(story):
    ended, positions = story.second.ended, story.resumed_from.totals.positions
    assert positions >= story.rows["killed"]["positions"]
    assert f"and {positions:,} moves.\n" in ended.output
    assert story.second.checkpoint.totals.positions > positions
    assert (ended.status, ended.errors) == (143, "")
    assert ended.printed_command("train").endswith("--address auto")


def test_a_table_goes_back_to_its_checkpoint_on_another_node():
    with Network() as network:
        head, large = network.add("head"), network.add("large")
        start_cluster(head, cpus=1)
        join_cluster(large, head, cpus=2)
        folder = head.disk / "run"
        words = [*table_command(folder, "resources.cpus=null", *OFTEN), "--address=auto"]
        with Training(head.command(words), folder) as training:
            training.saves()
            assert (roles_on(head), roles_on(large)) == (set(), {"table learner"})
            large.kill()
            training.says("head: table learner")
            training.signal(signal.SIGINT)
            ended = training.finish()
    assert (ended.status, ended.errors) == (130, "")
    assert re.search(r"Going back to \S+ and [1-9][\d,]* moves", ended.output)


def test_a_teacher_plays_on_a_node_that_cannot_see_its_model():
    with Network() as network:
        head, worker = network.add("head"), network.add("worker")
        start_cluster(head, cpus=0)
        join_cluster(worker, head, cpus=1)
        make_run(str(head.disk / "table"), 0)
        settings = ["teacher.agent=greedy", "teacher.model=table", "teacher.games=30"]
        settings += ["resources.cpus=null", "stop.positions=1", "eval.final_games=0"]
        ended = head.run([*train_command(head.disk / "run", *settings), "--address=auto"])
        assert ended.returncode == 0, ended.stderr
        played = [file.results["index"] for file in files_in(head.disk / "run/teacher")]
        assert sorted(np.concatenate(played)) == list(range(30))
        assert any(row.get("teacher/epochs", 0) >= 1 for row in rows_in(head.disk / "run"))
        assert not list(worker.disk.rglob("*.safetensors"))
