"""Reads back what the real W&B client recorded in an offline run."""

import json
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wandb.proto.wandb_internal_pb2 import Record  # type: ignore[attr-defined]

# A .wandb file is a LevelDB log after a header of its own: records, in pieces that fit in blocks.
FILE_HEADER_BYTES = 7
BLOCK_BYTES = 32768
PIECE_HEADER = struct.Struct("<IHB")  # checksum, length, kind
WHOLE_RECORD, LAST_PIECE = 1, 4


@dataclass
class OfflineRun:
    id: str = ""
    project: str = ""
    entity: str = ""
    group: str = ""
    name: str = ""
    tags: list[str] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)
    # A histogram is {"_type": "histogram", "values": counts, "bins": edges}.
    rows: list[dict[str, Any]] = field(default_factory=list)
    x_axes: dict[str, str] = field(default_factory=dict)  # by metric name or pattern
    artifacts: dict[str, dict[str, int]] = field(default_factory=dict)  # name: {file: bytes}
    exit_code: int | None = None

    @property
    def finished(self) -> bool:
        return self.exit_code == 0


def read_offline_run(folder: Path) -> OfflineRun:
    """The offline W&B run in the run folder `folder`."""
    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    run = OfflineRun()
    for record in _records(path.read_bytes()):
        match record.WhichOneof("record_type"):
            case "run":
                start = record.run
                run.id, run.project, run.entity = start.run_id, start.project, start.entity
                run.group, run.name = start.run_group, start.display_name
                run.tags = list(start.tags)
                run.config.update(_nest(start.config.update))
            case "history":
                run.rows.append(_nest(record.history.item))
            case "metric" if record.metric.step_metric:
                metric = record.metric
                run.x_axes[metric.name or metric.glob_name] = metric.step_metric
            case "artifact":
                files = record.artifact.manifest.contents
                run.artifacts[record.artifact.name] = {file.path: file.size for file in files}
            case "exit":
                run.exit_code = record.exit.exit_code
    run.config.pop("_wandb", None)
    return run


def _nest(items: Iterable[Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for item in items:
        *parents, key = item.nested_key or [item.key]
        level = nested
        for parent in parents:
            level = level.setdefault(parent, {})
        level[key] = json.loads(item.value_json)
    return nested


def _records(content: bytes) -> Iterator[Record]:
    offset, pieces = FILE_HEADER_BYTES, b""
    while offset + PIECE_HEADER.size <= len(content):
        room = BLOCK_BYTES - offset % BLOCK_BYTES
        if room < PIECE_HEADER.size:
            offset += room
            continue
        _, length, kind = PIECE_HEADER.unpack_from(content, offset)
        offset += PIECE_HEADER.size + length
        pieces += content[offset - length : offset]
        if kind in (WHOLE_RECORD, LAST_PIECE):
            yield Record.FromString(pieces)
            pieces = b""
