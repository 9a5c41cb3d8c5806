"""An agent is a search over a model. Internal."""

import os
from dataclasses import dataclass

from chancezero.errors import UsageError, unknown_name
from chancezero.exact.model import ExactModel
from chancezero.functions import ValueFunction
from chancezero.games import as_variant, engine_game
from chancezero.models import BUILTIN_MODELS, Model, open_model
from chancezero.rules import Variant
from chancezero.searches.base import Search
from chancezero.searches.depth import AlphaBeta, Expectimax, Minimax
from chancezero.searches.rollouts import MonteCarlo, Uct
from chancezero.searches.runner import Greedy, Mcts, Policy, Random

_SEARCHES: tuple[type[Search], ...] = (
    *(Random, Greedy, Policy, Mcts),
    *(Expectimax, Minimax, AlphaBeta, MonteCarlo, Uct),
)
SEARCHES = {kind.name: kind for kind in _SEARCHES}

ModelSource = str | os.PathLike[str] | ValueFunction


@dataclass(frozen=True)
class Agent:
    search: Search
    model: Model


def search_type(name: str) -> type[Search]:
    if name not in SEARCHES:
        raise unknown_name("agent", name, SEARCHES)
    return SEARCHES[name]


def model_for(search: Search, game: str, source: ModelSource | None, net: str | None) -> Model:
    """The model named, or the search's own. `net` is the class that the user lets it import."""
    if source is None and (source := search.default_model) is None:
        raise UsageError(
            f"{search.name} needs a model. Add --model with a run folder, a model file or one of: "
            f"{', '.join(BUILTIN_MODELS)}."
        )
    return open_model(source, game, net)


def make_agent(game: str | Variant, search: Search, model: Model) -> Agent:
    """Pairs the two, or says why they do not go together."""
    search.check(engine_game(game), model.traits)
    if isinstance(model, ExactModel) and model.variant != as_variant(game):
        model = ExactModel(as_variant(game))  # perfect play under the rules that are played
    return Agent(search, model)
