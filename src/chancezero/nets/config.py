"""A net's settings, and the built-in nets by name."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from chancezero import _engine
from chancezero.arrays import Weights
from chancezero.errors import UsageError
from chancezero.games.own import is_own
from chancezero.nets.architecture import Architecture
from chancezero.parts import Registry, is_import_path
from chancezero.settings import setting

NETS = Registry(
    "net",
    {
        "mlp": "chancezero.nets.mlp:MlpArchitecture",
        "relations": "chancezero.nets.mlp:MlpArchitecture",
        "relative": "chancezero.nets.mlp:MlpArchitecture",
        "lines": "chancezero.nets.lines:LinesArchitecture",
        "dense": "chancezero.nets.dense:DenseArchitecture",
        "conv": "chancezero.nets.conv:ConvArchitecture",
    },
)
ILLEGAL_LOGIT = -1e9  # finite, so that its target of 0 cancels it
_AUTO = "auto"
_MAX_LAYERS = 16


@dataclass
class NetConfig:
    name: str = setting(
        "relations",
        f"The architecture: {', '.join(f'`{name}`' for name in NETS.builtins)}, or your own as "
        f"`module:Class`. `{_AUTO}` is one that suits the game.",
    )
    widths: list[int] = setting(
        [192, 32, 32],
        "Units in each hidden layer, in multiples of 16. For `lines`, all are equal. "
        "For `conv`, all but the last are the channels of a 3x3 convolution.",
        at_least=_engine.WIDTH_MULTIPLE,
        at_most=_engine.MAX_WIDTH,
    )
    quantiles: int = setting(
        0,
        "Quantiles of the points to come. They take the policy's place, or with `horizon` they are "
        "measured on the net's games.",
        at_least=0,
        at_most=512,
    )
    horizon: int | None = setting(
        None,
        "Learns the chance of surviving about this many more moves; null learns the points.",
        at_least=2,
        at_most=100_000,
    )
    value_scale: float | None = setting(
        None,
        "The typical points to come, which are the net's unit; null is the game's, or measured.",
        above=0,
    )
    input: Literal["features", "cells"] = setting("features", "What a net of your own reads.")
    args: dict[str, Any] = setting({}, "Arguments for a net of your own, as `net.args.heads=4`.")

    def __post_init__(self) -> None:
        if self.name != _AUTO:
            NETS.check(self.name)
        misfits = any(width % _engine.WIDTH_MULTIPLE for width in self.widths)
        if misfits or not 1 <= len(self.widths) <= _MAX_LAYERS:
            raise UsageError(
                f"net.widths is {self.widths}. Give 1 to {_MAX_LAYERS} widths, "
                f"each a multiple of {_engine.WIDTH_MULTIPLE}."
            )

    def chosen_for(self, game: _engine.Game) -> NetConfig:
        """With a net in place of `auto`, and the present scale of a user's game, which may change
        with its code."""
        suited = "dense" if game.feature_shape else "relations"
        scale = self.value_scale or (game.value_scale if is_own(game.name) else None)
        return replace(self, name=suited if self.name == _AUTO else self.name, value_scale=scale)

    def architecture(self, game: _engine.Game) -> Architecture:
        return self._kind(game, self)

    @property
    def quantile_outputs(self) -> int:
        """The quantiles that the net itself learns."""
        return 0 if self.horizon else self.quantiles

    @property
    def native(self) -> bool:
        return self._kind.native

    @property
    def of_states(self) -> bool:
        return self._kind.of_states

    @property
    def reads_tokens(self) -> bool:
        return self._kind.reads_tokens

    @property
    def imported(self) -> bool:
        """Whether it is a user's class."""
        return is_import_path(self.name)

    @property
    def _kind(self) -> type[Architecture]:
        return Architecture if self.imported else NETS.find(self.name)


def check_fit(game: _engine.Game, net: NetConfig) -> None:
    if net.horizon and game.length:
        raise UsageError(
            f"every game of {game.name} has the same length, so survival tells nothing. "
            "Add net.horizon=null."
        )
    net.architecture(game).check()


def check_weights(game: _engine.Game, net: NetConfig, weights: Weights) -> None:
    """Raises UsageError unless these are finite weights of that net. It imports no user's class."""
    check_fit(game, net)
    if not net.imported:
        if {name: each.shape for name, each in weights.items()} != net.architecture(game).shapes():
            raise UsageError(f"its weights are not those of a {net.name} of widths {net.widths}.")
        if not all(weight.dtype == np.float32 for weight in weights.values()):
            raise UsageError("its weights are not float32.")
    if not all_finite(weights):
        raise UsageError("it has a weight that is not finite.")


def weight_bytes(game: _engine.Game, net: NetConfig) -> int:
    return 4 * sum(map(math.prod, net.architecture(game).shapes().values()))


def all_finite(weights: Weights) -> bool:
    return all(np.isfinite(weight).all() for weight in weights.values())
