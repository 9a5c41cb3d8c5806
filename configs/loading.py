"""From YAML files and `key=value` overrides to checked dataclasses, and back."""

import codecs
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from difflib import get_close_matches
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml

from chancezero.configs.schema import Config
from chancezero.configs.values import NULLS, Key, describe, is_null, keys_of, shorten, unquoted
from chancezero.errors import UsageError, unknown_name

T = TypeVar("T")

MAX_BYTES = 256 * 1024  # Far above any real config, and still quick to parse.


def load_config(source: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Config:
    """The schema's defaults, then a YAML file or a built-in config, then the overrides."""
    name = os.fspath(source)
    reader = _Reader(Config)
    reader.read_file(name, read_mapping(name))
    for override in overrides:
        reader.read_override(override)
    return _build(Config, reader.values)


def read_mapping(name: str, folder: str = "") -> yaml.MappingNode:
    """A YAML file, or a built-in one in this subfolder of configs/. Every scalar is still text."""
    text = _read_text(name, folder)
    with blaming(name):
        root = compose(text)
        if root is None or is_null(root):
            raise UsageError("the file is empty. Write settings in it, one `key: value` a line.")
        if not isinstance(root, yaml.MappingNode):
            raise UsageError(f"expected lines of `key: value`; got {describe(root)}.")
    return root


def parse_options(schema: type[T], overrides: Sequence[str], owner: str) -> T:
    """The options of `owner`, such as a search: the schema's defaults, then the overrides."""
    reader = _Reader(schema, noun="option")
    if overrides and not reader.keys:
        raise UsageError(f"{owner} takes no options. Remove {shorten(overrides[0])!r}.")
    for override in overrides:
        reader.read_override(override, label=f"{owner} option")
    return cast(T, _changed(schema(), reader.values))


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


def builtin_configs(folder: str = "") -> dict[str, str]:
    """Each built-in config's name, and the text of its first comment line."""
    summaries = {}
    for name, file in _builtin_files(folder).items():
        comment = re.search(r"^#+(.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
        summaries[name] = comment[1].strip() if comment else ""
    return summaries


class _Reader:
    """Collects checked values by dotted key. A later source replaces an earlier one's."""

    def __init__(self, schema: type, noun: str = "key") -> None:
        self.keys: dict[str, Key] = keys_of(schema)
        self.sections = {section for key in self.keys for section in _sections_of(key)}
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
            key, equals, text = override.removeprefix("--").partition("=")
            key = key.strip()
            if not equals or not key:
                raise UsageError("write it as key=value, with no spaces around the `=`.")
            node = self._override_node(key, text)
            self._set(key, node)
            if key in self.sections:
                for inner, value, _ in self._entries(f"{key}.", node):
                    self._set(inner, value)

    def _override_node(self, key: str, text: str) -> yaml.Node:
        """Only a list, a mapping or quotes are read as YAML, so `a: b #1` stays as typed."""
        is_list = key in self.keys and (self.keys[key].is_list or self.keys[key].grouped)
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


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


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
    return replace(options, **own)


def _escaped(value: object) -> object:
    """Keeps OmegaConf from reading `${...}` as an interpolation, or `???` as a missing value."""
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    if not isinstance(value, str):
        return value
    if value.lstrip("\\") == "???":
        return f"\\{value}"
    return re.sub(r"(?<!\\)(\\*)\$\{", r"\1\1\\${", value)


def _builtin_files(folder: str) -> dict[str, Traversable]:
    files = (resources.files("chancezero.configs") / folder).iterdir()
    named = {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}
    return dict(sorted(named.items()))


def _read_text(name: str, folder: str) -> str:
    path, builtins = Path(name), _builtin_files(folder)
    # A folder does not hide a built-in config, since runs are often named after theirs.
    if name in builtins and not path.is_file():
        return builtins[name].read_text(encoding="utf-8")
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        if name != path.name or path.suffix in (".yaml", ".yml"):
            nearby = [*builtins, *map(str, path.parent.glob("*.y*ml"))]
            nearest = get_close_matches(name, nearby, n=1, cutoff=0.8)
            advice = f"Did you mean {nearest[0]!r}?" if nearest else "Check the path."
            raise UsageError(f"{name}: no such config file. {advice}") from None
        raise unknown_name("config", name, builtins) from None
    except IsADirectoryError:
        saved = path / "config.yaml"
        advice = f"Did you mean {str(saved)!r}?" if saved.exists() else "Name a YAML file."
        raise UsageError(f"{name!r} is a folder, not a config. {advice}") from None
    except OSError as error:
        raise UsageError(f"cannot read the config {name}: {error.strerror}.") from None
    with blaming(name):
        return _decode(content)


def _decode(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise UsageError(f"a config is at most {MAX_BYTES // 1024} KiB. Is this the right file?")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise UsageError("this is not a UTF-8 text file. Name a YAML file, saved as UTF-8.")
    return "\n".join(map(_tidy, re.split(r"\r\n?|\n", text)))


def _tidy(line: str) -> str:
    """Mends what PyYAML refuses and nobody can see: a trailing tab, a web page's no-break space."""
    before_value = r"^[ \xa0]*(?:-|[\w.]+:)?[ \xa0]*"
    return re.sub(before_value, lambda found: found[0].replace("\xa0", " "), line).rstrip(" \t\xa0")


def compose(text: str) -> yaml.Node | None:
    """The structure of a YAML document, with every scalar still text."""
    try:
        root: yaml.Node | None = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        parts = [(error.context, error.context_mark), (error.problem, error.problem_mark)]
        found = ", ".join(
            f"{words} (line {mark.line + 1})" if mark else words for words, mark in parts if words
        )
        advice = "Check the quotes and brackets, and indent with spaces."
        raise UsageError(f"broken YAML: {found}. {advice}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UsageError(f"remove the character U+{error.character:04X} (line {line}).") from None
    except (ValueError, OverflowError):
        raise UsageError(
            "broken YAML: an escape that is no character. Use single quotes."
        ) from None
    except RecursionError:
        raise UsageError("the YAML is nested too deeply to be a config.") from None
    if root is not None:
        _check_nodes(root)
    return root


def _check_nodes(root: yaml.Node) -> None:
    """Refuses tags, which would be ignored, and aliases that expand without bound."""
    untagged = {f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map")}
    pending, size = [root], 0
    while pending:
        node = pending.pop()
        size += len(node.value)
        if size > MAX_BYTES:
            raise UsageError("the YAML aliases expand too far. Write the values out.")
        if node.tag not in untagged:
            line = node.start_mark.line + 1
            raise UsageError(f"remove the YAML tag {node.tag!r} (line {line}), or quote the text.")
        if isinstance(node, yaml.SequenceNode):
            pending.extend(node.value)
        elif isinstance(node, yaml.MappingNode):
            pending.extend(child for entry in node.value for child in entry)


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
