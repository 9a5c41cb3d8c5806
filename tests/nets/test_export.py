import copy
import io
import sys

import numpy as np
import pytest
import torch
from support.roles import SMALL_CONV, noisy_net, some_states

from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import NetModel, open_model
from chancezero.nets.config import NetConfig
from chancezero.nets.modules import weights_of

CELLS = NetConfig("exported:Cells", [16], input="cells")


class Cells(torch.nn.Linear):
    def __init__(self, inputs, outputs, widths):
        super().__init__(inputs, outputs)

    def forward(self, cells):
        return super().forward(cells.float()) ** 2 + 1  # above 0, for a relative tolerance


def noisy(game, net):
    return NetModel(game, net, weights_of(noisy_net(game, net)))


def copies(module, example):
    file = io.BytesIO()
    torch.save(module, file)
    file.seek(0)
    rows = torch.export.Dim.DYNAMIC
    exported = torch.export.export(module, (example[:3],), dynamic_shapes=({0: rows},))
    return module, copy.deepcopy(module), torch.load(file, weights_only=False), exported.module()


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("2048", "pretrained"),
        ("take-it-easy", "pretrained"),
        ("2048-3x3", SMALL_CONV),
        ("2048-3x3", NetConfig("dense", [16], horizon=50)),
        ("2048", CELLS),
        ("2048-3x3", CELLS),
        ("take-it-easy", CELLS),
    ],
)
def test_a_module_and_its_copies_give_the_models_q(name, source, monkeypatch):
    monkeypatch.setitem(sys.modules, "exported", sys.modules[__name__])
    model = open_model(source, name) if isinstance(source, str) else noisy(name, source)
    game, states = engine_game(name), some_states(name, 10, moves=5)
    expected = np.where(
        game.legal_moves(states), LoadedModel(game, model).engine(states)[0], np.nan
    )
    rounding = 0.05 if source is SMALL_CONV else 1e-3  # which may play in bfloat16
    for module in copies(model.to_torch(game), torch.tensor(states)):
        np.testing.assert_allclose(module(torch.tensor(states)).detach(), expected, rtol=rounding)


def test_without_an_encoder_the_module_takes_the_nets_inputs():
    game, model = engine_game("dice"), noisy("dice", NetConfig("mlp", [16]))
    states = some_states("dice", 4, moves=0)
    features, rewards, _ = game.encode_moves(states)
    expected = LoadedModel(game, model).engine(states)[0].ravel() - rewards
    for module in copies(model.to_torch(game), torch.tensor(features)):
        np.testing.assert_allclose(module(torch.tensor(features))[0].detach(), expected, atol=1e-4)
