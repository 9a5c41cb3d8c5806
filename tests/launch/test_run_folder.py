from pathlib import Path

import pytest

from chancezero.launch.run_folder import RunFolder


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
