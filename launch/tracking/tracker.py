"""Shows a run in Weights & Biases, without letting W&B hold up or end the training.

W&B's client blocks, hooks the interpreter and sends signals, so it runs in a process of its own
(wandb_upload.py), which copies metrics.jsonl. This file says when that process starts and stops.
"""

import json
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from chancezero.configs.schema import WandbConfig
from chancezero.errors import RunError, UsageError
from chancezero.files import write_atomically
from chancezero.launch.terminal import command_line
from chancezero.launch.tracking.metrics_log import METRICS_FILE, RowReader
from chancezero.launch.tracking.uploader import Uploader, logged_in
from chancezero.models import MODEL_FILE

TABLES_FILE = Path("wandb", "tables.json")  # a sweep has this in place of metrics
CLOSE_SECONDS = 15.0
# A failed uploader is started again after a wait that doubles from the first to the last.
FIRST_RETRY_SECONDS = 30.0
LAST_RETRY_SECONDS = 600.0
# `sync` gives up after this long, plus the time that its files take on a slow link.
SYNC_SECONDS = 120.0
SLOW_BYTES_A_SECOND = 100_000

_ENVIRONMENT_MODES = {
    "online": "online",
    "run": "online",
    "shared": "online",
    "offline": "offline",
    "dryrun": "offline",
    "disabled": "disabled",
}


class Tracker:
    """Keeps one W&B run in step with `folder`/metrics.jsonl.

    No method raises because of W&B, and only `close` waits. `say` is called from these methods,
    never from another thread.
    """

    def __init__(
        self,
        config: WandbConfig,
        folder: Path,
        run_id: str,
        run_config: dict[str, Any],
        say: Callable[[str], None],
    ) -> None:
        mode = _mode(config)
        self._uploader = Uploader(mode, config, folder, run_id, run_config, live=True)
        self._sync_command = command_line("sync", folder)
        self._say = say
        self._status: str | None = None
        self._retry_at = 0.0
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._open = mode != "disabled"
        if self._open:
            self._start()

    def announce_row(self) -> None:
        """Call this when a row has been appended to metrics.jsonl.

        The uploader takes it from the file, so nothing queues in memory during an outage.
        """
        if not self._open:
            return
        self._poll()
        if not self._uploader.running and time.monotonic() >= self._retry_at:
            self._start()
        self._uploader.wake()

    def close(self, model: Path | None) -> None:
        """Sends the last rows and the model. Waits at most CLOSE_SECONDS."""
        if not self._open:
            return
        self._open = False
        uploader = self._uploader
        try:
            self._poll()
            if not uploader.running:
                uploader.start()
            uploader.finish(model)
            uploader.wait(CLOSE_SECONDS)
        finally:
            uploader.stop()
        self._say_destination()
        if uploader.failure:
            self._say(
                f"W&B does not have the whole run ({uploader.failure}). "
                f"Upload the rest with: {self._sync_command}"
            )

    def _start(self) -> None:
        self._uploader.start()
        self._retry_at = time.monotonic() + self._retry_seconds
        self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY_SECONDS)

    def _poll(self) -> None:
        self._uploader.poll()
        if not self._uploader.failure:
            self._say_destination()
        elif self._open and self._status != "failed":
            self._status = "failed"
            self._say(f"W&B failed ({self._uploader.failure}). Training goes on; W&B is retried.")

    def _say_destination(self) -> None:
        uploader = self._uploader
        if not uploader.started or self._status == "started":
            return
        self._status = "started"
        if uploader.url:
            self._say(f"W&B run: {uploader.url}")
        elif not uploader.failure:
            self._say(f"W&B is offline. Upload this run at any time with: {self._sync_command}")


def sync(
    config: WandbConfig,
    folder: Path,
    run_id: str,
    run_config: dict[str, Any],
    say: Callable[[str], None],
) -> None:
    """Uploads whatever W&B lacks of the run in `folder`, whichever mode it was trained in."""
    metrics, model = folder / METRICS_FILE, folder / MODEL_FILE
    if (folder / TABLES_FILE).exists():
        rows = len(json.loads((folder / TABLES_FILE).read_bytes())["cells"])
    else:
        rows = sum(1 for _ in RowReader(metrics).new_rows())
    check_wandb(replace(config, mode="offline"))
    if not logged_in():
        raise UsageError("you are not logged in to W&B. Run `wandb login`, or set WANDB_API_KEY.")
    size = sum(path.stat().st_size for path in (metrics, model) if path.exists())
    say(f"Uploading {folder} to W&B.")
    uploader = Uploader("online", config, folder, run_id, run_config, live=False)
    try:
        uploader.start()
        uploader.finish(model if model.exists() else None)
        uploader.wait(SYNC_SECONDS + size / SLOW_BYTES_A_SECOND)
    finally:
        uploader.stop()
    if uploader.failure:
        raise RunError(
            f"the upload to W&B failed ({uploader.failure}). Check the connection and "
            "`wandb login --verify`, then run this command again."
        )
    say(f"W&B is up to date with {rows:,} rows: {uploader.url}")


def leave_tables(folder: Path, tables: dict[str, list[dict[str, Any]]]) -> None:
    """A sweep's `cells`, `ranking` and `curves`, for its tracker to send when it closes."""
    (folder / TABLES_FILE).parent.mkdir(exist_ok=True)
    write_atomically(folder / TABLES_FILE, json.dumps(tables).encode())


def check_wandb(config: WandbConfig) -> None:
    """Raises UsageError for settings that W&B would refuse. Uses no network."""
    mode = _mode(config)
    if mode == "disabled":
        return
    if not 1 <= len(config.project) <= 128 or set(config.project) & set("/\\#?%:"):
        raise UsageError(
            f"wandb.project={config.project!r} is not a W&B project name. "
            "Use 1 to 128 characters, and none of / \\ # ? % :"
        )
    for tag in config.tags:
        if not 1 <= len(tag) <= 64:
            raise UsageError(f"wandb.tags holds {tag!r}. Give each tag 1 to 64 characters.")
    if mode == "online" and not logged_in():
        source = "wandb.mode" if config.mode == "online" else "WANDB_MODE"
        raise UsageError(
            f"{source} is online, but you are not logged in to W&B. "
            "Run `wandb login`, set WANDB_API_KEY, or pass wandb.mode=offline."
        )


def _mode(config: WandbConfig) -> str:
    if config.mode != "auto":
        return config.mode
    return _ENVIRONMENT_MODES.get(os.environ.get("WANDB_MODE", ""), "auto")
