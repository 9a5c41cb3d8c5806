"""The commands as Python functions."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from chancezero.configs.agent_choice import SearchChoice
from chancezero.configs.loading import as_overrides
from chancezero.errors import UsageError
from chancezero.evaluation.notebook import Agent, Model, Request
from chancezero.games import Game
from chancezero.launch.evaluating.job import run_evaluation
from chancezero.launch.training.job import TrainingResult, run_training
from chancezero.models import ModelSource


def train(
    config: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, object] | Sequence[str] = (),
    *,
    run: str | os.PathLike[str] | None = None,
    address: str | None = None,
    quiet: bool = False,
) -> TrainingResult:
    """Trains as `chancezero train` does. A run in the folder `run` resumes from its own config,
    and needs no `config`.

    `overrides` are `{"stop.minutes": 5}` or `["stop.minutes=5"]`. On Ctrl-C the run is saved, and
    then KeyboardInterrupt is raised.
    """
    _check_texts(config=config, run=run, address=address)
    if isinstance(overrides, Mapping):
        overrides = as_overrides(overrides)
    elif isinstance(overrides, str):
        overrides = [overrides]
    if not (isinstance(overrides, Sequence) and all(isinstance(each, str) for each in overrides)):
        raise UsageError(f'overrides is {overrides!r}. Give a dictionary, or ["key=value", ...].')
    folder = None if run is None else Path(run)
    source = None if config is None else os.fspath(config)
    return run_training(source, overrides, folder, quiet=quiet, address=address)


def evaluate(
    game: str | Game | Agent,
    agent: SearchChoice | Agent | None = None,
    model: Model | ModelSource | None = None,
    *,
    games: int = 100,
    seed: int = 0,
    cpus: int | None = None,
    gpus: int = 0,
    rules: Mapping[str, object] | None = None,
    net: str | None = None,
    luck: bool = False,
    regret: bool = False,
    best_moves: bool = False,
    quiet: bool = False,
    address: str | None = None,
    **options: object,
) -> dict[str, Any]:
    """Returns what `chancezero eval --json` prints. `options` go to the search.
    An `Agent` stands for a search and a model, and may stand for its game too.

    `model` may be a function from a batch of afterstates to the points to come after each. `net`
    names the class that a model file may import. `address` is a Ray cluster's HOST:PORT, or `auto`.
    """
    _check_texts(address=address, net=net)
    if (isinstance(game, Agent) and (agent or model)) or (isinstance(agent, Agent) and model):
        raise UsageError("an Agent has its own search and model. Name no other beside it.")
    if isinstance(game, Agent):
        agent = game
        game = agent.game
    if isinstance(agent, Agent):
        model, agent = agent.model, agent.search
    summary = run_evaluation(
        *Request.of(game, agent, model, rules, net, options),
        games=games,
        seed=seed,
        cpus=cpus,
        gpus=gpus,
        luck=luck,
        regret=regret,
        best_moves=best_moves,
        quiet=quiet,
        address=address,
    )
    return (summary | {"model": model.name}) if isinstance(model, Model) else summary


def _check_texts(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str | os.PathLike | None):
            raise UsageError(f"{name} is {value!r}. Give it as text.")
