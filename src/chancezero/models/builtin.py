"""The models that need no training: the engine's evaluations, and a user's function."""

from __future__ import annotations

from dataclasses import dataclass

from chancezero import _engine
from chancezero.arrays import Evaluator
from chancezero.errors import UsageError
from chancezero.functions import ValueFunction, function_evaluator
from chancezero.games import engine_game
from chancezero.models.base import Model
from chancezero.traits import Traits

_TRAITS = {
    "score": Traits("the model score", myopic=True),
    "heuristic": Traits("the model heuristic", points=False),
    "eumr": Traits(
        "the model eumr", points=False, parts=("emptiness", "uniformity", "monotonicity")
    ),
}


@dataclass(frozen=True)
class BuiltinModel(Model):
    name: str

    @property
    def traits(self) -> Traits:
        return _TRAITS[self.name]

    def fits(self, game: _engine.Game) -> bool:
        return hasattr(game, f"{self.name}_model")

    def load(self, game: _engine.Game) -> _engine.Model:
        model: _engine.Model = getattr(game, f"{self.name}_model")()
        return model


def score(game: str) -> Model:
    """The points of the move itself."""
    return _of_game("score", game)


def heuristic(game: str) -> Model:
    """A strong written-out evaluation. It ranks moves, and counts no points."""
    return _of_game("heuristic", game)


def eumr(game: str) -> Model:
    """For 2048: emptiness, then uniformity, then monotonicity. It only ranks moves too."""
    return _of_game("eumr", game)


def _of_game(name: str, game: str) -> Model:
    known = [each for each in _TRAITS if BuiltinModel(each).fits(engine_game(game))]
    if name not in known:
        raise UsageError(
            f"{game} has no model {name}. Use a trained model, or one of: {', '.join(known)}."
        )
    return BuiltinModel(name)


@dataclass(frozen=True)
class FunctionModel(Model):
    function: ValueFunction
    traits = Traits("a value function")
    native = False

    def evaluator(self, game: _engine.Game, *, gpu: bool) -> Evaluator:
        return function_evaluator(game, self.function)
