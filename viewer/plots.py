"""The samples behind a `monte-carlo` hint, as a histogram for each move."""

from io import BytesIO

import numpy as np
from matplotlib.figure import Figure

from chancezero.viewer.advice import Advice

_BINS = 40
_BEST, _OTHERS, _MEAN = "#ee8a2b", "#7f93bd", "#1b2030"


def plot_samples(advice: Advice, title: str, measure: str, file_format: str) -> bytes:
    """The best move is at the top. All share their bins and their scale."""
    samples = np.concatenate(list(advice.samples.values()))
    # Whole bins, since points are whole numbers and would otherwise make a comb.
    step = max(1, np.ceil(np.ptp(samples) / _BINS))
    edges = np.arange(samples.min(), samples.max() + step + 1, step) - 0.5
    count = len(advice.samples)
    figure = Figure(
        figsize=(7.5, 1.2 + count * max(0.42, 3.2 / max(count, 3))), layout="constrained"
    )
    rows = figure.subplots(count, sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (move, values) in zip(rows, advice.samples.items(), strict=True):
        colour = _BEST if move == advice.best else _OTHERS
        axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=colour)
        axes.axvline(float(values.mean()), color=_MEAN, linewidth=1.2)
        axes.set_ylabel(str(move), rotation=0, ha="right", va="center", fontweight="bold")
        error = f" \u00b1 {values.std(ddof=1) / len(values) ** 0.5:,.1f}" if len(values) > 1 else ""
        note = f"mean {values.mean():,.1f}{error}"
        axes.text(1, 0.55, note, transform=axes.transAxes, ha="right", fontsize=9)
        axes.set_yticks([])
        axes.spines[["left", "top", "right"]].set_visible(False)
        axes.tick_params(bottom=axes is rows[-1])
    rows[-1].set_xlabel(f"{measure} ({len(samples) // count:,} random playouts after each move)")
    figure.suptitle(title, fontsize=9, parse_math=False)
    file = BytesIO()
    figure.savefig(file, format=file_format, dpi=130)
    return file.getvalue()
