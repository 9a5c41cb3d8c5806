"""A run's folder: its files, its lock, and what a resume may change."""

import fcntl
import json
import os
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from itertools import count
from pathlib import Path
from typing import Any

from chancezero.configs.loading import Values, flatten, spell, to_yaml
from chancezero.configs.schema import Config, unused_sections
from chancezero.configs.stored import stored_values, with_defaults
from chancezero.errors import RunError, UsageError
from chancezero.files import TEMPORARY_SUFFIX, write_atomically
from chancezero.games.own import same_game
from chancezero.models import MODEL_FILE
from chancezero.ntuple.layout import Layout
from chancezero.runs.checkpoints import (
    Checkpoint,
    newest_checkpoint,
    numbered_files,
    positions_of,
    saved_config,
)
from chancezero.tracking.metrics_log import METRICS_FILE, read_rows

# The saved weights and replay rows mean something only under these keys and sections.
_FIXED = {
    *("game", "rules", "seed", "algorithm.name", "learner.optimizer", "net"),
    *(f"ntuple.{each.name}" for each in fields(Layout)),
}
_RECORD_VERSION = 1
_LOCK_FILE = ".lock"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.record = path / "run.json"
        self.metrics = path / METRICS_FILE
        self.model = path / MODEL_FILE
        self.checkpoints = path / "checkpoints"
        self.snapshots = path / "snapshots"
        self.teacher = path / "teacher"
        self.logs = path / "logs"
        self._is_new = not os.path.lexists(path)

    @classmethod
    def new(cls, name: str) -> "RunFolder":
        """A folder under runs/ that no other run has, even one started in the same second."""
        stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
        numbers = count(2)
        path = Path("runs", stem)
        with _writing(path.parent):
            path.parent.mkdir(exist_ok=True)
            while True:
                try:
                    folder = cls(path)
                    path.mkdir()
                    return folder
                except FileExistsError:
                    path = path.with_name(f"{stem}-{next(numbers)}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes the folder if need be. The system frees the lock however the process ends."""
        with _writing(self.path):
            self.refuse_foreign_files()
            self.path.mkdir(parents=True, exist_ok=True)
            if not os.access(self.path, os.W_OK):
                raise UsageError(f"cannot write in {self.path}. Choose another --run folder.")
            lock = (self.path / _LOCK_FILE).open("ab")
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UsageError(
                    f"another trainer is running in {self.path}. Stop it, or choose another --run."
                ) from None
            except OSError as error:
                raise UsageError(
                    f"cannot lock {self.path}: {error.strerror}. Choose a --run folder on a file "
                    "system that supports flock."
                ) from None
            try:
                yield
            finally:
                self._remove_if_unused()

    @contextmanager
    def holding(self, config: Config, recipe: Sequence[str]) -> Iterator[None]:
        """Makes this a run if it is none yet, so that even its start-up can be resumed. A block
        that fails before `begin` undoes that, unless the job was not at fault."""
        if is_new := not self.own_values():
            self._write_record(self._record_or_new() | {"recipe": list(recipe)})
            self.write_config(config)
        try:
            yield
        except RunError:
            raise
        except Exception:
            if is_new and not self._record()["launches"]:
                self.config.unlink()
                self.record.unlink()
            raise

    def own_values(self) -> Values | None:
        """The run's config, if the folder holds a run."""
        if not os.path.isfile(self.record):  # noqa: PTH113 (Path's own test can raise)
            return None
        if self.config.exists():
            return stored_values(self.config)
        saved = saved_config(self.checkpoints)
        return flatten(with_defaults(saved)) if saved else None

    def recipe_names(self) -> list[str]:
        return list(self._record().get("recipe", []))

    def write_config(self, config: Config) -> None:
        write_atomically(self.config, to_yaml(config).encode())

    def resume_point(self, config: Config, warn: Callable[[str], None]) -> Checkpoint | None:
        """The checkpoint to go on from, if there is one. Changes nothing."""
        self._record_or_new()
        if self.metrics.exists():
            read_rows(self.metrics)
        checkpoint = newest_checkpoint(self.checkpoints, warn)
        if checkpoint is None:
            if self.model.exists():
                raise self._only_a_model()
            return None
        for key, (old, new) in changed_keys(checkpoint, config).items():
            if key == "ntuple.patterns" and _same_patterns(config, checkpoint.config):
                continue
            if key == "game" and same_game(config.game, checkpoint.config["game"]):
                continue
            if _FIXED & {key, key.partition(".")[0]}:
                raise UsageError(
                    f"{self.path} was trained with {key}={old}, and cannot resume with {new}. "
                    "Leave that key as it was, or choose another --run folder."
                )
        return checkpoint

    def begin(self, checkpoint: Checkpoint | None, launch: dict[str, Any]) -> None:
        """Records this start, and clears what was written after the checkpoint."""
        record = self._record_or_new()
        record["launches"].append(launch)
        with _writing(self.path):  # first, since half a checkpoint may be what fills the disk
            for folder in (self.path, self.checkpoints, self.snapshots):
                for path in folder.glob(f".*{TEMPORARY_SUFFIX}"):
                    path.unlink()
        self._write_record(record)
        positions = checkpoint.totals.positions if checkpoint else 0
        with _writing(self.path):
            for folder in (self.checkpoints, self.snapshots, self.logs):
                folder.mkdir(exist_ok=True)
            for path in numbered_files(self.snapshots):
                if positions_of(path) > positions:
                    path.unlink()
            for path in numbered_files(self.checkpoints):
                if checkpoint and checkpoint.path and path > checkpoint.path:
                    path.replace(path.with_suffix(".damaged"))

    def read_record(self) -> dict[str, Any]:
        """That of a run that has begun."""
        record = self._record()
        if not record["launches"]:
            raise UsageError(f"{self.path} has yet to train. Go on with `train --run {self.path}`.")
        return record

    def _write_record(self, record: dict[str, Any]) -> None:
        write_atomically(self.record, json.dumps(record, indent=2).encode() + b"\n")

    def _record_or_new(self) -> dict[str, Any]:
        return self._record() if self.record.exists() else _new_record()

    def _record(self) -> dict[str, Any]:
        try:
            record: dict[str, Any] = json.loads(self.record.read_bytes())
            version, _, _ = record["format_version"], record["id"], record["launches"][:]
        except (FileNotFoundError, NotADirectoryError):
            raise UsageError(f"{self.path} is not a run folder: it has no run.json.") from None
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise UsageError(f"cannot read {self.record} ({error!r}). Restore that file.") from None
        if version != _RECORD_VERSION:
            raise UsageError(f"{self.record} has format version {version}. Upgrade chancezero.")
        return record

    def tracked_run(self, config: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """The id and the config under which W&B shows the run."""
        record = self.read_record()
        return record["id"], {**config, "launch": record["launches"][-1]}

    def _remove_if_unused(self) -> None:
        """A start that fails early, as on a wrong address, leaves no empty folder."""
        with suppress(OSError):
            if self._is_new and [path.name for path in self.path.iterdir()] == [_LOCK_FILE]:
                (self.path / _LOCK_FILE).unlink()
                self.path.rmdir()

    def _only_a_model(self) -> UsageError:
        return UsageError(
            f"{self.path} has a model but no checkpoint to resume from. Start a new run from the "
            f"model: name a CONFIG, with start_from={self.path} and another --run folder."
        )

    def refuse_foreign_files(self) -> None:
        if os.path.lexists(self.record):
            return
        if os.path.lexists(self.model):
            raise self._only_a_model()
        for path in (self.config, self.metrics, self.checkpoints, self.snapshots):
            if os.path.lexists(path):
                raise UsageError(
                    f"{self.path} is not a run folder, and training would overwrite its "
                    f"{path.name}. Choose another --run folder."
                )


def changed_keys(checkpoint: Checkpoint, config: Config) -> dict[str, tuple[str, str]]:
    """The old and new value of each key that differs, as they are typed."""
    old, new = flatten(with_defaults(checkpoint.config)), flatten(config)
    unused = unused_sections(config.algorithm.name)
    return {
        key: (spell(old.get(key)), spell(new.get(key)))
        for key in new | old
        if old.get(key) != new.get(key) and key.partition(".")[0] not in unused
    }


def _same_patterns(config: Config, saved: Any) -> bool:
    """However the two are spelled."""
    before = replace(config.ntuple, patterns=with_defaults(saved)["ntuple"]["patterns"])
    return before.layout(config.game) == config.ntuple.layout(config.game)


def _new_record() -> dict[str, Any]:
    return {
        "format_version": _RECORD_VERSION,
        "id": os.environ.get("WANDB_RUN_ID", "").strip() or secrets.token_hex(6),
        "launches": [],
    }


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"cannot write in {path}: {error.strerror}. Choose another --run folder."
        ) from None
