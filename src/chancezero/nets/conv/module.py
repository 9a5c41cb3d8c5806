"""The `conv` net in PyTorch."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from chancezero import _engine
from chancezero.arrays import Arrays, States
from chancezero.nets.architecture import Architecture
from chancezero.nets.base import Distribution, Net, full_precision
from chancezero.nets.config import ILLEGAL_LOGIT

_FIRST_VALUE = 0.5  # about 400 points
_LARGEST_VALUE = 2.0  # 26 billion points: an untrained net's exponential must stay finite


class _Layer(nn.Module):
    def __init__(self, shape: tuple[int, ...], gain: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(shape) * gain / float(np.prod(shape[1:])) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(shape[0]))


class Conv(Net):
    """Values states, so its inputs and outputs have a row a state where other nets have one a move.
    It keeps no batch statistics, and rows of padding change no other row."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        *channels, hidden = self.game.cell_kinds, *self.config.widths
        kernels = [(outputs, 3, 3, inputs) for inputs, outputs in pairwise(channels)]
        trunk = [*kernels, (hidden, channels[-1] * self.game.side**2)]
        self.trunk = nn.ModuleList(_Layer(shape, gain=2**0.5) for shape in trunk)
        self.head = _Layer((1 + len(self.game.action_names), hidden), gain=0.1)
        with torch.no_grad():
            self.head.bias[0] = _FIRST_VALUE

    def encode_states(self, states: States) -> States:
        """[states, cells + actions]: what each cell holds, then 1 for each legal action."""
        return np.hstack([self.game.cells(states), self.game.legal_moves(states)])

    def pack_states(self, states: States) -> Arrays:
        """As `pack_moves`."""
        return {"states": states} if self.uses_encoder else {"inputs": self.encode_states(states)}

    def unpack_states(self, columns: dict[str, Tensor]) -> Tensor:
        """The inputs of those states, as `unpack_moves`."""
        if self.encoder is None or "inputs" in columns:
            return columns["inputs"]
        states = columns["states"]
        return torch.cat([self.encoder.cells(states), self.encoder.legal(states).byte()], 1)

    def use_bfloat16(self) -> None:
        """The weights are converted once for each load, where autocast would for each pass."""
        self.trunk.bfloat16()

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The values [states], as log1p(points to come) / LOG_SCALE, and the logits [states,
        actions]. An illegal move's logit is ILLEGAL_LOGIT."""
        side, kinds = self.game.side, self.game.cell_kinds
        *convolutions, (weight, bias) = (tuple(layer.parameters()) for layer in self.trunk)
        cells = inputs[:, : side * side].reshape(-1, side, side, 1)
        planes = cells == torch.arange(kinds, dtype=cells.dtype, device=cells.device)
        # Channels stay last in memory throughout, the order that the fastest kernels read.
        hidden = planes.to(weight.dtype).permute(0, 3, 1, 2)
        for kernel, offsets in convolutions:
            hidden = functional.conv2d(hidden, kernel.permute(0, 3, 1, 2), offsets, padding=1)
            hidden = hidden.relu_()
        hidden = functional.linear(hidden.permute(0, 2, 3, 1).flatten(1), weight, bias).relu_()
        with full_precision(inputs.device.type):
            outputs = functional.linear(hidden.float(), self.head.weight, self.head.bias)
        return outputs[:, 0], outputs[:, 1:].where(self._legal(inputs), ILLEGAL_LOGIT)

    def answers(self, inputs: Tensor) -> Tensor:
        """[states, 2, actions]: q, which repeats the state's value in points, and the prior."""
        values, logits = self(inputs)
        points = (values.clamp(0, _LARGEST_VALUE) * _engine.LOG_SCALE).expm1()
        both = torch.stack([points[:, None].expand_as(logits), logits.softmax(1)], 1)
        return both * self._legal(inputs)[:, None]

    def move_table(self, states: Tensor) -> Tensor:
        return self.answers(self.unpack_states({"states": states}))[:, 0]

    def distribution(self, inputs: Tensor) -> Distribution:
        raise TypeError("a conv net has no quantiles")

    def _legal(self, inputs: Tensor) -> Tensor:
        return inputs[:, self.game.side**2 :] != 0
