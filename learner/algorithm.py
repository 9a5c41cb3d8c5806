"""What the loop asks of a learning algorithm."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.random import Generator

from chancezero import _engine
from chancezero.arrays import Arrays, MoveEvaluator, Rows, Trajectories, with_prefix
from chancezero.configs.schema import ALGORITHMS, AlgorithmConfig, Config
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.models import NetModel, TrainedModel, net_traits
from chancezero.nets.config import NetConfig, check_fit
from chancezero.parts import users_code
from chancezero.tensor_files import Tensors
from chancezero.traits import Traits

if TYPE_CHECKING:
    from torch import Tensor

    from chancezero.nets.base import Net

Shape = dict[str, Any]  # the settings without which weights mean nothing, by dotted key


class Algorithm:
    """What is learned, and from what. A new one writes `rows` and `loss`.

    Self-play turns its trajectories into `rows`, and those into rows with `targets`, which replay
    stores. Both run without PyTorch. The learner makes a batch of `examples` of some rows, for
    `loss`. Each process makes its own instance, as `Class(config, **config.args)`.
    """

    whole_games: ClassVar[bool] = False  # `rows` needs finished games, and not chunks of them
    # A GPU may run `loss` as a CUDA graph: it neither reads nor copies a value on the host, and
    # rows of zeros in PADDED columns change nothing. No subclass inherits this promise.
    capturable: ClassVar[bool] = False
    of_states: ClassVar[bool] = False  # its net values states, and not afterstates
    replay_batches: ClassVar[int] = 64  # that replay holds, unless the config says
    largest_push: ClassVar[int] = 16384  # rows; a call to replay costs as much as playing 500
    standalone: ClassVar[bool] = False  # it plays and learns in one process, with no GPU or replay
    unused_sections: ClassVar[tuple[str, ...]] = ("ntuple",)  # of the config
    learns_survival: ClassVar[bool] = False  # its targets and its loss heed `horizon`
    horizon: int | None = None  # the net's, if its values are chances of surviving

    def __init_subclass__(cls) -> None:
        cls.capturable = vars(cls).get("capturable", False)

    def __init__(self, config: AlgorithmConfig) -> None:
        self.config = config

    def check(self, config: Config) -> None:
        """Raises UsageError unless it can train with the rest of the run's config."""
        net, search, name = config.net, config.search, self.config.name
        check_fit(engine_game(config.variant), net)
        if net.of_states != self.of_states:
            raise UsageError(
                f"algorithm.name={name} and net.name={net.name} only work together if both value "
                "states, or neither. For states, start from the config 2048-alphazero-classic."
            )
        if net.horizon and not self.learns_survival:
            raise UsageError(
                f"algorithm.name={name} learns points, and net.horizon asks for the chance of "
                "surviving. Add net.horizon=null, or give the class `learns_survival = True`."
            )
        check_survival(config, "net.horizon", net.horizon)
        unsearched = search.cheap_sims == 1 and min(search.full_share) < 1
        if net.of_states and search.tree == "default" and unsearched:
            raise UsageError(
                f"without a search, the default tree cannot choose a move by a {net.name} net. "
                "Add search.full_share=1, or raise search.cheap_sims."
            )
        if config.inference.cpu_backend in ("native", "int16") and not net.native:
            raise UsageError(f"the engine cannot run {net.name}. Use inference.cpu_backend=auto.")
        if config.teacher.wanted and not self.takes_teacher:
            raise UsageError(f"{name} has no teacher_rows. Write that, or leave out teacher.*.")

    def rows(self, trajectories: Trajectories) -> Rows:
        """Columns with a row a position."""
        raise NotImplementedError("write rows(self, trajectories)")

    def teacher_rows(self, games: Rows) -> Rows:
        """In place of `rows`. The columns of `games` run over a teacher's whole games in order:
        `state`; `action`, the move played; its `reward`; `last`; `future`, the points from this
        move, its own included, to the game's end; and `q` [positions, actions], NaN where the
        teacher has no value in points."""
        raise NotImplementedError

    def targets(self, game: _engine.Game, net: MoveEvaluator, rows: Rows, rng: Generator) -> Rows:
        """The rows with those of their targets that need the net."""
        return rows

    def examples(self, net: Net, rows: Rows) -> Arrays:
        """What the device gets for one step: here, each row's move and its columns. On a GPU,
        several threads make examples while the net trains."""
        rows = {name: column.copy() for name, column in rows.items()}  # replay's are read-only
        return rows | net.pack_moves(rows["state"], rows["action"])

    def loss(self, net: Net, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss to minimise, and scalars to log. One called `value` is the mean of the points
        that the net expects, by which the run notices divergence."""
        raise NotImplementedError("write loss(self, net, batch)")

    @property
    def takes_teacher(self) -> bool:
        return type(self).teacher_rows is not Algorithm.teacher_rows

    def traits(self, config: Config) -> Traits:
        """Of the model that it makes."""
        return net_traits(config.net)

    def shape(self, config: Config) -> Shape:
        return _shape(config.net)

    def starting_point(self, model: TrainedModel) -> tuple[Shape, Tensors] | None:
        """The model's shape, and a trainer's snapshot that has its weights. None for a kind of
        model that it does not train."""
        if not isinstance(model, NetModel):
            return None
        # From step 0 the learning rate warms up, while the optimizer learns the gradients' sizes.
        learner = {"steps": np.array(0), **with_prefix("net", model.weights)}
        return _shape(model.net), with_prefix("learner", learner)


def _shape(net: NetConfig) -> Shape:
    settings = asdict(net) | {"quantiles": net.quantile_outputs}
    return {f"net.{key}": value for key, value in settings.items()}


def check_survival(config: Config, key: str, horizon: int | None) -> None:
    if horizon and config.rules.win_tile:
        raise UsageError(
            f"with {key} the longest game is the best, so it would learn to avoid rules.win_tile. "
            f"Add {key}=null."
        )


def make_algorithm(run: Config) -> Algorithm:
    config = run.algorithm
    kind, part = ALGORITHMS.find(config.name), f"algorithm {config.name}"
    if not (isinstance(kind, type) and issubclass(kind, Algorithm)):
        raise UsageError(f"{part} is not a subclass of chancezero.Algorithm. Make it one.")
    call = ", ".join(["config", *(f"{key}=..." for key in config.args)])
    with users_code(part, f"call {kind.__name__}({call}) with algorithm.args"):
        algorithm = kind(config, **config.args)
    algorithm.config = config  # should its constructor not pass it on
    algorithm.horizon = run.net.horizon
    return algorithm
