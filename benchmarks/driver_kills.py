"""Kills the driver of 2048-alphazero at random moments, and resumes it with the same command.

    .venv/bin/python benchmarks/driver_kills.py --kills 20 --run runs/driver-kills

It saves after nearly every step. A quarter of the kills fall in the start-up, and a quarter as soon
as a file is being written. After each, every file must open, and the next start that gets as far
must go on from the newest checkpoint. A folder that exists is carried on with.
"""

import argparse
import random
import signal
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import CHANCEZERO
from support.faults import Training, open_every_file

from chancezero.learner.checkpoints import numbered_files

SETTINGS = ["stop.minutes=null", "checkpoint.every_minutes=0.005", "metrics.every_seconds=0.3"]
SETTINGS += ["eval.every_minutes=0.02", "eval.games=4"]
MOMENTS = ["in training", "in a write", "in the start-up", "in training"]


def wait_for_moment(training: Training, moment: str, rng: random.Random) -> None:
    if moment == "in the start-up":
        time.sleep(rng.uniform(0, 5))
        return
    training.next_row()
    time.sleep(rng.uniform(0, 2))
    while moment == "in a write" and not any(training.folder.glob("*/.*.partial")):
        assert training.process.poll() is None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--run", type=Path, required=True)
    options = parser.parse_args()
    folder, rng = options.run.absolute(), random.Random(options.seed)
    folder.mkdir(parents=True, exist_ok=True)
    words = [*CHANCEZERO, "train", "2048-alphazero", *SETTINGS, "--run", str(folder)]

    def newest() -> int:
        return max((int(path.stem) for path in numbered_files(folder / "checkpoints")), default=0)

    for kill in range(options.kills + 1):
        saved, last, moment = newest(), kill == options.kills, MOMENTS[kill % len(MOMENTS)]
        with Training(words, folder) as training:
            if last:
                training.next_row()
            else:
                wait_for_moment(training, moment, rng)
            training.signal(signal.SIGTERM if last else signal.SIGKILL)
            ended = training.finish()
        half_written = len(list(folder.rglob(".*.partial")))
        open_every_file(folder)
        assert (ended.status, ended.errors) == (143 if last else -9, ""), ended.errors
        assert ended.leftovers == []
        if saved and (last or moment != "in the start-up"):
            assert f"and {saved:,} moves." in ended.output, ended.output
        if not last:
            print(f"kill {kill + 1} {moment}: from {saved:,} to {newest():,} moves,", end=" ")
            print(f"{half_written} temporary files left", flush=True)
    print(f"{options.kills} kills, each followed by a resume, and no unreadable file.")


if __name__ == "__main__":
    main()
