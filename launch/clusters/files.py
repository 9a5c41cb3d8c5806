"""What `cluster start` and `cluster join` keep on a machine: the token, and its node's record."""

import fcntl
import json
import os
import secrets
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from chancezero.errors import UsageError
from chancezero.files import user_path
from chancezero.wording import command_line

_RECORD = "node.json"
_PROCESS_KEY = "keeper"  # the daemon's id, as format 1 names it
_LONGEST_TOKEN = 4096


@dataclass(frozen=True)
class NodeSettings:
    head: str  # the cluster's HOST:PORT
    is_head: bool
    listen: str  # this node's IP address
    cpus: int
    gpus: int
    daemon: int = 0  # the id of its process, once it runs


def cluster_folder() -> Path:
    return user_path(os.environ.get("CHANCEZERO_CLUSTER_DIR") or "~/.chancezero").absolute()


def token_path() -> Path:
    return cluster_folder() / "token"


def node_folder() -> Path:
    """Named for the machine, since several can share a home folder."""
    return cluster_folder() / "nodes" / socket.gethostname()


def ensure_token() -> None:
    """The token outlives a cluster, so that its nodes can come back to a restarted head."""
    if not token_path().exists():
        save_token(secrets.token_hex(32))
    with _writing():
        token_path().chmod(0o600)
        content = token_path().read_bytes()
    if (token := clean_token(content, str(token_path()))).encode() != content:
        save_token(token)


def save_token(token: str) -> None:
    """Through a file that is private from the start, and that no other machine is writing."""
    with _writing(), tempfile.NamedTemporaryFile("w", dir=cluster_folder(), delete=False) as file:
        print(token, end="", file=file, flush=True)
        os.fsync(file.fileno())
        Path(file.name).replace(token_path())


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
    with ExitStack() as stack:
        with _writing():
            node_folder().mkdir(parents=True, exist_ok=True)
            record = stack.enter_context((node_folder() / _RECORD).open("a"))
            for _ in range(10):  # a reader holds the lock for a moment
                with suppress(BlockingIOError):
                    fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.05)
            else:
                raise already_running(running_node())
            record.truncate(0)
            fields = asdict(settings) | {"format_version": 1, _PROCESS_KEY: os.getpid()}
            del fields["daemon"]
            print(json.dumps(fields), file=record, flush=True)
        yield


def running_node() -> NodeSettings | None:
    with suppress(OSError, ValueError), (node_folder() / _RECORD).open() as record:
        try:
            fcntl.flock(record, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            fields = json.load(record)
            del fields["format_version"]
            return NodeSettings(daemon=fields.pop(_PROCESS_KEY), **fields)
    return None


def already_running(node: NodeSettings | None) -> UsageError:
    which = f"the cluster at {node.head}" if node else "a cluster"
    return UsageError(
        f"this machine is already a node of {which}. "
        f"End that first with: {command_line('cluster', 'stop')}"
    )


@contextmanager
def _writing() -> Iterator[None]:
    try:
        cluster_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise UsageError(
            f"cannot keep the cluster's files in {cluster_folder()}: {error.strerror}. "
            "Name another folder in CHANCEZERO_CLUSTER_DIR."
        ) from None
