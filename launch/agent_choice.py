"""From a command's words to an agent. Quick commands use it too, so it imports little."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from chancezero.agents import Agent, ModelSource, make_agent, model_for, search_type
from chancezero.configs.loading import as_overrides, parse_options
from chancezero.games import engine_game
from chancezero.models import rules_of
from chancezero.ntuple.config import TablePlay
from chancezero.ntuple.evaluating import played_as
from chancezero.rules import Rules, Variant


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
        each for each in settings if each.lstrip("-").startswith(("rules.", "net.", "ntuple."))
    ]
    options = [each for each in settings if each not in setup]
    search = parse_options(search_type(search_name), options, search_name)
    model = model_for(search, game, source, parse_options(_Setup, setup, "eval").net.name)
    trained = as_overrides({"rules": rules_of(model).changes()})
    variant = Variant(game, parse_options(_Setup, [*trained, *setup], "eval").rules)
    if any("ntuple." in each.partition("=")[0] for each in setup):
        model = played_as(model, parse_options(_Setup, setup, "eval").ntuple)
    return variant, make_agent(variant, search, model)
