"""An evaluation's results as text."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any

from chancezero.agents import agent_name, search_type
from chancezero.arrays import Results
from chancezero.configs.loading import as_overrides, flatten, spell, split_override
from chancezero.evaluation.luck import calibration_moves
from chancezero.evaluation.statistics import rates_key, summarise
from chancezero.games import engine_game
from chancezero.rules import Variant
from chancezero.searches.base import Search

_LABEL_WIDTH = 13
_TEXT_WIDTH = 80


def brief_summary(game: str | Variant, results: Results) -> str:
    summary = summarise(game, results)
    rates = summary[rates_key(game)]
    notes = [f"{name} in {rate:.0%}" for name, rate in _telling(rates)[-3:] if _is_ladder(rates)]
    if "calibration" in summary:
        notes.append(f"deciles off by {summary['calibration']['worst_gap']:.1%} at most")
    return _mean(summary) + (f" ({', '.join(notes)})" if notes else "")


def typed_lists(settings: Sequence[str], variant: Variant, search: Search) -> list[str]:
    """Each as it was understood, since commas and spaces can be meant in several ways."""
    values = flatten({"rules": asdict(variant.rules), **search.option_values()})
    keys = dict.fromkeys(split_override(each)[0] for each in settings)
    return [f"{k} is {spell(values[k])}." for k in keys if isinstance(values.get(k), list)]


def agent_in(summary: dict[str, Any]) -> str:
    """The name of the one that an evaluation played."""
    return agent_name(search_type(summary["agent"])(**summary["options"]), summary["model"])


def full_summary(summary: dict[str, Any]) -> str:
    """Of what `evaluate` returns."""
    game, best = engine_game(summary["game"]), summary["best_game"]
    rules = as_overrides({"rules": summary["rules"]})
    fields = {
        "agent": agent_in(summary),
        "games": ", ".join(
            [f"{summary['games']:,} of {game.name}", *rules, f"seed {summary['seed']}"]
        ),
        "mean": _mean(summary) + (" (standard error)" if summary["games"] > 1 else ""),
    }
    if "luck_adjusted" in summary:
        fields["less luck"] = _mean(summary["luck_adjusted"])
    if "regret" in summary:
        fields |= _regret_fields(summary["regret"])
    fields |= {
        "median": _points(summary["median"]),
        "range": f"{round(summary['min'], 2):,.12g} to {round(summary['max'], 2):,.12g}",
        "moves": f"{summary['moves']:,} in {summary['seconds']:.1f} s, "
        f"{_duration(summary['seconds_per_move'])} a move",
    }
    if "win_rate" in summary:
        fields["wins"] = f"{summary['win_rate']:.1%}"
    if "calibration" in summary:
        gap, moves = summary["calibration"]["worst_gap"], calibration_moves(game)
        fields["calibration"] = f"after {moves} moves, deciles are off by {gap:.1%} at most"
    for name, rate in _telling(summary[rates_key(game.name)]):
        fields[f"{game.milestone_kind} {name}"] = f"{rate:.1%}"
    score = round(best["score"], 2)
    lines = [f"game {best['index']}: {score:,.12g} points in {best['moves']:,} moves"]
    fields["best"] = "\n".join([*lines, *_board_lines(best["board"])])
    if "actions" in best:
        fields["its moves"] = textwrap.fill(" ".join(map(str, best["actions"])), _TEXT_WIDTH)
    indent = "\n" + " " * _LABEL_WIDTH
    return "\n".join(
        f"{name} ".ljust(_LABEL_WIDTH) + indent.join(text.split("\n"))
        for name, text in fields.items()
    )


def _regret_fields(regret: dict[str, Any]) -> dict[str, str]:
    fields = {"regret": f"{_mean(regret)} points a game"}
    if (share := regret["share_of_perfect"]) is not None:
        fields["regret"] += f", so {share:.2%} of perfect play's {regret['perfect_score']:,.2f}"
    if (optimal := regret["optimal_moves"]) is not None:
        fields["optimal"] = f"{optimal:.2%} of the moves that were not forced"
    return fields


def _board_lines(text: str) -> list[str]:
    """A game's text has "/" between rows, if it is a board at all."""
    if "/" not in text:
        return [text]
    rows = [row.split() for row in text.split("/")]
    width = max((len(cell) for row in rows for cell in row), default=0)
    return [" ".join(cell.rjust(width) for cell in row) for row in rows]


def _points(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.2f}"


def _duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("us", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def _mean(summary: dict[str, Any]) -> str:
    mean, error = summary["mean"], summary["stderr"]
    digits = 0 if abs(mean) >= 1000 else 2
    return _points(mean) + ("" if error is None else f" +/- {error:,.{digits}f}")


def _is_ladder(rates: dict[str, float]) -> bool:
    """Whether each milestone looks like a step past the one before, as tiles are."""
    return next(iter(rates.values()), 0) == 1 and all(a >= b for a, b in pairwise(rates.values()))


def _telling(rates: dict[str, float]) -> list[tuple[str, float]]:
    """Of a ladder, the milestones that some games reached, from the last one that all did."""
    if not _is_ladder(rates):
        return list(rates.items())
    reached = [(name, rate) for name, rate in rates.items() if rate > 0]
    return reached[sum(rate == 1 for _, rate in reached) - 1 :]
