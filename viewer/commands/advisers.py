"""The agent of `hint`, `watch`, `play`, `review` and `ui`, from whatever part of it was named."""

import re
from argparse import Namespace
from collections.abc import Sequence

from chancezero.agents import agent_name, make_agent, model_name, search_type
from chancezero.configs.agent_choice import prepare_agent
from chancezero.configs.loading import as_overrides, parse_options
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.records import Record
from chancezero.rules import Rules, Variant
from chancezero.searches.depth import Expectimax
from chancezero.viewer.advice import Adviser
from chancezero.viewer.default_agent import default_model, default_search

HINT_SECONDS = 0.7  # of the default search, so that the whole command takes about one

_RULE = re.compile(r"-*rules\.")
_NOT_THE_SEARCHS = re.compile(r"-*(rules|net|ntuple)\.")


def adviser_of(options: Namespace, record: Record | None, seconds: float) -> Adviser:
    """For the record's game, or else for that of --game."""
    game, rules = (record.variant.name, record.variant.rules) if record else (options.game, None)
    named = options.agent, options.settings, options.model
    return prepare_adviser(game, *named, seconds=seconds, rules=rules)


def prepare_adviser(
    game: str,
    search: str | None,
    settings: Sequence[str],
    model: str | None,
    *,
    seconds: float,
    rules: Rules | None = None,
) -> Adviser:
    """`settings` are as for `eval`. With neither a search nor its options, the search takes about
    `seconds` a move. `rules` are those of a record, which nothing overrides."""
    if rules is not None:
        if given := [each for each in settings if _RULE.match(each)]:
            raise UsageError(f"a record has its own rules. Remove {given[0]!r}.")
        settings = [*settings, *as_overrides({"rules": rules.changes()})]
    kind = search_type(search or Expectimax.name)
    if model is None and kind.default_model is None:
        model = default_model(_variant_of(game, settings))
    variant, agent = prepare_agent(game, kind.name, settings, model)
    if rules is not None and rules != variant.rules:  # the model was trained under others
        variant = Variant(variant.name, rules)
        agent = make_agent(variant, agent.search, agent.model)
    if search is None and all(map(_NOT_THE_SEARCHS.match, settings)):
        agent = make_agent(variant, default_search(variant, agent.model, seconds), agent.model)
    return Adviser(variant, agent, agent_name(agent.search, model_name(kind, model)))


def _variant_of(game: str, settings: Sequence[str]) -> Variant:
    """Under the `rules.*` among the settings."""
    given = [_RULE.sub("", each, count=1) for each in settings if _RULE.match(each)]
    variant = Variant(game, parse_options(Rules, given, "rules"))
    return Variant(engine_game(variant).name, variant.rules)
