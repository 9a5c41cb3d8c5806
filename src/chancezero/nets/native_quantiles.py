"""The quantiles of a native net without PyTorch: `distribution` in NumPy, over the
engine's kernels. A move's quantiles do not depend on the rest of its batch."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from chancezero import _engine
from chancezero.arrays import Actions, Floats, States, Weights, one_hot
from chancezero.nets.config import CLAIMS, NetConfig, features_of
from chancezero.nets.native import BOARD_SHARE, EMBEDDING_GAIN, LINK_SHARE

SPREAD_FLOOR = 0.2  # an mlp's quantiles spread in units of the value plus this share of its scale
LINE_UNIT = 0.2  # of the value scale: about what a line pays
GUESS_GAIN = 4.0
_MOVES_PER_PASS = 256  # so that a pass stays in cache


class NativeQuantiles:
    """Only for a net that is `native` and has quantiles."""

    def __init__(self, game: _engine.Game, net: NetConfig, weights: Weights) -> None:
        self._game = game
        self._net = net
        self._weights = weights
        self._layers: dict[str, Floats] = {}

    def __call__(self, states: States, actions: Actions) -> tuple[Floats, Floats]:
        """As `NetEvaluator.move_distributions`."""
        game, lines = self._game, self._net.name == "lines"
        encode = game.encode_tokens if lines else features_of(game, self._net).encode
        inputs, rewards, _ = encode(states, one_hot(actions, len(game.action_names)))
        quantiles = np.empty((len(inputs), self._net.quantiles), np.float32)
        guesses = np.empty((len(inputs), game.tokens * CLAIMS if lines else 0), np.float32)
        for first in range(0, len(inputs), _MOVES_PER_PASS):
            part = slice(first, first + _MOVES_PER_PASS)
            values, offsets, guesses[part] = (self._lines if lines else self._mlp)(inputs[part])
            centred = np.sort(offsets - offsets.mean(1, keepdims=True))
            quantiles[part] = centred + (values + rewards[part])[:, None]
        return quantiles, guesses

    def _mlp(self, features: NDArray[np.int16]) -> tuple[Floats, Floats, Floats]:
        """Each move's value, its quantiles' offsets, and its guesses, of which it has none."""
        trunk = [self._weights[f"trunk.{index}"] for index in range(len(self._net.widths))]
        hidden = _engine.mlp_forward(trunk, features)[-1]
        y = self._affine(hidden, "value_head")[:, 0]
        values = self._game.value_scale * y * np.abs(y)
        unit = np.abs(values) + SPREAD_FLOOR * self._game.value_scale
        return values, self._affine(hidden, "quantile_head") * unit[:, None], hidden[:, :0]

    def _lines(self, inputs: NDArray[np.int16]) -> tuple[Floats, Floats, Floats]:
        count = self._game.tokens
        features, claims, links = np.split(
            inputs.reshape(len(inputs), count, -1), [-CLAIMS - 1, -1], 2
        )
        points = claims.astype(np.float32)
        live = np.sign(points.max(2))
        to_board = live[:, None] * BOARD_SHARE
        to_token = (links >> np.arange(count) & 1).astype(np.float32) * LINK_SHARE

        sums = _engine.embed(self._weights["embedding"], features.reshape(len(inputs) * count, -1))
        hidden = EMBEDDING_GAIN * sums.reshape(len(inputs), count, -1)
        for block in range(len(self._net.widths) - 1):
            heard = np.concatenate([hidden, to_token @ hidden], 2)
            update = self._affine(heard, f"token_layers.{block}")
            update += self._affine(to_board @ hidden, f"board_layers.{block}")
            hidden += np.maximum(update, _engine.LEAK * update)

        logits, scores = np.split(self._affine(hidden, "claim_head"), 2, 2)
        guesses = (GUESS_GAIN * scores * live[..., None]).reshape(len(inputs), -1)
        chances = 0.5 + 0.5 * np.tanh(0.5 * logits)
        means = (points * chances).sum(2)
        variances = (points**2 * chances * (1 - chances)).sum(2)
        lines = np.hstack([means, np.sqrt(variances)]) / (LINE_UNIT * self._game.value_scale)
        summary = np.hstack([(to_board @ hidden)[:, 0], lines])
        offsets = self._affine(np.maximum(self._affine(summary, "spread.0"), 0), "spread.1")
        return means.sum(1), offsets * np.sqrt(variances.sum(1, keepdims=True)), guesses

    def _affine(self, inputs: Floats, name: str) -> Floats:
        """Over the last axis."""
        width = self._weights[name].shape[1]
        if name not in self._layers:
            padding = ((0, 0), (0, -width % _engine.WIDTH_MULTIPLE))
            self._layers[name] = np.pad(self._weights[name], padding)
        outputs = _engine.dense(inputs.reshape(-1, inputs.shape[-1]), self._layers[name])
        return outputs[:, :width].reshape(*inputs.shape[:-1], width)
