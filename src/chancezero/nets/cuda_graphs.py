"""Recording GPU work once, to replay it with one launch. A small net's kernels take less time to
run than Python takes to launch them."""

import threading
from collections.abc import Callable
from typing import TypeVar

import torch

T = TypeVar("T")

_FEWEST_ROWS = 256
_CAPTURING = threading.Lock()  # PyTorch allows one capture at a time in a process


def padded_count(rows: int) -> int:
    """A graph has one shape. These grow by at most a quarter, so that few graphs serve all."""
    unit = max(_FEWEST_ROWS, 1 << max(0, rows.bit_length() - 3))
    return max(unit, rows + -rows % unit)


def new_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()  # type: ignore[no-untyped-call]


class Recorder:
    """Its graphs share their memory: use each one's results before another is replayed."""

    def __init__(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()

    def record(self, work: Callable[[], T]) -> tuple[torch.cuda.CUDAGraph, T]:
        """On the current stream, which must not be the default one. `work` does not run now, and
        must have run before, since libraries allocate on first use."""
        graph = torch.cuda.CUDAGraph()
        with _CAPTURING:
            # Other threads may go on using the GPU meanwhile.
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                return graph, work()
            finally:
                graph.capture_end()
