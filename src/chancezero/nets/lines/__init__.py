"""The `lines` net, for a game whose points come from parts of the board that each pay or do not.

Each such part that can still pay is a token: a sum of embeddings. In each block a token hears from
those that it competes with, and from the whole board. The value is the sum over the tokens' claims
of the points times a predicted chance. All tokens share their weights.

The embeddings are linear and the blocks leaky, since most plain ReLUs here die early in training.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chancezero import _engine
from chancezero.arrays import Flags, Floats, Moves, States, Weights
from chancezero.errors import UsageError
from chancezero.nets.architecture import (
    NativeArchitecture,
    Shapes,
    affine,
    move_gap,
    numbered,
    padded,
)

CLAIMS = 3  # of each token
SPREAD_WIDTH = 128  # of the layer that gives the quantiles
# Few samples reach any one embedding, so a gain lets them learn faster than the layers at the same
# rate. The shares bring sums of tokens back to the size of one.
EMBEDDING_GAIN = 2.0
LINK_SHARE = 1 / 4
BOARD_SHARE = 1 / 8
LINE_UNIT = 0.2  # of the value scale: about what a line pays
GUESS_GAIN = 4.0


class LinesArchitecture(NativeArchitecture):
    module = "chancezero.nets.lines.module:Lines"
    reads_tokens = True

    def check(self) -> None:
        super().check()
        if not self.game.tokens:
            raise UsageError(
                f"{self.game.name} has no lines for net.name=lines. Use `mlp` or `dense`."
            )
        if len(set(widths := self.config.widths)) > 1:
            raise UsageError(f"net.widths is {widths}, but a lines net needs equal widths.")

    @property
    def sharpness(self) -> float:
        """Its logits cannot see a move's reward."""
        return 1 / move_gap(self.value_scale)

    def encode(self, states: States, wanted: Flags | None = None) -> Moves:
        return self.game.encode_tokens(states, wanted)

    def shapes(self) -> Shapes:
        game, quantiles = self.game, self.config.quantile_outputs
        width, *blocks = self.config.widths
        spread = [(width + 2 * game.tokens + 1, SPREAD_WIDTH), (SPREAD_WIDTH + 1, quantiles)]
        return {
            "embedding": (game.token_rows, width),
            **numbered("token_layers", [(2 * width + 1, width)] * len(blocks)),
            **numbered("board_layers", [(width + 1, width)] * len(blocks)),
            "claim_head": (width + 1, 2 * CLAIMS),
            "policy_head": (width + 1, 1),
            **numbered("spread", spread if quantiles else []),
        }

    def engine_model(self, weights: Weights, rounded: bool = False) -> _engine.Model:
        """With the constants multiplied in."""
        width, *blocks = self.config.widths
        matrices = [weights["embedding"] * np.float32(EMBEDDING_GAIN)]
        for index in range(len(blocks)):
            token = weights[f"token_layers.{index}"].copy()
            board = weights[f"board_layers.{index}"].copy()
            token[width:-1] *= LINK_SHARE
            board[:-1] *= BOARD_SHARE
            matrices += [token, board]
        heads = padded(weights["claim_head"][:, :CLAIMS], weights["policy_head"])
        return self.game.lines_model([*matrices, heads], self.sharpness)

    def distribution(self, weights: Weights, inputs: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
        moves, count, width = len(inputs), self.game.tokens, self.config.widths[0]
        tokens = inputs.reshape(moves, count, inputs.shape[1] // count)
        features, claims, links = np.split(tokens, [-CLAIMS - 1, -1], 2)
        points = claims.astype(np.float32)
        live = np.sign(points.max(2))
        to_board = live[:, None] * BOARD_SHARE
        to_token = (links >> np.arange(count) & 1).astype(np.float32) * LINK_SHARE

        sums = _engine.embed(weights["embedding"], features.reshape(-1, features.shape[2]))
        hidden = EMBEDDING_GAIN * sums.reshape(moves, count, width)
        for block in range(len(self.config.widths) - 1):
            heard = np.concatenate([hidden, to_token @ hidden], 2)
            update = affine(heard, weights[f"token_layers.{block}"])
            update += affine(to_board @ hidden, weights[f"board_layers.{block}"])
            hidden += np.maximum(update, _engine.LEAK * update)

        logits, scores = np.split(affine(hidden, weights["claim_head"]), 2, 2)
        guesses = (GUESS_GAIN * scores * live[..., None]).reshape(moves, count * CLAIMS)
        chances = 0.5 + 0.5 * np.tanh(0.5 * logits)
        means = (points * chances).sum(2)
        variances = (points**2 * chances * (1 - chances)).sum(2)
        lines = np.hstack([means, np.sqrt(variances)]) / (LINE_UNIT * self.value_scale)
        summary = np.hstack([(to_board @ hidden)[:, 0], lines])
        spread = affine(np.maximum(affine(summary, weights["spread.0"]), 0), weights["spread.1"])
        return means.sum(1), spread * np.sqrt(variances.sum(1, keepdims=True)), guesses
