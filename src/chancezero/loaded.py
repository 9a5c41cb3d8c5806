"""A model made ready to play in this process. Internal."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from chancezero import _engine
from chancezero.arrays import Flags, Floats, States
from chancezero.exact.model import ExactModel
from chancezero.functions import function_evaluator
from chancezero.models import BuiltinModel, FunctionModel, Model, NetModel
from chancezero.nets.config import NetConfig
from chancezero.nets.evaluators import NativeEvaluator, NetEvaluator
from chancezero.nets.native import native_model
from chancezero.ntuple.model import TableModel

# States a call, to keep each kind of model busy.
_NATIVE_BATCH = 32
_PYTHON_BATCH = 256
_GPU_BATCH = 1024

# The one size of a PyTorch net's passes, so that the same kernels run however many games are left.
_GPU_MOVES = 4096
_TORCH_MOVES = 256  # on a CPU
_TORCH_STATES = 16  # if the net values states: its rows are dear, and few fill a core


def games_to_fill(model: Model, *, gpu: bool = False) -> int:
    """Fewer games at once would leave the model's calls mostly overhead."""
    return _GPU_BATCH if gpu else _PYTHON_BATCH if _in_python(model) else 1


def _in_python(model: Model) -> bool:
    return isinstance(model, FunctionModel) or (
        isinstance(model, NetModel) and not model.net.native
    )


class LoadedModel:
    def __init__(self, game: _engine.Game, model: Model, *, gpu: bool = False) -> None:
        self.model = model
        self.batch = max(_NATIVE_BATCH, games_to_fill(model, gpu=gpu))
        self.native = not gpu and not _in_python(model)  # otherwise every call is dear
        self._game = game
        self._gpu = gpu

    @cached_property
    def engine(self) -> _engine.Model:
        game, model = self._game, self.model
        if isinstance(model, BuiltinModel | ExactModel | TableModel):
            return model.load(game)
        if isinstance(model, FunctionModel):
            return game.python_model(function_evaluator(game, model.function))
        if self.native:
            return native_model(game, model.net, model.weights)
        return game.python_model(self._evaluator)

    def warm_up(self) -> None:
        """Loads now what would be loaded on first use."""
        _ = self.engine
        if isinstance(self.model, NetModel) and self.model.net.quantiles:
            _ = self._evaluator

    def quantiles(self, states: States, wanted: Flags | None = None) -> Floats:
        """[states, actions, quantiles] of the points to come. Only if its traits have quantiles."""
        legal = self._game.legal_moves(states)
        rows, actions = np.nonzero(legal if wanted is None else legal & wanted)
        found, _ = self._evaluator.move_distributions(states[rows], actions.astype(np.uint8))
        quantiles = np.zeros((*legal.shape, found.shape[1]), np.float32)
        quantiles[rows, actions] = found
        return quantiles

    @cached_property
    def _evaluator(self) -> NetEvaluator:
        assert isinstance(self.model, NetModel)
        net = self.model.net
        evaluator = NativeEvaluator(self._game, net) if self.native else self._torch_evaluator(net)
        evaluator.load(self.model.weights)
        return evaluator

    def _torch_evaluator(self, net: NetConfig) -> NetEvaluator:
        from chancezero.nets.cuda_evaluator import CudaEvaluator
        from chancezero.nets.torch_evaluators import TorchEvaluator

        if self._gpu:
            return CudaEvaluator(self._game, net, [_GPU_BATCH if net.of_states else _GPU_MOVES])
        if net.of_states:
            return TorchEvaluator(self._game, net, [_TORCH_STATES], bfloat16=_engine.has_bfloat16())
        return TorchEvaluator(self._game, net, [_TORCH_MOVES])
