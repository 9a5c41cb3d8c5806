"""The self-play loop after a warm start: the teacher plays, the net learns from its games, and
self-play's games are set under way."""

from collections.abc import Generator, Iterable
from contextlib import closing
from functools import partial
from math import ceil

import numpy as np

from chancezero.agents import Agent
from chancezero.arrays import Arrays, Metrics, Results, with_prefix
from chancezero.evaluation.backlog import Backlog, least_games
from chancezero.evaluation.play import Scores, play
from chancezero.evaluation.statistics import score_metrics
from chancezero.evaluation.summaries import brief_summary
from chancezero.evaluation.teacher import Teacher, seed_for
from chancezero.evaluation.teacher_games import games_in_progress, play_as_teacher, unplayed
from chancezero.games import engine_game
from chancezero.launch.evaluating.task_pool import Job, Player, TaskPool
from chancezero.launch.training.self_play_trainer import SelfPlayTrainer
from chancezero.learner.algorithm import make_algorithm
from chancezero.planning.placement import LEARNER, SELF_PLAY
from chancezero.replay.teacher_dataset import TeacherDataset
from chancezero.runs.budget import PAUSE, Allowance
from chancezero.runs.checkpoints import PREPARING
from chancezero.searches.runner import Greedy

_MOST_ROWS_A_CALL = 1 << 18
_SPREAD_GAMES = 32

_Steps = Generator[str, None, None]  # each takes about `_seconds`, and says what is going on


class Pretraining(SelfPlayTrainer):
    teacher: Teacher | None = None
    workers: int | None = None  # that play at a time; None is all cores
    _steps: _Steps | None = None

    def start(self, snapshot: Arrays) -> None:
        self._steps, self._seconds, self.activity = self._prepare(), 0.0, "setting up"
        self._news: Metrics = {}  # for the next row
        if self.teacher:
            self.teacher.copy_borrowed()
        super().start(snapshot)

    def advance(self, seconds: float, progress: float, allowance: Allowance) -> tuple[int, Results]:
        if self._steps is None:
            return super().advance(seconds, progress, allowance)
        self._seconds, self._progress = seconds, progress
        if allowance:
            self.activity = next(self._steps, None)
            self._steps = self._steps if self.activity else None
        return self._round(0, PAUSE)

    def take_metrics(self, seconds: float) -> Metrics:
        metrics, news, self._news = super().take_metrics(seconds), self._news, {}
        if self.teacher and self.teacher.agent and "played" in news:
            self._news["played"] = news["played"]  # in every row while it plays, the last included
        if (
            self._steps or not metrics["speed/leaves_per_second"]
        ):  # self-play has nothing to report yet
            metrics = {k: v for k, v in metrics.items() if k.startswith(("learner", "actors"))}
        return metrics | with_prefix("teacher", news)

    def snapshot(self) -> Arrays:
        if self.teacher:
            self.teacher.save()
        return super().snapshot() | ({PREPARING: np.array(True)} if self._steps else {})

    def close(self) -> None:
        try:
            if self._steps:
                self._steps.close()
            if self.teacher:
                self.teacher.save()
        finally:
            super().close()

    def _prepare(self) -> _Steps:
        if self.teacher:
            yield from self._play(self.teacher)
            yield from self._learn(self.teacher)
        # A learner that waits for games to end would at first get nothing but their last moves.
        whole_games = make_algorithm(self._config).whole_games
        if not engine_game(self._config.variant).length and not whole_games:
            yield from self._spread_games()

    def _play(self, teacher: Teacher) -> _Steps:
        variant, origin = self._config.variant, teacher.origin
        if teacher.agent:
            games = self._config.teacher.games
            missing = list(unplayed(teacher.files, games))
            played = games - sum(map(len, missing))
            self._say(f"The teacher, {origin.teacher}, plays {games - played:,} games.")
            player = partial(play_as_teacher, variant, teacher.agent, origin.seed)
            with closing(self._played(player, teacher.agent, missing)) as arrivals:
                for parts in arrivals:
                    teacher.add(parts)
                    played += sum(len(part.results) for part in parts)
                    self._news["played"] = played
                    yield f"the teacher has played {played:,} of {games:,} games"
            teacher.save()
            teacher.agent = None  # a table is large
        results = np.concatenate([each.results for each in teacher.files])
        self._news |= score_metrics(variant, results)
        self._say(
            f"The teacher, {origin.teacher}, scores {brief_summary(variant, results)} "
            f"in {len(results):,} games."
        )

    def _learn(self, teacher: Teacher) -> _Steps:
        """The learner counts the rows that it has taken, so one that is replaced goes back."""
        config, request = self._config, self._config.learner.request_size
        files = sorted(teacher.files, key=lambda each: each.path)
        algorithm = make_algorithm(config)
        dataset = TeacherDataset(files, algorithm.teacher_rows, config.seed)
        wanted = ceil(config.teacher.epochs * dataset.size)
        done, pace = self._rows_taken(), request
        # Self-play must start from a copy that has it all, should the learner be lost.
        while done < wanted or (done := self._rows_taken()) < wanted:
            most = max(1, min(2 * pace, _MOST_ROWS_A_CALL) // request)
            count = request * min(most, ceil((wanted - done) / request))
            if not (learners := self._supervisor.working(LEARNER)):
                self._round(self._seconds, PAUSE)
            arguments = dataset.rows(done, count), done, self._seconds, self._progress
            calls = {e: e.actor.pretrain.remote(*arguments, e.spec.node.cpus) for e in learners}
            dataset.rows(done + count, 1)  # loads the next window while the learner works
            for answer in self._supervisor.ask(calls).values():
                done, pace = answer, answer - done
                self._supervisor.note_progress()
            self._news["epochs"] = done / dataset.size
            share = min(1, done / wanted)
            yield f"learning from the teacher's {dataset.size:,} moves, {share:.0%} done"

    def _rows_taken(self) -> int:
        return int(self._current_learner().get("studied", 0))

    def _spread_games(self) -> _Steps:
        """Thousands of games that start together would show the net only openings for minutes, and
        it would forget the rest. So they start from random moments of a few games of its own."""
        config, seed = self._config, seed_for(self._config, "spread")
        agent = Agent(Greedy(), self.model())
        player = partial(play, config.variant, agent, seed, keep_moves=True)
        played: list[Scores] = []
        with closing(self._played(player, agent, [range(_SPREAD_GAMES)])) as arrivals:
            for parts in arrivals:
                played += parts
                yield "setting up self-play's games"
        players, rng = self._supervisor.working(SELF_PLAY), np.random.default_rng(seed)
        count = (config.self_play.games or 1) * max(1, len(players))
        games = games_in_progress(config.variant, seed, Scores.joined(played), count, rng)
        # A random moment favours long games, so they count in no score.
        self._games, self._spare_games = {}, [{**games, "restarted": np.ones(count, bool)}]
        self._supervisor.ask(
            {each: each.actor.continue_games.remote(self._games_for(each.spec)) for each in players}
        )

    def _played(
        self, player: Player, agent: Agent, games: Iterable[range]
    ) -> Generator[list[Scores], None, None]:
        """Those that have come in during each step."""
        job = Job(lambda: player, Backlog(games, least_games(agent, gpu=False)))
        pool = TaskPool([job], self.workers, None, self._say)
        try:
            while job.backlog.played < job.backlog.games:
                parts = [scores for _, scores in pool.poll(self._seconds)]
                self._supervisor.note_progress()  # the pool has its own watch on tasks that hang
                yield parts
                if job.error:
                    raise job.error
        finally:
            pool.cancel()
