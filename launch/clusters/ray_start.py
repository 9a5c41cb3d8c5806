"""Starting a lean Ray: a private one for one job, a cluster's node, or a driver's connection.

All changes to Ray's private parts are made here.
"""

import importlib
import logging
import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from chancezero.hardware import Resources
from chancezero.launch.clusters.cleanup import RAY_SUBFOLDER, Cleanup, save_logs
from chancezero.launch.provenance import code_version
from chancezero.launch.signals import shielded_children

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
_TLS_VARIABLES = ("RAY_USE_TLS", "RAY_TLS_")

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


class _ShieldedProcess(subprocess.Popen[bytes]):
    def terminate(self) -> None:
        """Ray would wait a second for SIGTERM to work."""
        self.kill()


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

    folder = _make_short_folder()
    with shielded_children():
        cleanup = Cleanup(folder, logs)
    logger = logging.getLogger("ray")
    with ExitStack() as stack:
        stack.callback(cleanup.finish)
        stack.callback(logger.setLevel, logger.level)
        # Other users of this machine can reach loopback. Given no token, Ray writes one to $HOME.
        with ray_environment({"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}):
            stack.enter_context(_confined(cleanup))
            stack.callback(ray.shutdown)
            ray.init(
                address="local",
                num_cpus=resources.cpus,
                num_gpus=resources.gpus,
                resources={"TPU": 0},  # Ray asks the cloud's metadata server about any it finds.
                labels={VERSION_LABEL: code_version()},
                object_store_memory=_OBJECT_STORE_BYTES + shared_bytes,
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
                _temp_dir=str(folder / RAY_SUBFOLDER),
                _system_config=dict(_SYSTEM_CONFIG),
            )
        yield


@contextmanager
def cluster_node(
    resources: Resources,
    *,
    listen: str,
    head: str,
    is_head: bool,
    credentials: Mapping[str, str],
    logs: Path,
) -> Iterator[Any]:
    """Runs the block with Ray's `Node` started. Its processes end with this one, however it ends.

    `head` is the cluster's HOST:PORT, and `listen` the IP address at which others reach this node.
    """
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    folder = _make_short_folder()
    with shielded_children():
        cleanup = Cleanup(folder, logs)
    with ExitStack() as stack:
        stack.callback(cleanup.finish)
        stack.enter_context(ray_environment(credentials, keep=_TLS_VARIABLES))
        stack.enter_context(_confined(cleanup))
        system_config: Any = {**_SYSTEM_CONFIG, **_CLUSTER_CONFIG} if is_head else {}
        parameters = RayParams(
            node_ip_address=listen,
            gcs_address=None if is_head else head,
            gcs_server_port=int(head.rpartition(":")[2]) if is_head else None,
            num_cpus=resources.cpus,
            num_gpus=resources.gpus,
            resources={"TPU": 0},
            labels={VERSION_LABEL: code_version()},
            include_dashboard=False,
            temp_dir=str(folder / RAY_SUBFOLDER),
            _system_config=system_config,
        )
        node = Node(parameters, head=is_head, shutdown_at_exit=False, spawn_reaper=False)
        stack.callback(node.kill_all_processes, check_alive=False)
        if not is_head:
            stack.callback(_take_leave, node)
        yield node


def _take_leave(node: Any) -> None:
    """Has the head end this raylet, so that it need not wait to notice that the node is gone."""
    from ray.exceptions import RayError

    with suppress(RayError, subprocess.TimeoutExpired):
        node.get_gcs_client().drain_nodes([bytes.fromhex(node.node_id)], timeout=_LEAVE_SECONDS)
        node.all_processes["raylet"][0].process.wait(_LEAVE_SECONDS)


@contextmanager
def attached_ray(head: str, credentials: Mapping[str, str], logs: Path | None) -> Iterator[None]:
    """Runs the block as a driver of the cluster at `head`, which has a node on this machine.

    What that node logged goes to `logs`, at exit.
    """
    import ray
    from ray._private import worker

    logger = logging.getLogger("ray")
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        stack.enter_context(ray_environment(credentials, keep=("RAY_",)))
        os.environ.pop("RAY_ADDRESS", None)
        stack.enter_context(_confined(None))
        stack.callback(ray.shutdown)
        ray.init(address=head, log_to_driver=False, logging_level=logging.ERROR)
        node: Any = worker._global_node
        try:
            yield
        finally:
            if logs is not None:
                with suppress(OSError):
                    save_logs(Path(node.get_logs_dir_path()), logs)


def visible_gpus_of_node() -> str | None:
    """In a worker: the node's CUDA_VISIBLE_DEVICES, which Ray may have replaced for this task."""
    from ray._private.worker import global_worker

    devices = global_worker.original_visible_accelerator_ids.get("GPU")
    return None if devices is None else ",".join(devices)


def _make_short_folder() -> Path:
    root = tempfile.gettempdir()
    fits = len(os.fsencode(root)) <= _LONGEST_TEMPORARY_ROOT
    return Path(tempfile.mkdtemp(prefix="ray-", dir=root if fits else "/tmp"))


@contextmanager
def ray_environment(settings: Mapping[str, str], keep: tuple[str, ...] = ()) -> Iterator[None]:
    """Swaps the user's RAY_ variables, which can name other machines, for ours.

    Those that start with one of `keep` stay.
    """
    original = dict(os.environ)
    for name in original:
        if name.startswith("RAY_") and not name.startswith(keep):
            del os.environ[name]
    os.environ.update({**_START_UP_ENVIRONMENT, **settings})
    try:
        yield
    finally:
        for name in os.environ.keys() - original.keys():
            del os.environ[name]
        os.environ.update(original)


def reread_environment() -> None:
    """Ray's C++ reads its settings and the token once, when Ray is imported."""
    native: Any = importlib.import_module("ray._raylet")
    native.Config.initialize("")
    native.AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _confined(cleanup: Cleanup | None) -> Iterator[None]:
    """Changes what Ray has no settings for. A driver that starts no process needs no cleanup."""
    from ray._private import node, ray_constants, services, utils, worker

    def skip(*args: object, **kwargs: object) -> None:
        pass

    def spawn(command: list[str], *, env: dict[str, str], **options: Any) -> object:
        if command[0] == services.RAYLET_EXECUTABLE:  # The last value of a flag counts.
            command = command + [f"{flag}={value}" for flag, value in _RAYLET_FLAGS.items()]
        options.update(stdin=subprocess.DEVNULL, start_new_session=True)
        with shielded_children():
            process = _ShieldedProcess(command, env=env | _CHILD_ENVIRONMENT, **options)
        assert cleanup is not None
        cleanup.watch(process.pid)
        return process

    replacements: list[tuple[object, str, object]] = [
        (ray_constants, "ENABLE_RAY_CLUSTER", False),  # Or Ray looks for a public address.
        (node.Node, "start_api_server", skip),  # It asks cloud metadata addresses, and reports use.
        (node.Node, "start_monitor", skip),
        (node.Node, "start_log_monitor", skip),
        (node.Node, "start_reaper_process", skip),  # On macOS it takes the driver off its terminal.
        (services, "ConsolePopen", spawn),
        (ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),  # It needs the missing agent.
        # Ray takes SIGTERM twice: in Python, and in C++, which leaves it unhandled afterwards.
        (utils, "set_sigterm_handler", skip),
        (ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        (worker, "_worker_logs_enabled", False),  # The raylet's warnings go to standard output.
    ]
    with ExitStack() as undo:
        reread_environment()
        undo.callback(reread_environment)
        for owner, name, replacement in replacements:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        yield
