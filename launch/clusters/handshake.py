"""Asking a cluster's head about itself, before anything is started there.

Ray's client retries for minutes, logs to the terminal and can end its process, so the asking is
done by a child with a time limit. This file also runs as that child.
"""

import importlib
import json
import os
import platform
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from chancezero.errors import UsageError
from chancezero.files import user_path
from chancezero.launch.clusters.addresses import NoAnswerError, reach
from chancezero.launch.clusters.files import token_path
from chancezero.launch.clusters.ray_start import VERSION_LABEL, reread_environment
from chancezero.pending import Deadline

# In the head's key-value store.
NAMESPACE = b"chancezero"
STOPPED_KEY = b"stopped"
RUN_PREFIX = b"run/"  # then the job's id, a slash and the run's name
STOPPING_PREFIX = b"stopping/"  # then the id of a job that has had a signal, and may be saving

# Together under the 30 s in which a wrong address is reported.
_REACH_SECONDS = 6
_ANSWER_SECONDS = 18
_LEAVE_SECONDS = 6

Credentials = dict[str, str]  # Ray's variables
Tokens = dict[str, Credentials]  # by where each comes from


class WrongTokenError(UsageError):
    """The head took none of the tokens."""


@dataclass(frozen=True)
class NodeReport:
    id: str
    name: str
    address: str
    cpus: int
    gpus: int
    is_head: bool
    version: str | None  # of chancezero, if it started the node


@dataclass(frozen=True)
class Greeting:
    own_address: str  # this machine's, on the way to the head
    credentials: Credentials  # those that the head took
    versions: dict[str, str]  # the head's Ray and Python
    nodes: list[NodeReport]  # the live ones
    runs: list[dict[str, Any]]  # what live drivers have published

    def check_versions(self, head: str) -> None:
        ours = {"Ray": metadata.version("ray"), "Python": platform.python_version()}
        for name, theirs in self.versions.items():
            places = 2 if name == "Python" else None
            if theirs.split(".")[:places] != ours[name].split(".")[:places]:
                raise UsageError(
                    f"the cluster at {head} runs {name} {theirs}, and this command {name} "
                    f"{ours[name]}. Install the same version on every machine."
                )


def token_in(path: Path) -> Credentials:
    """Names the file, so that the token is in no process's environment."""
    return {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN_PATH": str(path)}


def greet(
    head: str, tokens: Tokens | None = None, *, patient: bool = True, dismiss: bool = False
) -> Greeting:
    """Tries the `tokens`, or else all that this user has. A `patient` caller gives a head that is
    starting some time. `dismiss` tells the other nodes to end for good."""
    own_address = reach(head, _REACH_SECONDS if patient else 0)
    hidden = ("RAY_ADDRESS", "RAY_AUTH_") if tokens else ("RAY_ADDRESS",)
    tokens = tokens or _users_tokens()
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps([head, list(tokens.values()), dismiss]),
            env={name: text for name, text in os.environ.items() if not name.startswith(hidden)},
            capture_output=True,
            text=True,
            timeout=_ANSWER_SECONDS,
        )
        answer = json.loads(child.stdout.splitlines()[-1])
    except (subprocess.TimeoutExpired, IndexError, ValueError):
        raise NoAnswerError(
            f"{head} takes connections, but does not answer as a Ray head does. Check that the "
            "port is the head's own (not its dashboard's), and that the head has not hung."
        ) from None
    if answer is None:
        sources = " and from ".join(filter(None, tokens))
        cause = f"refused the token from {sources}" if sources else "needs a token"
        raise WrongTokenError(
            f"the cluster at {head} {cause}. Give it the head's own, whose file `cluster start` "
            f"names: in {token_path()}, or with `cluster join --token-file`."
        )
    answer["nodes"] = [NodeReport(**node) for node in answer["nodes"]]
    return Greeting(own_address, **answer)


def stored_token() -> Tokens:
    return {str(token_path()): token_in(token_path())}


def _users_tokens() -> Tokens:
    """What the user told Ray; or else our token, Ray's own, and none."""

    def holds_one(path: Path) -> bool:  # or Ray would abort
        return os.access(path, os.R_OK) and path.stat().st_size > 0

    if (path := os.environ.get("RAY_AUTH_TOKEN_PATH")) and not holds_one(Path(path)):
        raise UsageError(f"RAY_AUTH_TOKEN_PATH is {path}, which is missing or empty.")
    if path or os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_ENABLE_K8S_TOKEN_AUTH"):
        return {"the RAY_AUTH_ variables, which outrank any file": {"RAY_AUTH_MODE": "token"}}
    files = filter(holds_one, [token_path(), user_path("~/.ray/auth_token")])
    return {**{str(file): token_in(file) for file in files}, "": {"RAY_AUTH_MODE": "disabled"}}


def nodes_of(client: Any, seconds: float | None = None) -> list[NodeReport]:
    """The live ones, from a client of the head that is to answer in that time."""
    return [
        NodeReport(
            id=node.node_id.hex(),
            name=node.node_manager_hostname,
            address=node.node_manager_address,
            cpus=int(node.resources_total.get("CPU", 0)),
            gpus=int(node.resources_total.get("GPU", 0)),
            is_head=node.is_head_node,
            version=node.labels.get(VERSION_LABEL),
        )
        for node in client.get_all_node_info(timeout=seconds).values()
        if node.state == node.ALIVE
    ]


def live_jobs(client: Any, seconds: float | None = None) -> set[bytes]:
    """Their ids, in hex."""
    jobs = client.get_all_job_info(
        skip_submission_job_info_field=True, skip_is_running_tasks_field=True, timeout=seconds
    )
    return {job.job_id.hex().encode() for job in jobs.values() if not job.is_dead}


def _ask(head: str, candidates: list[Credentials], dismiss: bool) -> dict[str, Any] | None:
    """The fields of a `Greeting`, or None if every token is refused."""
    from ray.exceptions import AuthenticationError

    native: Any = importlib.import_module("ray._raylet")
    for credentials in candidates:
        os.environ.update(credentials)
        reread_environment()
        try:
            client = native.GcsClient(address=head)
            about = json.loads(client.internal_kv_get(b"CLUSTER_METADATA", b"cluster") or "{}")
            break
        except AuthenticationError:
            os.environ.pop("RAY_AUTH_TOKEN_PATH", None)
    else:
        return None
    if dismiss:
        client.internal_kv_put(STOPPED_KEY, b"1", True, NAMESPACE)
        deadline = Deadline(_LEAVE_SECONDS)
        while deadline.remaining and any(n.version and not n.is_head for n in nodes_of(client)):
            time.sleep(0.2)
    live, keys = live_jobs(client), sorted(client.internal_kv_keys(RUN_PREFIX, NAMESPACE))
    runs = [client.internal_kv_get(key, NAMESPACE) for key in keys if key.split(b"/")[1] in live]
    names = {"Ray": "ray_version", "Python": "python_version"}
    return {
        "credentials": credentials,
        "versions": {name: about[key] for name, key in names.items() if key in about},
        "nodes": [asdict(node) for node in nodes_of(client)],
        "runs": [json.loads(run) for run in runs if run],
    }


if __name__ == "__main__":
    print(json.dumps(_ask(*json.load(sys.stdin))), flush=True)
    os._exit(0)  # Ray's threads are slow to end
