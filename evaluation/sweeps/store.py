"""One cell's games on disk: a line of JSON, then a record of fixed size for each game as it came.

Each record ends with a checksum. One that a crash cut short or garbled counts as not played, so
nothing needs syncing.
"""

import json
import os
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import recfunctions
from numpy.typing import NDArray

from chancezero.arrays import Results
from chancezero.errors import RunError, UsageError
from chancezero.evaluation.play import Scores
from chancezero.files import write_atomically

_IDENTITY = {"format": "games", "format_version": 1}
_LONGEST_HEADER = 1 << 16
_RECORDS_AT_ONCE = 1 << 16
_CHECK = ("check", "<u4")


class GameStore:
    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, scores: Scores, about: dict[str, Any]) -> None:
        """`about` goes into the header of a new file. Each game gets the column `seconds`: the
        games were played together, so that is its share by moves."""
        results = scores.results
        columns = [(name, results.dtype[name].str) for name in results.dtype.names or ()]
        records = np.zeros(len(results), [*columns, ("seconds", "<f4"), _CHECK])
        recfunctions.assign_fields_by_name(records, results)
        records["seconds"] = results["moves"] * (scores.seconds / results["moves"].sum())
        records["check"] = _checksums(records)
        if self.header() is None:
            header = {**_IDENTITY, "columns": records.dtype.descr, **about}
            write_atomically(self.path, json.dumps(header).encode() + b"\n")
        try:
            with self.path.open("r+b") as file:
                if _record_type(self._read_header(file)) != records.dtype:
                    raise UsageError(f"{self.path} has other columns. Delete it, to play it again.")
                start = file.tell()
                end = file.seek(0, os.SEEK_END)
                file.seek(end - (end - start) % records.itemsize)  # over a record cut short
                file.write(records.tobytes())
        except OSError as error:
            raise RunError(f"cannot write {self.path}: {error.strerror}.") from error

    def header(self) -> dict[str, Any] | None:
        """None if there is no file, or it ends within its header."""
        try:
            with self.path.open("rb") as file:
                return self._read_header(file)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise UsageError(f"cannot read {self.path}: {error.strerror}.") from None

    def missing(self, games: int) -> list[range]:
        """Which of the first `games` are not stored."""
        absent = np.zeros(games + 2, np.int8)
        absent[1:-1] = 1
        for records in self._records(games):
            absent[1:][records["index"]] = 0
        edges = np.flatnonzero(np.diff(absent)).tolist()
        return [range(first, end) for first, end in zip(edges[::2], edges[1::2], strict=True)]

    def columns(self) -> list[str]:
        return [name for name, _ in (self.header() or {"columns": []})["columns"][:-1]]

    def read(self, games: int, columns: Container[str] | None = None) -> Results | None:
        """The first `games` in order, up to the first that is missing: short games come in sooner,
        so the ones after a gap would be a biased sample. None if there are none."""
        names = [name for name in self.columns() if columns is None or name in columns]
        results, stored = None, np.zeros(games + 1, np.bool_)
        for records in self._records(games):
            if results is None:
                results = np.zeros(games, [(name, records.dtype[name]) for name in names])
            results[records["index"]] = records[names]
            stored[records["index"]] = True
        return results[: stored.argmin()] if results is not None and stored[0] else None

    def _records(self, games: int) -> Iterator[Results]:
        if self.header() is None:
            return
        with self.path.open("rb") as file:
            kind = _record_type(self._read_header(file))
            while content := file.read(_RECORDS_AT_ONCE * kind.itemsize):
                records = np.frombuffer(content, kind, len(content) // kind.itemsize)
                whole = records["check"] == _checksums(records)
                yield records[whole & (records["index"] < games)]

    def _read_header(self, file: BinaryIO) -> dict[str, Any] | None:
        line = file.readline(_LONGEST_HEADER)
        if not line.endswith(b"\n") and len(line) < _LONGEST_HEADER:
            return None
        try:
            header: dict[str, Any] = json.loads(line)
            identity = {key: header[key] for key in _IDENTITY}
            if identity == _IDENTITY:
                _record_type(header)
        except (ValueError, LookupError, TypeError):
            raise UsageError(f"{self.path} is damaged. Delete it, to play it again.") from None
        if identity != _IDENTITY:
            raise UsageError(
                f"{self.path} has format version {identity['format_version']}. Upgrade chancezero."
            )
        return header


def _record_type(header: Any) -> np.dtype[np.void]:
    kind: np.dtype[np.void] = np.dtype([(name, code) for name, code in header["columns"]])
    if kind.hasobject or kind.descr[-1] != _CHECK:
        raise TypeError("not a game's record")
    return kind


def _checksums(records: Results) -> NDArray[np.uint32]:
    """Of all but the last four bytes. Not 0 for a record of zeros, which a crash can leave."""
    content = records.view(np.uint8).reshape(len(records), records.itemsize)[:, :-4]
    weights = np.cumprod(np.full(content.shape[1], 0x9E3779B1, np.uint32), dtype=np.uint32)
    return np.asarray(content @ weights + np.uint32(1), np.uint32)
