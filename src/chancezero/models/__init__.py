"""The models: what each answers, the built-in ones, and their files. Internal.

A table's is in `ntuple/`, and that of perfect play in `exact/`.
"""

from chancezero.models.base import Model, TrainedModel
from chancezero.models.builtin import BuiltinModel, FunctionModel
from chancezero.models.files import (
    BUILTIN_MODELS,
    MODEL_FILE,
    MODELS,
    ModelSource,
    game_in,
    is_named,
    load_model,
    model_file,
    open_model,
    save_model,
    training_of,
)
from chancezero.models.net import NetModel, net_traits

__all__ = [
    "BUILTIN_MODELS",
    "MODELS",
    "MODEL_FILE",
    "BuiltinModel",
    "FunctionModel",
    "Model",
    "ModelSource",
    "NetModel",
    "TrainedModel",
    "game_in",
    "is_named",
    "load_model",
    "model_file",
    "net_traits",
    "open_model",
    "save_model",
    "training_of",
]
