"""A report's files: one page that needs nothing else, its tables, and its figures."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2

from chancezero.evaluation.report import tables
from chancezero.evaluation.report.canvas import NARROW, WIDE, Plot
from chancezero.evaluation.report.figures import curves_plot, ranking_plots
from chancezero.evaluation.report.runs import Trainings, training_table
from chancezero.evaluation.report.tables import UNDECIDED, variant_name
from chancezero.evaluation.report.text import Table, as_latex, as_markdown
from chancezero.evaluation.sweeps.results import MOST_ROWS_IN_PAIRS, Ranking
from chancezero.rules import Variant

PAGE_FILE = "report.html"


@dataclass(frozen=True)
class Section:
    """Of one game under one set of rules."""

    title: str
    name: str  # of its files, and of its anchor
    lead: str
    table: Table
    plots: list[Plot]
    rates: Table | None = None
    pairs: Sequence[tuple[str, list[tuple[str, str]]]] = ()  # by label: each verdict, and its text


@dataclass(frozen=True)
class Report:
    title: str
    sections: list[Section]
    warnings: list[str]
    origins: list[dict[str, str]]  # what made each sweep

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each one's name and content."""
        shown = [each for s in self.sections for each in (s.table, s.rates) if each]
        yield PAGE_FILE, self._page().encode()
        yield "tables.md", "\n".join(map(as_markdown, shown)).encode()
        latex = ["% Needs \\usepackage{booktabs,graphicx}.\n", *map(as_latex, shown)]
        yield "tables.tex", "\n".join(latex).encode()
        for section in self.sections:
            for plot in section.plots:
                yield f"{section.name}-{plot.name}.pdf", plot.pdf()

    def _page(self) -> str:
        template = (resources.files(__package__) / "page.html").read_text(encoding="utf-8")
        environment = jinja2.Environment(
            autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        widths = {"wide": WIDE, "narrow": NARROW}
        return environment.from_string(template).render(
            report=self, widths=widths, undecided=UNDECIDED
        )


def sections_of(rankings: Sequence[Ranking], trainings: Sequence[Trainings]) -> list[Section]:
    taken: Counter[str] = Counter()

    def name(variant: Variant, suffix: str = "") -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "-", variant_name(variant))[:80].strip("-") + suffix
        taken[stem] += 1
        return stem if taken[stem] == 1 else f"{stem}_{taken[stem]}"

    return [
        *(_ranking_section(each, name(each.variant)) for each in rankings),
        *(_training_section(each, name(each.variant, "-training")) for each in trainings),
    ]


def _ranking_section(ranking: Ranking, name: str) -> Section:
    table, rows = tables.ranking_table(ranking, rates=False), ranking.rows
    digits = tables.digits_for([row.estimates.mean for row in rows])

    def pair(a: int, b: int) -> tuple[str, str]:
        if a == b:
            return "same", ""
        difference = ranking.differences.get((a, b)) or ranking.differences[b, a].reversed()
        text = f"{rows[a].label} against {rows[b].label}\n{tables.describe(difference, digits)}"
        return tables.verdict(difference).replace(UNDECIDED, "undecided"), text

    pairs = []
    if ranking.baseline is None and 2 < len(rows) <= MOST_ROWS_IN_PAIRS:
        pairs = [(row.label, [pair(a, b) for b in range(len(rows))]) for a, row in enumerate(rows)]
    plots, rates = ranking_plots(ranking), tables.rates_table(ranking)
    return Section(table.title, name, _finding(ranking), table, plots, rates, pairs)


def _finding(ranking: Ranking) -> str:
    """The answer to "which is better, and am I sure?" in a sentence."""
    rows, differences = ranking.rows, ranking.differences
    if not differences:
        return ""
    if ranking.baseline is not None:
        decided = [each.value for each in differences.values() if each.distinguishable]
        better = sum(value > 0 for value in decided)
        return (
            f"Against the baseline, “{rows[ranking.baseline].label}”: {better} better, "
            f"{len(decided) - better} worse, and {len(differences) - len(decided)} {UNDECIDED}."
        )
    rivals = {b: each for (a, b), each in differences.items() if a == 0}
    close = [b for b, each in rivals.items() if tables.verdict(each) != "better"]
    start = f"“{rows[0].label}” has the highest mean"
    if not close:
        beaten = "every other agent" if len(rivals) == len(rows) - 1 > 1 else "the next agent"
        return f"{start}, and beats {beaten} by more than the noise."
    others = f" and {len(close) - 1} more" if len(close) > 1 else ""
    return f"{start}, but these games do not show it to beat “{rows[close[0]].label}”{others}."


def _training_section(trainings: Trainings, name: str) -> Section:
    recipes, table = trainings.recipes, training_table(trainings)
    agents = dict.fromkeys(recipe.agent("agent") for recipe in recipes)
    mixed = len(agents) > 1
    evaluations = [r.curve("eval", f"{r.label}: {r.agent('agent')}" * mixed) for r in recipes]
    plots = []
    if curves := list(filter(None, evaluations)):
        caption = f"The evaluations during training, played by {' and '.join(agents)}."
        plots.append(curves_plot("evaluations", "Learning curves", caption, curves))
    if curves := list(filter(None, (recipe.curve("self_play") for recipe in recipes))):
        caption = "The games that training played, as they ended, which lags behind the model."
        plots.append(curves_plot("self-play", "Self-play", caption, curves))
    return Section(table.title, name, "", table, plots)
