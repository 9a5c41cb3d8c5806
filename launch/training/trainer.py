"""What the driver needs of a way to train."""

from typing import NamedTuple, Protocol

from chancezero.arrays import Metrics, Results
from chancezero.errors import RunError
from chancezero.launch.hosting.overview import Overview
from chancezero.launch.hosting.placement import ActorSpec
from chancezero.models import TrainedModel
from chancezero.runs.budget import Allowance
from chancezero.tensor_files import Tensors


class Advance(NamedTuple):
    positions: int
    results: Results  # the games that ended
    prepared: bool = False  # with this step, what comes before self-play is over


class SetbackError(RunError):
    """A trainer has lost what it had learned. The run can go back to its last checkpoint."""

    def __init__(self, spec: ActorSpec, cause: str) -> None:
        super().__init__(f"{spec} failed: {cause}")
        self.spec = spec
        self.cause = cause


class Trainer(Protocol):
    def restore(self, snapshot: Tensors) -> None:
        """Only before `start`."""

    def start(self) -> None:
        """Returns when `advance` can get to work at once."""

    def advance(self, seconds: float, progress: float, allowance: Allowance) -> Advance:
        """Watches training for about this long, and gives what was played since the last call.
        Training goes on between calls, until the `allowance` is used up. `progress` runs from 0 to
        1, and drives every schedule."""

    def take_metrics(self, seconds: float) -> Metrics:
        """Of the `seconds` of training since the last call."""

    def overview(self) -> Overview: ...

    def model(self) -> TrainedModel:
        """Large arrays, here and in a snapshot, last until the next `advance` or `close`."""

    def snapshot(self) -> Tensors: ...
    def close(self) -> None: ...
