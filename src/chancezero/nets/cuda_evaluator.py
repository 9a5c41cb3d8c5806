"""Running a net on a GPU. The host fills a pinned buffer, and one CUDA graph does the rest."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from chancezero import _engine
from chancezero.arrays import Floats, Rows, Weights, row_count
from chancezero.nets.config import NetConfig
from chancezero.nets.cuda_graphs import Recorder, padded_count
from chancezero.nets.passes import Columns, Pass
from chancezero.nets.torch_evaluators import TorchEvaluator, padded_tensors

_MOST_MOVES = 65536  # of one pass
_MOST_STATES = 16384  # if the net values states


def graph_sizes(net: NetConfig) -> list[int]:
    most = _MOST_STATES if net.of_states else _MOST_MOVES
    sizes = [padded_count(1)]
    while sizes[-1] < most:
        sizes.append(padded_count(sizes[-1] + 1))
    return sizes


class _Graph(NamedTuple):
    """A pass, from pinned columns to a pinned result."""

    columns: Columns
    graph: torch.cuda.CUDAGraph
    result: Tensor


class CudaEvaluator(TorchEvaluator):
    """Records a graph for each kind and size of pass, when it first runs. Each evaluator has its
    own stream, so that several overlap."""

    def __init__(self, game: _engine.Game, net: NetConfig, sizes: Sequence[int] = ()) -> None:
        super().__init__(game, net, sizes or graph_sizes(net))
        self._graphs: dict[Hashable, _Graph] = {}
        self._recorder = Recorder()
        self._busy = threading.Lock()  # a search's threads may share one
        # Blocking, so that a thread which waits for it sleeps and does not spin.
        self._done = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
        with torch.cuda.stream(self._recorder.stream):
            self.net.cuda()

    def load(self, weights: Weights) -> None:
        with self._busy, torch.cuda.stream(self._recorder.stream):
            super().load(weights)

    def _run(self, work: Pass, columns: Rows, rows: int, *arguments: int) -> Floats:
        key, count = (work, rows, *arguments), row_count(columns)
        with self._busy, torch.cuda.stream(self._recorder.stream):
            if key not in self._graphs:
                self._graphs[key] = self._record(work, padded_tensors(columns, rows), arguments)
            pinned, graph, result = self._graphs[key]
            # The padding keeps rows of earlier batches.
            for name, column in columns.items():
                pinned[name].numpy()[:count] = column
            graph.replay()
            self._done.record()
            self._done.synchronize()
            return result.numpy()[:count].copy()

    def _record(self, work: Pass, columns: Columns, arguments: Sequence[int]) -> _Graph:
        net = self.net
        pinned = {name: column.pin_memory() for name, column in columns.items()}

        def run() -> Tensor:
            on_device = {name: column.cuda(non_blocking=True) for name, column in pinned.items()}
            return work(net, on_device, *arguments)

        result = run().cpu().pin_memory()
        graph, _ = self._recorder.record(lambda: result.copy_(run(), non_blocking=True))
        return _Graph(pinned, graph, result)
