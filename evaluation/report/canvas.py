"""How figures look, and how they become PDF files and parts of a page."""

from __future__ import annotations

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

# Inches, which are a paper's two columns and its one. The page shows the second in a narrow window.
WIDE, NARROW = 7.6, 3.7

# The page swaps these for its own, which follow the reader's theme.
INK, FAINT, GRID, PAPER = "#1c2026", "#69707a", "#e4e7eb", "#fffffe"
_VARIABLES = {INK: "--ink", FAINT: "--faint", GRID: "--rule", PAPER: "--paper"}

# Mostly Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ("#1f7fc4", "#e06a1b", "#0aa17a", "#cc6fa6", "#d9a400", "#56b4e9", "#8a6fd1", "#8c8c8c")
_MARKERS = "osD^vPX"

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label with dollar signs is not a formula
    "font.size": 8.5,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse type 3
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.facecolor": "none",
    "axes.edgecolor": FAINT,
    "axes.linewidth": 0.6,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], FAINT),
}


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    title: str
    caption: str
    draw: Callable[[float], Figure]  # given its width
    on_page: bool = True

    def pdf(self) -> bytes:
        with _styled():
            return _saved(self.draw(WIDE), "pdf", {"CreationDate": None, "Title": self.title})

    def svg(self, width: float, identity: str) -> str:
        """To put inside a page, where `identity` keeps its ids apart from other figures'."""
        with _styled(), matplotlib.rc_context({"svg.hashsalt": identity}):
            blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            text = _saved(self.draw(width), "svg", blank).decode()
        # Matplotlib has escaped every "<" and ">" of a label, so these meet only its own tags.
        return re.sub(r"<[^>]*>", _themed, text[text.index("<svg") :])


def style_of(series: int) -> dict[str, Any]:
    return {"color": _COLOURS[series % len(_COLOURS)], "marker": _MARKERS[series % len(_MARKERS)]}


def wrapped(label: str, width: int, lines: int = 2) -> str:
    """A long one loses its middle, since labels mostly differ at their ends."""
    if len(label) > (most := lines * width - 6 * (lines - 1)):
        label = f"{label[: most // 2]}…{label[1 - most // 2 :]}"
    return textwrap.fill(label, width, break_on_hyphens=False)


def add_legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Below the axes. The figure grows to make room."""
    letters = int(figure.get_figwidth() * 15)
    names = [wrapped(name, letters - 8) for name in names]
    columns = max(1, min(len(names), 4, letters // (8 + max(map(len, names)))))
    lines = -(-len(names) // columns) + sum(name.count("\n") for name in names)
    figure.set_figheight(figure.get_figheight() + 0.18 * lines)
    figure.legend(handles, names, loc="outside lower center", ncols=columns)


def set_ticks(axis: Axis, spell: Callable[[float], str], most: int = 7) -> None:
    """Call it once the data is drawn. No label needs math text."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: spell(value)))
    axis.set_minor_formatter(NullFormatter())
    low, high = axis.get_view_interval()
    if axis.get_scale() != "log" or high < 4 * low:
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
    elif high < 10 ** (most / 3) * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:
        axis.set_major_locator(LogLocator(numticks=most + 2))


def short(value: float) -> str:
    for suffix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}"
    return f"{round(value, 9):.6g}"


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's matplotlibrc could hand labels to LaTeX
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a browser has other fonts
        yield


def _saved(figure: Figure, kind: str, metadata: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, metadata=metadata, transparent=True)
    return file.getvalue()


def _themed(tag: re.Match[str]) -> str:
    text = re.sub(r'^<g id="[^"]*"', "<g", tag[0])
    text = re.sub(r"'DejaVu Sans'[^;\"]*", "var(--figure-font)", text)
    return re.sub("|".join(_VARIABLES), lambda colour: f"var({_VARIABLES[colour[0]]})", text)
