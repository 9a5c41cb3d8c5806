"""A teacher's saved games as one shuffled stream of the learner's rows."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from chancezero.arrays import Rows, concatenate, row_count

WINDOW = 1_000_000  # positions that are in memory, and shuffled, together


class Shard(Protocol):
    """A file of games."""

    @property
    def size(self) -> int: ...
    def positions(self) -> Rows: ...


class TeacherDataset:
    """Each epoch has every position once. A row depends on the seed and its place in the stream
    alone, so a count is all that a resumed run needs to go on."""

    def __init__(
        self, files: Sequence[Shard], make_rows: Callable[[Rows], Rows], seed: int
    ) -> None:
        self._files = files
        self._make_rows = make_rows
        self._seed = seed
        self.size = sum(each.size for each in files)  # of an epoch
        self._window = range(0)  # in the stream
        self._loaded: list[int] = []
        self._rows: Rows = {}
        self._order = np.arange(0)

    def rows(self, first: int, count: int) -> Rows:
        parts, end = [], first + count
        while first < end:
            if first not in self._window:
                self._move_to(first)
            chosen = self._order[first - self._window.start : end - self._window.start]
            parts.append({name: column.take(chosen, axis=0) for name, column in self._rows.items()})
            first += len(chosen)
        return concatenate(parts)

    def _move_to(self, place: int) -> None:
        epoch = place // self.size
        start, size = epoch * self.size, 0
        numbers: list[int] = []
        for number in np.random.default_rng([self._seed, epoch]).permutation(len(self._files)):
            if size >= WINDOW:
                if place < start + size:
                    break
                start, size, numbers = start + size, 0, []
            size += self._files[number].size
            numbers.append(int(number))
        if sorted(numbers) != self._loaded:
            self._loaded, self._rows = sorted(numbers), {}
            self._rows = concatenate(
                [self._make_rows(self._files[number].positions()) for number in self._loaded]
            )
        self._window = range(start, start + size)
        rng = np.random.default_rng([self._seed, epoch, start])
        self._order = rng.permutation(row_count(self._rows))
