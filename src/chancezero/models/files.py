"""Models by name or by file."""

from __future__ import annotations

import os
from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

from chancezero.errors import UsageError, blaming
from chancezero.files import user_path
from chancezero.functions import ValueFunction
from chancezero.games import engine_game
from chancezero.games.own import known_game
from chancezero.models.base import Model, TrainedModel
from chancezero.models.builtin import FunctionModel
from chancezero.parts import Registry, is_import_path
from chancezero.pretrained import SHIPPED, names_shipped, shipped_file
from chancezero.rules import Rules
from chancezero.tensor_files import TensorFormat

MODEL_FILE = "model.safetensors"
# Each makes its model for a game's name, and its docstring is its line in `chancezero list`.
BUILTIN_MODELS = {
    "score": "chancezero.models.builtin:score",
    "heuristic": "chancezero.models.builtin:heuristic",
    "eumr": "chancezero.models.builtin:eumr",
    "exact": "chancezero.exact.model:exact",
}
MODELS = Registry("model", BUILTIN_MODELS)
_KINDS = Registry(
    "kind of model file",
    {
        "policy-value": "chancezero.models.net:NetModel",
        "quantile": "chancezero.models.net:NetModel",
        "ntuple": "chancezero.ntuple.model:TableModel",
    },
)
_FORMAT = TensorFormat("model", version=2)

ModelSource: TypeAlias = str | os.PathLike[str] | ValueFunction | Model


def open_model(source: ModelSource, game: str, net: str | None = None) -> Model:
    """A built-in or shipped model, a function or its `module:name`, a model file, or a run folder's
    latest model, for `game`. A file whose net is a user's class opens only if `net` names it."""
    if isinstance(source, Model):
        return source
    if isinstance(source, str) and source in BUILTIN_MODELS:
        built_in: Model = MODELS.find(source)(game)
        return built_in
    named = _names_function(source)
    function = MODELS.find(str(source)) if named else source
    if callable(function):
        return FunctionModel(function)
    if named or not isinstance(source, str | os.PathLike):
        raise UsageError(
            f"{source!r} is no model. Give a name, a path, or a function that values afterstates."
        )
    path = shipped_file(str(source), game) if names_shipped(source) else model_file(source)
    engine_game(game)  # the user has named it, so the file may too
    model = load_model(path)
    if model.game != game:
        raise UsageError(
            f"{path} is a model of {model.game}, not of {game}. Use --game {model.game}, "
            "or another model."
        )
    with blaming(f"cannot use {path}"):
        model.allow_import(net)
    return model


def is_named(source: object) -> bool:
    """Whether it stands for a model by a name, and not by a path."""
    return isinstance(source, str) and (
        source in BUILTIN_MODELS or names_shipped(source) or _names_function(source)
    )


def _names_function(source: object) -> bool:
    return isinstance(source, str) and is_import_path(source) and not os.path.lexists(source)


def model_file(source: str | os.PathLike[str]) -> Path:
    """The file itself, or a run folder's latest model."""
    path = user_path(source)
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
    return path


def save_model(path: Path, model: TrainedModel) -> None:
    metadata = {
        "game": model.game,
        "rules": model.rules.changes(),
        **model.description(),
        "training": model.training,
    }
    _FORMAT.write(path, metadata, model.tensors())


def training_of(path: Path) -> dict[str, Any]:
    """A model file's record of its training, without reading its weights."""
    return dict(_FORMAT.metadata(path)["training"])


def game_in(path: Path) -> str:
    return str(_FORMAT.metadata(path).get("game"))


def load_model(path: Path) -> TrainedModel:
    metadata, tensors = _FORMAT.read(path)
    with blaming(f"cannot use {path}"):
        try:
            known_rules = set(metadata["rules"]) <= set(asdict(Rules()))
            if metadata["kind"] not in _KINDS.builtins or not known_rules:  # a file names no code
                raise UsageError("its kind or its rules are unknown. Upgrade chancezero.")
            metadata["game"] = known_game(metadata["game"])
            model: TrainedModel = _KINDS.find(metadata["kind"]).from_file(metadata, tensors)
        except (KeyError, TypeError) as error:
            raise UsageError(f"its metadata is incomplete ({error}).") from None
    return model
