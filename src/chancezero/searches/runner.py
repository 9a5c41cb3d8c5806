"""The searches that the batched runner plays: MCTS, and its cases without simulations."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.loaded import LoadedModel
from chancezero.quantiles import Numbers
from chancezero.searches.analysis import Analyses, batch_of
from chancezero.searches.base import Played
from chancezero.searches.classical import EngineSearch
from chancezero.searches.risk import (
    CvarUtility,
    TargetUtility,
    Utility,
    play_for_utility,
    worth_of_moves,
)
from chancezero.settings import setting
from chancezero.traits import Traits

_ROUNDS_BETWEEN_SIGNALS = 100  # Python handles Ctrl-C only between calls into the engine
_ALPHA = 0.25


class _RunnerSearch(EngineSearch):
    def engine_options(self, model: LoadedModel) -> _engine.SearchOptions:
        return _engine.SearchOptions()

    def play(
        self,
        game: _engine.Game,
        model: LoadedModel,
        seed: int,
        indices: range,
        *,
        keep_q: bool = False,
    ) -> Played:
        runner = self._runner(self.engine_options(model), model, seed, indices, keep_q)
        while runner.playing:
            runner.run(model.engine, _ROUNDS_BETWEEN_SIGNALS)
        return Played.of(runner)


@dataclass(frozen=True)
class Random(_RunnerSearch):
    """Any legal move; needs no model."""

    default_model: ClassVar[str | None] = "score"
    at_random: ClassVar[bool] = True

    def engine_options(self, model: LoadedModel) -> _engine.SearchOptions:
        return _engine.SearchOptions(choice=_engine.Choice.RANDOM)

    def _chosen(
        self, found: Analyses, model: LoadedModel, scores: Numbers, opening: bytes
    ) -> Analyses:
        return found.preferring(found.legal)


@dataclass(frozen=True)
class Greedy(_RunnerSearch):
    """The move that the model values most."""

    risk: Literal["mean", "target", "cvar"] = setting(
        "mean", "What to maximise of the final score. All but `mean` need a quantile model."
    )
    score: float | None = setting(None, "For `risk=target`: the final score to reach.")
    alpha: float | None = setting(
        None,
        f"For `risk=cvar`: the share of worst games that count; null is {_ALPHA}.",
        above=0,
        at_most=1,
    )

    def __post_init__(self) -> None:
        if self.risk == "target" and self.score is None:
            raise UsageError("risk=target needs the score to reach. Add one, as in score=200.")
        if self.risk != "target" and self.score is not None:
            raise UsageError("score= counts only for risk=target. Add that, or leave it out.")
        if self.risk != "cvar" and self.alpha is not None:
            raise UsageError("alpha= counts only for risk=cvar. Add that, or leave it out.")

    def check(self, game: _engine.Game, model: Traits) -> None:
        if self.risk != "mean" and not model.quantiles:
            raise UsageError(
                f"risk={self.risk} needs the distribution of the score, but {model.name} has no "
                "quantiles. Use a model that was trained with net.quantiles, or risk=mean."
            )
        model.require_move_values("greedy")

    def play(
        self,
        game: _engine.Game,
        model: LoadedModel,
        seed: int,
        indices: range,
        *,
        keep_q: bool = False,
    ) -> Played:
        if self._plays_by_q(model):
            return super().play(game, model, seed, indices, keep_q=keep_q)
        runner = self._runner(self.engine_options(model), model, seed, indices, keep_q=False)
        play_for_utility(game, runner, model, self._utility())
        return Played(*runner.take_played())

    def _chosen(
        self, found: Analyses, model: LoadedModel, scores: Numbers, opening: bytes
    ) -> Analyses:
        if self._plays_by_q(model):
            return found
        # As the moves of one game, behind its opening.
        states = np.concatenate([batch_of([opening]), found.states])
        games = np.zeros(len(states), [("index", "u8"), ("score", "f8"), ("moves", "u4")])
        games["score"][1:], games["moves"][1:] = scores, 1
        worth = worth_of_moves(found.game, model, self._utility(), states, games)
        return found.preferring(worth[1:])

    def _plays_by_q(self, model: LoadedModel) -> bool:
        """Every quantile rises with the chance of surviving, so that is best by any criterion."""
        return self.risk == "mean" or model.model.traits.survival

    def _utility(self) -> Utility:
        return (
            CvarUtility(self.alpha or _ALPHA) if self.score is None else TargetUtility(self.score)
        )


@dataclass(frozen=True)
class Policy(_RunnerSearch):
    """The move that a net's policy head prefers."""

    def engine_options(self, model: LoadedModel) -> _engine.SearchOptions:
        return _engine.SearchOptions(choice=_engine.Choice.BEST_PRIOR)

    def check(self, game: _engine.Game, model: Traits) -> None:
        if not model.policy:
            raise UsageError(f"{model.name} has no policy. Use an AlphaZero net, or `greedy`.")

    def _chosen(
        self, found: Analyses, model: LoadedModel, scores: Numbers, opening: bytes
    ) -> Analyses:
        return found.preferring(model.engine(found.states)[1])


@dataclass(frozen=True)
class Mcts(_RunnerSearch):
    """PUCT tree search with chance nodes."""

    in_runner: ClassVar[bool] = True
    solves_endgames: ClassVar[bool] = True
    sims: int = setting(
        64,
        "Simulations a move. The first expands the root, so 1 is no search.",
        at_least=1,
        at_most=_engine.MAX_SIMULATIONS,
    )
    exploration: float = setting(
        _engine.EXPLORATION,
        "PUCT's constant, as a share of the node's value.",
        at_least=0,
        at_most=1000,
    )
    endgame: int = setting(
        4,
        "How many last moves are solved exactly, in a game of known length.",
        at_least=0,
        at_most=_engine.MAX_ENDGAME,
    )
    tree: Literal["default", "classic"] = setting(
        "default", "The tree policy. `classic` samples draws, and plays the most visited move."
    )

    def __post_init__(self) -> None:
        if self.tree == "classic" and self.exploration != _engine.EXPLORATION:
            raise UsageError("tree=classic has its own fixed constant. Leave out exploration.")

    def engine_options(self, model: LoadedModel) -> _engine.SearchOptions:
        return _engine.SearchOptions(
            simulations=self.sims,
            exploration=self.exploration,
            endgame=self.endgame,
            classic=self.tree == "classic",
        )

    def endgame_only(self) -> Mcts | None:
        return replace(self, sims=1) if self.tree == "default" or self.sims == 1 else None

    def check(self, game: _engine.Game, model: Traits) -> None:
        if not model.points:
            raise UsageError(
                f"mcts adds up points, but {model.name} only ranks moves. "
                "Use `greedy` or `expectimax`, or another model."
            )
        if self.sims == 1 and self.tree != "classic":
            model.require_move_values("mcts sims=1")
