"""Starting, watching and stopping the process of wandb_upload.py."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from chancezero.configs.schema import WandbConfig
from chancezero.errors import UsageError

CONNECT_SECONDS = 20.0

# -P keeps modules in the user's working folder from shadowing installed ones.
_UPLOADER_COMMAND = [sys.executable, "-P", "-m", "chancezero.launch.tracking.wandb_upload"]


class Uploader:
    """The process of wandb_upload.py, which describes the messages, and what it has reported."""

    def __init__(
        self,
        mode: str,
        config: WandbConfig,
        folder: Path,
        run_id: str,
        run_config: dict[str, Any],
        live: bool,
    ) -> None:
        self.started = False
        self.url: str | None = None  # None offline
        self.failure: str | None = None
        self._mode = mode
        self._folder = folder.absolute()
        self._job = {
            "config": {**asdict(config), "mode": mode},
            "folder": str(self._folder),
            "run_id": run_id,
            "run_config": run_config,
            "trainer_pid": os.getpid() if live else None,
            "connect_seconds": CONNECT_SECONDS,
        }
        self._process: subprocess.Popen[bytes] | None = None
        self._channel: socket.socket | None = None
        self._received = b""
        self._leftovers = ExitStack()

    @property
    def running(self) -> bool:
        return self._process is not None

    def start(self) -> None:
        self.started, self.url, self.failure, self._received = False, None, None, b""
        files = self._folder / "wandb"
        environment = _environment(self._mode)
        environment["WANDB_CACHE_DIR"] = str(files / "cache")
        environment["WANDB_DATA_DIR"] = str(files / "data")
        try:
            files.mkdir(exist_ok=True)
            # W&B's service leaves a folder behind whenever it is killed.
            scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            environment["TMPDIR"] = self._leftovers.enter_context(scratch)
            self._channel, far_end = socket.socketpair()
            self._channel.setblocking(False)
            # The job goes by file, because writing a large one to a pipe would block.
            with far_end, tempfile.TemporaryFile() as job, (files / "upload.log").open("ab") as log:
                job.write(json.dumps(self._job, default=str).encode())
                job.seek(0)
                self._process = subprocess.Popen(
                    [*_UPLOADER_COMMAND, "upload", str(far_end.fileno())],
                    stdin=job,
                    stdout=log,
                    stderr=log,
                    pass_fds=[far_end.fileno()],
                    env=environment,
                    start_new_session=True,  # out of reach of Ctrl-C
                )
        except OSError as error:
            self.failure = str(error)
            self.stop()

    def wake(self) -> None:
        self._send(b"\n")

    def finish(self, model: Path | None) -> None:
        self._send(json.dumps({"model": model and str(model.absolute())}).encode() + b"\n")

    def poll(self) -> None:
        """Takes in the reports so far, and cleans up after the last one."""
        if self._channel is None:
            return
        ended = False
        try:
            while chunk := self._channel.recv(65536):
                self._received += chunk
            ended = True
        except BlockingIOError:
            pass
        except OSError:
            ended = True
        *lines, self._received = self._received.split(b"\n")
        for report in map(json.loads, lines):
            if "url" in report:
                self.started, self.url = True, report["url"]
            else:
                self.failure = report["failure"]
                self.stop()
        if ended and self.running:
            self.failure = f"its process ended; see {self._folder / 'wandb' / 'upload.log'}"
            self.stop()

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.running:
            if time.monotonic() > deadline:
                self.failure = f"not finished after {seconds:.0f} s"
                return
            time.sleep(0.05)
            self.poll()

    def stop(self) -> None:
        if self._process is not None:
            services: list[psutil.Process] = []
            with suppress(psutil.Error):
                services = psutil.Process(self._process.pid).children(recursive=True)
            for service in services:
                with suppress(psutil.Error):
                    service.kill()
            self._process.kill()
            self._process.wait()
            self._process = None
        if self._channel is not None:
            self._channel.close()
            self._channel = None
        self._leftovers.close()

    def _send(self, message: bytes) -> None:
        # A dead uploader is found by poll(), and a stuck one by wait().
        if self._channel is not None:
            with suppress(OSError):
                self._channel.sendall(message)


def _environment(mode: str) -> dict[str, str]:
    environment = {**os.environ, "WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true"}
    # The default of 15 s could leave the last rows waiting behind a large model at close.
    environment.setdefault("WANDB__FILE_STREAM_TRANSMIT_INTERVAL", "5")
    # With a service borrowed from the caller's own W&B, an upload could not be stopped.
    environment.pop("WANDB_SERVICE", None)
    environment.pop("WANDB_MODE", None)
    if mode != "auto":
        environment["WANDB_MODE"] = mode
    return environment


def logged_in() -> bool:
    answer = subprocess.run(
        [*_UPLOADER_COMMAND, "logged-in"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=_environment("online"),
    )
    if answer.returncode != 0:
        cause = answer.stderr.strip().rpartition("\n")[2]
        raise UsageError(f"W&B cannot use its settings ({cause}). Run `wandb login --relogin`.")
    return answer.stdout.strip() == "True"
