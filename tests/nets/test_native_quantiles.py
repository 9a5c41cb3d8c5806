import subprocess
import sys

import numpy as np
import pytest
from support.roles import noisy_net, some_states

from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import NetModel, save_model
from chancezero.nets.config import NetConfig
from chancezero.nets.modules import weights_of


@pytest.mark.parametrize(
    ("game", "name"), [("2048", "mlp"), ("2048", "relations"), ("take-it-easy", "lines")]
)
@pytest.mark.parametrize("moves", [3, 17])
def test_they_are_those_of_pytorch_in_any_batch(game, name, moves):
    config = NetConfig(name, [32, 32, 32], quantiles=20)
    net, states = noisy_net(game, config), some_states(game, 100, moves=moves)
    native = LoadedModel(engine_game(game), NetModel(game, config, weights_of(net))).quantiles
    inputs, rewards, places = net.encode(states)
    quantiles = net.distribution(net.tensor(inputs)).quantiles.detach().numpy()
    found = native(states)
    expected = np.zeros_like(found)
    expected.reshape(-1, config.quantiles)[places] = np.sort(quantiles) + rewards[:, None]
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())

    wanted = np.random.default_rng(0).random(found.shape[:2]) < 0.5
    np.testing.assert_array_equal(native(states[7:], wanted[7:]), (found * wanted[..., None])[7:])


def test_a_quantile_net_plays_without_pytorch(tmp_path):
    config = NetConfig("lines", [16, 16], quantiles=8)
    model = NetModel("take-it-easy", config, weights_of(noisy_net("take-it-easy", config)))
    save_model(tmp_path / "model", model)
    script = """
import sys
from chancezero.agents import Agent
from chancezero.evaluation.play import play
from chancezero.models import open_model
from chancezero.searches.runner import Greedy
agent = Agent(Greedy("cvar"), open_model(sys.argv[1], "take-it-easy"))
assert "rank" in play("take-it-easy", agent, 0, range(2)).results.dtype.names
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)
