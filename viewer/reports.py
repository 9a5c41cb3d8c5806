"""A hint and a review, in words and as JSON."""

from collections.abc import Sequence
from typing import Any

from chancezero.quantiles import quantile_at
from chancezero.records import Action
from chancezero.viewer.advice import LIKELY, Advice, Adviser
from chancezero.viewer.live_game import format_score
from chancezero.viewer.review import Review

_MOVES_IN_BRIEF = 4
_LABEL_WIDTH = 10


def format_value(value: float, beside: float | None = None) -> str:
    """To the same decimals as the largest value that it stands `beside`."""
    size = abs(value if beside is None else beside)
    return f"{value:z,.{0 if size >= 1000 else 1 if size >= 20 else 2 if size > 1 else 4}f}"


def likely_range(advice: Advice, move: Action, score: float) -> dict[str, float]:
    """Of the final score, given the points made so far."""
    quantiles = advice.quantiles[move]
    return {name: score + float(quantile_at(quantiles, level)) for name, level in LIKELY.items()}


def format_cost(cost: float, beside: float) -> str:
    """Of a mistake, and so never as 0."""
    text = format_value(cost, beside)
    return text if text.strip("0.") else f"<{text[:-1]}1"


def hint_json(advice: Advice, adviser: Adviser, position: str, score: float) -> dict[str, Any]:
    content: dict[str, Any] = {
        "game": adviser.variant.name,
        "position": position,
        "agent": advice.by,
        "best": advice.best,
        "values": advice.values,
        "points": advice.points,
    }
    if advice.parts:
        content["parts"] = advice.parts
    if advice.quantiles:
        content["final_score"] = {move: likely_range(advice, move, score) for move in advice.values}
    if advice.chances:
        content["chances"] = {
            move: {f"{score + points:g}": chance for points, chance in chances.items()}
            for move, chances in advice.chances.items()
        }
    return content


def hint_text(advice: Advice, adviser: Adviser, score: float | None) -> list[str]:
    """`score` is the points made so far, if they are known."""
    best, parts = advice.values[advice.best], next(iter(advice.parts.values()), {})
    heading = ["move", *(parts or ["points to come" if advice.points else "value", "behind"])]
    if advice.quantiles:
        heading.append(f"{'to come' if score is None else 'final score'}, 8 times in 10")
    rows = [heading]
    for move, value in advice.values.items():
        gap = "" if move == advice.best else format_value(best - value, best)
        cells = [*(f"{each:.2f}" for each in advice.parts[move].values())] if parts else []
        rows.append([str(move), *(cells or [format_value(value, best), gap])])
        if advice.quantiles:
            rows[-1].append(_range_text(advice, move, score or 0))
    depth = f", {advice.depth} moves deep" if advice.depth > 1 and not advice.samples else ""
    depth = ", solved exactly" if advice.chances else depth
    lines = [f"Best move: {advice.best}", "", *_table(rows), "", f"By {advice.by}{depth}."]
    if advice.points and adviser.agent.model.traits.bootstrapped and not advice.chances:
        lines.append("The points are those that its model goes on to score without a search.")
    return lines if advice.points else [*lines, _only_ranks(adviser)]


def brief_hint(advice: Advice, score: float) -> str:
    """On one line."""
    moves = list(advice.values.items())[:_MOVES_IN_BRIEF]
    made, label = (score, "Final score") if advice.points else (0, "Only a ranking")
    if advice.quantiles and not advice.chances:
        return (
            f"Hint: {advice.best}. Final score about {_about(score + moves[0][1])}, "
            f"and {_range_text(advice, advice.best, score)} in 8 games of 10."
        )
    label = "Exact mean final score" if advice.chances else label
    values = ", ".join(f"{format_value(made + value)} for {move}" for move, value in moves)
    return f"Hint: {advice.best}. {label}: {values}"


def review_text(review: Review, adviser: Adviser, count: int) -> list[str]:
    record, moves = review.record, len(review.moves)
    fields = {
        "game": f"{record.variant.name}, {moves:,} move{'s' * (moves != 1)}"
        + ("" if record.finished else ", unfinished"),
        "player": record.agent,
        "reviewer": adviser.name,
    }
    if review.expected is not None and review.luck is not None and review.skill is not None:
        size = max(abs(review.expected), abs(review.score), min(20, adviser.game.value_scale))
        expected, cost, luck, skill = (
            format_value(each, size)
            for each in (review.expected, review.cost, review.luck, review.skill)
        )
        if not record.finished:
            expected += " by now,"
        fields |= {
            "expected": f"{expected} with average draws and no mistakes",
            "cost": f"{cost} lost by mistakes",
            "skill": f"{skill} with average draws: the expected score less the cost",
            "luck": f"{'' if luck.startswith('-') else '+'}{luck} from the draws",
        }
    fields["score"] = format_score(review.score)
    if review.to_come:
        fields["score"] += f", and about {_about(review.to_come)} to come"
    mistakes = review.mistakes()
    if moves:
        share = 100 * (moves - len(mistakes)) // moves
        fields["best"] = f"{moves - len(mistakes):,} of the moves ({share}%)"
    lines = [name.ljust(_LABEL_WIDTH) + text for name, text in fields.items() if text]
    if listed := mistakes[:count]:
        most = max(listed[0].cost, 2 if review.points else 0)
        rows = [
            [f"{move.number:,}", str(move.played), str(move.best), format_cost(move.cost, most)]
            for move in listed
        ]
        table = _table([["move", "played", "better", "cost"], *rows])
        positions = ["position", *(record.position(move.number - 1) for move in listed)]
        lines += ["", *map("{}   {}".format, table, positions)]
    if not review.points:
        advice = "For skill and luck, add --model with one that counts points."
        lines += ["", _only_ranks(adviser), advice]
    return lines


def _only_ranks(adviser: Adviser) -> str:
    traits = adviser.agent.model.traits
    name = "measure=tiles" if traits.points else traits.name.capitalize()
    return f"{name} only ranks moves: its values are not points."


def _range_text(advice: Advice, move: Action, score: float) -> str:
    likely = likely_range(advice, move, score)
    return f"{_about(likely['low'])} to {_about(likely['high'])}"


def _about(points: float) -> str:
    return f"{points:z,.0f}" if abs(points) >= 10 else f"{round(points, 2):z.2g}"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.rjust, row, widths)).rstrip() for row in rows]
