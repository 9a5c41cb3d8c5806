"""The passes of a net that evaluators run. Each takes columns that padding may have lengthened, and
gives float32 with a row for each of theirs. A CUDA graph can capture each."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

from chancezero.nets.base import Net
from chancezero.nets.conv.module import Conv

Columns: TypeAlias = dict[str, Tensor]
Pass: TypeAlias = Callable[..., Tensor]


def value_moves(net: Net, columns: Columns) -> Tensor:
    """[moves, 2]: q and the logit of the prior, for the columns of `pack_moves`."""
    return _q_and_logits(net, *net.unpack_moves(columns))


def distribute_moves(net: Net, columns: Columns) -> Tensor:
    """[moves, quantiles + guesses], for the columns of `pack_moves`. In full precision, since these
    are learned from."""
    inputs, rewards = net.unpack_moves(columns)
    _, quantiles, guesses = net.distribution(inputs)
    quantiles = quantiles.sort().values + rewards[:, None]
    return quantiles if guesses is None else torch.cat([quantiles, guesses], 1)


def value_all_moves(net: Net, columns: Columns, capacity: int) -> Tensor:
    """[states, 2, actions]: q and the prior. The net values the first `capacity` legal moves, which
    must include all those of the states before the padding."""
    assert net.encoder is not None
    states = columns["states"]
    legal = net.encoder.legal(states)
    counts = legal.flatten().cumsum(0)  # of the legal moves up to each place
    numbers = torch.arange(1, capacity + 1, device=states.device)
    places = torch.searchsorted(counts, numbers).clamp(max=legal.numel() - 1)
    actions = legal.shape[1]
    outputs = _q_and_logits(net, *net.encoder(states[places // actions], places % actions))

    q, logits = outputs[(counts - 1).clamp(0, capacity - 1).view_as(legal)].unbind(2)
    # A state with no legal move has a softmax of NaN.
    prior = logits.where(legal, -torch.inf).softmax(1)
    return torch.stack([q, prior], 1).where(legal[:, None], 0)


def value_states(net: Conv, columns: Columns) -> Tensor:
    """[states, 2, actions]: q and the prior, for the columns of `pack_states`."""
    inputs = net.unpack_states(columns)
    with net.half_precision():
        return net.answers(inputs)


def _q_and_logits(net: Net, inputs: Tensor, rewards: Tensor) -> Tensor:
    with net.half_precision():
        values, logits = net(inputs)
    q = net.q(values, rewards)
    return torch.stack([q, logits + net.sharpness * q], 1)
