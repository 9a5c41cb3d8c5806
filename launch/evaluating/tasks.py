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
        self._parts += [scores for _, scores in self._pool.poll(seconds)]
        if self._job.error:
            raise self._job.error
        return Scores.joined(self._parts) if self.played == self.games else None

    def finish(self, stop: StopRequest, show: Callable[[float, str], None]) -> Scores | None:
        """Waits for the scores, showing progress. None if asked to stop first."""
        start = time.monotonic()
        for arrived in self._pool.follow(stop):
            self._parts += [scores for _, scores in arrived]
            text = f"{self.played:,} of {self.games:,} games, {time.monotonic() - start:.0f} s"
            show(self.played / self.games, text)
        return self.poll()

    def cancel(self) -> None:
        self._pool.cancel()
