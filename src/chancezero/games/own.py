"""The users' own games that this process knows, by name. Internal.

A name is all that configs and files hold. The object or the header's text that it stands for is
pickled along with every `Variant`, which is how workers get it.
"""

from __future__ import annotations

import math
import pickle
import re
from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.games.base import Game, arguments_in, call_of
from chancezero.parts import Registry, users_code

if TYPE_CHECKING:
    from chancezero.games.header import Header
    from chancezero.games.python import PythonRules

_HEADER_SUFFIXES = (".hpp", ".h", ".hh")
_CLASS = re.compile(r"(\w+(?:\.\w+)*:\w+)(\(.*\))?", re.DOTALL)


class PythonSource:
    def __init__(self, name: str, game: Game, classes: list[type] | None = None) -> None:
        from chancezero.games.python import classes_of

        self.name, self.game = name, game
        self.classes = classes_of(game) if classes is None else classes

    @cached_property
    def rules(self) -> PythonRules:
        from chancezero.games.python import PythonRules

        return PythonRules(self.name, self.game, self.classes)

    def engine_game(self) -> _engine.Game:
        return self.rules.engine_game()

    @cached_property
    def _parcel(self) -> bytes:
        import cloudpickle  # type: ignore[import-untyped]

        # A worker finds the classes of any other module by itself.
        classes = self.classes if type(self.game).__module__ == "__main__" else None
        with users_code(f"game {self.name}", "pickle it for the workers"):
            return bytes(cloudpickle.dumps((self.game, classes)))

    def __deepcopy__(self, memo: object) -> PythonSource:
        return self

    def __reduce__(self) -> tuple[Callable[..., PythonSource], tuple[Any, ...]]:
        return _unpickled, (self.name, self._parcel)


@lru_cache(4)  # so that a worker keeps the answers that it has remembered
def _unpickled(name: str, parcel: bytes) -> PythonSource:
    with users_code(f"game {name}", "load it in a worker"):
        source = PythonSource(name, *pickle.loads(parcel))
    vars(source)["_parcel"] = parcel
    return source


Source: TypeAlias = "PythonSource | Header"
_SOURCES: OrderedDict[str, Source] = OrderedDict()  # the latest in use comes last


def is_header(name: str) -> bool:
    return str(name).endswith(_HEADER_SUFFIXES)


def is_own(name: str) -> bool:
    return is_header(name) or _CLASS.fullmatch(str(name)) is not None


def source_of(name: str) -> Source:
    """Runs the user's code. A name from a file must pass through `known_game` first."""
    return remember(_SOURCES.get(name) or read_source(name))


def read_source(name: str) -> Source:
    if is_header(name):
        from chancezero.games.header import Header

        return Header.read(name)
    path = name.partition("(")[0]
    game = Registry("game", {}).find(path)
    if isinstance(game, type) and issubclass(game, Game):
        with users_code(f"game {name}", "read its arguments, which must be plain values"):
            args, kwargs = arguments_in(name.partition(":")[2])
        with users_code(f"game {name}", "make it"):
            game = game(*args, **kwargs)
    if not isinstance(game, Game):
        raise UsageError(f"{name} is not a game. Make it a subclass of chancezero.Game.")
    object.__setattr__(game, "_name", name)
    return PythonSource(name, game)


def remember(source: Source) -> Source:
    _SOURCES[source.name] = source
    _SOURCES.move_to_end(source.name)
    return source


def name_of(game: Game) -> str:
    """Of an object, for which that name stands from now on."""
    return remember(PythonSource(getattr(game, "_name", None) or call_of(game), game)).name


def same_game(one: str, other: str) -> bool:
    """A header is known by its file's name, so that a run can move, and a class by its call."""
    return _identity(one) == _identity(other)


def _identity(name: str) -> str:
    return Path(name).name if is_header(name) else name.replace('"', "'").replace(" ", "")


def known_game(stored: str) -> str:
    """The name under which the user has named the game that a file names."""
    if not is_own(stored):
        return stored
    for name in reversed([*_SOURCES]):
        if same_game(name, stored):
            return name
    raise UsageError(
        f"its game is {stored[:200]}, and a file alone never makes chancezero run code. "
        "If you trust that game, name it with --game."
    )


def own_engine_game(name: str) -> _engine.Game:
    source = source_of(name)
    game = source.engine_game()
    game.value_scale = game.value_scale or _rough_scale(source)
    if not 0 < game.value_scale < math.inf:
        raise UsageError(f"game {name}: its value scale is {game.value_scale}. Make it positive.")
    return game


@lru_cache(4)
def _rough_scale(source: Source) -> float:
    """The size of the scores of random play, as a power of 2."""
    game = source.engine_game()
    options = _engine.SearchOptions(choice=_engine.Choice.RANDOM)
    runner = game.runner(options, seed=0, slots=32, games=32)
    runner.run(game.score_model(), 250)
    scores = [*runner.take_played()[0]["score"], *runner.unfinished_games()["score"]]
    size = math.hypot(*scores) / math.sqrt(len(scores))
    return 2.0 ** round(math.log2(size)) if size else 1.0
