from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from support.roles import random_model

from chancezero.configs.schema import StopConfig
from chancezero.errors import RunError, UsageError
from chancezero.models import save_model
from chancezero.runs.checkpoints import (
    Checkpoint,
    Totals,
    mark_finished,
    newest_checkpoint,
    next_path,
    numbered_files,
    numbered_path,
    positions_of,
    save_checkpoint,
    thin_out,
)
from chancezero.tensor_files import TensorFormat


def checkpoint_at(positions: int) -> Checkpoint:
    arrays = {"steps": np.array(7), "rows/q": np.array([[1, np.nan]], np.float32)}
    return Checkpoint({"net": {"widths": [16]}}, Totals(positions, 3, 1.5), 4, True, arrays)


def save(folder: Path, *positions: int, keep: int = 9) -> None:
    for count in positions:
        save_checkpoint(folder, checkpoint_at(count), keep)


def truncate(path: Path) -> None:
    path.write_bytes(path.read_bytes()[:-1])


def test_the_newest_comes_back_whole(tmp_path: Path) -> None:
    assert newest_checkpoint(tmp_path, pytest.fail) is None
    save(tmp_path, 9, 10)
    newest = newest_checkpoint(tmp_path, pytest.fail)
    assert newest is not None
    np.testing.assert_equal(asdict(replace(newest, path=None)), asdict(checkpoint_at(10)))
    assert newest.trainer["steps"].shape == ()


def test_only_old_checkpoints_are_deleted(tmp_path: Path) -> None:
    mine = tmp_path / "best.safetensors"
    mine.touch()
    save(tmp_path, 8, 9, 10, 11, keep=2)
    kept = {numbered_path(tmp_path, 10), numbered_path(tmp_path, 11), mine}
    assert set(tmp_path.iterdir()) == kept


def test_a_mark_finishes_a_checkpoint_without_writing_it_again(tmp_path: Path) -> None:
    def newest() -> tuple[bool, int]:
        checkpoint = newest_checkpoint(tmp_path, pytest.fail)
        assert checkpoint is not None
        return checkpoint.finished, checkpoint.metrics_rows

    unfinished, path = replace(checkpoint_at(5), finished=False), numbered_path(tmp_path, 5)
    save_checkpoint(tmp_path, unfinished, keep=1)
    before = path.stat()
    mark_finished(tmp_path, 5, metrics_rows=6)
    assert (path.stat().st_ino, newest()) == (before.st_ino, (True, 6))
    path.with_suffix(".finished").write_text("{")
    assert newest() == (False, 4)

    mark_finished(tmp_path, 5, metrics_rows=6)
    save_checkpoint(tmp_path, unfinished, keep=1)
    assert newest() == (False, 4)
    mark_finished(tmp_path, 5, metrics_rows=6)
    save(tmp_path, 6, keep=1)
    assert list(tmp_path.iterdir()) == [numbered_path(tmp_path, 6)]


def test_a_failed_save_deletes_nothing(tmp_path: Path) -> None:
    save(tmp_path, 1)
    (numbered_path(tmp_path, 2) / "in the way").mkdir(parents=True)
    with pytest.raises(RunError, match="cannot write"):
        save(tmp_path, 2, keep=1)
    assert numbered_path(tmp_path, 1).exists()


def test_a_damaged_checkpoint_is_skipped_with_a_warning(tmp_path: Path) -> None:
    save(tmp_path, 1, 2)
    truncate(numbered_path(tmp_path, 2))
    warnings: list[str] = []
    newest = newest_checkpoint(tmp_path, warnings.append)
    assert newest is not None
    assert newest.totals.positions == 1
    assert warnings == [f"{numbered_path(tmp_path, 2)} is damaged, and is skipped."]


def test_a_run_with_only_damaged_checkpoints_does_not_start_again(tmp_path: Path) -> None:
    save(tmp_path, 1, 2)
    for path in numbered_files(tmp_path):
        truncate(path)
    with pytest.raises(UsageError, match="every checkpoint"):
        newest_checkpoint(tmp_path, print)


def test_a_newer_format_is_not_mistaken_for_damage(tmp_path: Path) -> None:
    save(tmp_path, 1)
    TensorFormat("checkpoint", version=99).write(numbered_path(tmp_path, 2), {}, {})
    with pytest.raises(UsageError, match="Upgrade chancezero"):
        newest_checkpoint(tmp_path, pytest.fail)


@pytest.mark.parametrize("stop", [{"minutes": 5}, {"games": 500}, {"positions": 4990}])
def test_thinning_spares_the_model_with_which_a_run_once_ended(tmp_path: Path, stop) -> None:
    model = random_model("2048-2x2")
    for minute in range(1, 13):
        own = stop if minute <= 5 else {"minutes": 60}
        totals = Totals(1000 * minute, 100 * minute, 60.0 * minute)
        training = {**asdict(totals), "config": {"stop": asdict(StopConfig(**own))}}
        save_model(next_path(tmp_path, totals.positions), replace(model, training=training))
        thin_out(tmp_path, most_bytes=0)
    assert list(map(positions_of, numbered_files(tmp_path))) == [1000, 5000, 12000]
