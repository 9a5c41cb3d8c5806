"""The figures of a ranking, and learning curves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from chancezero.evaluation.curves import Curve
from chancezero.evaluation.intervals import Interval
from chancezero.evaluation.report import canvas
from chancezero.evaluation.report.canvas import FAINT, INK, NARROW, PAPER, Plot, set_ticks, short
from chancezero.evaluation.report.tables import duration, percent, telling_rates
from chancezero.evaluation.statistics import milestone_kind
from chancezero.evaluation.sweeps.labels import grouped
from chancezero.evaluation.sweeps.results import Ranking, Row

MOST_ROWS = 40  # in a figure: the best
_MOST_SERIES = 16  # in a legend
_MOST_MARKED_READINGS = 30
_LEAST_OPTION_VALUES = 3
_UNITS = (("hours", 3600), ("minutes", 60))
_FEW_GAMES = 500  # get half as many bins

_Cost = Callable[[Row], float | None]


def ranking_plots(ranking: Ranking) -> list[Plot]:
    rows = ranking.rows[:MOST_ROWS]
    best = f" The best {MOST_ROWS} agents are shown." if len(ranking.rows) > MOST_ROWS else ""
    marks = f"Bars are 95% confidence intervals, and numbers are ranks.{best}"
    means = f"The mean score of each agent, with its 95% confidence interval.{best}"
    plots = [Plot("ranking", "Mean scores", means, partial(_means, ranking))]

    time, work = (
        methodcaller("average", f"{unit}_per_move") for unit in ("seconds", "evaluations")
    )
    draw = partial(_against, ranking, time, "time a move", duration)
    gpu = ", with a GPU for the nets" * any(row.cell.device == "cuda" for row in rows)
    caption = f"{marks} Time is that of one core{gpu}."
    plots.append(Plot("time", "Score against time a move", caption, draw))
    if len(set(filter(None, map(work, rows)))) > 1:
        name = "model evaluations a move"
        caption = f"{marks} An evaluation is one state valued, by the model or by a rollout."
        draw = partial(_against, ranking, work, name, short)
        plots.append(Plot("evaluations", f"Score against {name}", caption, draw))
    for option in _swept_options(rows):
        name = "simulations" if option == "sims" else option
        draw = partial(_against, ranking, partial(_option, option), name, short, option=option)
        plots.append(Plot(option, f"Score against {name}", marks, draw))

    if curves := [row.curve for row in rows if row.curve]:
        plots.append(curves_plot("snapshots", "Learning curves", "Each snapshot's mean.", curves))
    caption = f"Each histogram is scaled to its own height. The line marks the median.{best}"
    plots.append(Plot("histograms", "Distribution of scores", caption, partial(_ridges, ranking)))
    if telling_rates(ranking):
        title = f"{milestone_kind(ranking.variant).capitalize()} rates"
        plots.append(Plot("rates", title, "", partial(_rates, ranking), on_page=False))
    return plots


def curves_plot(name: str, title: str, caption: str, curves: Sequence[Curve]) -> Plot:
    caption += " Bands are 95% confidence intervals."
    if any(len(curve.runs) > 1 for curve in curves):
        caption += " Of several runs, the band is across them, and the thin lines are the runs."
    if any(curve.teacher is not None for curve in curves):
        caption += " A dashed line is the score of a run's teacher."
    if len(curves) > _MOST_SERIES:
        caption += f" The {_MOST_SERIES} curves that end highest are shown."
        curves = sorted(curves, key=lambda curve: -curve.along("seconds").mean[-1])[:_MOST_SERIES]
    return Plot(name, title, caption, partial(_curves, curves))


def _means(ranking: Ranking, width: float) -> Figure:
    rows, styles = ranking.rows[:MOST_ROWS], _family_styles(ranking)
    both = any(row.estimates.adjusted for row in rows)
    figure, axes = _row_by_row(rows, width, 0.36 if both else 0.24)
    handles = {}
    for place, row in enumerate(rows):
        style = {**styles[row.cell.family], "marker": "o", "linestyle": "none"}
        kinds = {"mean": row.estimates.mean, "mean less luck": row.estimates.adjusted}
        for hollow, (name, mean) in enumerate(kinds.items()):
            if mean:
                height = place + (0.34 * hollow - 0.17) * bool(row.estimates.adjusted)
                face: dict[str, Any] = {"markerfacecolor": PAPER} if hollow else {}
                axes.errorbar(mean.value, height, xerr=_margins(mean, ranking), **style, **face)
                (handles[name],) = axes.plot([], [], **{**style, "color": FAINT}, **face)
    axes.set(xlabel="mean score", xscale="log" if ranking.logarithmic else "linear")
    set_ticks(axes.xaxis, short, round(0.85 * width))
    if both:
        canvas.add_legend(figure, list(handles.values()), list(handles))
    return figure


def _against(
    ranking: Ranking,
    cost: _Cost,
    name: str,
    spell: Callable[[float], str],
    width: float,
    option: str | None = None,
) -> Figure:
    """If the costs are the values of an `option`, each gets a tick."""
    figure = Figure((width, 3.7 if width > NARROW else 3.2))
    axes, styles = figure.subplots(), _family_styles(ranking)
    shown = [(rank, row) for rank, row in enumerate(ranking.rows[:MOST_ROWS], 1) if cost(row)]
    handles = {}
    points: list[tuple[int, float, float]] = []
    for family in grouped(shown, lambda pair: pair[1].cell.family):
        family.sort(key=lambda pair: cost(pair[1]) or 0)
        x = [cost(row) or 0 for _, row in family]
        means = [ranking.score(row) for _, row in family]
        y, style = [mean.value for mean in means], styles[family[0][1].cell.family]
        margins = np.hstack([_margins(mean, ranking) for mean in means])
        axes.errorbar(x, y, margins, linestyle="none", elinewidth=0.9, **style)
        for line in _lines([row for _, row in family], option):
            heights = [ranking.score(row).value for row in line]
            axes.plot([cost(row) or 0 for row in line], heights, color=style["color"], alpha=0.45)
        ranks = [rank for rank, _ in family]
        first = family[0][1]
        title = first.cell.family if len(family) > 1 else first.label
        entry = f"{title} ({', '.join(map(str, sorted(ranks)))})"
        (handles[entry],) = axes.plot([], [], linestyle="none", **style)
        points += zip(ranks, x, y, strict=True)
    costs = sorted({x for _, x, _ in points})
    axes.set(xlabel=name, ylabel="mean score" + " less luck" * ranking.adjusted)
    axes.set(xscale="log" if costs[-1] > 8 * costs[0] else "linear")
    scores = sorted(y for _, _, y in points)
    axes.set(yscale="log" if ranking.logarithmic and scores[-1] > 8 * scores[0] else "linear")
    axes.margins(x=0.06, y=0.07)
    if axes.get_xscale() == "linear":  # from 0, or the clock's noise would look like a difference
        axes.set_xlim(0, 1.12 * costs[-1])
    set_ticks(axes.xaxis, spell, round(1.2 * width))
    if option and len(costs) <= width + 5:
        axes.set_xticks(costs, [f"{each:g}" for each in costs])
        axes.set_xticks([], minor=True)
    set_ticks(axes.yaxis, short, 8)
    if len(handles) <= _MOST_SERIES:
        canvas.add_legend(figure, list(handles.values()), list(handles))
    _number(axes, sorted(points))
    return figure


def _lines(family: list[Row], option: str | None) -> list[list[Row]]:
    """The rows that differ in one option alone: that one, or else the one with the most values."""
    names = list(family[0].cell.options)
    along = option or max(
        names, key=lambda name: len({row.cell.options.get(name) for row in family}), default=None
    )
    return grouped(family, lambda row: tuple(row.cell.options.get(n) for n in names if n != along))


def _number(axes: Axes, points: Sequence[tuple[int, float, float]]) -> None:
    """Puts each rank on the side of its point where there is the most room."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    centres = axes.transData.transform([point[1:] for point in points]) * 72 / axes.figure.dpi
    taken = list(centres)
    sides = np.array([(-8, 6), (8, -7), (8, 6), (-8, -7), (-11, 0), (11, 0)])  # in points
    for (rank, x, y), centre in zip(points, centres, strict=True):
        room = [min(10, np.linalg.norm(centre + side - taken, axis=1).min()) for side in sides]
        side = sides[int(np.argmax(np.round(room)))]
        taken.append(centre + side)
        text = axes.annotate(
            str(rank), (x, y), tuple(side), textcoords="offset points", ha="center", va="center"
        )
        text.set(fontsize=7.5, in_layout=False)


def _ridges(ranking: Ranking, width: float) -> Figure:
    rows, styles = ranking.rows[:MOST_ROWS], _family_styles(ranking)
    figure, axes = _row_by_row(rows, width, 0.34 if len(rows) > 6 else 0.55)
    for place, row in enumerate(rows):
        counts, edges = row.histogram, ranking.edges
        if counts.sum() < _FEW_GAMES:
            counts = np.add.reduceat(counts, np.arange(0, len(counts), 2))
            edges = np.append(edges[:-1:2], edges[-1])
        floor, colour = place + 0.42, styles[row.cell.family]["color"]
        tops = floor - 0.84 * counts / counts.max()
        axes.stairs(tops, edges, baseline=floor, fill=True, color=colour, alpha=0.8, linewidth=0)
        axes.vlines(row.estimates.median.value, floor, floor - 0.84, color=INK, linewidth=0.8)
    axes.set(xlabel="score", xscale="log" if ranking.logarithmic else "linear")
    axes.set_xlim(ranking.edges[0], ranking.edges[-1])
    set_ticks(axes.xaxis, short, round(0.85 * width))
    return figure


def _rates(ranking: Ranking, width: float) -> Figure:
    rows, names = ranking.rows[:MOST_ROWS], telling_rates(ranking)
    figure, axes = _row_by_row(rows, width, 0.24)
    rates = np.array([[row.estimates.rates[name].value for name in names] for row in rows])
    shades = LinearSegmentedColormap.from_list("rates", ["#f5f8fb", "#7db7e3"])
    x, y = np.arange(len(names)), np.arange(len(rows))
    axes.pcolormesh(x, y, rates, cmap=shades, vmin=0, vmax=1, edgecolors=PAPER, linewidth=1)
    for (place, column), rate in np.ndenumerate(rates):
        axes.text(column, place, percent(rate), ha="center", va="center", fontsize=7.5)
    axes.set_xticks(x, names, rotation=45 if len(names) > 10 else 0)
    kind = milestone_kind(ranking.variant)
    axes.set_xlabel(f"percentage of games that made each {kind}")
    axes.grid(False)
    axes.spines["bottom"].set_visible(False)
    return figure


def _curves(curves: Sequence[Curve], width: float) -> Figure:
    narrow = width <= NARROW
    figure = Figure((width, 5.0 if narrow else 3.2))
    panels = figure.subplots(1 + narrow, 2 - narrow, sharey=True)
    longest = max(run[-1].seconds for curve in curves for run in curve.runs)
    unit, size = next((each for each in _UNITS if longest > 3 * each[1]), ("seconds", 1))
    scales = [("seconds", f"{unit} of training", size), ("positions", "moves of self-play", 1)]
    for axes, (axis, name, size) in zip(panels, scales, strict=True):
        handles = [
            _curve(axes, curve, axis, size, canvas.style_of(at)) for at, curve in enumerate(curves)
        ]
        axes.set(xlabel=name, ylabel="mean score" if narrow or axis == "seconds" else "")
        axes.set_xlim(left=0)
        set_ticks(axes.xaxis, short, 5)
        set_ticks(axes.yaxis, short)
    # An interval across two runs can be so wide that it would flatten every curve.
    means = np.concatenate([run.mean for curve in curves for run in curve.of_each_run("seconds")])
    means = np.append(means, [curve.teacher for curve in curves if curve.teacher is not None])
    room, (low, high) = 0.5 * np.ptp(means), panels[0].get_ylim()
    if room and any(len(curve.runs) > 1 for curve in curves):
        panels[0].set_ylim(max(low, means.min() - room), min(high, means.max() + room))
    names = [c.label + f" ({len(c.runs)} runs)" * (len(c.runs) > 1) for c in curves]
    canvas.add_legend(figure, handles, names)
    return figure


def _curve(axes: Axes, curve: Curve, axis: str, size: float, style: dict[str, Any]) -> Any:
    x, mean, margin = curve.along(axis)
    colour = style["color"]
    if curve.teacher is not None:
        axes.axhline(curve.teacher, color=colour, linewidth=0.9, linestyle="--")
    for run in curve.of_each_run(axis) if len(curve.runs) > 1 else ():
        axes.plot(run.x / size, run.mean, color=colour, linewidth=0.5, alpha=0.55)
    if len(x) > 1:
        axes.fill_between(x / size, mean - margin, mean + margin, color=colour, alpha=0.17, lw=0)
    else:
        axes.errorbar(x / size, mean, margin, color=colour, elinewidth=0.9)
    every = 1 if len(x) <= _MOST_MARKED_READINGS else len(x) // 8
    return axes.plot(x / size, mean, markersize=3.2, markevery=every, **style)[0]


def _row_by_row(rows: Sequence[Row], width: float, pitch: float) -> tuple[Figure, Axes]:
    """Axes with a line for each row, `pitch` inches apart if its label fits."""
    room = (46, 2) if width > NARROW else (24, 3)  # letters and lines
    names = [canvas.wrapped(f"{at}. {row.label}", *room) for at, row in enumerate(rows, 1)]
    pitch = max(pitch, 0.06 + 0.135 * max(1 + name.count("\n") for name in names))
    figure = Figure((width, 0.55 + pitch * max(2, len(rows))))
    axes = figure.subplots()
    axes.set_yticks(range(len(rows)), names, fontsize=8.5 if width > NARROW else 7.5)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return figure, axes


def _family_styles(ranking: Ranking) -> dict[str, dict[str, Any]]:
    families = dict.fromkeys(row.cell.family for row in ranking.rows)
    return {family: canvas.style_of(at) for at, family in enumerate(families)}


def _margins(mean: Interval, ranking: Ranking) -> Any:
    """[2, 1]: below and above. A logarithmic axis has no room for a bound at or below 0."""
    low, high = mean.bounds or (mean.value, mean.value)
    low = max(low, ranking.edges[0]) if ranking.logarithmic else low
    return np.array([[max(0, mean.value - low)], [high - mean.value]])


def _option(name: str, row: Row) -> float | None:
    value = row.cell.options.get(name)
    return value if type(value) in (int, float) else None


def _swept_options(rows: Sequence[Row]) -> list[str]:
    """Those that take several values within one family."""
    values = defaultdict(set)
    for row in rows:
        for name in row.cell.options:
            values[row.cell.family, name].add(_option(name, row))
    swept = (
        name for (_, name), each in values.items() if len(each - {0, None}) >= _LEAST_OPTION_VALUES
    )
    return list(dict.fromkeys(swept))
