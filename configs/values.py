"""The keys of a schema, and reading the text given for one as a value of its type.

YAML and OmegaConf guess a type from the spelling, so that `010` is 8 and `off` is false. Here YAML
supplies only the structure, and the field's type decides what the text means.
"""

import math
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import yaml

from chancezero.configs.yaml_files import describe, is_null, is_unquoted, shorten, unquoted
from chancezero.errors import UsageError
from chancezero.settings import Setting

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_BOUNDS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le}
_NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?|(\d+(_\d+)*)?\.\d+(_\d+)*)([eE][-+]?\d{1,4})?", re.ASCII)
_LARGEST_INTEGER = 2**63 - 1  # The engine and NumPy hold integers in 64 signed bits.
_KINDS: dict[object, str] = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    dict: "keys of your own",
    Any: "a number, true, false, null, text or a list",
}


@dataclass(frozen=True)
class Key:
    """A field that holds a value, as opposed to a section."""

    name: str  # Dotted, from the top of the schema.
    kind: Any  # one of `_KINDS`, or a Literal; for a list, that of its items.
    is_list: bool
    optional: bool
    default: object
    setting: Setting
    grouped: bool = False  # text such as `0 1 / 2 3`, which may be given as [[0, 1], [2, 3]]
    or_list: bool = False  # one value, or a list of several

    def allowed(self) -> str:
        """The values that the key takes, in words."""
        kind = _KINDS.get(self.kind) or f"one of {', '.join(self._choices)}"
        limits = " and ".join(f"{name.replace('_', ' ')} {x}" for name, x in self._bounds.items())
        text = ", ".join(filter(None, [kind, limits])) + " or a list" * self.grouped
        text += ", or a list of those" * self.or_list
        return "a list, each item " * self.is_list + text + ", or null" * self.optional

    def read(self, node: yaml.Node) -> object:
        """The value that `node` spells, or a UsageError that says what the key takes."""
        if self.optional and is_null(node):
            return None
        if self.kind is Any:
            return self._read_untyped(node)
        if self.or_list and len(_items(node)) == 1:
            return self._read_item(_items(node)[0])
        if self.is_list or self.or_list:
            if self.kind in (int, float):
                self.check_commas(node)
            return list(map(self._read_item, _items(node)))
        if self.grouped and isinstance(node, yaml.SequenceNode):
            return self._read_groups(node.value)
        return self._read_item(node)

    def check_commas(self, node: yaml.Node) -> None:
        """Refuses a list that may be one number, as 2,048 or 0,05. In brackets only a leading zero
        leaves a doubt, and powers of two, as 64,256, leave none."""
        for left, right in re.findall(r"(?<![^, ])(\d+),(?=(\d+)(?![^, ]))", _as_typed(node)):
            first, second = Decimal(left), Decimal(right)
            whole = left + ("" if first and len(right) == 3 else ".") + right
            may_be_thousands = (
                is_unquoted(node)
                and len(left) <= 3 == len(right)
                and float(whole) <= (self.setting.at_most or math.inf)
                and not int(first).bit_count() == int(second).bit_count() == 1
            )
            if may_be_thousands or (right.startswith("0") and right != "0"):
                raise UsageError(
                    f"{self.name} has {left},{right}, which may be one number or two. "
                    f"Write {whole} for one, or [{first},{second}] for a list."
                )

    @property
    def _bounds(self) -> dict[str, float]:
        return {name: x for name in _BOUNDS if (x := getattr(self.setting, name)) is not None}

    @property
    def _choices(self) -> dict[str, Any]:
        return _BOOLEANS if self.kind is bool else {str(each): each for each in get_args(self.kind)}

    def _read_untyped(self, node: yaml.Node) -> object:
        """With no type to go by, the spelling decides."""
        if isinstance(node, yaml.SequenceNode):
            return list(map(self.read, node.value))
        text = node.value if is_unquoted(node) else ""
        kind: type = bool if text.lower() in ("true", "false") else str
        if all(_NUMBER.fullmatch(item.strip()) for item in text.split(",")):
            if "," in text:
                raise self._refusal(node, f"For a list, write [{text}].")
            kind = float if re.search("[.eE]", text) else int
        return replace(self, kind=kind)._read_item(node)

    def _read_groups(self, nodes: list[yaml.Node]) -> str:
        words = [each.value if isinstance(each, yaml.SequenceNode) else [each] for each in nodes]
        groups = [" ".join(str(self._read_item(word)) for word in group) for group in words]
        # A bare number is part of a group, and never a whole one.
        if not any(is_unquoted(each) and _NUMBER.fullmatch(each.value) for each in nodes):
            return " / ".join(groups)
        return ("," if any(" " in group for group in groups) else " ").join(groups)

    def _read_item(self, node: yaml.Node) -> object:
        if not isinstance(node, yaml.ScalarNode):
            raise self._refusal(node)
        if node.tag != yaml.BaseLoader.DEFAULT_SCALAR_TAG:
            raise UsageError(f"remove the YAML tag {node.tag!r}, or quote the text.")
        if self.kind is dict:
            raise self._refusal(node, f"Write {self.name}.NAME=VALUE.")
        if self.kind in (int, float):
            return self._read_number(node, node.value.strip())
        if self.kind is str:
            if is_null(node):
                raise self._refusal(node, "Put it in quotes if you mean that text.")
            return node.value
        choices = {name.lower(): value for name, value in self._choices.items()}
        if (text := node.value.strip().lower()) in choices:
            return choices[text]
        nearest = get_close_matches(text, choices, n=1)
        raise self._refusal(node, f"Did you mean {nearest[0]!r}?" if nearest else "")

    def _read_number(self, node: yaml.Node, text: str) -> object:
        if not _NUMBER.fullmatch(text):
            raise self._refusal(node, "Write numbers like 12, 1_000 or 2.5e3.")
        if not math.isfinite(float(text)):
            raise self._refusal(node, "That is too large.")
        number = self.kind(exact := Decimal(text))  # A float would round seeds above 2**53.
        if self.kind is int and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            raise self._refusal(node, f"For thousands, write {text.replace('.', '')}.")
        if self.kind is int and abs(number) > _LARGEST_INTEGER:
            raise self._refusal(node, f"Whole numbers end at {_LARGEST_INTEGER}.")
        within = all(_BOUNDS[name](number, bound) for name, bound in self._bounds.items())
        if not within or (self.kind is int and number != exact):
            raise self._refusal(node)
        return number

    def _refusal(self, node: yaml.Node, advice: str = "") -> UsageError:
        message = f"{self.name} must be {self.allowed()}; got {describe(node)}. {advice}"
        return UsageError(message.rstrip())


class Keys(dict[str, Key]):
    """By dotted name. A field of type `dict[str, Any]` also answers for any name under it."""

    def __contains__(self, name: object) -> bool:
        section, _, last = str(name).rpartition(".")
        return name in self.keys() or (section in self.free and last.isidentifier())

    def __missing__(self, name: str) -> Key:
        return replace(self[name.rpartition(".")[0]], name=name, kind=Any, optional=True)

    @cached_property
    def free(self) -> set[str]:
        return {name for name, key in self.items() if key.kind is dict}

    @cached_property
    def sections(self) -> set[str]:
        return self.free | {
            name[: dot.start()] for name in self for dot in re.finditer(r"\.", name)
        }

    def entries(self, mapping: yaml.Node, prefix: str = "") -> Iterator[tuple[str, yaml.Node, int]]:
        """The dotted key, value and line of each entry, a section before its contents."""
        for name, node in mapping.value:
            key = prefix + (name.value if isinstance(name, yaml.ScalarNode) else describe(name))
            # A heading is left bare when the lines under it are commented out.
            if key not in self.sections or node.value != "":
                yield key, node, name.start_mark.line + 1
            if key in self.sections and isinstance(node, yaml.MappingNode):
                yield from self.entries(node, f"{key}.")

    def read(self, name: str, node: yaml.Node, noun: str = "key") -> dict[str, object]:
        """What one entry sets, which is nothing if it is a section."""
        if name in self.sections and isinstance(node, yaml.MappingNode):
            return {}
        if name in self:
            return {name: self[name].read(node)}
        if name in self.sections:
            inside = ", ".join(f"{name}.{each}" for each in self._names_in(name))
            raise UsageError(f"{name} is a section; got {describe(node)}. Set its keys: {inside}.")
        around = (each for each in self.sections - self.free if name.startswith(f"{each}."))
        section = max(around, key=len, default="")
        nearest = self._nearest(name.lower(), section)
        suggestion = f" Did you mean {nearest!r}?" if nearest else ""
        listing = f"{section} has" if section else "Choose from"
        choices = ", ".join(self._names_in(section))
        raise UsageError(f"unknown {noun} {shorten(name)!r}.{suggestion} {listing}: {choices}.")

    def _nearest(self, key: str, section: str) -> str | None:
        """By the last names, since any two whole keys of one section look alike."""
        last = {name: name.rpartition(".")[2] for name in [*self, *sorted(self.sections)]}
        everywhere, beside = list(last.values()), self._names_in(section)
        for name in last:
            if name.replace(".", "_") == re.sub(r"[.-]", "_", key):
                return name
        for names, cutoff in [(everywhere, 1), (beside, 0.7), (everywhere, 0.7)]:
            if close := get_close_matches(key.rpartition(".")[2], names, 1, cutoff):
                namesakes: list[str] = [name for name in last if last[name] == close[0]]
                return get_close_matches(key, namesakes, 1, 0)[0]
        return None

    def _names_in(self, section: str) -> list[str]:
        prefix = f"{section}." if section else ""
        inside = (key.removeprefix(prefix) for key in self if key.startswith(prefix))
        return list(dict.fromkeys(key.partition(".")[0] for key in inside))


def keys_of(schema: type) -> Keys:
    """Every key of a dataclass and of the dataclasses inside it, in the order declared."""
    return Keys((key.name, key) for key in _keys_under("", schema()))


def _keys_under(prefix: str, defaults: Any) -> Iterator[Key]:
    hints = get_type_hints(type(defaults))
    for field in fields(defaults):
        name, kind, default = prefix + field.name, hints[field.name], getattr(defaults, field.name)
        if is_dataclass(kind):
            yield from _keys_under(f"{name}.", default)
            continue
        if or_list := kind == float | list[float]:
            kind = float
        if optional := NoneType in get_args(kind):
            (kind,) = set(get_args(kind)) - {NoneType}
        if is_list := get_origin(kind) is list:
            (kind,) = get_args(kind)
        kind = dict if get_origin(kind) is dict else kind
        if kind not in _KINDS and get_origin(kind) is not Literal:
            raise TypeError(f"{name} has the type {kind}, which a setting cannot have")
        setting = field.metadata.get("setting", Setting(doc=""))
        grouped = "grouped" in field.metadata
        yield Key(name, kind, is_list, optional, default, setting, grouped, or_list)


def _items(node: yaml.Node) -> list[yaml.Node]:
    """The items of `[a, b]`, `a,b` or `a`."""
    if is_unquoted(node):
        return [unquoted(item.strip()) for item in node.value.split(",") if item.strip()]
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def _as_typed(node: yaml.Node) -> str:
    """A list without its brackets, with a bare comma only where it had one."""
    if not isinstance(node, yaml.SequenceNode):
        return str(node.value) if is_unquoted(node) else ""
    return " ".join(
        f"{left.value},{right.value}"
        for left, right in pairwise(filter(is_unquoted, node.value))
        if right.start_mark.index == left.end_mark.index + 1
    )
