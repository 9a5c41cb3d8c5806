"""How long the viewing commands take, start-up included, and how large a GIF is."""

import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from harness import main, timed

SQUARES = "0 0 2 4/0 2 8 16/4 16 64 128/8 256 512 2048"
HEXAGONS = "9-7-8 9-2-3 . 5-7-4 . . . . . 1-6-8 . . . . . . . . . | 5-6-3"


def viewing(*, repeats: int = 5) -> None:
    with TemporaryDirectory() as folder:
        # With compiled modules, as in an installed package.
        os.environ.update(PYTHONPYCACHEPREFIX=folder, PYTHONDONTWRITEBYTECODE="")
        record, hint = Path(folder, "game.json"), ["hint", "--game", "2048", "--board", SQUARES]
        timed("watch", "--game", "2048", "--agent", "greedy", "--seed", 1, "--save", record)
        commands = {
            "--help": ["--help"],
            "hint, heuristic at depth 2": [*hint, "--model", "heuristic", "depth=2"],
            "hint, 2048": hint,
            "hint, Take It Easy": ["hint", "--game", "take-it-easy", "--board", HEXAGONS],
            "render": ["render", record, "--speed", 10],
            "review": ["review", record],
        }
        for label, words in commands.items():
            _, *seconds = (timed(*words)[0] for _ in range(1 + repeats))
            print(f"{label:28} {median(seconds):6.2f} s", flush=True)
        print(f"{'the GIF':28} {record.with_suffix('.gif').stat().st_size / 1e6:6.2f} MB")


if __name__ == "__main__":
    main(viewing)
