"""Draws the README's plot: the score of 2048 runs against their compute, beside published results.

python benchmarks/score_by_compute.py "a net=runs/a" "a table=runs/b" --out plot.png
"""

from pathlib import Path

import numpy as np
from harness import main
from matplotlib.figure import Figure

from chancezero.models import load_model
from chancezero.tracking.metrics_log import METRICS_FILE, read_rows

# Hours on the hardware named, the mean score, and whether that is with a search.
PUBLISHED = {
    "Sorrow321\nRTX 5090": (7, 47_000, True),
    "abachurin\none core": (72, 44_423, False),
    "Matsuzaki": (240, 228_100, False),
    "Matsuzaki, depth 3": (240, 406_927, True),
    "Stochastic MuZero\n5 TPUs": (80, 510_000, True),
}
BEST_TABLE = 412_785  # TDL2048's, which gives no training time
STRETCHES = 24  # of a run, whose self-play games make one point each


def curve(run: Path) -> tuple[np.ndarray, np.ndarray]:
    """Hours of one core, and the mean score of the self-play games that ended then."""
    rows = [row for row in read_rows(run / METRICS_FILE) if row.get("self_play/games")]
    seconds, games, means = np.array(
        [[row[key] for key in ("seconds", "self_play/games", "self_play/mean")] for row in rows]
    ).T
    cores = load_model(run / "model.safetensors").training["resources"]["cpus"]
    stretch = np.digitize(seconds, np.geomspace(30, seconds[-1] + 1, STRETCHES))
    parts = [stretch == each for each in np.unique(stretch)]
    hours = np.array([cores * seconds[part].mean() / 3600 for part in parts])
    return hours, np.array([np.average(means[part], weights=games[part]) for part in parts])


def draw(*labelled_runs: str, out: Path) -> None:
    figure = Figure((8, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, run in (each.split("=", 1) for each in labelled_runs):
        axes.plot(*curve(Path(run)), label=label, linewidth=2)
    for searched, label in enumerate(["published, no search", "published, with a search"]):
        points = [each[:2] for each in PUBLISHED.values() if each[2] == searched]
        fill = "white" if searched else "0.3"
        axes.plot(*zip(*points, strict=True), "o", color="0.3", mfc=fill, label=label)
    text = {"textcoords": "offset points", "fontsize": 8, "color": "0.3"}
    for name, (hours, score, _) in PUBLISHED.items():
        axes.annotate(name, (hours, score), (0, 8), ha="center", **text)
    axes.axhline(BEST_TABLE, color="0.6", linestyle=":", linewidth=1)
    axes.annotate("TDL2048's best table, no search", (0.5, BEST_TABLE), (0, 4), **text)
    axes.set(xscale="log", xlim=(0.004, 1000), ylim=(0, 580_000), ylabel="mean score in 2048")
    axes.set_xlabel("hours of training: of one CPU core here, and of their own hardware elsewhere")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", frameon=False, fontsize=9, ncols=2)
    figure.savefig(out, dpi=130)


if __name__ == "__main__":
    main(draw)
