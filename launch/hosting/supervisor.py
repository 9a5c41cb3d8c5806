"""Keeps a run's actors alive: it polls those that it has, and starts those that the nodes call for.

Ray notices a process that dies, but not one that hangs, nor a node that could do more.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import ActorUnschedulableError, RayError

from chancezero.configs.schema import FaultsConfig
from chancezero.errors import RunError, UsageError
from chancezero.hardware import Node
from chancezero.launch.clusters.node_code import WithUsersCode
from chancezero.launch.hosting.actor import Actor, Control, Peers, Report
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.shares import pin, strategy_for
from chancezero.launch.signals import StopRequest
from chancezero.pending import Deadline
from chancezero.planning.placement import (
    INFERENCE,
    LEARNER,
    REPLAY,
    SELF_PLAY,
    TABLE_LEARNER,
    ActorSpec,
)

_THREADS = 4  # of an actor, for the driver's calls and the learner's weights
_INSERT_THREADS = 16  # of replay; further pushes queue in Ray, in order
_GRACE_SECONDS = 0.5  # that a round waits for a late report, before it leaves it to the next
_LONGEST_ROUND = 2.0  # time in which the driver itself stood still is held against no actor
_SLOW_FACTOR = 15  # a start, or one piece of work, may take this many times `hang_seconds`
_PROVEN_SECONDS = 30  # of work, after which an actor's next failure is not "in a row"
_REST_SECONDS = 1.0  # before a failed actor's successor starts: its node may be about to be missed
_MEMORY_KEYS = {
    LEARNER: "learner.batch or net.widths",
    REPLAY: "replay.capacity",
    INFERENCE: "self_play.games or self_play.actors",
    SELF_PLAY: "self_play.games or search.sims",
    TABLE_LEARNER: "the size of ntuple.patterns",
}


def start_actor(kind: type[Actor], spec: ActorSpec, *arguments: object) -> Any:
    """It reserves no core: the roles wait on each other, and so share cores better than they would
    split them."""
    remote: Any = ray.remote
    groups = {"insert": _INSERT_THREADS, "sample": 1} if spec.role == REPLAY else {}
    options = remote(concurrency_groups=groups)(kind).options(
        num_cpus=0,
        num_gpus=spec.gpus,
        max_concurrency=_THREADS,
        scheduling_strategy=strategy_for(spec.node.id, spec.gpus),
    )
    first = map(WithUsersCode, arguments[:1])  # the config, which names the parts
    pin(actor := options.remote(*first, *arguments[1:]), spec.node.id)
    return actor


@dataclass(eq=False)
class Instance:
    """One life of one actor."""

    spec: ActorSpec
    actor: Any
    poll: Any = None  # under way
    report: Report | None = None  # the latest; it has started once there is one
    loss: str | None = None  # why it is gone, and what to do should that happen again
    peers: Peers | None = None  # that it was last told of
    age: float = 0.0  # seconds since it was asked for, and then since it started
    silence: float = 0.0


class Supervisor:
    """`place` gives the actors for some nodes, and is told the node of the first so far. `start`
    starts one, or gives None if that must wait. The supervisor closes its `survey`."""

    def __init__(
        self,
        config: FaultsConfig,
        survey: Survey,
        place: Callable[[Sequence[Node], str | None], list[ActorSpec]],
        start: Callable[[ActorSpec], Any],
        say: Callable[[str], None],
        stop: StopRequest,
    ) -> None:
        self.replaced = 0
        self.wanted: list[ActorSpec] = []
        self._config, self._survey = config, survey
        self._place, self._start = place, start
        self._say, self._stop = say, stop
        self._nodes: Sequence[Node] = ()
        self._instances: dict[ActorSpec, Instance] = {}
        # Dropping a handle tells the head, and Ray prints an error if that has been restarted.
        self._ended_actors: list[Any] = []
        self._failures: Counter[ActorSpec] = Counter()
        self._rests: dict[ActorSpec, Deadline] = {}
        self._last_round = time.monotonic()
        self._stalled = 0.0

    def poll(
        self,
        seconds: float,
        control: Callable[[Instance], Control],
        take: Callable[[Instance, Report], None],
    ) -> None:
        """One round of about this long. `take` gets each report once, as it is read."""
        before, self._last_round = self._last_round, time.monotonic()
        elapsed, end = min(self._last_round - before, _LONGEST_ROUND), Deadline(seconds)
        self._reconcile(elapsed)
        fresh = [each for each in self.working() if each.poll is None]
        for each in fresh:
            each.poll = each.actor.poll.remote(control(each), seconds)
        _ended([each.poll for each in fresh], seconds + _GRACE_SECONDS)
        time.sleep(end.remaining)  # the polls may fail early, or be none
        ended = _ended([each.poll for each in self._instances.values() if each.poll], 0)
        for each in list(self._instances.values()):
            each.age, each.silence = each.age + elapsed, each.silence + elapsed
            if each.poll not in ended:
                self._check_silence(each)
            elif report := self._read(each):
                take(each, report)
        self._check_progress(elapsed)

    def ask(self, calls: Mapping[Instance, Any], silence: float = math.inf) -> dict[Instance, Any]:
        """The answers, less those of actors that have failed, or are silent this long or hung. A
        later round finds out why."""
        hang = self._config.hang_seconds
        deadline, awaited = Deadline(_SLOW_FACTOR * hang), dict(calls)
        while awaited and deadline.remaining:
            ended = _ended(awaited.values(), _GRACE_SECONDS)
            pings = {each: each.actor.ping.remote() for each in awaited if calls[each] not in ended}
            alive = _ended(pings.values(), min(hang, silence))
            awaited = {each: calls[each] for each, ping in pings.items() if ping in alive}
            for each in pings.keys() - awaited.keys():
                each.silence = math.inf
        answers, ended = {}, _ended(calls.values(), 0)
        for each, call in calls.items():
            with suppress(RayError):
                if call in ended and (answer := ray.get(call, timeout=hang)) is not None:
                    answers[each] = answer
        return answers

    def note_progress(self) -> None:
        """A run that does not call this for a long time is stopped."""
        self._stalled = 0.0

    def working(self, *roles: str) -> list[Instance]:
        """Those that have started, of these roles or of all."""
        instances = (self._instances.get(spec) for spec in self.wanted)
        started = [each for each in instances if each and each.report]
        return [each for each in started if not roles or each.spec.role in roles]

    def close(self) -> None:
        for each in list(self._instances.values()):
            self._end(each, "the run has ended.")
        self._survey.close()

    def _reconcile(self, elapsed: float) -> None:
        if (nodes := self._survey.nodes(elapsed)) != self._nodes:
            present = self.wanted[0].node.id if self.wanted else None
            self._nodes, self.wanted = nodes, self._place(nodes, present)
            for spec in self._instances.keys() - set(self.wanted):
                self._end(self._instances[spec], "its node has left, or has other work.")
        for spec in self.wanted:
            resting = spec in self._rests and self._rests[spec].remaining
            if spec in self._instances or resting or self._stop:
                continue
            if actor := self._start(spec):
                self._instances[spec] = Instance(spec, actor, actor.poll.remote(Control(), 0))

    def _read(self, instance: Instance) -> Report | None:
        try:
            report: Report = ray.get(instance.poll, timeout=self._config.hang_seconds)
        except ActorUnschedulableError:
            self._end(instance, "its node has left.", rest=_REST_SECONDS)
            return None
        except RayError:
            keys = _MEMORY_KEYS[instance.spec.role]
            self._fail(instance, "its process died.", f"If it ran out of memory, lower {keys}.")
            return None
        # Work seems old once after the whole machine was suspended, so it takes two reports.
        before = instance.report.longest_task if instance.report else 0
        if report.failure:
            self._fail(instance, self._cause(instance, report.failure))
        elif min(report.longest_task, before) > (limit := _SLOW_FACTOR * self._config.hang_seconds):
            self._fail_as_slow(instance, f"a piece of work took over {limit:g} seconds.")
        else:
            instance.age *= instance.report is not None
            instance.poll, instance.report, instance.silence = None, report, 0.0
            return report
        return None

    def _check_silence(self, instance: Instance) -> None:
        hang = self._config.hang_seconds
        if instance.report and instance.silence > hang + _LONGEST_ROUND:
            self._fail_as_slow(instance, f"it gave no answer for {hang:g} seconds.")
        elif not instance.report and instance.age > (limit := _SLOW_FACTOR * hang):
            gpu = " Another job may hold its GPU." if instance.spec.gpus else ""
            self._fail_as_slow(instance, f"it did not start in {limit:g} seconds.{gpu}")

    def _cause(self, instance: Instance, failure: RunError | UsageError) -> str:
        """Raises for a failure that another try would only repeat."""
        spec = instance.spec
        if isinstance(failure, UsageError):
            self._end(instance, str(failure), rest=math.inf)  # the run is saved on the way out
            raise UsageError(f"{spec}: {failure}")
        if any(sign in str(failure).lower() for sign in ("out of memory", "memoryerror")):
            raise RunError(f"{spec} ran out of memory: {failure} Lower {_MEMORY_KEYS[spec.role]}.")
        return str(failure)

    def _fail_as_slow(self, instance: Instance, cause: str) -> None:
        self._fail(instance, cause, "If it is only slow, raise faults.hang_seconds.")

    def _fail(self, instance: Instance, cause: str, advice: str = "") -> None:
        self._end(instance, f"{cause} {advice}", rest=_REST_SECONDS)
        spec = instance.spec
        if self._stop:  # a scheduler may have signalled every process
            return
        if instance.report and instance.age > _PROVEN_SECONDS:
            del self._failures[spec]
        self._failures[spec] += 1
        if self._failures[spec] > self._config.retries:
            raise given_up(spec, self._failures[spec], f"{cause} {advice}")
        self.replaced += 1
        self._say(f"Replacing {spec}: {cause}")

    def _end(self, instance: Instance, cause: str, *, rest: float = 0) -> None:
        instance.loss = cause
        del self._instances[instance.spec]
        self._rests[instance.spec] = Deadline(rest)
        self._ended_actors.append(instance.actor)
        ray.kill(instance.actor)

    def _check_progress(self, elapsed: float) -> None:
        self._stalled += elapsed
        if self._stalled > (limit := 3 * _SLOW_FACTOR * self._config.hang_seconds):
            working = {each.spec for each in self.working()}
            missing = ", ".join(str(spec) for spec in self.wanted if spec not in working)
            cause = f"waiting for {missing}" if missing else "though every actor answers"
            raise RunError(
                f"nothing was played for {limit:g} seconds, "
                f"{cause if self.wanted else 'as no node has cores'}. Check the nodes, or raise "
                "faults.hang_seconds."
            )


def given_up(spec: ActorSpec, failures: int, cause: str) -> RunError:
    times = f" {failures} times in a row" if failures > 1 else ""
    return RunError(
        f"{spec} failed{times}: {cause.strip()}\n"
        "The run's logs/ray.log may say more, and faults.retries allows more tries."
    )


def _ended(calls: Collection[Any], seconds: float) -> set[Any]:
    """Those that have answered or failed, after waiting at most this long for all."""
    if not calls:
        return set()
    return set(ray.wait(list(calls), num_returns=len(calls), timeout=seconds, fetch_local=False)[0])
