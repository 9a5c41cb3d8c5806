"""What every net offers to the algorithms and the evaluators, and the parts that nets share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from chancezero import _engine
from chancezero.arrays import Actions, Arrays, Flags, Floats, Moves, States, move_table, one_hot
from chancezero.nets.config import NetConfig, prior_sharpness
from chancezero.nets.encoders import device_encoder
from chancezero.nets.encoders.base import Encoder
from chancezero.nets.native import native_model
from chancezero.nets.threads import in_threads

_MOVES_PER_PASS = {"cpu": 16384, "cuda": 65536}  # bounds the memory of a pass through PyTorch


class Distribution(NamedTuple):
    """Of the points to come after each move."""

    values: Tensor  # [moves]: the mean
    quantiles: Tensor  # [moves, quantiles], at the levels (i + 1/2) / quantiles
    guesses: Tensor | None = None  # [moves, claims]: scores that rank the moves after the next draw


class Net(nn.Module, ABC):
    """Values afterstates. `Conv` alone values states."""

    encode_on_cpu = False  # for tests: uses the device encoder there too

    def __init__(self, game: _engine.Game, config: NetConfig) -> None:
        super().__init__()
        self.game = game
        self.config = config
        self.sharpness = prior_sharpness(game, config)
        self.threads = 1  # for the engine's kernels
        self.encoder: Encoder | None = device_encoder(game, config)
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
        return self.game.encode_moves(states, wanted)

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
        """Values in points, and logits. Each is [moves]."""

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

    def move_values(self, states: States, wanted: Flags) -> Floats:
        """q [states, actions] of the moves that are wanted, without gradients; 0 for the others."""
        if self.config.native and self.device.type == "cpu":
            weights = {name: tensor.numpy() for name, tensor in self.state_dict().items()}
            model = native_model(self.game, self.config, weights)
            return np.concatenate([q for q, _ in in_threads(model, self.threads, states, wanted)])

        inputs, rewards, places = self.encode(states, wanted)
        with self.half_precision():
            values = self._in_passes(lambda batch: self(batch)[0], inputs)
        return move_table(wanted.shape, places, rewards + values)

    def move_quantiles(
        self, states: States, wanted: Flags | None = None, rows: int | None = None
    ) -> Floats:
        """[states, actions, quantiles] of the points to come, the move's own included, ascending.
        Without gradients, and 0 for a move that is illegal or not wanted. With `rows`, every pass
        has that many, so that a move's quantiles do not depend on the others."""
        inputs, rewards, places = self.encode(states, wanted)
        shape = (len(states), len(self.game.action_names), self.config.quantiles)
        quantiles = np.zeros(shape, np.float32)
        if len(inputs):
            padded = np.pad(inputs, ((0, -len(inputs) % (rows or 1)), (0, 0)))
            found = self._in_passes(lambda batch: self.distribution(batch).quantiles, padded, rows)
            quantiles.reshape(-1, shape[2])[places] = (
                np.sort(found[: len(inputs)]) + rewards[:, None]
            )
        return quantiles

    def guesses(self, inputs: NDArray[np.int16]) -> Floats | None:
        """Those of `distribution`, without gradients."""
        return None

    def _in_passes(
        self, run: Callable[[Tensor], Tensor], inputs: NDArray[np.int16], rows: int | None = None
    ) -> Floats:
        if not len(inputs):
            return np.zeros(0, np.float32)
        with self._frozen():
            passes = torch.split(self.tensor(inputs), rows or _MOVES_PER_PASS[self.device.type])
            return torch.cat([run(batch) for batch in passes]).cpu().numpy()

    @contextmanager
    def _frozen(self) -> Iterator[None]:
        """A user's net may have dropout or batch statistics."""
        training = self.training
        self.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            self.train(training)


def uses_kernels(inputs: Tensor) -> bool:
    return inputs.is_cpu and not torch.is_autocast_enabled("cpu")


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
