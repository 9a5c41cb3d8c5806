"""The tables of a report, and how their numbers are written."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from chancezero.configs.loading import as_overrides
from chancezero.evaluation.intervals import Difference, Interval
from chancezero.evaluation.report.text import Column, Field, Table
from chancezero.evaluation.sweeps.results import Ranking, Row
from chancezero.games import engine_game
from chancezero.rules import Variant

UNDECIDED = "not distinguishable"
_RATES_IN_RANKING = 3
_MOST_TILES = 7
_NONE = Field("")


def variant_name(variant: Variant) -> str:
    return ", ".join([variant.name, *as_overrides(variant.rules.changes())])


def ranking_table(ranking: Ranking, *, rates: bool = True) -> Table:
    """A column that no row has anything in is left out."""
    rows, digits = ranking.rows, digits_for([row.estimates.mean for row in ranking.rows])
    columns: list[tuple[Column, list[Field]]] = []

    def add(column: Column, field: Callable[[Row], Field]) -> None:
        fields = [field(row) for row in rows]
        if any(each.text for each in fields):
            columns.append((column, fields))

    def mean(interval: Interval | None) -> Field:
        return with_margin(interval, digits)

    places = range(len(rows))
    columns.append((Column("#"), [Field(str(at + 1)) for at in places]))
    add(Column("agent", numeric=False), lambda row: Field(row.label))
    add(Column("games", spare=2), _games)
    if len({final.cell.run for row in rows if row.trained_positions for final in row.finals}) > 1:
        add(Column("training moves", spare=1), _trained_positions)
    add(Column("mean"), lambda row: mean(row.estimates.mean))
    add(
        Column("less luck", spare=0 if ranking.adjusted else 4),
        lambda row: mean(row.estimates.adjusted),
    )
    add(Column("median", spare=8), lambda row: _median(row.estimates.median))
    add(Column("regret", spare=3), lambda row: with_margin(row.estimates.regret, digits))
    add(Column("optimal", spare=7), lambda row: _share(row.average("regret", "optimal_moves")))
    if rates and engine_game(ranking.variant).milestone_kind == "tile":
        for name in _most_telling(ranking):
            shares = [_share(row.estimates.rates[name].value) for row in rows]
            columns.append((Column(name, spare=9), shares))
    add(Column("time/move", spare=1), lambda row: Field(duration(row.average("seconds_per_move"))))
    add(
        Column("evals/move", spare=5), lambda row: Field(count(row.average("evaluations_per_move")))
    )
    if ranking.differences:
        rival = "next" if ranking.baseline is None else f"#{ranking.baseline + 1}"
        found = [ranking.lead(at) for at in places]
        verdicts = [_verdict(each) for each in found]
        if ranking.baseline is not None:
            verdicts[ranking.baseline] = Field("baseline")
        fields = [with_margin(each, digits, "+") for each in found]
        columns += [
            (Column("difference", spare=6), fields),
            (Column(f"against {rival}", False), verdicts),
        ]
    return Table(
        f"{variant_name(ranking.variant)}, seed {ranking.seed}",
        [column for column, _ in columns],
        list(zip(*(fields for _, fields in columns), strict=True)),
        _ranking_note(ranking),
    )


def rates_table(ranking: Ranking) -> Table | None:
    if not (names := telling_rates(ranking)):
        return None
    kind = engine_game(ranking.variant).milestone_kind
    rows = [
        [Field(str(rank)), Field(row.label), *(_rate(row.estimates.rates[name]) for name in names)]
        for rank, row in enumerate(ranking.rows, 1)
    ]
    return Table(
        f"{kind.capitalize()} rates in {variant_name(ranking.variant)}",
        [Column("#"), Column("agent", numeric=False), *map(Column, names)],
        rows,
        f"The percentage of games that made each {kind}, with its 95% interval.",
    )


def telling_rates(ranking: Ranking) -> list[str]:
    """The milestones in which the games differ; of tiles, the largest few."""
    rates = [row.estimates.rates for row in ranking.rows]
    names = [name for name in rates[0] if {each[name].value for each in rates} not in ({0}, {1})]
    return names[-_MOST_TILES:] if engine_game(ranking.variant).milestone_kind == "tile" else names


def with_margin(interval: Interval | None, digits: int, sign: str = "") -> Field:
    if interval is None:
        return _NONE
    margin = "" if interval.high is None else f"± {interval.high - interval.value:,.{digits}f}"
    return Field(f"{interval.value:{sign},.{digits}f}", margin)


def digits_for(means: Sequence[Interval]) -> int:
    """The decimals that give the narrowest interval two figures, and scores in thousands none."""
    margins = [each.high - each.value for each in means if each.high and each.high > each.value]
    if max((abs(each.value) for each in means), default=0) >= 1000:
        return 0
    return min(3, max(1, 1 - math.floor(math.log10(min(margins, default=1)))))


def duration(seconds: float | None) -> str:
    if not seconds:
        return "" if seconds is None else "0"
    unit, size = next(
        (unit, size)
        for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
        if seconds >= 0.9995 * size or unit == "ns"
    )
    return f"{count(seconds / size)} {unit}"


def count(value: float | None) -> str:
    """To three figures, or whole."""
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def describe(difference: Difference, digits: int) -> str:
    p_value = "" if difference.p_value is None else f", corrected p = {difference.p_value:.2g}"
    return f"{_verdict(difference).text}: {with_margin(difference, digits, '+')}{p_value}"


def _ranking_note(ranking: Ranking) -> str:
    sentences = ["± gives a 95% confidence interval."]
    if any(len(row.finals) > 1 for row in ranking.rows):
        sentences.append("For several training runs it is an interval across the runs.")
    trained = [row for row in ranking.rows if "seed" in row.cell.training]
    if len({row.cell.run for row in trained}) > 1 and any(len(row.finals) == 1 for row in trained):
        sentences.append(
            "A row of one training run is about that model: another seed may rank differently."
        )
    if any(row.curve for row in ranking.rows):
        sentences.append("A run with snapshots is ranked by its last.")
    if ranking.adjusted:
        sentences.append("The order and the differences are of the scores less luck.")
    if ranking.differences:
        many = ranking.comparisons > 1
        corrected = f", and corrected for {ranking.comparisons:,} comparisons (Bonferroni)" * many
        uneven = len({row.estimates.games for row in ranking.rows}) > 1
        common = ", on the games that both played" * uneven
        sentences.append(f"Differences are paired{common or ' by game'}{corrected}.")
    return " ".join(sentences)


def _most_telling(ranking: Ranking) -> list[str]:
    """Up to the highest tile that some agent makes in one game of ten."""
    common = [
        name
        for name in telling_rates(ranking)
        if max(row.estimates.rates[name].value for row in ranking.rows) >= 0.1
    ]
    return common[-_RATES_IN_RANKING:]


def _games(row: Row) -> Field:
    runs = f"{len(row.finals)} runs x " if len(row.finals) > 1 else ""
    return Field(f"{runs}{row.estimates.games:,}")


def _trained_positions(row: Row) -> Field:
    return Field(" to ".join(f"{each:,}" for each in dict.fromkeys(row.trained_positions or ())))


def _median(median: Interval) -> Field:
    def spelled(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 1):g}"

    return Field(spelled(median.value), detail=" to ".join(map(spelled, median.bounds or ())))


def _share(share: float | None) -> Field:
    return _NONE if share is None else Field(f"{percent(share)}%")


def _rate(rate: Interval) -> Field:
    low, high = rate.bounds or (0, 1)
    return Field(percent(rate.value), f"({percent(low)}-{percent(high)})", shade=rate.value)


def percent(share: float) -> str:
    """Only none is 0, and only all is 100."""
    value = round(100 * share, 9)
    near_an_end = 0 < min(value, 100 - value) < 1
    return f"{min(99.9, max(0.1, value)):.1f}" if near_an_end else f"{abs(value):.0f}"


def _verdict(difference: Difference | None) -> Field:
    if difference is None:
        return _NONE
    if not difference.distinguishable:
        return Field(UNDECIDED)
    return Field("better" if difference.value > 0 else "worse")
