"""What is known of a net without PyTorch: its settings and the shapes of its weights."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from chancezero import _engine
from chancezero.arrays import Flags, Floats, Moves, States, Weights
from chancezero.errors import UsageError, unknown_name
from chancezero.settings import setting

NETS = ("mlp", "relations", "lines", "dense", "conv")
ILLEGAL_LOGIT = -1e9  # finite, so that its target of 0 cancels it
CLAIMS = 3  # of each token of the `lines` net
SPREAD_WIDTH = 128  # of the layer that gives that net its quantiles
_MAX_LAYERS = 16
# Good moves differ by about this share of a game's value scale.
_MOVE_GAP = 0.015


@dataclass
class NetConfig:
    name: str = setting(
        "relations",
        "The architecture: `mlp`, `relations`, `lines`, `dense`, `conv`, or your own as "
        "`module:Class`.",
    )
    widths: list[int] = setting(
        [192, 32, 32],
        "Units in each hidden layer, in multiples of 16. For `lines`, all are equal. "
        "For `conv`, all but the last are the channels of a 3x3 convolution.",
        at_least=_engine.WIDTH_MULTIPLE,
        at_most=_engine.MAX_WIDTH,
    )
    quantiles: int = setting(
        0, "Quantiles of the points to come; 0 is a policy in their place.", at_least=0, at_most=512
    )
    args: dict[str, Any] = setting({}, "Arguments for a net of your own, as `net.args.heads=4`.")

    def __post_init__(self) -> None:
        if self.name not in NETS and not re.fullmatch(r"\w+(\.\w+)*:\w+", self.name):
            raise UsageError(f"{unknown_name('net', self.name, NETS)} Or write module:Class.")
        misfits = any(width % _engine.WIDTH_MULTIPLE for width in self.widths)
        if misfits or not 1 <= len(self.widths) <= _MAX_LAYERS:
            raise UsageError(
                f"net.widths is {self.widths}. Give 1 to {_MAX_LAYERS} widths, "
                f"each a multiple of {_engine.WIDTH_MULTIPLE}."
            )
        if self.name == "lines" and len(set(self.widths)) > 1:
            raise UsageError(f"net.widths is {self.widths}, but a lines net needs equal widths.")

    @property
    def native(self) -> bool:
        """Whether the engine's own kernels can run it."""
        return self.name in ("mlp", "relations", "lines")

    @property
    def of_states(self) -> bool:
        """Whether it values states. Other nets value the afterstate of each move."""
        return self.name == "conv"

    @property
    def imported(self) -> bool:
        """Whether it is a user's class."""
        return self.name not in NETS


@dataclass(frozen=True)
class Features:
    """The input of an `mlp` or a `relations` net, and the engine's model over it."""

    size: int
    active: int
    encode: Callable[[States, Flags | None], Moves]
    model: Callable[[Sequence[Floats], float], _engine.Model]


def features_of(game: _engine.Game, net: NetConfig) -> Features:
    """A game without relations gives its plain features to both."""
    if net.name in game.feature_sets:
        encode, model = getattr(game, f"encode_{net.name}"), getattr(game, f"{net.name}_model")
        return Features(*game.feature_sets[net.name], encode, model)
    return Features(game.features, game.active_features, game.encode_moves, game.mlp_model)


def move_gap(game: _engine.Game) -> float:
    """In points: the temperature at which a softmax of q is a useful prior."""
    return _MOVE_GAP * game.value_scale


def prior_sharpness(game: _engine.Game, net: NetConfig) -> float:
    """A net's prior is the softmax of its logits plus this times q. A quantile net learns no
    logits, and those of `lines` cannot see a move's reward."""
    return 1 / move_gap(game) if net.quantiles or net.name == "lines" else 0


def check_fit(game: _engine.Game, net: NetConfig) -> None:
    if net.name == "lines" and not game.tokens:
        raise UsageError(f"{game.name} has no lines for net.name=lines. Use `mlp` or `dense`.")
    if net.name == "conv" and not game.side:
        raise UsageError(
            f"{game.name} has no square of cells for net.name=conv. Use another net or recipe."
        )
    if net.name == "conv" and net.quantiles:
        raise UsageError("a conv net has no quantiles. Add net.quantiles=0, or use another net.")


def check_weights(game: _engine.Game, net: NetConfig, weights: Weights) -> None:
    """Raises UsageError unless these are finite weights of that net. Only its own class knows the
    shapes of a user's net."""
    check_fit(game, net)
    if not net.imported:
        if {name: weight.shape for name, weight in weights.items()} != weight_shapes(game, net):
            raise UsageError(f"its weights are not those of a {net.name} of widths {net.widths}.")
        if not all(weight.dtype == np.float32 for weight in weights.values()):
            raise UsageError("its weights are not float32.")
    if not all_finite(weights):
        raise UsageError("it has a weight that is not finite.")


def weight_bytes(game: _engine.Game, net: NetConfig) -> int:
    """A user's net is taken to be the size of `dense`."""
    return 4 * sum(map(math.prod, weight_shapes(game, net).values()))


def all_finite(weights: Weights) -> bool:
    return all(np.isfinite(weight).all() for weight in weights.values())


_Shapes = dict[str, tuple[int, ...]]


def weight_shapes(game: _engine.Game, net: NetConfig) -> _Shapes:
    own = {
        "mlp": _mlp_shapes,
        "relations": _mlp_shapes,
        "lines": _lines_shapes,
        "conv": _conv_shapes,
    }
    return own.get(net.name, _dense_shapes)(game, net)


def _numbered(name: str, shapes: Iterable[tuple[int, ...]]) -> _Shapes:
    return {f"{name}.{index}": shape for index, shape in enumerate(shapes)}


def _mlp_shapes(game: _engine.Game, net: NetConfig) -> _Shapes:
    layers = [(inputs + 1, outputs) for inputs, outputs in pairwise(net.widths)]
    heads = {"value_head": 1, "policy_head": 1, "quantile_head": net.quantiles}
    return {
        **_numbered("trunk", [(features_of(game, net).size, net.widths[0]), *layers]),
        **{name: (net.widths[-1] + 1, size) for name, size in heads.items() if size},
    }


def _lines_shapes(game: _engine.Game, net: NetConfig) -> _Shapes:
    width, blocks = net.widths[0], len(net.widths) - 1
    spread = [(width + 2 * game.tokens + 1, SPREAD_WIDTH), (SPREAD_WIDTH + 1, net.quantiles)]
    return {
        "embedding": (game.token_rows, width),
        **_numbered("token_layers", [(2 * width + 1, width)] * blocks),
        **_numbered("board_layers", [(width + 1, width)] * blocks),
        "claim_head": (width + 1, 2 * CLAIMS),
        "policy_head": (width + 1, 1),
        **_numbered("spread", spread if net.quantiles else []),
    }


def conv_layers(game: _engine.Game, net: NetConfig) -> list[tuple[int, ...]]:
    """The shapes of the kernels [outputs, 3, 3, inputs], the hidden layer and the head."""
    *channels, hidden = game.cell_kinds, *net.widths
    kernels = [(outputs, 3, 3, inputs) for inputs, outputs in pairwise(channels)]
    return [*kernels, (hidden, channels[-1] * game.side**2), (1 + len(game.action_names), hidden)]


def _conv_shapes(game: _engine.Game, net: NetConfig) -> _Shapes:
    *trunk, head = conv_layers(game, net)
    shapes: _Shapes = {}
    for name, shape in {**_numbered("trunk", trunk), "head": head}.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def _dense_shapes(game: _engine.Game, net: NetConfig) -> _Shapes:
    shapes: _Shapes = {}
    sizes = [game.features - game.blank_features, *net.widths, net.quantiles or 2]
    for index, (inputs, outputs) in enumerate(pairwise(sizes)):
        shapes[f"body.{2 * index}.weight"] = (outputs, inputs)
        shapes[f"body.{2 * index}.bias"] = (outputs,)
    return shapes
