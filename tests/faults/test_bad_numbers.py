"""A user's net that misbehaves when the test says so."""

import re

import numpy as np
import pytest
from support.command import Trained, train_command
from support.faults import OFTEN, Training, open_every_file

from chancezero.arrays import under_prefix

NET = """
from pathlib import Path
import torch

ORDERS = Path({orders!r})

class Faulty(torch.nn.Module):
    def __init__(self, inputs, outputs, widths):
        super().__init__()
        self.layer = torch.nn.Linear(inputs, outputs)

    def forward(self, features):
        if not self.layer.weight.isfinite().all() and not self.training:
            (ORDERS / "published").touch()
        if self.training and (ORDERS / "memory").exists():
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
        if self.training and (ORDERS / "nan").exists():
            return self.layer(features) * float("nan")
        return self.layer(features)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    (folder / "faulty.py").write_text(NET.format(orders=str(folder)))
    return folder


def start(project, *overrides):
    net = ["net.name=faulty:Faulty", "inference.cpu_backend=float32"]
    return Training(train_command(project / "run", *net, *OFTEN, *overrides), project / "run")


@pytest.fixture(scope="module")
def diverged(project):
    """Once for a moment, and then for good."""
    with start(project, "faults.retries=1") as training:
        before = training.learns()
        training.saves()
        (project / "nan").touch()
        training.says("Replacing the learner")
        (project / "nan").unlink()
        after = training.learns()
        (project / "nan").touch()
        run = Trained.read(project / "run", training.finish())
    (project / "nan").unlink()
    return before, after, run


def test_a_loss_that_is_not_finite_sends_the_learner_back(diverged):
    before, after, run = diverged
    assert re.search(r"Replacing the learner on \S+: training diverged", run.ended.output)
    assert after["learner/steps"] > before["learner/steps"]
    assert after["learner/value_loss"] is not None  # as a NaN would be


def test_a_learner_that_fails_again_and_again_stops_the_run(diverged):
    ended = diverged[-1].ended
    assert (ended.status, ended.leftovers) == (1, [])
    assert re.match(
        r"error: the learner on \S+ failed 2 times in a row: training div", ended.errors
    )
    assert "lower learner.learning_rate" in ended.errors
    assert "Traceback" not in ended.errors


def test_such_weights_are_neither_published_nor_saved(project, diverged):
    assert not (project / "published").exists()
    open_every_file(project / "run")  # which refuses a model that is not finite
    learner = under_prefix("learner", diverged[-1].checkpoint.trainer)
    assert all(np.isfinite(array).all() for array in learner.values())


def test_running_out_of_gpu_memory_stops_the_run_at_once(project, diverged):
    with start(project, "faults.retries=4") as training:
        training.says("Resuming")
        (project / "memory").touch()
        ended = training.finish()
    assert (ended.status, ended.leftovers) == (1, [])
    assert re.match(r"error: the learner on \S+ ran out of memory: .*2.00 GiB", ended.errors)
    assert "Lower learner.batch" in ended.errors
    assert "Replacing" not in ended.output


@pytest.mark.parametrize("horizon", ["null", "300"])
def test_a_rate_that_wrecks_the_net_stops_the_run(tmp_path, horizon):
    settings = ["game=2048", "learner.learning_rate=1", f"net.horizon={horizon}"]
    words = train_command(tmp_path / "run", *settings, "faults.retries=0")
    with Training(words, tmp_path / "run") as training:
        ended = training.finish()
    assert (ended.status, ended.leftovers) == (1, [])
    assert re.search(r"training diverged: .* lower learner.learning_rate", ended.errors)
