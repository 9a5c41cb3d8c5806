"""Plays the games of many agents as tasks, on whatever cores and GPUs there are."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import ray

from chancezero.errors import RunError, UsageError
from chancezero.evaluation.backlog import Backlog
from chancezero.evaluation.play import Scores
from chancezero.launch.clusters.connection import WaitForNodes, live_nodes
from chancezero.launch.clusters.handshake import NodeReport
from chancezero.launch.evaluating.workers import Player, Worker, WorkerLostError, lingering_worker
from chancezero.launch.shares import own_share, within_share
from chancezero.launch.signals import StopRequest
from chancezero.pending import Deadline

__all__ = ["Job", "Player", "TaskPool", "room_for"]

_RETRIES = 5  # of a task whose worker or node dies
_LOOK_SECONDS = 1.0  # between looks at the cluster
_SHARED_BYTES = 1 << 30  # of models in the object store at once, unless two are larger than that

# A task is overdue after this many times its expected length, and at least `OVERDUE_SECONDS`.
OVERDUE_SECONDS = 60.0
_OVERDUE_FACTOR = 20
_UNKNOWN_TASK_SECONDS = 30.0


@dataclass(eq=False)
class Job:
    """One agent's games. `load` runs in the driver when their turn comes, and what it returns goes
    to the tasks through Ray."""

    load: Callable[[], Player]
    backlog: Backlog
    gpu: bool = False
    shared_bytes: int = 0  # of a model so large that it matters
    error: RunError | UsageError | None = None  # which ends the job

    @property
    def ended(self) -> bool:
        return bool(self.error) or self.backlog.played == self.backlog.games


@dataclass(eq=False)
class _Task:
    job: Job
    indices: range
    started: float = 0
    copies: int = 1  # that should be playing it: two, once the first is overdue
    deaths: int = 0


def room_for(sizes: Iterable[int]) -> int:
    """The most that jobs with these `shared_bytes` keep in the object store."""
    sizes = list(sizes)
    return min(sum(sizes), max(_SHARED_BYTES, 2 * max(sizes, default=0)))


class TaskPool:
    """Plays the jobs in order, as it is polled. A task takes a core, and a GPU if its job does.

    At most `cpus` and `gpus` tasks run at a time. None is all that the cluster has at that moment.
    `say` announces a wait for nodes. With `keep_workers`, the next pool need not start its own.
    """

    def __init__(
        self,
        jobs: Iterable[Job],
        cpus: int | None,
        gpus: int | None,
        say: Callable[[str], None] = lambda _: None,
        *,
        keep_workers: bool = False,
    ) -> None:
        self._keep_workers = keep_workers
        self._wait = WaitForNodes(say)
        jobs = [job for job in jobs if job.backlog.left]
        self._waiting = {gpu: deque(job for job in jobs if job.gpu == gpu) for gpu in (True, False)}
        self._limits = {True: gpus, False: cpus}  # by whether a task has a GPU
        self._room = room_for(job.shared_bytes for job in jobs)
        self._players: dict[Job, Any] = {}
        self._tasks: list[_Task] = []
        self._workers: dict[Worker, _Task | None] = {}
        self._failed_starts = 0  # of workers, in a row
        self._nodes: dict[str, NodeReport] = {}  # the live ones, by id
        self._next_look = Deadline(0)
        self._fill()

    def poll(self, seconds: float = 0) -> list[tuple[Job, Scores]]:
        """The games that have come in. Waits at most this long for the first."""
        deadline = Deadline(seconds)
        arrived: list[tuple[Job, Scores]] = []
        while self._lanes():
            owners = {each.answer: each for each in self._workers if each.answer}
            patience = min(deadline.remaining, _LOOK_SECONDS)
            if owners:
                ray.wait(list(owners), timeout=patience)
                for answer in ray.wait(list(owners), num_returns=len(owners), timeout=0)[0]:
                    if owners[answer] in self._workers:
                        arrived += self._collect(owners[answer])
            else:
                time.sleep(patience)
            self._fill()
            if arrived or not deadline.remaining:
                break
        return arrived

    def follow(self, stop: StopRequest) -> Iterator[list[tuple[Job, Scores]]]:
        """Polls several times a second, until every job has ended or there is a request to stop."""
        yield self.poll(0.2)  # even if every job has failed to load
        while self._lanes() and not stop:
            yield self.poll(0.2)
        self.cancel()  # not after an error, which may be that the head is gone

    def cancel(self) -> None:
        for waiting in self._waiting.values():
            waiting.clear()
        self._tasks.clear()
        self._players.clear()
        for worker in list(self._workers):
            self._dismiss(worker)

    def _lanes(self) -> set[bool]:
        """Whether there is work for GPUs, as True, and for cores alone, as False."""
        return {task.job.gpu for task in self._tasks} | {
            g for g in self._waiting if self._waiting[g]
        }

    def _collect(self, worker: Worker) -> list[tuple[Job, Scores]]:
        task = self._workers[worker]
        try:
            answer = worker.collect()
        except WorkerLostError as error:
            self._lose(worker, error)
        except (RunError, UsageError) as error:
            self._workers[worker] = None
            if worker.gpu:  # after a fault, its CUDA context stays unusable
                self._dismiss(worker)
            if task and task in self._workers.values():
                task.copies, task.started = 1, time.monotonic()
            elif task:
                self._fail(task.job, error)
        else:
            self._workers[worker], self._failed_starts = None, 0
            if task and answer:
                self._end([task])
                task.job.backlog.note(len(task.indices), answer[1])
                return [(task.job, answer[0])]
        return []

    def _lose(self, worker: Worker, error: RunError) -> None:
        task = self._workers.pop(worker)
        worker.kill()
        if task:
            task.deaths += 1
            if task.deaths > _RETRIES and task not in self._workers.values():
                self._fail(task.job, error)
        else:
            self._failed_starts += 1
            if self._failed_starts > _RETRIES * self._size(worker.gpu):
                begun = [each.job for each in self._tasks if each.job.gpu == worker.gpu]
                for job in [*begun, *self._waiting[worker.gpu]]:
                    self._fail(job, error)

    def _dismiss(self, worker: Worker) -> None:
        del self._workers[worker]
        if self._keep_workers and not worker.gpu and not worker.answer:
            worker.linger()
        else:
            worker.kill()

    def _end(self, tasks: list[_Task]) -> None:
        self._tasks = [task for task in self._tasks if task not in tasks]
        for worker in [each for each, task in self._workers.items() if task in tasks]:
            self._dismiss(worker)

    def _fail(self, job: Job, error: RunError | UsageError) -> None:
        job.error = error
        job.backlog.drop()
        self._end([task for task in self._tasks if task.job is job])

    def _fill(self) -> None:
        if not self._next_look.remaining:
            self._look_at_nodes()
            self._copy_overdue()
        playing = {task.job for task in self._tasks}
        for job in [job for job in self._players if not job.backlog.left and job not in playing]:
            del self._players[job]
        for gpu in self._waiting:
            self._resize(gpu)
            for worker in [each for each in self._workers if each.gpu == gpu and not each.answer]:
                if task := self._next_task(gpu):
                    self._workers[worker], task.started = task, time.monotonic()
                    worker.play(self._players[task.job], task.indices)
            self._resize(gpu)  # since a task may have taken all the games that were left
        nodes, lanes = [node for node in self._nodes.values() if node.cpus], self._lanes()
        stuck = lanes and not any(node.gpus or False in lanes for node in nodes)
        self._wait.note(f"has no {'GPU' if nodes else 'core'} left" if stuck else None)

    def _next_task(self, gpu: bool) -> _Task | None:
        playing, waiting = Counter(self._workers.values()), self._waiting[gpu]
        for task in self._tasks:
            if task.job.gpu == gpu and playing[task] < task.copies:
                return task
        while waiting:
            job = waiting[0]
            if not job.backlog.left:
                waiting.popleft()
            elif job in self._players:
                indices = job.backlog.take(self._size(gpu), last=len(waiting) == 1)
                self._tasks.append(_Task(job, indices))
                return self._tasks[-1]
            elif job.shared_bytes + sum(each.shared_bytes for each in self._players) > self._room:
                break
            else:
                try:
                    self._players[job] = ray.put(job.load())
                except (RunError, UsageError) as error:
                    self._fail(job, error)
        return None

    def _size(self, gpu: bool) -> int:
        there = sum(node.gpus if gpu else node.cpus for node in self._nodes.values())
        return self._limits[gpu] or max(1, there)

    def _resize(self, gpu: bool) -> None:
        """Starts the workers that there is work for, and dismisses the others."""
        self._waiting[gpu] = deque(job for job in self._waiting[gpu] if job.backlog.left)
        tasks = [task for task in self._tasks if task.job.gpu == gpu]
        size = self._size(gpu)
        if self._limits[gpu] is None and own_share() is None:
            size += 1 + size // 8  # that wait for a node, so that an autoscaler sees the demand
        left = sum(job.backlog.left for job in self._waiting[gpu])
        wanted = min(size, len(tasks) + left) + sum(task.copies - 1 for task in tasks)
        workers = [each for each in self._workers if each.gpu == gpu]
        spare = sorted((each for each in workers if not self._workers[each]), key=lambda w: w.ready)
        for worker in spare[: max(0, len(workers) - wanted)]:
            self._dismiss(worker)
        for _ in range(wanted - len(workers)):
            self._start_worker(gpu)

    def _start_worker(self, gpu: bool) -> None:
        if not gpu and (worker := lingering_worker()):
            self._workers[worker] = None
            return
        node = None  # any
        if own_share() is not None:
            taken = Counter(each.node for each in self._workers if each.gpu == gpu)
            room = {key: (n.gpus if gpu else n.cpus) - taken[key] for key, n in self._nodes.items()}
            if not room:
                return
            node = max(room, key=room.__getitem__)
        self._workers[Worker(gpu, node, lingers=self._keep_workers and not gpu)] = None

    def _copy_overdue(self) -> None:
        """A worker that hangs cannot be told from a long game. Any copy's games will do."""
        for task in filter(None, self._workers.values()):
            pace = task.job.backlog
            expected = _UNKNOWN_TASK_SECONDS
            if pace.played:
                expected = len(task.indices) * pace.seconds / pace.played
            if time.monotonic() - task.started > max(OVERDUE_SECONDS, _OVERDUE_FACTOR * expected):
                task.copies = 2

    def _look_at_nodes(self) -> None:
        """Ray fails the calls to a lost node only once their connections time out, a minute after
        it knows of the loss."""
        self._nodes = {node.id: node for node in within_share(live_nodes())}
        self._next_look = Deadline(_LOOK_SECONDS)
        for worker in list(self._workers):
            if worker in self._workers and worker.ready and worker.node not in self._nodes:
                self._lose(worker, RunError("the node of an evaluation task has left."))
