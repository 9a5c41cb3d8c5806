"""Recording GPU work once, to replay it with one launch. A small net's kernels take less time to
run than Python takes to launch them."""

import gc
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

T = TypeVar("T")

_FEWEST_ROWS = 256
# PyTorch allows one capture at a time in a process, and frees no memory during one.
_CAPTURING = threading.RLock()
# Of dropped recorders. PyTorch has 32 streams, which it hands out in turn whether in use or not,
# and the end of a graph frees its stream's cuBLAS workspace under any other graph that uses it.
_IDLE_STREAMS: list[torch.cuda.Stream] = []


def padded_count(rows: int) -> int:
    """A graph has one shape. These grow by at most a quarter, so that few graphs serve all."""
    unit = max(_FEWEST_ROWS, 1 << max(0, rows.bit_length() - 3))
    return max(unit, rows + -rows % unit)


def new_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()  # type: ignore[no-untyped-call]


class Recorder:
    """Its graphs share their memory: use each one's results before another is replayed. They end
    with it, and their memory goes back to the device."""

    def __init__(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()
        self._graphs: list[torch.cuda.CUDAGraph] = []
        with _CAPTURING:
            self.stream = _IDLE_STREAMS.pop() if _IDLE_STREAMS else new_stream()
        weakref.finalize(self, _release, self._graphs, self.stream).atexit = False

    def record(self, work: Callable[[], T]) -> tuple[torch.cuda.CUDAGraph, T]:
        """On the current stream, which should be `stream`. `work` does not run now, and must have
        run before, since libraries allocate on first use."""
        graph = torch.cuda.CUDAGraph()
        with _CAPTURING, _no_collection():
            torch.cuda.empty_cache()  # a graph cannot reuse the memory of that earlier run
            # Each thread has a handle of its own, which cannot be made during a capture.
            torch.cuda.current_blas_handle()  # type: ignore[no-untyped-call]
            # Other threads may go on using the GPU meanwhile.
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            self._graphs.append(graph)
            try:
                return graph, work()
            finally:
                graph.capture_end()


@contextmanager
def _no_collection() -> Iterator[None]:
    """The garbage collector could end another recorder's graphs, which would spoil a capture."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _release(graphs: list[torch.cuda.CUDAGraph], stream: torch.cuda.Stream) -> None:
    """The pool of ended graphs serves no others, and stays reserved until the cache is emptied."""
    with _CAPTURING:
        stream.synchronize()
        for graph in graphs:
            graph.reset()
        torch.cuda.empty_cache()
        _IDLE_STREAMS.append(stream)
