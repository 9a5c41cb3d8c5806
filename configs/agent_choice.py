"""From a command's words to an agent. Quick commands use it too, so it imports little."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from chancezero.agents import Agent, make_agent, model_for, search_type
from chancezero.configs.loading import as_overrides, parse_options
from chancezero.games import engine_game
from chancezero.models import ModelSource
from chancezero.ntuple.config import TablePlay
from chancezero.pretrained import names_shipped, same_play
from chancezero.rules import Rules, Variant
from chancezero.wording import warn


@dataclass
class _NetChoice:
    name: str | None = None


@dataclass
class _Setup:
    """The settings of an evaluation that are not its search's."""

    rules: Rules = field(default_factory=Rules)
    net: _NetChoice = field(default_factory=_NetChoice)
    ntuple: TablePlay = field(default_factory=TablePlay)


def prepare_agent(
    game: str, search_name: str, settings: Sequence[str], source: ModelSource | None
) -> tuple[Variant, Agent]:
    """`settings` are the search's options, `rules.*`, `net.name` and `ntuple.downgrade_from`. The
    rules are the model's, except for those given."""
    game = engine_game(game).name
    setup = [
        each for each in settings if each.lstrip("-+").startswith(("rules.", "net.", "ntuple."))
    ]
    options = [each for each in settings if each not in setup]
    search = parse_options(search_type(search_name), options, search_name)
    given = parse_options(_Setup, setup, "eval")
    model = model_for(search, Variant(game, given.rules), source, given.net.name)
    trained = as_overrides({"rules": model.rules.changes()})
    variant = Variant(game, parse_options(_Setup, [*trained, *setup], "eval").rules)
    if any("ntuple." in each.partition("=")[0] for each in setup):
        model = model.with_downgrade(given.ntuple.downgrade_from)
    agent = make_agent(variant, search, model)
    if names_shipped(source) and not same_play(variant.rules, model.rules):
        _warn_of_other_rules(str(source), game)
    return variant, agent


@cache  # a sweep opens a model many times
def _warn_of_other_rules(name: str, game: str) -> None:
    warn(f"{name} was trained under the usual rules of {game}, so its values are off under these.")
