"""What a set of finished games amounts to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chancezero.arrays import Metrics, Results
from chancezero.configs.loading import flatten
from chancezero.games import as_variant, engine_game
from chancezero.games.own import is_own
from chancezero.quantiles import Numbers
from chancezero.rules import Variant

_HISTOGRAM_BINS = 32


def summarise(
    game: str | Variant, results: Results, milestones: Sequence[str] | None = None
) -> dict[str, Any]:
    """JSON values. `moves` is the total, and `stderr` is None for a single game. Given the names of
    the game's `milestones`, it needs none of the game's code."""
    names = engine_game(game).milestone_names if milestones is None else milestones
    scores = results["score"]
    rates = {
        name: float(np.mean(results["milestones"] >> bit & 1)) for bit, name in enumerate(names)
    }
    summary = {
        "games": len(scores),
        **mean_and_error(scores),
        "median": float(np.median(scores)),
        "min": float(scores.min()),
        "max": float(scores.max()),
        "moves": int(results["moves"].sum()),
        rates_key(game): rates,
    }
    if isinstance(game, Variant) and game.rules.win_tile:
        summary["win_rate"] = rates[str(game.rules.win_tile)]
    columns = results.dtype.names or ()
    if "evaluations" in columns:
        summary["evaluations_per_move"] = int(results["evaluations"].sum()) / summary["moves"]
    if "luck" in columns:
        summary["luck_adjusted"] = mean_and_error(scores - results["luck"])
    if "regret" in columns:
        summary["regret"] = regret_summary(results)
    if "rank" in columns and len(ranks := results["rank"][~np.isnan(results["rank"])]):
        summary["calibration"] = _calibration(ranks)
    return summary


def mean_and_error(values: Numbers) -> dict[str, Any]:
    error = float(values.std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else None
    return {"mean": float(values.mean()), "stderr": error}


def regret_summary(results: Results) -> dict[str, Any]:
    """JSON values, from results that have `regret_columns`. A share of nothing is None."""
    regret, perfect = mean_and_error(results["regret"]), float(results["perfect"][0])
    choices = int(results["choices"].sum())
    return {
        **regret,
        "optimal_moves": int(results["optimal_moves"].sum()) / choices if choices else None,
        "perfect_score": perfect,
        "share_of_perfect": 1 - regret["mean"] / perfect if perfect else None,
    }


def _calibration(ranks: Numbers) -> dict[str, float]:
    """The share of games that ended below each predicted decile, and the worst gap."""
    shares = {f"below_{10 * decile}": float(np.mean(ranks < decile)) for decile in range(1, 10)}
    gaps = np.abs(np.array([*shares.values()]) - np.arange(1, 10) / 10)
    return {**shares, "worst_gap": float(gaps.max())}


def milestone_kind(game: str | Variant) -> str:
    """Such as "tile". It runs no code of a user's game."""
    return "milestone" if is_own(as_variant(game).name) else engine_game(game).milestone_kind


def rates_key(game: str | Variant) -> str:
    """The summary's key for the share of games that reached each milestone: `tile_rates`."""
    return f"{milestone_kind(game)}_rates"


def score_metrics(game: str | Variant, results: Results) -> Metrics:
    """The summary as flat keys, with a histogram of the scores."""
    summary = flatten(summarise(game, results))
    summary.pop("evaluations_per_move", None)  # a table's training does not count them
    counts, edges = np.histogram(results["score"], _HISTOGRAM_BINS)
    return {
        **{key.replace(".", "/"): value for key, value in summary.items()},
        "scores": {"counts": counts.tolist(), "edges": edges.tolist()},
    }
