"""A sweep's results as CSV files."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from chancezero.arrays import Results
from chancezero.configs.loading import as_overrides, flatten
from chancezero.evaluation.intervals import Interval
from chancezero.evaluation.statistics import rates_key
from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.evaluation.sweeps.results import CellResult, Estimates, Ranking, SweepResults
from chancezero.files import replacing, write_atomically
from chancezero.games import engine_game
from chancezero.rules import Variant

Line: TypeAlias = dict[str, Any]

_GAMES_AT_ONCE = 1 << 14
_PAIR_COLUMNS = "game rules first second games scores difference low high p_value distinguishable"
_POSITIONS_COLUMNS = ("training.positions_min", "training.positions_max")
# By the column of a game's record: its format.
_GAME_COLUMNS = {
    **{"index": "%d", "score": "%.10g", "moves": "%d", "evaluations": "%d", "seconds": "%.3g"},
    **{"luck": "%.7g", "regret": "%.7g", "optimal_moves": "%d", "choices": "%d"},
}


def write_tables(folder: SweepFolder, results: SweepResults) -> dict[str, list[Line]]:
    """Returns the tables for W&B."""
    cells, rows = list(map(_cell_line, results.cells)), _ranking_lines(results)
    _write(folder.cells_table, cells)
    _write(folder.ranking_table, rows, ["game", "rules", "rank", "label"])
    pairs = [line for ranking in results.rankings for line in _pair_lines(ranking)]
    _write(folder.comparisons_table, pairs, _PAIR_COLUMNS.split())
    _write_games(folder.games_table, [each for each in results.cells if each.played])
    curves = [
        {**_variant(ranking.variant), "label": row.label, "seconds": seconds, "mean": mean}
        for ranking in results.rankings
        for row in ranking.rows
        if row.curve
        for seconds, mean, _ in np.transpose(row.curve.along("seconds")).tolist()
    ]
    return {"cells": cells, "ranking": rows, "curves": curves}


def _cell_line(result: CellResult) -> Line:
    """With `eval`'s keys, flattened."""
    cell = result.cell
    return {
        "cell": result.number,
        "label": cell.label,
        **_variant(cell.variant),
        "agent": cell.agent,
        "options": " ".join(as_overrides(cell.options)),
        "model": cell.model,
        **cell.settings,
        "seed": cell.seed,
        "games": 0,
        **flatten(result.summary),
        **(_estimates(cell.variant, result.estimates) if result.estimates else {}),
        **flatten({"options": cell.options, "rules": cell.rules, "training": cell.training}),
        "device": cell.device,
        "error": cell.error,
    }


def _ranking_lines(results: SweepResults) -> list[Line]:
    return [
        {
            **_variant(ranking.variant),
            "rank": rank,
            "label": row.label,
            "cells": " ".join(str(final.number) for final in row.finals),
            **row.cell.settings,
            "runs": len(row.finals),
            **dict(zip(_POSITIONS_COLUMNS, row.trained_positions or (), strict=False)),
            "games": row.estimates.games,
            "seconds_per_move": row.average("seconds_per_move"),
            "evaluations_per_move": row.average("evaluations_per_move"),
            **_estimates(ranking.variant, row.estimates),
        }
        for ranking in results.rankings
        for rank, row in enumerate(ranking.rows, 1)
    ]


def _pair_lines(ranking: Ranking) -> Iterator[Line]:
    for (a, b), difference in ranking.differences.items():
        first, second = ranking.rows[a], ranking.rows[b]
        yield {
            **_variant(ranking.variant),
            "first": first.label,
            "second": second.label,
            "games": min(first.estimates.games, second.estimates.games),
            "scores": "luck_adjusted" if ranking.adjusted else "raw",
            "difference": difference.value,
            "low": difference.low,
            "high": difference.high,
            "p_value": difference.p_value,
            "distinguishable": difference.distinguishable,
        }


def _variant(variant: Variant) -> Line:
    return {"game": variant.name, "rules": " ".join(as_overrides(variant.rules.changes()))}


def _estimates(variant: Variant, estimates: Estimates) -> Line:
    rates = rates_key(variant)
    named: dict[str, Interval | None] = {
        "mean": estimates.mean,
        "luck_adjusted.mean": estimates.adjusted,
        "median": estimates.median,
        "regret.mean": estimates.regret,
        **{f"{rates}.{name}": rate for name, rate in estimates.rates.items()},
    }
    line: Line = {}
    for key, interval in named.items():
        if interval:
            line |= {key: interval.value, f"{key}_low": interval.low, f"{key}_high": interval.high}
    return line


def _write(path: Path, lines: Sequence[Line], first: Sequence[str] = ()) -> None:
    columns = list(dict.fromkeys([*first, *(key for line in lines for key in line)]))
    rows = [columns, *(map(line.get, columns) for line in lines)]
    write_atomically(path, "".join(map(_csv_line, rows)).encode(errors="backslashreplace"))


def _csv_line(values: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(map(_inert, values))
    return text.getvalue().removesuffix("\r\n") + "\n"


def _inert(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def _write_games(path: Path, cells: Sequence[CellResult]) -> None:
    stored = {name for each in cells for name in each.store.columns()}
    columns = {name: form for name, form in _GAME_COLUMNS.items() if name in stored}
    with replacing(path) as file:
        file.write(_csv_line(["cell", "label", *columns, "reached"]).encode())
        for each in cells:
            games = each.store.read(each.played)
            assert games is not None
            start = _csv_line([each.number, each.cell.label])[:-1].replace("%", "%%")
            for part in np.split(games, range(_GAMES_AT_ONCE, len(games), _GAMES_AT_ONCE)):
                file.write(_game_lines(start, columns, each.cell.variant, part).encode())


def _game_lines(start: str, columns: Mapping[str, str], variant: Variant, games: Results) -> str:
    """Formats many at once, since a cheap game takes only microseconds to play."""
    own = [name for name in columns if name in (games.dtype.names or ())]
    form = ",".join([start, *(columns[name] if name in own else "" for name in columns), "%s\n"])
    masks, which = np.unique(games["milestones"], return_inverse=True)
    game = engine_game(variant)
    reached = []
    for mask in masks.tolist():
        names = [name for bit, name in enumerate(game.milestone_names) if mask >> bit & 1]
        reached.append(" ".join(names[-1:] if game.milestone_kind == "tile" else names))
    values = [*(games[name].tolist() for name in own), np.array(reached, object)[which].tolist()]
    return "".join([form % each for each in zip(*values, strict=True)])
