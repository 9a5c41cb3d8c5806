"""From YAML files and `key=value` overrides to checked dataclasses, and back."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache
from types import FunctionType
from typing import Any, TypeAlias, TypeVar, cast

import yaml

from chancezero.configs.schema import Config
from chancezero.configs.values import Keys, keys_of
from chancezero.configs.yaml_files import NULLS, compose, read_with_bases, shorten, unquoted
from chancezero.errors import UsageError, blaming
from chancezero.games import Game, as_variant

T = TypeVar("T")
Values: TypeAlias = dict[str, object]  # by dotted key


def load_config(source: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Config:
    """The schema's defaults, then a YAML file or a built-in config, then the overrides."""
    return build_config(file_values(source) | override_values(overrides))


def file_values(source: str | os.PathLike[str]) -> Values:
    """What a config and those that it builds on set."""
    keys, values = keys_of(Config), {}
    for name, root in read_with_bases(os.fspath(source)):
        lines: dict[str, int] = {}
        for key, node, line in keys.entries(root):
            with blaming(f"{name}, line {line}"):
                if key in lines:
                    raise UsageError(f"{key} is already set on line {lines[key]}. Keep only one.")
                lines[key] = line
                values.update(keys.read(key, node))
    return values


def override_values(overrides: Sequence[str]) -> Values:
    return _read_overrides(keys_of(Config), overrides, "override", "key")


def build_config(values: Values) -> Config:
    from omegaconf import OmegaConf  # A quarter of a second, which quick commands would feel.

    changes = OmegaConf.create()
    for key, value in values.items():
        OmegaConf.update(changes, key, _escaped(value))
    return cast(Config, OmegaConf.to_object(OmegaConf.merge(_defaults(Config), changes)))


@cache
def _defaults(schema: type) -> Any:
    """Making these takes twice as long as merging into them, and a sweep has many configs."""
    from omegaconf import OmegaConf

    return OmegaConf.structured(schema)


def parse_options(schema: type[T], overrides: Sequence[str], owner: str) -> T:
    """The options of `owner`, such as a search: the schema's defaults, then the overrides."""
    if not (keys := keys_of(schema)) and overrides:
        raise UsageError(f"{owner} takes no options. Remove {shorten(overrides[0])!r}.")
    values = _read_overrides(keys, overrides, f"{owner} option", "option")
    return cast(T, _changed(schema(), values))


def split_override(override: str) -> tuple[str, str]:
    """The key and the text of `key=value`, W&B's `--key=value`, or Hydra's `+key=value`."""
    key, equals, text = override.removeprefix("--").lstrip("+").partition("=")
    if not equals or not key.strip():
        raise UsageError("write it as key=value, with no spaces around the `=`.")
    return key.strip(), text


def as_overrides(values: Mapping[str, object]) -> list[str]:
    """Overrides that read back as exactly these Python values."""
    return [f"{key}={spell(_plain(key, value))}" for key, value in flatten(values).items()]


def to_yaml(config: Any) -> str:
    """Every key of a config dataclass, as YAML that loads back to an equal config."""
    return _dump(asdict(config))


def spell(value: object) -> str:
    """A value on one line, as a file or an override takes it."""
    return _dump([value]).strip()[1:-1]  # Outside a list, YAML may add an end-of-document line.


def flatten(config: Any) -> dict[str, object]:
    """The values of a dataclass or a nested mapping, by dotted key."""
    flat: dict[str, object] = {}
    for key, value in (config if isinstance(config, Mapping) else asdict(config)).items():
        if isinstance(value, Mapping):
            flat.update({f"{key}.{inner}": item for inner, item in flatten(value).items()})
        else:
            flat[key] = value
    return flat


def _read_overrides(keys: Keys, overrides: Sequence[str], label: str, noun: str) -> Values:
    values: Values = {}
    for override in overrides:
        with blaming(f"{label} {shorten(override)!r}"):
            name, text = split_override(override)
            node = _node_of(keys, name, text)
            values |= keys.read(name, node, noun)
            for inner, value, _ in keys.entries(node, f"{name}.") if name in keys.sections else ():
                values |= keys.read(inner, value, noun)
    return values


def _node_of(keys: Keys, name: str, text: str) -> yaml.Node:
    """Only a list, a mapping or quotes are read as YAML, so `a: b #1` stays as typed."""
    takes_list = name in keys and (
        (key := keys[name]).is_list or key.or_list or key.grouped or key.kind is Any
    )
    is_yaml = (
        (takes_list and text.lstrip().startswith("["))
        or (
            name in keys.sections and text.startswith("{")
        )  # as `wandb agent` passes a nested parameter
        or re.fullmatch(r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'""", text)
    )
    return (compose(text) if is_yaml else None) or unquoted(text)


def _changed(options: Any, values: Mapping[str, object]) -> Any:
    """As `build_config`, for the few options of a command that must start quickly."""
    own = {key: value for key, value in values.items() if "." not in key}
    for section in {key.partition(".")[0] for key in values} - own.keys():
        start = f"{section}."
        inside = {key[len(start) :]: each for key, each in values.items() if key.startswith(start)}
        own[section] = _changed(getattr(options, section), inside)
    return options | own if isinstance(options, dict) else replace(options, **own)


def _escaped(value: object) -> object:
    """Keeps OmegaConf from reading `${...}` as an interpolation, or `???` as a missing value."""
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    if not isinstance(value, str):
        return value
    if value.lstrip("\\") == "???":
        return f"\\{value}"
    return re.sub(r"(?<!\\)(\\*)\$\{", r"\1\1\\${", value)


def _plain(key: str, value: object) -> object:
    """`value` in Python's own types, which are all that YAML can write."""
    if isinstance(value, type | FunctionType):  # a part, which each process imports for itself
        return f"{value.__module__}:{value.__qualname__}"
    if isinstance(value, Game) and not (variant := as_variant(value)).rules.changes():
        return variant.name
    if hasattr(value, "tolist"):  # NumPy scalars and arrays.
        value = value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, list | tuple):
        return [_plain(key, item) for item in value]
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise UsageError(
        f"{key} cannot be a {type(value).__name__}. "
        "Pass a number, a boolean, text, a path, None or a list."
    )


class _Dumper(yaml.SafeDumper):
    """Keeps each value on one line, and quotes any text that could be read as something else."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        is_word = re.fullmatch(r"[A-Za-z][\w./-]*", data, re.ASCII) and data not in NULLS
        return self.represent_scalar(self.DEFAULT_SCALAR_TAG, data, style=None if is_word else '"')

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        return self.represent_sequence(self.DEFAULT_SEQUENCE_TAG, data, flow_style=True)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)


def _dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
