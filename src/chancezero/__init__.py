"""Self-play training and evaluation for single-player games of chance.

The names in `__all__` are the public interface. Every submodule is internal.
"""

import importlib
from typing import TYPE_CHECKING

from chancezero.errors import RunError, UsageError
from chancezero.games import make_game

if TYPE_CHECKING:
    from chancezero.functions import Afterstates
    from chancezero.launch.api import evaluate, train
    from chancezero.learner.algorithm import Algorithm
    from chancezero.learner.alphazero import AlphaZero
    from chancezero.learner.quantile import Quantile

__all__ = [
    "Afterstates",
    "Algorithm",
    "AlphaZero",
    "Quantile",
    "RunError",
    "UsageError",
    "evaluate",
    "make_game",
    "train",
]

# Imported on first use, so that actors and quick commands do not pay for what these import.
_MODULES = {
    "Afterstates": "functions",
    "Algorithm": "learner.algorithm",
    "AlphaZero": "learner.alphazero",
    "Quantile": "learner.quantile",
    "evaluate": "launch.api",
    "train": "launch.api",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'chancezero' has no attribute {name!r}")
    return getattr(importlib.import_module(f"chancezero.{_MODULES[name]}"), name)
