"""The agents that the page offers. A request can only choose among them, and opens no file."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from itertools import chain

from chancezero.agents import agent_name, make_agent, model_for, model_name
from chancezero.errors import UsageError
from chancezero.games import engine_game, game_descriptions
from chancezero.games.boards import Json, board_at
from chancezero.models import Model, open_model
from chancezero.rules import Variant
from chancezero.searches.base import Search
from chancezero.searches.depth import Expectimax
from chancezero.searches.rollouts import MonteCarlo
from chancezero.searches.runner import Greedy
from chancezero.viewer.advice import Adviser
from chancezero.viewer.default_agent import QUICK_SECONDS, default_model, default_search

_DEEP_SECONDS = 0.3


@cache
def looks() -> dict[str, Json]:
    """Of each game that the page can draw."""
    games = map(engine_game, game_descriptions())
    found = {game.name: board_at(game, game.start(0)).look(game) for game in games}
    return {name: look for name, look in found.items() if look}


def require_drawing(game: str) -> str:
    if game not in looks():
        raise UsageError(
            f"the page has no drawing of the game {game[:40]!r}. Use `play`, `watch`, `hint` "
            f"and `review` in a terminal, or choose from: {', '.join(looks())}."
        )
    return game


class Menu:
    def __init__(self, named: Sequence[tuple[Adviser, str | None]]) -> None:
        """`named` has the agents of the command line, each with its model's name if it was given.
        They come first, and the first sets the rules of the built-in ones."""
        self._advisers: dict[str, list[Adviser]] = {}
        for game in looks():
            own = [(adviser, model) for adviser, model in named if adviser.variant.name == game]
            offered = [each for adviser, model in own for each in _relatives(adviser, model)]
            offered += _built_in(own[0][0].variant if own else Variant(game))
            unique: dict[str, Adviser] = {}
            for adviser in offered:
                unique.setdefault(adviser.name, adviser)
            self._advisers[game] = list(unique.values())
        self._python_turn = threading.Lock()

    def warm_up(self) -> None:
        for adviser in chain(*self._advisers.values()):
            adviser.warm_up()

    def advisers(self, game: str) -> list[Adviser]:
        return self._advisers[require_drawing(game)]

    def adviser(self, game: str, name: str | None = None) -> Adviser:
        """With no name, the first."""
        for adviser in self.advisers(game):
            if name in (None, adviser.name):
                return adviser
        raise UsageError(f"{game} has no agent {str(name)[:200]!r} here. Reload the page.")

    @contextmanager
    def using(self, variant: Variant, name: str | None) -> Iterator[Adviser]:
        """Under the rules of the game that it is asked about, which a record brings along."""
        adviser = self.adviser(variant.name, name)
        if adviser.variant != variant:
            adviser = _under_other_rules(adviser, variant)
        # The engine's models serve any number of threads, but those in Python only one.
        with nullcontext() if adviser.model.native else self._python_turn:
            yield adviser


def _under_other_rules(adviser: Adviser, variant: Variant) -> Adviser:
    search, model = adviser.agent.search, adviser.agent.model
    if model.traits.perfect:  # a request must not start a solver, which has no time limit
        raise UsageError(
            "exact was solved for other rules than this game's. Choose another agent, or give "
            "`chancezero ui` the game's rules.* settings."
        )
    return Adviser(variant, make_agent(variant, search, model), adviser.name)


def _adviser(variant: Variant, search: Search, model: Model, name: str | None) -> Adviser:
    return Adviser(variant, make_agent(variant, search, model), agent_name(search, name))


def _at_three_speeds(variant: Variant, model: Model, name: str | None) -> list[Adviser]:
    searches = (default_search(variant, model, each) for each in (QUICK_SECONDS, 0, _DEEP_SECONDS))
    return [_adviser(variant, search, model, name) for search in searches]


def _relatives(adviser: Adviser, model: str | None) -> list[Adviser]:
    others = _at_three_speeds(adviser.variant, adviser.agent.model, model) if model else []
    return [adviser, *others]


def _built_in(variant: Variant) -> list[Adviser]:
    advisers = []
    for source in (default_model(variant), "heuristic"):
        model = model_for(Greedy(), variant, source, None)
        advisers += _at_three_speeds(variant, model, model_name(Greedy, source))
    with suppress(UsageError):  # only 2048 has it
        eumr = open_model("eumr", variant.name)
        advisers.append(_adviser(variant, Expectimax(depth=2), eumr, "eumr"))
    return [*advisers, _adviser(variant, MonteCarlo(), open_model("score", variant.name), None)]
