"""Checkpoints: everything that a run needs to go on, in one file each."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from chancezero.errors import UsageError
from chancezero.files import write_atomically
from chancezero.models import training_of
from chancezero.tensor_files import DamagedFileError, TensorFormat, Tensors

PREPARING = "preparing"  # among the trainer's arrays until self-play has begun

_FORMAT = TensorFormat("checkpoint", version=2)
_MARK_SUFFIX, _MARK_VERSION = ".finished", 1
_NUMBERED = re.compile(r"[0-9]{15}(_[0-9]{6})?\.safetensors")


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
    path: Path | None = None  # that it was loaded from


def numbered_path(folder: Path, positions: int) -> Path:
    return folder / f"{positions:015d}.safetensors"


def next_path(folder: Path, positions: int) -> Path:
    """Where to save now. All saves before self-play are at 0 positions, so those are counted."""
    path, earlier = numbered_path(folder, positions), _files_at(folder, positions)
    if positions or not earlier:
        return path
    count = int(earlier[-1].stem.partition("_")[2] or 0) + 1
    return path.with_stem(f"{path.stem}_{count:06d}")


def numbered_files(folder: Path) -> list[Path]:
    """The files that `next_path` named, the oldest first."""
    return sorted(path for path in folder.glob("*") if _NUMBERED.fullmatch(path.name))


def positions_of(path: Path) -> int:
    return int(path.stem.partition("_")[0])


def thin_out(folder: Path, most_bytes: float) -> None:
    """Deletes snapshots where they lie closest together, until the rest fit. The first, the last
    and each that was once the run's final model stay."""
    paths = numbered_files(folder)
    excess = sum(path.stat().st_size for path in paths) - most_bytes
    finals: set[Path] = set()
    while excess > 0:
        gaps = {
            path: positions_of(after) - positions_of(before)
            for before, path, after in zip(paths, paths[1:], paths[2:], strict=False)
            if path not in finals
        }
        if not gaps:
            return
        crowded = min(gaps, key=gaps.__getitem__)
        if _is_final(crowded):
            finals.add(crowded)
        else:
            excess -= crowded.stat().st_size
            crowded.unlink()
            paths.remove(crowded)


def save_checkpoint(folder: Path, checkpoint: Checkpoint, keep: int) -> None:
    """Writes it, and only then deletes all but the newest `keep`."""
    metadata = {
        "config": checkpoint.config,
        "totals": asdict(checkpoint.totals),
        "metrics_rows": checkpoint.metrics_rows,
        "finished": checkpoint.finished,
    }
    path = next_path(folder, checkpoint.totals.positions)
    path.with_suffix(_MARK_SUFFIX).unlink(missing_ok=True)
    _FORMAT.write(path, metadata, checkpoint.trainer)
    for old in numbered_files(folder)[:-keep]:
        old.with_suffix(_MARK_SUFFIX).unlink(missing_ok=True)
        old.unlink()


def saved_config(folder: Path) -> dict[str, Any] | None:
    """That of the newest checkpoint, without reading its arrays."""
    for path in reversed(numbered_files(folder)):
        with suppress(DamagedFileError):
            return dict(_FORMAT.metadata(path)["config"])
    return None


def mark_finished(folder: Path, positions: int, metrics_rows: int) -> None:
    """In a small file beside the checkpoint, which can be too large to write again for this."""
    mark = {"format_version": _MARK_VERSION, "metrics_rows": metrics_rows}
    path = _files_at(folder, positions)[-1].with_suffix(_MARK_SUFFIX)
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
        path=path,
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


def _files_at(folder: Path, positions: int) -> list[Path]:
    return [path for path in numbered_files(folder) if positions_of(path) == positions]


def _is_final(snapshot: Path) -> bool:
    """Whether the run had reached the stop that it had when this model was saved."""
    try:
        training = training_of(snapshot)
        done = {**training, "minutes": training["seconds"] / 60}
        return any(stop and done[key] >= stop for key, stop in training["config"]["stop"].items())
    except (UsageError, KeyError):
        return False
