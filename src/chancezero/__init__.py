"""Self-play training and evaluation for single-player games of chance.

The names in `__all__` are the public interface. Every submodule is internal.
"""

import importlib
from typing import TYPE_CHECKING

from chancezero.errors import RunError, UsageError
from chancezero.games import Game, make_game

if TYPE_CHECKING:
    from chancezero.evaluation.notebook import Agent, load_model, play
    from chancezero.functions import Afterstates
    from chancezero.games.contract import check_game
    from chancezero.launch.api import evaluate, train
    from chancezero.learner.algorithm import Algorithm
    from chancezero.learner.alphazero import AlphaZero
    from chancezero.learner.quantile import Quantile
    from chancezero.searches.base import Search
    from chancezero.searches.nodes import Decision, Nodes

__all__ = [
    "Afterstates",
    "Agent",
    "Algorithm",
    "AlphaZero",
    "Decision",
    "Game",
    "Nodes",
    "Quantile",
    "RunError",
    "Search",
    "UsageError",
    "check_game",
    "evaluate",
    "load_model",
    "make_game",
    "play",
    "train",
]

# Imported on first use, so that actors and quick commands do not pay for what these import.
_MODULES = {
    "Afterstates": "functions",
    "Agent": "evaluation.notebook",
    "Algorithm": "learner.algorithm",
    "AlphaZero": "learner.alphazero",
    "Quantile": "learner.quantile",
    "check_game": "games.contract",
    "Decision": "searches.nodes",
    "Nodes": "searches.nodes",
    "Search": "searches.base",
    "evaluate": "launch.api",
    "load_model": "evaluation.notebook",
    "play": "evaluation.notebook",
    "train": "launch.api",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'chancezero' has no attribute {name!r}")
    return getattr(importlib.import_module(f"chancezero.{_MODULES[name]}"), name)
