"""An agent's advice and reviews as the page shows them: in final scores, where it counts points."""

from __future__ import annotations

from math import ceil, floor

import numpy as np

from chancezero.games.boards import Json
from chancezero.pretrained import same_play
from chancezero.quantiles import Numbers, chance_of_at_least, levels, quantile_at
from chancezero.viewer.advice import LIKELY, Advice, Adviser
from chancezero.viewer.review import Review

_BINS = 24
_SAMPLE_QUANTILES = 100
_MISTAKES = 6


def advice_json(adviser: Adviser, advice: Advice, score: float) -> Json:
    offset, best = score if advice.points else 0.0, advice.values[advice.best]
    moves: list[Json] = [
        {"move": move, "value": offset + value, "gap": value - best}
        for move, value in advice.values.items()
    ]
    edges = None
    if (quantiles := _quantiles(advice)) is not None:
        edges, spreads = _histograms(quantiles + score)
        moves = [{**move, "spread": each} for move, each in zip(moves, spreads, strict=True)]
    return {
        "best": advice.best,
        "by": advice.by,
        "cut_short": advice.cut_short,
        "points": advice.points,
        "expected": score + best if _predicts(adviser) else None,
        "meaning": "the exact mean of the final score" if advice.chances else _meaning(adviser),
        "moves": moves,
        "edges": edges,
        "sampled": bool(advice.samples),
    }


def review_json(adviser: Adviser, review: Review) -> Json:
    """Its lists go by frame: entry `i` is about the position after `i` moves."""
    values = [move.value + (move.score if review.points else 0) for move in review.moves]
    done = len(review.moves) == len(review.record.actions)
    settled = not values or (review.points and done and review.record.finished)
    values.append(review.score if settled else values[-1])
    return {
        "done": done,
        "player": review.record.agent,
        "points": review.points,
        "meaning": _meaning(adviser),
        "values": values,
        "best": [move.best for move in review.moves],
        "costs": [move.cost for move in review.moves],
        "agreed": len(review.moves) - len(review.mistakes()),
        "cost": review.cost,
        "luck": review.luck,
        "skill": review.skill,
        "mistakes": [
            {"index": move.number - 1, "cost": move.cost} for move in review.mistakes(_MISTAKES)
        ],
    }


def _predicts(adviser: Adviser) -> bool:
    """Whether its values reach to the end of the game, as it would play it."""
    return adviser.points and not adviser.agent.model.traits.myopic


def _meaning(adviser: Adviser) -> str:
    model = adviser.agent.model
    if model.description() and not same_play(model.rules, adviser.variant.rules):
        return "the expected final score, by a model that was trained under other rules"
    if _predicts(adviser):
        return "the expected final score"
    if adviser.points:
        return "the score plus the points that the search sees"
    return "only a ranking, and counts no points"


def _quantiles(advice: Advice) -> Numbers | None:
    """[moves, quantiles] of the points to come, if the agent says."""
    if advice.quantiles:
        return np.array(list(advice.quantiles.values()), float)
    if advice.samples and advice.points:
        samples = np.array(list(advice.samples.values()), float)
        return np.asarray(np.quantile(samples, levels(_SAMPLE_QUANTILES), axis=1)).T
    return None


def _histograms(finals: Numbers) -> tuple[list[float], list[Json]]:
    """The bins' edges, which all moves share and which lie between whole scores, and each move's
    share in each bin."""
    least = floor(finals.min())
    width = max(1, ceil((finals.max() - least) / _BINS))
    edges = least - 0.5 + width * np.arange(-1.0, _BINS + 2)
    above = chance_of_at_least(finals[:, None], edges)
    above[:, 0], above[:, -1] = 1, 0  # the outer bins take the tails
    shares = (-np.diff(above)).round(5).tolist()
    marks = {name: quantile_at(finals, level).tolist() for name, level in LIKELY.items()}
    return edges.tolist(), [
        {"shares": row, **{name: values[at] for name, values in marks.items()}}
        for at, row in enumerate(shares)
    ]
