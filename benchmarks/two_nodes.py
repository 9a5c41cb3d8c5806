"""Training on two one-core nodes, against one two-core node. Needs Linux, root and two cores.

    .venv/bin/python benchmarks/two_nodes.py [CONFIG] [key=value ...]

The nodes are network namespaces, each held to its cores, with Ray's own processes and the driver.
The single node runs without a cluster, as a laptop does. The two take turns.
"""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from role_costs import train_command, watch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.nodes import Network, start_cluster


def measure(
    nodes: int, config: str, overrides: Sequence[str], seconds: float
) -> tuple[float, float]:
    """Positions a second, and the bytes a position that cross the first node's cable."""
    with Network() as network:
        cores = [{0, 1}] if nodes == 1 else [{0}, {1}]
        machines = [network.add(f"node{index}", each) for index, each in enumerate(cores)]
        address = ["--address", start_cluster(*machines)] if nodes > 1 else []
        run = machines[0].disk / "run"
        words = machines[0].command([*train_command(config, overrides, run), *address])

        def traffic() -> int:
            counters = machines[0].run(["cat", "/proc/net/dev"]).stdout.split("lan:")[1].split()
            return int(counters[0]) + int(counters[8])

        with subprocess.Popen(words, stdout=subprocess.DEVNULL, start_new_session=True) as training:
            try:
                rows, before, after = watch(training, run, seconds, traffic)
            finally:
                os.killpg(training.pid, signal.SIGTERM)
    if any(row["actors/nodes"] != nodes for row in rows):
        sys.exit("A node was not at work throughout.")
    positions = rows[-1]["positions"] - rows[0]["positions"]
    return positions / (rows[-1]["seconds"] - rows[0]["seconds"]), (after - before) / positions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config", nargs="?", default="2048-alphazero")
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--seconds", type=float, default=20, help="of each measurement")
    parser.add_argument("--turns", type=int, default=2)
    options = parser.parse_intermixed_args()
    shares = []
    for _ in range(options.turns):
        one, _ = measure(1, options.config, options.overrides, options.seconds)
        two, traffic = measure(2, options.config, options.overrides, options.seconds)
        shares.append(two / one)
        print(
            f"positions a second: one node {one:,.0f}, two nodes {two:,.0f} ({two / one:.0%}), "
            f"with {traffic:.0f} bytes a position between them",
            flush=True,
        )
    print(f"median share: {median(shares):.0%}")


if __name__ == "__main__":
    main()
