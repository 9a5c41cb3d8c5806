"""The folder of each built-in game, which holds all that only it has. Internal."""

from importlib import import_module
from importlib.util import find_spec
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
    """That module of the game's folder, if it has both."""
    path = f"{__package__}.{_FOLDERS.get(game)}.{name}"
    return import_module(path) if has_folder(game) and find_spec(path) else None
