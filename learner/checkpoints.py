"""Checkpoints: everything that a run needs to go on, in one file each."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from chancezero.errors import UsageError
from chancezero.files import write_atomically
from chancezero.tensor_files import DamagedFileError, TensorFormat, Tensors

_FORMAT = TensorFormat("checkpoint", version=1)
_MARK_SUFFIX, _MARK_VERSION = ".finished", 1


@dataclass
class Totals:
    """A run's counters, resumed time included."""

    positions: int = 0
    games: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    totals: Totals
    metrics_rows: int  # rows past these were logged after it, and are dropped on resuming
    finished: bool  # the stop was reached, and the final evaluation is logged
    trainer: Tensors


def numbered_path(folder: Path, positions: int) -> Path:
    return folder / f"{positions:015d}.safetensors"


def numbered_files(folder: Path) -> list[Path]:
    """The files that `numbered_path` named, the oldest first."""
    return sorted(folder.glob("[0-9]" * 15 + ".safetensors"))


def thin_out(folder: Path, most_bytes: float) -> None:
    """Deletes numbered files where they lie closest together, until the rest fit or are the first
    and the last."""
    paths = numbered_files(folder)
    sizes = {path: path.stat().st_size for path in paths}
    while sum(sizes.values()) > most_bytes and len(paths) > 2:
        gaps = [
            int(after.stem) - int(before.stem)
            for before, after in zip(paths, paths[2:], strict=False)
        ]
        crowded = paths.pop(1 + gaps.index(min(gaps)))
        crowded.unlink()
        del sizes[crowded]


def save_checkpoint(folder: Path, checkpoint: Checkpoint, keep: int) -> None:
    """Writes it, and only then deletes all but the newest `keep`."""
    metadata = {
        "config": checkpoint.config,
        "totals": asdict(checkpoint.totals),
        "metrics_rows": checkpoint.metrics_rows,
        "finished": checkpoint.finished,
    }
    path = numbered_path(folder, checkpoint.totals.positions)
    path.with_suffix(_MARK_SUFFIX).unlink(missing_ok=True)
    _FORMAT.write(path, metadata, checkpoint.trainer)
    for old in numbered_files(folder)[:-keep]:
        old.with_suffix(_MARK_SUFFIX).unlink(missing_ok=True)
        old.unlink()


def mark_finished(folder: Path, positions: int, metrics_rows: int) -> None:
    """In a small file beside the checkpoint, which can be too large to write again for this."""
    mark = {"format_version": _MARK_VERSION, "metrics_rows": metrics_rows}
    path = numbered_path(folder, positions).with_suffix(_MARK_SUFFIX)
    write_atomically(path, json.dumps(mark).encode() + b"\n")


def load_checkpoint(path: Path) -> Checkpoint:
    metadata, arrays = _FORMAT.read(path)
    # Without a readable mark, a resume only repeats the final evaluation.
    with suppress(OSError, ValueError, LookupError, TypeError):
        mark = json.loads(path.with_suffix(_MARK_SUFFIX).read_bytes())
        if mark["format_version"] == _MARK_VERSION:
            metadata |= {"metrics_rows": int(mark["metrics_rows"]), "finished": True}
    return Checkpoint(
        config=metadata["config"],
        totals=Totals(**metadata["totals"]),
        metrics_rows=metadata["metrics_rows"],
        finished=metadata["finished"],
        trainer=arrays,
    )


def newest_checkpoint(folder: Path, warn: Callable[[str], None]) -> Checkpoint | None:
    """The newest that is whole, or None if there are no files at all."""
    paths = numbered_files(folder)
    for path in reversed(paths):
        try:
            return load_checkpoint(path)
        except DamagedFileError:
            warn(f"{path} is damaged, and is skipped.")
    if paths:
        raise UsageError(
            f"every checkpoint in {folder} is damaged. Restore one, or start a new run."
        )
    return None
