"""A trained table as a model, and as the content of a model file."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from chancezero import _engine
from chancezero.arrays import Floats
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.large_arrays import LargeArray
from chancezero.ntuple.layout import Layout
from chancezero.rules import Rules, Variant
from chancezero.traits import Traits


@dataclass(frozen=True)
class TableModel:
    game: str
    layout: Layout
    weights: Floats | LargeArray
    downgrade_from: int | None = None
    training: dict[str, Any] = field(default_factory=dict)  # what made it, for the record
    rules: Rules = field(default_factory=Rules)
    kind = "ntuple"
    traits = Traits("an n-tuple table")

    def load(self, game: _engine.Game) -> _engine.Model:
        """Copies nothing: the engine reads the weights in their file, or in Ray's object store."""
        shape = self.layout.shape(self.game)
        return shape.model(game, np.asarray(self.weights), self.downgrade_from or 0)

    def description(self) -> dict[str, Any]:
        """The metadata that only a table's file has."""
        table = {**asdict(self.layout), "downgrade_from": self.downgrade_from}
        if self.layout.relative_from is None:
            del table["relative_from"]  # stored sweeps know a table by a digest of this
        return {"kind": self.kind, "table": table}

    @classmethod
    def from_file(cls, metadata: dict[str, Any], weights: Floats | LargeArray) -> TableModel:
        game, table, rules = metadata["game"], dict(metadata["table"]), Rules(**metadata["rules"])
        tile = table.pop("downgrade_from")
        model = cls(game, Layout(**table), weights, tile, metadata["training"], rules)
        try:
            model.load(engine_game(Variant(game, rules)))
        except ValueError as error:
            raise UsageError(f"{str(error).rstrip('.')}.") from None
        return model
