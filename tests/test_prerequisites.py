"""`make` on a machine that lacks something: one clear message, before anything is installed."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
COMPILER = os.environ.get("CXX", "c++")
FREE_THREADED = "import sysconfig; sysconfig.get_config_vars()['Py_GIL_DISABLED'] = 1"


def system(name, machine, release, libc="glibc"):
    """Code that makes Python report it. `release` is that of macOS or of the C library."""
    return (
        f"import platform as p; p.system = lambda: {name!r}; p.machine = lambda: {machine!r}; "
        f"p.mac_ver = lambda: ({release!r},); p.libc_ver = lambda: ({libc!r}, {release!r})"
    )


def wrapper(path, command):
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)
    return path


def python_after(code, folder):
    """This interpreter, changed by code that runs as it starts."""
    (folder / "sitecustomize.py").write_text(code)
    command = f'PYTHONPATH={shlex.quote(str(folder))} exec {shlex.quote(sys.executable)} "$@"'
    return wrapper(folder / "python", command)


def make(folder, target, **variables):
    checkout = folder / "checkout"
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    (checkout / "cpp_engine").mkdir()
    for name in ["Makefile", "CMakeLists.txt", "constraints.txt", "pyproject.toml"]:
        shutil.copy(ROOT / name, checkout)
    variables = {"PYTHON": sys.executable, "CXX": COMPILER} | variables
    # Without the flags of any make that runs these tests, and with no index to download from.
    environment = {"PATH": os.environ["PATH"], "PIP_NO_INDEX": "1"}
    command = ["make", target, *(f"{name}={value}" for name, value in variables.items())]
    return subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)


def refusal(folder, target="train", **variables):
    process = make(folder, target, **variables)
    assert process.returncode != 0
    assert process.stdout == ""
    assert not (folder / "checkout/.venv").exists()
    [message] = [line for line in process.stderr.splitlines() if not line.startswith("make")]
    return message


@pytest.mark.parametrize("target", ["train", "test", "test-engine", "lint", "format"])
def test_no_compiler(tmp_path, target):
    message = refusal(tmp_path, target, CXX="no-such-compiler")
    assert "cannot run a C++ compiler as 'no-such-compiler'" in message
    assert "apt install g++" in message


def test_old_compiler(tmp_path):
    compiler = wrapper(tmp_path / "old-c++", f'exec {COMPILER} "$@" -std=c++17')
    message = refusal(tmp_path, CXX=compiler)
    assert "old-c++' is too old" in message
    assert "make CXX=" in message


def test_no_python(tmp_path):
    message = refusal(tmp_path, PYTHON="no-such-python")
    assert "cannot run Python as 'no-such-python'" in message
    assert "make PYTHON=" in message


@pytest.mark.parametrize(
    ("code", "cause", "fix"),
    [
        ("import sys; sys.version_info = (3, 10, 14)", "3.10, which is too old", "make PYTHON="),
        ("import sys; sys.version_info = (3, 15, 0)", "3.15, for which Ray has no", "3.11 to 3.14"),
        (FREE_THREADED, "free-threaded", "make PYTHON="),
        (system("Darwin", "x86_64", "15.1"), "Intel Macs", "arm64 Python"),
        (system("Darwin", "arm64", "13.7.1"), "macOS 14 or newer, and this is 13.7.1", "Update"),
        (system("Linux", "x86_64", "2.17"), "glibc 2.28", "container"),
        (system("Linux", "aarch64", "2.40", libc="musl"), "glibc 2.28", "container"),
        (system("Linux", "ppc64le", "2.36"), "Linux on ppc64le", "x86_64 or aarch64"),
        ("import sys; sys.modules['venv'] = None", "virtual environment", "-venv"),
        ("import sys; sys.modules['ensurepip'] = None", "virtual environment", "-venv"),
        ("import sysconfig; sysconfig.get_path = lambda name: 'gone'", "Python.h", "-dev"),
    ],
)
def test_unfit_python(tmp_path, code, cause, fix):
    message = refusal(tmp_path, PYTHON=python_after(code, tmp_path))
    assert cause in message
    assert fix in message


@pytest.mark.parametrize(
    "code",
    [
        "",
        system("Darwin", "arm64", "14.0"),
        system("Linux", "aarch64", "2.28")
        + "; import sys, sysconfig; sys.version_info = (3, 14, 2)",
    ],
    ids=["this one", "the oldest Mac", "the oldest Linux, with the newest Python"],
)
def test_a_fit_machine_passes_in_silence(tmp_path, code):
    environment = os.environ | {
        "PYTHON": str(python_after(code, tmp_path)),
        "CXX": f"env {COMPILER}",
    }
    script = ROOT / "scripts/check-prerequisites.sh"
    process = subprocess.run([script], env=environment, capture_output=True, text=True)
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")
