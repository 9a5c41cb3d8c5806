"""The trained models that come with the package, whose files lie in this folder. Internal."""

import os
from dataclasses import replace
from pathlib import Path

from chancezero.errors import UsageError
from chancezero.rules import Rules, Variant

PRETRAINED = "pretrained"  # the default model

_FOLDER = Path(__file__).parent
# By name and game. All were trained under their game's own rules.
SHIPPED = {
    PRETRAINED: {
        "2048": _FOLDER / "2048.safetensors",
        "take-it-easy": _FOLDER / "take-it-easy.safetensors",
    },
    "pretrained-quads": {"2048": _FOLDER / "2048-quads.safetensors"},
}


def names_shipped(source: object) -> bool:
    """A file or a folder of the same name comes first."""
    return isinstance(source, str) and source in SHIPPED and not os.path.lexists(source)


def shipped_file(name: str, game: str) -> Path:
    files = SHIPPED[name]
    if game not in files:
        raise UsageError(
            f"{name} is for {' and '.join(files)}, not for {game}. "
            "Train a model, or use a built-in one from `chancezero list`."
        )
    if not files[game].exists():
        raise UsageError(f"this installation lacks {files[game]}. Install chancezero again.")
    return files[game]


def has_pretrained(variant: Variant) -> bool:
    file = SHIPPED[PRETRAINED].get(variant.name)
    return file is not None and file.exists() and same_play(variant.rules, Rules())


def same_play(rules: Rules, others: Rules) -> bool:
    """Whether a position has the same value under both. How a game starts is no part of that."""
    return replace(rules, start_tiles=[]) == replace(others, start_tiles=[])
