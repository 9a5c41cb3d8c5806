"""What a search is."""

from __future__ import annotations

from typing import ClassVar, NamedTuple, Protocol

from numpy.typing import ArrayLike

from chancezero import _engine
from chancezero.arrays import Actions, Results, States
from chancezero.loaded import LoadedModel
from chancezero.searches.analysis import Analyses
from chancezero.traits import Traits


class Played(NamedTuple):
    results: Results  # a record a game, in any order
    actions: Actions  # of those games, one after the other


class Search(Protocol):
    """A frozen dataclass of `setting`s, whose docstring is its line in `chancezero list`."""

    name: ClassVar[str]
    default_model: ClassVar[str | None]  # None if the user must name one
    batches_games: ClassVar[bool]  # whether a model's batches grow with the games played at once

    def check(self, game: _engine.Game, model: Traits) -> None:
        """Raises UsageError if it cannot work with this game or model."""

    def play(self, game: _engine.Game, model: LoadedModel, seed: int, indices: range) -> Played: ...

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
        """Every move's value, which can take longer than choosing one does in play.

        A state's answer depends on it and the seed alone, unless `seconds`, which all the states
        share, run out. A search for something other than the mean also reads the `scores` so far
        (default 0) and the game's `opening` state (default: the seed's).
        """
