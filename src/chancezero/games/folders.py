"""The folder of each built-in game, which holds all that only it has. Internal."""

from importlib import import_module
from types import ModuleType

_FOLDERS = {
    "2048": "twenty48",
    "2048-3x3": "twenty48",
    "2048-2x2": "twenty48",
    "take-it-easy": "take_it_easy",
}


def has_folder(game: str) -> bool:
    return game in _FOLDERS


def game_module(game: str, name: str) -> ModuleType | None:
    """That module of the game's folder, if it has a folder. Every folder has the same ones."""
    return import_module(f"{__package__}.{_FOLDERS[game]}.{name}") if has_folder(game) else None
