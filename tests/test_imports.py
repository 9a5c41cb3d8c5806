import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "code",
    [
        "import chancezero; chancezero.make_game('2048').start()",
        "from chancezero import evaluate, train",
        "from chancezero.launch.cli import main; main(['list'])",
        "import chancezero.actors.self_play, chancezero.replay.replay, chancezero.evaluation.play,"
        "chancezero.learner.algorithm",
    ],
    ids=["package", "api", "list", "roles"],
)
def test_the_heavy_packages_are_not_loaded(code: str) -> None:
    assert_not_loaded(code, "ray torch wandb scipy matplotlib")


def test_training_and_its_tasks_load_no_statistics_or_plots() -> None:
    code = "import chancezero.launch.training.job, chancezero.launch.evaluating.task_pool"
    assert_not_loaded(code, "scipy matplotlib")


def test_a_learner_steps_without_pytorchs_compiler() -> None:
    code = """
from chancezero.configs.loading import load_config
from chancezero.planning.costs import time_learner
from chancezero.planning.plan import local_plan
time_learner(local_plan(load_config("2048-alphazero", ["learner.batch=8"])).config, False, 1, 0.01)
"""
    assert_not_loaded(code, "torch._dynamo")


def assert_not_loaded(code: str, names: str) -> None:
    check = f"import sys; sys.exit(sorted({set(names.split())} & sys.modules.keys()) or 0)"
    done = subprocess.run([sys.executable, "-c", f"{code}\n{check}"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
