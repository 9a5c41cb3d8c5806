import pickle
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import safetensors.torch
import torch
from support.roles import SMALL_NET, random_model

from chancezero.errors import UsageError
from chancezero.models import MODEL_FILE, BuiltinModel, load_model, open_model, save_model
from chancezero.runs.checkpoints import Checkpoint, Totals, numbered_path, save_checkpoint
from chancezero.tensor_files import TensorFormat

GAME = "2048-2x2"
MODEL = replace(random_model(GAME), training={"positions": 5})


@pytest.fixture
def path(tmp_path: Path) -> Path:
    save_model(tmp_path / MODEL_FILE, MODEL)
    return tmp_path / MODEL_FILE


def refusal(source: str | Path, game: str = GAME) -> str:
    with pytest.raises(UsageError) as error:
        open_model(source, game)
    assert str(source) in str(error.value)
    return str(error.value)


def test_a_model_comes_back_from_its_file_or_its_folder(path: Path) -> None:
    for source in (path, str(path), path.parent):
        np.testing.assert_equal(asdict(open_model(source, GAME)), asdict(MODEL))
    assert list(path.parent.iterdir()) == [path]


def test_names(tmp_path: Path) -> None:
    assert open_model("score", GAME) == BuiltinModel("score")
    assert "Did you mean 'score'?" in refusal("scor")
    assert "there is no model" in refusal("x" * 5000)
    assert f"holds no {MODEL_FILE}" in refusal(tmp_path)


@pytest.mark.parametrize("length", [0, 4, 100, -1])
def test_a_truncated_file(path: Path, length: int) -> None:
    path.write_bytes(path.read_bytes()[:length])
    assert "truncated" in refusal(path)


def test_a_flipped_bit_in_a_weight(path: Path) -> None:
    content = bytearray(path.read_bytes())
    content[-100] ^= 1
    path.write_bytes(content)
    assert "corrupt" in refusal(path)


def test_another_programs_safetensors(path: Path) -> None:
    safetensors.torch.save_file({"weight": torch.ones(3, dtype=torch.bfloat16)}, path)
    assert "not written by chancezero" in refusal(path)


def test_a_pickle_is_never_run(path: Path) -> None:
    class Trap:
        def __reduce__(self) -> tuple[Any, ...]:
            return Path.touch, (path.with_name("sprung"),)

    path.write_bytes(pickle.dumps(Trap()))
    assert "not a safetensors file" in refusal(path)
    assert not path.with_name("sprung").exists()


def test_a_checkpoint(tmp_path: Path) -> None:
    save_checkpoint(tmp_path, Checkpoint({}, Totals(), 0, False, dict(MODEL.weights)), keep=1)
    assert "is a checkpoint, but a model is needed" in refusal(numbered_path(tmp_path, 0))


def test_a_newer_version(path: Path) -> None:
    TensorFormat("model", version=99).write(path, {}, dict(MODEL.weights))
    assert "version 99" in refusal(path)


def test_a_model_of_another_game(path: Path) -> None:
    assert f"a model of {GAME}, not of 2048." in refusal(path, "2048")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"game": "chess"}, "unknown game 'chess'"),
        ({"net": replace(SMALL_NET, widths=[16, 16])}, "widths [16, 16]"),
        ({"weights": {k: v.astype(float) for k, v in MODEL.weights.items()}}, "not float32"),
        ({"weights": {k: v * np.nan for k, v in MODEL.weights.items()}}, "not finite"),
    ],
)
def test_contents_that_do_not_fit(path: Path, change: dict[str, Any], cause: str) -> None:
    save_model(path, replace(MODEL, **change))
    assert cause in refusal(path)


def test_missing_metadata(path: Path) -> None:
    TensorFormat("model", version=1).write(path, {"game": GAME}, dict(MODEL.weights))
    with pytest.raises(UsageError, match="incomplete"):
        load_model(path)
