from pathlib import Path

import pytest

from chancezero.configs.schema import Config
from chancezero.launch.training import run_folder
from chancezero.launch.training.run_folder import RunFolder


@pytest.mark.parametrize("existed", [False, True])
def test_a_start_that_fails_early_removes_only_a_folder_that_it_made(
    tmp_path: Path, existed: bool
) -> None:
    path = tmp_path / "run"
    if existed:
        path.mkdir()
    with pytest.raises(ConnectionError), RunFolder(path).locked():
        raise ConnectionError
    assert path.exists() == existed


def test_half_a_checkpoint_is_cleared_before_anything_needs_its_room(tmp_path, monkeypatch):
    folder = RunFolder(tmp_path)
    folder.checkpoints.mkdir()
    half = folder.checkpoints / ".000000000000001.safetensors.partial"
    half.touch()
    written = {}
    monkeypatch.setattr(
        run_folder, "write_atomically", lambda path, _: written.update({path: half.exists()})
    )
    folder.begin(Config(), 0, {})
    assert written == {folder.record: False, folder.config: False}
