"""metrics.jsonl, the record of a run: one JSON object a line."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from chancezero.errors import UsageError
from chancezero.files import write_atomically, write_error

METRICS_FILE = "metrics.jsonl"

# Has the cumulative `positions`, `games` and `seconds`. A value is a number, null, or a
# histogram: {"counts": [...], "edges": [...]}.
Row = dict[str, Any]


class MetricsLog:
    """Appends rows to `path`, after cutting it to at most its first `keep_rows`.

    A checkpoint stores `rows`, so that a resumed run drops what was logged after it.
    """

    def __init__(self, path: Path, keep_rows: int) -> None:
        kept = read_rows(path, keep_rows) if path.exists() else []
        write_atomically(path, b"".join(map(_encode, kept)))
        self.rows = len(kept)
        self._path = path
        try:
            # Unbuffered, or a failed write would be tried again by close().
            self._file = path.open("ab", buffering=0)
        except OSError as error:
            raise write_error(path, error) from error

    def append(self, row: Row) -> None:
        """Returns once the row is on disk. NaN and infinities are written as null."""
        unwritten = _encode(row)
        size = self._file.seek(0, os.SEEK_END)
        try:
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            # Half a line would spoil the next row too.
            with suppress(OSError):
                self._file.truncate(size)
            raise write_error(self._path, error) from error
        self.rows += 1

    def kept_rows(self) -> list[Row]:
        return read_rows(self._path)

    def close(self) -> None:
        self._file.close()


def read_rows(path: Path, most: int | None = None) -> list[Row]:
    """Every whole row. Accepts a last line cut short, a BOM, CRLF and blank lines."""
    try:
        with path.open("rb") as file:
            return list(islice(next_rows(file), most))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}.") from error


def next_rows(file: BinaryIO) -> Iterator[Row]:
    """Of a file that may still be growing. A line that is cut short is left for a later call."""
    for number, line in enumerate(file, 1):
        row = None
        with suppress(ValueError, RecursionError):
            row = json.loads(line)
        if isinstance(row, dict):
            yield row
        elif not line.endswith(b"\n"):
            file.seek(-len(line), os.SEEK_CUR)
            return
        elif line.removeprefix(BOM_UTF8).strip():
            raise UsageError(
                f"line {number} of {file.name} is not a JSON object. Repair that line or delete it."
            )


def _encode(row: Row) -> bytes:
    loose = json.dumps(row, default=lambda array: array.tolist())  # NumPy's scalars too
    return json.dumps(json.loads(loose, parse_constant=lambda _: None)).encode() + b"\n"
