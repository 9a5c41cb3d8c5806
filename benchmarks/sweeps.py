"""What a sweep costs beyond its games, and how that grows with the games in a cell.

    .venv/bin/python benchmarks/sweeps.py overhead [SWEEP [key=value ...]]
    .venv/bin/python benchmarks/sweeps.py growth [--games 1000000]

A sweep is timed as a whole command: Ray's start, the statistics, the CSV files and an offline W&B
run. The bare processes are forked with their models loaded, and only play.
"""

import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import main, timed

from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.evaluation.sweeps.grid import read_grid
from chancezero.evaluation.sweeps.plan import SweepPlan
from chancezero.hardware import usable_cpus

TASK_SECONDS = 0.5  # of the bare processes
SETTINGS = ["wandb.mode=offline", "resources.gpus=0"]
SCRATCH = tempfile.TemporaryDirectory()
PLAYERS = []  # which they inherit


def play(task: tuple[int, range]) -> tuple[float, float]:
    scores = PLAYERS[task[0]](task[1])
    return float(scores.results["score"].sum()), scores.seconds


def overhead(sweep: str = "2048-baselines", *overrides: str) -> None:
    path = Path(SCRATCH.name, "sweep")
    seconds, _ = timed("sweep", sweep, *overrides, *SETTINGS, "--run", path)
    folder, cores = SweepFolder(path), usable_cpus()
    tasks, points, games, playing = [], 0.0, 0, 0.0
    for cell, playable in SweepPlan(read_grid(sweep, overrides), folder).cells(0):
        results = folder.store(cell).read(cell.games)
        spent = float(results["seconds"].sum(dtype=np.float64))
        size, indices = max(1, int(TASK_SECONDS * cell.games / spent)), range(cell.games)
        tasks += [(len(PLAYERS), indices[first : first + size]) for first in indices[::size]]
        PLAYERS.append(playable.load())
        points += results["score"].sum()
        games, playing = games + cell.games, playing + spent

    start = time.perf_counter()
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        bare_points, bare_playing = np.sum(list(pool.imap_unordered(play, tasks)), axis=0)
    bare = time.perf_counter() - start
    if bare_points != points:
        sys.exit("the bare processes played other games")
    print(f"\n{games:,} games on {cores} cores")
    for name, whole, part in (("sweep", seconds, playing), ("bare", bare, bare_playing)):
        print(
            f"{name:<6}{whole:7.1f} s {games / whole:9,.1f} games/s, {part / cores:.1f} s playing"
        )
    print(f"the sweep has {bare / seconds:.1%} of the bare speed")


def growth(*, games: int = 1_000_000) -> None:
    """With the cheapest games there are, which leave the most to the driver."""
    (config := Path(SCRATCH.name, "sweep.yaml")).write_text("game: 2048-2x2\nagent: random\n")
    for count in (games, 10 * games):
        folder = Path(SCRATCH.name, str(count))
        seconds, gigabytes = timed("sweep", config, f"games={count}", *SETTINGS, "--run", folder)
        print(f"{count:>12,} games {seconds:6.1f} s, driver {gigabytes:.2f} GB")


if __name__ == "__main__":
    main(overhead, growth)
