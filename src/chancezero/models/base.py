"""What a model is. Each kind answers these for itself, so no caller tests its type."""

from __future__ import annotations

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from chancezero import _engine
from chancezero.arrays import Evaluator
from chancezero.errors import UsageError
from chancezero.large_arrays import LargeArray
from chancezero.rules import Rules, Variant
from chancezero.tensor_files import Tensors
from chancezero.traits import Traits

if TYPE_CHECKING:
    from torch import nn


class Model(ABC):
    """Values moves. It is plain data that pickles, and a `LoadedModel` runs it in one process."""

    rules: Rules = Rules()  # that it was trained under
    training: Mapping[str, Any] = {}  # what made it, for the record

    @property
    @abstractmethod
    def traits(self) -> Traits: ...

    @property
    def native(self) -> bool:
        """Whether the engine runs it with no Python. Then it has `load`, and else `evaluator`."""
        return True

    @property
    def net_size(self) -> int:
        """The weights that every value passes through. Only with some does a GPU help."""
        return 0

    def load(self, game: _engine.Game) -> _engine.Model:
        raise NotImplementedError

    def evaluator(self, game: _engine.Game, *, gpu: bool) -> Evaluator:
        """If its traits have quantiles, this is a `MoveEvaluator` too."""
        raise NotImplementedError

    def under(self, variant: Variant) -> Model:
        """Itself, unless other rules call for another."""
        return self

    def with_downgrade(self, tile: int | None) -> Model:
        raise UsageError(
            f"ntuple.downgrade_from is for an n-tuple table, not {self.traits.name}. Leave it out."
        )

    def shared_bytes(self) -> int:
        """Of the one copy that a node's tasks share. Raises UsageError if there is no room."""
        return 0

    def description(self) -> dict[str, Any]:
        """Its `kind` and its shape, if it has a file."""
        return {}

    def digest(self) -> str | None:
        """Of all that a trained model's moves depend on, and not of where or when it was saved."""
        return None

    def to_torch(self, game: _engine.Game) -> nn.Module:
        raise UsageError(
            f"only a net is a PyTorch module, and this is {self.traits.name}. "
            "Use its `values`, or load a net."
        )


class TrainedModel(Model):
    """A dataclass that has a file, with its `description` and its `tensors`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    game: str

    @classmethod
    @abstractmethod
    def from_file(cls, metadata: dict[str, Any], tensors: Tensors) -> Self:
        """Raises UsageError unless the two fit."""

    @abstractmethod
    def tensors(self) -> Tensors: ...

    def allow_import(self, name: str | None) -> None:
        """Raises UsageError if it needs any code of the user's but the class `name`."""

    def _identity(self) -> dict[str, Any]:
        """Stored sweeps know a model by a digest of this, so a new key stays out at its default."""
        return self.description()

    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self._identity(), sort_keys=True).encode())
        for name, array in sorted(self.tensors().items()):
            digest.update(name.encode())
            for piece in array.pieces() if isinstance(array, LargeArray) else [array]:
                digest.update(np.ascontiguousarray(piece).data)
        return digest.hexdigest()[:32]
