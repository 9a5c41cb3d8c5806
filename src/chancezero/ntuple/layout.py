"""What gives a table's weights their meaning."""

from dataclasses import dataclass
from itertools import pairwise

from chancezero._engine import TableShape
from chancezero.errors import UsageError
from chancezero.ntuple.patterns import Pattern
from chancezero.traits import Traits
from chancezero.wording import spell_bytes

WEIGHT_BYTES = 4
_BIAS_WEIGHTS = 1 << 18
_TILES = 16  # that a cell tells apart


@dataclass(frozen=True)
class Layout:
    patterns: list[Pattern]
    stages: list[int]  # the sum of tiles at which each begins, after the first
    initial_value: float
    relative_from: int | None = None
    horizon: int | None = None  # of survival, whose logit the weights then sum to
    sum_bias: bool = False

    def check(self) -> None:
        """The engine's limits, in the words of the config."""
        if len(self.patterns) > TableShape.max_patterns:
            raise UsageError(
                f"ntuple.patterns has {len(self.patterns)} patterns. Use at most "
                f"{TableShape.max_patterns}; each already stands for its 8 symmetries."
            )
        weights = sum(_TILES ** len(pattern) for pattern in self.patterns)
        if weights <= TableShape.max_stage_weights < weights + self.sum_bias * _BIAS_WEIGHTS:
            raise UsageError(
                "ntuple.patterns leaves no room for a bias. Add ntuple.sum_bias=false."
            )
        if weights > TableShape.max_stage_weights:
            raise UsageError(
                f"ntuple.patterns makes a table of {spell_bytes(WEIGHT_BYTES * weights)}, and the "
                f"largest is {spell_bytes(WEIGHT_BYTES * TableShape.max_stage_weights)} a stage. "
                f"Use shorter patterns: each cell multiplies the size by {_TILES}."
            )
        if len(self.stages) >= TableShape.max_stages or any(
            earlier >= later for earlier, later in pairwise(self.stages)
        ):
            raise UsageError(
                f"ntuple.stages must be at most {TableShape.max_stages - 1} sums of tiles, each "
                "larger than the one before, as in 16384,24576."
            )

    @property
    def traits(self) -> Traits:
        return Traits("an n-tuple table", horizon=self.horizon or 0, bootstrapped=True)

    def shape(self, game: str) -> TableShape:
        options = self.relative_from or 0, bool(self.horizon), self.sum_bias
        return TableShape(side_of(game), self.patterns, self.stages, self.initial_value, *options)


def side_of(game: str) -> int:
    if game not in TableShape.sides:
        raise UsageError(
            f"n-tuple tables are for {', '.join(TableShape.sides)}, not for {game}. "
            "Choose one of those games, or another algorithm.name."
        )
    return TableShape.sides[game]
