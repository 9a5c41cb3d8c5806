"""What a sweep's stored games amount to: each cell's summary, and a ranking for each game."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from chancezero.arrays import Results
from chancezero.evaluation.curves import Curve, Reading
from chancezero.evaluation.intervals import (
    Difference,
    Interval,
    Sample,
    mean_interval,
    median_interval,
    paired_difference,
    rate_interval,
)
from chancezero.evaluation.statistics import summarise
from chancezero.evaluation.sweeps.folder import Cell, Record, SweepFolder
from chancezero.evaluation.sweeps.labels import distinct, grouped
from chancezero.evaluation.sweeps.store import GameStore
from chancezero.rules import Variant

MOST_ROWS_IN_PAIRS = 40  # of more, only neighbours are compared, though corrected for every pair
_BINS = 48
_LOGARITHMIC_BINS = 72  # each agent covers only a part of that scale
_LOGARITHMIC_SPAN = 8  # a histogram's scale is logarithmic if medians differ by this factor
_CACHED_SCORES = 20_000_000


@dataclass(frozen=True)
class Estimates:
    games: int  # of each run
    mean: Interval
    adjusted: Interval | None  # the mean less luck
    median: Interval
    rates: dict[str, Interval]  # by milestone
    regret: Interval | None

    def score(self, adjusted: bool) -> Interval:
        return self.adjusted if adjusted and self.adjusted else self.mean


@dataclass(frozen=True)
class CellResult:
    number: int  # from 1, in the order of the grid
    cell: Cell
    store: GameStore
    summary: dict[str, Any]  # `eval`'s; empty if it has no games
    estimates: Estimates | None

    @property
    def played(self) -> int:
        return self.estimates.games if self.estimates else 0


@dataclass(frozen=True)
class Row:
    label: str
    finals: list[CellResult]  # of each run, its last model
    estimates: Estimates
    histogram: Sample  # games in each bin of the ranking's `edges`
    curve: Curve | None

    @property
    def cell(self) -> Cell:
        return self.finals[0].cell

    @property
    def trained_positions(self) -> tuple[int, int] | None:
        """The fewest and the most moves that its runs played in training."""
        counts = [each.cell.training.get("positions", 0) for each in self.finals]
        return (min(counts), max(counts)) if all(counts) else None

    def average(self, *keys: str) -> float | None:
        """Of a figure in the runs' summaries."""
        values: list[Any] = [final.summary for final in self.finals]
        for key in keys:
            values = [value and value.get(key) for value in values]
        return None if None in values else float(np.mean(values))


@dataclass(frozen=True)
class Ranking:
    """The rows of one game under one set of rules, the best first."""

    variant: Variant
    seed: int
    rows: list[Row]
    adjusted: bool  # whether the order and the differences are of scores less luck
    baseline: int | None  # the row that the others are compared with
    differences: dict[tuple[int, int], Difference]  # of the first row less the second
    comparisons: int  # that those are corrected for
    edges: Sample
    logarithmic: bool

    def score(self, row: Row) -> Interval:
        """What it is ranked by."""
        return row.estimates.score(self.adjusted)

    def lead(self, row: int) -> Difference | None:
        """Over the baseline, or else over the next row."""
        return self.differences.get((row, row + 1 if self.baseline is None else self.baseline))


@dataclass(frozen=True)
class SweepResults:
    cells: list[CellResult]
    rankings: list[Ranking]


def collect(sweeps: Sequence[tuple[SweepFolder, Record]]) -> SweepResults:
    """Rows of different sweeps are ranked together if they played the same games."""
    cells: list[CellResult] = []
    rows: list[list[CellResult]] = []
    for folder, record in sweeps:
        own = [
            _cell_result(len(cells) + number, cell, folder.store(cell))
            for number, cell in enumerate(record.cells, 1)
        ]
        cells += own
        played = (each for each in own if each.played and not each.cell.error)
        rows += grouped(played, lambda each: (_contest(each.cell), each.cell.label))
    baseline = sweeps[0][1].settings.get("baseline") if sweeps else None
    contests = grouped(rows, lambda row: _contest(row[0].cell))
    return SweepResults(cells, [_ranking(contest, baseline) for contest in contests])


def _contest(cell: Cell) -> str:
    return json.dumps([cell.game, cell.rules, cell.seed], sort_keys=True)


def _cell_result(number: int, cell: Cell, store: GameStore) -> CellResult:
    """Reads the games twice, so that the two kinds of statistics never need memory at once."""
    if not (summary := _summary(cell, store)):
        return CellResult(number, cell, store, {}, None)
    games = _games_in([store], summary["games"])
    return CellResult(number, cell, store, summary, _estimates(cell, games))


def _summary(cell: Cell, store: GameStore) -> dict[str, Any]:
    if cell.key is None:
        return {}
    if (results := store.read(cell.games, set(store.columns()) - {"index"})) is None:
        return {}
    summary = summarise(cell.variant, results, cell.milestones)
    seconds, best = float(results["seconds"].sum(dtype=np.float64)), int(results["score"].argmax())
    return summary | {
        "seconds": seconds,
        "seconds_per_move": seconds / summary["moves"],
        "best_game": {"index": best, **{k: results[best][k].item() for k in ("score", "moves")}},
    }


def _estimates(cell: Cell, games: Results) -> Estimates:
    """`games` is [runs, games]."""
    columns, scores = games.dtype.names or (), games["score"]
    return Estimates(
        games=games.shape[1],
        mean=mean_interval(scores),
        adjusted=mean_interval(scores - games["luck"]) if "luck" in columns else None,
        median=median_interval(scores),
        rates={
            name: rate_interval(games["milestones"] & (1 << bit) != 0)
            for bit, name in enumerate(cell.milestones)
        },
        regret=mean_interval(games["regret"]) if "regret" in columns else None,
    )


def _games_of(finals: Sequence[CellResult]) -> Results:
    """Those that all have played."""
    return _games_in([final.store for final in finals], min(final.played for final in finals))


def _games_in(stores: Sequence[GameStore], count: int) -> Results:
    """[runs, games], with the columns that intervals need and that every run has."""
    columns = {"score", "milestones", "luck", "regret"}.intersection(*(s.columns() for s in stores))
    runs = [run for store in stores if (run := store.read(count, columns)) is not None]
    return runs[0][None] if len(runs) == 1 else np.stack(runs)


def _ranking(contest: list[list[CellResult]], baseline_label: str | None) -> Ranking:
    first = contest[0][0].cell
    edges, logarithmic = _bin_edges([cell for row in contest for cell in row])
    labels = distinct([row[0].cell.label for row in contest])
    rows = [_row(label, cells, edges) for label, cells in zip(labels, contest, strict=True)]
    adjusted = _luck_helps(rows)
    rows.sort(key=lambda row: -row.estimates.score(adjusted).value)

    baseline = next((at for at, row in enumerate(rows) if row.label == baseline_label), None)
    places = range(len(rows))
    if baseline is not None:
        pairs = [(at, baseline) for at in places if at != baseline]
        comparisons = len(pairs)
    else:
        # The data chose the order, so every pair was looked at, whichever are shown.
        comparisons = len(rows) * (len(rows) - 1) // 2
        few = len(rows) <= MOST_ROWS_IN_PAIRS
        pairs = list(combinations(places, 2) if few else pairwise(places))
    scores = _score_reader(rows, adjusted)
    differences = {(a, b): paired_difference(scores(a), scores(b), comparisons) for a, b in pairs}
    return Ranking(
        first.variant, first.seed, rows, adjusted, baseline, differences, comparisons, edges,
        logarithmic,
    )  # fmt: skip


def _row(label: str, cells: list[CellResult], edges: Sample) -> Row:
    runs = grouped(cells, lambda each: each.cell.run)
    finals = [run[-1] for run in runs]
    games = _games_of(finals)
    estimates = finals[0].estimates if len(runs) == 1 else _estimates(cells[0].cell, games)
    assert estimates is not None
    curve = None
    if cells[0].cell.curve:
        curve = Curve(label, [[_reading(each) for each in run] for run in runs])
    return Row(label, finals, estimates, np.histogram(games["score"], edges)[0], curve)


def _reading(result: CellResult) -> Reading:
    assert result.estimates is not None
    training = result.cell.training
    return Reading(training.get("seconds", 0), training.get("positions", 0), result.estimates.mean)


def _luck_helps(rows: list[Row]) -> bool:
    """Whether all rows have luck, and taking it out narrows their cells' intervals. It does not
    with a poor model."""
    summaries = [final.summary for row in rows for final in row.finals]
    if not all("luck_adjusted" in each and each["stderr"] for each in summaries):
        return False
    raw = sum(each["stderr"] ** 2 for each in summaries)
    return bool(sum(each["luck_adjusted"]["stderr"] ** 2 for each in summaries) < raw)


def _score_reader(rows: list[Row], adjusted: bool) -> Callable[[int], Sample]:
    """Holds only as many rows' scores as fit in memory."""
    largest = max(row.estimates.games * len(row.finals) for row in rows)

    @lru_cache(maxsize=max(2, _CACHED_SCORES // largest))
    def scores(row: int) -> Sample:
        games = _games_of(rows[row].finals)
        return np.asarray(games["score"] - (games["luck"] if adjusted else 0))

    return scores


def _bin_edges(cells: list[CellResult]) -> tuple[Sample, bool]:
    low = min(cell.summary["min"] for cell in cells)
    high = max(cell.summary["max"] for cell in cells)
    medians = [cell.summary["median"] for cell in cells]
    if low > 0 and max(medians) > _LOGARITHMIC_SPAN * min(medians):
        return np.geomspace(0.999 * low, 1.001 * high, _LOGARITHMIC_BINS + 1), True
    some = cells[0].store.read(min(1000, cells[0].played))
    assert some is not None
    if ((scores := np.append(some["score"], [low, high])) % 1).any():
        return np.histogram_bin_edges(scores, _BINS), False
    # Each bin holds equally many possible scores, or some would stand out for no reason.
    step = max(1, int(np.gcd.reduce(scores.astype(np.int64))))
    width = step * np.ceil((high - low + step) / step / _BINS)
    return np.arange(low - step / 2, high + width, width), False
