"""Trains 2048-alphazero while a random actor is killed every minute. Linux only.

    .venv/bin/python benchmarks/random_kills.py --minutes 30 --run runs/kills

Prints, for each minute, the peak memory (PSS of every process), the speed, the latest evaluation
and the victim. With `--every 0` nothing is killed, which gives the score to compare with.
"""

import argparse
import random
import sys
import time
from pathlib import Path

import psutil
from memory import total_pss

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import CHANCEZERO, rows_in
from support.faults import Training

ROLES = ["self-play", "inference", "replay", "learner"]
SAMPLE_SECONDS = 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--every", type=float, default=60, help="seconds between kills")
    parser.add_argument("--seed", type=int, default=0, help="of the victims and the moments")
    parser.add_argument("--run", type=Path, required=True, help="a new folder")
    options = parser.parse_args()
    folder, rng = options.run.absolute(), random.Random(options.seed)
    folder.mkdir(parents=True)
    words = [*CHANCEZERO, "train", "2048-alphazero", f"stop.minutes={options.minutes}"]
    period, kills = options.every or 60, 0

    with Training([*words, "--run", str(folder)], folder) as training:
        driver, before = psutil.Process(training.process.pid), training.next_row()
        print("minute  peak GB  moves/s   greedy  killed", flush=True)
        while training.process.poll() is None and "Evaluating" not in training.output:
            start, moment, role, peak = time.monotonic(), rng.uniform(0, period), "", 0
            while (now := time.monotonic() - start) < period and training.process.poll() is None:
                peak = max(peak, total_pss(driver))
                if options.every and not role and now >= moment:
                    present = [(name, each) for name in ROLES for each in training.actors(name)]
                    if present:
                        role, victim = rng.choice(present)
                        victim.kill()
                        kills += 1
                until = moment if now < moment else period
                time.sleep(min(SAMPLE_SECONDS, until - now))
            rows = rows_in(folder)
            seconds = rows[-1]["seconds"] - before["seconds"]
            speed = (rows[-1]["positions"] - before["positions"]) / seconds if seconds else 0
            score = next((row["eval/mean"] for row in reversed(rows) if "eval/mean" in row), 0)
            before = rows[-1]
            line = f"{before['seconds'] / 60:6.1f} {peak / 1e9:8.2f} {speed:8,.0f} {score:8,.0f}"
            print(f"{line}  {role}", flush=True)
        training.process.wait()
        ended = training.finish()

    print(f"{kills} kills, {ended.output.count('Replacing')} replacements,", end=" ")
    print(f"exit status {ended.status}, {len(ended.leftovers)} processes left.")
    print(*ended.output.splitlines()[-6:-3], ended.errors, sep="\n")
    return ended.status


if __name__ == "__main__":
    sys.exit(main())
