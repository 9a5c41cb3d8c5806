"""From a command's words to an agent. Quick commands use it too, so it imports little."""

from collections.abc import Sequence
from dataclasses import dataclass, field, is_dataclass
from functools import cache

from chancezero.agents import Agent, make_agent, model_for, search_type
from chancezero.configs.loading import as_overrides, parse_options
from chancezero.configs.schema import SearchConfig
from chancezero.errors import UsageError
from chancezero.games import as_variant, engine_game
from chancezero.models import ModelSource
from chancezero.ntuple.config import TablePlay
from chancezero.parts import users_code
from chancezero.pretrained import names_shipped, same_play
from chancezero.rules import Rules, Variant
from chancezero.schedules import scheduled
from chancezero.searches.base import Search
from chancezero.wording import warn

SearchChoice = str | Search | type[Search]


@dataclass
class _NetChoice:
    name: str | None = None


@dataclass
class _Setup:
    """The settings of an evaluation that are not its search's."""

    rules: Rules = field(default_factory=Rules)
    net: _NetChoice = field(default_factory=_NetChoice)
    ntuple: TablePlay = field(default_factory=TablePlay)


def checked_search(choice: SearchChoice | None) -> SearchChoice:
    is_class = isinstance(choice, type) and issubclass(choice, Search)
    if choice is None or not (is_class or isinstance(choice, str | Search)):
        raise UsageError(
            f"{choice!r} is no search. Name one, as in 'greedy'. A model, or a function that "
            "values afterstates, goes after that name. To choose the moves yourself, subclass "
            "chancezero.Search."
        )
    return choice


def make_search(choice: SearchChoice, options: Sequence[str] = ()) -> Search:
    """By its name or its class, with `key=value` options; or one that is made already."""
    if isinstance(choice, Search):
        if options:
            raise UsageError(f"the search is made already. Give {options[0]} to its class.")
        return choice
    kind = search_type(choice) if isinstance(choice, str) else choice
    if options and not is_dataclass(kind):
        raise UsageError(
            f"{kind.name} takes no options. Remove {options[0]!r}, or make it a dataclass."
        )
    with users_code(f"search {kind.name}", "make one with its default options"):
        return parse_options(kind, options, kind.name) if options else kind()


def prepare_agent(
    game: str | Variant,
    search: SearchChoice,
    settings: Sequence[str],
    source: ModelSource | None,
) -> tuple[Variant, Agent]:
    """`settings` are the search's options, `rules.*`, `net.name` and `ntuple.downgrade_from`. The
    rules are a variant's own, or else the model's, except for those given."""
    name = engine_game(game).name
    setup = [
        each for each in settings if each.lstrip("-+").startswith(("rules.", "net.", "ntuple."))
    ]

    def over(rules: Rules) -> _Setup:
        return parse_options(_Setup, [*as_overrides({"rules": rules.changes()}), *setup], "eval")

    search = make_search(search, [each for each in settings if each not in setup])
    given = over(as_variant(game).rules)
    model = model_for(search, Variant(name, given.rules), source, given.net.name)
    variant = Variant(name, (given if isinstance(game, Variant) else over(model.rules)).rules)
    if any("ntuple." in each.partition("=")[0] for each in setup):
        model = model.with_downgrade(given.ntuple.downgrade_from)
    agent = make_agent(variant, search, model)
    if names_shipped(source) and not same_play(variant.rules, model.rules):
        _warn_of_other_rules(str(source), name)
    return variant, agent


@cache  # a sweep opens a model many times
def _warn_of_other_rules(name: str, game: str) -> None:
    warn(f"{name} was trained under the usual rules of {game}, so its values are off under these.")


def outside_search(config: SearchConfig, progress: float = 0) -> Search | None:
    """Self-play's full search, unless it is the runner's own."""
    kind = search_type(config.name)
    if kind.in_runner:
        if config.args:
            raise UsageError(f"{config.name} takes no search.args. Use keys such as search.sims.")
        return None
    if not any(config.full_share):
        raise UsageError(f"no move would get {config.name}. Raise search.full_share.")
    options = dict(config.args)
    if "sims" in make_search(kind).option_values():
        options.setdefault("sims", round(scheduled(config.sims, progress)))
    return make_search(kind, as_overrides(options))
