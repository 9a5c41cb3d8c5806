"""The one loop that gives a `Trainer` its progress, checkpoints, evaluation and tracking."""

import math
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from chancezero.agents import Agent
from chancezero.arrays import Results
from chancezero.configs.schema import Config
from chancezero.errors import RunError, UsageError
from chancezero.evaluation.statistics import summarise
from chancezero.files import duplicate
from chancezero.launch.clusters.connection import HeadLostError
from chancezero.launch.evaluating.summaries import brief_summary
from chancezero.launch.evaluating.tasks import Evaluation
from chancezero.launch.heap import trim_heap
from chancezero.launch.signals import StopRequest
from chancezero.launch.terminal import Display, clock
from chancezero.launch.training.best_game import BestGame
from chancezero.launch.training.budget import Period, progress, seconds_left
from chancezero.launch.training.recorder import Recorder
from chancezero.launch.training.run_folder import RunFolder
from chancezero.launch.training.trainer import Trainer
from chancezero.learner.checkpoints import (
    Checkpoint,
    Totals,
    mark_finished,
    next_path,
    save_checkpoint,
    thin_out,
)
from chancezero.models import load_model, save_model
from chancezero.searches.base import Search

# A step is one call of `advance`. Stops, signals and schedules take effect between steps.
_SHORTEST_STEP = 0.02
_LONGEST_STEP = 1.0
_CORES_PER_PERIODIC_TASK = 4


@dataclass
class Driver:
    config: Config
    folder: RunFolder
    trainer: Trainer
    totals: Totals
    recorder: Recorder
    display: Display
    stop: StopRequest
    cpus: int
    final_workers: int | None  # None is all the cores that a cluster has by then
    periodic_search: Search
    final_search: Search
    provenance: dict[str, Any]
    borrows: bool = False  # it begins with another run's files, which no resume may need

    def __post_init__(self) -> None:
        self._evaluation: Evaluation | None = None
        self._evaluated = replace(self.totals)
        self._best_game = BestGame(self.folder.path, self.config, self.display.say)

    def run(self) -> dict[str, Any] | None:
        """Trains until the stop or a signal, and saves. Returns the final evaluation, if any."""
        if self.borrows:
            self._save()
        try:
            self._train()
        except UsageError:  # such as a node of another version, which need not cost any training
            self._save()
            raise
        finally:
            if self._evaluation:
                self._evaluation.cancel()
        self.recorder.add_training(self.trainer)
        if progress(self.config.stop, self.totals) < 1:
            self.recorder.write_row()
            self._save()
            self._best_game.draw()
            return None
        return self._finish()

    def _finish(self) -> dict[str, Any] | None:
        """The last row waits for the final evaluation. A resume repeats one that is cut short."""
        if self.recorder.preparing:
            teacher = ", or lower teacher.games or teacher.epochs" * self.config.teacher.wanted
            self.display.say(
                "The run reached its stop before self-play began. "
                f"Raise stop.minutes to go on{teacher}."
            )
        self._save()
        self.trainer.close()  # the evaluation gets its cores and its memory
        self._take_snapshot(saved=True)
        results = self._evaluate_finally() if self.config.eval.final_games else None
        self._best_game.draw()  # first, so that W&B gets it with this row
        self.recorder.write_row()
        if results is not None or not self.config.eval.final_games:
            mark_finished(self.folder.checkpoints, self.totals.positions, self.recorder.rows)
        return None if results is None else summarise(self.config.variant, results)

    def _train(self) -> None:
        config, totals = self.config, self.totals
        rows = Period(config.metrics.every_seconds, totals.seconds)
        minutes = math.inf if config.eval.every_games else config.eval.every_minutes
        evaluations = Period(60 * minutes, totals.seconds)
        generations = Period(config.eval.every_games or math.inf, totals.games)
        checkpoints = Period(60 * config.checkpoint.every_minutes, totals.seconds)
        origin = time.monotonic() - totals.seconds
        step = _SHORTEST_STEP
        while not self.stop and (done := progress(config.stop, totals)) < 1:
            positions, results, prepared = self.trainer.advance(step, done)
            totals.positions += positions
            totals.games += len(results)
            totals.seconds = time.monotonic() - origin
            self.recorder.add_step(results, self.trainer.overview())
            self._collect_evaluation()
            if progress(config.stop, totals) == 1:
                break
            if self.recorder.has_news and (rows.due(totals.seconds) or prepared):
                self.recorder.add_training(self.trainer)
                self.recorder.write_row()
                self.recorder.say_status()
            if saved := checkpoints.due(totals.seconds) or prepared:
                self._save()
            idle = not self._evaluation and not self.stop
            if generations.due(totals.games):
                self._end_generation(saved=saved)
            elif idle and (evaluations.due(totals.seconds) or prepared):
                self._start_evaluation(self._take_snapshot(saved=saved))
            step = self._next_step(step)
        if config.eval.every_games:
            self._await_evaluation()

    def _next_step(self, step: float) -> float:
        """Short at first, while the pace is unknown, and near the stop, to land close to it."""
        left = seconds_left(self.config.stop, self.totals)
        limits = [2 * step, _LONGEST_STEP, self.config.metrics.every_seconds]
        return max(_SHORTEST_STEP, min(limits if left is None else [*limits, left / 4]))

    def _end_generation(self, *, saved: bool) -> None:
        """Training waits for the last generation's evaluation, so that none goes without."""
        self._await_evaluation()
        self.recorder.add_training(self.trainer)
        self.recorder.write_row()  # a row has room for one evaluation
        if not self.stop:
            number = self.totals.games // (self.config.eval.every_games or 1)
            self.display.say(f"Generation {number} ends at {clock(self.totals.seconds)}.")
            self._start_evaluation(self._take_snapshot(saved=saved))

    def _await_evaluation(self) -> None:
        while self._evaluation and not self.stop:
            self._collect_evaluation(_LONGEST_STEP)

    def _start_evaluation(self, snapshot: Path) -> None:
        if games := self.config.eval.games:
            workers = max(1, self.cpus // _CORES_PER_PERIODIC_TASK)
            agent = Agent(self.periodic_search, load_model(snapshot))
            self._evaluation = Evaluation(
                self.config.variant, agent, self.config.seed, games, workers, one_round=True
            )
            self._evaluated = replace(self.totals)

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
        agent = Agent(self.final_search, load_model(self.folder.model))
        games = config.eval.final_games
        evaluation = Evaluation(
            config.variant, agent, config.seed, games, self.final_workers, say=self.display.say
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
            asdict(self.config), self.totals, self.recorder.rows, False, self.trainer.snapshot()
        )
        save_checkpoint(self.folder.checkpoints, checkpoint, self.config.checkpoint.keep)
        self._save_model(self.folder.model)
        del checkpoint
        trim_heap()

    def _save_model(self, path: Path) -> None:
        training = {**asdict(self.totals), "config": asdict(self.config), **self.provenance}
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
