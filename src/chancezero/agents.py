"""An agent is a search over a model. Internal."""

import os
from dataclasses import MISSING, dataclass

from chancezero.errors import UsageError
from chancezero.games import as_variant, engine_game
from chancezero.models import BUILTIN_MODELS, Model, ModelSource, open_model
from chancezero.pretrained import PRETRAINED, has_pretrained, shipped_file
from chancezero.rules import Variant
from chancezero.searches.base import REGISTRY, Search

SEARCHES: dict[str, type[Search]] = {name: REGISTRY.find(name) for name in REGISTRY.builtins}


@dataclass(frozen=True)
class Agent:
    search: Search
    model: Model


def search_type(name: str) -> type[Search]:
    """A built-in one, or the user's `module:Name`."""
    kind = REGISTRY.find(name)
    if not (isinstance(kind, type) and issubclass(kind, Search)):
        raise UsageError(f"{name} is no search. Name a subclass of chancezero.Search.")
    return kind


def model_for(
    search: Search, game: str | Variant, source: ModelSource | None, net: str | None
) -> Model:
    """The model named, or the search's own, or else the shipped one if it knows these rules.
    `net` is the class that the user lets it import."""
    variant = as_variant(game)
    if source is None and (source := search.default_model) is None:
        if not has_pretrained(variant):
            rules = " under these rules" if has_pretrained(Variant(variant.name)) else ""
            raise UsageError(
                f"{search.name} needs a model, and none is pretrained for {variant.name}{rules}. "
                "Add --model with a run folder, a model file or one of: "
                f"{', '.join(BUILTIN_MODELS)}."
            )
        source = shipped_file(PRETRAINED, variant.name)  # whatever the working folder holds
    return open_model(source, variant.name, net)


def model_name(search: Search | type[Search], source: ModelSource | None) -> str | None:
    """Of what `model_for` opens. A search's own model has none."""
    if callable(source):
        return str(getattr(source, "__name__", type(source).__name__))
    if source is None:
        return None if search.default_model else PRETRAINED
    return source.traits.name if isinstance(source, Model) else os.fspath(source)


def make_agent(game: str | Variant, search: Search, model: Model) -> Agent:
    """Pairs the two, or says why they do not go together."""
    search.check(engine_game(game), model.traits)
    return Agent(search, model.under(as_variant(game)))


def agent_name(search: Search, model: str | None) -> str:
    """As in `expectimax depth=2 with heuristic`."""
    defaults = {
        name: each.default if each.default_factory is MISSING else each.default_factory()
        for name, each in getattr(search, "__dataclass_fields__", {}).items()
    }
    options = search.option_values().items()
    changed = [f"{key}={value}" for key, value in options if value != defaults[key]]
    return " ".join([search.name, *changed, *(["with", model] if model else [])])
