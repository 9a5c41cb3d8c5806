"""The real `train`, under faults and on two nodes, watched through its metrics. Linux only.

    .venv/bin/python benchmarks/training.py stops --signal term --model table --run runs/stops
    .venv/bin/python benchmarks/training.py kills --minutes 30 --run runs/kills
    .venv/bin/python benchmarks/training.py lost-actors --run runs/lost
    .venv/bin/python benchmarks/training.py lost-node      # as root
    .venv/bin/python benchmarks/training.py two-nodes      # as root

Add --help to one for its method. Words such as key=value go to `train`.
"""

import random
import sys
import time
from pathlib import Path
from signal import SIGTERM
from statistics import median

from harness import CHANCEZERO, main

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import PATIENCE, rows_in
from support.faults import Training, open_every_file, signal_all, titled
from support.nodes import Network, join_cluster, start_cluster

from chancezero.runs.checkpoints import Checkpoint, newest_checkpoint
from chancezero.tracking.metrics_log import Row

TRAIN = [*CHANCEZERO, "train", "2048-alphazero"]
WATCHED = [*TRAIN, "metrics.every_seconds=0.5", "eval.games=0", "wandb.mode=disabled"]
ROLES = ["self-play", "inference", "replay", "learner"]
MODELS = {"net": ("2048-alphazero", 0.005), "table": ("2048-ntuple", 0.05)}  # minutes between saves
START_UP, WRITE, TRAINING = "in the start-up", "in a write", "in training"


def stops(
    *settings: str,
    run: Path,
    signal: str = "kill",
    model: str = "net",
    count: int = 20,
    seed: int = 0,
) -> None:
    """Stops a run at random moments, and resumes it each time with `train --run DIR`.

    `kill` is kill -9 of the driver, which saves every few seconds or less. `term` is SIGTERM to
    every process, as systemd and Slurm send it, in a run that saves only then. A quarter of the
    signals fall in the start-up, and for `kill` a quarter as soon as a file is being written. After
    each, every file must open, config.yaml must be unchanged, and the next start that gets as far
    must go on from the newest checkpoint. A folder that exists is carried on with.
    """
    folder, rng, (recipe, minutes) = run.absolute(), random.Random(seed), MODELS[model]
    folder.mkdir(parents=True, exist_ok=True)
    second, saves = {"kill": (WRITE, minutes), "term": (TRAINING, 1000)}[signal]
    first = [recipe, "stop.minutes=null", "metrics.every_seconds=0.3", "wandb.mode=offline"]
    first += ["eval.games=4", f"eval.every_minutes={4 * minutes}"]
    first += [f"checkpoint.every_minutes={saves}", *settings]
    # One more in training, so that the last is resumed too.
    moments = [*([TRAINING, second, START_UP, TRAINING] * count)[:count], TRAINING]
    configs, worst = set(), {}
    for number, moment in enumerate(moments):
        seconds = stop_once([] if number else first, folder, signal, moment, rng)
        configs.add((folder / "config.yaml").read_bytes())
        assert len(configs) == 1
        worst |= {name: max(each, worst.get(name, 0)) for name, each in seconds.items()}
        print(f"{signal} {number + 1} {moment}:", seconds, flush=True)
    print(f"{count} stops, each resumed with config.yaml unchanged and every file whole.")
    print("At worst:", worst)


def stop_once(words: list[str], folder: Path, signal: str, moment: str, rng: random.Random) -> dict:
    """Gives the seconds to exit, and after training those lost, and those to save."""
    resumed, origin = newest(folder), None
    with Training(
        [*CHANCEZERO, "train", "--run", str(folder), *words], folder, cold=True
    ) as training:
        if moment != START_UP:  # of the run's training time, on the clock
            origin = -training.next_row()["seconds"] + time.time()
        time.sleep(rng.uniform(0, 5 if moment == START_UP else 3))
        while moment == WRITE and not any(folder.glob("*/.*.partial")):
            assert training.process.poll() is None
        signalled = time.time()
        if signal == "kill":
            training.process.kill()
        else:
            signal_all(training.processes.alive(), SIGTERM)
        training.process.wait(PATIENCE)
        seconds = {"to exit": time.time() - signalled}
        ended = training.finish()
    open_every_file(folder)
    # Early in the start-up there is nothing to save, and SIGTERM acts by itself.
    statuses = [-9] if signal == "kill" else [143, -15] if moment == START_UP else [143]
    assert (ended.status in statuses, ended.errors, ended.leftovers) == (True, "", []), ended
    if origin is not None:
        assert not resumed or f"and {resumed.totals.positions:,} moves." in ended.output
        seconds["lost"] = max(0, signalled - origin - seconds_kept(folder))
        if signal == "term":
            seconds["to save"] = newest(folder).path.stat().st_mtime - signalled
            assert seconds["to save"] > 0, "there was no save"
    return {name: round(each, 1) for name, each in seconds.items()}


def newest(folder: Path) -> Checkpoint | None:
    return newest_checkpoint(folder / "checkpoints", sys.exit)


def seconds_kept(folder: Path) -> float:
    """A checkpoint's learner can be older than its counters, which the rows' steps show."""
    if (checkpoint := newest(folder)) is None:
        return 0
    steps, before = checkpoint.trainer.get("learner/steps"), 0.0
    for row in rows_in(folder)[: checkpoint.metrics_rows]:
        if steps is not None and row.get("learner/steps", 0) > steps:
            return before
        before = row["seconds"]
    return checkpoint.totals.seconds


def kills(*settings: str, run: Path, minutes: float = 30, every: float = 60, seed: int = 0) -> int:
    """Kills a random actor at a random moment in each stretch of --every seconds. With 0 nothing
    is killed, which gives the score to compare with."""
    folder, rng, count = run.absolute(), random.Random(seed), 0
    folder.mkdir(parents=True)
    words = [*TRAIN, f"stop.minutes={minutes}", *settings, "--run", str(folder)]
    with Training(words, folder, cold=True) as training:
        training.next_row()
        while every and training.process.poll() is None and "Evaluating" not in training.output:
            time.sleep(moment := rng.uniform(0, every))
            if present := [actor for role in ROLES for actor in training.actors(role)]:
                rng.choice(present).kill()
                count += 1
            time.sleep(every - moment)
        training.process.wait()
        ended = training.finish()
    print(ended.output, ended.errors, sep="")
    print(f"{count} kills, {ended.output.count('Replacing')} replacements,", end=" ")
    print(f"exit status {ended.status}, {len(ended.leftovers)} processes left.")
    return ended.status


def lost_actors(*settings: str, run: Path) -> None:
    """Kills one of each role in turn, and times the way back to the speed before the first."""
    folder = run.absolute()
    folder.mkdir(parents=True)
    words = [*WATCHED, "inference.mode=shared", *settings, "--run", str(folder)]
    with Training(words, folder, cold=True) as training:
        full_speed = speed(*stretch(training, 3, 8))
        for role in ROLES:
            (victim, *_), killed = training.actors(role), training.next_row()
            victim.kill()
            print(f"{role}: {recovery(training, killed, full_speed):.1f} s", flush=True)


def lost_node(*settings: str) -> None:
    """Cuts the power of one of two one-core nodes, the one with the learner, and times the way to
    the speed at which the other settles."""
    with Network(cold=True) as network:
        head, other = network.add("head", cores={0}), network.add("other", cores={1})
        start_cluster(head, cpus=0)
        join_cluster(other, head, cpus=1)  # the first with a core gets the learner
        join_cluster(network.add("remaining", cores={0}), head, cpus=1)
        words = [*WATCHED, *settings, "--run", head.disk / "run", "--address", "auto"]
        with Training(head.command(words), head.disk / "run") as training:
            training.learns(lambda row: row["actors/nodes"] == 2)
            _, killed = stretch(training, 0, 3)
            assert titled(other.processes(), "learner")
            other.kill()
            training.learns(lambda row: row["actors/nodes"] == 1)
            print(f"{recovery(training, killed, speed(*stretch(training, 3, 8))):.1f} s")


def recovery(training: Training, killed: Row, full_speed: float) -> float:
    """From the kill to the first row from which the next three seconds have 90% of that speed, with
    steps of the learner."""
    while True:
        rows = [row for row in rows_in(training.folder) if row["seconds"] >= killed["seconds"]]
        for first in rows:
            last = next((row for row in rows if row["seconds"] >= first["seconds"] + 3), killed)
            noticed = any(last[key] != killed[key] for key in ("actors/replaced", "actors/nodes"))
            if noticed and speed(first, last) >= 0.9 * full_speed and "learner/value_loss" in last:
                return first["seconds"] - killed["seconds"]
        training.next_row()


def two_nodes(*settings: str, warm_up: float = 10, seconds: float = 20, turns: int = 2) -> None:
    """Two one-core nodes against one two-core node, which take turns at going first.

    The nodes are network namespaces, each held to its cores, with Ray's own processes and the
    driver. The single node runs without a cluster, as a laptop does.
    """
    job = [*WATCHED, "metrics.every_seconds=2", "resources.cpus=2", "resources.gpus=0", *settings]
    shares = []
    for turn in range(turns):
        speeds = {n: on_nodes(n, job, warm_up, seconds) for n in ((2, 1) if turn % 2 else (1, 2))}
        shares.append(speeds[2] / speeds[1])
    print("two nodes against one:", *map("{:.0%}".format, shares), f"(median {median(shares):.0%})")


def on_nodes(nodes: int, job: list[str], warm_up: float, seconds: float) -> float:
    with Network(cold=True) as network:
        cores = [{0, 1}] if nodes == 1 else [{0}, {1}]
        head, *others = [network.add(f"node{index}", each) for index, each in enumerate(cores)]
        address = ["--address", start_cluster(head, *others)] if others else []

        def traffic() -> int:
            """The bytes that have crossed the first node's cable, either way."""
            counters = Path(f"/proc/{head.pid}/net/dev").read_text().split("lan:")[1].split()
            return int(counters[0]) + int(counters[8])

        run = head.disk / "run"
        with Training(head.command([*job, "--run", run, *address]), run) as training:
            first, before = training.next_row(lambda row: row["seconds"] >= warm_up), traffic()
            last = training.next_row(lambda row: row["seconds"] >= first["seconds"] + seconds)
            crossed = (traffic() - before) / (last["positions"] - first["positions"])
            timed = [row for row in rows_in(run) if row["seconds"] >= first["seconds"]]
            assert {row["actors/nodes"] for row in timed} == {nodes}, "a node was not at work"
            for machine in network.machines:
                machine.kill()
    print(f"{nodes} node(s): {speed(first, last):,.0f} moves/s, {crossed:.0f} bytes a move")
    return speed(first, last)


def stretch(training: Training, settling: float, seconds: float) -> tuple[Row, Row]:
    start = training.next_row()["seconds"]
    first = training.next_row(lambda row: row["seconds"] > start + settling)
    return first, training.next_row(lambda row: row["seconds"] > first["seconds"] + seconds)


def speed(first: Row, last: Row) -> float:
    return (last["positions"] - first["positions"]) / (last["seconds"] - first["seconds"])


if __name__ == "__main__":
    main(stops, kills, lost_actors, lost_node, two_nodes)
