"""A trained net as a model."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Self

from chancezero import _engine
from chancezero.arrays import Weights
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.models.base import TrainedModel
from chancezero.nets.config import NetConfig, check_weights
from chancezero.nets.evaluators import NativeEvaluator, NetEvaluator, native_model
from chancezero.rules import Rules, Variant
from chancezero.tensor_files import Tensors
from chancezero.traits import Traits

if TYPE_CHECKING:
    from torch import nn

# The one size of a PyTorch net's passes, so that the same kernels run however many games are left.
_GPU_MOVES = 4096
_GPU_STATES = 1024  # if the net values states
_TORCH_MOVES = 256  # on a CPU
_TORCH_STATES = 16  # its rows are dear, and few fill a core


def net_traits(net: NetConfig) -> Traits:
    if net.quantile_outputs:
        return Traits("a quantile net", quantiles=net.quantiles)
    if net.of_states:
        return Traits(f"a {net.name} net", policy=True, of_states=True)
    return Traits(
        "an AlphaZero net",
        horizon=net.horizon or 0,
        bootstrapped=True,
        policy=True,
        quantiles=net.quantiles,
    )


@dataclass(frozen=True)
class NetModel(TrainedModel):
    game: str
    net: NetConfig
    weights: Weights = field(repr=False)
    training: dict[str, Any] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)

    @property
    def traits(self) -> Traits:
        return net_traits(self.net)

    @property
    def native(self) -> bool:
        return self.net.native

    @property
    def net_size(self) -> int:
        return sum(each.size for each in self.weights.values())

    def load(self, game: _engine.Game) -> _engine.Model:
        return native_model(game, self.net, self.weights)

    def evaluator(self, game: _engine.Game, *, gpu: bool) -> NetEvaluator:
        in_engine = self.native and not gpu
        evaluator = NativeEvaluator(game, self.net) if in_engine else self._in_torch(game, gpu)
        evaluator.load(self.weights)
        return evaluator

    def _in_torch(self, game: _engine.Game, gpu: bool) -> NetEvaluator:
        from chancezero.nets.cuda_evaluator import CudaEvaluator
        from chancezero.nets.torch_evaluators import TorchEvaluator

        net = self.net
        if gpu:
            return CudaEvaluator(game, net, [_GPU_STATES if net.of_states else _GPU_MOVES])
        if net.of_states:
            return TorchEvaluator(game, net, [_TORCH_STATES], bfloat16=_engine.has_bfloat16())
        return TorchEvaluator(game, net, [_TORCH_MOVES])

    def to_torch(self, game: _engine.Game) -> nn.Module:
        from chancezero.nets.export import to_torch

        return to_torch(game, self.net, self.weights)

    def description(self) -> dict[str, Any]:
        kind = "quantile" if self.net.quantile_outputs else "policy-value"
        return {"kind": kind, "net": asdict(self.net)}

    def _identity(self) -> dict[str, Any]:
        defaults, always = asdict(NetConfig()), ("name", "widths", "quantiles")
        return {k: v for k, v in asdict(self.net).items() if k in always or v != defaults[k]}

    def tensors(self) -> Tensors:
        return self.weights

    @classmethod
    def from_file(cls, metadata: dict[str, Any], tensors: Tensors) -> Self:
        net, rules = NetConfig(**metadata["net"]), Rules(**metadata["rules"])
        check_weights(engine_game(Variant(metadata["game"], rules)), net, tensors)
        return cls(metadata["game"], net, tensors, metadata["training"], rules)

    def allow_import(self, name: str | None) -> None:
        own = self.net.name
        if name not in (None, own):
            raise UsageError(f"its net is {own}, not {name}. Change net.name.")
        if not self.net.imported:
            return
        if name is None:
            raise UsageError(
                f"its net is {own}, and a model file alone never makes chancezero import code. "
                f"If you trust that module, add net.name={own}."
            )
        from chancezero.nets.modules import load_weights, make_net

        load_weights(make_net(engine_game(self.game), self.net), self.weights)
