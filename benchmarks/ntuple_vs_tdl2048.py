"""Training moves a second against TDL2048, in turns: 4x6 patterns, TD(0), rate 0.1.

    python benchmarks/ntuple_vs_tdl2048.py [PATH] [--games 20000] [--turns 3]

PATH is the program that `make` builds in github.com/moporgic/TDL2048. Each turn trains a new table
with it on one thread, then one with chancezero on one thread, and one on two. Both programs are
timed over their training loops alone. Without PATH it compares only the threads. Run nothing else
meanwhile.
"""

import re
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from harness import main

from chancezero.games import engine_game
from chancezero.large_arrays import zeros_on_huge_pages
from chancezero.ntuple.config import NtupleConfig

RATE = 0.1
BLOCK = 1000  # the games in one of TDL2048's reports


class Turn(NamedTuple):
    speed: float  # moves a second
    score: float  # the mean of the last block, to show that both learn alike


def peer(program: str, games: int, seed: int) -> Turn:
    options = ["-n", "4x6patt", "-a", str(RATE), "-t", str(games // BLOCK), "-s", f"seed{seed}"]
    command = [Path(program).resolve(), *options]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    blocks = np.array(re.findall(r"^\d+/\d+ (\d+)ms ([\d.]+)ops", log, re.MULTILINE), float)
    if len(blocks) != games // BLOCK:
        raise SystemExit(f"{program} did not report as TDL2048 does.")
    milliseconds, speeds = blocks.T
    score = re.findall(r"^local: +avg=(\d+)", log, re.MULTILINE)[-1]
    return Turn(float(np.average(speeds, weights=milliseconds)), float(score))


def ours(threads: int, games: int, seed: int) -> Turn:
    shape = NtupleConfig(patterns="4x6", relative_from=None).layout("2048").shape("2048")
    weights = zeros_on_huge_pages(shape.weights)
    weights.fill(0)  # TDL2048 too has its memory before its clock starts
    trainer = shape.trainer(engine_game("2048"), weights, td_lambda=0, threads=threads, seed=seed)
    start = time.perf_counter()
    moves, results, _, _ = trainer.train(seconds=1e9, games=games, rate=RATE)
    seconds = time.perf_counter() - start
    last = results[-BLOCK // threads :]  # the results come a thread at a time
    return Turn(moves / seconds, float(last["score"].mean()))


def compare(program: str = "", *, games: int = 20_000, turns: int = 3) -> None:
    if games < BLOCK or games % BLOCK:
        raise SystemExit(f"Give the games in multiples of {BLOCK}.")
    leads, gains = [], []
    for seed in range(turns):
        peers = {"TDL2048": peer(program, games, seed)} if program else {}
        one, two = ours(1, games, seed), ours(2, games, seed)
        for name, turn in {**peers, "one thread": one, "two threads": two}.items():
            print(f"{name:<12}{turn.speed:>12,.0f} moves/s, score {turn.score:,.0f}", flush=True)
        leads += [one.speed / theirs.speed for theirs in peers.values()]
        gains.append(two.speed / one.speed)
    if program:
        print(f"one thread against TDL2048: {median(leads):.2f}x")
    print(f"two threads against one:    {median(gains):.2f}x (median of {turns})")


if __name__ == "__main__":
    main(compare)
