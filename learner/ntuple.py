"""Training an n-tuple table. The engine's threads play and learn; this holds their arrays."""

import math
from dataclasses import asdict

import numpy as np

from chancezero.arrays import Floats, Metrics, Results
from chancezero.configs.schema import Config
from chancezero.errors import UsageError, diverged
from chancezero.games import engine_game
from chancezero.large_arrays import (
    PIECE,
    LargeArray,
    packed,
    packed_size,
    unpack_into,
    zeros_on_huge_pages,
)
from chancezero.learner.algorithm import Algorithm, Shape, check_survival
from chancezero.models import TrainedModel
from chancezero.ntuple.config import NtupleConfig
from chancezero.ntuple.layout import Layout
from chancezero.ntuple.model import TableModel
from chancezero.rules import Variant
from chancezero.tensor_files import Tensors
from chancezero.traits import Traits

_NO_LIMIT = 2**63 - 1
_SUMS_PER_WEIGHT = 2
_DIVERGED = "a weight is not finite", "ntuple.learning_rate"


class Ntuple(Algorithm):
    """TD(lambda) on a table, by threads that share it."""

    standalone = True
    unused_sections = ("net", "search", "self_play", "inference", "replay", "learner")

    def check(self, config: Config) -> None:
        config.ntuple.layout(config.game)
        check_survival(config, "ntuple.horizon", config.ntuple.horizon)
        if config.teacher.wanted:
            raise UsageError(
                "an n-tuple table learns only from its own games. Leave out teacher.*, or "
                "train a net."
            )

    def traits(self, config: Config) -> Traits:
        return config.ntuple.layout(config.game).traits

    def shape(self, config: Config) -> Shape:
        return _shape(config.ntuple.layout(config.game))

    def starting_point(self, model: TrainedModel) -> tuple[Shape, Tensors] | None:
        if not isinstance(model, TableModel):
            return None
        return _shape(model.layout), {"weights": model.weights}


def _shape(layout: Layout) -> Shape:
    return {f"ntuple.{key}": value for key, value in asdict(layout).items()}


def table_model(config: Config, weights: LargeArray) -> TableModel:
    layout, downgrade_from = config.ntuple.layout(config.game), config.ntuple.downgrade_from
    return TableModel(config.game, layout, weights, downgrade_from, rules=config.rules)


def table_sizes(game: str, config: NtupleConfig) -> dict[str, int]:
    """The arrays that training keeps, and how many values each has."""
    weights = config.layout(game).shape(game).weights
    sums = {"coherence": _SUMS_PER_WEIGHT * weights} if config.coherence else {}
    return {"weights": weights, **sums}


class TableLearner:
    def __init__(
        self,
        game: Variant,
        config: NtupleConfig,
        td_lambda: float,
        threads: int,
        seed: np.random.SeedSequence,
    ) -> None:
        sizes = table_sizes(game.name, config)
        self._arrays = {name: zeros_on_huge_pages(size) for name, size in sizes.items()}
        shape = config.layout(game.name).shape(game.name)
        self._trainer = shape.trainer(
            engine_game(game),
            self._arrays["weights"],
            td_lambda=td_lambda,
            threads=threads,
            seed=int(seed.generate_state(1, np.uint64)[0]),
        )
        self._config = config
        self._rate = 0.0
        self._error = 0.0
        self._updates = 0

    def train(self, seconds: float, rate: float, games: int | None = None) -> tuple[int, Results]:
        """For this long, or until that many games have ended. Gives the moves and those games."""
        limit = _NO_LIMIT if games is None else games
        config, sums = self._config, self._arrays.get("coherence")
        hazard = 1 / config.horizon if config.horizon else 0
        positions, results, error, updates = self._trainer.train(
            seconds, limit, rate, sums, config.restart_share, config.lives, hazard, config.all_draws
        )
        if not math.isfinite(error):
            raise diverged(*_DIVERGED)
        self._rate = rate
        self._error += error
        self._updates += updates
        return positions, results

    def take_metrics(self) -> Metrics:
        error = self._error / self._updates if self._updates else None
        self._error, self._updates = 0.0, 0
        return {"learning_rate": self._rate, "td_error": error}

    def read_weights(self, number: int) -> Floats:
        if not np.isfinite(piece := self._piece("weights", number)).all():
            raise diverged(*_DIVERGED)
        return piece

    def packed_sizes(self, name: str) -> list[int]:
        """Of each piece. Games reach little of a large table, so packing shrinks it severalfold."""
        count = math.ceil(self._arrays[name].size / PIECE)
        sizes = []
        for piece in (self._piece(name, number) for number in range(count)):
            if not np.isfinite(piece).all():  # no checkpoint is written before this has run
                raise diverged(*_DIVERGED)
            sizes.append(packed_size(piece))
        return sizes

    def read_packed(self, name: str, number: int) -> Floats:
        return packed(self._piece(name, number))

    def write_packed(self, name: str, number: int, content: Floats) -> None:
        unpack_into(self._piece(name, number), content)

    def _piece(self, name: str, number: int) -> Floats:
        return self._arrays[name][number * PIECE : (number + 1) * PIECE]
