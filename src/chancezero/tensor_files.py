"""Safetensors files with JSON metadata, a format version and a checksum. Internal.

A `LargeArray` is written a piece at a time, and comes back as one that is still in the file.
"""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import safetensors
from numpy.typing import NDArray

from chancezero.errors import RunError, UsageError
from chancezero.files import replacing
from chancezero.large_arrays import LargeArray, StoredArray, is_blank

Tensors: TypeAlias = dict[str, Any]  # each an ndarray or a LargeArray

_KEY = "chancezero"
_LARGE_KEY = "large_arrays"
_LENGTH_BYTES = 8  # of the header's length, which opens the file
_PAGE = 4096


class DamagedFileError(UsageError):
    """The file is cut short or corrupt, as opposed to whole but of the wrong kind."""


@dataclass(frozen=True)
class TensorFormat:
    kind: str
    version: int

    def write(self, path: Path, metadata: dict[str, Any], tensors: Mapping[str, Any]) -> None:
        large = sorted(name for name, each in tensors.items() if isinstance(each, LargeArray))
        arrays = {
            name: each if name in large else np.asarray(each, order="C")
            for name, each in tensors.items()
        }
        identity = {"format": self.kind, "format_version": self.version}
        text = json.dumps({**identity, **metadata, "layout": _layout(arrays), _LARGE_KEY: large})
        entries = _entries(arrays)

        def header(checksum: int) -> bytes:
            ours = {_KEY: text, "crc32": f"{checksum:08x}"}
            content = json.dumps({"__metadata__": ours, **entries}, separators=(",", ":")).encode()
            content += b" " * (-(_LENGTH_BYTES + len(content)) % (_PAGE if large else 8))
            return len(content).to_bytes(_LENGTH_BYTES, "little") + content

        start, checksum = len(header(0)), zlib.crc32(text.encode())
        with replacing(path) as file:
            file.truncate(start + sum(array.nbytes for array in arrays.values()))
            for name in sorted(arrays):
                first, end = entries[name]["data_offsets"]
                file.seek(start + first)
                for piece in _pieces(arrays[name]):
                    checksum = zlib.crc32(piece.data, checksum)
                    if name in large and is_blank(piece):
                        file.seek(piece.nbytes, os.SEEK_CUR)  # a hole takes no disk
                    else:
                        file.write(piece.data)
                if file.tell() != start + end:  # a damaged file must not replace a whole one
                    raise RunError(f"{name} changed its size while {path} was being written.")
            file.seek(0)
            file.write(header(checksum))

    def read(self, path: Path) -> tuple[dict[str, Any], Tensors]:
        """The metadata and the arrays. Nothing is ever unpickled."""
        with self._reading(path):
            with path.open("rb") as file:
                header, metadata, arrays = self._parse(path, file)
            checksum = zlib.crc32(header[_KEY].encode())
            for name in sorted(arrays):
                for piece in _pieces(arrays[name]):
                    checksum = zlib.crc32(piece.data, checksum)
        layout_changed = metadata.pop("layout", None) != _layout(arrays)
        if layout_changed or header.get("crc32") != f"{checksum:08x}":
            raise DamagedFileError(f"{path} is corrupt: its checksum is wrong. Use another copy.")
        return metadata, arrays

    def metadata(self, path: Path) -> dict[str, Any]:
        """From the header alone, and so without the checksum."""
        with self._reading(path), safetensors.safe_open(path, framework="numpy") as file:
            return self._checked_metadata(path, file.metadata() or {})

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror or error}.") from error
        except (safetensors.SafetensorError, json.JSONDecodeError, TypeError) as error:
            raise DamagedFileError(
                f"{path} is truncated, or is not a safetensors file ({error}). "
                f"Use a whole chancezero {self.kind}."
            ) from error

    def _parse(self, path: Path, file: BinaryIO) -> tuple[dict[str, str], dict[str, Any], Tensors]:
        # Not by its name, which a running trainer may give to a newer file meanwhile.
        with safetensors.safe_open(f"/dev/fd/{file.fileno()}", framework="numpy") as checked:
            header = checked.metadata() or {}
            metadata = self._checked_metadata(path, header)
            large = set(metadata.pop(_LARGE_KEY, ())) & set(checked.keys())
            arrays: Tensors = {
                name: checked.get_tensor(name) for name in set(checked.keys()) - large
            }
        length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
        entries = json.loads(file.read(length))
        for name in large:
            first, end = entries[name]["data_offsets"]
            if entries[name]["dtype"] != _type_name(LargeArray.dtype):
                raise TypeError(f"{name} is not of {LargeArray.dtype}")
            size = (end - first) // LargeArray.dtype.itemsize
            arrays[name] = StoredArray(file.fileno(), _LENGTH_BYTES + length + first, size)
        return header, metadata, dict(sorted(arrays.items()))

    def _checked_metadata(self, path: Path, header: dict[str, str]) -> dict[str, Any]:
        metadata = json.loads(header.get(_KEY, "null"))
        if not isinstance(metadata, dict):
            raise UsageError(
                f"{path} was not written by chancezero. Use a {self.kind} from `chancezero train`."
            )
        if metadata.get("format") != self.kind:
            found, advice = metadata.get("format"), ""
            if found == "checkpoint":
                run = Path(os.path.normpath(path / "../.."))
                advice = f" Name the run folder, {run}, or a file in {run / 'snapshots'}."
            raise UsageError(f"{path} is a {found}, but a {self.kind} is needed.{advice}")
        if metadata.get("format_version") not in range(1, self.version + 1):
            raise UsageError(
                f"{path} has format version {metadata.get('format_version')}, but this chancezero "
                f"reads up to version {self.version}. Upgrade chancezero."
            )
        return metadata


def _entries(arrays: Tensors) -> dict[str, dict[str, Any]]:
    """Safetensors' own description. Large arrays come first, and then wide types, to be aligned."""
    entries, first = {}, 0
    for name, array in sorted(
        arrays.items(), key=lambda item: (isinstance(item[1], np.ndarray), -item[1].dtype.itemsize)
    ):
        offsets = [first, first := first + array.nbytes]
        entries[name] = {
            "dtype": _type_name(array.dtype),
            "shape": list(array.shape),
            "data_offsets": offsets,
        }
    return entries


def _type_name(dtype: np.dtype[Any]) -> str:
    if dtype.kind not in "bfiu":
        raise TypeError(f"safetensors cannot hold {dtype}")
    return "BOOL" if dtype.kind == "b" else f"{dtype.kind.upper()}{8 * dtype.itemsize}"


def _layout(arrays: Tensors) -> dict[str, str]:
    """Names, types and shapes, which the checksum of the arrays' bytes cannot vouch for."""
    return {name: f"{array.dtype}{list(array.shape)}" for name, array in arrays.items()}


def _pieces(array: NDArray[Any] | LargeArray) -> Iterator[NDArray[Any]]:
    return array.pieces() if isinstance(array, LargeArray) else iter([array.reshape(-1)])
