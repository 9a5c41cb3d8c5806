"""The self-play loop after a warm start: the teacher plays, the net learns from its games, and
self-play's games are set under way."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np

from chancezero.agents import Agent
from chancezero.arrays import Arrays, Metrics, with_prefix
from chancezero.configs.schema import Config
from chancezero.evaluation.backlog import Backlog, least_games
from chancezero.evaluation.play import Scores, play
from chancezero.evaluation.statistics import score_metrics
from chancezero.evaluation.summaries import brief_summary
from chancezero.evaluation.teacher_games import (
    GamesFile,
    file_name,
    games_in_progress,
    play_as_teacher,
    unplayed,
)
from chancezero.files import duplicate, write_error
from chancezero.games import engine_game
from chancezero.launch.evaluating.task_pool import Job, Player, TaskPool
from chancezero.launch.hosting.overview import Overview
from chancezero.launch.hosting.placement import LEARNER, SELF_PLAY
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.signals import StopRequest
from chancezero.launch.training.plan import Plan
from chancezero.launch.training.self_play_trainer import SelfPlayTrainer
from chancezero.launch.training.trainer import Advance
from chancezero.launch.training.warm_start import PREPARING, Teacher, seed_for
from chancezero.learner.algorithm import make_algorithm
from chancezero.replay.teacher_dataset import WINDOW, TeacherDataset
from chancezero.runs.budget import PAUSE, Allowance
from chancezero.searches.runner import Greedy

_FILE_POSITIONS = WINDOW // 4  # so that a window mixes several files
_MOST_ROWS_A_CALL = 1 << 18
_SPREAD_GAMES = 32

_Steps = Generator[str, None, None]  # each takes about `_seconds`, and says what is going on


class PreparedTrainer(SelfPlayTrainer):
    def __init__(
        self,
        config: Config,
        plan: Plan,
        survey: Survey,
        say: Callable[[str], None],
        stop: StopRequest,
        teacher: Teacher | None,
        folder: Path,
        workers: int | None,
    ) -> None:
        """The teacher's games are kept in `folder`. `workers` play at a time; None is all cores."""
        super().__init__(config, plan, 0, survey, say, stop)
        self._say = say
        self._teacher = teacher
        self._folder = folder
        self._workers, self._games_each = workers, plan.games
        self._request = self._config.learner.request_size
        self._steps: _Steps | None = self._prepare()
        self._seconds = 0.0
        self._activity: str | None = None
        self._unsaved: list[Scores] = []
        self._news: Metrics = {}  # for the next row

    def start(self) -> None:
        if teacher := self._teacher:
            try:
                self._folder.mkdir(exist_ok=True)
            except OSError as error:
                raise write_error(self._folder, error) from error
            for each in teacher.borrowed:
                duplicate(each.path, path := self._folder / file_name(each.results))
                teacher.files.append(replace(each, path=path))
        super().start()

    def advance(self, seconds: float, progress: float, allowance: Allowance) -> Advance:
        if self._steps is None:
            if allowance:
                self._activity = None
            return super().advance(seconds, progress, allowance)
        self._seconds, self._progress = seconds, progress
        if allowance:
            if (activity := next(self._steps, None)) is None:
                self._steps = None
            self._activity = activity or "self-play begins"
        return self._round(0, PAUSE)._replace(prepared=self._steps is None)

    def take_metrics(self, seconds: float) -> Metrics:
        metrics = super().take_metrics(seconds)
        if self._activity:
            metrics = {
                key: value
                for key, value in metrics.items()
                if key.startswith(("learner", "actors"))
            }
        news, self._news = self._news, {}
        return metrics | with_prefix("teacher", news)

    def overview(self) -> Overview:
        return replace(super().overview(), activity=self._activity)

    def snapshot(self) -> Arrays:
        self._save_games()
        return super().snapshot() | ({PREPARING: np.array(True)} if self._steps else {})

    def close(self) -> None:
        try:
            if self._steps:
                self._steps.close()
            self._save_games()
        finally:
            super().close()

    def _prepare(self) -> _Steps:
        if self._teacher:
            yield from self._play(self._teacher)
            yield from self._learn(self._teacher)
        # A learner that waits for games to end would at first get nothing but their last moves.
        whole_games = make_algorithm(self._config.algorithm).whole_games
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
                    for part in parts:
                        played += len(part.results)
                        self._unsaved.append(part)
                        if sum(len(s.moves["action"]) for s in self._unsaved) >= _FILE_POSITIONS:
                            self._save_games()
                    self._news["played"] = played
                    yield f"the teacher has played {played:,} of {games:,} games"
            self._save_games()
            teacher.agent = None  # a table is large
        results = np.concatenate([each.results for each in teacher.files])
        self._news |= score_metrics(variant, results)
        self._say(
            f"The teacher, {origin.teacher}, scores {brief_summary(variant, results)} "
            f"in {len(results):,} games."
        )

    def _learn(self, teacher: Teacher) -> _Steps:
        """The learner counts what it has studied, so one that is replaced goes back with it."""
        config, request = self._config, self._request
        dataset = TeacherDataset(
            sorted(teacher.files, key=lambda each: each.path),
            make_algorithm(config.algorithm, config.net.horizon).teacher_rows,
            config.seed,
        )
        wanted = ceil(config.teacher.epochs * dataset.size)
        studied, pace = self._studied(), request
        while True:
            # Self-play must start from a copy that has it all, should the learner be lost.
            if studied >= wanted and (studied := self._studied()) >= wanted:
                break
            most = max(1, min(2 * pace, _MOST_ROWS_A_CALL) // request)
            count = request * min(most, ceil((wanted - studied) / request))
            if not (learners := self._supervisor.working(LEARNER)):
                self._round(self._seconds, PAUSE)
            arguments = dataset.rows(studied, count), studied, self._seconds, self._progress
            calls = {e: e.actor.pretrain.remote(*arguments, e.spec.node.cpus) for e in learners}
            dataset.rows(studied + count, 1)  # loads the next window while the learner works
            for answer in self._supervisor.ask(calls).values():
                studied, pace = answer, answer - studied
                self._supervisor.note_progress()
            self._news["epochs"] = studied / dataset.size
            share = min(1, studied / wanted)
            yield f"learning from the teacher's {dataset.size:,} moves, {share:.0%} done"

    def _studied(self) -> int:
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
        count = self._games_each * max(1, len(players))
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
        pool = TaskPool([job], self._workers, None, self._say)
        try:
            while job.backlog.played < job.backlog.games:
                parts = [scores for _, scores in pool.poll(self._seconds)]
                self._supervisor.note_progress()  # the pool has its own watch on tasks that hang
                yield parts
                if job.error:
                    raise job.error
        finally:
            pool.cancel()

    def _save_games(self) -> None:
        if self._teacher and self._unsaved:
            scores, self._unsaved = Scores.joined(self._unsaved), []
            path = self._folder / file_name(scores.results)
            self._teacher.files.append(GamesFile.write(path, self._teacher.origin, scores))
