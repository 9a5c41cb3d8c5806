import math
import resource
from pathlib import Path

import numpy as np
import pytest

from chancezero.errors import RunError, UsageError
from chancezero.tracking.metrics_log import MetricsLog, next_rows, read_rows


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "metrics.jsonl"


def test_a_row_is_strict_json_and_readable_at_once(path: Path) -> None:
    log = MetricsLog(path, keep_rows=0)
    histogram = {"counts": np.array([2]), "edges": (0.0, math.inf)}
    log.append({"positions": np.int64(5), "loss": np.float32("nan"), "scores": histogram})
    assert read_rows(path) == [
        {"positions": 5, "loss": None, "scores": {"counts": [2], "edges": [0.0, None]}}
    ]
    assert log.rows == 1
    log.close()


@pytest.mark.parametrize(
    ("content", "keep_rows", "kept"),
    [
        (b'{"n": 1}\n{"n": 2}\n{"n": 3}\n', 2, [1, 2]),
        (b'{"n": 1}\n', 0, []),
        (b'{"n": 1}\n\0\0\0\n{"n": 3}\n', 1, [1]),
        (b'{"n": 1}\n{"n"', 5, [1]),
        (b'\n{"n": 1}\n\n{"n": 2}', 2, [1, 2]),
    ],
)
def test_reopening_keeps_the_first_rows(
    path: Path, content: bytes, keep_rows: int, kept: list[int]
) -> None:
    path.write_bytes(content)
    log = MetricsLog(path, keep_rows)
    log.append({"n": 9})
    log.close()
    assert [row["n"] for row in read_rows(path)] == [*kept, 9]
    assert log.rows == len(kept) + 1


def test_a_full_disk_leaves_no_half_row(path: Path) -> None:
    log = MetricsLog(path, keep_rows=0)
    log.append({"n": 1})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 3, limits[1]))
    try:
        with pytest.raises(RunError, match=r"cannot write .*metrics\.jsonl"):
            log.append({"n": 2})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    log.append({"n": 3})
    log.close()
    assert read_rows(path) == [{"n": 1}, {"n": 3}]
    assert log.rows == 2


def test_reading_accepts_what_editors_and_crashes_leave(path: Path) -> None:
    path.write_bytes(b'\xef\xbb\xbf{"n": 1}\r\n\r\n{"n": 2}\r\n{"n": "\xc3')
    assert read_rows(path) == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize("line", [b'{"n": ', b"[1]", b"null", b"\xff\xfe"])
def test_other_damage_names_the_line_and_changes_nothing(path: Path, line: bytes) -> None:
    content = b'{"n": 1}\n\n' + line + b'\n{"n": 2}\n'
    path.write_bytes(content)
    with pytest.raises(UsageError, match="line 3 of"):
        read_rows(path)
    with pytest.raises(UsageError, match="line 3 of"):
        MetricsLog(path, keep_rows=3)
    assert path.read_bytes() == content


def test_a_missing_file_is_a_usage_error(path: Path) -> None:
    with pytest.raises(UsageError, match="cannot read"):
        read_rows(path)


def test_a_reader_takes_up_a_half_written_row_later(path: Path) -> None:
    path.write_bytes(b'{"n": 1}\n{"n"')
    with path.open("rb") as file:
        assert list(next_rows(file)) == [{"n": 1}]
        path.write_bytes(b'{"n": 1}\n{"n": 2}\n')
        assert list(next_rows(file)) == [{"n": 2}]
