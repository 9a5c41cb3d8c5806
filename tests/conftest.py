"""What every test gets: a scratch home, and a W&B that stays on this machine."""

import gc
import os
import signal
import sys
from collections.abc import Iterator

import pytest
from support.processes import MarkedProcesses
from support.warm import warm_python


def pytest_addoption(parser: pytest.Parser) -> None:
    browsers = ["chromium", "firefox"]
    parser.addoption("--browser", choices=browsers, default=browsers[0], help="for the pages")


def pytest_configure() -> None:
    # Or each of several hundred processes compiles the source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # Idle threads spin, and would take the core of xdist's other worker.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    # `&` and `nohup` ignore these signals, and the commands under test would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
            signal.signal(number, usual)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Tests that may share a costly fixture go to one of xdist's workers."""
    for item in items:
        shared = "simultaneous_runs" in getattr(item, "fixturenames", ())
        item.add_marker(pytest.mark.xdist_group("runs" if shared else item.path.stem))


def pytest_collection_finish() -> None:
    gc.freeze()  # or every full collection walks all that the tests have imported


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")


def _isolate(patch: pytest.MonkeyPatch, folders: pytest.TempPathFactory) -> None:
    for name in list(os.environ):
        if name.startswith(("WANDB_", "XDG_")) or name == "NETRC":
            patch.delenv(name)
    patch.setenv("HOME", str(folders.mktemp("home")))
    patch.setenv("WANDB_MODE", "offline")
    patch.setenv("WANDB_ERROR_REPORTING", "false")


@pytest.fixture(scope="session", autouse=True)
def _isolated_session(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Covers fixtures of wider scope, which are set up before any test's own."""
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, tmp_path_factory)
        yield


@pytest.fixture(autouse=True)
def _isolated_test(
    monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory
) -> None:
    _isolate(monkeypatch, tmp_path_factory)


@pytest.fixture
def processes(monkeypatch: pytest.MonkeyPatch) -> Iterator[MarkedProcesses]:
    """Marks every process that the test starts, and kills those that outlive it."""
    marked = MarkedProcesses()
    for name, value in marked.environment.items():
        monkeypatch.setenv(name, value)
    yield marked
    marked.kill()


@pytest.fixture(scope="module")
def _warm_children() -> Iterator[None]:
    """The Python processes that the code under test starts, such as Ray's workers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "executable", warm_python())
        yield
