"""How far a run is towards its stop."""

from chancezero.configs.schema import StopConfig
from chancezero.learner.checkpoints import Totals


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
    """Comes due at each multiple of `length`, in seconds of training time or in games."""

    def __init__(self, length: float, now: float) -> None:
        self._length = length
        self._passed = now // length

    def due(self, now: float) -> bool:
        before, self._passed = self._passed, now // self._length
        return self._passed > before
