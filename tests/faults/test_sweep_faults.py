"""A sweep that is killed, or on machines that come and go and share no disk."""

import signal
from contextlib import suppress

import pandas as pd
import psutil
from support.command import CHANCEZERO, Command, rows_in
from support.faults import titled
from support.nodes import Network, join_cluster, start_cluster
from support.sweeps import make_run, played

from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.runs.checkpoints import newest_checkpoint
from chancezero.runs.folder import RunFolder

GAMES = 10**6
SWEEP = f"agent: mcts sims=64\nmodel: a\nluck: false\ngames: {GAMES}\nwandb.mode: disabled\n"
TRAINING = """
game: 2048-2x2
agent: greedy
wandb.mode: disabled
train:
  config: 2048-ntuple
  seed: [0, 1]
  stop.minutes: 60
  resources.cpus: 1
  eval.games: 0
  checkpoint.every_minutes: 60
  metrics.every_seconds: 0.2
"""
WORDS = [*CHANCEZERO, "sweep", "sweep.yaml", "--run", "out"]


def rows_of_runs(folder):
    return [len(rows_in(run)) for run in sorted(folder.glob("out/runs/*"))]


def wait_for_both_to_train(command, folder):
    """Each writes rows after the other has."""
    for _ in range(2):
        before = [*rows_of_runs(folder), 0, 0][:2]
        command.wait_for(
            lambda before=before: sum(map(int.__gt__, rows_of_runs(folder), before)) == 2
        )


def cores_of_learners(processes):
    return sorted({tuple(each.cpu_affinity()) for each in titled(processes, "table learner")})


def test_two_runs_train_at_once_on_a_core_each_and_both_save_however_the_sweep_ends(tmp_path):
    (tmp_path / "sweep.yaml").write_text(TRAINING)
    saved = [0, 0]
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        with Command([*WORDS, "resources.cpus=2"], tmp_path, cold=True) as command:
            wait_for_both_to_train(command, tmp_path)
            everything = psutil.Process(command.process.pid).children(recursive=True)
            assert list(map(len, cores_of_learners(everything))) == [1, 1]
            if number == signal.SIGTERM:  # as Slurm sends it
                for each in everything:
                    with suppress(psutil.NoSuchProcess):
                        each.terminate()
            command.signal(number)
            ended = command.finish()
        assert ended.status == (-number if number == signal.SIGKILL else 128 + number)
        assert ended.leftovers == []
        runs = sorted(tmp_path.glob("out/runs/*"))
        now = [newest_checkpoint(run / "checkpoints", print).totals.positions for run in runs]
        assert all(map(int.__gt__, now, saved))
        saved = now


def test_runs_on_a_cluster_keep_to_their_shares_and_move_when_a_node_is_lost():
    with Network() as network:
        head, first, second = map(network.add, ("head", "first", "second"))
        (head.disk / "sweep.yaml").write_text(TRAINING)
        start_cluster(head, cpus=0)
        join_cluster(first, head, cpus=2)
        with Command(head.command([*WORDS, "--address", "auto"]), head.disk) as command:
            wait_for_both_to_train(command, head.disk)
            assert list(map(len, cores_of_learners(first.processes()))) == [1, 1]
            join_cluster(second, head, cpus=2)
            assert cores_of_learners(second.processes()) == []
            first.kill()
            command.wait_for(lambda: len(cores_of_learners(second.processes())) == 2)
            wait_for_both_to_train(command, head.disk)
            command.signal(signal.SIGINT)
            ended = command.finish()
        assert ended.status == 130
        assert (ended.errors.count("On first."), ended.errors.count("On second.")) == (2, 2)
        for run in head.disk.glob("out/runs/*"):
            launches = RunFolder(run).read_record()["launches"]
            assert {each["plan"]["cpus"] for each in launches} == {1}


def test_a_sweep_outlives_its_only_worker_node_and_uses_one_that_joins(monkeypatch):
    with Network() as network:
        head, first, second = map(network.add, ("head", "first", "second"))
        monkeypatch.chdir(head.disk)
        make_run("a", 1, snapshots=1)
        _, record = played(SWEEP, "games=200")
        store = SweepFolder(head.disk / "out").store(record.cells[0])

        def stored():
            return store.missing(GAMES)[0].start

        start_cluster(head, cpus=0)
        join_cluster(first, head, cpus=1)
        words = [*CHANCEZERO, "sweep", "sweep.yaml", "--run", "out", "--address", "auto"]
        with Command(head.command(words), head.disk) as command:
            command.wait_for(lambda: stored() > 0)
            first.kill()
            join_cluster(second, head, cpus=1)
            # Only the games before the first gap count, so the lost tasks must be played again.
            goal = store.missing(GAMES)[-1].start + 5000
            command.wait_for(lambda: stored() > goal)
        ended = head.run([*words, f"games={goal}"])
        assert ended.returncode == 0, ended.stderr
        scores = pd.read_csv("out/games.csv")["score"]
        expected = SweepFolder(head.disk / "sweep").store(record.cells[0]).read(200)["score"]
        assert (len(scores), scores[:200].tolist()) == (goal, expected.tolist())
