"""Running a net through PyTorch, in passes of bounded size."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from chancezero import _engine
from chancezero.arrays import (
    Actions,
    Floats,
    Rows,
    States,
    Values,
    Weights,
    move_table,
    row_count,
    select,
    softmax,
)
from chancezero.nets import passes
from chancezero.nets.config import NetConfig
from chancezero.nets.conv.module import Conv
from chancezero.nets.modules import load_weights, make_net

_MOVES_PER_PASS = 16384  # bounds its memory
_STATES_PER_PASS = 512  # of a net that values states: more would leave the cache, and be no faster


class TorchEvaluator:
    """Runs each pass as it comes, on a CPU.

    A pass is padded to one of `sizes`, which ascend. With one size only, the same kernels always
    run, so a state's values do not depend on its batch. By default nothing is padded.
    """

    def __init__(
        self,
        game: _engine.Game,
        net: NetConfig,
        sizes: Sequence[int] = (),
        *,
        bfloat16: bool = False,
    ) -> None:
        self.net = make_net(game, net).eval().requires_grad_(False)
        self._actions = len(game.action_names)
        self._sizes = sizes or range(1 + (_STATES_PER_PASS if net.of_states else _MOVES_PER_PASS))
        if bfloat16:
            self.net.use_bfloat16()

    def load(self, weights: Weights) -> None:
        load_weights(self.net, weights)

    def __call__(self, states: States) -> Values:
        if isinstance(self.net, Conv):
            with _one_thread():
                answers = self._in_passes(passes.value_states, self.net.pack_states(states))
        elif self.net.uses_encoder:
            answers = self._encoded_on_device(states)
        else:
            return self._encoded_on_host(states)
        return answers[:, 0].copy(), answers[:, 1].copy()

    def move_values(self, states: States, actions: Actions) -> Floats:
        return self._in_passes(passes.value_moves, self.net.pack_moves(states, actions))[:, 0]

    def move_distributions(self, states: States, actions: Actions) -> tuple[Floats, Floats]:
        both = self._in_passes(passes.distribute_moves, self.net.pack_moves(states, actions))
        quantiles, guesses = np.hsplit(both, [self.net.config.quantile_outputs])
        return quantiles, guesses

    def _encoded_on_host(self, states: States) -> Values:
        inputs, rewards, places = self.net.encode(states)
        q, logits = self._in_passes(passes.value_moves, {"inputs": inputs, "rewards": rewards}).T
        shape = (len(states), self._actions)
        return move_table(shape, places, q), softmax(move_table(shape, places, logits, -np.inf))

    def _encoded_on_device(self, states: States) -> Floats:
        assert self.net.encoder is not None
        moves, largest = self.net.encoder.most_moves(states), self._sizes[-1]
        answers = np.empty((len(states), 2, self._actions), np.float32)
        step = largest // int(moves.max(initial=1))
        for first in range(0, len(states), step):
            part = slice(first, first + step)
            # A state's row costs far less than a move's, so powers of two will do.
            rows = self._padded(min(1 << (len(moves[part]) - 1).bit_length(), largest))
            capacity = self._padded(int(moves[part].sum()))
            answers[part] = self._run(
                passes.value_all_moves, {"states": states[part]}, rows, capacity
            )
        return answers

    def _in_passes(self, work: passes.Pass, columns: Rows) -> Floats:
        """With no rows, a pass of padding gives the result its shape."""
        step, results = self._sizes[-1], []
        for first in range(0, row_count(columns) or 1, step):
            part = select(columns, slice(first, first + step))
            results.append(self._run(work, part, self._padded(row_count(part) or 1)))
        return np.concatenate(results)

    def _padded(self, rows: int) -> int:
        return self._sizes[bisect_left(self._sizes, rows)]

    def _run(self, work: passes.Pass, columns: Rows, rows: int, *arguments: int) -> Floats:
        """The result for the columns, from a pass that pads them to `rows`."""
        result = work(self.net, padded_tensors(columns, rows), *arguments)
        return result.numpy()[: row_count(columns)]


@contextmanager
def _one_thread() -> Iterator[None]:
    """A conv net's pass is so short that on a busy machine threads would wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def padded_tensors(columns: Rows, rows: int) -> passes.Columns:
    """Copies, lengthened with zeros."""
    padded = {}
    for name, column in columns.items():
        array = np.zeros((rows, *column.shape[1:]), column.dtype)
        array[: len(column)] = column
        padded[name] = torch.from_numpy(array)
    return padded
