"""One evaluation's games, spread over Ray tasks."""

import time
from collections.abc import Callable
from functools import partial

from chancezero.agents import Agent
from chancezero.evaluation.backlog import Backlog, least_games
from chancezero.evaluation.play import Scores, play
from chancezero.exact.model import ExactModel
from chancezero.launch.evaluating.task_pool import Job, TaskPool
from chancezero.launch.signals import StopRequest
from chancezero.rules import Variant


class Evaluation:
    """Starts at once. `workers` tasks play at a time, on a core each or on a GPU each. None is as
    many as the cluster has, with the nodes that join later.

    A caller that polls seldom asks for `one_round` of tasks, in place of many short ones. Their
    workers are kept for its next evaluation.
    """

    def __init__(
        self,
        game: str | Variant,
        agent: Agent,
        seed: int,
        games: int,
        workers: int | None,
        *,
        gpu: bool = False,
        with_luck: bool = False,
        regret: ExactModel | None = None,
        one_round: bool = False,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.games = games
        self.workers = workers  # may be changed while it plays
        player = partial(play, game, agent, seed, gpu=gpu, with_luck=with_luck, regret=regret)
        backlog = Backlog([range(games)], games if one_round else least_games(agent, gpu=gpu))
        self._job = Job(lambda: player, backlog, gpu)
        self._pool = TaskPool([self._job], workers, workers, say, keep_workers=one_round)
        self._parts: list[Scores] = []

    @property
    def played(self) -> int:
        return self._job.backlog.played

    def poll(self, seconds: float = 0) -> Scores | None:
        """The scores once all games are played. Waits at most this long."""
        self._pool.limits[self._job.gpu] = self.workers
        self._parts += [scores for _, scores in self._pool.poll(seconds)]
        if self._job.error:
            raise self._job.error
        return Scores.joined(self._parts) if self.played == self.games else None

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
        self._pool.cancel()
