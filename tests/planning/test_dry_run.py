import re

import pytest

from chancezero.launch.cli import main
from chancezero.planning import forecast

SMALL = ["net.widths=[32,32]", "learner.batch=64", "learner.steps_per_publish=1"]


@pytest.fixture
def plan(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(forecast, "_SECONDS", 0.01)

    def printed(*words, status=0):
        assert main(["train", *words, "--dry-run"]) == status
        assert list(tmp_path.iterdir()) == []
        return "".join(capsys.readouterr())

    return printed


@pytest.mark.parametrize("recipe", ["2048-alphazero-gpu", "take-it-easy-quantile-gpu"])
def test_a_cluster_on_paper_has_work_for_every_gpu(plan, recipe):
    text = plan(recipe, *SMALL, "resources.cpus=256", "resources.gpus=32")
    assert "4 nodes, 256 cores, 32 GPUs" in text
    assert "GPUs with work: 32 of 32" in text
    assert "node 1: learner (GPU), replay, 7 x inference (GPU)" in text
    (bottleneck,) = re.findall(r"Expected bottleneck: ([^.]+)\.", text)
    assert re.search(rf"{bottleneck} +[\d,]+ +100% busy", text)


def test_what_would_idle_is_named_with_the_cause(plan):
    hardware = ["resources.cpus=64", "resources.gpus=8"]
    text = plan("2048-alphazero-gpu", *SMALL, *hardware, "self_play.actors=2")
    assert "GPUs with work: 3 of 8" in text
    assert "Idle: 5 GPUs, since self_play.actors is 2." in text
    assert re.search(r"Idle: \d+ cores, since self_play.actors is 2.", text)


def test_a_learner_that_must_see_each_position_a_thousand_times_is_the_bottleneck(plan):
    settings = ["resources.cpus=256", "replay.samples_per_insert=1000", "--nodes", "4"]
    text = plan("2048-alphazero", *SMALL, *settings)
    assert re.search(r"bottleneck: the learner\. [\d.]+ samples an insert would lift it", text)
    assert re.search(r"Idle: .* of the time, waiting for the learner\.", text)


def test_this_machine_and_a_table(plan):
    assert "this machine: learner, replay" in plan("2048-alphazero", *SMALL, "resources.cpus=1")
    assert "Idle: 2 nodes, since a table lives on one" in plan("2048-ntuple", "--nodes", "3")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--nodes", "0"], "1 to 1,024 nodes"),
        (["resources.cpus=2", "--nodes", "3"], "need a core each"),
        (["--nodes", "2", "--address", "auto"], "Give one"),
        (["resources.cpus=1e9"], "at most"),
    ],
)
def test_a_plan_that_cannot_be_is_refused(plan, words, message):
    assert message in plan("2048-alphazero", *words, status=2)
