"""Ray tasks that play the games of many agents, on whatever cores and GPUs there are."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import ray

from chancezero.errors import RunError, UsageError
from chancezero.evaluation.backlog import Backlog
from chancezero.evaluation.play import Scores
from chancezero.launch.clusters.connection import WAIT_VARIABLE, live_nodes, wait_seconds
from chancezero.launch.clusters.handshake import NodeReport
from chancezero.launch.hosting.remote import Call
from chancezero.launch.terminal import clock
from chancezero.pending import Deadline

_RETRIES = 5  # of a task whose worker or node dies
_LOOK_SECONDS = 1.0  # between looks at the cluster
_GRACE_SECONDS = 1.0  # for a failed job's other tasks, which tend to fail at the same moment
_SHARED_BYTES = 1 << 30  # of models in the object store at once, unless two are larger than that

# A task is overdue after this many times its expected length, and at least `OVERDUE_SECONDS`.
OVERDUE_SECONDS = 60.0
_OVERDUE_FACTOR = 20
_UNKNOWN_TASK_SECONDS = 30.0

Player: TypeAlias = Callable[[range], Scores]


@dataclass(eq=False)
class Job:
    """One agent's games. `load` runs in the driver when their turn comes, and what it returns goes
    to the tasks through Ray."""

    load: Callable[[], Player]
    backlog: Backlog
    gpu: bool = False
    shared_bytes: int = 0  # of a model so large that it matters
    error: RunError | UsageError | None = None  # which ends the job


@dataclass(eq=False)
class _Task:
    job: Job
    indices: range
    started: float
    attempts: list[Any]  # references; more than one if the first may be lost


def room_for(sizes: Iterable[int]) -> int:
    """The most that jobs with these `shared_bytes` keep in the object store."""
    sizes = list(sizes)
    return min(sum(sizes), max(_SHARED_BYTES, 2 * max(sizes, default=0)))


class TaskPool:
    """Plays the jobs in order, starting at once. A task takes a core, and a GPU if its job does.

    At most `cpus` and `gpus` tasks run at a time. None is all that the cluster has at that moment.
    `say` announces a wait for nodes.
    """

    def __init__(
        self,
        jobs: Iterable[Job],
        cpus: int | None,
        gpus: int | None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._say = say
        self._patience: Deadline | None = None  # while no node can run any of the tasks
        jobs = [job for job in jobs if job.backlog.left]
        self._waiting = {gpu: deque(job for job in jobs if job.gpu == gpu) for gpu in (True, False)}
        self.limits = {True: gpus, False: cpus}  # by whether a task has a GPU
        self._room = room_for(job.shared_bytes for job in jobs)
        self._players: dict[Job, Any] = {}
        self._tasks: list[_Task] = []
        self._nodes: dict[str, NodeReport] = {}  # the live ones, by id
        self._next_look = 0.0
        # Without max_calls, Ray would end a GPU task's process, and its CUDA context, each time.
        self._remotes: dict[bool, Any] = {
            gpu: ray.remote(num_cpus=1, num_gpus=int(gpu), max_calls=0, max_retries=_RETRIES)(_play)
            for gpu in self._waiting
        }
        self._fill()

    def poll(self, seconds: float = 0) -> list[tuple[Job, Scores]]:
        """The games that have come in. Waits at most this long for the first."""
        owners = {reference: task for task in self._tasks for reference in task.attempts}
        if not owners:
            return []
        ray.wait(list(owners), timeout=seconds)
        arrived = []
        for reference in ray.wait(list(owners), num_returns=len(owners), timeout=0)[0]:
            if (task := owners[reference]) not in self._tasks:
                continue
            task.attempts.remove(reference)
            try:
                scores, task_seconds = Call(reference, "an evaluation task").wait()
            except (RunError, UsageError) as error:
                self._fail(task.job, error)
                continue
            self._end([task])
            task.job.backlog.note(len(task.indices), task_seconds)
            arrived.append((task.job, scores))
        self._fill()
        return arrived

    def cancel(self) -> None:
        for waiting in self._waiting.values():
            waiting.clear()
        self._end(list(self._tasks))
        self._players.clear()

    def _end(self, tasks: list[_Task], grace: float = 0) -> None:
        """Ray aborts the driver if a cancel meets the task's reply ("Tried to complete task that
        was not pending"). So only attempts that still run after `grace` seconds are cancelled."""
        for task in tasks:
            self._tasks.remove(task)
        if references := [reference for task in tasks for reference in task.attempts]:
            for reference in ray.wait(references, num_returns=len(references), timeout=grace)[1]:
                ray.cancel(reference, force=True)

    def _fail(self, job: Job, error: RunError | UsageError) -> None:
        job.error = error
        job.backlog.drop()
        self._end([task for task in self._tasks if task.job is job], _GRACE_SECONDS)

    def _fill(self) -> None:
        if time.monotonic() >= self._next_look:
            self._look_at_nodes()
        playing = {task.job for task in self._tasks}
        for job in [job for job in self._players if not job.backlog.left and job not in playing]:
            del self._players[job]
        for gpu in self._waiting:
            if self._waiting[gpu]:
                self._fill_lane(gpu)
        self._copy_overdue()
        self._limit_the_wait()

    def _fill_lane(self, gpu: bool) -> None:
        waiting, limit = self._waiting[gpu], self.limits[gpu]
        there = sum(node.gpus if gpu else node.cpus for node in self._nodes.values())
        workers = limit or max(1, there)
        # A few tasks wait in Ray's queue, so that no worker waits for the driver, and so that an
        # autoscaler sees the demand.
        most = limit or workers + 1 + workers // 8
        running = sum(task.job.gpu == gpu for task in self._tasks)
        while waiting and running < most:
            job = waiting[0]
            if not job.backlog.left:
                waiting.popleft()
            elif job in self._players:
                indices = job.backlog.take(workers, last=len(waiting) == 1)
                self._tasks.append(task := _Task(job, indices, time.monotonic(), []))
                self._attempt(task)
                running += 1
            elif job.shared_bytes + sum(each.shared_bytes for each in self._players) > self._room:
                return
            else:
                try:
                    self._players[job] = ray.put(job.load())
                except (RunError, UsageError) as error:
                    self._fail(job, error)

    def _attempt(self, task: _Task) -> None:
        remote = self._remotes[task.job.gpu]
        task.attempts.append(remote.remote(self._players[task.job], task.indices))

    def _copy_overdue(self) -> None:
        """Ray replaces a worker that dies, but not one that hangs. Any copy's games will do."""
        now = time.monotonic()
        for task in self._tasks:
            pace = task.job.backlog
            expected = _UNKNOWN_TASK_SECONDS
            if pace.played:
                expected = len(task.indices) * pace.seconds / pace.played
            patience = max(OVERDUE_SECONDS, _OVERDUE_FACTOR * expected)
            if len(task.attempts) == 1 and now - task.started > patience:
                self._attempt(task)

    def _limit_the_wait(self) -> None:
        nodes = [node for node in self._nodes.values() if node.cpus]
        gpu_only = all(task.job.gpu for task in self._tasks)
        if not self._tasks or any(node.gpus or not gpu_only for node in nodes):
            self._patience = None
            return
        lack = f"has no {'GPU' if nodes else 'core'} left"
        if self._patience is None:
            self._patience = Deadline(wait_seconds())
            self._say(f"The cluster {lack}. Waiting up to {clock(wait_seconds())} for a node.")
        elif not self._patience.remaining:
            self.cancel()
            raise RunError(
                f"the cluster {lack}, and no node joined in {clock(wait_seconds())}. "
                f"Add one, or wait longer with {WAIT_VARIABLE}."
            )

    def _look_at_nodes(self) -> None:
        """Ray retries the tasks of a lost node only once their connections time out, a minute
        after it knows of the loss. Nothing says which those are, so every task gets a copy."""
        nodes = {node.id: node for node in live_nodes()}
        if self._nodes.keys() - nodes.keys():
            for task in self._tasks:
                self._attempt(task)
        self._nodes, self._next_look = nodes, time.monotonic() + _LOOK_SECONDS


def _play(player: Player, indices: range) -> tuple[Scores, float]:
    start = time.perf_counter()
    return player(indices), time.perf_counter() - start
