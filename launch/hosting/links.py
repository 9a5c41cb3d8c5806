"""Calls from one actor to another that may die, or be replaced, at any moment.

To the caller, a failed call is a late one. The driver finds the cause, and names the successor.
"""

import threading
import time
from collections.abc import Sequence
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError

from chancezero.arrays import Rows, Weights
from chancezero.pending import Deadline

_RETRY_SECONDS = 0.1
_JOURNEY_SECONDS = 0.015  # of a push and its answer, on a busy machine
_PUBLISHING_SHARE = 0.1  # the most of the learner's time that sending weights may take


class ReplayLink:
    """For one thread."""

    def __init__(self) -> None:
        self.replay: Any = None
        self._asked: Any = None
        self._call: Any = None
        self._journey = Deadline(0)

    @property
    def is_overdue(self) -> bool:
        """Whether to wait for the last push now. Moves played meanwhile hide its journey, but
        grow old if the learner is behind."""
        return self._call is not None and not self._journey.remaining

    def insert(self, rows: Rows) -> None:
        """A push that gets no answer may have arrived all the same, so it is not sent again."""
        self.wait()
        self._call = self._next_asked().insert.remote(rows)
        self._journey = Deadline(_JOURNEY_SECONDS)

    def wait(self) -> None:
        """For the answer to the last push, which replay gives once the learner has caught up."""
        self._answer()
        self._call = None

    def sample(self) -> Rows:
        """The next request is under way while the learner trains on this one."""
        rows: Rows | None = None
        while rows is None:
            rows = self._answer()
            self._call = self._next_asked().sample.remote()
        return rows

    def _next_asked(self) -> Any:
        while self.replay is None:
            time.sleep(_RETRY_SECONDS)
        self._asked = self.replay
        return self._asked

    def _answer(self) -> Any:
        """None if the call failed, or its actor has a successor."""
        while self._call is not None and self._asked == self.replay:
            try:
                return ray.get(self._call, timeout=_RETRY_SECONDS)
            except GetTimeoutError:
                continue
            except RayError:
                time.sleep(_RETRY_SECONDS)
                break
        return None


class Publisher:
    """Thread-safe. Sends the latest weights to every receiver, and waits for none. One that is
    still taking earlier weights is skipped, so nothing queues for a slow or hung receiver."""

    def __init__(self, weights: Weights, version: int) -> None:
        self._lock = threading.Lock()
        self._weights, self._version = weights, version
        self._sent: dict[Any, tuple[int, Any] | None] = {}  # by receiver: the version and the call
        self._rest = Deadline(0)

    def connect(self, receivers: Sequence[Any]) -> None:
        with self._lock:
            self._sent = {each: self._sent.get(each) for each in receivers}

    def publish(self, weights: Weights, version: int) -> None:
        with self._lock:
            self._weights, self._version = weights, version
        self.send()

    def send(self) -> None:
        with self._lock:
            behind = {
                receiver: sent and sent[1]
                for receiver, sent in self._sent.items()
                if not sent or sent[0] != self._version
            }
            if not behind or self._rest.remaining:
                return
            start, calls = time.thread_time(), [call for call in behind.values() if call]
            busy = set(ray.wait(calls, num_returns=len(calls), timeout=0)[1] if calls else ())
            if free := [receiver for receiver, call in behind.items() if call not in busy]:
                stored = ray.put(self._weights)  # it is serialised once, and reaches a node once
                for each in free:
                    self._sent[each] = self._version, each.set_weights.remote(stored, self._version)
            self._rest = Deadline((time.thread_time() - start) / _PUBLISHING_SHARE)
