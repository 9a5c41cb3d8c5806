"""What a device encoder offers."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from chancezero.arrays import States


class Encoder(nn.Module, ABC):
    """Gives exactly what the engine does. A CUDA graph can capture each method on tensors: no
    shape depends on data, and every constant is a buffer.

    States are uint8 [rows, state bytes]. Padding may add rows of zeros and illegal actions, whose
    results mean nothing but are in range.
    """

    @abstractmethod
    def most_moves(self, states: States) -> NDArray[np.int64]:
        """On the host: for each state, a number above 0 that its legal moves do not exceed."""

    @abstractmethod
    def legal(self, states: Tensor) -> Tensor:
        """bool [rows, actions]"""

    @abstractmethod
    def forward(self, states: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The net's inputs, int16 [rows, inputs], and the rewards, for int64 actions [rows]."""

    def cells(self, states: Tensor) -> Tensor:
        """As `Game.cells`, if the game has them."""
        raise TypeError("the game has no square of cells")


def constant(values: ArrayLike) -> Tensor:
    """A buffer that moves to the module's device, and is no part of its stored weights."""
    return nn.Buffer(torch.from_numpy(np.ascontiguousarray(values)), persistent=False)


def all_digits(base: int, count: int) -> NDArray[np.uint8]:
    """[base ** count, count]: row i has the digits of i, the highest first."""
    return np.indices((base,) * count, np.uint8).reshape(count, -1).T


def place_values(base: int, count: int) -> NDArray[np.int64]:
    """What each of those digits counts for."""
    return base ** np.arange(count, dtype=np.int64)[::-1]
