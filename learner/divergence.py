"""Noticing a net whose values are finite, but all equal or far beyond what its games score."""

from collections import deque
from statistics import median

import numpy as np
from numpy.typing import ArrayLike

from chancezero.errors import diverged
from chancezero.pending import Deadline

# The points to come are a difference of two scores, so at most twice the largest.
_MARGIN = 10
_REPORTS = 9  # of the learner, whose median counts, so that a spike may pass
_DEAD_REPORTS = 3  # in a row
_DOUBT_SECONDS = 30
_FEWEST_GAMES = 1000  # with fewer, the large scores may all be still to come
_RECENT_GAMES = 50_000  # a score is remembered for one to two times as many


class DivergenceCheck:
    def __init__(self, value_scale: float) -> None:
        self._floor = value_scale  # an untrained net expects about this much
        self._values: deque[float] = deque(maxlen=_REPORTS)
        self._games = self._dead_reports = 0
        self._largest = self._largest_before = 0.0
        self._absurd, self._doubt = False, Deadline(0)

    @property
    def in_doubt(self) -> bool:
        """Whether the latest sign of either kind was bad, so that a checkpoint should wait."""
        return bool((self._dead_reports or self._absurd) and self._doubt.remaining)

    def add_scores(self, ended: ArrayLike, in_flight: ArrayLike) -> None:
        """Games in flight count too, since the best ones end last."""
        before, self._games = self._games, self._games + np.size(ended)
        if self._games // _RECENT_GAMES > before // _RECENT_GAMES:
            self._largest, self._largest_before = 0.0, self._largest
        sizes = (float(np.abs(each).max(initial=0)) for each in (ended, in_flight))
        self._largest = max(self._largest, *sizes)

    def add_spread(self, spread: float) -> None:
        """Of the net's values of different positions. There is none once too large a step has
        switched off all the units of a layer, and no gradient can reach them again."""
        self._dead_reports = 0 if spread else self._dead_reports + 1
        if self._dead_reports == 1:
            self._doubt = Deadline(_DOUBT_SECONDS)
        if self._dead_reports == _DEAD_REPORTS:
            raise diverged("the net gives every position the same value")

    def add_value(self, value: float) -> None:
        """The mean of what the net expects, in points. Raises RunError once that is absurd."""
        self._values.append(abs(value))
        if self._games < _FEWEST_GAMES or len(self._values) < _REPORTS:
            return
        largest, expected = max(self._largest, self._largest_before), median(self._values)
        limit, was_absurd = _MARGIN * max(largest, self._floor), self._absurd
        self._absurd = abs(value) > limit
        if self._absurd and not was_absurd:
            self._doubt = Deadline(_DOUBT_SECONDS)
        if expected > limit:
            raise diverged(
                f"the net expects about {expected:,.0f} points, but no recent game has won or "
                f"lost more than {largest:,.0f}"
            )
