"""Stops a run at random moments, and resumes it each time with `train --run DIR`.

    .venv/bin/python benchmarks/driver_kills.py --signal kill --kills 20 --run runs/kills
    .venv/bin/python benchmarks/driver_kills.py --signal term --model table --run runs/terms

`kill` is kill -9 of the driver, which saves every few seconds or less. `term` is SIGTERM to every
process, as systemd and Slurm send it, in a run that saves only then. A quarter of the signals fall
in the start-up, and for `kill` a quarter as soon as a file is being written. After each, every file
must open, config.yaml must be unchanged, and the next start that gets as far must go on from the
newest checkpoint. A folder that exists is carried on with.
"""

import argparse
import random
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import CHANCEZERO, PATIENCE, rows_in
from support.faults import Training, open_every_file, signal_all

from chancezero.runs.checkpoints import Checkpoint, newest_checkpoint

RECIPES = {"net": "2048-alphazero", "table": "2048-ntuple"}
SAVE_MINUTES = {"net": 0.005, "table": 0.05}
SETTINGS = ["stop.minutes=null", "metrics.every_seconds=0.3", "eval.games=4", "wandb.mode=offline"]
START_UP, WRITE, TRAINING = "in the start-up", "in a write", "in training"
MOMENTS = {
    "kill": [TRAINING, WRITE, START_UP, TRAINING],
    "term": [TRAINING, TRAINING, START_UP, TRAINING],
}


@dataclass(frozen=True)
class Stop:
    """In seconds. None where there was no training, or no save after the signal."""

    lost: float | None
    to_save: float | None
    to_exit: float


def newest(folder: Path) -> Checkpoint | None:
    return newest_checkpoint(folder / "checkpoints", sys.exit)


def wait_for_moment(training: Training, moment: str, rng: random.Random) -> float | None:
    """Returns the run's training time by then."""
    if moment == START_UP:
        time.sleep(rng.uniform(0, 5))
        return None
    origin = training.next_row()["seconds"] - time.monotonic()
    time.sleep(rng.uniform(0, 3))
    while moment == WRITE and not any(training.folder.glob("*/.*.partial")):
        assert training.process.poll() is None
    return origin + time.monotonic()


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


def stop_once(words: list[str], folder: Path, how: str, moment: str, rng: random.Random) -> Stop:
    resumed = newest(folder)
    with Training(words, folder) as training:
        trained = wait_for_moment(training, moment, rng)
        signalled = time.time()
        if how == "kill":
            training.signal(signal.SIGKILL)
        else:
            signal_all(training.processes.alive(), signal.SIGTERM)
        training.process.wait(PATIENCE)
        to_exit = time.time() - signalled
        ended = training.finish()
    open_every_file(folder)
    # Early in the start-up there is nothing to save, and SIGTERM acts by itself.
    statuses = [-9] if how == "kill" else [143, -15] if moment == START_UP else [143]
    assert ended.status in statuses, (ended.status, ended.errors)
    assert (ended.errors, ended.leftovers) == ("", []), ended.errors
    if resumed and moment != START_UP:
        assert f"and {resumed.totals.positions:,} moves." in ended.output, ended.output
    if trained is None:
        return Stop(None, None, to_exit)
    saved = newest(folder)
    to_save = saved.path.stat().st_mtime - signalled if saved else 0
    lost = max(0, trained - seconds_kept(folder))
    return Stop(lost, to_save if to_save > 0 else None, to_exit)


def describe(stop: Stop, how: str) -> str:
    parts = [] if stop.lost is None else [f"{stop.lost:.1f} s of training lost"]
    if how == "term" and stop.lost is not None:
        parts.append("NO SAVE" if stop.to_save is None else f"saved after {stop.to_save:.1f} s")
    return ", ".join([*parts, f"gone after {stop.to_exit:.1f} s"])


def worst(stops: list[Stop]) -> Stop:
    trained = [stop for stop in stops if stop.lost is not None]
    saves = [stop.to_save for stop in trained]
    return Stop(
        max(stop.lost for stop in trained),
        None if None in saves else max(saves),
        max(stop.to_exit for stop in stops),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--signal", choices=MOMENTS, default="kill")
    parser.add_argument("--model", choices=RECIPES, default="net")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--run", type=Path, required=True)
    parser.add_argument("settings", nargs="*", metavar="key=value", help="for the first start")
    options = parser.parse_args()
    folder, rng, how = options.run.absolute(), random.Random(options.seed), options.signal
    folder.mkdir(parents=True, exist_ok=True)

    minutes = SAVE_MINUTES[options.model]
    resume = [*CHANCEZERO, "train", "--run", str(folder)]
    words = [*resume, RECIPES[options.model], *SETTINGS, f"eval.every_minutes={4 * minutes}"]
    words += [f"checkpoint.every_minutes={minutes if how == 'kill' else 1000}", *options.settings]
    stops, config = [], None
    for number in range(options.kills):
        moment = MOMENTS[how][number % len(MOMENTS[how])]
        stops.append(stop_once(resume if number else words, folder, how, moment, rng))
        config = config or (folder / "config.yaml").read_bytes()
        assert (folder / "config.yaml").read_bytes() == config
        print(f"{how} {number + 1} {moment}: {describe(stops[-1], how)}", flush=True)
    stop_once(resume, folder, "kill", TRAINING, rng)  # so that the last is resumed too
    assert (folder / "config.yaml").read_bytes() == config
    print(f"{options.kills} stops, each resumed with config.yaml unchanged and every file whole.")
    print(f"At worst: {describe(worst(stops), how)}.")


if __name__ == "__main__":
    main()
