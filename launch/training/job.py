"""`train`: checks the job, then sets up the folder, W&B, Ray and the driver."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chancezero.agents import search_type
from chancezero.configs.loading import flatten, load_config, parse_options
from chancezero.configs.schema import Config
from chancezero.errors import RunError, UsageError, blaming
from chancezero.files import user_path
from chancezero.games import engine_game
from chancezero.hardware import claim_resources
from chancezero.launch.clusters.addresses import check_address
from chancezero.launch.clusters.connection import Cluster, open_ray
from chancezero.launch.hosting.overview import Overview
from chancezero.launch.hosting.placement import tables_node, usable_nodes
from chancezero.launch.provenance import provenance
from chancezero.launch.signals import StopRequest, deferred_signals
from chancezero.launch.terminal import Display, clock, command_line
from chancezero.launch.tracking.metrics_log import MetricsLog
from chancezero.launch.tracking.tracker import Tracker, check_wandb
from chancezero.launch.training.budget import progress
from chancezero.launch.training.head_start import HeadStart, open_head_start, version_for_table
from chancezero.launch.training.plan import (
    Plan,
    TablePlan,
    make_cluster_plan,
    make_plan,
    make_table_plan,
)
from chancezero.launch.training.recorder import Recorder
from chancezero.launch.training.run_folder import RunFolder, changed_keys
from chancezero.launch.training.trainer import SetbackError, Trainer
from chancezero.learner.checkpoints import Checkpoint, Totals
from chancezero.models import BUILTIN_MODELS, net_traits, open_model
from chancezero.ntuple.model import TableModel
from chancezero.searches.base import Search
from chancezero.wording import warn

if TYPE_CHECKING:
    from chancezero.launch.hosting.survey import Survey

_ANSWER_SECONDS = 0.1
_LOOP_SECTIONS = ("net.", "search.", "self_play.", "inference.", "replay.", "learner.")


@dataclass(frozen=True)
class TrainingResult:
    run: Path
    model: Path
    positions: int
    games: int
    seconds: float
    evaluation: dict[str, Any] | None  # the final one, if this call played it


def run_training(
    source: str,
    overrides: Sequence[str],
    run: Path | None,
    *,
    quiet: bool = False,
    address: str | None = None,
) -> TrainingResult:
    named = None if run is None else RunFolder(user_path(run))
    if named and named.has_checkpoint():
        version = named.recipe_version(source, overrides)
    else:
        version = version_for_table(source, overrides)
    config = load_config(version, overrides)
    address = None if address is None else check_address(address)
    searches, plan = check_training(config, address)
    folder = named or RunFolder.new(Path(source).stem)

    with folder.locked(), ExitStack() as stack:
        checkpoint = folder.resume_point(config, warn)
        if checkpoint:
            _check_users_net(config, folder.model)
        # Solving a game for a teacher takes a while, so Ctrl-C still acts at once.
        head_start = open_head_start(config, folder, checkpoint, warn)
        stop = stack.enter_context(deferred_signals())
        display = stack.enter_context(Display(sys.stdout, quiet=quiet))
        job = _Job(config, folder, checkpoint, head_start, searches, display, stop)
        cluster = ["--address", address] if address else []
        resume = command_line("train", folder.config, "--run", folder.path, *cluster)
        evaluation = None
        if checkpoint and checkpoint.finished and progress(config.stop, job.totals) == 1:
            display.say("This run has reached its stop. Raise stop.* to train further.")
        else:
            try:
                evaluation = job.run(address, plan)
            except RunError as error:
                if stop:  # a scheduler may signal the actors too, which ends them at once
                    display.say(f"Stopped, without a last save. Resume with:\n  {resume}")
                    stop.take_effect()
                raise RunError(f"{error}\nGo on from the last checkpoint with: {resume}") from error
        _say_farewell(display, config, folder, job.totals)
        if stop:
            display.say(f"Stopped and saved. Resume with:\n  {resume}")
    return TrainingResult(folder.path, folder.model, **asdict(job.totals), evaluation=evaluation)


def check_training(
    config: Config, address: str | None
) -> tuple[tuple[Search, Search], Plan | TablePlan | None]:
    """Raises UsageError for a config that cannot train here. Gives the evaluations' searches, and
    the plan for this machine."""
    searches = (
        _parse_search(config, "eval.agent", config.eval.agent),
        _parse_search(config, "eval.final_agent", config.eval.final_agent),
    )
    plan = _plan_for(config) if address is None else None  # a cluster's is made once it answers
    _warn_of_unused_settings(config)
    check_wandb(config.wandb)
    _check_users_net(config, None)
    return searches, plan


@dataclass
class _Job:
    config: Config
    folder: RunFolder
    checkpoint: Checkpoint | None
    head_start: HeadStart
    searches: tuple[Search, Search]  # of the periodic and the final evaluations
    display: Display
    stop: StopRequest

    def __post_init__(self) -> None:
        self.totals = self._saved_totals()

    def run(self, address: str | None, plan: Plan | TablePlan | None) -> dict[str, Any] | None:
        """At an `address`, or else to a `plan` for this machine."""
        wanted = plan or self.config.resources
        shared = plan.table_bytes if isinstance(plan, TablePlan) else self.head_start.shared_bytes
        if plan:
            self._say_start(plan)
        with (
            _acknowledging(self.stop, self.display),
            open_ray(
                address,
                wanted.cpus,
                0 if self.config.algorithm.name == "ntuple" else wanted.gpus,
                say=self.display.say,
                logs=self.folder.logs,
                shared_bytes=shared,
                stop=self.stop,
            ) as cluster,
        ):
            if plan is None:
                plan = _plan_on(cluster, self.config)
                self._say_start(plan)
            setbacks = 0  # since the last checkpoint
            while True:
                try:
                    return self._train(cluster, plan)
                except SetbackError as error:
                    setbacks = self._go_back(error, setbacks)

    def _go_back(self, error: SetbackError, setbacks: int) -> int:
        from chancezero.launch.hosting.crew import given_up

        if self.stop:
            raise error
        before = self._saved_totals()
        self.checkpoint = self.folder.resume_point(self.config, warn)
        self.totals = self._saved_totals()
        setbacks = setbacks + 1 if self.totals == before else 1
        if setbacks > self.config.faults.retries:
            raise given_up(error.post, setbacks, error.cause)
        self.display.say(
            f"Going back to {clock(self.totals.seconds)} and {self.totals.positions:,} moves."
        )
        return setbacks

    def _train(self, cluster: Cluster, plan: Plan | TablePlan) -> dict[str, Any] | None:
        # Ray takes most of a second to import, which a mistake in the job should not wait for.
        from chancezero.launch.hosting.survey import Survey
        from chancezero.launch.training.driver import Driver

        config, folder, totals = self.config, self.folder, self.totals
        origin = provenance()
        started = datetime.now(UTC).isoformat(timespec="seconds")
        launch = {"started": started, "seed": config.seed, "positions": totals.positions, **origin}
        folder.begin(config, totals.positions, {**launch, "plan": asdict(plan)})

        with ExitStack() as stack:
            rows = self.checkpoint.metrics_rows if self.checkpoint else 0
            log = stack.enter_context(closing(MetricsLog(folder.metrics, rows)))
            tracker = Tracker(
                config.wandb, folder.path, *folder.tracked_run(config), self.display.say
            )
            stack.callback(lambda: tracker.close(folder.model if folder.model.exists() else None))
            survey = Survey(cluster, config, self.display.say)
            workers = config.resources.cpus if cluster.remote else plan.cpus
            trainer = stack.enter_context(closing(self._make_trainer(plan, survey, workers)))
            trainer.restore(
                self.checkpoint.trainer if self.checkpoint else self.head_start.snapshot
            )
            trainer.start()

            def publish(overview: Overview, speed: float) -> None:
                survey.status = overview.status(str(folder.path), speed)

            return Driver(
                config=config,
                folder=folder,
                trainer=trainer,
                totals=totals,
                recorder=Recorder(config, totals, log, tracker, self.display, publish),
                display=self.display,
                stop=self.stop,
                cpus=cluster.resources.cpus,
                final_workers=workers,
                periodic_search=self.searches[0],
                final_search=self.searches[1],
                provenance={**origin, "resources": {"cpus": plan.cpus, "gpus": plan.gpus}},
                borrows=not self.checkpoint and self.head_start.borrows,
            ).run()

    def _make_trainer(
        self, plan: Plan | TablePlan, survey: "Survey", workers: int | None
    ) -> Trainer:
        from chancezero.launch.training.prepared_trainer import PreparedTrainer
        from chancezero.launch.training.self_play_trainer import SelfPlayTrainer
        from chancezero.launch.training.table_trainer import TableTrainer

        config, totals, say = self.config, self.totals, self.display.say
        if isinstance(plan, TablePlan):
            return TableTrainer(config, totals, survey, say, self.stop)
        if self.head_start.preparing:
            teacher, games = self.head_start.teacher, self.folder.teacher
            return PreparedTrainer(config, plan, survey, say, self.stop, teacher, games, workers)
        return SelfPlayTrainer(config, plan, totals.positions, survey, say, self.stop)

    def _saved_totals(self) -> Totals:
        return replace(self.checkpoint.totals) if self.checkpoint else Totals()

    def _say_start(self, plan: Plan | TablePlan) -> None:
        say = self.display.say
        say(f"Training {self.config.game} in {self.folder.path} ({plan.describe()}).")
        if self.checkpoint:
            say(f"Resuming after {clock(self.totals.seconds)} and {self.totals.positions:,} moves.")
            for key, (old, new) in changed_keys(self.checkpoint, self.config).items():
                say(f"  {key} changes from {old} to {new}")
        elif self.config.start_from is not None:
            say(f"Starting from {self.config.start_from}.")


def _plan_for(config: Config) -> Plan | TablePlan:
    if config.algorithm.name == "ntuple":
        return make_table_plan(config, claim_resources(config.resources.cpus, 0, warn).cpus)
    return make_plan(config, claim_resources(config.resources.cpus, config.resources.gpus, warn))


def _plan_on(cluster: Cluster, config: Config) -> Plan | TablePlan:
    if not (nodes := usable_nodes(cluster.nodes(), config.resources)):
        raise UsageError("the cluster's nodes have left. Join one, and run this again.")
    if config.algorithm.name == "ntuple":
        node = tables_node(nodes)
        return make_table_plan(config, node.cpus, node.memory)
    return make_cluster_plan(config, nodes)


def _warn_of_unused_settings(config: Config) -> None:
    table = config.algorithm.name == "ntuple"
    unused = _LOOP_SECTIONS if table else ("ntuple.",)
    defaults = flatten(Config())
    for key, value in flatten(config).items():
        if key.startswith(unused) and value != defaults[key]:
            warn(f"{key} has no effect with algorithm.name={config.algorithm.name}.")


@contextmanager
def _acknowledging(stop: StopRequest, display: Display) -> Iterator[None]:
    """Answers Ctrl-C at once, even during a save that takes many seconds."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_ANSWER_SECONDS):
            if stop:
                display.say("Stopping, and saving the run.")
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _check_users_net(config: Config, model: Path | None) -> None:
    """That the class can be made, or that it still fits the run's model."""
    if not config.net.imported:
        return
    from chancezero.nets.modules import make_net

    if model is None:
        make_net(engine_game(config.variant), config.net)
    elif model.exists():
        open_model(model, config.game, config.net.name)


def _parse_search(config: Config, key: str, text: str) -> Search:
    name, *options = text.split() or [""]
    with blaming(key):
        search = parse_options(search_type(name), options, name)
        table = config.algorithm.name == "ntuple"
        search.check(
            engine_game(config.variant), TableModel.traits if table else net_traits(config.net)
        )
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
