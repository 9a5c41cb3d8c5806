"""The models that a cell's `model` stands for: one, the matches of a glob, or a run's snapshots."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from chancezero.errors import UsageError
from chancezero.files import user_path
from chancezero.models import BUILTIN_MODELS, MODEL_FILE

_SNAPSHOTS = "snapshots"
_SUFFIX = ".safetensors"


@dataclass(frozen=True)
class Source:
    name: str | None  # None is the search's own model
    models: tuple[str | Path | None, ...]  # as `eval` takes them; several are a curve's, in order
    curve: bool = False


def find_sources(model: str, snapshots: bool) -> list[Source]:
    if model in BUILTIN_MODELS:
        return [Source(model, (model,))]
    path = user_path(model)
    if os.path.lexists(path):
        return [source_at(path, snapshots)]
    if not glob.has_magic(model):
        return [Source(model, (model,))]  # a shipped one, or opening it will say what is wrong
    # A glob such as runs/* also meets notes, and sweeps' own folders.
    matches = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    models = sorted(filter(_looks_like_model, matches), key=_naturally)
    if not models:
        found = "no run folder or model file" if matches else "nothing"
        raise UsageError(
            f"the glob {model!r} matches {found}. Check it; it starts from the working folder."
        )
    sources: dict[Path, Source] = {}
    for match in models:
        if match.parent.name == _SNAPSHOTS:
            run = match.parents[1]
            earlier = sources[match.parent].models if match.parent in sources else ()
            sources[match.parent] = Source(str(run), (*earlier, match), curve=True)
        else:
            sources[match] = source_at(match, snapshots)
    return list(sources.values())


def source_at(path: Path, snapshots: bool) -> Source:
    if "checkpoints" in (path.name, path.parent.name) and not os.path.lexists(path / MODEL_FILE):
        run = path.parent if path.name == "checkpoints" else path.parents[1]
        if (run / _SNAPSHOTS).is_dir():
            raise UsageError(
                f"checkpoints are for resuming, and a run's earlier models are its snapshots. "
                f"Use model={run} with snapshots=true."
            )
    is_folder = os.path.isdir(path)  # noqa: PTH112 (Path's own test raises on a long name)
    if is_folder and path.name == _SNAPSHOTS:
        path, snapshots = path.parent, True
    if not (snapshots and is_folder):
        return Source(str(path), (path,))
    files = sorted((path / _SNAPSHOTS).glob(f"[0-9]*{_SUFFIX}"))
    if not files:
        raise UsageError(f"{path} has no snapshots. Name a run that has, or leave out `snapshots`.")
    return Source(str(path), tuple(files), curve=True)


def _looks_like_model(path: Path) -> bool:
    if path.is_dir():
        return (path / MODEL_FILE).exists() or path.name == _SNAPSHOTS
    return path.suffix == _SUFFIX


def _naturally(path: Path) -> list[str | int]:
    """run2 before run10."""
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
