"""Calls from one actor to another that may die, or be replaced, at any moment.

To the caller, a failed call is a late one. The driver finds the cause, and points the link anew.
"""

import time
from collections.abc import Sequence
from typing import Any

import ray

from chancezero.arrays import Weights
from chancezero.errors import RunError
from chancezero.launch.hosting.remote import Call, Role, ended
from chancezero.pending import Deadline, Pending

_MANY_RECEIVERS = 3  # of weights; for fewer, the object store costs more than it saves
_PUBLISHING_SHARE = 0.1  # the most of the learner's time that many receivers may take


class Link:
    """One method of whichever actor holds a role now."""

    def __init__(self, method: str, *, repeat: bool, apart: bool = False) -> None:
        """`repeat` says that a call which got no answer is made again. If not, it is given up."""
        self.target: Role | None = None
        self.waited = 0.0  # seconds, for answers
        self.repeat = repeat
        self._method = method
        self._apart = apart

    def __call__(self, *arguments: object) -> Pending[Any]:
        return _Answer(self, arguments)

    def send(self, arguments: Sequence[object]) -> Call:
        assert self.target is not None  # the driver wires an actor before it gives it work
        call = self.target.call_apart if self._apart else self.target.call
        return call(self._method, *arguments)


class _Answer:
    def __init__(self, link: Link, arguments: Sequence[object]) -> None:
        self._link = link
        self._arguments = arguments if link.repeat else ()
        self._asked = link.target
        self._call: Call | None = link.send(arguments)

    def result(self, timeout: float) -> Any:
        link, start, deadline = self._link, time.monotonic(), Deadline(timeout)
        if self._call is None or self._asked != link.target:
            if not link.repeat:
                return None
            self._asked, self._call = link.target, link.send(self._arguments)
        try:
            return self._call.result(timeout)
        except RunError:
            self._call = None
            time.sleep(deadline.remaining)  # the driver acts between turns
            raise TimeoutError from None
        finally:
            link.waited += time.monotonic() - start


class Publisher:
    """Sends weights to every inference role, and waits for none. One that is still taking the last
    weights misses these, so nothing queues for a slow or hung receiver."""

    def __init__(self) -> None:
        self.targets: Sequence[Role] = ()
        self._under_way: dict[Role, Call] = {}
        self._rest = Deadline(0)

    def __call__(self, weights: Weights, version: int) -> None:
        if self._rest.remaining:
            return
        start, many = time.thread_time(), len(self.targets) >= _MANY_RECEIVERS
        done = ended(self._under_way.values())
        self._under_way = {
            role: call
            for role, call in self._under_way.items()
            if call not in done and role in self.targets
        }
        free = [role for role in self.targets if role not in self._under_way]
        # An argument is serialised for each call. An object is, once, and crosses to a node once.
        content = ray.put(weights) if many and free else weights
        for role in free:
            self._under_way[role] = role.call_aside("set_weights", content, version)
        self._rest = Deadline(many * (time.thread_time() - start) / _PUBLISHING_SHARE)
