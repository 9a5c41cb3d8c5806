"""Solving a game in the engine, with a progress bar."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chancezero import _engine
from chancezero.arrays import Floats
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.hardware import free_memory, usable_cpus
from chancezero.rules import Variant

_MOST_AFTERSTATES = 1 << 27  # four times those of 3x3 under its own rules
_BYTES_PER_AFTERSTATE = 12  # while solving
_MOST_THREADS = 16  # a layer is too small for more


@dataclass(frozen=True, eq=False)
class Solution:
    """cpp_engine/exact/table.hpp describes the arrays."""

    starts: NDArray[np.uint32]
    entries: Floats  # for each afterstate, the bits of its key and then its value
    value: float  # the mean score of perfect play


def is_quick(game: str) -> bool:
    """Whether it can be solved, and in no time worth a mention."""
    return _engine.solvable.get(game) == 2


def solve(variant: Variant, *, quiet: bool = False, threads: int | None = None) -> Solution:
    game = engine_game(variant)
    threads = min(threads or usable_cpus(), _MOST_THREADS)
    most = min(_MOST_AFTERSTATES, free_memory() // _BYTES_PER_AFTERSTATE)
    with _progress_bar(f"Solving {game.name}", quiet or is_quick(game.name)) as show:
        try:
            return Solution(*_engine.solve(game, threads, most, show))
        except UsageError as error:
            fixes = ["Free some memory"] * (most < _MOST_AFTERSTATES)
            fixes += ["Use smaller rules.start_tiles"] * bool(variant.rules.start_tiles)
            fixes += ["Set a lower rules.win_tile"]
            raise UsageError(
                f"{game.name} is too large to solve here: {error}. "
                f"{', or '.join(fixes).capitalize()}."
            ) from None


@contextmanager
def _progress_bar(title: str, quiet: bool) -> Iterator[Callable[[float], None]]:
    if quiet or not sys.stderr.isatty():
        if not quiet:
            print(f"{title}.", file=sys.stderr, flush=True)
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(file=sys.stderr), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)
