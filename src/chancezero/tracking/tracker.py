"""Shows a run in Weights & Biases, without letting W&B hold up or end the training.

W&B's client blocks, hooks the interpreter and sends signals, so it runs in a process of its own
(wandb_upload.py), which follows metrics.jsonl. This file starts and stops that process.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from chancezero.configs.schema import WandbConfig
from chancezero.errors import RunError, UsageError
from chancezero.files import write_atomically
from chancezero.models import MODEL_FILE
from chancezero.tracking.metrics_log import METRICS_FILE, read_rows
from chancezero.tracking.wandb_settings import RunSettings, client_environment, mode_of
from chancezero.tracking.wandb_settings import check_wandb as check_wandb
from chancezero.wording import command_line

# -P keeps modules in the user's working folder from shadowing installed ones.
_UPLOADER = ["-P", "-m", "chancezero.tracking.wandb_upload"]
TABLES_FILE = Path("wandb", "tables.json")  # a sweep has this in place of metrics
LOG_FILE = Path("wandb", "upload.log")
CONNECT_SECONDS = 20.0
CLOSE_SECONDS = 15.0
# A failed uploader is started again after a wait that doubles from the first to the last.
FIRST_RETRY_SECONDS = 30.0
LAST_RETRY_SECONDS = 600.0
# `sync` gives up after this long, plus the time that its files take on a slow link.
SYNC_SECONDS = 120.0
SLOW_BYTES_A_SECOND = 100_000
STOPPED = 255  # the exit code that W&B's own client gives to Ctrl-C


class Tracker:
    """Keeps one W&B run in step with `folder`/metrics.jsonl, which is `live` while it trains.

    No method raises because of W&B, and only `close` and `finish` wait. `say` is called from these
    methods, never from another thread.
    """

    def __init__(
        self,
        config: WandbConfig,
        folder: Path,
        run_id: str,
        run_config: dict[str, Any],
        say: Callable[[str], None],
        live: bool = True,
    ) -> None:
        self.url: str | None = None
        self._folder = folder
        self._say = say
        self._settings = RunSettings(config, folder, run_id, say)
        self._mode = mode_of(config, self._settings.kept["mode"])
        self._job: dict[str, Any] = {"folder": folder.absolute(), "config": run_config}
        self._job |= {"mode": self._mode, "trainer_pid": os.getpid() if live else None}
        self._uploader: Any = None  # its process, while there is one
        self._failure: str | None = None
        self._live = live
        self._said_of_failure = False
        self._retry_at = 0.0
        self._retry_seconds = FIRST_RETRY_SECONDS
        if live:
            self._settings.keep(exit_code=STOPPED)  # what a later `sync` reports after kill -9
            self.announce_row()

    def announce_row(self) -> None:
        """Call this after a row has been appended: it tells of failures, and starts the retries."""
        self._poll()
        if self._failure and not self._said_of_failure:
            self._said_of_failure = True
            self._say(f"W&B failed ({self._failure}). Training goes on; W&B is retried.")
        if self._mode != "disabled" and not self._uploader and time.monotonic() >= self._retry_at:
            self._start()
            self._retry_at = time.monotonic() + self._retry_seconds
            self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY_SECONDS)

    def close(
        self, model: Path | None, error: BaseException | None = None, *, stopped: bool = False
    ) -> None:
        """Sends the last rows, the model, and how the run ended. Waits at most CLOSE_SECONDS."""
        stopped = stopped or isinstance(error, KeyboardInterrupt | SystemExit)
        with suppress(RunError):  # a full disk may be why the run ends
            self._settings.keep(exit_code=STOPPED if stopped else int(error is not None))
        if self._mode != "disabled" and (failure := self.finish(model, CLOSE_SECONDS)):
            again = command_line("sync", self._folder)
            self._say(f"W&B does not have the whole run ({failure}). Upload the rest with: {again}")
        self._mode = "disabled"

    def finish(self, model: Path | None, seconds: float) -> str | None:
        """Ends the upload within `seconds`. Returns why it is incomplete, if it is."""
        self._poll()
        if not self._uploader:
            self._start()
        if not (uploader := self._uploader):
            return self._failure
        try:
            self._send(model=model and model.absolute(), exit_code=self._settings.kept["exit_code"])
            uploader.wait(seconds)
        except subprocess.TimeoutExpired:
            return f"not finished after {seconds:.0f} s"
        finally:
            uploader.kill()  # W&B's service watches it, and exits too
            uploader.wait()
            self._poll()
        return self._failure

    def _start(self) -> None:
        self._failure = None
        arguments = self._settings.arguments()
        try:
            (self._folder / "wandb").mkdir(exist_ok=True)
            self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            with (self._folder / LOG_FILE).open("ab") as log:
                self._uploader = subprocess.Popen(
                    [sys.executable, *_UPLOADER],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env={
                        "WANDB_CACHE_DIR": f"{arguments['dir']}/wandb/cache",  # else under HOME
                        "WANDB_DATA_DIR": f"{arguments['dir']}/wandb/data",
                        **client_environment(),
                        "TMPDIR": self._scratch.name,  # a killed service leaves a folder there
                    },
                    start_new_session=True,  # out of reach of Ctrl-C
                )
        except OSError as error:
            self._failure = str(error)
        else:
            self._send(**self._job, arguments=arguments, connect_seconds=CONNECT_SECONDS)

    def _send(self, **fields: object) -> None:
        with suppress(BrokenPipeError):
            self._uploader.stdin.write(json.dumps(fields, default=str).encode() + b"\n")

    def _poll(self) -> None:
        """Takes in what the uploader has reported, and cleans up once it has ended."""
        if not self._uploader:
            return
        status, news = self._uploader.poll(), {}
        os.set_blocking(self._uploader.stdout.fileno(), False)
        for line in (self._uploader.stdout.read() or b"").splitlines():
            with suppress(ValueError, TypeError):  # W&B may print, too
                news.update(json.loads(line))
        if (place := news.get("place")) is not None:
            self.url = place.pop("url", None)
            with suppress(RunError):
                self._settings.keep(**place)
            if self._live and not status:
                self._said_of_failure = False
                later = f"Upload this run at any time with: {command_line('sync', self._folder)}"
                self._say(f"W&B run: {self.url}" if self.url else f"W&B is offline. {later}")
        self._failure = news.get("failure", self._failure)
        if status is not None:
            if status and not self._failure:
                self._failure = f"its process ended; see {self._folder / LOG_FILE}"
            with self._uploader, self._scratch:  # closes the pipes, and removes the folder
                self._uploader = None


def sync(
    config: WandbConfig,
    folder: Path,
    run_id: str,
    run_config: dict[str, Any],
    say: Callable[[str], None],
) -> None:
    """Uploads whatever W&B lacks of the run in `folder`, whichever mode it was trained in."""
    metrics, model, tables = folder / METRICS_FILE, folder / MODEL_FILE, folder / TABLES_FILE
    if not metrics.exists() and not tables.exists():
        raise UsageError(f"{folder} has no results yet. Let the run or the sweep go on first.")
    rows = len(json.loads(tables.read_bytes())["cells"] if tables.exists() else read_rows(metrics))
    check_wandb(config := replace(config, mode="online"))
    size = sum(path.stat().st_size for path in (metrics, model) if path.exists())
    say(f"Uploading {folder} to W&B.")
    tracker = Tracker(config, folder, run_id, run_config, say, live=False)
    seconds = SYNC_SECONDS + size / SLOW_BYTES_A_SECOND
    if failure := tracker.finish(model if model.exists() else None, seconds):
        raise RunError(
            f"the upload to W&B failed ({failure}). Check the connection and "
            "`wandb login --verify`, then run this command again."
        )
    say(f"W&B is up to date with {rows:,} rows: {tracker.url}")


def leave_tables(folder: Path, tables: dict[str, list[dict[str, Any]]]) -> None:
    """A sweep's `cells`, `ranking` and `curves`, for its tracker to send when it closes."""
    (folder / TABLES_FILE).parent.mkdir(exist_ok=True)
    write_atomically(folder / TABLES_FILE, json.dumps(tables).encode())
