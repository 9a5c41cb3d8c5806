"""Models by name or by file. Internal."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

from chancezero import _engine
from chancezero.arrays import Weights
from chancezero.errors import UsageError
from chancezero.exact.model import ExactModel
from chancezero.files import user_path
from chancezero.functions import ValueFunction
from chancezero.games import engine_game
from chancezero.nets.config import NetConfig, check_weights
from chancezero.ntuple.model import TableModel
from chancezero.pretrained import SHIPPED, names_shipped, shipped_file
from chancezero.rules import Rules, Variant
from chancezero.tensor_files import TensorFormat
from chancezero.traits import Traits

MODEL_FILE = "model.safetensors"
BUILTIN_MODELS = {
    "score": "The points of the move itself.",
    "heuristic": "A strong written-out evaluation. It ranks moves, and counts no points.",
    "eumr": "For 2048: emptiness, then uniformity, then monotonicity. It only ranks moves too.",
    "exact": "For 2048-2x2 and 2048-3x3: the points to come under perfect play.",
}

_FORMAT = TensorFormat("model", version=1)


@dataclass(frozen=True)
class BuiltinModel:
    name: str

    @property
    def traits(self) -> Traits:
        parts = ("emptiness", "uniformity", "monotonicity") if self.name == "eumr" else ()
        points = self.name == "score"
        return Traits(f"the model {self.name}", points, builtin=self.name, parts=parts)

    def fits(self, game: _engine.Game) -> bool:
        return hasattr(game, f"{self.name}_model")

    def load(self, game: _engine.Game) -> _engine.Model:
        model: _engine.Model = getattr(game, f"{self.name}_model")()
        return model


@dataclass(frozen=True)
class FunctionModel:
    function: ValueFunction
    traits = Traits("a value function")


@dataclass(frozen=True)
class NetModel:
    game: str
    net: NetConfig
    weights: Weights
    training: dict[str, Any] = field(default_factory=dict)  # what made it, for the record
    rules: Rules = field(default_factory=Rules)

    @property
    def traits(self) -> Traits:
        return net_traits(self.net)


TrainedModel: TypeAlias = NetModel | TableModel
Model: TypeAlias = BuiltinModel | ExactModel | FunctionModel | TrainedModel


def net_traits(net: NetConfig) -> Traits:
    if net.quantiles:
        return Traits("a quantile net", quantiles=True)
    if net.of_states:
        return Traits(f"a {net.name} net", policy=True, of_states=True)
    return Traits("an AlphaZero net", policy=True)


def rules_of(model: Model) -> Rules:
    """Those that it was trained under."""
    return model.rules if isinstance(model, TrainedModel) else Rules()


def open_model(
    source: str | os.PathLike[str] | ValueFunction, game: str, net: str | None = None
) -> Model:
    """A built-in or shipped model, a function, a model file, or a run folder's latest model, for
    `game`. A file whose net is a user's class opens only if `net` names that class too."""
    if callable(source):
        return FunctionModel(source)
    if source == "exact":
        return ExactModel(Variant(engine_game(game).name))
    if isinstance(source, str) and source in BUILTIN_MODELS:
        known = [name for name in BUILTIN_MODELS if BuiltinModel(name).fits(engine_game(game))]
        if source not in known:
            raise UsageError(
                f"{game} has no model {source}. Use a trained model, or one of: {', '.join(known)}."
            )
        return BuiltinModel(source)
    path = shipped_file(str(source), game) if names_shipped(source) else user_path(source)
    if os.path.isdir(path):  # noqa: PTH112 (Path's own test raises on a name that is too long)
        path /= MODEL_FILE
        if not os.path.lexists(path):
            raise UsageError(
                f"{path.parent} holds no {MODEL_FILE}. Name a run folder that has saved a model."
            )
    elif not os.path.lexists(path):
        names = [*SHIPPED, *BUILTIN_MODELS]
        nearest = get_close_matches(str(source).lower(), names, n=1)
        raise UsageError(
            f"there is no model {str(source)!r}. "
            + (f"Did you mean {nearest[0]!r}? " if nearest else "")
            + f"Name a run folder, a model file, or one of: {', '.join(names)}."
        )
    model = load_model(path)
    if model.game != game:
        raise UsageError(
            f"{path} is a model of {model.game}, not of {game}. Use --game {model.game}, "
            "or another model."
        )
    if isinstance(model, NetModel):
        _check_users_net(path, model, net)
    return model


def _check_users_net(path: Path, model: NetModel, allowed: str | None) -> None:
    name = model.net.name
    if allowed not in (None, name):
        raise UsageError(f"the net of {path} is {name}, not {allowed}. Change net.name.")
    if not model.net.imported:
        return
    if allowed is None:
        raise UsageError(
            f"the net of {path} is {name}, and a model file alone never makes chancezero import "
            f"code. If you trust that module, add net.name={name}."
        )
    from chancezero.nets.modules import load_weights, make_net

    load_weights(make_net(engine_game(model.game), model.net), model.weights)


def save_model(path: Path, model: TrainedModel) -> None:
    if isinstance(model, TableModel):
        own = model.description()
    else:
        own = {
            "kind": "quantile" if model.net.quantiles else "policy-value",
            "net": asdict(model.net),
        }
    metadata = {
        "game": model.game,
        "rules": model.rules.changes(),
        **own,
        "training": model.training,
    }
    arrays = {"weights": model.weights} if isinstance(model, TableModel) else model.weights
    _FORMAT.write(path, metadata, arrays)


def training_of(path: Path) -> dict[str, Any]:
    """A model file's record of its training, without reading its weights."""
    return dict(_FORMAT.metadata(path)["training"])


def load_model(path: Path) -> TrainedModel:
    metadata, weights = _FORMAT.read(path)
    try:
        known_rules = set(metadata["rules"]) <= set(asdict(Rules()))
        if metadata["kind"] not in ("policy-value", "quantile", TableModel.kind) or not known_rules:
            raise UsageError("its kind or its rules are unknown. Upgrade chancezero.")
        if metadata["kind"] == TableModel.kind:
            return TableModel.from_file(metadata, weights["weights"])
        net, rules = NetConfig(**metadata["net"]), Rules(**metadata["rules"])
        check_weights(engine_game(Variant(metadata["game"], rules)), net, weights)
        return NetModel(metadata["game"], net, weights, metadata["training"], rules)
    except UsageError as error:
        raise UsageError(f"cannot use {path}: {error}") from None
    except (KeyError, TypeError) as error:
        raise UsageError(f"cannot use {path}: its metadata is incomplete ({error}).") from None
