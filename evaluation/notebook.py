"""Models and agents as objects, which play in the caller's own process."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from chancezero import _engine, models
from chancezero.agents import agent_name, model_name
from chancezero.arrays import Arrays, Floats, States
from chancezero.configs.agent_choice import SearchChoice, checked_search, prepare_agent
from chancezero.configs.loading import as_overrides
from chancezero.configs.schema import MOST_GAMES
from chancezero.errors import UsageError
from chancezero.evaluation.teacher_games import replayed
from chancezero.games import Game, as_variant, engine_game, pack_position, public_game
from chancezero.games.own import same_game
from chancezero.loaded import LoadedModel
from chancezero.rules import Variant
from chancezero.searches.analysis import batch_of

if TYPE_CHECKING:
    from torch import nn

_STATES_AT_ONCE = 4096


class Model:
    """A model of one game, as `load_model` gives it."""

    def __init__(self, variant: Variant, model: models.Model, name: str | None) -> None:
        self.game, self.name = public_game(variant), name
        self._variant = variant
        self._loaded = LoadedModel(engine_game(variant), model)

    def values(self, states: Iterable[Any]) -> Floats:
        """[states, actions]: the points to come, the move's own included, and NaN where illegal.
        `states` is a list of the game's states, or `data["state"]` from `play`."""
        parts = map(self._loaded.values, _in_parts(self._packed(states)))
        return np.concatenate([*parts], dtype=np.float32)

    def to_torch(self) -> nn.Module:
        """A copy of the net, as a plain module."""
        return self._loaded.model.to_torch(self._loaded.game)

    def _packed(self, states: Iterable[Any]) -> States:
        rules = self._loaded.game
        if isinstance(states, str) or not isinstance(states, Iterable):
            raise UsageError(f"expected a list of states, not {states!r}. Put one in brackets.")
        if not (isinstance(states, np.ndarray) and states.dtype == np.uint8):
            rows = [
                each.tobytes() if isinstance(each, np.ndarray) else pack_position(rules, each)
                for each in states
            ]
            if len(set(map(len, rows))) > 1:
                raise UsageError(f"some of these are no states of {rules.name}.")
            states = batch_of(rows) if rows else batch_of([rules.start(0)])[:0]
        try:
            rules.legal_moves(states)
        except ValueError as error:
            raise UsageError(
                f"these are no states of {rules.name}: {error}. Give a list of its states, or rows "
                'of data["state"].'
            ) from None
        return states

    def __repr__(self) -> str:
        return f"<{self.name or self._loaded.model.traits.name} for {self.game!r}>"

    def __reduce__(self) -> tuple[type[Model], tuple[Variant, models.Model, str | None]]:
        return Model, (self._variant, self._loaded.model, self.name)


class Agent:
    """A search over a model. `options` go to the search, and the rest is as for `evaluate`."""

    def __init__(
        self,
        search: SearchChoice,
        model: Model | models.ModelSource | None = None,
        *,
        game: str | Game | None = None,
        rules: Mapping[str, object] | None = None,
        net: str | None = None,
        seed: int = 0,
        **options: object,
    ) -> None:
        self._seed, self._moves = whole_number("seed", seed, 0, 2**63 - 1), 0
        asked = Request.of(game, search, model, rules, net, options)
        variant, agent = prepare_agent(*asked)
        name = model.name if isinstance(model, Model) else model_name(agent.search, model)
        self.search, self.model = agent.search, Model(variant, agent.model, name)
        self.game = self.model.game

    def act(self, state: Any, score: float = 0) -> Any:
        """The name of the move that it plays. Only `risk=` reads the `score` so far."""
        if not isinstance(score, Real):
            raise UsageError(f"score is {score!r}. Give the points made so far.")
        loaded, states = self.model._loaded, self.model._packed([state])
        self._moves += self.search.at_random
        return self.search.analysed_move(loaded, states, self._seed + self._moves, score)

    def __repr__(self) -> str:
        return f"<{agent_name(self.search, self.model.name)} for {self.game!r}>"


class Request(NamedTuple):
    """The public functions' arguments, as `prepare_agent` takes them."""

    game: str | Variant
    search: SearchChoice
    settings: list[str]
    model: models.ModelSource | None

    @classmethod
    def of(
        cls,
        game: str | Game | None,
        search: SearchChoice | None,
        model: Model | models.ModelSource | None,
        rules: Mapping[str, object] | None,
        net: str | None,
        options: Mapping[str, object],
    ) -> Request:
        search = checked_search(search)
        if not isinstance(rules, Mapping | None):
            raise UsageError(f'rules is {rules!r}. Give a dictionary, as in {{"win_tile": 2048}}.')
        settings = as_overrides({**options, "rules": rules or {}, "net": {"name": net}})
        given = game if game is None or isinstance(game, str) else as_variant(game)
        if not isinstance(model, Model):
            return cls(_game_of(model) if given is None else given, search, settings, model)
        own = model._variant
        if given is not None and not same_game(name := engine_game(given).name, own.name):
            raise UsageError(f"the model is of {own.name}, not of {name}. Load it for that game.")
        variant = given if isinstance(given, Variant) else own
        return cls(variant, search, settings, model._loaded.model)


def load_model(
    source: models.ModelSource,
    game: str | Game | None = None,
    *,
    rules: Mapping[str, object] | None = None,
    net: str | None = None,
) -> Model:
    """A shipped or built-in model by its name, a run folder, a model file, or a value function.
    `net` names the class that a model file may import."""
    if source is None:
        raise UsageError("None is no model. Name one, as in 'pretrained'.")
    return Agent("random", source, game=game, rules=rules, net=net).model


def play(agent: Agent, games: int = 100, seed: int = 0) -> Arrays:
    """Plays the games that `evaluate` would, and gives a row for each move, in order: `game`,
    `state`, `action` (a column of q), `reward`, and the search's `q`, NaN where illegal."""
    if not isinstance(agent, Agent):
        raise UsageError(f"{agent!r} is no agent. Make one with chancezero.Agent(search, model).")
    indices = range(whole_number("games", games, 1, MOST_GAMES))
    seed, model = whole_number("seed", seed, 0, 2**63 - 1), agent.model._loaded
    results, actions, q = agent.search.play(model.game, model, seed, indices, keep_q=True)
    moves = replayed(agent.model._variant, seed, results, actions)
    states, legal = moves["state"], model.game.legal_moves(moves["state"])
    if q is None:
        analyse = partial(agent.search.analyse, model.game, model, seed=seed)
        q = np.concatenate([analyse(each).q for each in _in_parts(states)], dtype=np.float32)
    else:
        q = model.to_show(states, np.where(legal, q, 0)).astype(np.float32)
    data = {
        "game": np.repeat(results["index"].astype(np.int64), results["moves"]),
        "state": states,
        "action": actions.astype(np.int64),
        "reward": moves["reward"],
        "q": np.where(legal, q, np.float32("nan")),
    }
    order = data["game"].argsort(kind="stable")
    return {name: column[order] for name, column in data.items()}


def whole_number(name: str, value: float, least: int, most: int) -> int:
    if not isinstance(value, Real) or not least <= value <= most or value != int(value):
        raise UsageError(f"{name} is {value!r}. Give a whole number from {least} to {most:,}.")
    return int(value)


def _game_of(source: object) -> str:
    """A model's file names its game. Only a built-in one is taken from there, since a user's is
    code to import."""
    if isinstance(source, str | os.PathLike) and not models.is_named(source):
        game = models.game_in(models.model_file(source))
        if game in _engine.games:
            return game
        raise UsageError(f"{source} is a model of {game}. If you trust that, add game={game!r}.")
    raise UsageError('the game is missing. Add it, as in game="2048".')


def _in_parts(states: States) -> list[States]:
    return np.split(states, range(_STATES_AT_ONCE, len(states), _STATES_AT_ONCE))
