"""A sum of feature embeddings, ReLU layers and linear heads. The net's name chooses the game's set
of features: `mlp` has the plain ones, and so has any name for which the game has no set."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chancezero import _engine
from chancezero.arrays import Flags, Floats, Moves, States, Weights
from chancezero.nets.architecture import NativeArchitecture, Shapes, affine, numbered, padded

SPREAD_FLOOR = 0.2  # quantiles spread in units of the value plus this share of the value scale


class MlpArchitecture(NativeArchitecture):
    module = "chancezero.nets.mlp.module:Mlp"

    @property
    def features(self) -> tuple[int, int]:
        """How many there are, and how many of them an afterstate has."""
        plain = self.game.features, self.game.active_features
        return self.game.feature_sets.get(self.config.name, plain)

    def encode(self, states: States, wanted: Flags | None = None) -> Moves:
        moves: Moves = self._of_set("encode_{}", self.game.encode_moves)(states, wanted)
        return moves

    def shapes(self) -> Shapes:
        widths = self.config.widths
        layers = [(inputs + 1, outputs) for inputs, outputs in pairwise(widths)]
        heads = {"value_head": 1, "policy_head": 1, "quantile_head": self.config.quantile_outputs}
        return {
            **numbered("trunk", [(self.features[0], widths[0]), *layers]),
            **{name: (widths[-1] + 1, size) for name, size in heads.items() if size},
        }

    def engine_model(self, weights: Weights, rounded: bool = False) -> _engine.Model:
        layers = [*self._trunk(weights), padded(weights["value_head"], weights["policy_head"])]
        make = self._of_set("{}_model", self.game.mlp_model)
        model: _engine.Model = make(layers, self.sharpness, bool(self.config.horizon), rounded)
        return model

    def distribution(self, weights: Weights, inputs: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
        hidden = _engine.mlp_forward(self._trunk(weights), inputs)[-1]
        y = affine(hidden, weights["value_head"])[:, 0]
        values = self.value_scale * y * np.abs(y)
        unit = np.abs(values) + SPREAD_FLOOR * self.value_scale
        return values, affine(hidden, weights["quantile_head"]) * unit[:, None], hidden[:, :0]

    def _trunk(self, weights: Weights) -> list[Floats]:
        return [weights[f"trunk.{index}"] for index in range(len(self.config.widths))]

    def _of_set(self, method: str, plain: object) -> Any:
        name = self.config.name
        return getattr(self.game, method.format(name)) if name in self.game.feature_sets else plain
