"""Device encoders: a game's moves and a net's inputs in PyTorch, so that only packed states travel
to a GPU. This module does not import PyTorch."""

from __future__ import annotations

from chancezero import _engine
from chancezero.nets.config import NetConfig

_ENCODERS: dict[str, str] = {}


def has_device_encoder(game: _engine.Game, net: NetConfig) -> bool:
    """Without one, the host encodes each move, and that bounds what a GPU can do."""
    return game.name in _ENCODERS
