"""The commands as Python functions."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from chancezero.configs.loading import as_overrides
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
    if isinstance(overrides, Mapping):
        overrides = as_overrides(overrides)
    elif isinstance(overrides, str):
        overrides = [overrides]
    folder = None if run is None else Path(run)
    source = None if config is None else os.fspath(config)
    return run_training(source, overrides, folder, quiet=quiet, address=address)


def evaluate(
    game: str,
    agent: str,
    model: ModelSource | None = None,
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

    `model` may be a function from a batch of afterstates to the points to come after each. `net`
    names the class that a model file may import. `address` is a Ray cluster's HOST:PORT, or `auto`.
    """
    return run_evaluation(
        game,
        agent,
        as_overrides({**options, "rules": rules or {}, "net": {"name": net}}),
        model,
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
