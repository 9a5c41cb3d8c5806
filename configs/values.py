"""The keys of a schema, and reading the text given for one as a value of its type.

YAML guesses a type from the spelling, so that `010` is 8 and `off` is false. Here YAML supplies
only the structure, and the field's type decides what the text means.
"""

import math
import re
from dataclasses import dataclass, fields, is_dataclass, replace
from decimal import Decimal
from difflib import get_close_matches
from itertools import pairwise
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import yaml

from chancezero.errors import UsageError
from chancezero.settings import Setting

# "None" is what `wandb agent` passes. "none" stays free to be a name.
NULLS = frozenset({"", "~", "null", "Null", "NULL", "None"})

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_UNTAGGED = yaml.BaseLoader.DEFAULT_SCALAR_TAG
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(
    rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]{{1,4}})?"
)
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

    def allowed(self) -> str:
        """The values that the key takes, in words."""
        bounds = {
            "at least": self.setting.at_least,
            "above": self.setting.above,
            "at most": self.setting.at_most,
        }
        limits = " and ".join(f"{word} {x}" for word, x in bounds.items() if x is not None)
        text = _KINDS.get(self.kind) or f"one of {', '.join(_choices(self.kind))}"
        if limits:
            text += f", {limits}"
        if self.grouped:
            text += " or a list"
        if self.is_list:
            text = f"a list, each item {text}"
        return f"{text}, or null" if self.optional else text

    def read(self, node: yaml.Node) -> object:
        """The value that `node` spells, or a UsageError that says what the key takes."""
        if self.kind is Any:
            return self._read_untyped(node)
        if self.optional and is_null(node):
            return None
        if self.is_list:
            if self.kind in (int, float):
                self.check_commas(node)
            return [self._read_item(item) for item in _items(node)]
        if self.grouped and isinstance(node, yaml.SequenceNode):
            return self._read_groups(node)
        return self._read_item(node)

    def check_commas(self, node: yaml.Node) -> None:
        """Refuses a list that may be one number, as 2,048 or 0,05. In brackets only a leading zero
        leaves a doubt, and powers of two, as 64,256, leave none."""
        for pair in _tight_pairs(node):
            left, right = pair.split(",")
            first, second = Decimal(left), Decimal(right)
            whole = pair.replace(",", "" if first and len(right) == 3 else ".")
            may_be_thousands = (
                _is_unquoted(node)
                and len(left) <= 3 == len(right)
                and float(whole) <= (self.setting.at_most or math.inf)
                and not int(first).bit_count() == int(second).bit_count() == 1
            )
            if may_be_thousands or (right.startswith("0") and right != "0"):
                raise UsageError(
                    f"{self.name} has {pair}, which may be one number or two. "
                    f"Write {whole} for one, or [{first},{second}] for a list."
                )

    def _read_untyped(self, node: yaml.Node) -> object:
        """With no type to go by, the spelling decides."""
        if isinstance(node, yaml.SequenceNode):
            return [self._read_untyped(item) for item in node.value]
        if is_null(node):
            return None
        kind: type = str
        if _is_unquoted(node):
            if all(_NUMBER.fullmatch(item.strip()) for item in node.value.split(",")):
                if "," in node.value:
                    raise self._refusal(node, f"For a list, write [{node.value}].")
                kind = float if re.search("[.eE]", node.value) else int
            elif node.value.lower() in ("true", "false"):
                kind = bool
        return replace(self, kind=kind)._read_item(node)

    def _read_groups(self, node: yaml.Node) -> str:
        groups = [
            " ".join(str(self._read_item(word)) for word in _words(group)) for group in node.value
        ]
        # A bare number is part of a group, and never a whole one.
        has_numbers = any(
            isinstance(item, yaml.ScalarNode) and _NUMBER.fullmatch(item.value)
            for item in node.value
        )
        if not has_numbers:
            return " / ".join(groups)
        return ("," if any(" " in group for group in groups) else " ").join(groups)

    def _read_item(self, node: yaml.Node) -> object:
        if not isinstance(node, yaml.ScalarNode):
            raise self._refusal(node)
        if node.tag != _UNTAGGED:
            raise UsageError(f"remove the YAML tag {node.tag!r}, or quote the text.")
        if self.kind is dict:
            raise self._refusal(node, f"Write {self.name}.NAME=VALUE.")
        if self.kind is str:
            if is_null(node):
                raise self._refusal(node, "Put it in quotes if you mean that text.")
            return node.value
        text = node.value.strip()
        if self.kind in (int, float):
            return self._read_number(node, text)
        choices = _BOOLEANS if self.kind is bool else _choices(self.kind)
        for spelling in (text, text.lower()):
            if spelling in choices:
                return choices[spelling]
        nearest = get_close_matches(text.lower(), choices, n=1)
        raise self._refusal(node, f"Did you mean {nearest[0]!r}?" if nearest else "")

    def _read_number(self, node: yaml.Node, text: str) -> float:
        if not _NUMBER.fullmatch(text):
            raise self._refusal(node, "Write numbers like 12, 1_000 or 2.5e3.")
        number = float(text)
        if not math.isfinite(number):
            raise self._refusal(node, "That is too large.")
        if self.kind is int:
            if re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", text):
                raise self._refusal(node, f"For thousands, write {text.replace('.', '')}.")
            exact = Decimal(text)  # A float would round seeds above 2**53.
            number = int(exact)
            if number != exact:
                raise self._refusal(node)
            if abs(number) > _LARGEST_INTEGER:
                raise self._refusal(node, f"Whole numbers end at {_LARGEST_INTEGER}.")
        bounds = self.setting
        if (
            (bounds.at_least is not None and number < bounds.at_least)
            or (bounds.above is not None and number <= bounds.above)
            or (bounds.at_most is not None and number > bounds.at_most)
        ):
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
        return replace(self[name.rpartition(".")[0]], name=name, kind=Any, default=None)

    @property
    def free(self) -> set[str]:
        return {name for name, key in self.items() if key.kind is dict}


def keys_of(schema: type) -> Keys:
    """Every key of a dataclass and of the dataclasses inside it, in the order declared."""
    return Keys(_keys_under("", schema()))


def is_null(node: yaml.Node) -> bool:
    return _is_unquoted(node) and node.value in NULLS


def describe(node: yaml.Node) -> str:
    """What the user gave, short enough for a message."""
    if isinstance(node, yaml.ScalarNode):
        return repr(shorten(node.value)) if node.value else "an empty value"
    return "a list" if isinstance(node, yaml.SequenceNode) else "a mapping"


def shorten(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:77]}..."


def unquoted(text: str) -> yaml.ScalarNode:
    """A node for text that YAML must not interpret."""
    return yaml.ScalarNode(_UNTAGGED, text)


def _keys_under(prefix: str, defaults: Any) -> dict[str, Key]:
    keys = {}
    hints = get_type_hints(type(defaults))
    for field in fields(defaults):
        name, kind, default = prefix + field.name, hints[field.name], getattr(defaults, field.name)
        if is_dataclass(kind):
            keys.update(_keys_under(f"{name}.", default))
            continue
        optional = get_origin(kind) in (Union, UnionType)
        if optional:
            (kind,) = set(get_args(kind)) - {NoneType}
        if get_origin(kind) is dict:
            kind = dict
        is_list = get_origin(kind) is list
        if is_list:
            (kind,) = get_args(kind)
        if kind not in _KINDS and get_origin(kind) is not Literal:
            raise TypeError(f"{name} has the type {kind}, which a setting cannot have")
        setting = field.metadata.get("setting", Setting(doc=""))
        keys[name] = Key(
            name, kind, is_list, optional, default, setting, "grouped" in field.metadata
        )
    return keys


def _choices(literal: object) -> dict[str, object]:
    return {str(choice): choice for choice in get_args(literal)}


def _is_unquoted(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.tag == _UNTAGGED


def _words(node: yaml.Node) -> list[yaml.Node]:
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def _items(node: yaml.Node) -> list[yaml.Node]:
    """The items of `[a, b]`, `a,b` or `a`."""
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    if _is_unquoted(node):
        return [unquoted(item.strip()) for item in node.value.split(",") if item.strip()]
    return [node]


def _tight_pairs(node: yaml.Node) -> list[str]:
    """The neighbours in a list that are all digits, with only a comma between them."""
    if isinstance(node, yaml.SequenceNode):
        pairs = [
            (left.value, right.value)
            for left, right in pairwise(node.value)
            if isinstance(left, yaml.ScalarNode)
            and isinstance(right, yaml.ScalarNode)
            and right.start_mark.index == left.end_mark.index + 1
        ]
    else:
        pairs = list(pairwise(node.value.split(","))) if _is_unquoted(node) else []
    texts = (f"{left.lstrip()},{right.rstrip()}" for left, right in pairs)
    return [text for text in texts if re.fullmatch(r"[0-9]+,[0-9]+", text)]
