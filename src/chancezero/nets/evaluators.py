"""Running a net on batches of states, by the fastest means that the hardware has."""

from __future__ import annotations

import threading
import time
from typing import Literal, Protocol, TypeAlias, cast

import numpy as np

from chancezero import _engine
from chancezero.arrays import Actions, Floats, MoveEvaluator, States, Values, Weights, one_hot
from chancezero.nets.architecture import NativeArchitecture
from chancezero.nets.config import NetConfig

Backend: TypeAlias = Literal["native", "int16", "float32", "bfloat16", "cuda"]

# Below this, most of the work is the first layer, of which the kernels skip over nine tenths.
_DENSE_WIDTH = 128
_SCALE_LOCK = threading.Lock()
_MOVES_PER_PASS = 256  # of quantiles, so that a pass stays in cache


class NetEvaluator(MoveEvaluator, Protocol):
    """For one thread at a time, and only after a `load`."""

    def load(self, weights: Weights) -> None: ...
    def __call__(self, states: States) -> Values: ...


class NativeEvaluator:
    """Only for a net that is `native`."""

    def __init__(self, game: _engine.Game, net: NetConfig, *, rounded: bool = False) -> None:
        self._game, self._rounded = game, rounded
        self._architecture = cast("NativeArchitecture", net.architecture(game))

    def load(self, weights: Weights) -> None:
        self._weights = weights
        with _SCALE_LOCK:  # the engine's model takes its scale from the game, which others share
            games_own, self._game.value_scale = (
                self._game.value_scale,
                self._architecture.value_scale,
            )
            try:
                self.model = self._architecture.engine_model(weights, self._rounded)
            finally:
                self._game.value_scale = games_own

    def __call__(self, states: States) -> Values:
        return self.model(states)

    def move_values(self, states: States, actions: Actions) -> Floats:
        q, _ = self.model(states, one_hot(actions, len(self._game.action_names)))
        return q[np.arange(len(actions)), actions]

    def move_distributions(self, states: States, actions: Actions) -> tuple[Floats, Floats]:
        architecture, wanted = self._architecture, one_hot(actions, len(self._game.action_names))
        inputs, rewards, _ = architecture.encode(states, wanted)
        parts = np.split(inputs, range(_MOVES_PER_PASS, len(inputs), _MOVES_PER_PASS))
        found = [architecture.distribution(self._weights, part) for part in parts]
        values, offsets, guesses = map(np.concatenate, zip(*found, strict=True))
        centred = np.sort(offsets - offsets.mean(1, keepdims=True))
        return centred + (values + rewards)[:, None], guesses


def native_model(game: _engine.Game, net: NetConfig, weights: Weights) -> _engine.Model:
    evaluator = NativeEvaluator(game, net)
    evaluator.load(weights)
    return evaluator.model


def make_evaluator(game: _engine.Game, net: NetConfig, backend: Backend) -> NetEvaluator:
    if backend in ("native", "int16"):
        return NativeEvaluator(game, net, rounded=backend == "int16")
    # Imported late: PyTorch costs a process seconds and 200 MB.
    from chancezero.nets.cuda_evaluator import CudaEvaluator
    from chancezero.nets.torch_evaluators import TorchEvaluator

    if backend == "cuda":
        return CudaEvaluator(game, net)
    return TorchEvaluator(game, net, bfloat16=backend == "bfloat16")


def fastest_cpu_backend(game: _engine.Game, net: NetConfig) -> Backend:
    """Where the CPU has bfloat16, a wide net races it against the native kernels."""
    if not net.native:
        return "bfloat16" if _engine.has_bfloat16() and not net.imported else "float32"
    # In points, good moves can lie closer together than the integers could tell.
    in_engine: Backend = "int16" if net.horizon else "native"
    if not _engine.has_bfloat16() or max(net.widths[1:], default=0) < _DENSE_WIDTH:
        return in_engine
    runner = game.runner(_engine.SearchOptions(), seed=0, slots=2048)
    runner.run(game.score_model(), 50)
    states, normal = runner.ask(), np.random.default_rng(0).standard_normal
    weights = {
        name: normal(shape, np.float32) / np.float32(shape[0] ** 0.5)
        for name, shape in net.architecture(game).shapes().items()
    }

    def seconds(backend: Backend) -> float:
        evaluator = make_evaluator(game, net, backend)
        evaluator.load(weights)
        times = []
        for _ in range(5):
            start = time.perf_counter()
            evaluator(states)
            times.append(time.perf_counter() - start)
        return min(times)

    return in_engine if seconds(in_engine) <= seconds("bfloat16") else "bfloat16"
