"""metrics.jsonl, the record of a run: one JSON object a line."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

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
        old_rows = RowReader(path).new_rows() if path.exists() else ()
        kept = [_encode(row) for row in islice(old_rows, keep_rows)]
        write_atomically(path, b"".join(kept))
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

    def kept_rows(self) -> Iterator[Row]:
        return RowReader(self._path).new_rows()

    def close(self) -> None:
        self._file.close()


class RowReader:
    """Follows a metrics file that may still be growing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._line_number = 1

    def new_rows(self) -> Iterator[Row]:
        """The rows not yet yielded. A last line that is cut short is left for a later call."""
        try:
            with self._path.open("rb") as file:
                file.seek(self._offset)
                for line in file:
                    ended = line.endswith(b"\n")
                    try:
                        row = _decode(line)
                    except (ValueError, RecursionError):
                        if not ended:
                            return
                        raise UsageError(
                            f"line {self._line_number} of {self._path} is not a JSON object. "
                            "Repair that line or delete it."
                        ) from None
                    self._offset += len(line)
                    self._line_number += ended
                    if row is not None:
                        yield row
        except OSError as error:
            raise UsageError(f"cannot read {self._path}: {error.strerror}.") from error


def read_rows(path: Path) -> list[Row]:
    """Every whole row. Accepts a last line cut short, a BOM, CRLF and blank lines."""
    return list(RowReader(path).new_rows())


def _decode(line: bytes) -> Row | None:
    """None for a blank line."""
    text = line.decode("utf-8-sig")
    if not text.strip():
        return None
    row = json.loads(text)
    if not isinstance(row, dict):
        raise ValueError("not an object")
    return row


def _encode(row: Row) -> bytes:
    loose = json.dumps(row, default=lambda array: array.tolist())  # NumPy's scalars too
    return json.dumps(json.loads(loose, parse_constant=lambda _: None)).encode() + b"\n"
