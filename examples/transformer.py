"""A small transformer over the cells of 2048, as docs/extending.md describes. From this folder:

chancezero train 2048-alphazero net.name=transformer:Transformer net.input=cells net.widths=32,64
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from chancezero import AlphaZero

TILES = 25  # the exponents that a cell can hold; 0 is empty


class Transformer(nn.Module):
    """A token a cell. `widths` are the tokens' own, then that of each layer's feed-forward part."""

    def __init__(self, inputs: int, outputs: int, widths: list[int], heads: int = 2) -> None:
        super().__init__()
        width, *layers = widths
        self.tiles = nn.Embedding(TILES, width)
        self.places = nn.Parameter(torch.randn(inputs, width))
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(width, heads, each, 0, batch_first=True, norm_first=True)
                for each in layers
            )
        )
        self.outputs = nn.Linear(inputs * width, outputs)
        self.empty_cells = nn.Linear(width, 1)

    def forward(self, cells: Tensor) -> dict[str, Tensor]:
        tokens = self.layers(self.tiles(cells) + self.places)
        return {
            "outputs": self.outputs(tokens.flatten(1)) / len(self.places),
            "empty_cells": self.empty_cells(tokens.mean(1)).squeeze(1),
        }


class CountingCells(AlphaZero):
    """Trains the extra head too. Add algorithm.name=transformer:CountingCells."""

    def loss(self, net, batch):
        loss, metrics = super().loss(net, batch)
        empty = (net.inputs == 0).float().mean(1)
        error = functional.mse_loss(net.heads["empty_cells"], empty)
        return loss + 0.001 * error, {**metrics, "empty_cells_loss": error.detach()}
