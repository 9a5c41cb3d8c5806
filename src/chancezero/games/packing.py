"""The positions of a game in Python, as bytes and as text. Internal.

Pickle will not do: it gives equal values different bytes, and reading it can run any code, while
these bytes are stored in checkpoints. Here a value has one spelling, and the only classes that
reading can make are the game's own.
"""

from __future__ import annotations

import ast
import dataclasses
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from io import BytesIO
from typing import Any

import numpy as np

# A value starts with a tag. A whole number below the first tag is its own.
_TAGS = range(230, 256)
_INT, _FLOAT, _STR, _BYTES, _SMALL_INTS, _DICT, _ARRAY, _OBJECT, _REDUCED = _TAGS[:9]
_CONSTANTS = dict(zip(_TAGS[9:], [None, False, True], strict=False))
_COLLECTIONS: dict[int, type] = dict(zip(_TAGS[12:], [tuple, list, frozenset, set], strict=False))
_TAG_OF: dict[object, int] = {each: tag for tag, each in (_CONSTANTS | _COLLECTIONS).items()}
_INTEGERS = {int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])}
_PACKED = "#"  # starts the text of a position that is given as its bytes


def is_record(kind: object) -> bool:
    """Whether it is a class whose values are their fields."""
    return isinstance(kind, type) and (
        dataclasses.is_dataclass(kind) or (issubclass(kind, tuple) and hasattr(kind, "_fields"))
    )


class Codec:
    def __init__(self, classes: Iterable[type]) -> None:
        """It can read values of these classes, and of any that it has packed."""
        self._classes = {_key(kind): kind for kind in classes}
        self._reduced: dict[bytes, type] = {}  # only these are ever called

    def pack(self, value: Any) -> bytes:
        kind = type(value)
        if kind is int:
            if 0 <= value < _TAGS[0]:
                return bytes([value])
            return self._sized(_INT, value.to_bytes(value.bit_length() // 8 + 1, signed=True))
        if kind is tuple and _INTEGERS.issuperset(map(type, value)):
            with suppress(ValueError):
                return self._sized(_SMALL_INTS, bytes(value))
        if kind in _TAG_OF:
            parts = list(map(self.pack, value))
            ordered = sorted(parts) if kind in (set, frozenset) else parts
            return bytes([_TAG_OF[kind]]) + self.pack(len(parts)) + b"".join(ordered)
        if value is None or kind is bool:
            return bytes([_TAG_OF[value]])
        if kind is float:
            return struct.pack("<Bd", _FLOAT, value + 0.0)  # which turns -0.0 into 0.0
        if kind is str:
            return self._sized(_STR, value.encode())
        if kind is bytes:
            return self._sized(_BYTES, value)
        return self._pack_object(value)

    def _pack_object(self, value: Any) -> bytes:
        kind, key = type(value), _key(type(value))
        if isinstance(value, np.generic):
            return self.pack(value.item())
        if kind is np.ndarray and not value.dtype.hasobject:
            return bytes([_ARRAY]) + self.pack((value.dtype.str, value.shape, value.tobytes()))
        if kind is dict:
            return bytes([_DICT]) + self.pack(tuple(value.items()))
        if isinstance(value, Enum):
            content = value.value
        elif dataclasses.is_dataclass(kind):
            content = tuple(getattr(value, field.name) for field in dataclasses.fields(kind))
        elif isinstance(value, tuple):
            content = tuple(value)
        else:
            make, arguments, *rest = value.__reduce_ex__(2)
            if make.__name__ == "__newobj__" and arguments[1:]:
                make, arguments = arguments[0], arguments[1:]
            if make is kind and not any(rest):  # as for a date, a Decimal or a Fraction
                self._reduced[key] = kind
                return bytes([_REDUCED]) + key + self.pack(arguments)
            if arguments != (kind,) or any(rest[1:]):
                raise TypeError(f"a {kind.__name__} cannot be part of a position")
            content = rest[0]
        if self._classes.setdefault(key, kind) is not kind:
            raise TypeError(f"two classes are called {kind.__qualname__}")
        return bytes([_OBJECT]) + key + self.pack(content)

    def _sized(self, tag: int, content: bytes) -> bytes:
        return bytes([tag]) + self.pack(len(content)) + content

    def unpack(self, packed: bytes) -> Any:
        """Bytes after the value's end are ignored."""
        try:
            return self._read(BytesIO(packed))
        except Exception as error:
            raise ValueError(f"the bytes are not a position of this game ({error})") from None

    def _read(self, source: BytesIO) -> Any:
        tag = source.read(1)[0]
        if tag < _TAGS[0]:
            return tag
        if tag in _CONSTANTS:
            return _CONSTANTS[tag]
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag]([self._read(source) for _ in range(self._read(source))])
        if tag == _FLOAT:
            return struct.unpack("<d", source.read(8))[0]
        if tag == _DICT:
            return dict(self._read(source))
        if tag == _ARRAY:
            dtype, shape, content = self._read(source)
            return np.frombuffer(content, dtype).reshape(shape)
        if tag in (_OBJECT, _REDUCED):
            kind = (self._classes if tag == _OBJECT else self._reduced).get(source.read(4))
            if kind is None:
                raise LookupError("import the class of each of its parts in the game's module")
            content = self._read(source)
            return _rebuilt(kind, content) if tag == _OBJECT else kind(*content)
        content = source.read(self._read(source))
        if tag == _INT:
            return int.from_bytes(content, signed=True)
        if tag == _STR:
            return content.decode()
        return {_SMALL_INTS: tuple, _BYTES: bytes}[tag](content)

    def to_text(self, value: Any) -> str:
        """Its repr if that can be read back, and otherwise its bytes."""
        packed = self.pack(value)
        with suppress(ValueError):
            if self.pack(self.from_text(text := repr(self.unpack(packed)))) == packed:
                return text
        return _PACKED + packed.hex()

    def from_text(self, text: str) -> Any:
        text = text.strip()
        if text.startswith(_PACKED):
            return self.unpack(bytes.fromhex(text[1:]))
        try:
            return self._evaluated(ast.parse(text, mode="eval").body)
        except (SyntaxError, ValueError, TypeError, KeyError, RecursionError):
            raise ValueError("write the state as Python would print it.") from None

    def _evaluated(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Tuple):
            return tuple(map(self._evaluated, node.elts))
        if not isinstance(node, ast.Call):
            return ast.literal_eval(node)
        records = {kind.__name__: kind for kind in self._classes.values() if is_record(kind)}
        make = {**records, "frozenset": frozenset}[ast.unparse(node.func).rpartition(".")[2]]
        keywords = {str(each.arg): self._evaluated(each.value) for each in node.keywords}
        return make(*map(self._evaluated, node.args), **keywords)


def _key(kind: type) -> bytes:
    """Without the module, which is `__main__` in a script and something else once imported."""
    return zlib.crc32(kind.__name__.encode()).to_bytes(4)


def _rebuilt(kind: type, content: Any) -> Any:
    """Without calling the class's constructor."""
    if issubclass(kind, Enum):
        return kind(content)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, content)
    value: Any = object.__new__(kind)
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
        content = dict(zip(names, content, strict=True))
    elif hasattr(value, "__setstate__"):
        value.__setstate__(content)
        return value
    for part in content if isinstance(content, tuple) else [content]:  # a __dict__, and slots
        for name, each in (part or {}).items():
            object.__setattr__(value, name, each)
    return value
