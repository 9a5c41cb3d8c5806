"""A sweep's folder, and the list of cells in it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from chancezero.errors import UsageError
from chancezero.evaluation.sweeps.store import GameStore
from chancezero.files import write_atomically
from chancezero.rules import Rules, Variant

_VERSION = 1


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

    @property
    def variant(self) -> Variant:
        return Variant(self.game, Rules(**self.rules))


@dataclass
class Record:
    """What the latest start of a sweep was asked for."""

    id: str
    title: str
    settings: dict[str, Any]  # SweepSettings
    launch: dict[str, Any]  # the command, commit, versions and hardware
    cells: list[Cell] = field(default_factory=list)
    runs: dict[str, str] = field(default_factory=dict)  # that it trains: by folder name, its label


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "sweep.json"
        self.stores = path / "games"
        self.runs = path / "runs"
        self.run_index = path / "runs.json"
        self.cells_table = path / "results.csv"
        self.ranking_table = path / "ranking.csv"
        self.comparisons_table = path / "comparisons.csv"
        self.games_table = path / "games.csv"
        self.tables = (
            self.cells_table,
            self.ranking_table,
            self.comparisons_table,
            self.games_table,
        )

    def store(self, cell: Cell) -> GameStore:
        return GameStore(self.stores / f"{cell.key}.games")

    def write_record(self, record: Record) -> None:
        content = {"format": "sweep", "format_version": _VERSION, **asdict(record)}
        write_atomically(self.record, json.dumps(content, indent=1).encode() + b"\n")

    def read_record(self) -> Record:
        try:
            content = json.loads(self.record.read_bytes())
            content.pop("format")
            if (version := content.pop("format_version")) == _VERSION:
                return Record(**{**content, "cells": [Cell(**each) for each in content["cells"]]})
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise UsageError(
                f"cannot read {self.record} ({error!r}). Empty that file and run the sweep again: "
                "its games are kept."
            ) from None
        raise UsageError(f"{self.record} has format version {version}. Upgrade chancezero.")

    def earlier_record(self) -> Record | None:
        """Raises UsageError if a sweep here would overwrite files that are not a sweep's."""
        if self.record.exists():
            return self.read_record() if self.record.stat().st_size else None
        for path in (*self.tables, self.path / "run.json"):
            if path.exists():
                raise UsageError(
                    f"{self.path} holds {path.name}, and is not a sweep's folder. "
                    "Choose another --run folder."
                )
        return None
