"""The one loop that compares the actors that a run wants with those that answer.

Ray restarts a process that dies, but it comes back empty, and Ray knows nothing of one that hangs
or of a node that could do more. `Crew.mend` sees to those.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import ActorUnavailableError, ActorUnschedulableError

from chancezero.configs.schema import FaultsConfig
from chancezero.errors import RunError, UsageError
from chancezero.launch.clusters.connection import Node
from chancezero.launch.hosting.placement import (
    INFERENCE,
    LEARNER,
    REPLAY,
    SELF_PLAY,
    TABLE_LEARNER,
    Post,
)
from chancezero.launch.hosting.remote import (
    PULSE_SECONDS,
    Build,
    Call,
    Pulse,
    Role,
    ended,
    start_actor,
)
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.signals import StopRequest
from chancezero.pending import Deadline

_POLL_SECONDS = 0.25
_BRISK_POLL_SECONDS = 0.02
_LONGEST_TICK = 2.0  # time in which the driver itself stood still is held against no actor
_SLOW_FACTOR = 15  # a start, or one call, may take this many times `hang_seconds`
_PROVEN_SECONDS = 30  # of work, after which an actor's next failure is not "in a row"
_REST_SECONDS = 1.5  # before a failed post is filled again: its node may be about to be missed
_MEMORY_KEYS = {
    LEARNER: "learner.batch or net.widths",
    REPLAY: "replay.capacity",
    INFERENCE: "self_play.games or self_play.actors",
    SELF_PLAY: "self_play.games or search.sims",
    TABLE_LEARNER: "the size of ntuple.patterns",
}


@dataclass(eq=False)
class Member:
    """One life of one actor."""

    post: Post
    actor: Any
    pulse: Call
    process: str | None = None  # known from its first pulse
    given_roles: bool = False
    started: bool = False  # its roles are made
    answers: bool = False  # and can be called now
    loss: str | None = None  # why it is no longer in the crew
    advice: str = ""  # should that happen again and again
    age: float = 0.0  # seconds in its present stage
    silence: float = 0.0

    @property
    def role(self) -> Role:
        return Role(self.actor, self.post.role)


class Crew:
    """`want` gives the posts for some nodes. `equip` gives what makes a new member's roles, or None
    if that must wait. The crew closes its `survey`."""

    def __init__(
        self,
        config: FaultsConfig,
        survey: Survey,
        want: Callable[[Sequence[Node]], list[Post]],
        equip: Callable[[Member], Build | None],
        say: Callable[[str], None],
        stop: StopRequest,
    ) -> None:
        self.replaced = 0
        self.wanted: list[Post] = []
        self._config = config
        self._survey = survey
        self._want = want
        self._equip = equip
        self._say = say
        self._stop = stop
        self._nodes: Sequence[Node] = ()
        self._members: dict[Post, Member] = {}
        self._failures: Counter[Post] = Counter()
        self._rests: dict[Post, Deadline] = {}
        self._mended = time.monotonic()
        self._stalled = 0.0

    def mend(self) -> None:
        """One round of the loop. It waits for nothing."""
        before, self._mended = self._mended, time.monotonic()
        elapsed = min(self._mended - before, _LONGEST_TICK)
        if (nodes := self._survey.nodes(elapsed)) != self._nodes:
            self._nodes, self.wanted = nodes, self._want(nodes)
            for post in self._members.keys() - set(self.wanted):
                self._dismiss(self._members[post], "its node has left, or has other work.")
        answered = ended(member.pulse for member in self._members.values())
        for member in list(self._members.values()):
            member.age += elapsed
            member.silence += elapsed
            if member.pulse in answered:
                self._hear(member)
            if not member.loss:
                self._move_on(member)
        for post in self.wanted:
            if post not in self._members and not self._stop:
                self._hire(post)
        self._check_progress(elapsed)

    def note_progress(self) -> None:
        """A run that does not call this for a long time is stopped."""
        self._stalled = 0.0

    def working(self, *roles: str) -> list[Member]:
        """The members that answer, of these roles or of all."""
        members = (self._members.get(post) for post in self.wanted)
        return [
            each
            for each in members
            if each and each.answers and (not roles or each.post.role in roles)
        ]

    def wait(
        self, calls: Mapping[Member, Call], seconds: float = math.inf, silence: float = math.inf
    ) -> None:
        """Mends until each call has ended or its member is lost, or has been silent that long."""
        deadline = Deadline(seconds)
        while True:
            awaited = [
                call for each, call in calls.items() if not each.loss and each.silence < silence
            ]
            done = ended(awaited, min(_POLL_SECONDS, deadline.remaining))
            if len(done) == len(awaited) or not deadline.remaining:
                return
            self.mend()

    def answers(self, calls: Mapping[Member, Call]) -> dict[Member, Any]:
        """Those that are there. Why a call failed, its member's pulse will tell."""
        done, found = ended(calls.values()), {}
        for member, call in calls.items():
            if call in done and not member.loss:
                with suppress(RunError, TimeoutError):
                    found[member] = call.result(self._config.hang_seconds)
        return found

    def ask(self, calls: Mapping[Member, Call], silence: float = math.inf) -> dict[Member, Any]:
        self.wait(calls, silence=silence)
        return self.answers(calls)

    def wait_until(self, condition: Callable[[], object], seconds: float = math.inf) -> None:
        deadline = Deadline(seconds)
        self.mend()
        while not condition() and deadline.remaining:
            time.sleep(min(_BRISK_POLL_SECONDS, deadline.remaining))
            self.mend()

    def close(self) -> None:
        for member in list(self._members.values()):
            self._dismiss(member, "the run has ended.")
        self._survey.close()

    def _hire(self, post: Post) -> None:
        if post in self._rests and self._rests[post].remaining:
            return
        self._rests.pop(post, None)
        title = post.role.title().replace("-", "").replace(" ", "")
        self._enlist(post, start_actor(title, post.node.id, threads=post.callers, gpus=post.gpus))

    def _enlist(self, post: Post, actor: Any) -> Member:
        self._members[post] = Member(post, actor, Call(actor.pulse.remote(), post.role))
        return self._members[post]

    def _hear(self, member: Member) -> None:
        try:
            pulse: Pulse = member.pulse.result(self._config.hang_seconds)
        except RunError as error:
            if isinstance(error.__cause__, ActorUnschedulableError):
                return self._dismiss(member, "its node has left.", rest=True)
            if not isinstance(error.__cause__, ActorUnavailableError):
                reason = str(error).strip().rpartition("\n")[2]
                return self._fail(member, f"Ray has given it up ({reason}).")
            member.answers = False  # Ray is restarting it, or cannot reach it
        else:
            if member.process not in (None, pulse.process):
                return self._take_back(member, pulse)
            if pulse.failure:
                return self._fail(member, self._cause(member, pulse.failure))
            limit = _SLOW_FACTOR * self._config.hang_seconds
            if pulse.oldest_call > limit and member.post.role != REPLAY:  # which waits by design
                return self._fail(member, f"a call took over {limit:g} seconds.", slow=True)
            if pulse.ready and not member.started:
                member.started, member.age = True, 0.0
            member.process, member.answers, member.silence = pulse.process, pulse.ready, 0.0
        member.pulse = Call(member.actor.pulse.remote(), member.post.role)
        return None

    def _move_on(self, member: Member) -> None:
        """Gives an empty member its roles, and gives up on one that takes too long."""
        hang = self._config.hang_seconds
        if member.started:
            if member.silence > hang + PULSE_SECONDS:
                self._fail(member, f"it gave no answer for {hang:g} seconds.", slow=True)
        elif member.process and not member.given_roles:
            member.age = 0.0
            if build := self._equip(member):
                member.actor.build.remote(member.process, build)
                member.given_roles = True
        elif member.age > (limit := _SLOW_FACTOR * hang):
            gpu = " Another job may hold its GPU." if member.post.gpus else ""
            self._fail(member, f"it did not start in {limit:g} seconds.{gpu}", slow=True)

    def _take_back(self, member: Member, pulse: Pulse) -> None:
        """An actor that Ray has restarted begins a new life."""
        member.loss, member.answers = "its process died.", False
        self._enlist(member.post, member.actor).process = pulse.process
        member.advice = f"If it ran out of memory, lower {_MEMORY_KEYS[member.post.role]}."
        self._count(member)

    def _cause(self, member: Member, failure: RunError | UsageError) -> str:
        """Raises for a failure that another try would only repeat."""
        post = member.post
        if isinstance(failure, UsageError):
            # The run is saved on the way out, which this post must not interrupt.
            self._dismiss(member, str(failure))
            self._rests[post] = Deadline(math.inf)
            raise UsageError(f"{post}: {failure}")
        if any(sign in str(failure).lower() for sign in ("out of memory", "memoryerror")):
            raise RunError(f"{post} ran out of memory: {failure} Lower {_MEMORY_KEYS[post.role]}.")
        return str(failure)

    def _fail(self, member: Member, cause: str, *, slow: bool = False) -> None:
        self._dismiss(member, cause, rest=True)
        member.advice = "If it is only slow, raise faults.hang_seconds." if slow else ""
        self._count(member)

    def _count(self, member: Member) -> None:
        if self._stop:  # a scheduler may have signalled every process
            return
        post = member.post
        if member.started and member.age > _PROVEN_SECONDS:
            del self._failures[post]
        self._failures[post] += 1
        if self._failures[post] > self._config.retries:
            raise given_up(post, self._failures[post], f"{member.loss} {member.advice}")
        self.replaced += 1
        self._say(f"Replacing {post}: {member.loss}")

    def _dismiss(self, member: Member, cause: str, *, rest: bool = False) -> None:
        member.loss, member.answers = cause, False
        del self._members[member.post]
        if rest:
            self._rests[member.post] = Deadline(_REST_SECONDS)
        ray.kill(member.actor)

    def _check_progress(self, elapsed: float) -> None:
        self._stalled += elapsed
        if self._stalled > (limit := 3 * _SLOW_FACTOR * self._config.hang_seconds):
            working = {member.post for member in self.working()}
            missing = ", ".join(str(post) for post in self.wanted if post not in working)
            cause = f"waiting for {missing}" if missing else "though every actor answers"
            raise RunError(
                f"nothing was played for {limit:g} seconds, "
                f"{cause if self.wanted else 'as no node has cores'}. Check the nodes, or raise "
                "faults.hang_seconds."
            )


def given_up(post: Post, failures: int, cause: str) -> RunError:
    times = f" {failures} times in a row" if failures > 1 else ""
    return RunError(
        f"{post} failed{times}: {cause.strip()}\n"
        "The run's logs/ray.log may say more, and faults.retries allows more tries."
    )
