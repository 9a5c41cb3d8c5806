"""A sweep's folder, and its lists of cells and of training runs."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import filelock

from chancezero.errors import UsageError
from chancezero.evaluation.sweeps.store import GameStore
from chancezero.files import write_atomically
from chancezero.games import engine_game
from chancezero.games.own import is_own
from chancezero.rules import Rules, Variant

_VERSION = 1

T = TypeVar("T")


@dataclass
class Cell:
    """One agent, and the games that it plays. The cells of one game and label make one row of the
    ranking: they are runs that differ only by seed, and their snapshots."""

    label: str
    family: str  # the label, with * for the values of the search's options
    game: str
    rules: dict[str, Any]  # those that are not the game's own
    agent: str
    options: dict[str, Any]
    model: str | None
    seed: int
    games: int
    key: str | None = None  # names its store; None if there is no model, because training failed
    model_digest: str | None = None
    device: str = "cpu"
    run: str | None = None  # tells the runs of a row apart
    curve: bool = False  # whether it is one of its run's snapshots
    training: dict[str, Any] = field(default_factory=dict)  # seed, positions, games and seconds
    error: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # that vary, beside options and rules
    code: dict[str, str] = field(default_factory=dict)  # by each part of the user's: its digest
    own_milestones: list[str] = field(default_factory=list)  # of a user's game

    @property
    def milestones(self) -> list[str]:
        """Their names. A report runs no code of a user's game."""
        if is_own(self.game):
            return self.own_milestones
        return engine_game(self.variant).milestone_names

    @property
    def variant(self) -> Variant:
        return Variant(self.game, Rules(**self.rules))

    def about(self) -> dict[str, Any]:
        """For the header of its store."""
        keys = ("game", "rules", "agent", "options", "model", "seed", "device")
        return {key: getattr(self, key) for key in keys}


@dataclass
class Record:
    """What the latest start of a sweep was asked for."""

    id: str
    title: str
    settings: dict[str, Any]  # SweepSettings
    launch: dict[str, Any]  # the command, commit, versions and hardware
    cells: list[Cell] = field(default_factory=list)
    runs: dict[str, str] = field(default_factory=dict)  # that it trains: by folder name, its label

    def tracked_run(self) -> tuple[str, dict[str, Any]]:
        """The id and the config under which W&B shows the sweep."""
        return self.id, {**self.settings, "launch": self.launch}

    def changed_since(self, earlier: Record | None) -> list[str]:
        """The models and the user's parts that have the same name, and another content."""
        before, now = (
            {k: v for c in cells for k, v in [(str(c.model), c.model_digest), *c.code.items()] if v}
            for cells in (earlier.cells if earlier else [], self.cells)
        )
        return [name for name in now if before.get(name, now[name]) != now[name]]


@dataclass(frozen=True)
class Request:
    """What a sweep asked of the runs that differ only by seed."""

    name: str  # of their folders
    recipe: str  # a digest of the built-in configs' names and the user's files' settings
    settings: dict[str, Any]  # that the sweep gives
    contents: dict[str, str]  # digests: of a model or saved games by its key, and of users' parts

    def same_words(self, other: Request) -> bool:
        return (self.recipe, self.settings) == (other.recipe, other.settings)

    def same_contents(self, other: Request) -> bool:
        """A file that is gone counts as unchanged, since a run needs it only to begin."""
        return all(other.contents.get(key, own) == own for key, own in self.contents.items())


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "sweep.json"
        self.stores = path / "games"
        self.runs = path / "runs"
        self.logs = path / "logs"
        self.requests = path / "runs.json"
        self.cells_table = path / "results.csv"
        self.ranking_table = path / "ranking.csv"
        self.comparisons_table = path / "comparisons.csv"
        self.games_table = path / "games.csv"

    def store(self, cell: Cell) -> GameStore:
        return GameStore(self.stores / f"{cell.key}.games")

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            for path in (self.stores, self.logs):
                path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.path / ".lock").acquire(timeout=0)
        except filelock.Timeout:
            raise UsageError(
                f"another sweep is running in {self.path}. Stop it, or choose another --run."
            ) from None
        except OSError as error:
            raise UsageError(
                f"cannot write in {self.path}: {error.strerror}. Choose another --run folder."
            ) from None
        with lock:
            yield

    def write_record(self, record: Record) -> None:
        _write(self.record, "sweep", asdict(record))

    def read_record(self) -> Record:
        return _read(
            self.record,
            lambda read: Record(**read | {"cells": [Cell(**each) for each in read["cells"]]}),
            "Empty that file and run the sweep again: its games are kept.",
        )

    @cached_property
    def earlier_record(self) -> Record | None:
        """Raises UsageError if a sweep here would overwrite files that are not a sweep's."""
        if self.record.exists():
            return self.read_record() if self.record.stat().st_size else None
        tables = (self.cells_table, self.ranking_table, self.comparisons_table, self.games_table)
        for path in filter(Path.exists, [*tables, self.path / "run.json"]):
            raise UsageError(
                f"{self.path} holds {path.name}, and is not a sweep's folder. "
                "Choose another --run folder."
            )
        return None

    def write_requests(self, requests: list[Request]) -> None:
        if requests:
            _write(self.requests, "sweep's runs", {"runs": list(map(asdict, requests))})

    def read_requests(self) -> list[Request]:
        if not os.path.lexists(self.requests):
            return []
        return _read(
            self.requests,
            lambda read: [Request(*(run[f.name] for f in fields(Request))) for run in read["runs"]],
            "Delete it: the runs are then found by their configs.",
        )


def _write(path: Path, kind: str, content: dict[str, Any]) -> None:
    text = json.dumps({"format": kind, "format_version": _VERSION, **content}, indent=1)
    write_atomically(path, text.encode() + b"\n")


def _read(path: Path, build: Callable[[Any], T], advice: str) -> T:
    try:
        content = json.loads(path.read_bytes())
        del content["format"]
        if (version := content.pop("format_version")) == _VERSION:
            return build(content)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UsageError(f"cannot read {path} ({error!r}). {advice}") from None
    raise UsageError(f"{path} has format version {version}. Upgrade chancezero.")
