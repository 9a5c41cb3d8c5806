"""A user's algorithm, optimizer and schedule."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support.command import Trained, succeed, train_command
from support.loop import learn
from support.roles import some_rows

import chancezero
from chancezero.agents import Agent
from chancezero.configs.loading import as_overrides, load_config, to_yaml
from chancezero.evaluation.play import play
from chancezero.launch.cli import main
from chancezero.planning.assembly import make_learner
from chancezero.searches.runner import Greedy

EXAMPLES = Path(__file__).parents[2] / "examples"
GAME = "2048-2x2"
SMALL = [f"game={GAME}", "net.widths=32,16", "learner.batch=16", "learner.steps_per_publish=4"]
MODULE = """
import chancezero, torch

class Mine(chancezero.AlphaZero):
    def loss(self, net, batch):
        loss, metrics = super().loss(net, batch)
        return loss, {**metrics, "twice": 2 * loss.detach(), "plain": 3, "nan": float("nan")}

class Empty(chancezero.Algorithm): ...

class Typo(chancezero.AlphaZero):
    def loss(self, net, batch):
        return batch["polcy"].sum(), {}

class Ragged(chancezero.AlphaZero):
    def rows(self, trajectories):
        return {**super().rows(trajectories), "extra": trajectories["reward"][:1]}

class Counting(torch.optim.Optimizer):
    def __init__(self, parameters, lr):
        first, *rest = parameters
        super().__init__([{"params": [first], "lr": lr / 2}, {"params": rest}], {"lr": lr, "k": 0})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            group["k"] += 1
            for each in group["params"]:
                count = self.state[each]["count"] = self.state[each].get("count", 0) + 1
                each -= group["lr"] * each.grad.sign() / (count + group["k"])

class Unsaveable(Counting):
    def step(self):
        self.param_groups[0]["thing"] = object()
"""


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    yield
    sys.modules.pop("mine", None)
    torch.set_flush_denormal(False)


def learner(*settings):
    return make_learner(load_config("2048-alphazero", [*SMALL, *settings]), False, 1)


def trained(role, requests=1, progress=0):
    for _ in range(requests):
        role.take_metrics()
        role.train(some_rows(GAME, 64), progress)
    return role


def test_a_subclass_logs_its_own_metrics_and_gets_no_cuda_graph_unasked():
    import mine

    metrics = trained(learner(*as_overrides({"algorithm.name": mine.Mine}))).take_metrics()
    assert (metrics["twice"], metrics["plain"]) == (2 * metrics["loss"], 3)
    assert (chancezero.AlphaZero.capturable, mine.Mine.capturable) == (True, False)
    assert type("Sure", (mine.Mine,), {"capturable": True}).capturable


def test_the_examples_new_algorithm_plays_near_the_optimum():
    settings = [*SMALL, "algorithm.name=my_algorithm:QLearning", "search.full_share=0"]
    settings += ["self_play.games=128", "learner.batch=128", "learner.learning_rate=0.02"]
    model = learn(load_config("2048-alphazero", settings), 150)
    assert play(GAME, Agent(Greedy(), model), 1, range(5000)).results["score"].mean() > 64


@pytest.mark.parametrize("name", ["my_algorithm:rmsprop", "torch.optim:AdamW", "mine:Counting"])
def test_an_own_optimizer_goes_on_identically_from_plain_arrays(name):
    original, restored = (learner(f"learner.optimizer={name}", f"seed={seed}") for seed in (0, 1))
    snapshot = trained(original, 2).snapshot()
    assert not any(array.dtype.hasobject for array in snapshot.values())
    restored.restore(snapshot)
    np.testing.assert_equal(*(trained(each, 2, 0.5).snapshot() for each in (original, restored)))
    assert (original.weights()[0]["trunk.0"] != snapshot["net/trunk.0"]).any()


@pytest.mark.parametrize("optimizer", ["null", "torch.optim:SGD"])
def test_weight_decay_shrinks_the_weights(optimizer):
    settings = [f"learner.optimizer={optimizer}", "learner.learning_rate=0.02"]
    plain, decayed = (
        trained(learner(*settings, f"learner.weight_decay={decay}"), 25).weights()[0]
        for decay in (0, 1)
    )
    for name in ("trunk.0", "trunk.1"):  # Adam's and Muon's
        assert np.abs(decayed[name]).sum() < 0.7 * np.abs(plain[name]).sum()


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("4e-3", [4e-3, 2e-3, 1e-3]),
        ("4e-3,4e-3,0", [4e-3, 4e-3, 2e-3]),
        ("[0,4e-3]", [0, 2e-3, 3e-3]),
    ],
)
def test_the_rate_follows_its_schedule(schedule, rates, tmp_path):
    role = trained(learner(setting := f"learner.learning_rate={schedule}"), 25)
    found = [trained(role, 1, at).take_metrics()["learning_rate"] for at in (0, 0.5, 0.75)]
    assert found == pytest.approx(rates)
    (tmp_path / "again.yaml").write_text(
        to_yaml(config := load_config("2048-alphazero", [setting]))
    )
    assert load_config(tmp_path / "again.yaml") == config


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("algorithm.name=alfazero", "Did you mean 'alphazero'?"),
        ("algorithm.name=mine:Absent", "cannot import Absent from mine"),
        ("algorithm.name=mine:Counting", "not a subclass of chancezero.Algorithm"),
        ("algorithm.name=mine:Empty net.horizon=null", "write rows(self, trajectories)"),
        ("algorithm.name=my_algorithm:QLearning net.horizon=9", "Add net.horizon=null"),
        ("algorithm.name=mine:Empty teacher.agent=random", "has no teacher_rows"),
        ("algorithm.name=mine:Typo", "cannot take a step: KeyError: 'polcy'"),
        ("algorithm.name=mine:Ragged", "one length"),
        ("algorithm.name=mine:Mine algorithm.args.size=2", "Mine(config, size=...)"),
        ("algorithm.name=mine:Mine net.quantiles=4", "Add net.quantiles=0"),
        ("algorithm.args.size=2", "takes no algorithm.args"),
        ("learner.optimizer=sgd", "Write module:name"),
        ("learner.optimizer=mine:Counting learner.weight_decay=0.1", "weight_decay=..."),
        ("learner.optimizer=mine:Unsaveable", "cannot save the optimizer's state"),
        ("learner.learning_rate=0,0", "never above 0"),
        ("learner.learning_rate=0,003", "may be one number or two"),
    ],
)
def test_a_mistake_exits_2_before_anything_starts(settings, words, capsys):
    overrides = [*SMALL, "net.horizon=null", *settings.split()]
    assert main(["train", "2048-alphazero", *overrides, "--run", "run"]) == 2
    assert words in capsys.readouterr().err
    assert not Path("run").exists()


def test_reading_a_config_imports_no_algorithm():
    load_config("2048-alphazero", ["algorithm.name=mine:Mine", "learner.optimizer=mine:Counting"])
    assert "mine" not in sys.modules


def test_the_examples_subclass_and_optimizer_train_through_ray(tmp_path):
    settings = ["algorithm.name=my_algorithm:Confident", "algorithm.args.weight=2"]
    settings += ["learner.optimizer=my_algorithm:rmsprop", "learner.learning_rate=3e-3,3e-3,0"]
    settings += ["stop.positions=3000", "eval.final_games=0"]
    ended = succeed(train_command(tmp_path / "run", *settings), EXAMPLES)
    run = Trained.read(tmp_path / "run", ended)
    row = next(row for row in run.rows if "learner/penalty" in row)
    parts = row["learner/value_loss"] + row["learner/policy_loss"] + 2 * row["learner/penalty"]
    assert row["learner/loss"] == pytest.approx(parts, rel=1e-4)
    assert "learner/optimizer/trunk.0/square_avg" in run.checkpoint.trainer
