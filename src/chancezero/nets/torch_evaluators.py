"""Running a net through PyTorch, on a CPU."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray

from chancezero import _engine
from chancezero.arrays import Actions, Floats, States, Values, Weights, move_table, one_hot, softmax
from chancezero.nets.config import CLAIMS, NetConfig
from chancezero.nets.conv import Conv
from chancezero.nets.modules import load_weights, make_net

Features = NDArray[np.int16]  # a row a move

_STATES_PER_PASS = 512  # more would leave the cache, and be no faster


class TorchEvaluator:
    def __init__(self, game: _engine.Game, net: NetConfig, *, bfloat16: bool) -> None:
        self._game = game
        self._net = make_net(game, net).eval().requires_grad_(False)
        self._bfloat16 = bfloat16

    def load(self, weights: Weights) -> None:
        load_weights(self._net, weights)

    def __call__(self, states: States) -> Values:
        features, rewards, places = self._net.encode(states)
        values, logits = self._outputs(features) if len(features) else (rewards, rewards)
        shape, q = (len(states), len(self._game.action_names)), rewards + values
        logits = move_table(shape, places, logits + self._net.sharpness * q, -np.inf)
        return move_table(shape, places, q), softmax(logits)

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

    def _outputs(self, features: Features) -> Floats:
        """[2, moves]: the values and the logits."""
        with torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16):
            return torch.stack(self._net(torch.from_numpy(features))).numpy()


class PaddedEvaluator(TorchEvaluator):
    """Runs the net on one number of moves only, so that a move's values do not depend on others."""

    def __init__(self, game: _engine.Game, net: NetConfig, moves: int) -> None:
        super().__init__(game, net, bfloat16=False)
        self._moves = moves

    def _outputs(self, features: Features) -> Floats:
        padded = np.pad(features, ((0, -len(features) % self._moves), (0, 0)))
        passes = map(super()._outputs, np.split(padded, len(padded) // self._moves))
        return np.hstack(list(passes))[:, : len(features)]


class StateEvaluator:
    """For a net that values states. With `states`, every pass is padded to just that many, so that
    a state's values do not depend on its batch."""

    def __init__(
        self, game: _engine.Game, net: NetConfig, *, bfloat16: bool, states: int | None = None
    ) -> None:
        self._net = Conv(game, net).eval().requires_grad_(False)
        if bfloat16:  # once for each `load`, where autocast would convert them for each pass
            self._net.trunk.bfloat16()
        self._states = states

    def load(self, weights: Weights) -> None:
        load_weights(self._net, weights)

    def __call__(self, states: States) -> Values:
        inputs = self._net.encode_states(states)
        inputs = np.pad(inputs, ((0, -len(inputs) % (self._states or 1)), (0, 0)))
        passes = torch.split(torch.from_numpy(inputs), self._states or _STATES_PER_PASS)
        # A pass is so short that on a busy machine threads would mostly wait for each other.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            answers = torch.cat([self._net.answers(part) for part in passes]).numpy()[: len(states)]
        finally:
            torch.set_num_threads(threads)
        return answers[:, 0].copy(), answers[:, 1].copy()
