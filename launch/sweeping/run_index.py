"""Which of a sweep's run folders answer which request, so that a recipe may change under them."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from chancezero import configs
from chancezero.configs.loading import flatten
from chancezero.configs.schema import Config
from chancezero.configs.yaml_files import is_builtin, read_with_bases
from chancezero.errors import UsageError
from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.evaluation.sweeps.labels import recipe_of
from chancezero.evaluation.teacher_games import GamesFile, files_in
from chancezero.files import user_path, write_atomically
from chancezero.models import BUILTIN_MODELS, MODEL_FILE, load_model
from chancezero.runs.folder import RunFolder

_VERSION = 1


@dataclass(frozen=True)
class Request:
    """What a sweep asks of the runs that differ only by seed."""

    recipe: str  # a digest of the built-in configs' names and the user's files' settings
    settings: dict[str, Any]  # that the sweep gives
    contents: dict[str, str]  # by the key that names a model or saved games: their digest
    config: str  # a digest of what all that came to when it was asked

    @classmethod
    def of(cls, source: str, keys: list[str], config: Config, contents: dict[str, str]) -> Request:
        values = flatten(config)
        settings = {k: values[k] for k in keys if k != "seed" and not k.startswith("wandb.")}
        return cls(recipe_digest(source), settings, contents, _digest(recipe_of(asdict(config))))

    def answered_by(self, other: Request) -> bool:
        """A file that is gone counts as unchanged, since a run needs it only to begin."""
        same_words = (self.recipe, self.settings) == (other.recipe, other.settings)
        same_files = self.contents.items() <= other.contents.items()
        return same_files and (same_words or self.config == other.config)


class RunIndex:
    """The runs of a request are the folders NAME-seed0, NAME-seed1, and so on."""

    def __init__(self, folder: SweepFolder) -> None:
        self._path, self._runs = folder.run_index, folder.runs
        self.stored = {
            name: path.parent
            for path in sorted(self._runs.glob("*-seed*/config.yaml"))
            for name in [path.parent.name.rpartition("-seed")[0]]
        }
        self._entries = [entry for entry in self._read() if entry[1] in self.stored]

    def folder(self, name: str, seed: int) -> Path:
        return self._runs / f"{name}-seed{seed}"

    def find(self, request: Request, agrees: Callable[[str], bool]) -> str | None:
        """One that was asked for in the same words comes first, then the latest that `agrees`."""
        answers = [entry for entry in reversed(self._entries) if request.answered_by(entry[0])]
        same_words = (name for each, name in answers if each.settings == request.settings)
        return next(chain(same_words, (name for _, name in answers if agrees(name))), None)

    def unlisted(self) -> list[str]:
        """The stored runs whose request is not known, as in a sweep that had no index."""
        return sorted(self.stored.keys() - {name for _, name in self._entries})

    def new_name(self, source: str, request: Request) -> str:
        return f"{stem_of(source)}-{_digest(json.dumps(asdict(request), sort_keys=True))[:8]}"

    def add(self, request: Request, name: str) -> None:
        words = (request.recipe, request.settings, name)
        if all((each.recipe, each.settings, own) != words for each, own in self._entries):
            self._entries.append((request, name))

    def save(self) -> None:
        if self._entries:
            runs = [{"name": name, **asdict(request)} for request, name in self._entries]
            content = {"format": "sweep's runs", "format_version": _VERSION, "runs": runs}
            write_atomically(self._path, json.dumps(content, indent=1).encode() + b"\n")

    def _read(self) -> list[tuple[Request, str]]:
        if not os.path.lexists(self._path):
            return []
        try:
            content = json.loads(self._path.read_bytes())
            if (version := content["format_version"]) == _VERSION:
                names = [each.pop("name") for each in content["runs"]]
                return list(zip((Request(**each) for each in content["runs"]), names, strict=True))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise UsageError(
                f"cannot read {self._path} ({error!r}). Delete it: the runs are then found by "
                "their configs."
            ) from None
        raise UsageError(f"{self._path} has format version {version}. Upgrade chancezero.")


def stem_of(source: str) -> str:
    return re.sub(r"[^\w.-]", "-", Path(source).stem)[:60]


def recipe_digest(source: str) -> str:
    """Comments do not count, nor does what a built-in config holds or builds on."""
    parts = []
    for name, root in reversed(read_with_bases(source)):
        if is_builtin(name) or Path(name).parent == Path(configs.__file__).parent:
            parts.append(Path(name).stem)
            break
        parts.append(yaml.serialize(root, canonical=True))
    return _digest(json.dumps(parts))


def named_files(config: Config) -> dict[str, str]:
    teacher = config.teacher
    named = {
        "start_from": config.start_from,
        "teacher.model": teacher.model,
        "teacher.saved": teacher.saved,
    }
    return {key: name for key, name in named.items() if name is not None}


def content_digest(key: str, name: str) -> str | None:
    """None for a model that comes with chancezero, and for what cannot be read."""
    path = user_path(name)
    with suppress(UsageError, OSError):  # training will say what is wrong
        if key == "teacher.saved":
            in_folder = files_in(RunFolder(path).teacher) or files_in(path)
            files = in_folder if path.is_dir() else [GamesFile.open(path)]
            games = [(f.origin.seed, _digest(f.results.tobytes().hex())) for f in files]
            return _digest(json.dumps(games)) if games else None
        if name not in BUILTIN_MODELS:
            return load_model(path / MODEL_FILE if path.is_dir() else path).digest()
    return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
