"""Keeping this machine in its cluster: a node that is lost is started again.

Ray never takes back a node that it has given up, and ends a process whose head is gone. So the
daemon has no Ray of its own, and each life of the node is a child. This file also runs as the
daemon in the background.
"""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TextIO

from chancezero.errors import RunError, UsageError
from chancezero.launch.clusters import node
from chancezero.launch.clusters.addresses import NoAnswerError
from chancezero.launch.clusters.files import NodeSettings, node_folder, recorded_node, token_path
from chancezero.launch.clusters.handshake import greet, stored_token
from chancezero.launch.signals import StopRequest, deferred_signals, shielded_children
from chancezero.pending import Deadline

STOP_NOW = signal.SIGUSR1  # from `cluster stop`. After the usual signals, jobs may save first.

_POLL_SECONDS = 0.2
_START_SECONDS = 120
_SAVE_SECONDS = 80  # systemd kills what is left after 90
_END_SECONDS = 8
_LONGEST_PAUSE = 30  # seconds, between lives that fail to start
_LOG_BYTES = 1 << 20

_hurried = threading.Event()


def log_path() -> Path:
    return node_folder() / "node.log"


def serve(settings: NodeSettings, announce: Callable[[], None]) -> None:
    """Until a signal comes or the head dismisses it. Calls `announce` once the node is up."""
    signal.signal(STOP_NOW, _stop_now)
    with deferred_signals() as stop, recorded_node(settings), log_path().open("a") as log:
        log.truncate(0)
        started, status = _one_life(settings, log, stop, announce)
        if not started and not stop:
            cause = log_path().read_text(errors="replace").strip().rpartition("\n")[2]
            raise RunError(f"Ray did not start: {cause}\nIts logs are in {node_folder()}.")
        pause = 0.0
        while status != node.DISMISSED and _await_head(settings, log, stop, pause):
            started, status = _one_life(settings, log, stop, lambda: None)
            pause = 0 if started else min(2 * pause + 1, _LONGEST_PAUSE)
        _note(log, "Stopped.")


def serve_in_background(settings: NodeSettings) -> None:
    """Returns once the node is up."""
    daemon = _spawn("chancezero.launch.clusters.daemon", settings, subprocess.DEVNULL)
    assert daemon.stdout is not None
    try:
        answer = daemon.stdout.readline()
    except KeyboardInterrupt:
        daemon.terminate()
        raise
    if answer.strip() != node.READY:
        message = (answer + daemon.stdout.read()).strip() or f"see {log_path()}."
        raise (UsageError if daemon.wait() == 2 else RunError)(message)


def _stop_now(*_: object) -> None:
    _hurried.set()
    signal.raise_signal(signal.SIGTERM)


def _spawn(module: str, settings: NodeSettings, errors: TextIO | int) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, json.dumps(asdict(settings))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        text=True,
        errors="replace",
        cwd="/",  # the caller's may be deleted or unmounted while the node lives
        env=os.environ | {"CHANCEZERO_CLUSTER_DIR": str(token_path().parent)},
        start_new_session=True,
    )


def _one_life(
    settings: NodeSettings, log: TextIO, stop: StopRequest, announce: Callable[[], None]
) -> tuple[bool, int]:
    """Whether the node came up, and its process's exit status."""
    with shielded_children():
        child = _spawn(node.__name__, settings, log)
    assert child.stdout is not None
    started, deadline = False, Deadline(_START_SECONDS)
    try:
        while not stop and (started or deadline.remaining):
            if select.select([child.stdout], [], [], _POLL_SECONDS)[0]:
                if not (output := os.read(child.stdout.fileno(), 1 << 16)):
                    break
                if not started and node.READY.encode() in output.split():
                    started = True
                    _note(log, f"In the cluster at {settings.head}.")
                    announce()
        if stop and started:  # the node leaves once the jobs that are stopping have saved
            with suppress(BrokenPipeError):
                print(file=child.stdin, flush=True)
            deadline = Deadline(_SAVE_SECONDS)
            while child.poll() is None and not _hurried.is_set() and deadline.remaining:
                time.sleep(_POLL_SECONDS)
            if not deadline.remaining:
                _note(log, f"Gave up waiting for jobs to save, after {_SAVE_SECONDS} seconds.")
    finally:
        try:
            child.communicate(timeout=_END_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()  # its cleanup clears up
    return started, child.wait()


def _await_head(settings: NodeSettings, log: TextIO, stop: StopRequest, pause: float) -> bool:
    """False if asked to stop first. A head that now refuses this node is an error."""
    resume = Deadline(pause)
    if not stop and not settings.is_head:
        _note(log, f"Waiting for the head at {settings.head}.")
    while not stop:
        if resume.remaining:
            time.sleep(_POLL_SECONDS)
            continue
        if settings.is_head:
            return True
        try:
            greet(settings.head, stored_token(), patient=False).check_versions(settings.head)
            return not stop
        except NoAnswerError:
            resume = Deadline(1)
        except UsageError as error:
            _note(log, f"error: {error}")
            raise
    return False


def _note(log: TextIO, text: str) -> None:
    with suppress(OSError):  # a full disk must not end the node
        if os.fstat(log.fileno()).st_size > _LOG_BYTES:
            log.truncate(0)
        os.write(log.fileno(), f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}\n".encode())


if __name__ == "__main__":
    try:
        serve(NodeSettings(**json.loads(sys.argv[1])), lambda: print(node.READY, flush=True))
    except (UsageError, RunError) as failure:
        print(failure, flush=True)
        sys.exit(2 if isinstance(failure, UsageError) else 1)
