"""Spreading a batch over threads, for engine calls that release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_POOL = ThreadPoolExecutor()  # starts a thread only when one is needed


def map_in_threads(work: Callable[..., T], *arguments: Sequence[Any]) -> list[T]:
    """As `map`. The first call runs in this thread, and the others beside it."""
    first, *others = zip(*arguments, strict=True)
    started = [_POOL.submit(work, *part) for part in others]
    return [work(*first), *(future.result() for future in started)]
