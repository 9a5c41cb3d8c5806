"""What the searches that run in the engine have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from chancezero import _engine
from chancezero.arrays import States
from chancezero.loaded import LoadedModel
from chancezero.searches.analysis import Analyses, EngineOptions, analyse_in_engine
from chancezero.searches.base import Played, Search
from chancezero.searches.nodes import Decided, Decision, Work
from chancezero.traits import Traits


class EngineSearch(Search, ABC):
    least_games: ClassVar[int] = 1

    @abstractmethod
    def engine_options(self, model: LoadedModel) -> _engine.SearchOptions | EngineOptions: ...

    def check(self, game: _engine.Game, model: Traits) -> None:
        """Any model will do."""

    def decide(self, work: Work, states: States) -> Decided:
        """For self-play."""
        model, seed = work.model, int(work.seeds(np.zeros(1, np.int64))[0])
        found = self._analyse(model, states, seed, None)
        chosen = self._chosen(found, model, np.zeros(len(states)), model.game.start(seed))
        work.leaves += found.leaves.astype(np.int64)
        return Decided.of(work.roots(states), Decision(found.q, chosen.action, chosen.best))

    def _analyse(
        self, model: LoadedModel, states: States, seed: int, seconds: float | None
    ) -> Analyses:
        options = self.engine_options(model)
        return analyse_in_engine(model.game, options, model, states, seed, seconds)


class ClassicalSearch(EngineSearch):
    """The engine searches one state at a time."""

    batches_games: ClassVar[bool] = False

    @abstractmethod
    def engine_options(self, model: LoadedModel) -> EngineOptions: ...

    def play(
        self,
        game: _engine.Game,
        model: LoadedModel,
        seed: int,
        indices: range,
        *,
        keep_q: bool = False,
    ) -> Played:
        """It keeps no q, since it stops valuing a move once that cannot be the best."""
        options = self.engine_options(model)
        return Played(*game.play(options, model.engine, seed, indices.start, len(indices)))
