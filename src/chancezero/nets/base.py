"""What every net offers to the algorithms and the evaluators, and the parts that nets share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from chancezero.arrays import Actions, Arrays, Flags, Moves, States, one_hot
from chancezero.games.folders import game_module
from chancezero.nets.architecture import Architecture
from chancezero.nets.encoder import Encoder


class Distribution(NamedTuple):
    """Of the points to come after each move."""

    values: Tensor  # [moves]: the mean
    quantiles: Tensor  # [moves, quantiles], at the levels (i + 1/2) / quantiles
    guesses: Tensor | None = None  # [moves, claims]: scores that rank the moves after the next draw


class Net(nn.Module, ABC):
    """Values afterstates. `Conv` alone values states."""

    encode_on_cpu = False  # for tests: uses the device encoder there too

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.game = game = architecture.game
        self.config = config = architecture.config
        self.sharpness, self.value_scale = architecture.sharpness, architecture.value_scale
        self.kernels = True  # whether the engine's may run on a CPU
        self.threads = 1  # for those
        encoders = game_module(game.name, "encoder") if config.input == "features" else None
        self.encoder: Encoder | None = encoders.make_encoder(game, config) if encoders else None
        self._bfloat16 = False

    @property
    def uses_encoder(self) -> bool:
        """On a CPU the engine encodes faster."""
        return self.encoder is not None and (self.encode_on_cpu or self.device.type != "cpu")

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The weights that learn faster under Muon than under Adam."""
        return []

    def encode(self, states: States, wanted: Flags | None = None) -> Moves:
        """The input for each legal move that is wanted, its reward and its place."""
        return self.architecture.encode(states, wanted)

    def pack_moves(self, states: States, actions: Actions) -> Arrays:
        """What the host sends the device of one legal move a state: columns with a row a move."""
        if self.uses_encoder:
            return {"states": states, "actions": actions}
        inputs, rewards, _ = self.encode(states, one_hot(actions, len(self.game.action_names)))
        return {"inputs": inputs, "rewards": rewards}

    def unpack_moves(self, columns: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The inputs and the rewards of those moves, on the device. A CUDA graph can capture it,
        and rows of zeros may pad the columns."""
        if self.encoder is None or "inputs" in columns:
            return columns["inputs"], columns["rewards"]
        return self.encoder.forward(columns["states"], columns["actions"].long())

    @abstractmethod
    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Values, and the policy's logits. Each is [moves]. A value is in points, or with a
        `horizon` it is the logit of the chance of surviving."""

    def q(self, values: Tensor, rewards: Tensor) -> Tensor:
        """What moves are ranked by."""
        return values.sigmoid() if self.config.horizon else rewards + values

    def move_table(self, states: Tensor) -> Tensor:
        """q [states, actions] of packed states, through the encoder. That of an illegal move means
        nothing."""
        assert self.encoder is not None
        legal = self.encoder.legal(states)
        actions = torch.arange(legal.shape[1], device=states.device).expand_as(legal)
        inputs, rewards = self.encoder(states.repeat_interleave(legal.shape[1], 0), actions.ravel())
        return self.q(self(inputs)[0], rewards).view_as(legal)

    @abstractmethod
    def distribution(self, inputs: Tensor) -> Distribution:
        """Only if the net has quantiles."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tensor(self, array: NDArray[Any]) -> Tensor:
        """The array on the net's device."""
        return torch.from_numpy(array).to(self.device)

    def use_bfloat16(self) -> None:
        """As the half precision of a CPU, for a net that will not be trained."""
        self._bfloat16 = True

    def half_precision(self) -> torch.autocast:
        """For `forward` without gradients. Good moves are so close in value that a GPU's float16 is
        worth its three more bits over bfloat16. A user's net would round the values too."""
        if self.device.type == "cpu":
            return torch.autocast("cpu", torch.bfloat16, self._bfloat16)
        # Cached casts of the weights would outlive new weights inside a CUDA graph.
        return torch.autocast("cuda", torch.float16, not self.config.imported, cache_enabled=False)

    def uses_kernels(self, inputs: Tensor) -> bool:
        return self.kernels and inputs.is_cpu and not torch.is_autocast_enabled("cpu")


def new_layer(inputs: int, outputs: int, gain: float = 1) -> nn.Parameter:
    """One matrix [inputs + 1, outputs] whose last row is the bias, as the kernels read it."""
    weight = torch.randn(inputs, outputs) * gain * (1 / inputs) ** 0.5
    return nn.Parameter(torch.cat([weight, torch.zeros(1, outputs)]))


def affine(inputs: Tensor, layer: Tensor) -> Tensor:
    return torch.addmm(layer[-1], inputs, layer[:-1])


def embedding_sums(features: Tensor, table: Tensor) -> Tensor:
    """[moves, width]: the sums of the rows that the features name. They stay in float32 under
    autocast, and on a GPU neither direction waits for the host."""
    return functional.embedding_bag(features.int(), table, mode="sum")


def around(values: Tensor, offsets: Tensor) -> Tensor:
    """Quantiles whose mean is the value. Their loss does not move it."""
    return values.detach()[:, None] + offsets - offsets.mean(1, keepdim=True)


# Good moves differ by under 1% of their value, which 16 bits cannot tell apart: heads run in this.
full_precision = partial(torch.autocast, enabled=False)
