"""The loop learns: 2048 on a 2x2 board to near its optimum, and each recipe its game."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.command import CHANCEZERO, succeed
from support.loop import learn

from chancezero.agents import Agent
from chancezero.configs.loading import load_config
from chancezero.evaluation.play import play
from chancezero.hardware import usable_cpus
from chancezero.models import NetModel
from chancezero.searches.base import Search
from chancezero.searches.runner import Greedy, Mcts, Policy, Random

GAME = "2048-2x2"
OPTIMUM = 66.96  # the exact mean score of perfect play
SMALL = ["self_play.games=256", "learner.batch=256", "learner.steps_per_publish=4"]
SMALL += ["learner.learning_rate=0.01"]
SEARCH = [
    "search.sims=16",
    "search.full_share=0.25",
    "self_play.chunk=8",
    "algorithm.td_lambda=0.5",
]
CONFIG = load_config("2048-alphazero", [f"game={GAME}", "net.widths=64,32", *SMALL, *SEARCH])
TURNS = 150


@pytest.fixture(scope="module")
def model() -> NetModel:
    return learn(CONFIG, TURNS)


def mean_score(search: Search, model: NetModel) -> float:
    """Its standard error is under 0.2."""
    return float(
        play(GAME, Agent(search, model), seed=1, indices=range(20_000)).results["score"].mean()
    )


@pytest.mark.parametrize("search", [Greedy(), Mcts(sims=8)], ids=repr)
def test_the_values_play_near_the_optimum(model: NetModel, search: Search) -> None:
    assert mean_score(search, model) == pytest.approx(OPTIMUM, abs=0.7)


def test_alphazero_comes_near_perfect_play_through_ray(tmp_path: Path) -> None:
    settings = [f"game={GAME}", "net.widths=64,32", *SMALL, *SEARCH, "wandb.mode=disabled"]
    settings += ["stop.minutes=null", "stop.positions=5e4", "replay.samples_per_insert=2"]
    settings += [f"resources.cpus={min(2, usable_cpus())}"]
    settings += ["net.horizon=null", "self_play.lives=0"]  # the optimum is that of points
    settings += ["replay.capacity=8192", "eval.games=0", "eval.final_games=0", "resources.gpus=0"]
    succeed([*CHANCEZERO, "train", "2048-alphazero", *settings, "--run", "run"], tmp_path)
    words = ["--game", GAME, "--agent", "greedy", "--model", "run", "--games", "2000", "--regret"]
    regret = json.loads(succeed([*CHANCEZERO, "eval", *words, "--json"], tmp_path).output)["regret"]
    assert regret["perfect_score"] == pytest.approx(OPTIMUM, abs=0.01)
    assert regret["mean"] < 0.7


def test_the_gumbel_example_teaches_values_and_a_policy(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    model = learn(replace(CONFIG, search=replace(CONFIG.search, name="gumbel:Gumbel")), TURNS)
    assert mean_score(Greedy(), model) == pytest.approx(OPTIMUM, abs=0.7)
    random = mean_score(Random(), model)
    assert mean_score(Policy(), model) > random + 0.75 * (OPTIMUM - random)


def test_an_untrained_net_does_not() -> None:
    assert mean_score(Greedy(), learn(CONFIG, turns=0)) < OPTIMUM - 5


def test_the_policy_head_closes_most_of_the_gap_from_random_play(model: NetModel) -> None:
    random = mean_score(Random(), model)
    assert mean_score(Policy(), model) > random + 0.75 * (OPTIMUM - random)


def test_the_seed_decides_the_whole_loop() -> None:
    np.testing.assert_equal(learn(CONFIG, turns=4).weights, learn(CONFIG, turns=4).weights)


@pytest.mark.parametrize(
    ("recipe", "overrides"),
    [
        ("quantile", ["game=2048-3x3", "net.widths=64,32", "learner.steps_per_publish=4"]),
        ("take-it-easy-alphazero", ["net.widths=16,16"]),
        ("take-it-easy-quantile", ["net.widths=16,16", "self_play.games=64", "learner.batch=32"]),
        (
            "take-it-easy-quantile-classic",
            [
                "game=2048-3x3",
                "net.widths=64",
                "net.quantiles=8",
                "learner.target_steps=10",
                "learner.batch=128",
            ],
        ),
    ],
)
def test_a_recipe_clearly_learns(recipe, overrides):
    config = load_config(recipe, [*SMALL, *overrides])
    before, after = (
        play(config.game, Agent(Greedy(), learn(config, turns)), 1, range(200)).results["score"]
        for turns in (0, 60)
    )
    assert after.mean() > 1.3 * before.mean()
