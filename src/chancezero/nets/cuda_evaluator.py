"""Running a net on a GPU. The host only encodes the moves; one CUDA graph does the rest."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from chancezero import _engine
from chancezero.arrays import Actions, Floats, States, Values, Weights, one_hot
from chancezero.nets.config import CLAIMS, NetConfig
from chancezero.nets.conv import Conv
from chancezero.nets.cuda_graphs import Recorder, new_stream, padded_count
from chancezero.nets.modules import load_weights, make_net

_MOST_MOVES = 65536  # of one pass


class CudaEvaluator:
    """Has a stream of its own, so that several overlap. With `states`, every pass has room for just
    that many, and a state's values do not depend on its batch."""

    def __init__(self, game: _engine.Game, net: NetConfig, states: int | None = None) -> None:
        self._actions = len(game.action_names)
        self._one_size = states is not None
        self._most_states = states or _MOST_MOVES // self._actions
        self._stream = new_stream()
        self._recorder = Recorder()
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, torch.Tensor]] = {}
        with torch.cuda.stream(self._stream):
            self._net = make_net(game, net).to("cuda").eval().requires_grad_(False)

        rows = self._most_states * (1 if net.of_states else self._actions)
        empty = map(torch.from_numpy, self._encode(np.zeros((0, len(game.start(0))), np.uint8)))
        # The columns of `_encode`; then q and the prior of the states.
        self._columns = [each.new_zeros(rows, *each.shape[1:]).pin_memory() for each in empty]
        self._values = torch.zeros(self._most_states, 2, self._actions, pin_memory=True)

    def load(self, weights: Weights) -> None:
        with torch.cuda.stream(self._stream):
            load_weights(self._net, weights)
        self._stream.synchronize()

    def __call__(self, states: States) -> Values:
        q, prior = np.empty((2, len(states), self._actions), np.float32)
        with torch.cuda.stream(self._stream):
            for first in range(0, len(states), self._most_states):
                part = slice(first, first + self._most_states)
                q[part], prior[part] = self._pass(states[part]).swapaxes(0, 1)
        return q, prior

    def move_values(self, states: States, actions: Actions) -> Floats:
        wanted = one_hot(actions, len(self._net.game.action_names))
        return self._net.move_values(states, wanted)[wanted]

    def move_distributions(self, states: States, actions: Actions) -> tuple[Floats, Floats]:
        wanted = one_hot(actions, len(self._net.game.action_names))
        guesses = self._net.guesses(self._net.encode(states, wanted)[0])
        quantiles = self._net.move_quantiles(states, wanted)[wanted]
        if guesses is None:
            return quantiles, quantiles[:, :0]
        return quantiles, guesses.reshape(len(states), self._net.game.tokens * CLAIMS)

    def _encode(self, states: States) -> tuple[NDArray[Any], ...]:
        """The inputs, rewards and places of the moves, or only the inputs of the states."""
        if isinstance(self._net, Conv):
            return (self._net.encode_states(states),)
        return self._net.encode(states)

    def _pass(self, states: States) -> Floats:
        """[states, 2, actions], valid until the next pass."""
        columns = self._encode(states)
        count, size = len(columns[0]), len(self._columns[0])
        if not self._one_size:
            size = min(size, padded_count(max(count, len(states))))
        buffers = [each.numpy() for each in self._columns]
        for buffer, column in zip(buffers, columns, strict=True):
            buffer[:count] = column
        # The padding keeps an earlier batch's inputs, and its values go to a row that no state has.
        if not isinstance(self._net, Conv):
            buffers[-1][count:size] = size * self._actions

        if size not in self._graphs:
            self._run(size)
            self._graphs[size] = self._recorder.record(partial(self._run, size))
        graph, values = self._graphs[size]
        graph.replay()
        self._values[: len(states)].copy_(values[: len(states)])  # waits for the device
        return self._values.numpy()[: len(states)]

    def _run(self, size: int) -> torch.Tensor:
        inputs, *rest = (each[:size].cuda(non_blocking=True) for each in self._columns)
        with self._net.half_precision():
            if isinstance(self._net, Conv):
                return self._net.answers(inputs)
            values, logits = self._net(inputs)
        rewards, places = rest
        q: torch.Tensor = rewards + values

        def table(of_moves: torch.Tensor, others: float) -> torch.Tensor:
            flat = q.new_full(((size + 1) * self._actions,), others)
            return flat.index_copy_(0, places, of_moves).view(size + 1, -1)

        # A state with no legal move has a softmax of NaN.
        prior = table(logits + self._net.sharpness * q, -np.inf).softmax(1).nan_to_num_()
        return torch.stack([table(q, 0), prior], 1)
