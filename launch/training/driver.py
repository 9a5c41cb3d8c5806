"""The one loop that gives a `Trainer` its progress, checkpoints, evaluation and tracking."""

import math
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from chancezero.agents import Agent
from chancezero.arrays import Results
from chancezero.errors import RunError, UsageError
from chancezero.evaluation.statistics import summarise
from chancezero.evaluation.summaries import brief_summary
from chancezero.files import duplicate
from chancezero.launch.clusters.connection import Cluster, HeadLostError
from chancezero.launch.evaluating.tasks import Evaluation
from chancezero.launch.heap import trim_heap
from chancezero.launch.hosting.supervisor import given_up
from chancezero.launch.training.job import Job, evaluation_search
from chancezero.launch.training.pretraining import Pretraining
from chancezero.launch.training.recorder import Recorder
from chancezero.launch.training.self_play_trainer import SelfPlayTrainer
from chancezero.launch.training.table_trainer import TableTrainer
from chancezero.launch.training.trainer import SetbackError, Trainer
from chancezero.learner.algorithm import make_algorithm
from chancezero.models import load_model, save_model
from chancezero.planning.plan import Plan
from chancezero.provenance import provenance
from chancezero.runs.budget import PAUSE, Allowance, Period, progress, seconds_left
from chancezero.runs.checkpoints import (
    Checkpoint,
    Totals,
    mark_finished,
    next_path,
    numbered_files,
    positions_of,
    save_checkpoint,
    thin_out,
)
from chancezero.tracking.metrics_log import MetricsLog
from chancezero.tracking.tracker import Tracker
from chancezero.viewer.best_game import BestGame
from chancezero.wording import clock, warn

# The driver looks at the run once a round. Signals and schedules take effect between rounds.
_SHORTEST_ROUND, _LONGEST_ROUND = 0.02, 1.0  # seconds
_CORES_PER_PERIODIC_TASK = 4


def drive(job: Job, cluster: Cluster, plan: Plan) -> dict[str, Any] | None:
    """Trains until the stop or a signal, and saves. Returns the final evaluation, if any."""
    setbacks = 0  # since the last checkpoint
    while True:
        try:
            with ExitStack() as stack:
                return Driver(job, cluster, plan, stack).run()
        except SetbackError as error:
            if job.stop:
                raise
            before = job.checkpoint.totals if job.checkpoint else Totals()
            job.go_to(job.folder.resume_point(job.config, warn))
            setbacks = setbacks + 1 if job.totals == before else 1
            if setbacks > job.config.faults.retries:
                raise given_up(error.spec, setbacks, error.cause) from None
            seconds, positions = job.totals.seconds, job.totals.positions
            job.display.say(f"Going back to {clock(seconds)} and {positions:,} moves.")


class Driver:
    """One launch of a run, from its checkpoint. The `stack` closes what it opens."""

    def __init__(self, job: Job, cluster: Cluster, plan: Plan, stack: ExitStack) -> None:
        self.job, self.stop, self.display = job, job.stop, job.display
        config, folder, totals = job.config, job.folder, job.totals
        self.config, self.folder, self.totals = config, folder, totals
        say, origin = job.display.say, provenance()
        started = datetime.now(UTC).isoformat(timespec="seconds")
        launch = {"started": started, "seed": config.seed, "positions": totals.positions, **origin}
        folder.begin(job.checkpoint, {**launch, "plan": plan.record()})
        self._provenance = {**origin, "resources": {"cpus": plan.cpus, "gpus": plan.gpus}}
        self._cpus = cluster.resources.cpus
        self._workers = config.resources.cpus if cluster.remote else plan.cpus  # None is all

        rows = job.checkpoint.metrics_rows if job.checkpoint else 0
        self._log = stack.enter_context(closing(MetricsLog(folder.metrics, rows)))
        tracker = Tracker(config.wandb, folder.path, *folder.tracked_run(asdict(config)), say)
        stack.push(
            lambda _, error, __: tracker.close(
                folder.model if folder.model.exists() else None,
                error,
                stopped=bool(job.stop) or isinstance(error, SetbackError),
            )
        )
        arguments = plan, totals.positions, cluster, say, job.stop
        if make_algorithm(config).standalone:
            self.trainer: Trainer = TableTrainer(*arguments)
        elif job.warm_start.preparing:
            self.trainer = pretraining = Pretraining(*arguments)
            pretraining.teacher, pretraining.workers = job.warm_start.teacher, self._workers
        else:
            self.trainer = SelfPlayTrainer(*arguments)
        stack.callback(self.trainer.close)
        self.recorder = Recorder(config, totals, self._log, tracker, job.display, self.trainer)
        self._evaluation: Evaluation | None = None
        self._evaluated = replace(totals)
        self._best_game = BestGame(folder.path, config, say)

    def run(self) -> dict[str, Any] | None:
        checkpoint, (snapshot, teacher, _) = self.job.checkpoint, self.job.warm_start
        self.trainer.start(checkpoint.trainer if checkpoint else snapshot)
        if self.stop and checkpoint:  # a start-up that is cut short changes nothing
            return None
        self.folder.write_config(self.config)
        if not checkpoint and (snapshot or (teacher and teacher.borrowed)):
            self._save()  # so that no resume needs another run's files
        try:
            self._train_and_save()
        finally:
            if self._evaluation:
                self._evaluation.cancel()
        if progress(self.config.stop, self.totals) == 1:
            return self._finish()
        self._best_game.draw()
        return None

    def _train_and_save(self) -> None:
        try:
            self._train()
        except UsageError:  # such as a node of another version, which need not cost any training
            self._save()
            raise
        except RunError:
            if not self.stop:  # else the signal has ended Ray, and the driver saves what it holds
                raise
        self.recorder.add_training()
        if progress(self.config.stop, self.totals) < 1 or self.recorder.has_evaluation:
            self.recorder.write_row()
        self._save()

    def _finish(self) -> dict[str, Any] | None:
        """The last row waits for the final evaluation. A resume repeats one that is cut short."""
        if self.trainer.activity:
            teacher = ", or lower teacher.games or teacher.epochs" * self.config.teacher.wanted
            self.display.say(
                "The run reached its stop before self-play began. "
                f"Raise stop.minutes to go on{teacher}."
            )
        self.trainer.close()  # the evaluation gets its cores and its memory
        self._take_snapshot(saved=True)
        results = self._evaluate_finally() if self.config.eval.final_games else None
        self._best_game.draw()  # first, so that W&B gets it with this row
        self.recorder.write_row()
        if results is not None or not self.config.eval.final_games:
            mark_finished(self.folder.checkpoints, self.totals.positions, self._log.rows)
        return None if results is None else summarise(self.config.variant, results)

    def _train(self) -> None:
        config, totals = self.config, self.totals
        rows = Period(config.metrics.every_seconds, totals.seconds)
        checkpoints = Period(60 * config.checkpoint.every_minutes, totals.seconds)
        by_games = Period(config.eval.every_games, totals.games)
        by_positions = Period(config.eval.every_positions, totals.positions)
        by_count = config.eval.every_games or config.eval.every_positions
        by_time = Period(None if by_count else 60 * config.eval.every_minutes, totals.seconds)
        if by_count:
            self._resume_evaluation()
        self._origin, seconds = time.monotonic() - totals.seconds, _SHORTEST_ROUND
        while not self.stop and progress(config.stop, totals) < 1:
            # Self-play halts at a count until its evaluation can start, so that none goes without.
            allowance = Allowance(
                min(config.stop.positions or math.inf, by_positions.end) - totals.positions,
                min(config.stop.games or math.inf, by_games.end) - totals.games,
            )
            prepared = self._watch(seconds, allowance)
            if self.stop or progress(config.stop, totals) == 1:
                break
            self._record(due=rows.due(totals.seconds) or prepared)
            if saved := (self.trainer.is_sound() and checkpoints.due(totals.seconds)) or prepared:
                self._save()
            if not self._evaluation and not self.stop:
                if generation := by_games.due(totals.games):
                    number = totals.games // (config.eval.every_games or 1)
                    self.display.say(f"Generation {number} ends at {clock(totals.seconds)}.")
                due = [by_positions.due(totals.positions), by_time.due(totals.seconds)]
                if generation or prepared or any(due):
                    self._start_evaluation(self._take_snapshot(saved=saved))
            seconds = self._next_round(seconds, allowance)
        self._watch(0, PAUSE)
        while by_count and self._evaluation and not self.stop:
            self._collect_evaluation(_LONGEST_ROUND)

    def _watch(self, seconds: float, allowance: Allowance) -> bool:
        """One round. True if what comes before self-play has ended with it."""
        totals, done = self.totals, progress(self.config.stop, self.totals)
        was_preparing = bool(self.trainer.activity)
        positions, results = self.trainer.advance(seconds, done, allowance)
        totals.positions += positions
        totals.games += len(results)
        totals.seconds = time.monotonic() - self._origin
        self.recorder.add_step(results, was_preparing)
        self.trainer.publish(str(self.folder.path), self.recorder.speed())
        self._collect_evaluation()
        return was_preparing and not self.trainer.activity

    def _record(self, *, due: bool) -> None:
        if self.recorder.has_news and (due or self.recorder.has_evaluation):
            self.recorder.add_training()
            self.recorder.write_row()
            if due:
                self.recorder.say_status()

    def _next_round(self, seconds: float, allowance: Allowance) -> float:
        """Short at first, while the pace is unknown, and near a stop or an evaluation's count, so
        that little is played past a time and no actor idles for long at a count."""
        left = [seconds_left(self.config.stop, self.totals), self.recorder.seconds_for(allowance)]
        limits = [2 * seconds, _LONGEST_ROUND, self.config.metrics.every_seconds]
        return max(_SHORTEST_ROUND, min(*limits, *(each / 4 for each in left if each is not None)))

    def _resume_evaluation(self) -> None:
        """The one that a stop cut short, if any."""
        for snapshot in numbered_files(self.folder.snapshots)[-1:]:
            if positions_of(snapshot) > self.recorder.evaluated_positions:
                self._start_evaluation(snapshot)

    def _start_evaluation(self, snapshot: Path) -> None:
        if games := self.config.eval.games:
            workers = max(1, self._cpus // _CORES_PER_PERIODIC_TASK)
            agent = Agent(evaluation_search(self.config, "agent"), model := load_model(snapshot))
            self._evaluation = Evaluation(
                self.config.variant, agent, self.config.seed, games, workers, one_round=True
            )
            self._evaluated = Totals(**{key: model.training[key] for key in asdict(self.totals)})

    def _collect_evaluation(self, seconds: float = 0) -> None:
        try:
            scores = self._evaluation and self._evaluation.poll(seconds)
        except HeadLostError:
            raise
        except RunError as error:  # training does not depend on it
            self._evaluation, cause = None, str(error).strip().rpartition("\n")[2]
            self.display.say(f"The evaluation at {clock(self._evaluated.seconds)} failed: {cause}")
            return
        if scores:
            self._evaluation, results = None, scores.results
            remark = self.recorder.add_evaluation("eval", results, self._evaluated)
            self._best_game.offer(scores, self.config.eval.agent, self._evaluated.positions)
            self.display.say(
                f"At {clock(self._evaluated.seconds)}, {self.config.eval.agent} scores "
                + brief_summary(self.config.variant, results)
                + remark
            )

    def _evaluate_finally(self) -> Results | None:
        config = self.config
        self.display.say(
            f"Evaluating {config.eval.final_agent} on {config.eval.final_games} games."
        )
        agent = Agent(evaluation_search(config, "final_agent"), load_model(self.folder.model))
        games = config.eval.final_games
        evaluation = Evaluation(
            config.variant, agent, config.seed, games, self._workers, say=self.display.say
        )
        if (scores := evaluation.finish(self.stop, self.display.show)) is None:
            return None
        remark = self.recorder.add_evaluation("final", scores.results, self.totals)
        self._best_game.offer(scores, config.eval.final_agent, self.totals.positions)
        summary = brief_summary(config.variant, scores.results)
        self.display.say(f"{config.eval.final_agent} scores {summary}{remark}")
        return scores.results

    def _save(self) -> None:
        # In this order, a folder with a model always has a checkpoint.
        checkpoint = Checkpoint(
            asdict(self.config), self.totals, self._log.rows, False, self.trainer.snapshot()
        )
        save_checkpoint(self.folder.checkpoints, checkpoint, self.config.checkpoint.keep)
        self._save_model(self.folder.model)
        del checkpoint
        trim_heap()

    def _save_model(self, path: Path) -> None:
        training = {**asdict(self.totals), "config": asdict(self.config), **self._provenance}
        save_model(path, replace(self.trainer.model(), training=training))

    def _take_snapshot(self, *, saved: bool) -> Path:
        """`saved` says that the folder's model is up to date, and need not be written again."""
        path = next_path(self.folder.snapshots, self.totals.positions)
        if saved:
            duplicate(self.folder.model, path)
        else:
            self._save_model(path)
        thin_out(self.folder.snapshots, 1e9 * self.config.checkpoint.snapshot_gigabytes)
        return path
