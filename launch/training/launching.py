"""One launch of a run: sets up Ray, W&B and the driver, and goes back after a setback."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.hardware import claim_resources
from chancezero.launch.clusters.connection import Cluster, open_ray
from chancezero.launch.hosting.overview import Overview
from chancezero.launch.hosting.placement import tables_node
from chancezero.launch.hosting.survey import Survey, usable_nodes
from chancezero.launch.signals import StopRequest
from chancezero.launch.terminal import Display
from chancezero.launch.training.plan import (
    Plan,
    TablePlan,
    make_cluster_plan,
    make_plan,
    make_table_plan,
)
from chancezero.launch.training.recorder import Recorder
from chancezero.launch.training.trainer import SetbackError, Trainer
from chancezero.launch.training.warm_start import WarmStart
from chancezero.learner.algorithm import make_algorithm
from chancezero.provenance import provenance
from chancezero.runs.checkpoints import Checkpoint, Totals
from chancezero.runs.folder import RunFolder, changed_keys
from chancezero.searches.base import Search
from chancezero.tracking.metrics_log import MetricsLog
from chancezero.tracking.tracker import Tracker
from chancezero.wording import clock, warn

_ANSWER_SECONDS = 0.1


@dataclass
class Launch:
    config: Config
    folder: RunFolder
    checkpoint: Checkpoint | None
    warm_start: WarmStart
    searches: tuple[Search, Search]  # of the periodic and the final evaluations
    display: Display
    stop: StopRequest

    def __post_init__(self) -> None:
        self.totals = self._saved_totals()

    def run(self, address: str | None, plan: Plan | TablePlan | None) -> dict[str, Any] | None:
        """At an `address`, or else to a `plan` for this machine."""
        wanted = plan or self.config.resources
        shared = self.warm_start.shared_bytes
        if plan:
            shared += plan.table_bytes if isinstance(plan, TablePlan) else plan.shared_bytes
        if plan:
            self._say_start(plan)
        with (
            _acknowledging(self.stop, self.display),
            open_ray(
                address,
                wanted.cpus,
                0 if make_algorithm(self.config.algorithm).standalone else wanted.gpus,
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
        from chancezero.launch.hosting.supervisor import given_up

        if self.stop:
            raise error
        before = self._saved_totals()
        self.checkpoint = self.folder.resume_point(self.config, warn)
        self.totals = self._saved_totals()
        setbacks = setbacks + 1 if self.totals == before else 1
        if setbacks > self.config.faults.retries:
            raise given_up(error.spec, setbacks, error.cause)
        self.display.say(
            f"Going back to {clock(self.totals.seconds)} and {self.totals.positions:,} moves."
        )
        return setbacks

    def _train(self, cluster: Cluster, plan: Plan | TablePlan) -> dict[str, Any] | None:
        # Ray takes most of a second to import, which a mistake in the job should not wait for.
        from chancezero.launch.training.driver import Driver

        config, folder, totals = self.config, self.folder, self.totals
        origin = provenance()
        started = datetime.now(UTC).isoformat(timespec="seconds")
        launch = {"started": started, "seed": config.seed, "positions": totals.positions, **origin}
        folder.begin(self.checkpoint, {**launch, "plan": asdict(plan)})

        with ExitStack() as stack:
            rows = self.checkpoint.metrics_rows if self.checkpoint else 0
            log = stack.enter_context(closing(MetricsLog(folder.metrics, rows)))
            tracker = Tracker(
                config.wandb, folder.path, *folder.tracked_run(config), self.display.say
            )
            stack.push(
                lambda _, error, __: tracker.close(
                    folder.model if folder.model.exists() else None,
                    error,
                    stopped=bool(self.stop) or isinstance(error, SetbackError),
                )
            )
            survey = Survey(cluster, config, self.display.say)
            workers = config.resources.cpus if cluster.remote else plan.cpus
            trainer = stack.enter_context(closing(self._make_trainer(plan, survey, workers)))
            trainer.restore(
                self.checkpoint.trainer if self.checkpoint else self.warm_start.snapshot
            )
            trainer.start()
            if self.stop and self.checkpoint:  # a start-up that is cut short changes nothing
                return None
            folder.write_config(config)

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
                borrows=not self.checkpoint and self.warm_start.borrows,
            ).run()

    def _make_trainer(self, plan: Plan | TablePlan, survey: Survey, workers: int | None) -> Trainer:
        from chancezero.launch.training.prepared_trainer import PreparedTrainer
        from chancezero.launch.training.self_play_trainer import SelfPlayTrainer
        from chancezero.launch.training.table_trainer import TableTrainer

        config, totals, say = self.config, self.totals, self.display.say
        if isinstance(plan, TablePlan):
            return TableTrainer(config, totals.positions, survey, say, self.stop)
        if self.warm_start.preparing:
            teacher, games = self.warm_start.teacher, self.folder.teacher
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


def plan_for(config: Config) -> Plan | TablePlan:
    if make_algorithm(config.algorithm).standalone:
        return make_table_plan(config, claim_resources(config.resources.cpus, 0, warn).cpus)
    return make_plan(config, claim_resources(config.resources.cpus, config.resources.gpus, warn))


def _plan_on(cluster: Cluster, config: Config) -> Plan | TablePlan:
    if not (nodes := usable_nodes(cluster.nodes(), config.resources)):
        raise UsageError("the cluster's nodes have left. Join one, and run this again.")
    if make_algorithm(config.algorithm).standalone:
        node = tables_node(nodes)
        return make_table_plan(config, node.cpus, node.memory)
    return make_cluster_plan(config, nodes)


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
