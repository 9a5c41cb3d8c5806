"""What a sweep costs beyond its games, and how that grows with the games in a cell.

    .venv/bin/python benchmarks/sweeps.py overhead [SWEEP [key=value ...]] [--keep DIR]
    .venv/bin/python benchmarks/sweeps.py growth [--games 1000000]

A sweep is timed as a whole command: Ray's start, the statistics, the CSV files and an offline W&B
run. The bare processes are forked with their models loaded, and only play.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.evaluation.sweeps.grid import read_grid
from chancezero.evaluation.sweeps.plan import SweepPlan
from chancezero.hardware import usable_cpus

TASK_SECONDS = 0.5  # of the bare processes
PLAYERS = []  # which they inherit


def timed_sweep(folder: Path, *arguments: str) -> tuple[float, float]:
    """Its seconds, and the peak gigabytes of the driver or of a process that it waited for."""
    command = [sys.executable, "-m", "chancezero", "sweep", *arguments, "wandb.mode=offline"]
    start = time.perf_counter()
    process = subprocess.Popen([*command, "resources.gpus=0", "--run", str(folder)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the sweep failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e9


def play(task: tuple[int, range]) -> tuple[float, float]:
    scores = PLAYERS[task[0]](task[1])
    return float(scores.results["score"].sum()), scores.seconds


def overhead(path: Path, sweep: str, overrides: list[str]) -> None:
    seconds, _ = timed_sweep(path, sweep, *overrides)
    folder, cores = SweepFolder(path), usable_cpus()
    tasks, points, games, playing = [], 0.0, 0, 0.0
    for cell, playable in SweepPlan(read_grid(sweep, overrides), folder).cells(0):
        results = folder.store(cell).read(cell.games)
        spent = float(results["seconds"].sum(dtype=np.float64))
        size, indices = max(1, int(TASK_SECONDS * cell.games / spent)), range(cell.games)
        tasks += [(len(PLAYERS), indices[first : first + size]) for first in indices[::size]]
        PLAYERS.append(playable.load())
        points, games, playing = (
            points + results["score"].sum(),
            games + cell.games,
            playing + spent,
        )

    start = time.perf_counter()
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        bare_points, bare_playing = np.sum(list(pool.imap_unordered(play, tasks)), axis=0)
    bare = time.perf_counter() - start
    if bare_points != points:
        sys.exit("the bare processes played other games")
    print(f"\n{games:,} games on {cores} cores")
    for name, whole, part in (("sweep", seconds, playing), ("bare", bare, bare_playing)):
        print(
            f"{name:<6}{whole:7.1f} s {games / whole:9,.1f} games/s; {part / cores:.1f} s in play"
        )
    print(f"the sweep has {bare / seconds:.1%} of the bare speed")


def growth(path: Path, games: int) -> None:
    """With the cheapest games there are, which leave the most to the driver."""
    (config := path / "sweep.yaml").write_text("game: 2048-2x2\nagent: random\n")
    counts = (games, 10 * games)
    runs = [timed_sweep(path / str(count), str(config), f"games={count}") for count in counts]
    for count, (seconds, gigabytes) in zip(counts, runs, strict=True):
        print(f"{count:>12,} games {seconds:6.1f} s, driver {gigabytes:.2f} GB")
    print(f"ten times the games take {runs[1][0] / runs[0][0]:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["overhead", "growth"])
    parser.add_argument("sweep", nargs="?", default="2048-baselines")
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--games", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a new folder for the sweep")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = options.keep or Path(scratch, "sweep")
        path.mkdir(parents=True)  # a sweep with stored games would play none
        if options.measure == "overhead":
            overhead(path, options.sweep, options.overrides)
        else:
            growth(path, options.games)


if __name__ == "__main__":
    main()
