"""Learning curves, of one run or of several that differ only by seed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chancezero.evaluation.intervals import Interval, Sample, across_runs


class Reading(NamedTuple):
    """A mean score, and how far the model had been trained."""

    seconds: float
    positions: float
    score: Interval


class Band(NamedTuple):
    x: Sample
    mean: Sample
    margin: Sample  # of the 95% interval; NaN where there is none


@dataclass(frozen=True)
class Curve:
    label: str
    runs: Sequence[Sequence[Reading]]  # none is empty
    teacher: float | None = None  # its mean score

    def of_each_run(self, axis: str) -> list[Band]:
        """`axis` is "seconds" or "positions"."""
        return [
            Band(
                np.array([getattr(each, axis) for each in run], np.float64),
                np.array([each.score.value for each in run]),
                np.array([(each.score.high or np.nan) - each.score.value for each in run]),
            )
            for run in self.runs
        ]

    def along(self, axis: str) -> Band:
        """Of several runs, their mean and the interval across them, where all have readings."""
        runs = self.of_each_run(axis)
        if len(runs) == 1:
            return runs[0]
        first, last = max(run.x[0] for run in runs), min(run.x[-1] for run in runs)
        if first >= last:  # as when each has only its final reading
            x, means = np.mean([run.x[-1:] for run in runs], 0), [run.mean[-1:] for run in runs]
        else:
            x = np.linspace(first, last, max(2, *(len(run.x) for run in runs)))
            means = [np.interp(x, run.x, run.mean) for run in runs]
        return Band(x, *across_runs(np.array(means)))
