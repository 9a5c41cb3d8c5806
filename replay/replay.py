"""The replay role: a buffer whose callers wait so that samples keep their ratio to inserts."""

import threading
from collections import Counter

import numpy as np

from chancezero.arrays import Arrays, Rows, row_count, under_prefix, with_prefix
from chancezero.configs.schema import ReplayConfig
from chancezero.replay.buffer import Buffer

# Self-play may run this many of the learner's requests ahead, so that jitter stalls no one.
_SLACK_IN_REQUESTS = 3


class Replay:
    """Thread-safe. Each insert earns credit and each sample spends it.

    A sample waits for enough credit, and an insert waits while there is too much, with its rows
    already in, so that none ages in a queue. The limit is above one request, so the two never wait
    at once.
    """

    def __init__(self, config: ReplayConfig, request_size: int, seed: np.random.SeedSequence):
        self._ratio = config.samples_per_insert
        self._share = config.share or 1
        self._request_size = request_size
        assert config.capacity is not None  # the plan has sized it
        self._buffer = Buffer(config.capacity)
        self._rng = np.random.default_rng(seed)
        self._changed = threading.Condition()
        self._credit = 0.0  # in samples
        self._totals: Counter[str] = Counter()

    def insert(self, rows: Rows) -> None:
        positions = round(row_count(rows) / self._share)  # that were played for these rows
        with self._changed:
            self._buffer.insert(rows)
            self._credit += (self._ratio or 0) * positions
            self._totals["inserts"] += positions
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._credit < _SLACK_IN_REQUESTS * self._request_size)

    def sample(self) -> Rows:
        """`request_size` rows."""
        cost = self._request_size if self._ratio else 0
        with self._changed:
            self._changed.wait_for(lambda: self._buffer.size and self._credit >= cost)
            self._credit -= cost
            self._totals["samples"] += self._request_size
            self._changed.notify_all()
            return self._buffer.sample(self._request_size, self._rng)

    def take_totals(self) -> Counter[str]:
        """Inserts and samples since the last call, and the size now."""
        with self._changed:
            totals, self._totals = self._totals, Counter()
            totals["size"] = self._buffer.size
        return totals

    def snapshot(self) -> Arrays:
        with self._changed:
            return {
                "credit": np.array(self._credit),
                **with_prefix("rows", self._buffer.contents()),
            }

    def restore(self, snapshot: Arrays) -> None:
        """Into a new replay. A smaller one keeps the newest rows."""
        with self._changed:
            if rows := under_prefix("rows", snapshot):
                self._buffer.insert(rows)
            self._credit = float(snapshot["credit"]) if self._ratio else 0.0
            self._changed.notify_all()
