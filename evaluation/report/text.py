"""A table as text for a terminal, as Markdown and as LaTeX. Whatever it holds stays text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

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
class Field:
    text: str
    margin: str = ""  # its interval, which a page sets in grey
    detail: str = ""  # the same, where only a page has room for it
    shade: float | None = None  # from 0 to 1

    def __str__(self) -> str:
        return printable(f"{self.text} {self.margin}")


@dataclass(frozen=True)
class Column:
    title: str
    fields: Sequence[Field]
    numeric: bool = True
    spare: int = 0  # a narrow terminal drops the highest first, and never 0


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    note: str = ""

    @classmethod
    def plain(cls, titles: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> Table:
        columns = []
        for title, *texts in zip(titles, *rows, strict=True):
            numeric = title != "game" and all(re.fullmatch(r"[\d,]+", text) for text in texts)
            columns.append(Column(title, list(map(Field, texts)), numeric))
        return cls("", columns, note)

    @property
    def rows(self) -> list[tuple[Field, ...]]:
        return list(zip(*(column.fields for column in self.columns), strict=True))


def as_text(table: Table, width: int | None = None) -> str:
    """To fit `width` it drops spare columns, but wraps the labels sooner than drop the last."""
    columns, cells = table.columns, list(map(_cells, table.columns))
    widths = {at: max(map(cell_len, each)) for at, each in enumerate(cells)}
    label = next((at for at, column in enumerate(columns) if not column.numeric), 0)
    while width and (excess := sum(widths.values()) + 2 * len(widths) - 2 - width) > 0:
        sparest = max(widths, key=lambda at: columns[at].spare)
        if columns[sparest].spare <= 1 and widths[label] - excess >= _LEAST_LABEL_WIDTH:
            widths[label] -= excess
        elif columns[sparest].spare:
            del widths[sparest]
        else:
            break

    def padded(at: int, text: str) -> str:
        gap = " " * (widths[at] - cell_len(text))
        return gap + text if columns[at].numeric else text + gap

    lines = [table.title]
    for row in zip(*cells, strict=True):
        folded = textwrap.wrap(row[label], widths[label], break_on_hyphens=False)
        for parts in zip_longest(
            *(folded if at == label else [row[at]] for at in widths), fillvalue=""
        ):
            lines.append("  ".join(map(padded, widths, parts)).rstrip())
    lines += textwrap.wrap(table.note.translate(_ASCII), min(width or _NOTE_WIDTH, _NOTE_WIDTH))
    return "\n".join(filter(None, lines))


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


def _cells(column: Column) -> list[str]:
    """The title and the texts. The margins line up, and so do the numbers before them."""
    margins = [field.margin.translate(_ASCII) for field in column.fields]
    room = max((1 + len(margin) for margin in margins if margin), default=0)
    texts = [printable(field.text) for field in column.fields]
    texts = [text.translate(_ASCII) for text in texts] if column.numeric else texts
    return [
        column.title,
        *map(str.__add__, texts, (f" {each}".rstrip().ljust(room) for each in margins)),
    ]


def _markdown(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_|~$@]|(?<=\])[(\[]|(?<=\w):(?=//)", r"\\\g<0>", text)


def _latex(text: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", "".join(_LATEX.get(each, each) for each in text))
    return re.sub(r"^-(?=[0-9])", "$-$", escaped)
