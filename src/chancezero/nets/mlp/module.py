"""The nets of `MlpArchitecture` in PyTorch."""

from __future__ import annotations

import operator
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from chancezero import _engine
from chancezero.nets.base import (
    Distribution,
    Net,
    affine,
    around,
    embedding_sums,
    full_precision,
    new_layer,
)
from chancezero.nets.mlp import SPREAD_FLOOR, MlpArchitecture
from chancezero.nets.threads import map_in_threads


class Mlp(Net):
    """cpp_engine/nets/mlp_model.hpp is the same `forward` without PyTorch."""

    def __init__(self, architecture: MlpArchitecture) -> None:
        super().__init__(architecture)
        config, (features, active) = self.config, architecture.features
        widths = config.widths
        embedding = torch.randn(features, widths[0]) * 0.5 / active**0.5
        layers = [new_layer(inputs, outputs) for inputs, outputs in pairwise(widths)]
        self.trunk = nn.ParameterList([embedding, *layers])
        self.value_head = new_layer(widths[-1], 1, gain=0.1)
        self.policy_head = new_layer(widths[-1], 1, gain=0)
        if config.quantile_outputs:
            self.quantile_head = new_layer(widths[-1], config.quantile_outputs, gain=0)
        with torch.no_grad():
            self.value_head[-1] = 0.5  # y|y| is flat at zero

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The checkpoints of an `mlp` hold Adam's moments for these."""
        return list(self.trunk)[1:] if self.config.name != "mlp" else []

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self._hidden(inputs)
        with full_precision(inputs.device.type):
            # The value loss is so small that any policy gradient in the trunk would swamp it.
            return self._values(hidden), affine(hidden.detach(), self.policy_head).squeeze(1)

    def distribution(self, inputs: Tensor) -> Distribution:
        hidden = self._hidden(inputs)
        values = self._values(hidden)
        unit = values.detach().abs() + SPREAD_FLOOR * self.value_scale
        offsets = affine(hidden.detach(), self.quantile_head) * unit[:, None]
        return Distribution(values, around(values, offsets))

    def torch_trunk(self, features: Tensor) -> Tensor:
        """The trunk in PyTorch's own operations, for a GPU or bfloat16."""
        embedding, *layers = self.trunk
        hidden = functional.relu(embedding_sums(features, embedding), inplace=True)
        for layer in layers:
            hidden = functional.relu(affine(hidden, layer), inplace=True)
        return hidden

    def _hidden(self, features: Tensor) -> Tensor:
        if self.uses_kernels(features):
            return sparse_trunk(features, self.threads, *self.trunk)
        return self.torch_trunk(features).float()

    def _values(self, hidden: Tensor) -> Tensor:
        y = affine(hidden, self.value_head).squeeze(1)
        return y if self.config.horizon else self.value_scale * y * y.abs()


def sparse_trunk(features: Tensor, threads: int, *weights: Tensor) -> Tensor:
    """An embedding sum and any ReLU layers through the engine's kernels, which skip every zero."""
    hidden: Tensor = _SparseTrunk.apply(features, threads, *weights)  # type: ignore[no-untyped-call]
    return hidden


class _SparseTrunk(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, threads: int, *weights: Tensor) -> Tensor:
        context.weights = [weight.detach().numpy() for weight in weights]
        context.parts = np.array_split(features.numpy(), threads)
        forward = partial(_engine.mlp_forward, context.weights)
        context.activations = map_in_threads(forward, context.parts)
        return torch.cat([torch.from_numpy(part[-1]) for part in context.activations])

    @staticmethod
    def backward(context: Any, *gradient: Tensor) -> tuple[Tensor | None, ...]:
        parts = map_in_threads(
            partial(_engine.mlp_backward, context.weights),
            context.parts,
            context.activations,
            np.array_split(gradient[0].numpy(), len(context.parts)),
        )
        sums = (reduce(operator.iadd, shares) for shares in zip(*parts, strict=True))
        return None, None, *map(torch.from_numpy, sums)
