"""One evaluation's games, spread over Ray tasks."""

import math
import time
from collections.abc import Callable
from typing import Any

import ray

from chancezero.agents import Agent
from chancezero.evaluation.play import Scores, play
from chancezero.launch.remote import Call
from chancezero.launch.signals import StopRequest
from chancezero.loaded import games_to_fill
from chancezero.rules import Variant

_TASK_SECONDS = 1.0  # long against Ray's cost, and short as a step of the progress bar
_GROWTH = 8  # a task has at most this many times the games played so far
_MOST_GAMES_PER_TASK = 100_000
_RETRIES = 5  # of a task whose worker dies


class Evaluation:
    """Starts at once. `workers` tasks play at a time, on a core each or on a GPU each.

    Tasks start small, grow to about a second, and shrink again towards the end, so that no core
    waits long for another. A caller that polls seldom asks for `one_round` of tasks instead.
    """

    def __init__(
        self,
        game: str | Variant,
        agent: Agent,
        seed: int,
        games: int,
        workers: int,
        *,
        gpu: bool = False,
        with_luck: bool = False,
        one_round: bool = False,
    ) -> None:
        self.games = games
        self.played = 0
        self.workers = workers
        share = math.ceil(games / workers)
        to_fill = games_to_fill(agent.model, gpu=gpu) if agent.search.batches_games else 1
        self._least = share if one_round else min(share, to_fill)
        self._next_game = 0
        self._running: list[Any] = []
        self._parts: list[Scores] = []
        self._seconds = 0.0
        # Without max_calls, Ray would end a GPU task's process, and its CUDA context, each time.
        remote = ray.remote(num_cpus=1, num_gpus=int(gpu), max_calls=0, max_retries=_RETRIES)
        self._task: Any = remote(_timed_play)
        self._arguments = (game, ray.put(agent), seed)
        self._options = {"gpu": gpu, "with_luck": with_luck}
        self._fill()

    def poll(self, seconds: float = 0) -> Scores | None:
        """The scores once all games are played. Waits at most this long."""
        if self._running:
            done, self._running = ray.wait(self._running, timeout=seconds)
            for reference in done:
                scores, task_seconds = Call(reference, "an evaluation task").wait()
                self._parts.append(scores)
                self.played += len(scores.results)
                self._seconds += task_seconds
            self._fill()
        return None if self._running else Scores.joined(self._parts)

    def finish(self, stop: StopRequest, show: Callable[[float, str], None]) -> Scores | None:
        """Waits for the scores, showing progress. None if asked to stop first."""
        start = time.monotonic()
        while not stop:
            if (scores := self.poll(0.2)) is not None:
                return scores
            elapsed = time.monotonic() - start
            show(
                self.played / self.games,
                f"{self.played:,} of {self.games:,} games, {elapsed:.0f} s",
            )
        self.cancel()
        return None

    def cancel(self) -> None:
        while self._running:
            ray.cancel(self._running.pop(), force=True)

    def _fill(self) -> None:
        while len(self._running) < self.workers and (left := self.games - self._next_game):
            size = min(
                left, max(self._least, task_size(left, self.workers, self.played, self._seconds))
            )
            indices = range(self._next_game, self._next_game + min(size, _MOST_GAMES_PER_TASK))
            self._running.append(self._task.remote(*self._arguments, indices, **self._options))
            self._next_game = indices.stop


def task_size(left: int, workers: int, played: int, seconds: float) -> int:
    """The games of the next task, given that `played` took `seconds` of the workers' time."""
    by_pace = int(_TASK_SECONDS * played / seconds) if seconds else 0
    return max(1, min(by_pace, _GROWTH * played, math.ceil(left / (2 * workers))))


def _timed_play(*arguments: Any, **options: Any) -> tuple[Scores, float]:
    start = time.perf_counter()
    return play(*arguments, **options), time.perf_counter() - start
