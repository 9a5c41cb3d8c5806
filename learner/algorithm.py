"""What the loop needs of a learning algorithm."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Protocol

from numpy.random import Generator

from chancezero import _engine
from chancezero.arrays import Arrays, MoveEvaluator, Rows, Trajectories
from chancezero.configs.schema import AlgorithmConfig
from chancezero.learner.alphazero import AlphaZero
from chancezero.learner.classic import Classic
from chancezero.learner.quantile import Quantile

if TYPE_CHECKING:
    from torch import Tensor

    from chancezero.nets.base import Net


class Algorithm(Protocol):
    """Self-play turns its trajectories into `rows`, and those into rows with `targets`, which
    replay stores. Both run without PyTorch. The learner makes `examples` of a batch, for `loss`."""

    whole_games: ClassVar[bool]  # `rows` needs finished games, and not chunks of them

    def rows(self, trajectories: Trajectories) -> Rows:
        """A row a position."""

    def teacher_rows(self, games: Rows) -> Rows:
        """In place of `rows`. The columns of `games` run over a teacher's whole games in order:
        `state`; `action`, the move played; its `reward`; `last`; `future`, the points from this
        move, its own included, to the game's end; and `q` [positions, actions], NaN where the
        teacher has no value in points."""

    def targets(self, game: _engine.Game, net: MoveEvaluator, rows: Rows, rng: Generator) -> Rows:
        """The rows with those of their targets that need the net."""

    def examples(self, net: Net, rows: Rows) -> Arrays:
        """What the device gets for one step. On a GPU, several threads make examples while the net
        trains."""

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
