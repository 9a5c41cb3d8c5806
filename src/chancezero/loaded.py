"""A model made ready to play in this process. Internal."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial

from chancezero import _engine
from chancezero.arrays import Evaluator, Flags, Floats, States
from chancezero.exact.model import ExactModel
from chancezero.functions import function_evaluator
from chancezero.models import BuiltinModel, FunctionModel, Model, NetModel
from chancezero.nets.evaluators import NetEvaluator
from chancezero.nets.native import native_model
from chancezero.nets.native_quantiles import NativeQuantiles
from chancezero.ntuple.model import TableModel

# States a call, to keep each kind of model busy.
_NATIVE_BATCH = 32
_PYTHON_BATCH = 256
_GPU_BATCH = 1024
_TORCH_MOVES = 256  # the one shape of a PyTorch net's batches on a CPU
_TORCH_STATES = 16  # and of a net that values states: its rows are dear, and few fill a core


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
        return game.python_model(self._torch_evaluator(model))

    def warm_up(self) -> None:
        """Loads now what would be loaded on first use."""
        _ = self.engine
        if isinstance(self.model, NetModel) and self.model.net.quantiles:
            _ = self._quantiles

    def quantiles(self, states: States, wanted: Flags | None = None) -> Floats:
        """[states, actions, quantiles] of the points to come. Only if its traits have quantiles."""
        return self._quantiles(states, wanted)

    @cached_property
    def _quantiles(self) -> Callable[[States, Flags | None], Floats]:
        assert isinstance(self.model, NetModel)
        if self.native:
            return NativeQuantiles(self._game, self.model.net, self.model.weights)
        from chancezero.nets.modules import load_weights, make_net

        net = make_net(self._game, self.model.net)
        load_weights(net, self.model.weights)
        return partial(net.to("cuda" if self._gpu else "cpu").move_quantiles, rows=_TORCH_MOVES)

    def _torch_evaluator(self, model: NetModel) -> Evaluator:
        from chancezero.nets.cuda_evaluator import CudaEvaluator
        from chancezero.nets.torch_evaluators import PaddedEvaluator, StateEvaluator

        # One padded size, so that the same kernels run however many games are left.
        evaluator: NetEvaluator
        if self._gpu:
            evaluator = CudaEvaluator(self._game, model.net, _GPU_BATCH)
        elif model.net.of_states:
            bfloat16 = _engine.has_bfloat16()
            evaluator = StateEvaluator(
                self._game, model.net, bfloat16=bfloat16, states=_TORCH_STATES
            )
        else:
            evaluator = PaddedEvaluator(self._game, model.net, _TORCH_MOVES)
        evaluator.load(model.weights)
        return evaluator
