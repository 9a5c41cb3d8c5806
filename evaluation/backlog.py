"""The games that one agent has still to play, cut into tasks of a good size."""

import math
from collections import deque
from collections.abc import Iterable

from chancezero.agents import Agent
from chancezero.loaded import games_to_fill

_TASK_SECONDS = 1.0  # long against Ray's cost, and short as a step of the progress bar
_GROWTH = 8  # a task has at most this many times the games played so far
_MOST_GAMES_PER_TASK = 100_000


class Backlog:
    """Tasks start small, grow to about a second, and shrink again towards the end, so that no core
    waits long for another. None has fewer than `least` games, unless the workers would go short."""

    def __init__(self, missing: Iterable[range], least: int = 1) -> None:
        self._missing = deque(filter(None, missing))
        self._least = least
        self.games = self.left = sum(map(len, self._missing))  # `left` are not handed out yet
        self.played = 0
        self.seconds = 0.0  # that the workers took for those

    def take(self, workers: int, *, last: bool = True) -> range:
        """The games of the next task. Unless this is the `last` work there is, nothing shrinks."""
        size = task_size(self.left, workers if last else 0, self.played, self.seconds)
        least = min(self._least, math.ceil(self.games / workers))
        size = min(max(size, least), _MOST_GAMES_PER_TASK)
        stretch = self._missing.popleft()
        if len(stretch) > size:
            self._missing.appendleft(stretch[size:])
        self.left -= len(stretch[:size])
        return stretch[:size]

    def note(self, games: int, seconds: float) -> None:
        self.played += games
        self.seconds += seconds

    def drop(self) -> None:
        self._missing.clear()
        self.left = 0


def least_games(agent: Agent, *, gpu: bool) -> int:
    """What a task needs to fill the batches of its model."""
    for_model = games_to_fill(agent.model, gpu=gpu) if agent.search.batches_games else 1
    return max(for_model, agent.search.least_games)


def task_size(left: int, workers: int, played: int, seconds: float) -> int:
    """The games of the next task, given that `played` took `seconds` of the workers' time.
    `workers` must finish together."""
    by_pace = int(_TASK_SECONDS * played / seconds) if seconds else 0
    return max(1, min(by_pace, _GROWTH * played, math.ceil(left / max(1, 2 * workers))))
