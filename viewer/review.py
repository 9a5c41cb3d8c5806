"""Going through a record with an agent: what each move cost, and what each draw brought.

    expected - cost + luck = score, and skill = expected - cost

Luck averages to 0 whatever the reviewer. So where a reviewer's forecast errs, it is `expected` that
takes the correction, and with true values that is the forecast itself.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from chancezero.arrays import States
from chancezero.errors import UsageError
from chancezero.evaluation.hindsight import draw_luck_by, state_values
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
    to_come: float | None  # the value of the draw that came


@dataclass(frozen=True)
class Review:
    """Of the record's first moves or all of them. Fewer are reviewed as an unfinished game."""

    record: Record
    points: bool  # whether values and costs are points; otherwise they only rank
    moves: list[MoveReview]

    @property
    def score(self) -> float:
        return self.record.scores[len(self.moves)]

    @property
    def forecast(self) -> float | None:
        """The final score that the reviewer saw coming in the first position."""
        return self.moves[0].score + self.moves[0].value if self.points and self.moves else None

    @property
    def to_come(self) -> float | None:
        """After the last move; 0 once the game is over."""
        return self.moves[-1].to_come if self.moves else None

    @property
    def expected(self) -> float | None:
        """The score of a player with average draws and no mistakes."""
        return None if (skill := self.skill) is None else skill + self.cost

    @property
    def cost(self) -> float:
        return sum(move.cost for move in self.moves)

    @property
    def luck(self) -> float | None:
        """A draw bears on the final score. An unfinished game has had only a share of that."""
        if not self.points:
            return None
        share = self.score / (self.score + self.to_come) if self.to_come else 1
        return share * sum(move.luck or 0.0 for move in self.moves) + 0.0  # never -0.0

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
            "forecast": self.forecast,
            "to_come": self.to_come,
            "best_moves": len(self.moves) - len(self.mistakes()),
            "mistakes": [
                {**asdict(move), "position": self.record.position(move.number - 1)}
                for move in self.mistakes(count)
            ],
        }


def review(
    record: Record,
    adviser: Adviser,
    patience: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> Review:
    """`progress` hears the share that is done."""
    count, moves = len(record.actions), []
    step = count // _STEPS + 1
    for first in range(0, count, step):
        moves += review_moves(record, adviser, range(first, min(first + step, count)), patience)
        if progress:
            progress(len(moves) / count)
    return Review(record, adviser.points, moves)


def review_moves(
    record: Record, adviser: Adviser, part: range, patience: float | None = None
) -> list[MoveReview]:
    """Of some of the moves, counted from 0. Each depends on nothing but the record and the agent,
    so any stretches together are exactly the whole. A search of more than `patience` seconds is an
    error, and never a weaker answer."""
    if getattr(adviser.agent.search, "time_ms", None) is not None:
        raise UsageError("time_ms would make each review differ. Use leaves= or depth= instead.")
    if not part:
        return []
    if patience is not None and len(part) > 1:  # to give up at the first such move
        singles = (range(index, index + 1) for index in part)
        return [review_moves(record, adviser, each, patience)[0] for each in singles]
    states, scores = [record.states[i] for i in part], [record.scores[i] for i in part]
    analyses = adviser.analyse(states, scores, seconds=patience, opening=record.states[0])
    if analyses.cut_short.any():
        raise UsageError(
            f"{adviser.name} needs over {patience:g} s for move {part[0] + 1}. "
            "Choose a quicker agent, or save the game and run `chancezero review`."
        )
    draws = _draws(record, adviser, part) if adviser.points else [(None, None)] * len(part)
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
            MoveReview(index + 1, names[played], names[best], scores[row], value, cost, *draws[row])
        )
    return reviews


def _draws(record: Record, adviser: Adviser, part: range) -> list[tuple[Any, Any]]:
    """Each one's luck, and the points to come after it."""
    before = batch_of([record.states[index] for index in part])
    after = batch_of([record.states[index + 1] for index in part])
    actions = np.array([record.actions[index] for index in part], np.uint8)

    def value(states: States) -> Numbers:
        if adviser.agent.model.traits.builtin != "score":
            return state_values(adviser.game, adviser.model, states)
        # `score` sees nothing of what is to come, so the search has to value each draw.
        found = adviser.analyse([each.tobytes() for each in states], [0] * len(states))
        return np.where(found.action < 0, 0, found.q[np.arange(len(states)), found.action])

    lucks = draw_luck_by(adviser.game, value, before, actions, after)
    return list(zip(lucks.tolist(), value(after).clip(0).tolist(), strict=True))
