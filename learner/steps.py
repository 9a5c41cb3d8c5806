"""One step of the optimizer on a batch of examples: as it comes, or as a CUDA graph."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from chancezero.arrays import Arrays
from chancezero.configs.schema import LearnerConfig
from chancezero.learner.losses import PADDED
from chancezero.learner.optimizers import make_optimizer
from chancezero.nets.base import Net
from chancezero.nets.cuda_graphs import Recorder, padded_count

Named = dict[str, Tensor]
Loss = Callable[[Net, Named], tuple[Tensor, Named]]


class Stepper:
    def __init__(self, net: Net, loss: Loss, config: LearnerConfig) -> None:
        self._net = net
        self._loss = loss
        # Walking the modules for these would take a twentieth of a small net's step.
        self._parameters, self._device = list(net.parameters()), net.device
        self.stream: torch.cuda.Stream | None = None  # to step on; None is the present one
        self.optimizer = make_optimizer(net, config)

    def upload(self, examples: Arrays) -> Named:
        """Any thread may call this."""
        return {name: torch.from_numpy(each).to(self._device) for name, each in examples.items()}

    def step(self, batch: Named, rate: float) -> Named:
        """Returns the loss and its report, which are valid until the next step."""
        self.optimizer.set_rate(rate)
        return self._run(batch)

    def _run(self, batch: Named) -> Named:
        for parameter in self._parameters:
            parameter.grad = None
        loss, report = self._loss(self._net, batch)
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimizer.step()
        report = {"loss": loss, **report}
        return {name: torch.as_tensor(value).detach() for name, value in report.items()}


_Shapes = tuple[torch.Size, ...]


class GraphStepper(Stepper):
    """A graph for each shape of batch, from its second step on. The graphs hold on to the tensors
    of the optimizer."""

    def __init__(self, net: Net, loss: Loss, config: LearnerConfig) -> None:
        super().__init__(net, loss, config)
        self._recorder = Recorder()
        self.stream = self._recorder.stream
        self._inputs: dict[_Shapes, Named] = {}
        self._graphs: dict[_Shapes, tuple[torch.cuda.CUDAGraph, Named]] = {}

    def upload(self, examples: Arrays) -> Named:
        batch = {}
        for name, column in examples.items():
            source = torch.from_numpy(column)
            rows = padded_count(len(column)) if name.startswith(f"{PADDED}/") else len(column)
            batch[name] = source.new_zeros(rows, *column.shape[1:], device=self._device)
            batch[name][: len(column)].copy_(source)
        return batch

    def step(self, batch: Named, rate: float) -> Named:
        self.optimizer.set_rate(rate)
        shapes = tuple(column.shape for column in batch.values())
        if shapes not in self._inputs:
            self._inputs[shapes] = {name: column.clone() for name, column in batch.items()}
            return self._run(self._inputs[shapes])
        for name, column in self._inputs[shapes].items():
            column.copy_(batch[name])
        if shapes not in self._graphs:
            self._graphs[shapes] = self._recorder.record(partial(self._run, self._inputs[shapes]))
        graph, report = self._graphs[shapes]
        graph.replay()
        return report
