"""Going through a record with an agent: what each move cost, and what each draw brought."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from chancezero.arrays import States
from chancezero.evaluation.hindsight import draw_luck, draw_luck_by
from chancezero.games import all_actions
from chancezero.quantiles import Numbers
from chancezero.records import Action, Record
from chancezero.searches.analysis import batch_of
from chancezero.viewer.advice import Adviser

_STEPS = 100  # of the progress, at most
_ROUNDING = 1e-6  # of a value; mirror-image moves differ by this much in float32


@dataclass(frozen=True)
class MoveReview:
    number: int  # from 1
    played: Action
    best: Action  # the one played, if none is better
    score: float  # before the move
    value: float  # of the best move
    cost: float  # how much less the move played is worth
    luck: float | None  # the value of the draw that came, less the mean of all that could


@dataclass(frozen=True)
class Review:
    record: Record
    points: bool  # whether values and costs are points; otherwise they only rank
    moves: list[MoveReview]

    @property
    def score(self) -> float:
        return self.record.score

    @property
    def expected(self) -> float | None:
        """The score that the reviewer saw coming at the start."""
        return self.moves[0].value if self.points and self.moves else None

    @property
    def cost(self) -> float:
        return sum(move.cost for move in self.moves)

    @property
    def luck(self) -> float | None:
        return sum(move.luck or 0.0 for move in self.moves) if self.points else None

    @property
    def skill(self) -> float | None:
        """Luck averages to 0 whatever the reviewer, so this averages to the player's mean score."""
        return None if (luck := self.luck) is None else self.score - luck

    def mistakes(self, count: int | None = None) -> list[MoveReview]:
        """The dearest first."""
        mistakes = [move for move in self.moves if move.best != move.played]
        return sorted(mistakes, key=lambda move: -move.cost)[:count]

    def to_json(self, count: int | None = None) -> dict[str, Any]:
        """With that many of the mistakes."""
        return {
            "game": self.record.variant.name,
            "player": self.record.agent,
            "score": self.score,
            "moves": len(self.moves),
            "finished": self.record.finished,
            "points": self.points,
            "skill": self.skill,
            "luck": self.luck,
            "expected": self.expected,
            "cost": self.cost,
            "best_moves": len(self.moves) - len(self.mistakes()),
            "mistakes": [
                {**asdict(move), "position": self.record.position(move.number - 1)}
                for move in self.mistakes(count)
            ],
        }


def review(
    record: Record,
    adviser: Adviser,
    seconds: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> Review:
    """`seconds` limits the search of a move, and `progress` hears the share that is done."""
    count, moves = len(record.actions), []
    step = count // _STEPS + 1
    for first in range(0, count, step):
        moves += review_moves(record, adviser, range(first, min(first + step, count)), seconds)
        if progress:
            progress(len(moves) / count)
    return Review(record, adviser.points, moves)


def review_moves(
    record: Record, adviser: Adviser, part: range, seconds: float | None = None
) -> list[MoveReview]:
    """Of some of the moves, counted from 0."""
    if not part:
        return []
    limit = None if seconds is None else seconds * len(part)
    states, scores = [record.states[i] for i in part], [record.scores[i] for i in part]
    analyses = adviser.analyse(states, scores, seconds=limit, opening=record.states[0])
    lucks = _luck(record, adviser, part, limit) if adviser.points else [None] * len(part)
    names, reviews = all_actions(adviser.game), []
    for row, index in enumerate(part):
        played, best = record.actions[index], int(analyses.action[row])
        value = float(analyses.q[row, best])
        gaps = analyses.values[row, best] - analyses.values[row, played]
        deciding = gaps[np.abs(gaps) > _ROUNDING * np.abs(analyses.values[row, best])]
        if analyses.best[row, played] or not len(deciding) or deciding[0] < 0:
            best = played
        cost = max(0.0, float(analyses.q[row, best] - analyses.q[row, played]))
        reviews.append(
            MoveReview(index + 1, names[played], names[best], scores[row], value, cost, lucks[row])
        )
    return reviews


def _luck(record: Record, adviser: Adviser, part: range, seconds: float | None) -> list[Any]:
    before = batch_of([record.states[index] for index in part])
    after = batch_of([record.states[index + 1] for index in part])
    actions = np.array([record.actions[index] for index in part], np.uint8)
    if adviser.agent.model.traits.builtin != "score":
        return list(draw_luck(adviser.game, adviser.model, before, actions, after).tolist())

    # `score` sees nothing of what is to come, so the search has to value each draw.
    def searched(states: States) -> Numbers:
        packed = [each.tobytes() for each in states]
        found = adviser.analyse(packed, [0] * len(states), seconds=seconds)
        return np.where(found.action < 0, 0, found.q[np.arange(len(states)), found.action])

    return list(draw_luck_by(adviser.game, searched, before, actions, after).tolist())
