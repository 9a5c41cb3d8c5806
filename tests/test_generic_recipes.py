"""The recipes that suit any game, and the scale that they find."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.loop import learn
from support.roles import random_model, some_states

import chancezero
from chancezero.configs.loading import load_config, override_values, to_yaml
from chancezero.games import engine_game
from chancezero.models import save_model
from chancezero.runs.config import config_for
from chancezero.runs.folder import RunFolder

SMALL = ["net.widths=32,32", "self_play.games=512", "learner.batch=128"]
SMALL += ["learner.steps_per_publish=4", "learner.target_steps=4", "learner.learning_rate=0.01"]
MODULE = '''
import chancezero

class Tolls(chancezero.Game):
    """Four times, pay the toll that is shown, or one to see another. Every score is below 0."""

    action_names = ("pay", "wait")

    def __init__(self, unit=1):
        self.unit = unit

    def start(self, seed):
        return 4, 5, True

    def actions(self, state):
        return self.action_names[: 1 + state[2]] if state[0] else ()

    def apply(self, state, action):
        left, toll, _ = state
        paid = action == "pay"
        return (left - paid, paid), -self.unit * (toll if paid else 1)

    def outcomes(self, afterstate):
        return [((afterstate[0], toll, afterstate[1]), 1 / 3) for toll in (1, 2, 9)]

    def encode(self, afterstate):
        return [afterstate[0] / 4, afterstate[1]]
'''


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    (tmp_path / "tolls.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    yield
    sys.modules.pop("tolls", None)


@pytest.mark.parametrize(("recipe", "unit"), [("alphazero", 1e-3), ("quantile", 1e5)])
def test_a_recipe_learns_losses_of_any_size(recipe, unit):
    from exact_score import greedy_score, mean_score

    name = f"tolls:Tolls(unit={unit})"
    save_model(Path("model"), learn(load_config(recipe, [f"game={name}", *SMALL]), 100))
    game, model = chancezero.make_game(name), chancezero.load_model("model", game=name)
    optimum = mean_score(game, game.actions)
    assert greedy_score(game, model) > 1.03 * optimum
    assert np.nanmax(model.values([game.start(0)])) == pytest.approx(optimum, rel=0.15)


def test_the_shops_optimum():
    from exact_score import mean_score

    game = chancezero.make_game("shop:Shop")
    assert mean_score(game, game.actions) == pytest.approx(60.886, abs=1e-3)


def test_a_run_keeps_the_net_and_the_scale_that_were_chosen(capsys):
    typed, folder = override_values(["game=tolls:Tolls"]), RunFolder(Path("run"))
    config = config_for("alphazero", typed, None)
    assert (config.net.name, config.net.value_scale) == ("dense", 16)
    with folder.locked(), folder.holding(config, ["alphazero"]):
        folder.config.write_text(to_yaml(config).replace("value_scale: 16.0", "value_scale: 5"))
    assert config_for("alphazero", typed, folder).value_scale == 5
    assert capsys.readouterr().err == ""


def test_a_model_counts_in_its_own_scale_and_leaves_the_games_alone():
    game, usual, states = engine_game("dice"), random_model("dice"), some_states("dice", 8, moves=1)
    doubled = replace(usual, net=replace(usual.net, value_scale=2 * game.value_scale))
    _, rewards, places = game.afterstates(states)
    more, less = (each.load(game)(states)[0].ravel()[places] for each in (doubled, usual))
    np.testing.assert_allclose(more - rewards, 2 * (less - rewards), atol=1e-4)
