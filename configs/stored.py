"""The configs in run folders, checkpoints and models, which an earlier release may have written."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from chancezero.configs.loading import Values, build_config, file_values, flatten
from chancezero.configs.schema import Config
from chancezero.configs.values import keys_of
from chancezero.ntuple.patterns import mixes_separators

# What a run that lacks the key was trained with, where that is not today's default.
_BEFORE_THE_KEY: Values = {
    "self_play.restart_share": 0.0,
    "search.leaves": 1,
    "ntuple.relative_from": None,
}


def load_stored_config(path: Path) -> Config:
    """A run's config.yaml. This runs the code of its game, so it is only for resuming."""
    return build_config(stored_values(path))


def stored_settings(path: Path) -> dict[str, Any]:
    """The same as nested values, for which no code of the user's is needed."""
    return with_defaults(file_values(path))


def stored_values(path: Path) -> Values:
    return _upgraded(file_values(path))


def with_defaults(saved: Mapping[str, Any]) -> dict[str, Any]:
    """The config in a checkpoint or a model, with today's keys."""
    values = _upgraded(flatten(saved))
    config = asdict(Config())
    keys = keys_of(Config)
    for key in filter(keys.__contains__, values):
        *sections, name = key.split(".")
        reduce(getitem, sections, config)[name] = values[key]
    return config


def _upgraded(values: Values) -> Values:
    values = flatten(Config()) | _BEFORE_THE_KEY | values
    # Text that is now refused as ambiguous was trained as one pattern.
    if mixes_separators(patterns := str(values["ntuple.patterns"])):
        values["ntuple.patterns"] = patterns.replace(",", " ")
    return values
