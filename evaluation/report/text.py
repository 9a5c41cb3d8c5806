"""A table as text for a terminal, as Markdown and as LaTeX. Whatever it holds stays text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rich.cells import cell_len

from chancezero.evaluation.sweeps.labels import printable

_NOTE_WIDTH = 100
_LEAST_LABEL_WIDTH = 16
_ASCII = str.maketrans({"±": "+/-", "µ": "u"})
_LATEX = {
    **{each: f"\\{each}" for each in "&%$#_{}"},
    **{each: f"{{{each}}}" for each in "[]*"},  # they would be an argument of the \\ before
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{"±": r"$\pm$", "µ": r"$\mu$"},
}


@dataclass(frozen=True)
class Column:
    title: str
    numeric: bool = True
    spare: int = 0  # a narrow terminal drops the highest first, and never 0


@dataclass(frozen=True)
class Field:
    text: str
    margin: str = ""  # its interval, which a page sets in grey
    detail: str = ""  # the same, where only a page has room for it
    shade: float | None = None  # from 0 to 1

    def __str__(self) -> str:
        return printable(f"{self.text} {self.margin}")


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Field]]
    note: str = ""

    @classmethod
    def plain(cls, titles: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> Table:
        columns = [
            Column(title, all(re.fullmatch(r"[\d,]+", row[at]) for row in rows) and title != "game")
            for at, title in enumerate(titles)
        ]
        return cls("", columns, [[Field(text) for text in row] for row in rows], note)

    def without(self, column: int) -> Table:
        return replace(
            self,
            columns=[each for at, each in enumerate(self.columns) if at != column],
            rows=[[each for at, each in enumerate(row) if at != column] for row in self.rows],
        )


def as_text(table: Table, width: int | None = None) -> str:
    """To fit `width` it drops spare columns, but wraps the labels sooner than drop the last."""
    lines = _aligned(table)
    while width and (excess := max(map(cell_len, lines)) - width) > 0:
        spares = [column.spare for column in table.columns]
        if max(spares) <= 1 and (folded := _folded(table, excess)):
            lines = _aligned(folded)
            break
        if not any(spares):
            break
        table = table.without(spares.index(max(spares)))
        lines = _aligned(table)
    note = textwrap.wrap(table.note.translate(_ASCII), min(width or _NOTE_WIDTH, _NOTE_WIDTH))
    return "\n".join(filter(None, [table.title, *lines, *note]))


def as_markdown(table: Table) -> str:
    def line(texts: Sequence[object]) -> str:
        return f"| {' | '.join(_markdown(str(text)) for text in texts)} |\n"

    rule = "|".join("--:" if column.numeric else ":--" for column in table.columns)
    head = f"{line([column.title for column in table.columns])}|{rule}|\n"
    body = "".join(map(line, table.rows))
    return f"### {_markdown(table.title)}\n\n{head}{body}\n{_markdown(table.note)}\n"


def as_latex(table: Table) -> str:
    """Needs the packages booktabs and graphicx."""

    def line(texts: Sequence[object]) -> str:
        return " & ".join(_latex(str(text)) for text in texts) + r" \\"

    alignment = "".join("r" if column.numeric else "l" for column in table.columns)
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_latex(table.title)}. {_latex(table.note)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line([column.title for column in table.columns]),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _folded(table: Table, excess: int) -> Table | None:
    """With its first column of words that much narrower, if that leaves enough."""
    at = next(at for at, column in enumerate(table.columns) if not column.numeric)
    if (room := max(cell_len(row[at].text) for row in table.rows) - excess) < _LEAST_LABEL_WIDTH:
        return None
    rows = []
    for row in table.rows:
        for number, part in enumerate(textwrap.wrap(row[at].text, room, break_on_hyphens=False)):
            rows.append([Field("")] * len(row) if number else list(row))
            rows[-1][at] = Field(part)
    return replace(table, rows=rows)


def _aligned(table: Table) -> list[str]:
    """A column's margins line up, and so do the numbers before them."""
    columns = []
    for at, column in enumerate(table.columns):
        texts = [printable(row[at].text) for row in table.rows]
        margins = [row[at].margin.translate(_ASCII) for row in table.rows]
        if column.numeric:
            room = max(map(len, margins), default=0)
            texts = [
                f"{text.translate(_ASCII)} {margin:<{room}}" if room else text.translate(_ASCII)
                for text, margin in zip(texts, margins, strict=True)
            ]
        texts.insert(0, column.title)
        widest = max(map(cell_len, texts))
        gaps = [" " * (widest - cell_len(text)) for text in texts]
        columns.append(
            [g + t if column.numeric else t + g for g, t in zip(gaps, texts, strict=True)]
        )
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _markdown(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_|~$@]|(?<=\])[(\[]|(?<=\w):(?=//)", r"\\\g<0>", text)


def _latex(text: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", "".join(_LATEX.get(each, each) for each in text))
    return re.sub(r"^-(?=[0-9])", "$-$", escaped)
