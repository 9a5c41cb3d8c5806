"""The searches that need no model, because random play can value their leaves."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.loaded import LoadedModel
from chancezero.searches.base import Search
from chancezero.searches.classical import ClassicalSearch
from chancezero.settings import setting
from chancezero.traits import Traits

_LONGEST_HORIZON = 10**9


@dataclass(frozen=True)
class MonteCarlo(ClassicalSearch):
    """The move after which random play does best; needs no model."""

    default_model: ClassVar[str | None] = "score"
    rollouts: int = setting(
        100, "Random playouts after each legal move.", at_least=1, at_most=_engine.MAX_ROLLOUTS
    )
    horizon: int | None = setting(
        None,
        "Random moves in each. Null plays to the end of the game.",
        at_least=1,
        at_most=_LONGEST_HORIZON,
    )
    measure: Literal["score", "tiles"] = setting(
        "score", "What a playout is worth: the points scored, or the sum of the tiles at its end."
    )

    def check(self, game: _engine.Game, model: Traits) -> None:
        if not model.myopic:
            raise UsageError(
                f"monte-carlo values moves by random play, and has no use for {model.name}. "
                "Use `expectimax` with this model, or monte-carlo without one."
            )
        if self.measure == "tiles" and not game.sums_tiles:
            raise UsageError(f"{game.name} has no tiles to sum. Use measure=score.")

    def engine_options(self, model: LoadedModel) -> _engine.MonteCarloOptions:
        return _engine.MonteCarloOptions(
            rollouts=self.rollouts, horizon=self.horizon, tile_sum=self.measure == "tiles"
        )


@dataclass(frozen=True)
class Uct(ClassicalSearch):
    """Tree search by UCB1, over rollouts or a model's values; needs no model."""

    batches_games: ClassVar[bool] = True
    default_model: ClassVar[str | None] = "score"
    sims: int = setting(
        160,
        "Simulations a move, of all threads together.",
        at_least=1,
        at_most=_engine.MAX_SIMULATIONS,
    )
    exploration: float = setting(
        3.0, "UCB1's constant, in standard deviations of the returns.", at_least=0, at_most=1000
    )
    horizon: int | None = setting(
        18,
        "Moves to look at after the first, in the tree and the rollout together. "
        "Null goes to the end of the game.",
        at_least=1,
        at_most=_LONGEST_HORIZON,
    )
    threads: int = setting(
        1,
        "Each grows a tree of its own, and their first moves' results are pooled.",
        at_least=1,
        at_most=_engine.MAX_THREADS,
    )

    def __post_init__(self) -> None:
        if self.threads > self.sims:
            raise UsageError(
                f"threads={self.threads} is more than sims={self.sims}, which the threads share. "
                "Lower threads, or raise sims."
            )

    def check(self, game: _engine.Game, model: Traits) -> None:
        Search.check(self, game, model)  # it averages one number

    def engine_options(self, model: LoadedModel) -> _engine.UctOptions:
        rollouts = model.model.traits.myopic
        return _engine.UctOptions(
            simulations=self.sims,
            exploration=self.exploration,
            horizon=self.horizon,
            threads=self.threads if model.native else 1,  # a model in Python serves one at a time
            rollouts=rollouts,
            group=1 if model.native or rollouts else model.batch,
        )
