"""Starting a lean Ray: a node, a driver's connection to one, or both for a job on one machine.

All that depends on Ray's private parts to start it is here.
"""

import importlib
import logging
import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from chancezero.hardware import Resources
from chancezero.launch.clusters.cleanup import RAY_SUBFOLDER, Cleanup, save_logs
from chancezero.launch.clusters.files import NodeSettings
from chancezero.launch.signals import shielded_children
from chancezero.provenance import code_version

# Marks the nodes that are started here. Their GPUs come from `claim_resources`, and so work.
VERSION_LABEL = "chancezero-version"

# Pages cost memory only once written, and what does not fit goes to disk.
_OBJECT_STORE_BYTES = 256 << 20
# A socket's path holds 103 bytes on macOS, and up to 79 of them come after the root.
_LONGEST_TEMPORARY_ROOT = 24

_SYSTEM_CONFIG: dict[str, object] = {
    # Messages ride inside the call: through the object store they take 2 to 4 times the CPU.
    "max_direct_call_object_size": 4 << 20,
    # Nothing reads these, and task events grow without bound.
    "task_events_report_interval_ms": 0,
    "enable_timeline": False,
    "enable_metrics_collection": False,
    "event_stats": False,
    # Housekeeping that would otherwise wake the raylet ten times a second each.
    "raylet_report_resources_period_milliseconds": 1000,
    "raylet_check_gc_period_milliseconds": 1000,
    "local_fs_monitor_interval_ms": 1000,
    "object_manager_timer_freq_ms": 1000,
    # Workers start when there is work for them.
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
    # Ray's monitor would kill our actors because of other programs' memory.
    "memory_monitor_refresh_ms": 0,
    # Workers stay in the raylet's process group, where `Cleanup` finds them.
    "process_group_cleanup_enabled": False,
    # The raylet sends a worker SIGTERM, which is blocked here, and SIGKILL this much later.
    "kill_worker_timeout_milliseconds": 500,
}

# By default Ray takes 15 s to notice a dead node, and 65 s for one that is cut off.
_CLUSTER_CONFIG: dict[str, object] = {
    "health_check_period_ms": 1000,
    "health_check_timeout_ms": 2000,
    "health_check_failure_threshold": 3,
}

_START_UP_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Or Ray refuses a store for a large table, where it has no fast place for one.
    "RAY_OBJECT_STORE_ALLOW_SLOW_STORAGE": "1",
    "RAY_ENABLE_MAC_LARGE_OBJECT_STORE": "1",
    "RAY_ROTATION_MAX_BYTES": str(4 << 20),
    "RAY_ROTATION_BACKUP_COUNT": "1",
    "RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL": "minor",
}

_LEAVE_SECONDS = 1  # for the head to answer a node that leaves, and for its raylet to end

_CHILD_ENVIRONMENT = {
    # Despite the name, it stops Ray everywhere from looking for an address beyond loopback.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}

# The raylet insists on two agents, for metrics and runtime environments, and exits if one does.
# The shell swallows the arguments that the raylet appends.
IDLE_AGENT = f"sh -c 'exec sleep {2**31 - 1}'"
_RAYLET_FLAGS = {
    "--dashboard_agent_command": IDLE_AGENT,
    "--runtime_env_agent_command": IDLE_AGENT,
    # With 0, the raylet would wait for the agents to report their ports.
    "--metrics-agent-port": "-1",
    "--metrics_export_port": "-1",
    "--runtime_env_agent_port": "-1",
    "--dashboard_agent_listen_port": "-1",
    "--num_prestart_python_workers": "0",
}


@contextmanager
def embedded_ray(
    resources: Resources, logs: Path | None = None, *, shared_bytes: int = 0
) -> Iterator[None]:
    """Runs the block with Ray started on loopback, or with the caller's Ray if there is one.

    Ray's processes outlive Ctrl-C and SIGTERM, so actors can still be asked to save.
    What tasks and actors print goes to `logs`, at exit. One with a `runtime_env` never starts.
    The object store has room for `shared_bytes` more than the usual messages.
    """
    import ray

    if ray.is_initialized():
        yield
        return

    with ExitStack() as stack:
        # Other users of this machine can reach loopback. Given no token, Ray writes one to $HOME.
        with _environment({"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}):
            stack.enter_context(_confined())
            store = _OBJECT_STORE_BYTES + shared_bytes
            node = stack.enter_context(
                _node(resources, logs, object_store_memory=store, _system_config={**_SYSTEM_CONFIG})
            )
            stack.enter_context(_driver(node.address))
        yield


@contextmanager
def cluster_node(
    settings: NodeSettings, credentials: Mapping[str, str], logs: Path
) -> Iterator[Any]:
    """Runs the block with Ray's `Node` started."""
    from ray.exceptions import RayError

    place: dict[str, Any] = {"gcs_address": settings.head}
    if settings.is_head:
        port = int(settings.head.rpartition(":")[2])
        place = {"gcs_server_port": port, "_system_config": _SYSTEM_CONFIG | _CLUSTER_CONFIG}
    resources = Resources(settings.cpus, settings.gpus)
    with (
        _environment(credentials, keep=("RAY_USE_TLS", "RAY_TLS_")),
        _confined(),
        _node(resources, logs, node_ip_address=settings.listen, **place) as node,
    ):
        yield node
        if not settings.is_head:  # or the head would wait to notice that this node is gone
            with suppress(RayError, subprocess.TimeoutExpired):
                own_id = bytes.fromhex(node.node_id)
                node.get_gcs_client().drain_nodes([own_id], timeout=_LEAVE_SECONDS)
                node.all_processes["raylet"][0].process.wait(_LEAVE_SECONDS)


@contextmanager
def attached_ray(head: str, credentials: Mapping[str, str], logs: Path | None) -> Iterator[None]:
    """Runs the block as a driver of the cluster at `head`, which has a node on this machine.

    What that node logged goes to `logs`, at exit.
    """
    from ray._private import worker

    with _environment(credentials, keep=("RAY_",)), _confined(), _driver(head):
        node: Any = worker._global_node
        try:
            yield
        finally:
            save_logs(Path(node.get_logs_dir_path()), logs)


def visible_gpus_of_node() -> str | None:
    """In a worker: the node's CUDA_VISIBLE_DEVICES, which Ray may have replaced for this task."""
    from ray._private.worker import global_worker

    devices = global_worker.original_visible_accelerator_ids.get("GPU")
    return None if devices is None else ",".join(devices)


def reread_environment() -> None:
    """Ray's C++ reads its settings and the token once, when Ray is imported."""
    native: Any = importlib.import_module("ray._raylet")
    native.Config.initialize("")
    native.AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _node(resources: Resources, logs: Path | None, **options: Any) -> Iterator[Any]:
    """A head, unless `options` has a `gcs_address`. Its processes end with this one, however it
    ends."""
    from ray._private import services
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    class PrivateNode(Node):
        def start_api_server(self, **_: object) -> None:
            """Even without a dashboard, it would ask cloud metadata addresses and report use."""

    def spawn(command: list[str], *, env: dict[str, str], **given: Any) -> object:
        if command[0] == services.RAYLET_EXECUTABLE:  # The last value of a flag counts.
            command = command + [f"{flag}={value}" for flag, value in _RAYLET_FLAGS.items()]
        given.update(stdin=subprocess.DEVNULL, start_new_session=True)
        with shielded_children():
            process = subprocess.Popen(command, env=env | _CHILD_ENVIRONMENT, **given)
        cleanup.watch(process)
        return process

    fits = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_ROOT
    folder = Path(tempfile.mkdtemp(prefix="ray-", dir=None if fits else "/tmp"))
    with shielded_children():
        cleanup = Cleanup(folder, logs)
    with closing(cleanup), patch.object(services, "ConsolePopen", spawn):
        parameters = RayParams(
            num_cpus=resources.cpus,
            num_gpus=resources.gpus,
            resources={"TPU": 0},  # Ray asks the cloud's metadata server about any it finds.
            labels={VERSION_LABEL: code_version()},
            include_dashboard=False,
            include_log_monitor=False,  # type: ignore[arg-type]
            no_monitor=True,
            temp_dir=str(folder / RAY_SUBFOLDER),
            **options,
        )
        is_head = "gcs_address" not in options
        yield PrivateNode(parameters, head=is_head, shutdown_at_exit=False, spawn_reaper=False)


@contextmanager
def _driver(head: str) -> Iterator[None]:
    import ray

    try:
        ray.init(address=head, log_to_driver=False, logging_level=logging.ERROR)
        yield
    finally:
        ray.shutdown()


@contextmanager
def _environment(settings: Mapping[str, str], keep: tuple[str, ...] = ()) -> Iterator[None]:
    """Swaps the user's RAY_ variables, which can name other machines, for ours.

    Those that start with one of `keep` stay.
    """
    original = dict(os.environ)
    for name in original:
        if name == "RAY_ADDRESS" or (name.startswith("RAY_") and not name.startswith(keep)):
            del os.environ[name]
    os.environ.update({**_START_UP_ENVIRONMENT, **settings})
    try:
        yield
    finally:
        for name in os.environ.keys() - original.keys():
            del os.environ[name]
        os.environ.update(original)


@contextmanager
def _confined() -> Iterator[None]:
    """Changes what Ray has no setting for, or one that it reads only as it is imported."""
    from ray._private import ray_constants, utils, worker

    logger = logging.getLogger("ray")
    with (
        patch.multiple(
            ray_constants,
            ENABLE_RAY_CLUSTER=False,  # Or Ray looks for a public address.
            RAY_ENABLE_UV_RUN_RUNTIME_ENV=False,  # It needs the missing agent.
            # Ray takes SIGTERM twice: in C++, which leaves it unhandled afterwards, and in Python.
            RAY_DISABLE_FAILURE_SIGNAL_HANDLER=True,
        ),
        patch.object(utils, "set_sigterm_handler", lambda _: None),
        # The raylet's warnings would go to standard output.
        patch.object(worker, "_worker_logs_enabled", False),
        ExitStack() as undo,
    ):
        undo.callback(logger.setLevel, logger.level)
        undo.callback(reread_environment)
        reread_environment()
        yield
