"""From YAML files and `key=value` overrides to checked dataclasses, and back."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from difflib import get_close_matches
from typing import Any, TypeAlias, TypeVar, cast

import yaml

from chancezero.configs.schema import Config
from chancezero.configs.values import NULLS, describe, keys_of, shorten, unquoted
from chancezero.configs.yaml_files import compose, read_with_bases
from chancezero.errors import UsageError, blaming

T = TypeVar("T")
Values: TypeAlias = dict[str, object]  # by dotted key


def load_config(source: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Config:
    """The schema's defaults, then a YAML file or a built-in config, then the overrides."""
    return build_config(file_values(source) | override_values(overrides))


def file_values(source: str | os.PathLike[str]) -> Values:
    """What a config and those that it builds on set."""
    reader = _Reader(Config)
    for name, root in read_with_bases(os.fspath(source)):
        reader.read_file(name, root)
    return reader.values


def override_values(overrides: Sequence[str]) -> Values:
    reader = _Reader(Config)
    for override in overrides:
        reader.read_override(override)
    return reader.values


def build_config(values: Values) -> Config:
    return _build(Config, values)


def parse_options(schema: type[T], overrides: Sequence[str], owner: str) -> T:
    """The options of `owner`, such as a search: the schema's defaults, then the overrides."""
    reader = _Reader(schema, noun="option")
    if overrides and not reader.keys:
        raise UsageError(f"{owner} takes no options. Remove {shorten(overrides[0])!r}.")
    for override in overrides:
        reader.read_override(override, label=f"{owner} option")
    return cast(T, _changed(schema(), reader.values))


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


class _Reader:
    """Collects checked values by dotted key. A later source replaces an earlier one's."""

    def __init__(self, schema: type, noun: str = "key") -> None:
        self.keys = keys_of(schema)
        self.sections = {section for key in self.keys for section in _sections_of(key)}
        self.sections |= self.keys.free
        self.noun = noun
        self.values: dict[str, object] = {}

    def read_file(self, name: str, root: yaml.MappingNode) -> None:
        seen: dict[str, int] = {}
        for key, node, line in self._entries("", root):
            with blaming(f"{name}, line {line}"):
                if key in seen:
                    raise UsageError(f"{key} is already set on line {seen[key]}. Keep only one.")
                seen[key] = line
                # A heading is left bare when the lines under it are commented out.
                if key not in self.sections or node.value != "":
                    self._set(key, node)

    def read_override(self, override: str, label: str = "override") -> None:
        with blaming(f"{label} {shorten(override)!r}"):
            key, text = split_override(override)
            node = self._override_node(key, text)
            self._set(key, node)
            if key in self.sections:
                for inner, value, _ in self._entries(f"{key}.", node):
                    self._set(inner, value)

    def _override_node(self, key: str, text: str) -> yaml.Node:
        """Only a list, a mapping or quotes are read as YAML, so `a: b #1` stays as typed."""
        is_list = key in self.keys and (
            self.keys[key].is_list or self.keys[key].grouped or self.keys[key].kind is Any
        )
        # `wandb agent` passes a nested parameter as a whole section in braces.
        if (is_list and text.lstrip().startswith("[")) or (
            key in self.sections and text[:1] == "{"
        ):
            return compose(text) or unquoted(text)
        if re.fullmatch(r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'""", text):
            return compose(text) or unquoted(text)
        return unquoted(text)

    def _entries(self, prefix: str, mapping: yaml.Node) -> Iterator[tuple[str, yaml.Node, int]]:
        """The dotted key, value and line of each entry, a section before its contents."""
        for name, node in mapping.value:
            key = prefix + (name.value if isinstance(name, yaml.ScalarNode) else describe(name))
            yield key, node, name.start_mark.line + 1
            if key in self.sections and isinstance(node, yaml.MappingNode):
                yield from self._entries(f"{key}.", node)

    def _set(self, key: str, node: yaml.Node) -> None:
        if key in self.keys.free and isinstance(node, yaml.MappingNode):
            return
        if key in self.keys:
            self.values[key] = self.keys[key].read(node)
        elif key not in self.sections:
            raise self._unknown(key)
        elif not isinstance(node, yaml.MappingNode):
            inside = ", ".join(f"{key}.{name}" for name in self._names_in(key))
            raise UsageError(f"{key} is a section; got {describe(node)}. Set its keys: {inside}.")

    def _unknown(self, key: str) -> UsageError:
        section = next((name for name in _sections_of(key) if name in self.sections), "")
        nearest = self._nearest(key.lower(), section)
        suggestion = f" Did you mean {nearest!r}?" if nearest else ""
        listing = f"{section} has" if section else "Choose from"
        return UsageError(
            f"unknown {self.noun} {shorten(key)!r}.{suggestion} "
            f"{listing}: {', '.join(self._names_in(section))}."
        )

    def _nearest(self, key: str, section: str) -> str | None:
        known = [*self.keys, *sorted(self.sections)]
        for name in known:
            if name.replace(".", "_") == re.sub(r"[.-]", "_", key):
                return name
        last_names = [_last_name(name) for name in known]
        # Comparing whole keys would make any two keys of one section look alike.
        close = [
            *get_close_matches(_last_name(key), last_names, n=1, cutoff=1),
            *get_close_matches(_last_name(key), self._names_in(section), n=1, cutoff=0.7),
            *get_close_matches(_last_name(key), last_names, n=1, cutoff=0.7),
        ]
        if not close:
            return None
        namesakes = [name for name in known if _last_name(name) == close[0]]
        return get_close_matches(key, namesakes, n=1, cutoff=0)[0]

    def _names_in(self, section: str) -> list[str]:
        prefix = f"{section}." if section else ""
        inside = (key.removeprefix(prefix) for key in self.keys if key.startswith(prefix))
        return list(dict.fromkeys(key.partition(".")[0] for key in inside))


def _sections_of(key: str) -> Iterator[str]:
    """For "a.b.c": "a.b", then "a"."""
    while key := key.rpartition(".")[0]:
        yield key


def _last_name(key: str) -> str:
    return key.rpartition(".")[2]


def _build(schema: type[T], values: Mapping[str, object]) -> T:
    from omegaconf import OmegaConf  # A quarter of a second, which quick commands would feel.

    changes = OmegaConf.create()
    for key, value in values.items():
        OmegaConf.update(changes, key, _escaped(value))
    return cast(T, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(schema), changes)))


def _changed(options: Any, values: Mapping[str, object]) -> Any:
    """As `_build`, for the few options of a command that must start quickly."""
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
