"""Which code and which machine made a run."""

import functools
import hashlib
import os
import platform
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import chancezero
from chancezero import _engine
from chancezero.hardware import describe_hardware

_PACKAGES = ("chancezero", "numpy", "omegaconf", "ray", "torch", "wandb")


def provenance() -> dict[str, Any]:
    # Only those that are installed: a machine may lack W&B.
    versions = {
        name: metadata.version(name) for name in _PACKAGES if any(metadata.distributions(name=name))
    }
    return {
        "commit": _checkout_commit() or _engine.BUILD_COMMIT or None,
        "versions": {"python": platform.python_version(), **versions},
        "hardware": {**describe_hardware(), "vector_instructions": _engine.vector_instructions()},
    }


@functools.cache
def code_version() -> str:
    """The release, and a digest of the Python code and the engine's interface: `0.1.0-3fa85c1e`.

    The nodes of a cluster must agree on it. Two checkouts of one release can differ, while a wheel
    and the checkout that it was built from do not.
    """
    root = Path(chancezero.__file__).parent
    sources = [
        Path(folder, name)
        for folder, _, names in os.walk(root, followlinks=True)
        for name in names
        if name.endswith((".py", ".pyi")) and not name.startswith(".")
    ]
    digest = hashlib.sha256()
    for source in sorted(sources):
        digest.update(os.fsencode(source.relative_to(root)) + b"\0" + source.read_bytes())
    release = metadata.version("chancezero").replace("+", "_")  # as a Ray label must be spelled
    return f"{release}-{digest.hexdigest()[:8]}"


def _checkout_commit() -> str:
    """For an editable install, whose Python may be newer than its engine. Otherwise empty."""
    root = Path(chancezero.__file__).resolve().parents[2]
    if not (root / ".git").exists() or not (root / "cpp_engine").exists():
        return ""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""
