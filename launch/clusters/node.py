"""The process that holds one life of a node: it starts Ray there, and ends when that is over.

Its daemon gives it the settings and reads `READY` from it. A line on its standard input ends it
once the jobs that are stopping have saved, and the end of that input ends it at once.
"""

import json
import os
import select
import sys
import time
from contextlib import suppress
from typing import Any

from chancezero.launch.clusters.files import NodeSettings, node_folder, token_path
from chancezero.launch.clusters.handshake import (
    NAMESPACE,
    STOPPED_KEY,
    STOPPING_PREFIX,
    live_jobs,
    token_in,
)
from chancezero.launch.clusters.ray_start import cluster_node

READY = "ready"
# Exit statuses, after which the daemon starts the node again, or does not.
LOST = 75
DISMISSED = 76

_LOOK_SECONDS = 1
_NOTICE_SECONDS = 4  # for a driver that got the same signal as this node to say so
_ASK_SECONDS = 3
_SILENCE_SECONDS = 12  # by then the head, if it lives, has given this node up


def _watch(node: Any, is_head: bool) -> int:
    from ray import NodeID
    from ray.exceptions import RayError

    client, heard = node.get_gcs_client(), time.monotonic()
    while not select.select([sys.stdin], [], [], _LOOK_SECONDS)[0]:
        if dead := node.dead_processes():
            return _lost(f"Ray's {dead[0][0]} ended")
        try:
            if not is_head and client.internal_kv_exists(STOPPED_KEY, NAMESPACE, _ASK_SECONDS):
                return DISMISSED
            if client.check_alive([NodeID.from_hex(node.node_id)], _ASK_SECONDS) != [True]:
                return _lost("the head took this node for dead")
            heard = time.monotonic()
        except RayError:
            # A head that is only slow is worth more than a new one, which would end every run.
            if not is_head and time.monotonic() - heard > _SILENCE_SECONDS:
                return _lost("the head does not answer")
    if os.read(sys.stdin.fileno(), 1):
        with suppress(RayError):
            _await_stopping_jobs(client)
    return 0


def _await_stopping_jobs(client: Any) -> None:
    """A scheduler signals the nodes and the driver together, and the driver saves from them."""
    notice = time.monotonic() + _NOTICE_SECONDS
    stopping: set[bytes] = set()
    while jobs := live_jobs(client, _ASK_SECONDS):
        keys = client.internal_kv_keys(STOPPING_PREFIX, NAMESPACE, _ASK_SECONDS)
        stopping |= {key.removeprefix(STOPPING_PREFIX) for key in keys}
        if time.monotonic() > notice and not jobs & stopping:
            return
        if select.select([sys.stdin], [], [], _LOOK_SECONDS / 4)[0]:
            return


def _lost(cause: str) -> int:
    print(f"The node is lost: {cause}.", file=sys.stderr, flush=True)
    return LOST


if __name__ == "__main__":
    settings = NodeSettings(**json.loads(sys.argv[1]))
    with cluster_node(settings, token_in(token_path()), node_folder()) as started:
        print(READY, flush=True)
        status = _watch(started, settings.is_head)
    os._exit(status)  # Ray's threads may wait for the head
