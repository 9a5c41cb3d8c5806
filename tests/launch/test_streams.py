"""Commands whose output nobody reads, or that has no room."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from support.command import CHANCEZERO, PATIENCE, rows_in
from support.warm import PYTHON, warm_python

from chancezero.records import load_record
from chancezero.streams import Outlet

HINT = ["hint", "--game", "2048", "--board", "2 2 0 0/0 0 0 0/0 0 0 0/0 0 0 4", "--agent", "random"]
FIXTURES = Path(__file__).parents[1] / "fixtures"
DEAL = str(FIXTURES / "records/take-it-easy.tie")
WATCH = ["watch", "--game", "2048", "--agent", "greedy", "--model", "heuristic", "--seed", "1"]

needs_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def run(words, redirection, cwd, python=PYTHON):
    """Descriptor 0 is a pipe that has no reader, for `redirection` to name."""
    reading, writing = os.pipe()
    os.close(reading)
    shell = [
        "sh",
        "-c",
        f'exec "$@" {redirection} </dev/null',
        "sh",
        python,
        *CHANCEZERO[1:],
        *words,
    ]
    with os.fdopen(writing) as pipe:
        return subprocess.run(
            shell, cwd=cwd, stdin=pipe, capture_output=True, text=True, timeout=PATIENCE
        )


@needs_full
@pytest.mark.parametrize("words", [HINT, ["--help"], WATCH], ids=lambda words: words[0])
def test_output_with_no_room_is_an_error_in_one_line(words, tmp_path):
    ended = run(words, ">/dev/full", tmp_path)
    assert ended.returncode == 1
    assert ended.stderr == "error: cannot write the output: No space left on device.\n"


@pytest.mark.parametrize(
    ("redirection", "status"),
    [(">&0 2>&0", 0), (">&- 2>&-", 1), pytest.param(">/dev/full 2>&1", 1, marks=needs_full)],
)
def test_a_record_is_kept_whatever_becomes_of_the_output(redirection, status, tmp_path):
    words = ["eval", "--game", "take-it-easy", "--agent", "random", "--deals", DEAL]
    assert run([*words, "--record", "r.json"], redirection, tmp_path).returncode == status
    assert load_record(tmp_path / "r.json").finished


def test_a_watched_game_is_played_to_its_end_if_it_is_to_be_saved(tmp_path):
    ended = run([*WATCH, "--save", "r.json"], ">&0", tmp_path)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert load_record(tmp_path / "r.json").finished


def test_a_mistake_keeps_its_status(tmp_path):
    assert run(["trian"], "2>&0", tmp_path).returncode == 2


def test_a_resume_that_warns_trains(tmp_path):
    with tarfile.open(FIXTURES / "training-v1.tar.xz") as files:
        files.extractall(tmp_path, filter="data")
    words = ["train", "--run", "folders/ntuple", "learner.batch=8", "eval.final_games=0"]
    words += ["stop.games=null", "stop.positions=2e4"]
    ended = run(words, ">&0 2>&0", tmp_path, warm_python())
    assert ended.returncode == 0
    assert rows_in(tmp_path / "folders/ntuple")[-1]["positions"] >= 20_000


def test_text_that_the_locale_cannot_write_is_escaped():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    print("café", file=Outlet(stream), flush=True)
    assert stream.buffer.getvalue() == b"caf\\xe9\n"
