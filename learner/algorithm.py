"""What the loop needs of a learning algorithm."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Protocol

from chancezero.arrays import Arrays, Rows, Trajectories
from chancezero.configs.schema import AlgorithmConfig
from chancezero.learner.alphazero import AlphaZero
from chancezero.learner.classic import Classic
from chancezero.learner.quantile import Quantile

if TYPE_CHECKING:
    from torch import Tensor

    from chancezero.nets.base import Net


class Algorithm(Protocol):
    learner_bound: ClassVar[bool]  # a sample costs the learner more than a position costs self-play
    whole_games: ClassVar[bool]  # `rows` needs finished games, and not chunks of them

    def rows(self, trajectories: Trajectories) -> Rows:
        """What replay stores, a row a position. This runs in self-play actors, without PyTorch."""

    def teacher_rows(self, games: Rows) -> Rows:
        """Rows for `examples`, one a position, without PyTorch. The columns of `games` run over a
        teacher's whole games in order: `state`; `action`, the move played; its `reward`; `last`;
        `future`, the points from this move, its own included, to the game's end; and `q`
        [positions, actions], NaN where the teacher has no value in points."""

    def examples(self, target: Net, rows: Rows) -> Arrays:
        """The inputs and targets of one step. `target` is the net, or an earlier copy, and is only
        read: on a GPU, several threads make examples while the net trains."""

    def loss(self, net: Net, examples: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss to minimise, and scalars to report. It can run as a CUDA graph, so it neither
        reads nor copies a value on the host, and rows of zeros in PADDED columns change nothing."""


_ALGORITHMS: dict[str, Callable[[AlgorithmConfig], Algorithm]] = {
    "alphazero": AlphaZero,
    "quantile": Quantile,
    "classic": Classic,
}


def make_algorithm(config: AlgorithmConfig) -> Algorithm:
    return _ALGORITHMS[config.name](config)
