"""A sweep on machines that come and go, and share no disk."""

import pandas as pd
from support.command import CHANCEZERO, Command
from support.nodes import Network, join_cluster, start_cluster
from support.sweeps import make_run, played

from chancezero.evaluation.sweeps.folder import SweepFolder

GAMES = 10**6
SWEEP = f"agent: mcts sims=64\nmodel: a\nluck: false\ngames: {GAMES}\nwandb.mode: disabled\n"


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
