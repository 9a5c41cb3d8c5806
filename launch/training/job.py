"""`train`: checks the job and its folder, and opens Ray for the driver."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from chancezero.configs.agent_choice import make_search, outside_search
from chancezero.configs.loading import Values, as_overrides, flatten, override_values, spell
from chancezero.configs.schema import Config
from chancezero.errors import RunError, UsageError, blaming
from chancezero.evaluation.teacher import Teacher, open_teacher
from chancezero.files import user_path
from chancezero.games import engine_game
from chancezero.launch.clusters.addresses import check_address
from chancezero.launch.clusters.connection import is_embedded, open_ray
from chancezero.launch.hosting.survey import usable_nodes
from chancezero.launch.signals import StopRequest, deferred_signals
from chancezero.launch.terminal import Display
from chancezero.learner.algorithm import make_algorithm
from chancezero.learner.warm_start import starting_snapshot
from chancezero.models import BUILTIN_MODELS, open_model
from chancezero.planning.costs import try_users_parts
from chancezero.planning.forecast import describe_plan, nodes_on_paper
from chancezero.planning.plan import Plan, local_plan, make_plan
from chancezero.runs.budget import progress
from chancezero.runs.checkpoints import PREPARING, Checkpoint, Totals
from chancezero.runs.config import config_for, recipe_names
from chancezero.runs.folder import RunFolder, changed_keys
from chancezero.searches.base import Search
from chancezero.tensor_files import Tensors
from chancezero.tracking.tracker import check_wandb
from chancezero.wording import clock, command_line, warn

_ANSWER_SECONDS = 0.1


@dataclass(frozen=True)
class TrainingResult:
    run: Path
    model: Path
    positions: int
    games: int
    seconds: float
    evaluation: dict[str, Any] | None  # the final one, if this call played it


class WarmStart(NamedTuple):
    snapshot: Tensors  # of a trainer that has the starting model
    teacher: Teacher | None
    preparing: bool  # whether a net has anything to do before self-play


@dataclass
class Job:
    config: Config
    folder: RunFolder
    warm_start: WarmStart
    display: Display
    stop: StopRequest
    checkpoint: Checkpoint | None = None
    totals: Totals = field(default_factory=Totals)

    def go_to(self, checkpoint: Checkpoint | None) -> None:
        self.checkpoint = checkpoint
        self.totals = replace(checkpoint.totals) if checkpoint else Totals()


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
    config = config_for(source, typed := override_values(overrides), named)
    address = None if address is None else check_address(address)
    plan = check_training(config, address)
    folder = named or RunFolder.new(Path(source or "").stem)

    with folder.locked(), ExitStack() as stack:
        checkpoint = folder.resume_point(config, warn)
        if config.net.imported and folder.model.exists():  # that the class still fits
            open_model(folder.model, config.game, config.net.name)
        stack.enter_context(folder.holding(config, recipe_names(source) if source else []))
        # Solving a game for a teacher takes a while, so Ctrl-C still acts at once.
        warm_start = open_warm_start(config, folder, checkpoint, warn)
        stop = stack.enter_context(deferred_signals())
        display = stack.enter_context(Display(sys.stdout, quiet=quiet))
        for line in _typed_lists(config, typed):
            display.say(line)
        job, evaluation = Job(config, folder, warm_start, display, stop), None
        job.go_to(checkpoint)
        if checkpoint and checkpoint.finished and progress(config.stop, job.totals) == 1:
            display.say("This run has reached its stop. Raise stop.* to train further.")
        else:
            try:
                evaluation = _launch(job, address, plan)
            except RunError as error:
                resume = _resume_command(folder, typed, address)
                if stop:  # on a node that `ray start` began, the signal ends the actors too
                    display.say(f"Stopped, without a last save. Resume with:\n  {resume}")
                    stop.take_effect()
                raise RunError(f"{error}\nGo on from the last checkpoint with: {resume}") from error
        display.say(_farewell(config, folder, job.totals))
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
    config = config_for(source, typed := override_values(overrides), named)
    _check_parts(config)
    if address is None:
        found = nodes_on_paper(config, nodes)
    elif nodes is not None:
        raise UsageError("--nodes is for a plan on paper, and --address names real ones. Give one.")
    else:
        with open_ray(address, None, None, say=warn) as cluster:
            found = usable_nodes(cluster.nodes(), config.resources)
    return "\n".join([*_typed_lists(config, typed), describe_plan(config, found)])


def check_training(config: Config, address: str | None) -> Plan | None:
    """Raises UsageError for a config that cannot train here. Gives the plan for this machine."""
    _check_parts(config)
    check_wandb(config.wandb)
    return local_plan(config) if is_embedded(address) else None  # else once Ray answers


def open_warm_start(
    config: Config, folder: RunFolder, checkpoint: Checkpoint | None, warn: Callable[[str], None]
) -> WarmStart:
    """Opens only what the run has yet to use, and changes nothing."""
    snapshot = {} if checkpoint else starting_snapshot(config)
    preparing = config.teacher.wanted or bool(snapshot)
    if checkpoint:
        preparing = PREPARING in checkpoint.trainer
        for key in changed_keys(checkpoint, config):
            if key == "start_from" and config.start_from is not None:
                warn(f"start_from has no effect: {folder.path} goes on from its own checkpoint.")
            if key.startswith("teacher.") and config.teacher.wanted and not preparing:
                warn(f"{key} has no effect: self-play has begun in {folder.path}.")
    teaches = preparing and config.teacher.wanted
    teacher = open_teacher(config, folder, checkpoint) if teaches else None
    return WarmStart(snapshot, teacher, preparing)


def evaluation_search(config: Config, key: str) -> Search:
    """That of eval.agent or eval.final_agent."""
    name, *options = getattr(config.eval, key).split() or [""]
    with blaming(f"eval.{key}"):
        search = make_search(name, options)
        search.check(engine_game(config.variant), make_algorithm(config).traits(config))
    return search


def _check_parts(config: Config) -> None:
    try_users_parts(config)
    with blaming("search"):
        if (search := outside_search(config.search)) is not None:
            traits = make_algorithm(config).traits(config)
            search.check(engine_game(config.variant), traits)
    for key in ("agent", "final_agent"):
        evaluation_search(config, key)


def _launch(job: Job, address: str | None, plan: Plan | None) -> dict[str, Any] | None:
    """At an `address`, or else to a `plan` for this machine."""
    config, teacher = job.config, job.warm_start.teacher
    wanted, standalone = plan or config.resources, make_algorithm(config).standalone
    shared = teacher.agent.model.shared_bytes() if teacher and teacher.agent else 0
    if plan:
        _say_start(job, plan)
    with (
        _acknowledging(job.stop, job.display),
        open_ray(
            address,
            wanted.cpus,
            0 if standalone else wanted.gpus,
            say=job.display.say,
            logs=job.folder.logs,
            shared_bytes=shared + (plan.shared_bytes if plan else 0),
            stop=job.stop,
            settings=[v for key, v in flatten(config).items() if not key.startswith("wandb.")],
        ) as cluster,
    ):
        # Ray takes most of a second to import, which a mistake in the job should not wait for.
        from chancezero.launch.training.driver import drive

        if plan is None:
            if not (nodes := usable_nodes(cluster.nodes(), config.resources)):
                raise UsageError("the cluster's nodes have left. Join one, and run this again.")
            _say_start(job, plan := make_plan(config, nodes))
        return drive(job, cluster, plan)


@contextmanager
def _acknowledging(stop: StopRequest, display: Display) -> Iterator[None]:
    """Answers Ctrl-C at once, even during a save that takes many seconds."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_ANSWER_SECONDS):
            if stop:
                display.say("Stopping, and saving the run.")
                return

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _say_start(job: Job, plan: Plan) -> None:
    say, config = job.display.say, job.config
    say(f"Training {config.game} in {job.folder.path} ({plan.describe()}).")
    if job.checkpoint:
        say(f"Resuming after {clock(job.totals.seconds)} and {job.totals.positions:,} moves.")
        for key, (old, new) in changed_keys(job.checkpoint, config).items():
            say(f"  {key} changes from {old} to {new}")
    elif config.start_from is not None:
        say(f"Starting from {config.start_from}.")


def _typed_lists(config: Config, typed: Values) -> Iterator[str]:
    """Each as it was understood, since commas and spaces can be meant in several ways."""
    shape = make_algorithm(config).shape(config)
    for key, value in typed.items():
        if isinstance(value := shape.get(key, value), list) and value:
            yield f"{key} is {spell(value)}."


def _resume_command(folder: RunFolder, typed: Values, address: str | None) -> str:
    """With the typed keys that the run lacks, because its start-up did not end."""
    own = folder.own_values() or {}
    lacking = {key: value for key, value in typed.items() if own.get(key) != value}
    cluster = ["--address", address] if address else []
    return command_line("train", *as_overrides(lacking), "--run", folder.path, *cluster)


def _farewell(config: Config, folder: RunFolder, totals: Totals) -> str:
    search, *options = config.eval.final_agent.split()
    options += [f"net.name={config.net.name}"] if config.net.imported else []
    seed = ["--seed", str(config.seed)] if config.seed else []  # the final evaluation's games
    model = f"./{folder.path}" if str(folder.path) in BUILTIN_MODELS else folder.path
    evaluate = command_line(
        "eval", "--game", config.game, "--agent", search, *options, "--model", model,
        "--games", str(config.eval.final_games or 200), *seed,
    )  # fmt: skip
    return (
        f"Trained for {clock(totals.seconds)}: {totals.games:,} games, "
        f"{totals.positions:,} moves.\n"
        f"Run folder: {folder.path}\n"
        f"Evaluate it with:\n  {evaluate}"
    )
