"""Turning a run's progress into metrics rows, W&B and lines on the terminal."""

from collections import deque
from dataclasses import asdict, replace
from statistics import fmean

import numpy as np

from chancezero.arrays import Metrics, Results, with_prefix
from chancezero.configs.schema import Config
from chancezero.evaluation.baseline import Baseline
from chancezero.evaluation.statistics import score_metrics
from chancezero.launch.terminal import Display
from chancezero.launch.training.trainer import Trainer
from chancezero.planning.placement import node_lines
from chancezero.runs.budget import Allowance, progress, seconds_left
from chancezero.runs.checkpoints import Totals
from chancezero.tracking.metrics_log import MetricsLog
from chancezero.tracking.tracker import Tracker
from chancezero.wording import clock

_GAMES_IN_SHOWN_SCORE = 500
_MOST_GAMES_KEPT_A_STEP = 100_000  # a table on 2x2 plays millions, and a sample says as much
_STEPS_IN_SHOWN_SPEED = 5


class Recorder:
    """Gathers the next row. `totals` is the driver's, which keeps it up to date."""

    def __init__(
        self,
        config: Config,
        totals: Totals,
        log: MetricsLog,
        tracker: Tracker,
        display: Display,
        trainer: Trainer,
    ) -> None:
        self._trainer = trainer
        self._said: list[str] = []
        self._config, self._totals = config, totals
        self._log, self._tracker, self._display = log, tracker, display
        self._baseline = Baseline(log.kept_rows())
        self.has_news = False  # for `add_training`
        self.has_evaluation = False  # in the next row
        self._row: Metrics = {}
        self._gathered = replace(totals)
        self._results: list[Results] = []
        self._recent_scores: deque[float] = deque(maxlen=_GAMES_IN_SHOWN_SCORE)
        self._recent_totals = deque([replace(totals)], maxlen=_STEPS_IN_SHOWN_SPEED + 1)

    @property
    def evaluated_positions(self) -> int:
        """How far the last model that has a score in the log was trained; -1 for none."""
        rows, keys = self._log.kept_rows(), ("eval/positions", "final/positions")
        return max((int(row[key]) for row in rows for key in keys if key in row), default=-1)

    def add_step(self, results: Results, was_preparing: bool) -> None:
        stride = 1 + len(results) // _MOST_GAMES_KEPT_A_STEP
        self._results.append(results[::stride].copy())  # a view would pin Ray's object store
        self._recent_scores.extend(results["score"][-_GAMES_IN_SHOWN_SCORE:].tolist())
        self._recent_totals.append(replace(self._totals))
        played = self._totals.positions > self._gathered.positions
        self.has_news |= played or was_preparing or bool(self._trainer.activity)
        share = progress(self._config.stop, self._totals)
        self._display.show(share, self._status(), self._overview_lines())

    def add_evaluation(self, prefix: str, results: Results, trained: Totals) -> str:
        """`trained` is how far the model was; the row's own counts may be further. Returns what
        there is to say of it beside a teacher."""
        if self.has_evaluation:  # a row has room for one
            self.write_row()
        self.has_evaluation = True
        metrics = score_metrics(self._config.variant, results)
        metrics |= {"positions": trained.positions, "seconds": trained.seconds}
        self._row |= with_prefix(prefix, metrics)
        self._row |= self._baseline.measure(metrics["mean"], trained)
        return self._baseline.remark(metrics["mean"])

    def add_training(self) -> None:
        """Adds all that happened since the last call, if anything did."""
        positions = self._totals.positions - self._gathered.positions
        seconds = self._totals.seconds - self._gathered.seconds
        if not self.has_news:
            return
        self.has_news = False
        self._row |= {
            **self._trainer.take_metrics(seconds),
            "speed/moves_per_second": positions / seconds,
        }
        if len(results := np.concatenate(self._results)):
            self._row |= with_prefix("self_play", score_metrics(self._config.variant, results))
        self._baseline.note(self._row)
        self._results.clear()
        self._gathered = replace(self._totals)

    def write_row(self) -> None:
        if not self._row:
            return
        row, self._row = {**asdict(self._totals), **self._row, **self._baseline.known}, {}
        self.has_evaluation = False
        self._log.append(row)
        self._tracker.announce_row()

    def seconds_for(self, allowance: Allowance) -> float | None:
        """That it lasts at the recent pace, if there is one."""
        now, then = self._totals, self._recent_totals[0]
        shares = [
            left / played
            for left, played in (
                (allowance.positions, now.positions - then.positions),
                (allowance.games, now.games - then.games),
            )
            if played
        ]
        return min(shares) * (now.seconds - then.seconds) if shares else None

    def say_status(self) -> None:
        """The live lines' stand-in, where there are none. Of the overview, it says what is new."""
        if not self._display.live:
            before, self._said = self._said, self._overview_lines()
            for line in self._said:
                if line not in before:
                    self._display.say(line)
            self._display.say(f"{progress(self._config.stop, self._totals):4.0%} {self._status()}")

    def _overview_lines(self) -> list[str]:
        overview = self._trainer.overview()
        lines, bottleneck = node_lines(overview.wanted, overview.working), overview.bottleneck
        return lines + [f"bottleneck: {bottleneck}"] * bool(bottleneck)

    def speed(self) -> float:
        """In positions a second."""
        totals, earlier = self._totals, self._recent_totals[0]
        return (totals.positions - earlier.positions) / (totals.seconds - earlier.seconds)

    def _status(self) -> str:
        totals, speed = self._totals, self.speed()
        left = seconds_left(self._config.stop, totals)
        score = f"{fmean(self._recent_scores):,.0f}" if self._recent_scores else "-"
        time = f"{clock(totals.seconds)} so far" if left is None else f"{clock(left)} left"
        if self._trainer.activity:
            return f"{time} | {self._trainer.activity}"
        return f"{time} | {totals.games:,} games | score {score} | {speed:,.0f} moves/s"
