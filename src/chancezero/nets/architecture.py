"""What is known of a kind of net without PyTorch, which costs a process seconds and 200 MB."""

from __future__ import annotations

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from chancezero import _engine
from chancezero.arrays import Flags, Floats, Moves, States, Weights
from chancezero.errors import UsageError

if TYPE_CHECKING:
    from chancezero.nets.base import Net
    from chancezero.nets.config import NetConfig

Shapes = dict[str, tuple[int, ...]]


class Architecture:
    """A net of one config, for one game. As it stands it is any PyTorch module over the features or
    the cells: a user's class, or a built-in one that a subclass names as its `body`."""

    module: ClassVar[str] = "chancezero.nets.dense.module:Dense"  # the `Net`
    body: ClassVar[str | None] = None
    native: ClassVar[bool] = False
    of_states: ClassVar[bool] = False  # it values states, and not the afterstate of each move
    reads_tokens: ClassVar[bool] = False  # the game's, in place of its features

    def __init__(self, game: _engine.Game, config: NetConfig) -> None:
        self.game = game
        self.config = config
        self.value_scale = config.value_scale or game.value_scale

    def check(self) -> None:
        """Raises UsageError unless the net can learn this game with these settings."""

    def make(self) -> Net:
        net: Net = pkgutil.resolve_name(self.module)(self)
        return net

    def shapes(self) -> Shapes:
        """Of the weights, by name."""
        import torch

        with torch.device("cpu" if self.config.imported else "meta"):  # a user's may compute
            return {name: tuple(each.shape) for name, each in self.make().state_dict().items()}

    @property
    def sharpness(self) -> float:
        """The prior is the softmax of the logits plus this times q. Quantile nets have none."""
        return 1 / move_gap(self.value_scale) if self.config.quantile_outputs else 0

    def encode(self, states: States, wanted: Flags | None = None) -> Moves:
        """The input for each legal move that is wanted, its reward and its place."""
        if self.config.input == "features" or self.game.feature_shape:
            return self.game.encode_moves(states, wanted)
        cells, rewards, places = self.game.afterstates(states)
        kept = slice(None) if wanted is None else wanted.ravel()[places]
        return cells[kept], rewards[kept], places[kept]

    def refuse_cells_and_arguments(self) -> None:
        if self.config.input != "features" or self.config.args:
            raise UsageError(
                f"net.input and net.args are for a net of your own, and {self.config.name} has no "
                "use for them. Leave them out, or add net.name=module:Class."
            )


class NativeArchitecture(Architecture, ABC):
    """One that the engine's kernels run too. They need no PyTorch, and give a state the same values
    in any batch."""

    native = True

    def check(self) -> None:
        self.refuse_cells_and_arguments()
        if self.game.feature_shape:
            raise UsageError(
                f"net.name={self.config.name} sums embeddings, but {self.game.name} encodes its "
                "afterstates as floats. Use net.name=dense, or a net of your own."
            )

    @abstractmethod
    def shapes(self) -> Shapes: ...

    @abstractmethod
    def engine_model(self, weights: Weights, rounded: bool = False) -> _engine.Model:
        """If `rounded`, it may sum its embeddings in 16-bit integers."""

    @abstractmethod
    def distribution(self, weights: Weights, inputs: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
        """As `Net.distribution`: each move's value, its quantiles' offsets, and its guesses."""


def move_gap(value_scale: float) -> float:
    """In points: about what good moves differ by, and so the temperature at which a softmax of q is
    a useful prior."""
    return 0.015 * value_scale


def numbered(name: str, shapes: Iterable[tuple[int, ...]]) -> Shapes:
    return {f"{name}.{index}": shape for index, shape in enumerate(shapes)}


def padded(*layers: Floats) -> Floats:
    """Side by side, with as many columns as the kernels need."""
    columns = np.hstack(layers)
    spare = np.zeros((len(columns), -columns.shape[1] % _engine.WIDTH_MULTIPLE), np.float32)
    return np.hstack([columns, spare])


def affine(inputs: Floats, layer: Floats) -> Floats:
    """Over the last axis. The layer's last row is the bias."""
    outputs = _engine.dense(inputs.reshape(-1, inputs.shape[-1]), padded(layer))
    return outputs[:, : layer.shape[1]].reshape(*inputs.shape[:-1], layer.shape[1])
