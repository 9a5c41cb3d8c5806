"""The tables of a report, and how their numbers are written."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from chancezero.configs.loading import as_overrides
from chancezero.evaluation.intervals import Difference, Interval
from chancezero.evaluation.report.text import Column, Field, Table
from chancezero.evaluation.statistics import milestone_kind
from chancezero.evaluation.sweeps.results import Ranking, Row
from chancezero.rules import Variant

UNDECIDED = "not distinguishable"
_RATES_IN_RANKING = 3
_MOST_TILES = 7
_NONE = Field("")


def variant_name(variant: Variant) -> str:
    return ", ".join([variant.name, *as_overrides(variant.rules.changes())])


def ranking_table(ranking: Ranking, *, rates: bool = True) -> Table:
    rows, digits = ranking.rows, digits_for([row.estimates.mean for row in ranking.rows])
    luck_spare = 0 if ranking.adjusted else 4
    by_run = (
        len({final.cell.run for row in rows if row.trained_positions for final in row.finals}) > 1
    )
    tiles = _most_telling(ranking) if rates and _kind(ranking) == "tile" else []
    leads = [ranking.lead(at) if ranking.differences else None for at in range(len(rows))]
    rival = "next" if ranking.baseline is None else f"#{ranking.baseline + 1}"
    verdicts = [verdict(lead) if lead else "" for lead in leads]
    if ranking.differences and ranking.baseline is not None:
        verdicts[ranking.baseline] = "baseline"

    def column(title: str, field: Callable[[Row], Field], spare: int = 0) -> Column:
        return Column(title, list(map(field, rows)), spare=spare)

    columns = [
        *_named(rows),
        column("games", _games, 2),
        column("training moves", lambda row: _trained_positions(row) if by_run else _NONE, 1),
        column("mean", lambda row: with_margin(row.estimates.mean, digits)),
        column("less luck", lambda row: with_margin(row.estimates.adjusted, digits), luck_spare),
        column("median", lambda row: _median(row.estimates.median), 8),
        column("regret", lambda row: with_margin(row.estimates.regret, digits), 3),
        column("optimal", lambda row: _share(row.average("regret", "optimal_moves")), 7),
        *(
            Column(t, [_share(row.estimates.rates[t].value) for row in rows], spare=9)
            for t in tiles
        ),
        column("time/move", lambda row: Field(duration(row.average("seconds_per_move"))), 1),
        column("evals/move", lambda row: Field(count(row.average("evaluations_per_move"))), 5),
        Column("difference", [with_margin(lead, digits, "+") for lead in leads], spare=6),
        Column(f"against {rival}", list(map(Field, verdicts)), numeric=False),
    ]
    title = f"{variant_name(ranking.variant)}, seed {ranking.seed}"
    return Table(title, filled(columns), _ranking_note(ranking))


def rates_table(ranking: Ranking) -> Table | None:
    rows, kind, names = ranking.rows, _kind(ranking), telling_rates(ranking)
    rates = [Column(name, [_rate(row.estimates.rates[name]) for row in rows]) for name in names]
    title = f"{kind.capitalize()} rates in {variant_name(ranking.variant)}"
    note = f"The percentage of games that made each {kind}, with its 95% interval."
    return Table(title, [*_named(rows), *rates], note) if names else None


def filled(columns: Sequence[Column]) -> list[Column]:
    """Those that some row has something in."""
    return [column for column in columns if any(field.text for field in column.fields)]


def telling_rates(ranking: Ranking) -> list[str]:
    """The milestones in which the games differ; of tiles, the largest few."""
    rates = [row.estimates.rates for row in ranking.rows]
    names = [name for name in rates[0] if {each[name].value for each in rates} not in ({0}, {1})]
    return names[-_MOST_TILES:] if _kind(ranking) == "tile" else names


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
    units = {"s": 1, "ms": 1e-3, "µs": 1e-6}
    unit, size = next((each for each in units.items() if seconds >= 0.9995 * each[1]), ("ns", 1e-9))
    return f"{count(seconds / size)} {unit}"


def count(value: float | None) -> str:
    """To three figures, or whole."""
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def describe(difference: Difference, digits: int) -> str:
    p_value = "" if difference.p_value is None else f", corrected p = {difference.p_value:.2g}"
    return f"{verdict(difference)}: {with_margin(difference, digits, '+')}{p_value}"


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


def _kind(ranking: Ranking) -> str:
    return milestone_kind(ranking.variant)


def _most_telling(ranking: Ranking) -> list[str]:
    """Up to the highest tile that some agent makes in one game of ten."""
    rates = [row.estimates.rates for row in ranking.rows]
    common = [name for name in telling_rates(ranking) if any(r[name].value >= 0.1 for r in rates)]
    return common[-_RATES_IN_RANKING:]


def _named(rows: Sequence[Row]) -> list[Column]:
    ranks = Column("#", [Field(str(at + 1)) for at in range(len(rows))])
    return [ranks, Column("agent", [Field(row.label) for row in rows], numeric=False)]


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


def verdict(difference: Difference) -> str:
    return (
        ("better" if difference.value > 0 else "worse") if difference.distinguishable else UNDECIDED
    )
