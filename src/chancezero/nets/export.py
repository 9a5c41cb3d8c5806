"""A trained net as a module that needs only PyTorch to run."""

from __future__ import annotations

from types import SimpleNamespace
from typing import cast

import torch
from torch import Tensor, nn

from chancezero import _engine
from chancezero.arrays import Weights
from chancezero.games.folders import game_module
from chancezero.nets.base import Net
from chancezero.nets.config import NetConfig
from chancezero.nets.modules import load_weights, make_net

_FACTS = ("features", "feature_shape", "tokens", "side", "cell_kinds")


class MoveValues(nn.Module):
    """From packed states, uint8 [states, bytes], to the net's q [states, actions], with NaN where a
    move is illegal."""

    def __init__(self, net: Net) -> None:
        super().__init__()
        self.net = net

    def forward(self, states: Tensor) -> Tensor:
        assert self.net.encoder is not None
        return self.net.move_table(states).where(self.net.encoder.legal(states), torch.nan)


def to_torch(game: _engine.Game, config: NetConfig, weights: Weights) -> nn.Module:
    """Where only the engine can make the game's moves, the module takes the net's own inputs."""
    net = make_net(game, config)
    load_weights(net, weights)
    if net.encoder is None and (encoders := game_module(game.name, "encoder")):
        net.encoder = encoders.make_encoder(game, config)  # in play, the engine gives the cells
    # The engine's objects can be neither pickled nor traced.
    facts = SimpleNamespace(**{name: getattr(game, name) for name in _FACTS})
    net.game = net.architecture.game = cast("_engine.Game", facts)
    net.kernels = False
    return (net if net.encoder is None else MoveValues(net)).eval()
