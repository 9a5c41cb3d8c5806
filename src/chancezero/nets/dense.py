"""Nets that are plain PyTorch modules over the multi-hot features: `dense`, and users' own."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.nets.base import Distribution, Net, full_precision
from chancezero.nets.config import NetConfig

# The share of the policy's gradient that the body gets. All of it would swamp the value's, and Adam
# scales it up again for the weights that serve the policy alone.
_POLICY_GRADIENT = 1e-3


class LeakyLayers(nn.Sequential):
    """The body of `dense`."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int]) -> None:
        layers: list[nn.Module] = []
        for size, next_size in pairwise([inputs, *widths]):
            layers += [nn.Linear(size, next_size), nn.LeakyReLU()]
        super().__init__(*layers, nn.Linear(widths[-1], outputs))

    def forward(self, input: Tensor) -> Tensor:
        *layers, head = self
        for layer in layers:
            input = layer(input)
        with full_precision(input.device.type):
            outputs: Tensor = head(input.float())
            return outputs


class Dense(Net):
    """The body's outputs are the quantiles, or else a value and a logit. Points are in units of the
    game's value scale."""

    def __init__(self, game: _engine.Game, config: NetConfig) -> None:
        super().__init__(game, config)
        self._inputs = game.features - game.blank_features
        sizes = (self._inputs, config.quantiles or 2, list(config.widths))
        self.body = _users_body(config.name, *sizes) if config.imported else LeakyLayers(*sizes)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        if self.config.quantiles:
            values = self.distribution(inputs).values
            return values, torch.zeros_like(values)
        values, logits = self._outputs(inputs).unbind(1)
        return values * self.game.value_scale, logits.detach().lerp(logits, _POLICY_GRADIENT)

    def distribution(self, inputs: Tensor) -> Distribution:
        quantiles = self._outputs(inputs) * self.game.value_scale
        return Distribution(quantiles.mean(1), quantiles)

    def _outputs(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.body(_multi_hot(features, self.game.features)[:, : self._inputs])
        return outputs.float()


def _multi_hot(features: Tensor, size: int) -> Tensor:
    """[moves, size], from the numbers of the active features."""
    kind = features.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32
    zeros = features.new_zeros(len(features), size, dtype=dtype)
    return zeros.scatter_(1, features.long(), 1.0)


def _users_body(name: str, inputs: int, outputs: int, widths: list[int]) -> nn.Module:
    """Imports the class, makes one, and tries it."""
    module_name, _, class_name = name.partition(":")
    if module_name == "__main__":
        raise UsageError(f"net {name}: Ray's workers cannot import a script. Move it to a module.")
    # Python puts the working folder on the path for a script in it, but not for a command.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    step = f"import {module_name} from the working folder or PYTHONPATH"
    try:
        kind = getattr(importlib.import_module(module_name), class_name)
        step = f"call {class_name}(inputs, outputs, widths)"
        if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
            raise TypeError("it is not a subclass of torch.nn.Module")
        body = kind(inputs, outputs, widths)
        step = f"run it on a batch of shape (2, {inputs})"
        with torch.no_grad():
            shape = tuple(body.eval()(torch.zeros(2, inputs)).shape)
    except (MemoryError, torch.OutOfMemoryError, torch.AcceleratorError):
        raise  # the machine's fault, and not the class's
    except Exception as error:
        raise UsageError(f"net {name}: cannot {step}: {type(error).__name__}: {error}") from error
    if shape != (2, outputs):
        raise UsageError(f"net {name} must give the shape (2, {outputs}) for 2 rows, not {shape}.")
    if not any(parameter.requires_grad for parameter in body.parameters()):
        raise UsageError(f"net {name} has no parameters to train.")
    return body.train()
