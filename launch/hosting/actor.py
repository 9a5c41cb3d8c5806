"""What every Ray actor of a run does: it works in a thread of its own, and answers the driver's
polls with what it has done."""

import os
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import ray

from chancezero.actors.self_play import Played
from chancezero.arrays import Arrays, Metrics
from chancezero.errors import RunError, UsageError
from chancezero.launch.heap import trim_heap
from chancezero.pending import Deadline
from chancezero.runs.budget import PAUSE, Allowance

WORK = "work"
_NICEST = 19
_TRIM_SECONDS = 10


class Peers(NamedTuple):
    replay: Any = None
    address: Any = None  # of a self-play actor's inference actor
    receivers: tuple[Any, ...] = ()  # of the learner's weights


class Control(NamedTuple):
    progress: float = 0.0  # of the run, which drives every schedule
    allowance: Allowance = PAUSE  # that it may play, counted from its last report
    peers: Peers | None = None  # if they have changed
    yields: bool = False  # from now on, the node's other processes get its cores first


@dataclass
class Report:
    """Of the time since the last one."""

    counts: Counter[str] = field(default_factory=Counter)
    metrics: Metrics = field(default_factory=dict)
    played: Played | None = None
    snapshot: Arrays | None = None  # of the learner, every few seconds
    address: Any = None  # of an inference actor
    ready: bool = True  # a net is not, until it has weights
    seconds: dict[str, float] = field(default_factory=dict)  # by activity
    longest_task: float = 0.0  # the seconds for which some work has been going on
    failure: RunError | UsageError | None = None


class _Activity(NamedTuple):
    name: str
    waiting: bool  # for another actor, which is no sign of a hang in this one
    since: float = 0.0


class Timesheet:
    """What each thread is doing, and how long they have spent on what."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._present: dict[int, _Activity] = {}
        self._seconds: dict[str, float] = {}
        self._taken = time.monotonic()

    @contextmanager
    def doing(self, name: str, *, waiting: bool = False) -> Iterator[None]:
        outer = self._switch(_Activity(name, waiting))
        try:
            yield
        finally:
            self._switch(outer)

    def take(self) -> tuple[dict[str, float], float]:
        """The seconds of each activity since the last call, and the age of the oldest work."""
        with self._lock:
            now = time.monotonic()
            for activity in self._present.values():
                self._book(activity, now)
            ages = [now - each.since for each in self._present.values() if not each.waiting]
            seconds, self._seconds, self._taken = self._seconds, {}, now
        return seconds, max(ages, default=0.0)

    def _switch(self, new: _Activity | None) -> _Activity | None:
        with self._lock:
            now, thread = time.monotonic(), threading.get_ident()
            if old := self._present.pop(thread, None):
                self._book(old, now)
            if new:
                self._present[thread] = new._replace(since=now)
        return old

    def _book(self, activity: _Activity, now: float) -> None:
        spent = now - max(activity.since, self._taken)
        self._seconds[activity.name] = self._seconds.get(activity.name, 0.0) + spent


class Actor:
    """A subclass makes its role inside `_working`, so that the driver hears of a failure."""

    def __init__(self) -> None:
        if not ray.get_gpu_ids():  # Ray leaves it every GPU in sight, and PyTorch would open one
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._timesheet = Timesheet()
        self._control = Control()
        self._controlled = threading.Condition()
        self._played_so_far = self._reported = self._limit = PAUSE  # since its start
        self._lock, self._turnstile = threading.Lock(), threading.Lock()
        self._failure: RunError | UsageError | None = None
        self._failed = threading.Event()
        self._next_trim = Deadline(_TRIM_SECONDS)

    def poll(self, control: Control, seconds: float) -> Report:
        """Takes the control at once, and reports after this long. The role works on regardless."""
        report = Report()
        if not self._failure:
            with self._working(), self._controlled:
                if control.yields and not self._control.yields:
                    _give_way()
                self._control, self._limit = control, self._reported + control.allowance
                self._obey(control)
                self._controlled.notify_all()
        if not self._next_trim.remaining:
            trim_heap()
            self._next_trim = Deadline(_TRIM_SECONDS)
        if not self._failed.wait(seconds):
            with self._working():
                report = self._report()
        if report.played:
            self._reported += Allowance(report.played.positions, len(report.played.results))
        report.seconds, report.longest_task = self._timesheet.take()
        report.failure = self._failure
        return report

    def ping(self) -> None:
        """Answers as long as the process runs."""

    def _obey(self, control: Control) -> None:
        """Acts on a new control, briefly."""

    def _report(self) -> Report:
        return Report()

    def _count(self, positions: int, games: int) -> None:
        self._played_so_far += Allowance(positions, games)

    def _left(self) -> Allowance:
        return self._limit - self._played_so_far

    def _repeat(self, step: Callable[[], None], ready: Callable[[], bool] = lambda: True) -> None:
        """Starts the thread that takes steps while there is an allowance, until one fails."""

        def loop() -> None:
            while not self._failure:
                with self._controlled:
                    self._controlled.wait_for(lambda: self._left() and ready())
                with self._working():
                    step()

        threading.Thread(target=loop, daemon=True).start()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """A lock. Whoever waits holds the turnstile, so that the loop cannot take it back first."""
        with self._turnstile:
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    @contextmanager
    def _working(self) -> Iterator[None]:
        """An error ends the block, and goes to the driver with the next report."""
        try:
            with self._timesheet.doing(WORK):
                yield
        except Exception as error:
            if self._failure is None:
                traceback.print_exc()  # to Ray's log
                self._failure = _portable(error)
                self._failed.set()


def _give_way() -> None:
    if sys.platform == "linux":
        # Ray's workers are nice already, and each thread has a priority of its own.
        for thread in Path("/proc/self/task").iterdir():
            with suppress(OSError):
                os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))
    else:
        os.setpriority(os.PRIO_PROCESS, 0, _NICEST)


def _portable(error: Exception) -> RunError | UsageError:
    """One that a process can read without importing whatever raised it."""
    if isinstance(error, RunError | UsageError):
        return (UsageError if isinstance(error, UsageError) else RunError)(str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    text = str(error).strip().partition("\n")[0].rstrip(".")
    return RunError(f"{type(error).__name__}: {text} ({Path(place.filename).name}:{place.lineno}).")
