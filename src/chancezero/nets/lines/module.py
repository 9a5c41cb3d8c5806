"""The `lines` net in PyTorch."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from chancezero import _engine
from chancezero.nets.base import (
    Distribution,
    Net,
    affine,
    around,
    embedding_sums,
    full_precision,
    new_layer,
)
from chancezero.nets.lines import (
    BOARD_SHARE,
    CLAIMS,
    EMBEDDING_GAIN,
    GUESS_GAIN,
    LINE_UNIT,
    LINK_SHARE,
    SPREAD_WIDTH,
    LinesArchitecture,
)

_BLANK_COPIES = 256


class Lines(Net):
    """cpp_engine/nets/lines_model.hpp is the same `forward` without PyTorch."""

    def __init__(self, architecture: LinesArchitecture) -> None:
        super().__init__(architecture)
        game, config = self.game, self.config
        width, blocks = config.widths[0], range(len(config.widths) - 1)
        self.embedding = nn.Parameter(torch.randn(game.token_rows, width) * 0.01)
        self.token_layers = nn.ParameterList(new_layer(2 * width, width, 0.5) for _ in blocks)
        self.board_layers = nn.ParameterList(new_layer(width, width, 0.5) for _ in blocks)
        self.claim_head = new_layer(width, 2 * CLAIMS, gain=0.1)  # chances, then guesses
        self.policy_head = new_layer(width, 1, gain=0)
        if config.quantile_outputs:
            hidden = new_layer(width + 2 * game.tokens, SPREAD_WIDTH)
            self.spread = nn.ParameterList(
                [hidden, new_layer(SPREAD_WIDTH, config.quantile_outputs, 0)]
            )
        with torch.no_grad():
            self.claim_head[-1, :CLAIMS] = -1.5  # most claims fail

    def hidden_matrices(self) -> list[nn.Parameter]:
        return [*self.token_layers, *self.board_layers]

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        hidden, points, live = self._tokens(inputs)
        with full_precision(inputs.device.type):
            chances = self._per_token(hidden, self.claim_head)[..., :CLAIMS].sigmoid()
            logits = self._per_token(hidden.detach(), self.policy_head) * live
            return (points * chances).sum((1, 2)), logits.sum((1, 2))

    def distribution(self, inputs: Tensor) -> Distribution:
        hidden, points, live = self._tokens(inputs)
        chances = self._per_token(hidden, self.claim_head[:, :CLAIMS]).sigmoid()
        values = (points * chances).sum((1, 2))

        with torch.no_grad():
            means = (points * chances).sum(2)
            variances = (points.square() * chances * (1 - chances)).sum(2)
            lines = torch.cat([means, variances.sqrt()], 1) / (LINE_UNIT * self.value_scale)
            summary = torch.cat([(hidden * live).sum(1) * BOARD_SHARE, lines], 1)
            # The deviation if all claims were independent. It is 0 once nothing can pay.
            unit = variances.sum(1, keepdim=True).sqrt()
        offsets = affine(functional.relu(affine(summary, self.spread[0])), self.spread[1]) * unit
        return Distribution(values, around(values, offsets), self._guesses(hidden, live))

    def _guesses(self, hidden: Tensor, live: Tensor) -> Tensor:
        scores = self._per_token(hidden, self.claim_head[:, CLAIMS:])
        return (GUESS_GAIN * scores * live).flatten(1)

    def _tokens(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each is [moves, tokens, n]: the last block's output, the claims' points, and 1 for a
        live token. The others take no part in a live one's output."""
        count = self.game.tokens
        tokens = inputs.view(inputs.shape[0], count, -1)
        features, points, links = tokens.tensor_split([-CLAIMS - 1, -1], 2)
        live = points.any(2, keepdim=True).float()
        linked = (links >> torch.arange(count, dtype=links.dtype, device=links.device)) & 1
        to_token, to_board = linked * LINK_SHARE, live.mT * BOARD_SHARE

        hidden = self._embedded(features.flatten(0, 1)).view(inputs.shape[0], count, -1)
        for token_layer, board_layer in zip(self.token_layers, self.board_layers, strict=True):
            own = self._per_token(torch.cat([hidden, to_token @ hidden], 2), token_layer)
            update = own + self._per_token(to_board @ hidden, board_layer)
            hidden = hidden + functional.leaky_relu(update, _engine.LEAK)
        return hidden.float(), points.float(), live

    def _embedded(self, features: Tensor) -> Tensor:
        if self.uses_kernels(features):
            sums: Tensor = _Embed.apply(self.embedding, features)  # type: ignore[no-untyped-call]
        elif self.training and self.embedding.requires_grad:
            sums = embedding_sums(*_spread_blanks(features, self.embedding))
        else:
            sums = embedding_sums(features, self.embedding)
        return EMBEDDING_GAIN * sums

    @staticmethod
    def _per_token(tokens: Tensor, layer: Tensor) -> Tensor:
        return affine(tokens.flatten(0, 1), layer).view(*tokens.shape[:2], -1)


def _spread_blanks(features: Tensor, table: Tensor) -> tuple[Tensor, Tensor]:
    """The same sums, with the uses of row 0 shared among copies of it. Most features are that row,
    and a GPU adds up the gradient of one row serially."""
    copies = len(table) + torch.arange(len(features), device=features.device) % _BLANK_COPIES
    table = torch.cat([table, table[:1].expand(_BLANK_COPIES, -1)])
    return features.where(features != 0, copies[:, None]), table


class _Embed(torch.autograd.Function):
    """Sums of embeddings through the engine's kernels, whose backward pass needs no sort."""

    @staticmethod
    def forward(context: Any, table: Tensor, features: Tensor) -> Tensor:
        context.arguments = table.detach().numpy(), features.contiguous().numpy()
        return torch.from_numpy(_engine.embed(*context.arguments))

    @staticmethod
    def backward(context: Any, *gradient: Tensor) -> tuple[Tensor, None]:
        table, features = context.arguments
        return torch.from_numpy(_engine.embed_backward(table, features, gradient[0].numpy())), None
