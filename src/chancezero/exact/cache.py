"""Solutions kept in the user's cache folder. Whatever is wrong with it costs only time."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from chancezero.arrays import Floats
from chancezero.errors import RunError, UsageError
from chancezero.exact.solving import Solution
from chancezero.files import cache_folder
from chancezero.large_arrays import PIECE, LargeArray
from chancezero.rules import Variant
from chancezero.tensor_files import TensorFormat
from chancezero.wording import warn

_FORMAT = TensorFormat("solution", version=1)


def cache_path(variant: Variant) -> Path:
    """The name has the format's version, so that two releases do not replace each other's file."""
    parts = ["exact", f"v{_FORMAT.version}", variant.name]
    if rules := variant.rules.changes():
        parts.append(hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()[:16])
    return cache_folder() / f"{'-'.join(parts)}.safetensors"


def cached(variant: Variant, solve: Callable[[], Solution]) -> Solution:
    """Of several processes that ask at once, one solves and the others wait for its file."""
    path = cache_path(variant)
    if solution := _read(path, variant, complain=False):
        return solution
    with ExitStack() as held:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(held.enter_context(path.with_suffix(".lock").open("a")), fcntl.LOCK_EX)
        except OSError as error:
            _warn_unkept(f"cannot write in {path.parent}: {error.strerror}.")
        else:
            return _read(path, variant, complain=True) or _written(path, variant, solve())
    return solve()


def _read(path: Path, variant: Variant, *, complain: bool) -> Solution | None:
    if not os.path.lexists(path):
        return None
    try:
        metadata, arrays = _FORMAT.read(path)
        if (metadata["game"], metadata["rules"]) == (variant.name, variant.rules.changes()):
            return Solution(arrays["starts"], np.asarray(arrays["entries"]), metadata["value"])
    except (UsageError, KeyError):
        pass
    if complain:
        warn(f"{path} is damaged or unreadable, so {variant.name} is solved again.")
    return None


def _written(path: Path, variant: Variant, solution: Solution) -> Solution:
    metadata = {"game": variant.name, "rules": variant.rules.changes(), "value": solution.value}
    arrays = {"starts": solution.starts, "entries": _ToBeMapped(solution.entries)}
    try:
        _FORMAT.write(path, metadata, arrays)
    except RunError as error:
        _warn_unkept(str(error))
    return solution


class _ToBeMapped(LargeArray):
    """Comes back from the file as a mapping, which all processes share."""

    def __init__(self, values: Floats) -> None:
        super().__init__(len(values))
        self._values = values

    def pieces(self) -> Iterator[Floats]:
        return (self._values[start : start + PIECE] for start in range(0, self.size, PIECE))


def _warn_unkept(cause: str) -> None:
    warn(f"{cause} The solution is not kept. Set XDG_CACHE_HOME to a folder with room for it.")
