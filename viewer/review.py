"""Going through a record with an agent: what each move cost, and what each draw brought.

    expected - cost + luck = score, and skill = expected - cost

A draw's luck averages to 0 whatever the reviewer. So where a reviewer's forecast errs, it is
`expected` that takes the correction, and with true values that is the forecast itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from chancezero.arrays import States
from chancezero.errors import UsageError
from chancezero.evaluation.luck import best_values, draw_luck
from chancezero.games import all_actions
from chancezero.quantiles import Numbers
from chancezero.records import Action, Record
from chancezero.searches.analysis import batch_of
from chancezero.viewer.advice import Adviser, least_points

_STEPS = 100  # of the progress, at most
_ROUNDING = 1e-6  # of a value; mirror-image moves differ by this much in float32
_BLOCK = 32  # moves that share one estimate of the model's noise
_MEDIAN_TO_ERROR = 1.4826 * 2**0.5  # to a normal's deviation, then to that of a difference of two


@dataclass(frozen=True)
class MoveReview:
    number: int  # from 1
    played: Action
    best: Action  # the one played, if none is better
    score: float  # before the move
    value: float  # of the best move
    cost: float  # how much less the move played is worth, beyond the reviewer's own error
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
        """A draw bears on the final score. An unfinished game has had only a share of that, and a
        weak player may waste what it offered, so luck is never more than the points made, in a game
        that cannot lose any."""
        if not self.points:
            return None
        share = abs(self.score) / (abs(self.score) + abs(self.to_come)) if self.to_come else 1
        offered = share * sum(move.luck or 0.0 for move in self.moves)
        return min(offered, self.score - least_points(self.record.variant)) + 0.0  # never -0.0

    @property
    def skill(self) -> float | None:
        """The score with average draws."""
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
    record: Record, adviser: Adviser, track: Callable[[range], Iterable[int]] = iter
) -> Review:
    """`track` can show the progress, as it hands on the stretches."""
    every, moves = range(len(record.actions)), []
    step = len(every) // _STEPS + 1
    for first in track(every[::step]):
        moves += review_moves(record, adviser, every[first : first + step])
    return Review(record, adviser.points, moves)


def review_moves(
    record: Record, adviser: Adviser, part: range, patience: float | None = None
) -> list[MoveReview]:
    """Of some of the moves, counted from 0. Each depends on nothing but the record and the agent,
    so any stretches together are exactly the whole. Searching for over `patience` seconds is an
    error, and never a weaker answer."""
    if getattr(adviser.agent.search, "time_ms", None) is not None:
        raise UsageError("time_ms would make each review differ. Use leaves= or depth= instead.")
    if not part:
        return []
    stretch = slice(part.start, part.stop)
    states, scores = record.states[stretch], record.scores[stretch]
    analyses = adviser.analyse(states, scores, seconds=patience, opening=record.states[0])
    if analyses.cut_short.any():
        raise UsageError(
            f"{adviser.name} needs over {patience:g} s for move {part.start + 1}. "
            "Choose a quicker agent, or save the game and run `chancezero review`."
        )
    names, reviews = all_actions(adviser.game), []
    size = 1 if _is_blind(adviser) else _BLOCK
    draws: dict[int, tuple[float, float, float]] = {}
    for first in range(part.start // size * size, part.stop, size) if adviser.points else ():
        block = record.states[first : first + size + 1], record.actions[first : first + size]
        draws.update(enumerate(_draws(adviser, *block, first), first))
    for row, index in enumerate(part):
        luck, to_come, error = draws.get(index, (None, None, 0.0))
        played, best = record.actions[index], int(analyses.action[row])
        value = float(analyses.q[row, best])
        if (samples := analyses.samples[row]).size:
            error = float(np.sqrt(samples[[best, played]].var(1).sum() / samples.shape[1]))
        gaps = analyses.values[row, best] - analyses.values[row, played]
        if not adviser.solved(analyses)[row]:
            gaps[0] -= np.clip(gaps[0], -error, error)
        deciding = gaps[np.abs(gaps) > _ROUNDING * np.abs(analyses.values[row, best])]
        if analyses.best[row, played] or not len(deciding) or deciding[0] < 0:
            best = played
        cost = 0.0 if best == played else max(0.0, float(gaps[0]))
        score = record.scores[index]
        reviews.append(
            MoveReview(index + 1, names[played], names[best], score, value, cost, luck, to_come)
        )
    return reviews


def _is_blind(adviser: Adviser) -> bool:
    """`score` sees nothing of what is to come, so the search has to value each draw."""
    return adviser.agent.model.traits.myopic


@lru_cache(maxsize=2)  # the next stretch may begin in the same block
def _draws(
    adviser: Adviser, packed: tuple[bytes, ...], moves: tuple[int, ...], first: int
) -> list[tuple[float, float, float]]:
    """For each move of a block: its draw's luck, the points to come after it, and the standard
    error of a gap between two moves' values.

    The largest of several noisy values is too high, and over thousands of moves that adds up to
    more than a search gains. True values equal the mean of those one draw later, so how far the
    model's miss that measures their noise.
    """
    game, blind = adviser.game, _is_blind(adviser)
    search = adviser.agent.search if blind else adviser.agent.search.endgame_only()

    def q(states: States) -> Numbers:
        if search is None:
            return adviser.model.values(states)
        return search.analyse(game, adviser.model, states).q

    states, actions = batch_of(packed), np.array(moves, np.uint8)
    lucks = draw_luck(game, q, states[:-1], actions, states[1:], range(first, first + len(moves)))
    values = best_values(game, q, states[1:])
    error = 0.0
    if not blind:
        later = values - lucks + [reward for _, reward in map(game.apply, packed, moves)]
        misses = np.abs(later - q(states[:-1])[np.arange(len(actions)), actions])
        error = _MEDIAN_TO_ERROR * float(np.median(misses))
    return list(
        zip(lucks.tolist(), values.clip(least_points(adviser.variant)).tolist(), repeat(error))
    )
