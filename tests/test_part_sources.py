"""Which files count as the code of a user's part."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from chancezero.part_sources import UsersCode, code_digests

FILES = {
    "lab/games/dice.py": "import numpy\nfrom . import rules\ndef sides():\n import common\n"
    " return rules.SIDES + common.EXTRA",
    "lab/games/__init__.py": "",
    "lab/games/rules.py": "SIDES = 6",
    "lab/games/other.py": "",
    "common.py": "EXTRA = 1",
    "game.hpp": '#include "more.hpp"',
    "more.hpp": "",
}
PART = "lab.games.dice:Dice"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("edited", "changed"),
    [
        ("lab/games/dice.py", {PART}),
        ("lab/games/rules.py", {PART}),
        ("common.py", {PART}),
        ("lab/games/other.py", set()),
        ("more.hpp", {"game.hpp"}),
    ],
)
def test_a_digest_covers_what_a_part_imports_or_includes(edited, changed):
    settings = [f"{PART}(sides=6)", "game.hpp", "2048", "absent:Part", 7]
    before = code_digests(settings)
    assert before.keys() == {PART, "game.hpp"}
    Path(edited).write_text(FILES[edited] + "\n")
    assert {name for name, _ in code_digests(settings).items() - before.items()} == changed
    assert "lab" not in sys.modules


@pytest.mark.parametrize("has_an_older_copy", [False, True])
def test_another_process_imports_the_drivers_code(has_an_older_copy, tmp_path):
    sent = pickle.dumps(UsersCode([PART]))
    Path("lab/games/rules.py").write_text("SIDES = 4")
    Path("elsewhere").mkdir()
    program = "import pickle, sys; pickle.load(sys.stdin.buffer).install(); import lab.games.dice"
    done = subprocess.run(
        [sys.executable, "-c", f"{program}; print(lab.games.dice.sides())"],
        input=sent,
        cwd=tmp_path if has_an_older_copy else "elsewhere",
        capture_output=True,
    )
    assert done.stdout == b"7\n", done.stderr
