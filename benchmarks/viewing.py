"""How long the viewing commands take, start-up included, and how large a GIF is.

    .venv/bin/python benchmarks/viewing.py [MODEL]

MODEL is the net of 2048 that reviews; the default is `pretrained`.
"""

import os
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from chancezero.agents import Agent
from chancezero.evaluation.play import play
from chancezero.models import BuiltinModel
from chancezero.records import Record, save_record
from chancezero.rules import Variant
from chancezero.searches.depth import Expectimax

MOVES = 5000
SQUARES = "0 0 2 4/0 2 8 16/4 16 64 128/8 256 512 2048"
HEXAGONS = "9-7-8 9-2-3 . 5-7-4 . . . . . 1-6-8 . . . . . . . . . | 5-6-3"


def long_record() -> Record:
    variant, agent = Variant("2048"), Agent(Expectimax(depth=3), BuiltinModel("heuristic"))
    games = ((index, play(variant, agent, 0, range(index, index + 1))) for index in count())
    index, scores = next(game for game in games if len(game[1].best_actions) >= MOVES)
    return Record.from_seed(variant, 0, index, scores.best_actions[:MOVES], "expectimax depth=3")


def seconds(words: list[str], folder: Path) -> float:
    # With compiled modules, as in an installed package.
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(folder / "compiled")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    command = [sys.executable, "-m", "chancezero", *words]
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main() -> None:
    model = sys.argv[1] if len(sys.argv) > 1 else "pretrained"
    with TemporaryDirectory() as name:
        folder = Path(name)
        record, gif = folder / "game.json", folder / "game.gif"
        save_record(record, long_record())
        hint = ["hint", "--game", "2048", "--board", SQUARES]
        rows = {
            "--help": (["--help"], 9),
            "hint, heuristic at depth 2": ([*hint, "--model", "heuristic", "depth=2"], 9),
            "hint, 2048, default agent": (hint, 3),
            "hint, Take It Easy, default agent": (
                ["hint", "--game", "take-it-easy", "--board", HEXAGONS],
                3,
            ),
            f"GIF of {MOVES:,} moves at 10x": (["render", str(record), "--speed", "10"], 3),
            f"review of {MOVES:,} moves": (["review", str(record), "--model", model], 3),
        }
        for label, (words, repeats) in rows.items():
            _, *times = (seconds(words, folder) for _ in range(1 + repeats))
            print(f"{label:36} {median(times):6.3f} s, the median of {repeats}", flush=True)
        print(f"{'that GIF':36} {gif.stat().st_size / 1e6:6.3f} MB")


if __name__ == "__main__":
    main()
