"""The model `exact`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.exact.cache import cache_path, cached
from chancezero.exact.solving import Solution, solve
from chancezero.games import engine_game
from chancezero.models import Model
from chancezero.rules import Variant
from chancezero.traits import Traits

_MOST_REMEMBERED = 4
_remembered: dict[Path, Solution] = {}  # checking a file takes longer than most uses of it


@dataclass(frozen=True)
class ExactModel(Model):
    """Making one costs nothing: it is solved, or read from the cache, when first needed. A pickled
    one carries its solution, so a Ray task neither solves nor needs the driver's disk."""

    variant: Variant
    carried: Solution | None = field(default=None, compare=False, repr=False)
    traits = Traits("the model exact", perfect=True)

    def __post_init__(self) -> None:
        if self.variant.name not in _engine.solvable:
            raise UsageError(
                f"there is no solution of {self.variant.name}, which the model exact and regret "
                f"need: only {' and '.join(_engine.solvable)} are solved. Use one of those games, "
                "or another model and no regret."
            )

    def solution(self, *, quiet: bool = False, threads: int | None = None) -> Solution:
        if self.carried is not None:
            return self.carried
        path = cache_path(self.variant)
        if (solution := _remembered.get(path)) is None:
            solution = cached(
                self.variant, partial(solve, self.variant, quiet=quiet, threads=threads)
            )
            if len(_remembered) >= _MOST_REMEMBERED:
                _remembered.clear()
            _remembered[path] = solution
        return solution

    def load(self, game: _engine.Game) -> _engine.Model:
        """Copies nothing: the engine reads the entries in their file, or in Ray's object store."""
        solution = self.solution()
        return _engine.exact_model(game, solution.starts, solution.entries)

    def under(self, variant: Variant) -> ExactModel:
        return self if variant == self.variant else ExactModel(variant)

    def shared_bytes(self) -> int:
        return self.solution().entries.nbytes  # solving it took more

    def __reduce__(self) -> tuple[type[ExactModel], tuple[Variant, Solution]]:
        return ExactModel, (self.variant, self.solution())


def exact(game: str) -> ExactModel:
    """For 2048-2x2 and 2048-3x3: the points to come under perfect play."""
    return ExactModel(Variant(engine_game(game).name))
