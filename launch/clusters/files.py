"""What `cluster start` and `cluster join` keep on a machine: the token, and its node's record."""

import fcntl
import json
import os
import secrets
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from chancezero.errors import UsageError
from chancezero.files import user_path
from chancezero.wording import command_line

_FORMAT_VERSION = 1
_LONGEST_TOKEN = 4096


@dataclass(frozen=True)
class NodeSettings:
    head: str  # the cluster's HOST:PORT
    is_head: bool
    listen: str  # this node's IP address
    cpus: int
    gpus: int


@dataclass(frozen=True)
class RunningNode:
    settings: NodeSettings
    daemon: int  # the process id


def cluster_folder() -> Path:
    return user_path(os.environ.get("CHANCEZERO_CLUSTER_DIR") or "~/.chancezero").absolute()


def token_path() -> Path:
    return cluster_folder() / "token"


def node_folder() -> Path:
    """Named for the machine, since several can share a home folder."""
    return cluster_folder() / "nodes" / socket.gethostname()


def ensure_token() -> None:
    """The token outlives a cluster, so that its nodes can come back to a restarted head."""
    if token_path().exists():
        with _writing():
            token_path().chmod(0o600)
            content = token_path().read_bytes()
        if (token := clean_token(content, str(token_path()))).encode() != content:
            save_token(token)
    else:
        save_token(secrets.token_hex(32))


def save_token(token: str) -> None:
    with trial_token(token) as trial, _writing():
        trial.replace(token_path())


@contextmanager
def trial_token(token: str) -> Iterator[Path]:
    """A private file with the token, for the length of the block."""
    with _writing():
        cluster_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(prefix=".token-", dir=cluster_folder())
    try:
        with _writing(), os.fdopen(descriptor, "w") as file:
            file.write(token)
            file.flush()
            os.fsync(descriptor)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def clean_token(content: bytes, source: str) -> str:
    """Without what an editor or a paste adds. The error never quotes it."""
    token = content.decode("utf-8-sig", errors="replace").strip()
    if not 0 < len(token) <= _LONGEST_TOKEN or not all("!" <= letter <= "~" for letter in token):
        raise UsageError(
            f"{source} does not hold a token, which is one word on one line. "
            "Copy it again from the head, where `cluster start` names its file."
        )
    return token


@contextmanager
def recorded_node(settings: NodeSettings) -> Iterator[None]:
    """Records this process as the daemon of this machine's node.

    The record counts only while its lock is held, so one that a crash left names no process.
    """
    with _writing():
        cluster_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        node_folder().mkdir(parents=True, exist_ok=True)
        record = _record_path().open("a")
    with record:
        for _ in range(10):  # a reader holds the lock for a moment
            with _writing(), suppress(BlockingIOError):
                fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.05)
        else:
            raise already_running(running_node())
        with _writing():
            record.truncate(0)
            content = {"format_version": _FORMAT_VERSION, "keeper": os.getpid()}
            print(json.dumps(content | asdict(settings)), file=record, flush=True)
        try:
            yield
        finally:
            with suppress(OSError):
                record.truncate(0)


def running_node() -> RunningNode | None:
    with suppress(OSError, ValueError), _record_path().open() as record:
        try:
            fcntl.flock(record, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            content = json.load(record)
            fields = NodeSettings.__dataclass_fields__
            settings = NodeSettings(**{name: content[name] for name in fields})
            return RunningNode(settings, content["keeper"])
    return None


def already_running(node: RunningNode | None) -> UsageError:
    which = f"the cluster at {node.settings.head}" if node else "a cluster"
    return UsageError(
        f"this machine is already a node of {which}. "
        f"End that first with: {command_line('cluster', 'stop')}"
    )


def _record_path() -> Path:
    return node_folder() / "node.json"


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"cannot keep the cluster's files in {cluster_folder()}: {error.strerror}. "
            "Name another folder in CHANCEZERO_CLUSTER_DIR."
        ) from None
