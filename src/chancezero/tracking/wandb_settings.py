"""What the config and the WANDB_ variables ask of W&B, and what a run remembers of it."""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from chancezero.configs.schema import WandbConfig
from chancezero.errors import UsageError
from chancezero.files import write_atomically
from chancezero.wording import warn

KEPT_FILE = "wandb.json"

# By the argument of wandb.init that each stands for.
_VARIABLES = {
    key: f"WANDB_{key.upper()}"
    for key in ("project", "entity", "name", "tags", "notes", "job_type", "dir")
} | {"id": "WANDB_RUN_ID", "group": "WANDB_RUN_GROUP"}
_MODES = {"run": "online", "shared": "online", "dryrun": "offline"}  # by WANDB_MODE
_MODES |= {mode: mode for mode in ("online", "offline", "disabled")}


class RunSettings:
    """The arguments of wandb.init: the config's, else those the run has kept, else the shell's."""

    def __init__(
        self, config: WandbConfig, folder: Path, run_id: str, say: Callable[[str], None]
    ) -> None:
        self._path = folder / KEPT_FILE
        self._typed = _typed(config)
        self._defaults = {"project": "chancezero", "name": folder.resolve().name}
        try:
            stored = json.loads(self._path.read_bytes()) if self._path.exists() else {}
            self.kept: dict[str, Any] = {"id": run_id, "exit_code": 0, **stored}
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(f"cannot read {self._path} ({error}). Repair or delete it.") from None
        for key, value in from_variables().items():
            if key == "dir" or key not in self.kept:  # another machine may have other disks
                self.kept[key] = value
            elif self.kept[key] != value and key not in self._typed:
                say(f"{_VARIABLES[key]} is not used: {self._path} keeps {self.kept[key]!r}.")
        # A run that was kept private stays so in a shell that says nothing.
        self.kept["mode"] = _variables().get("WANDB_MODE", self.kept.get("mode", ""))

    def arguments(self) -> dict[str, Any]:
        kept = {key: value for key, value in self.kept.items() if key in _VARIABLES}
        return {**self._defaults, "dir": str(self._path.parent.absolute()), **kept, **self._typed}

    def keep(self, **values: object) -> None:
        self.kept |= values
        write_atomically(self._path, json.dumps(self.kept, indent=2).encode() + b"\n")


def from_variables() -> dict[str, Any]:
    """The arguments of wandb.init that this shell gives."""
    variables = _variables()
    given: dict[str, Any] = {k: variables[v] for k, v in _VARIABLES.items() if v in variables}
    if "tags" in given:
        given["tags"] = [tag.strip() for tag in given["tags"].split(",") if tag.strip()]
    if "dir" in given:
        given["dir"] = str(Path(given["dir"]).expanduser().absolute())
    return given


def mode_of(config: WandbConfig, kept: str = "") -> str:
    """`auto` is left for the uploader, which can tell whether the user is logged in."""
    if config.mode != "auto":
        return config.mode
    mode = _MODES.get(_variables().get("WANDB_MODE", kept), "auto")
    return mode if wandb_installed() else "disabled"


def client_environment() -> dict[str, str]:
    others = {name: text for name, text in os.environ.items() if not name.startswith("WANDB_")}
    # With a service borrowed from the caller's own W&B, an upload could not be stopped.
    dropped = ("WANDB_SERVICE", "WANDB_MODE", "WANDB_TAGS")
    own = {name: text for name, text in _variables().items() if name not in dropped}
    # The default of 15 s could leave the last rows waiting behind a large model at close.
    own.setdefault("WANDB__FILE_STREAM_TRANSMIT_INTERVAL", "5")
    return {**others, **own, "WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true"}


def check_wandb(config: WandbConfig) -> None:
    """Raises UsageError for settings that W&B would refuse. Uses no network."""
    if config.mode == "auto" and os.environ.get("WANDB_MODE") != "disabled":
        _warn_if_not_installed()
    if (mode := mode_of(config)) == "disabled":
        return
    if not wandb_installed():
        raise UsageError(
            "W&B is not installed. Run `pip install wandb`, or train with wandb.mode=disabled."
        )
    typed = _typed(config)
    given = from_variables() | typed
    for key, longest, banned in [("project", 128, "/\\#?%:"), ("id", 128, "/\\#?%:;,'")]:
        if len(text := given.get(key, "")) > longest or set(text) & set(banned):
            source = f"wandb.{key}" if key in typed else _VARIABLES[key]
            raise UsageError(
                f"W&B refuses {source}={text!r}. "
                f"Use at most {longest} characters, and none of {' '.join(banned)}"
            )
    for tag in given.get("tags", []):
        if not 1 <= len(tag) <= 64:
            source = "wandb.tags" if "tags" in typed else "WANDB_TAGS"
            raise UsageError(f"{source} holds {tag!r}. Give each tag 1 to 64 characters.")
    if mode == "online" and not _logged_in():
        raise UsageError(
            "you are not logged in to W&B, which `sync` and wandb.mode=online need. "
            "Run `wandb login`, or set WANDB_API_KEY."
        )


def _typed(config: WandbConfig) -> dict[str, Any]:
    return {key: value for key, value in asdict(config).items() if value and key in _VARIABLES}


def _variables() -> dict[str, str]:
    """Stripped, since a secret made from a file ends in a newline. An empty one is not set."""
    stripped = {name: text.strip() for name, text in os.environ.items()}
    return {name: text for name, text in stripped.items() if name.startswith("WANDB_") and text}


def wandb_installed() -> bool:
    return any(metadata.distributions(name="wandb"))


@functools.cache  # a sweep checks each of its trainings
def _warn_if_not_installed() -> None:
    if not wandb_installed():
        warn("W&B is not installed, so results go only to the run's folder.")


def _logged_in() -> bool:
    code = "import wandb; print(wandb.login(prompt=False, verify=False))"
    command, variables = [sys.executable, "-P", "-c", code], client_environment()
    answer = subprocess.run(command, input="", capture_output=True, text=True, env=variables)
    if answer.returncode != 0:
        cause = answer.stderr.strip().rpartition("\n")[2]
        raise UsageError(f"W&B cannot use its settings ({cause}). Run `wandb login --relogin`.")
    return answer.stdout.strip() == "True"
