"""Roles in Ray actors. The roles themselves are plain classes that know nothing of Ray."""

import os
import secrets
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import ray
import ray.exceptions

from chancezero.errors import RunError, UsageError
from chancezero.launch.heap import trim_heap
from chancezero.launch.shares import pin, strategy_for
from chancezero.pending import Deadline

PULSE_SECONDS = 2
# Far beyond any call's work, so that only a hung process reaches it.
_ANSWER_SECONDS = 300
# Threads beside an actor's ordinary ones, which may all be waiting.
_THREAD_GROUPS = {"pulse": 1, "aside": 1, "apart": 1}
_NICEST = 19
_TRIM_SECONDS = 10

Build: TypeAlias = Callable[[], dict[str, object]]  # runs in an actor, and makes its roles by name


@dataclass(frozen=True)
class Call:
    """A `Pending` answer from an actor or a task."""

    reference: Any
    name: str

    def result(self, timeout: float) -> Any:
        try:
            return ray.get(self.reference, timeout=timeout)
        except ray.exceptions.GetTimeoutError:
            raise TimeoutError from None
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, RunError | UsageError):
                raise error.cause from None
            raise RunError(f"{self.name} failed: {error}") from None
        except ray.exceptions.RayError as error:
            raise RunError(f"the process of {self.name} died: {error}") from error

    def wait(self) -> Any:
        """The answer, from a caller that has nothing else to do."""
        try:
            return self.result(_ANSWER_SECONDS)
        except TimeoutError:
            raise RunError(f"{self.name} gave no answer in {_ANSWER_SECONDS} seconds.") from None


def ended(calls: Iterable[Call], timeout: float = 0) -> set[Call]:
    """Those that have answered or failed, after waiting at most this long for all."""
    by_reference = {call.reference: call for call in calls}
    if not by_reference:
        return set()
    done, _ = ray.wait(
        list(by_reference), num_returns=len(by_reference), timeout=timeout, fetch_local=False
    )
    return {by_reference[reference] for reference in done}


class Pulse(NamedTuple):
    process: str  # another one after a restart
    ready: bool
    failure: RunError | UsageError | None  # the first that a role raised
    oldest_call: float  # the seconds for which it has been running


class _Host:
    """It starts empty, and is empty again after Ray has restarted it."""

    def __init__(self) -> None:
        self._process = secrets.token_hex(8)
        self._roles: dict[str, object] = {}
        self._failure: RunError | UsageError | None = None
        self._call_starts: dict[int, float] = {}  # by thread
        self._news = threading.Event()
        self._news.set()
        self._next_trim = Deadline(_TRIM_SECONDS)

    def build(self, process: str, build: Build) -> None:
        if process == self._process:
            with self._working():
                self._roles = build()
            self._news.set()

    def call(self, role: str, method: str, *arguments: object) -> object:
        if not self._roles:
            raise RunError(f"{role} is not ready.")
        with self._working():
            return getattr(self._roles[role], method)(*arguments)

    @ray.method(concurrency_group="aside")
    def call_aside(self, role: str, method: str, *arguments: object) -> object:
        return self.call(role, method, *arguments)

    @ray.method(concurrency_group="apart")
    def call_apart(self, role: str, method: str, *arguments: object) -> object:
        return self.call(role, method, *arguments)

    @ray.method(concurrency_group="pulse")
    def pulse(self) -> Pulse:
        """Answers late unless there is news. So a call is always under way, and fails as soon as
        the process dies."""
        if not self._next_trim.remaining:
            trim_heap()
            self._next_trim = Deadline(_TRIM_SECONDS)
        if self._news.wait(PULSE_SECONDS):
            self._news.clear()
        now = time.monotonic()
        oldest = now - min(self._call_starts.copy().values(), default=now)
        return Pulse(self._process, bool(self._roles), self._failure, oldest)

    @ray.method(concurrency_group="aside")
    def give_way(self) -> None:
        """From now on, the node's other processes get its cores first."""
        if sys.platform == "linux":
            # Ray's workers are nice already, and each thread has a priority of its own.
            for thread in Path("/proc/self/task").iterdir():
                with suppress(OSError):
                    os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))
        else:
            os.setpriority(os.PRIO_PROCESS, 0, _NICEST)

    @contextmanager
    def _working(self) -> Iterator[None]:
        self._call_starts[threading.get_ident()] = time.monotonic()
        try:
            yield
        except Exception as error:
            if self._failure is None:
                traceback.print_exc()  # to Ray's log
                self._failure = _portable(error)
                self._news.set()
            raise RunError(str(self._failure)) from None
        finally:
            del self._call_starts[threading.get_ident()]


def _portable(error: Exception) -> RunError | UsageError:
    """One that a process can read without importing whatever raised it."""
    if isinstance(error, RunError | UsageError):
        return (UsageError if isinstance(error, UsageError) else RunError)(str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    text = str(error).strip().partition("\n")[0].rstrip(".")
    return RunError(f"{type(error).__name__}: {text} ({Path(place.filename).name}:{place.lineno}).")


@dataclass(frozen=True)
class Role:
    """One role inside an actor. It can be passed to other actors. A call runs at most once."""

    actor: Any
    name: str

    def call(self, method: str, *arguments: object) -> Call:
        return Call(self.actor.call.remote(self.name, method, *arguments), self.name)

    def call_aside(self, method: str, *arguments: object) -> Call:
        """For a brief call that must not queue behind the ordinary ones."""
        return Call(self.actor.call_aside.remote(self.name, method, *arguments), self.name)

    def call_apart(self, method: str, *arguments: object) -> Call:
        """Likewise for one that may wait long, even after its caller has died."""
        return Call(self.actor.call_apart.remote(self.name, method, *arguments), self.name)


def start_actor(title: str, node: str, *, threads: int = 1, gpus: float = 0) -> Any:
    """An empty actor on that node, which Ray restarts there if it dies. `ps` shows the title.

    It reserves no core: the roles wait on each other, and so share cores better than they would
    split them.
    """
    remote: Any = ray.remote
    actor_class = remote(concurrency_groups=dict(_THREAD_GROUPS))(type(title, (_Host,), {}))
    actor = actor_class.options(
        num_cpus=0,
        num_gpus=gpus,
        max_concurrency=threads,
        max_restarts=-1,
        max_task_retries=0,
        scheduling_strategy=strategy_for(node, gpus),
    ).remote()
    pin(actor, node)
    return actor
