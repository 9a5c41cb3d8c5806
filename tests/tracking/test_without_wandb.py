"""The commands in a Python environment that has every package but W&B."""

import json
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from support.command import GAME, TINY, rows_in, succeed


@pytest.fixture(scope="module")
def chancezero(tmp_path_factory: pytest.TempPathFactory) -> list[str]:
    root = tmp_path_factory.mktemp("environment")
    venv.create(root, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(root)}))
    installed = Path(str(metadata.distribution("wandb").locate_file("")))
    for path in installed.iterdir():
        if not path.name.startswith("wandb") and path.suffix != ".pth":
            (packages / path.name).symlink_to(path)
    for path in Path(sysconfig.get_path("purelib")).glob("*.pth"):
        lines = [line for line in path.read_text().splitlines() if line != str(installed)]
        (packages / path.name).write_text("\n".join(lines))
    python = str(root / "bin" / Path(sys.executable).name)
    missing = subprocess.run([python, "-P", "-c", "import wandb"], capture_output=True, text=True)
    assert "No module named 'wandb'" in missing.stderr
    return [python, "-m", "chancezero"]


def test_a_sweep_trains_and_evaluates_and_says_so_once(
    chancezero: list[str], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("WANDB_RUN_ID", "given")
    (tmp_path / "wandb").mkdir()  # Python would take this for a package
    (tmp_path / "sweep.yaml").write_text(
        f"game: {GAME}\nagent: greedy\ngames: 5\nluck: false\n"
        "train.config: 2048-ntuple\ntrain.ntuple.patterns: [[0, 1, 2, 3]]\ntrain.stop.games: 50\n"
    )
    ended = succeed([*chancezero, "sweep", "sweep.yaml", "--run", "out"], tmp_path)
    assert (ended.output + ended.errors).count("W&B") == 1
    assert "W&B is not installed" in ended.errors
    assert (tmp_path / "out" / "results.csv").exists()
    (run,) = tmp_path.glob("out/runs/*")
    assert rows_in(run)[-1]["games"] >= 50
    record = json.loads((run / "run.json").read_text())
    assert json.loads((tmp_path / "out" / "sweep.json").read_text())["id"] == "given"
    assert record["id"] != "given"
    versions = record["launches"][0]["versions"]
    assert "ray" in versions
    assert "wandb" not in versions

    train = ["train", "2048-alphazero", *TINY]
    for words in (
        [*train, "wandb.mode=online"],
        [*train, "wandb.mode=offline"],
        ["sync", str(run)],
    ):
        refused = subprocess.run(
            [*chancezero, *words], cwd=tmp_path, capture_output=True, text=True
        )
        assert refused.returncode == 2
        assert "W&B is not installed. Run `pip install wandb`" in refused.stderr
