"""The benchmarks are run by hand, so this only sees that they keep up with the source's names."""

import runpy
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"
SCRIPTS = sorted(
    path.name for path in FOLDER.glob("*.py") if path.stem not in ("harness", "memory")
)


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_script_imports_and_explains_itself(script, monkeypatch, capsys):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", [script, "--help"])
    with pytest.raises(SystemExit) as stopped:
        runpy.run_path(str(FOLDER / script), run_name="__main__")
    assert stopped.value.code == 0
    assert (FOLDER / script).read_text()[3:30] in capsys.readouterr().out
