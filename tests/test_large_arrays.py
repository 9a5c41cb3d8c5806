import pickle
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from chancezero.arrays import Floats
from chancezero.errors import RunError
from chancezero.files import duplicate, write_atomically
from chancezero.large_arrays import PIECE, LargeArray, packed, packed_size, unpack_into
from chancezero.runs.checkpoints import numbered_files, numbered_path, thin_out
from chancezero.tensor_files import DamagedFileError, TensorFormat

FORMAT = TensorFormat("test", version=1)


class Steps(LargeArray):
    """A piece of each of these values, the last one short."""

    def __init__(self, *values: float) -> None:
        super().__init__((len(values) - 1) * PIECE + 5)
        self._values = values

    def pieces(self) -> Iterator[Floats]:
        for number, value in enumerate(self._values):
            if np.isnan(value):
                raise RunError("the actor died")
            yield np.full(min(PIECE, self.size - number * PIECE), value, np.float32)


def test_a_large_array_makes_an_ordinary_file(tmp_path: Path) -> None:
    large, path = Steps(1, 0, -0.0, 2, 0), tmp_path / "file"
    FORMAT.write(path, {}, {"a": np.arange(3, dtype=np.uint8), "b": large, "c": np.array(7)})
    theirs, (_, ours) = safetensors.numpy.load_file(path), FORMAT.read(path)
    path.unlink()
    for weights in (theirs["b"], ours["b"], pickle.loads(pickle.dumps(ours["b"]))):
        assert np.asarray(weights).tobytes() == np.asarray(large).tobytes()
    assert (theirs["a"].tolist(), ours["c"]) == ([0, 1, 2], 7)
    assert np.asarray(ours["b"]).ctypes.data % 4096 == 0


def test_writing_reading_and_mapping_hold_only_a_few_pieces(tmp_path: Path) -> None:
    large = Steps(*range(24))
    tracemalloc.start()
    FORMAT.write(tmp_path / "first", {}, {"table": large})
    FORMAT.write(tmp_path / "second", {}, FORMAT.read(tmp_path / "first")[1])
    assert np.asarray(FORMAT.read(tmp_path / "second")[1]["table"])[-1] == 23
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < large.nbytes / 6


def test_damage_to_a_large_array_is_noticed(tmp_path: Path) -> None:
    FORMAT.write(path := tmp_path / "file", {}, {"table": Steps(1, 0)})
    whole = path.read_bytes()
    for content in (whole[:-1], whole[:-1] + b"\1"):
        path.write_bytes(content)
        with pytest.raises(DamagedFileError):
            FORMAT.read(path)


def test_a_source_that_fails_leaves_the_old_file(tmp_path: Path) -> None:
    write_atomically(path := tmp_path / "file", b"old")
    with pytest.raises(RunError, match="the actor died"):
        FORMAT.write(path, {}, {"table": Steps(1, np.nan)})
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_packing_keeps_every_bit() -> None:
    piece, restored = np.zeros(96, np.float32), np.zeros(96, np.float32)
    piece[[0, 7, 40, 95]] = [1.5, -0.0, np.nan, 1e-40]
    assert len(packed(piece)) == packed_size(piece) == 3 + 4
    unpack_into(restored, packed(piece))
    assert restored.tobytes() == piece.tobytes()


@pytest.mark.parametrize("links", [True, False])
def test_a_duplicate_outlives_its_source(
    links: bool, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def unsupported(*_: object) -> None:
        raise PermissionError

    if not links:
        monkeypatch.setattr(Path, "hardlink_to", unsupported)
    source, copy = tmp_path / "source", tmp_path / "copy"
    write_atomically(source, b"old")
    duplicate(source, copy)
    assert copy.samefile(source) == links
    write_atomically(source, b"new")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {
        "source": b"new",
        "copy": b"old",
    }


def test_thinned_snapshots_still_span_the_run(tmp_path: Path) -> None:
    for positions in range(1, 101):
        numbered_path(tmp_path, positions).write_bytes(b"0123456789")
        thin_out(tmp_path, most_bytes=65)
    kept = [int(path.stem) for path in numbered_files(tmp_path)]
    assert (len(kept), kept[0], kept[-1]) == (6, 1, 100)
    assert np.diff(kept).max() <= 40
    thin_out(tmp_path, most_bytes=0)
    assert [int(path.stem) for path in numbered_files(tmp_path)] == [1, 100]


@pytest.mark.parametrize("change", [-1, 1])
def test_an_array_that_changes_its_size_leaves_the_old_file(tmp_path: Path, change: int) -> None:
    path, large = tmp_path / "file", Steps(1, 2)
    FORMAT.write(path, {"old": True}, {"table": large})
    large.size += change
    with pytest.raises(RunError, match="changed its size"):
        FORMAT.write(path, {}, {"table": large})
    assert FORMAT.read(path)[0]["old"]
