from dataclasses import asdict
from pathlib import Path

import pytest

from chancezero.configs.loading import load_config
from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.runs import folder as run_folder
from chancezero.runs.checkpoints import Checkpoint, Totals, numbered_files, save_checkpoint
from chancezero.runs.folder import RunFolder


@pytest.mark.parametrize("existed", [False, True])
def test_a_start_that_fails_early_removes_only_a_folder_that_it_made(
    tmp_path: Path, existed: bool
) -> None:
    path = tmp_path / "run"
    if existed:
        path.mkdir()
    folder = RunFolder(path)
    with pytest.raises(ConnectionError), folder.locked(), folder.holding(Config(), []):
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
    folder.begin(None, {})
    assert written == {folder.record: False}


def test_a_damaged_checkpoint_from_before_self_play_has_others_behind_it(tmp_path):
    folder = RunFolder(tmp_path)
    folder.begin(None, {})
    for seconds in range(12):
        checkpoint = Checkpoint(asdict(Config()), Totals(seconds=seconds), 0, False, {})
        save_checkpoint(folder.checkpoints, checkpoint, keep=3)
    *whole, newest = numbered_files(folder.checkpoints)
    assert len(whole) == 2
    newest.write_bytes(newest.read_bytes()[:-1])

    warnings = []
    checkpoint = folder.resume_point(Config(), warnings.append)
    assert (checkpoint.totals.seconds, len(warnings)) == (10, 1)
    folder.begin(checkpoint, {})
    assert numbered_files(folder.checkpoints) == whole
    assert newest.with_suffix(".damaged").exists()


def resume_point(path, saved, config):
    (folder := RunFolder(path)).begin(None, {})
    save_checkpoint(folder.checkpoints, Checkpoint(saved, Totals(), 0, False, {}), keep=1)
    return folder.resume_point(config, print)


@pytest.mark.parametrize(
    "change", ["net.horizon=7", "net.input=cells", "net.args.heads=2", "ntuple.horizon=7"]
)
def test_a_resume_cannot_change_what_the_weights_mean(change, tmp_path):
    is_net = change.startswith("net.")
    recipe, own = ("2048-alphazero", ["net.name=my:Net"]) if is_net else ("2048-ntuple", [])
    with pytest.raises(UsageError, match=f"trained with {change.partition('=')[0]}="):
        resume_point(
            tmp_path, asdict(load_config(recipe, own)), load_config(recipe, [*own, change])
        )


def test_a_run_resumes_with_its_header_in_another_place(tmp_path):
    config = Config()
    config.game = "/new/game.hpp"
    assert resume_point(tmp_path, asdict(config) | {"game": "old/game.hpp"}, config)
