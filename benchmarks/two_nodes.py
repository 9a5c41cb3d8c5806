"""Training on two one-core nodes, against one two-core node. Needs Linux, root and two cores.

    .venv/bin/python benchmarks/two_nodes.py [CONFIG] [key=value ...]

The nodes are network namespaces, each held to its cores, with Ray's own processes and the driver.
The single node runs without a cluster, as a laptop does. The two take turns at going first. Each
is the real `train`, and its speed is read from metrics.jsonl.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import CHANCEZERO
from support.faults import Training
from support.nodes import Machine, Network, start_cluster

ONLY_TRAINING = [
    "resources.cpus=2",
    "resources.gpus=0",
    "eval.games=0",
    "eval.final_games=0",
    "wandb.mode=disabled",
    "metrics.every_seconds=2",
]


def traffic(machine: Machine) -> int:
    """The bytes that have crossed its cable, either way."""
    counters = Path(f"/proc/{machine.pid}/net/dev").read_text().split("lan:")[1].split()
    return int(counters[0]) + int(counters[8])


def measure(nodes: int, job: Sequence[str], warm_up: float, seconds: float) -> tuple[float, float]:
    """Positions a second, and the bytes a position that cross the first node's cable."""
    with Network() as network:
        cores = [{0, 1}] if nodes == 1 else [{0}, {1}]
        head, *others = [network.add(f"node{index}", each) for index, each in enumerate(cores)]
        address = ["--address", start_cluster(head, *others)] if others else []
        run = head.disk / "run"
        words = [*CHANCEZERO, "train", *job, *ONLY_TRAINING, "--run", run, *address]
        with Training(head.command(words), run) as training:
            first, before = training.next_row(lambda row: row["seconds"] >= warm_up), traffic(head)
            last = first
            while last["seconds"] < first["seconds"] + seconds:
                last = training.next_row()
                if last["actors/nodes"] != nodes:
                    sys.exit("A node was not at work throughout.")
            after = traffic(head)
            for machine in network.machines:
                machine.kill()
    positions = last["positions"] - first["positions"]
    return positions / (last["seconds"] - first["seconds"]), (after - before) / positions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config", nargs="?", default="2048-alphazero")
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--warm-up", type=float, default=10, help="seconds that are not counted")
    parser.add_argument("--seconds", type=float, default=20, help="of each measurement")
    parser.add_argument("--turns", type=int, default=2)
    options = parser.parse_intermixed_args()
    job, shares = [options.config, *options.overrides], []
    for turn in range(options.turns):
        order = (2, 1) if turn % 2 else (1, 2)
        found = {nodes: measure(nodes, job, options.warm_up, options.seconds) for nodes in order}
        (one, _), (two, crossing) = found[1], found[2]
        shares.append(two / one)
        print(
            f"positions a second: one node {one:,.0f}, two nodes {two:,.0f} ({two / one:.0%}), "
            f"with {crossing:.0f} bytes a position between them",
            flush=True,
        )
    print(f"median share: {median(shares):.0%}")


if __name__ == "__main__":
    main()
