"""A trained table as a model, and as the content of a model file."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from chancezero import _engine
from chancezero.arrays import Floats
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.hardware import free_memory
from chancezero.large_arrays import LargeArray
from chancezero.models import TrainedModel
from chancezero.ntuple.layout import Layout
from chancezero.rules import Rules, Variant
from chancezero.tensor_files import Tensors
from chancezero.traits import Traits
from chancezero.wording import spell_bytes


@dataclass(frozen=True)
class TableModel(TrainedModel):
    game: str
    layout: Layout
    weights: Floats | LargeArray
    downgrade_from: int | None = None
    training: dict[str, Any] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)

    @property
    def traits(self) -> Traits:
        return self.layout.traits

    def load(self, game: _engine.Game) -> _engine.Model:
        """Copies nothing: the engine reads the weights in their file, or in Ray's object store."""
        shape = self.layout.shape(self.game)
        return shape.model(game, np.asarray(self.weights), self.downgrade_from or 0)

    def with_downgrade(self, tile: int | None) -> TableModel:
        return replace(self, downgrade_from=tile)

    def shared_bytes(self) -> int:
        if (needed := self.weights.nbytes) > (free := free_memory()):
            raise UsageError(
                f"the table takes {spell_bytes(needed)} of memory, and {spell_bytes(free)} is "
                "free. End other programs, or use a smaller table."
            )
        return needed

    def tensors(self) -> Tensors:
        return {"weights": self.weights}

    def description(self) -> dict[str, Any]:
        # Later keys stay out while they are off, since sweeps know a table by a digest of this.
        items = asdict(self.layout).items()
        layout = {key: value for key, value in items if value is not None and value is not False}
        return {"kind": "ntuple", "table": {**layout, "downgrade_from": self.downgrade_from}}

    @classmethod
    def from_file(cls, metadata: dict[str, Any], tensors: Tensors) -> Self:
        game, table, rules = metadata["game"], dict(metadata["table"]), Rules(**metadata["rules"])
        tile, weights = table.pop("downgrade_from"), tensors["weights"]
        model = cls(game, Layout(**table), weights, tile, metadata["training"], rules)
        try:
            model.load(engine_game(Variant(game, rules)))
        except ValueError as error:
            raise UsageError(f"{str(error).rstrip('.')}.") from None
        return model
