"""`train`: checks the job and its folder, and then launches it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from chancezero.configs.agent_choice import make_search
from chancezero.configs.loading import Values, as_overrides, override_values, spell
from chancezero.configs.schema import Config
from chancezero.errors import RunError, blaming
from chancezero.files import user_path
from chancezero.games import engine_game
from chancezero.launch.clusters.addresses import check_address
from chancezero.launch.clusters.connection import is_embedded
from chancezero.launch.signals import deferred_signals
from chancezero.launch.terminal import Display
from chancezero.launch.training.costs import try_users_parts
from chancezero.launch.training.dry_run import describe_plan
from chancezero.launch.training.launching import Launch, plan_for
from chancezero.launch.training.plan import Plan, TablePlan
from chancezero.launch.training.warm_start import open_warm_start
from chancezero.learner.algorithm import make_algorithm
from chancezero.models import BUILTIN_MODELS, open_model
from chancezero.runs.budget import progress
from chancezero.runs.checkpoints import Totals
from chancezero.runs.config import config_for, recipe_names
from chancezero.runs.folder import RunFolder
from chancezero.searches.base import Search
from chancezero.tracking.tracker import check_wandb
from chancezero.wording import clock, command_line, warn


@dataclass(frozen=True)
class TrainingResult:
    run: Path
    model: Path
    positions: int
    games: int
    seconds: float
    evaluation: dict[str, Any] | None  # the final one, if this call played it


def run_training(
    source: str | None,
    overrides: Sequence[str],
    run: Path | None,
    *,
    quiet: bool = False,
    address: str | None = None,
) -> TrainingResult:
    """Without a `source`, the folder must hold a run."""
    named = None if run is None else RunFolder(user_path(run))
    typed = override_values(overrides)
    config = config_for(source, typed, named)
    address = None if address is None else check_address(address)
    searches, plan = check_training(config, address)
    folder = named or RunFolder.new(Path(source or "").stem)

    with folder.locked(), ExitStack() as stack:
        checkpoint = folder.resume_point(config, warn)
        if checkpoint:
            _check_users_net(config, folder.model)
        stack.enter_context(folder.holding(config, recipe_names(source) if source else []))
        # Solving a game for a teacher takes a while, so Ctrl-C still acts at once.
        warm_start = open_warm_start(config, folder, checkpoint, warn)
        stop = stack.enter_context(deferred_signals())
        display = stack.enter_context(Display(sys.stdout, quiet=quiet))
        for line in _typed_lists(config, typed):
            display.say(line)
        job = Launch(config, folder, checkpoint, warm_start, searches, display, stop)
        evaluation = None
        if checkpoint and checkpoint.finished and progress(config.stop, job.totals) == 1:
            display.say("This run has reached its stop. Raise stop.* to train further.")
        else:
            try:
                evaluation = job.run(address, plan)
            except RunError as error:
                resume = _resume_command(folder, typed, address)
                if stop:  # on a node that `ray start` began, the signal ends the actors too
                    display.say(f"Stopped, without a last save. Resume with:\n  {resume}")
                    stop.take_effect()
                raise RunError(f"{error}\nGo on from the last checkpoint with: {resume}") from error
        _say_farewell(display, config, folder, job.totals)
        if stop:
            resume = _resume_command(folder, typed, address)
            display.say(f"Stopped and saved. Resume with:\n  {resume}")
    return TrainingResult(folder.path, folder.model, **asdict(job.totals), evaluation=evaluation)


def plan_training(
    source: str | None,
    overrides: Sequence[str],
    run: Path | None,
    *,
    address: str | None,
    nodes: int | None,
) -> str:
    """What `run_training` would start. Writes nothing."""
    named = None if run is None else RunFolder(user_path(run))
    typed = override_values(overrides)
    config = config_for(source, typed, named)
    _parse_searches(config)
    try_users_parts(config)
    return "\n".join([*_typed_lists(config, typed), describe_plan(config, address, nodes)])


def check_training(
    config: Config, address: str | None
) -> tuple[tuple[Search, Search], Plan | TablePlan | None]:
    """Raises UsageError for a config that cannot train here. Gives the evaluations' searches, and
    the plan for this machine."""
    searches = _parse_searches(config)
    try_users_parts(config)
    plan = plan_for(config) if is_embedded(address) else None  # else once Ray answers
    check_wandb(config.wandb)
    _check_users_net(config, None)
    return searches, plan


def _typed_lists(config: Config, typed: Values) -> Iterator[str]:
    """Each as it was understood, since commas and spaces can be meant in several ways."""
    shape = make_algorithm(config.algorithm).shape(config)
    for key, value in typed.items():
        if isinstance(value := shape.get(key, value), list) and value:
            yield f"{key} is {spell(value)}."


def _resume_command(folder: RunFolder, typed: Values, address: str | None) -> str:
    """With the typed keys that the run lacks, because its start-up did not end."""
    own = folder.own_values() or {}
    lacking = {key: value for key, value in typed.items() if own.get(key) != value}
    cluster = ["--address", address] if address else []
    return command_line("train", *as_overrides(lacking), "--run", folder.path, *cluster)


def _check_users_net(config: Config, model: Path | None) -> None:
    """That the class can be made, or that it still fits the run's model."""
    if not config.net.imported:
        return
    from chancezero.nets.modules import make_net

    if model is None:
        make_net(engine_game(config.variant), config.net)
    elif model.exists():
        open_model(model, config.game, config.net.name)


def _parse_searches(config: Config) -> tuple[Search, Search]:
    return (
        _parse_search(config, "eval.agent", config.eval.agent),
        _parse_search(config, "eval.final_agent", config.eval.final_agent),
    )


def _parse_search(config: Config, key: str, text: str) -> Search:
    name, *options = text.split() or [""]
    with blaming(key):
        search = make_search(name, options)
        search.check(engine_game(config.variant), make_algorithm(config.algorithm).traits(config))
    return search


def _say_farewell(display: Display, config: Config, folder: RunFolder, totals: Totals) -> None:
    search, *options = config.eval.final_agent.split()
    options += [f"net.name={config.net.name}"] if config.net.imported else []
    seed = ["--seed", str(config.seed)] if config.seed else []  # the final evaluation's games
    model = f"./{folder.path}" if str(folder.path) in BUILTIN_MODELS else folder.path
    evaluate = command_line(
        "eval", "--game", config.game, "--agent", search, *options, "--model", model,
        "--games", str(config.eval.final_games or 200), *seed,
    )  # fmt: skip
    display.say(
        f"Trained for {clock(totals.seconds)}: {totals.games:,} games, "
        f"{totals.positions:,} moves.\n"
        f"Run folder: {folder.path}\n"
        f"Evaluate it with:\n  {evaluate}"
    )
