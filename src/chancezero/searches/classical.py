"""What the searches that the engine runs one state at a time have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, TypeAlias

from numpy.typing import ArrayLike

from chancezero import _engine
from chancezero.arrays import States
from chancezero.loaded import LoadedModel
from chancezero.searches.analysis import Analyses, analyse_in_engine
from chancezero.searches.base import Played
from chancezero.traits import Traits

EngineOptions: TypeAlias = (
    _engine.DepthOptions | _engine.AlphaBetaOptions | _engine.MonteCarloOptions | _engine.UctOptions
)


class ClassicalSearch(ABC):
    batches_games: ClassVar[bool] = False
    default_model: ClassVar[str | None] = None

    @abstractmethod
    def engine_options(self, model: LoadedModel) -> EngineOptions: ...

    def check(self, game: _engine.Game, model: Traits) -> None:  # noqa: B027
        """Any model will do."""

    def play(self, game: _engine.Game, model: LoadedModel, seed: int, indices: range) -> Played:
        options = self.engine_options(model)
        return Played(*game.play(options, model.engine, seed, indices.start, len(indices)))

    def analyse(
        self,
        game: _engine.Game,
        model: LoadedModel,
        states: States,
        *,
        seed: int = 0,
        seconds: float | None = None,
        scores: ArrayLike | None = None,
        opening: bytes | None = None,
    ) -> Analyses:
        return analyse_in_engine(game, self.engine_options(model), model, states, seed, seconds)
