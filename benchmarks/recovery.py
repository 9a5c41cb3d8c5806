"""How long 2048-alphazero takes to get back to full speed after a kill. Linux only.

    .venv/bin/python benchmarks/recovery.py actors
    .venv/bin/python benchmarks/recovery.py nodes     # as root

`actors` kills one of each role in turn, and compares with the speed before the first kill. `nodes`
cuts the power of one of two one-core nodes, the one with the learner, and compares with the speed
at which the other settles. The time runs from the kill to the first row from which the next three
seconds have 90% of that speed, with steps of the learner.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import CHANCEZERO, rows_in
from support.faults import Training, titled
from support.nodes import Network, join_cluster, start_cluster

from chancezero.tracking.metrics_log import Row

TRAIN = [*CHANCEZERO, "train", "2048-alphazero", "metrics.every_seconds=0.5", "eval.games=0"]
SHARED = "inference.mode=shared"  # so that there is an inference actor to kill
WINDOW, FULL = 3, 0.9
SETTLING, REFERENCE = 3, 8  # seconds


def speed(first: Row, last: Row) -> float:
    return (last["positions"] - first["positions"]) / (last["seconds"] - first["seconds"])


def settled_speed(training: Training, start: Row) -> float:
    first = training.next_row(lambda row: row["seconds"] > start["seconds"] + SETTLING)
    return speed(
        first, training.next_row(lambda row: row["seconds"] > first["seconds"] + REFERENCE)
    )


def recovery(folder: Path, killed: Row, full_speed: float) -> float | None:
    rows = [row for row in rows_in(folder) if row["seconds"] >= killed["seconds"]]
    for index, first in enumerate(rows):
        window = [row for row in rows[index:] if row["seconds"] < first["seconds"] + WINDOW]
        if len(window) == len(rows[index:]):
            return None
        last = rows[index + len(window)]
        noticed = any(last[key] != killed[key] for key in ("actors/replaced", "actors/nodes"))
        if noticed and speed(first, last) >= FULL * full_speed and "learner/value_loss" in last:
            return first["seconds"] - killed["seconds"]
    return None


def kill_actors() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        with Training([*TRAIN, SHARED, "--run", str(folder)], folder) as training:
            full_speed = settled_speed(training, training.next_row())
            print(f"full speed: {full_speed:,.0f} moves/s")
            for role in ["self-play", "inference", "replay", "learner"]:
                (victim, *_), killed = training.actors(role), training.next_row()
                victim.kill()
                while (seconds := recovery(folder, killed, full_speed)) is None:
                    training.next_row()
                print(f"{role}: {seconds:.1f} s", flush=True)


def kill_node() -> None:
    with Network() as network:
        head, other = network.add("head", cores={0}), network.add("other", cores={1})
        start_cluster(head, cpus=0)
        join_cluster(other, head, cpus=1)  # the first with a core gets the learner
        join_cluster(network.add("remaining", cores={0}), head, cpus=1)
        folder = head.disk / "run"
        words = head.command([*TRAIN, "--run", folder, "--address", "auto"])
        with Training(words, folder) as training:
            training.learns(lambda row: row["actors/nodes"] == 2)
            time.sleep(SETTLING)
            assert titled(other.processes(), "learner")
            killed = training.next_row()
            other.kill()
            back = training.learns(lambda row: row["actors/nodes"] == 1)
            full_speed = settled_speed(training, back)
            print(f"the remaining node's speed: {full_speed:,.0f} moves/s")
            print(f"the learner's node: {recovery(folder, killed, full_speed):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["actors", "nodes"])
    {"actors": kill_actors, "nodes": kill_node}[parser.parse_args().what]()
