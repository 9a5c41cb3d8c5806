"""Training runs as learning curves and a table, from their metrics alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chancezero.evaluation.curves import Curve, Reading
from chancezero.evaluation.intervals import Interval, across_runs, interval_of
from chancezero.evaluation.report.tables import count, digits_for, filled, variant_name, with_margin
from chancezero.evaluation.report.text import Column, Field, Table
from chancezero.evaluation.sweeps import labels
from chancezero.rules import Rules, Variant


@dataclass(frozen=True)
class Run:
    name: str
    label: str | None  # if a sweep has given it one
    config: Mapping[str, Any]
    rows: Sequence[Mapping[str, Any]]  # of its metrics; at least one
    finished: bool = True  # whether it has reached its stop

    def readings(self, prefix: str) -> list[Reading]:
        """An evaluation is logged when it ends, so it is moved back to when its model was taken."""
        positions, seconds = ([0, *(row[k] for row in self.rows)] for k in ("positions", "seconds"))
        readings = []
        for row in self.rows:
            if (mean := row.get(f"{prefix}/mean")) is not None:
                at = row.get(f"{prefix}/positions", row["positions"])
                score = interval_of(mean, row.get(f"{prefix}/stderr"), row[f"{prefix}/games"])
                taken = row.get(f"{prefix}/seconds", np.interp(at, positions, seconds))
                readings.append(Reading(float(taken), at, score))
        return readings


@dataclass(frozen=True)
class Recipe:
    """Runs that differ only by seed."""

    label: str
    runs: list[Run]

    def curve(self, prefix: str, label: str | None = None) -> Curve | None:
        readings = list(filter(None, (run.readings(prefix) for run in self.runs)))
        return Curve(label or self.label, readings, self.teacher("mean")) if readings else None

    def teacher(self, key: str) -> float | None:
        """The mean over the runs of a metric that every row carries on, if each has it."""
        values = [run.rows[-1].get(f"teacher/{key}") for run in self.runs]
        return None if None in values else float(np.mean(np.array(values)))

    def last(self, prefix: str) -> Interval | None:
        """Only if every run has one."""
        readings = [run.readings(prefix) for run in self.runs]
        if not all(readings):
            return None
        if len(readings) == 1:
            return readings[0][-1].score
        mean, margin = map(float, across_runs(np.array([run[-1].score.value for run in readings])))
        return Interval(mean, mean - margin, mean + margin)

    def total(self, key: str) -> float:
        return float(np.mean([run.rows[-1][key] for run in self.runs]))

    def agent(self, key: str) -> str:
        return labels.printable(self.runs[0].config["eval"][key])


@dataclass(frozen=True)
class Trainings:
    """The recipes of one game under one set of rules."""

    variant: Variant
    recipes: list[Recipe]


def gather(runs: Sequence[Run]) -> list[Trainings]:
    gathered = []
    for contest in labels.grouped(runs, lambda run: repr(_variant(run))):
        # A run that has just begun would drag down the mean of those that have ended.
        groups = labels.grouped(contest, lambda run: (labels.recipe_of(run.config), run.finished))
        rows = [row for each in groups for row in labels.repeats(each, lambda r: r.config["seed"])]
        marked = any(run.finished for run in contest)
        names = [_name(row) + " (unfinished)" * (marked and not row[0].finished) for row in rows]
        recipes = list(map(Recipe, labels.distinct(names), rows))
        gathered.append(Trainings(_variant(contest[0]), recipes))
    return gathered


def _name(runs: Sequence[Run]) -> str:
    return labels.printable(runs[0].label or labels.shared_name([run.name for run in runs]))


def training_table(trainings: Trainings) -> Table:
    recipes = trainings.recipes

    def column(title: str, text: Callable[[Recipe], str], *, numeric: bool = True) -> Column:
        return Column(title, [Field(text(recipe)) for recipe in recipes], numeric)

    columns = [
        column("run", lambda recipe: recipe.label, numeric=False),
        column("runs", lambda recipe: str(len(recipe.runs))),
        column("minutes", lambda recipe: count(recipe.total("seconds") / 60)),
        column("games", lambda recipe: f"{recipe.total('games'):,.0f}"),
        column("moves", lambda recipe: f"{recipe.total('positions'):,.0f}"),
        column("moves/s", lambda r: count(r.total("positions") / (r.total("seconds") or 1))),
    ]
    for prefix, title, key in (("eval", "last", "agent"), ("final", "final", "final_agent")):
        scores = [recipe.last(prefix) for recipe in recipes]
        digits = digits_for(list(filter(None, scores)))
        agents = [Field(r.agent(key) * bool(s)) for r, s in zip(recipes, scores, strict=True)]
        columns.append(Column(f"{title} evaluation", [with_margin(s, digits) for s in scores]))
        columns.append(Column("by", agents, numeric=False))
    columns.append(column("teacher", lambda recipe: count(recipe.teacher("mean"))))
    columns.append(column("passed at minute", _passed))
    note = "± gives a 95% confidence interval."
    if any(len(recipe.runs) > 1 for recipe in recipes):
        note += " For several runs it is an interval across them, and the counts are means."
    return Table(f"Training runs of {variant_name(trainings.variant)}", filled(columns), note)


def _passed(recipe: Recipe) -> str:
    if (seconds := recipe.teacher("passed_seconds")) is None:
        return "" if recipe.teacher("mean") is None else "not yet"
    return f"{seconds / 60:,.1f}"


def _variant(run: Run) -> Variant:
    return Variant(run.config["game"], Rules(**run.config["rules"]))
