"""`make gpu-check`: does training work on this machine's GPU, and how fast? Under ten minutes.

    .venv/bin/python benchmarks/gpu_check.py [--seconds 75] [--games N] [--run DIR]

Runs the CUDA tests, then for each game the benchmark of each role, a whole training run and an
evaluation of its model, and ends with one report to paste. Without a GPU it runs the same steps on
the CPU, with the CPU's recipes. It needs no W&B. The exit status is 1 if a step failed.
A run trains for `--seconds`, or else until it has played `--games`.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from statistics import median
from subprocess import run as run_process
from typing import Any

from harness import main

from chancezero.hardware import describe_hardware, usable_gpus
from chancezero.tracking.metrics_log import METRICS_FILE, read_rows

ROOT = Path(__file__).parents[1]
RECIPES = {"2048": "2048-alphazero", "take-it-easy": "take-it-easy-quantile"}
GAMES = {"2048": 200, "take-it-easy": 2000}  # of an evaluation
# By name, since other tests import W&B.
GPU_TESTS = ["tests/nets", "tests/learner/test_learner.py", "tests/evaluation/test_play.py"]
# Without a GPU: the same encoders and padded passes, on CPU tensors.
CPU_TESTS = ["tests/nets/test_encoders.py", "tests/nets/test_cuda_graphs.py"]
STEP_SECONDS = 300  # beyond its training; only a hang reaches it


class Check:
    def __init__(self, folder: Path, seconds: float, games: int, gpus: int) -> None:
        self.folder, self.seconds, self.games, self.gpus = folder, seconds, games, gpus
        self.lines: list[str] = []
        self.one_gpu = f"resources.gpus={min(1, gpus)}"
        self.failures = 0
        self.bare_leaves: dict[str, float] = {}

    def step(self, name: str, work: Callable[..., list[str]], *arguments: str) -> None:
        print(f"{name} ...", file=sys.stderr, flush=True)
        start = time.monotonic()
        try:
            verdict, found = "ok", work(*arguments)
        except Exception as error:  # the report matters most when something is wrong
            verdict, found = "FAILED", f"{type(error).__name__}: {error}".splitlines()[-8:]
            self.failures += 1
        self.lines.append(f"{name}: {verdict}, {time.monotonic() - start:.0f} s")
        self.lines += [f"    {line}" for line in found]

    def tests(self) -> list[str]:
        chosen = ["-m", "gpu", *GPU_TESTS] if self.gpus else ["-m", "not gpu", *CPU_TESTS]
        return self.run("pytest", "-q", "--tb=line", *chosen).splitlines()[-1:]

    def roles(self, game: str) -> list[str]:
        turn = self.seconds / 150
        words = ["--config", self.recipe(game), self.one_gpu, "--seconds", turn, "--json"]
        found = json.loads(self.run("chancezero", "bench", *words))
        self.bare_leaves[game] = found["bare_leaves_per_second"]
        return [
            f"{found['plan']}; backend {found['backend']}",
            f"bare forward pass: {found['bare_leaves_per_second']:,.0f} leaves/s",
            f"self-play: {found['self_play_leaves_per_second']:,.0f} leaves/s"
            f" ({found['self_play_share']:.0%} of that)",
            f"host's ceiling: {found['host_leaves_per_second']:,.0f} leaves/s"
            f" ({found['host_share']:.0%} of the bare runner)",
            f"learner: {found['learner_samples_per_second']:,.0f} samples/s",
        ]

    def training(self, game: str) -> list[str]:
        run = self.folder / game
        settings = [
            f"metrics.every_seconds={self.seconds / 8}",
            f"stop.minutes={self.seconds / 60}",
        ]
        if self.games:
            settings += ["stop.minutes=null", f"stop.games={self.games}"]
        settings += ["eval.games=0", "eval.final_games=0", "wandb.mode=disabled", self.one_gpu]
        output = self.run("chancezero", "train", self.recipe(game), *settings, "--run", run)
        rows = [row for row in read_rows(run / METRICS_FILE) if "learner/value_loss" in row]
        if not rows or rows[-1]["actors/replaced"]:
            raise RuntimeError(f"{output}\nAn actor was replaced, or the learner took no step.")

        def typical(key: str) -> Any:
            return median(row[key] for row in rows if row.get(key) is not None)

        leaves, bare = typical("speed/leaves_per_second"), self.bare_leaves.get(game)
        # A quantile net's time goes mostly to its targets, which are no leaves.
        share = f" ({leaves / bare:.0%} of the bare pass)" if bare and game == "2048" else ""
        return [
            f"{rows[-1]['positions']:,} moves, {rows[-1]['learner/steps']:,} steps",
            f"{typical('speed/moves_per_second'):,.0f} moves/s, {leaves:,.0f} leaves/s{share}, "
            f"{typical('speed/samples_per_second'):,.0f} samples/s",
            f"{typical('inference/leaves_per_batch'):,.0f} rows a batch; "
            f"weights {typical('learner/staleness'):,.0f} steps old",
            [line for line in output.splitlines() if line.startswith("bottleneck")][-1],
        ]

    def evaluation(self, game: str) -> list[str]:
        def scores(*words: object) -> dict[str, Any]:
            common = ["--game", game, "--games", GAMES[game], "--json"]
            return json.loads(self.run("chancezero", "eval", *common, *words))

        model = ["--model", self.folder / game, "--gpus", min(1, self.gpus)]
        found, chance = scores("--agent", "greedy", *model), scores("--agent", "random")
        line = (
            f"greedy {found['mean']:,.1f} +/- {found['stderr']:,.1f}, random {chance['mean']:,.1f}"
        )
        if found["mean"] < chance["mean"] + 4 * max(found["stderr"], chance["stderr"]):
            raise RuntimeError(f"{line}\nThe net has learned nothing.")
        return [f"{line} ({found['games']:,} games, standard error)"]

    def recipe(self, game: str) -> str:
        return RECIPES[game] + "-gpu" * bool(self.gpus)

    def run(self, module: str, *words: object) -> str:
        command, limit = (
            [sys.executable, "-m", module, *map(str, words)],
            self.seconds + STEP_SECONDS,
        )
        done = run_process(command, cwd=ROOT, capture_output=True, text=True, timeout=limit)
        with (self.folder / "log.txt").open("a") as log:
            print("$", *command[2:], "\n" + done.stdout + done.stderr, file=log)
        if done.returncode:
            raise RuntimeError(done.stdout + done.stderr)
        return done.stdout


def gpu_check(*, seconds: float = 75, games: int = 0, run: str = "") -> int:
    folder = Path(run or time.strftime("runs/gpu-check-%Y%m%d-%H%M%S")).absolute()
    if folder.exists():
        sys.exit(f"{folder} exists. Name a new folder.")
    folder.mkdir(parents=True)

    start, problems, hardware = time.monotonic(), [], describe_hardware()
    check = Check(folder, seconds, games, usable_gpus(problems.append))
    check.failures += len(problems)
    check.step("CUDA tests" if check.gpus else "tests of the GPU's code, on the CPU", check.tests)
    for game in RECIPES:
        check.step(f"{check.recipe(game)}, each role", check.roles, game)
        check.step(f"{check.recipe(game)}, training", check.training, game)
        check.step(f"{check.recipe(game)}, evaluation", check.evaluation, game)

    packages = ", ".join(f"{name} {version(name)}" for name in ("chancezero", "torch", "ray"))
    device = f"on one of: {', '.join(hardware['gpus'])}" if check.gpus else "NO GPU: run on the CPU"
    verdict = f"{check.failures} FAILED" if check.failures else "all passed"
    report = [
        f"chancezero gpu-check, {device}",
        f"{hardware['cpu']}, {hardware['usable_cores']} cores; {hardware['os']}; {packages}",
        *problems,
        "",
        *check.lines,
        "",
        f"{verdict}, in {time.monotonic() - start:.0f} s",
    ]
    (folder / "report.txt").write_text("\n".join([*report, ""]))
    print("", *report, sep="\n")
    print(f"\nThe report, the log and the runs are in {folder}", file=sys.stderr)
    return int(check.failures > 0)


if __name__ == "__main__":
    main(gpu_check)
