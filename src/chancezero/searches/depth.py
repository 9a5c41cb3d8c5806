"""The searches that look a number of moves ahead."""

from __future__ import annotations

from dataclasses import dataclass

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.loaded import LoadedModel
from chancezero.searches.analysis import EngineOptions
from chancezero.searches.classical import ClassicalSearch
from chancezero.settings import setting
from chancezero.traits import Traits

_DEPTH = 2


@dataclass(frozen=True)
class Expectimax(ClassicalSearch):
    """Looks ahead, and averages over the draws."""

    depth: int | None = setting(
        None,
        f"The player's moves to look at, so 1 is `greedy`. Null means {_DEPTH}. "
        "With `leaves` or `time_ms` it is the most, and null means no limit.",
        at_least=1,
        at_most=_engine.MAX_DEPTH,
    )
    leaves: int | None = setting(
        None,
        "Adapts the depth to a budget: about this many states valued for a typical move.",
        at_least=1,
        at_most=10**12,
    )
    time_ms: float | None = setting(
        None, "Adapts the depth to a limit: milliseconds a move.", above=0, at_most=10**8
    )
    cutoff: float = setting(
        0.0,
        "A state that is less likely than this is valued, and not searched further.",
        at_least=0,
        at_most=1,
    )
    prune: float = setting(
        0.0,
        "Leaves out a move whose prior is below this share of the likeliest one's. With a model "
        "of survival, the share rises on a safe board and falls in danger.",
        at_least=0,
        at_most=1,
    )
    width: int | None = setting(
        None, "Samples this many draws after each move. Null takes all.", at_least=1, at_most=10**6
    )
    max_empty: int | None = setting(
        None, "Plays greedily while more cells than this are empty.", at_least=0, at_most=10**6
    )

    def check(self, game: _engine.Game, model: Traits) -> None:
        if self.max_empty is not None and not game.counts_empty_cells:
            raise UsageError(f"max_empty counts cells, and {game.name} has none. Leave it out.")
        if self.depth == 1:
            model.require_move_values("depth=1")
        if self.max_empty is not None:
            model.require_move_values("max_empty")

    def engine_options(self, model: LoadedModel) -> _engine.DepthOptions:
        adaptive = self.leaves is not None or self.time_ms is not None
        default_depth = _engine.MAX_DEPTH if adaptive else _DEPTH
        return _engine.DepthOptions(
            depth=default_depth if self.depth is None else self.depth,
            leaves=self.leaves,
            seconds=None if self.time_ms is None else self.time_ms / 1000,
            cutoff=self.cutoff,
            width=self.width,
            max_empty=self.max_empty,
            prune=self.prune,
            survival=model.model.traits.survival,
        )


@dataclass(frozen=True)
class Minimax(ClassicalSearch):
    """Looks ahead, and expects the worst draws."""

    depth: int = setting(
        _DEPTH,
        "The player's moves to look at, so 1 is `greedy`.",
        at_least=1,
        at_most=_engine.MAX_DEPTH,
    )

    def check(self, game: _engine.Game, model: Traits) -> None:
        if self.depth == 1:
            model.require_move_values("depth=1")

    def engine_options(self, model: LoadedModel) -> EngineOptions:
        return _engine.DepthOptions(depth=self.depth, worst_draw=True)


@dataclass(frozen=True)
class AlphaBeta(Minimax):
    """The moves of minimax, from fewer nodes."""

    def engine_options(self, model: LoadedModel) -> _engine.AlphaBetaOptions:
        return _engine.AlphaBetaOptions(depth=self.depth)
