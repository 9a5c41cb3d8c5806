"""How far a run is towards its stop."""

import math
from dataclasses import dataclass

from chancezero.configs.schema import StopConfig
from chancezero.runs.checkpoints import Totals


@dataclass(frozen=True)
class Allowance:
    """What may still be played. False once either is used up."""

    positions: float = math.inf
    games: float = math.inf

    def __bool__(self) -> bool:
        return self.positions > 0 and self.games > 0

    def __add__(self, other: "Allowance") -> "Allowance":
        return Allowance(self.positions + other.positions, self.games + other.games)

    def __sub__(self, other: "Allowance") -> "Allowance":
        return Allowance(self.positions - other.positions, self.games - other.games)

    def shared_by(self, actors: int) -> "Allowance":
        return Allowance(self.positions / actors, self.games / actors)


PAUSE = Allowance(0, 0)


def progress(stop: StopConfig, totals: Totals) -> float:
    """From 0 to 1, by the limit that is nearest. A run with no limit stays at 0."""
    limits = (
        (totals.seconds / 60, stop.minutes),
        (totals.games, stop.games),
        (totals.positions, stop.positions),
    )
    return min(1.0, max((done / limit for done, limit in limits if limit), default=0.0))


def seconds_left(stop: StopConfig, totals: Totals) -> float | None:
    """At the run's pace so far. None while there is nothing to go by."""
    estimates = [stop.minutes * 60 - totals.seconds] if stop.minutes else []
    for done, limit in ((totals.games, stop.games), (totals.positions, stop.positions)):
        if limit and done:
            estimates.append(totals.seconds * (limit / done - 1))
    return max(0.0, min(estimates)) if estimates else None


class Period:
    """Comes due at each multiple of `length`: of seconds, games or positions. None is never."""

    def __init__(self, length: float | None, now: float) -> None:
        self._length = length or math.inf
        self.end = self._end_after(now)

    def due(self, now: float) -> bool:
        before, self.end = self.end, self._end_after(now)
        return self.end > before

    def _end_after(self, now: float) -> float:
        return (now // self._length + 1) * self._length
