"""PyTorch nets by name, and their weights as NumPy arrays."""

from __future__ import annotations

import torch
from torch import nn

from chancezero import _engine
from chancezero.arrays import Weights
from chancezero.errors import UsageError
from chancezero.nets.base import Net
from chancezero.nets.config import NetConfig


def make_net(game: _engine.Game, config: NetConfig) -> Net:
    return config.architecture(game).make()


def weights_of(net: nn.Module) -> Weights:
    return {name: tensor.to("cpu", copy=True).numpy() for name, tensor in net.state_dict().items()}


def load_weights(net: Net, weights: Weights) -> None:
    """Copies in place, so that captured CUDA graphs see the new values."""
    needed = {name: tuple(tensor.shape) for name, tensor in net.state_dict().items()}
    saved = {name: weight.shape for name, weight in weights.items()}
    for name in needed | saved:
        if needed.get(name) != saved.get(name):
            raise UsageError(
                f"the saved weights do not fit {net.config.name} as it is now: {name} is "
                f"{saved.get(name, 'absent')} in them, and {needed.get(name, 'absent')} in the net."
            )
    net.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})
