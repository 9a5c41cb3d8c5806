"""A net around a plain PyTorch module, its body: that of `dense`, or a user's own."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from chancezero.errors import UsageError
from chancezero.nets.architecture import Architecture
from chancezero.nets.base import Distribution, Net, full_precision
from chancezero.nets.config import NETS
from chancezero.parts import users_code

_OUTPUTS = "outputs"  # among a body's heads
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
    game's value scale. After a pass in training, `inputs` has what the body read and `heads` all
    that it gave, for a loss to use."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        game, config = self.game, self.config
        self.inputs = torch.empty(0)
        self.heads: Mapping[str, Tensor] = {}
        self._sparse_features = game.features - game.blank_features
        opening = np.frombuffer(game.start(0), np.uint8)[None]
        move = self.encode(opening)[0][:1]
        example = self._read(torch.from_numpy(move.repeat(2, axis=0)))
        sizes = (example.shape[1], config.quantile_outputs or 2, list(config.widths))
        if architecture.body:
            self.body = pkgutil.resolve_name(architecture.body)(*sizes)
        else:
            self.body = self._users_body(sizes, example)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        if self.config.quantile_outputs:
            values = self.distribution(inputs).values
            return values, torch.zeros_like(values)
        values, logits = self._outputs(inputs).unbind(1)
        unit = 1 if self.config.horizon else self.value_scale
        return values * unit, logits.detach().lerp(logits, _POLICY_GRADIENT)

    def distribution(self, inputs: Tensor) -> Distribution:
        quantiles = self._outputs(inputs) * self.value_scale
        return Distribution(quantiles.mean(1), quantiles)

    def _outputs(self, encoded: Tensor) -> Tensor:
        heads = _as_heads(self.body(inputs := self._read(encoded)))
        if self.training:
            self.inputs, self.heads = inputs, heads
        return heads[_OUTPUTS].float()

    def _read(self, encoded: Tensor) -> Tensor:
        """What the body gets of the rows of `encode`."""
        cells, shape = self.config.input == "cells", self.game.feature_shape
        if shape:
            return encoded.view(-1, *shape) if cells else encoded
        if cells:
            return encoded.long()
        return _multi_hot(encoded, self.game.features)[:, : self._sparse_features]

    def _users_body(self, sizes: tuple[int, int, list[int]], example: Tensor) -> nn.Module:
        """Imports the class, makes one, and tries it."""
        part, arguments = f"net {self.config.name}", self.config.args
        kind = NETS.find(self.config.name)
        if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
            raise UsageError(f"{part} is not a subclass of torch.nn.Module. Make it one.")
        call = ", ".join(["inputs, outputs, widths", *(f"{key}=..." for key in arguments)])
        with users_code(part, f"call {kind.__name__}({call})"):
            body = kind(*sizes, **arguments)
        batch = f"a batch of shape {tuple(example.shape)} and type {example.dtype}"
        with users_code(part, f"run it on {batch}, which is net.input={self.config.input}"):
            with torch.no_grad():
                outputs = _as_heads(body.eval()(example)).get(_OUTPUTS)
            shape = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
        if shape != (2, sizes[1]):
            raise UsageError(
                f"{part} must give the shape (2, {sizes[1]}) for 2 rows, not {shape}: as a tensor, "
                f'or as "{_OUTPUTS}" in a dictionary of heads.'
            )
        if not any(parameter.requires_grad for parameter in body.parameters()):
            raise UsageError(f"{part} has no parameters to train.")
        return body.train()


def _as_heads(answer: Tensor | Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    return answer if isinstance(answer, Mapping) else {_OUTPUTS: answer}


def _multi_hot(features: Tensor, size: int) -> Tensor:
    """[moves, size], from the numbers of the active features."""
    kind = features.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32
    zeros = features.new_zeros(features.shape[0], size, dtype=dtype)
    return zeros.scatter_(1, features.long(), 1.0)
