"""Device encoders: a game's moves and a net's inputs in PyTorch, so that only packed states travel
to a GPU. Importing this module does not import PyTorch."""

from __future__ import annotations

import importlib
from typing import Any

from chancezero import _engine
from chancezero.nets.config import NetConfig

# By game: the module whose `make_encoder` serves every net that suits the game.
_MODULES = {
    "2048": "twenty48",
    "2048-3x3": "twenty48",
    "2048-2x2": "twenty48",
    "take-it-easy": "take_it_easy",
}


def has_device_encoder(game: _engine.Game) -> bool:
    """Without one, the host encodes each move, and that bounds what a GPU can do."""
    return game.name in _MODULES


def device_encoder(game: _engine.Game, net: NetConfig) -> Any:
    """A `base.Encoder`, or None."""
    if not has_device_encoder(game):
        return None
    return importlib.import_module(f"{__name__}.{_MODULES[game.name]}").make_encoder(game, net)
