"""What each role of a real training run costs in CPU time, Ray's calls included.

    .venv/bin/python benchmarks/role_costs.py [CONFIG] [key=value ...] > costs.json

It trains on this machine's cores, and reads each process's CPU time at two rows of metrics. The
figures go to standard error, and the JSON that sizing.py reads to standard output.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import psutil

from chancezero.launch.tracking.metrics_log import METRICS_FILE, Row, read_rows

WARM_UP_SECONDS = 6
ROLES = {
    "ray::SelfPlay": "self-play",
    "ray::Inference": "inference",
    "ray::Replay": "replay",
    "ray::Learner": "learner",
}
REST = "driver and Ray"

Reading = TypeVar("Reading")


def train_command(config: str, overrides: Sequence[str], run: Path) -> list[str]:
    """A run that only trains, and goes on until it is stopped."""
    plain = "eval.games=0 eval.final_games=0 wandb.mode=disabled metrics.every_seconds=2"
    train = [sys.executable, "-m", "chancezero", "train", config]
    return [*train, "resources.gpus=0", *overrides, *plain.split(), "--run", str(run)]


def watch(
    training: subprocess.Popen[bytes], run: Path, seconds: float, read: Callable[[], Reading]
) -> tuple[list[Row], Reading, Reading]:
    """The rows of that many seconds after the warm-up, and `read` at the first and at the last."""

    def rows_until(moment: float) -> list[Row]:
        while training.poll() is None:
            rows = read_rows(run / METRICS_FILE) if (run / METRICS_FILE).exists() else []
            if rows and rows[-1]["seconds"] >= moment:
                return rows
            time.sleep(0.05)
        sys.exit("The run ended too soon.")

    first, before = rows_until(WARM_UP_SECONDS), read()
    rows, after = rows_until(first[-1]["seconds"] + seconds), read()
    return rows[len(first) - 1 :], before, after


def total(rows: list[Row], rate: str) -> float:
    return sum(row[rate] * (row["seconds"] - last["seconds"]) for last, row in pairwise(rows))


def cpu_seconds(driver: psutil.Process) -> Counter[str]:
    seconds: Counter[str] = Counter()
    for process in [driver, *driver.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            title = "".join(process.cmdline()[:1]).partition(".")[0].strip()
            seconds[ROLES.get(title, REST)] += sum(process.cpu_times()[:2])
    return seconds


def measure(config: str, overrides: Sequence[str], seconds: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        with subprocess.Popen(train_command(config, overrides, run), stdout=sys.stderr) as training:
            try:
                driver = psutil.Process(training.pid)
                rows, before, after = watch(training, run, seconds, lambda: cpu_seconds(driver))
            finally:
                training.terminate()
    positions = rows[-1]["positions"] - rows[0]["positions"]
    return {
        "config": config,
        "overrides": overrides,
        "positions_per_second": positions / (rows[-1]["seconds"] - rows[0]["seconds"]),
        "leaves_per_position": total(rows, "speed/leaves_per_second") / positions,
        "samples_per_position": total(rows, "speed/samples_per_second") / positions,
        "seconds_per_position": {
            role: (after[role] - before[role]) / positions for role in [*ROLES.values(), REST]
        },
    }


def describe(costs: dict[str, Any]) -> str:
    leaves, samples = costs["leaves_per_position"], costs["samples_per_position"]
    lines = [
        f"{costs['positions_per_second']:,.0f} positions a second, each with {leaves:.2f} leaves "
        f"and {samples:.2f} samples. Microseconds of a core:",
        "| role | a leaf | a position |",
        "|---|---|---|",
    ]
    for role, seconds in costs["seconds_per_position"].items():
        lines.append(f"| {role} | {seconds * 1e6 / leaves:.2f} | {seconds * 1e6:.2f} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config", nargs="?", default="2048-alphazero")
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_intermixed_args()
    costs = measure(options.config, options.overrides, options.seconds)
    print(describe(costs), file=sys.stderr)
    print(json.dumps(costs, indent=2))


if __name__ == "__main__":
    main()
