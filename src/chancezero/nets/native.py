"""Nets in the engine's own kernels, which need no PyTorch and give a state the same values in any
batch."""

from __future__ import annotations

import numpy as np

from chancezero import _engine
from chancezero.arrays import Floats, Weights
from chancezero.nets.config import CLAIMS, NetConfig, features_of, prior_sharpness

# Of the `lines` net. Few samples reach any one embedding, so a gain lets them learn faster than the
# layers at the same rate. The shares bring sums of tokens back to the size of one.
EMBEDDING_GAIN = 2.0
LINK_SHARE = 1 / 4
BOARD_SHARE = 1 / 8


def native_model(game: _engine.Game, net: NetConfig, weights: Weights) -> _engine.Model:
    """Only for a net that is `native`."""
    sharpness = prior_sharpness(game, net)
    if net.name == "lines":
        return game.lines_model(_lines_matrices(net, weights), sharpness)
    trunk = [weights[f"trunk.{index}"] for index in range(len(net.widths))]
    heads = _padded(weights["value_head"], weights["policy_head"])
    return features_of(game, net).model([*trunk, heads], sharpness)


def _lines_matrices(net: NetConfig, weights: Weights) -> list[Floats]:
    """With the constants multiplied in."""
    width = net.widths[0]
    matrices = [weights["embedding"] * np.float32(EMBEDDING_GAIN)]
    for index in range(len(net.widths) - 1):
        token = weights[f"token_layers.{index}"].copy()
        board = weights[f"board_layers.{index}"].copy()
        token[width:-1] *= LINK_SHARE
        board[:-1] *= BOARD_SHARE
        matrices += [token, board]
    return [*matrices, _padded(weights["claim_head"][:, :CLAIMS], weights["policy_head"])]


def _padded(*heads: Floats) -> Floats:
    columns = np.hstack(heads)
    return np.pad(columns, ((0, 0), (0, _engine.WIDTH_MULTIPLE - columns.shape[1])))
