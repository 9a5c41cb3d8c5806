"""Opening Ray for a job, embedded or at an address, and knowing which nodes it can use."""

import json
import os
import re
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from chancezero.errors import RunError, UsageError
from chancezero.hardware import PROBE_SECONDS, Node, Resources, claim_resources, usable_memory
from chancezero.launch.clusters.addresses import AUTO, check_address, find_address, local_raylets
from chancezero.launch.clusters.handshake import (
    NAMESPACE,
    RUN_PREFIX,
    STOPPING_PREFIX,
    NodeReport,
    greet,
    nodes_of,
)
from chancezero.launch.clusters.node_code import look_at, send_parts_named_in
from chancezero.launch.clusters.ray_start import attached_ray, embedded_ray
from chancezero.launch.clusters.status import RunStatus, spell_resources
from chancezero.launch.signals import StopRequest
from chancezero.pending import Deadline
from chancezero.wording import clock, command_line, warn

_WAIT_VARIABLE = "CHANCEZERO_WAIT_SECONDS"
_WAIT_SECONDS = 300
_CHECK_SECONDS = 20  # for the nodes that are there to say which chancezero they have
_POLL_SECONDS = 0.2
_PUBLISH_SECONDS = 2
_HEAD_SECONDS = 45  # after a minute without its head, Ray ends the process

_faulty_gpu_nodes: set[str] = set()  # the nodes on whose GPUs PyTorch cannot run


class HeadLostError(RunError):
    """The job's Ray is gone, and asking it anything more would only wait."""


class WaitForNodes:
    """Limits the time for which a job goes on without the nodes that it needs."""

    def __init__(self, say: Callable[[str], None], error: type[Exception] = RunError) -> None:
        text = os.environ.get(_WAIT_VARIABLE) or str(_WAIT_SECONDS)
        if not re.fullmatch(r"\s*\d+\.?\d*(e\d)?\s*", text):
            raise UsageError(f"{_WAIT_VARIABLE} is {text!r}. Give seconds, such as 600.")
        self._seconds, self._say, self._error = float(text), say, error
        self._lack: str | None = None
        self._deadline = Deadline(0)

    def note(self, lack: str | None) -> None:
        """`lack` ends the sentence "The cluster ...", and is None while the job has enough."""
        if lack and not self._lack:
            self._deadline = Deadline(self._seconds)
        if lack and not self._deadline.remaining:
            raise self._error(
                f"the cluster {lack}, and no node joined in {clock(self._seconds)}. Add one, ask "
                f"for less, or wait longer with {_WAIT_VARIABLE}."
            )
        if lack and lack != self._lack:
            left = clock(self._deadline.remaining)
            self._say(f"The cluster {lack}. Waiting up to {left} for a node.")
        self._lack = lack


class Cluster:
    """The Ray that a job runs on. This class is for the one on this machine alone."""

    remote = False

    def __init__(self, resources: Resources) -> None:
        import ray

        self.resources = resources  # what the job asked for, or all there was at its start
        self._own_id: str = ray.get_runtime_context().get_node_id()

    def nodes(self) -> list[Node]:
        """The live nodes, the driver's first."""
        cpus, gpus, name = self.resources.cpus, self.resources.gpus, socket.gethostname()
        return [Node(self._own_id, name, "127.0.0.1", cpus, gpus, usable_memory(), True)]

    def publish(self, status: RunStatus) -> None:
        """For `cluster status`."""


class _RemoteCluster(Cluster):
    remote = True

    def __init__(self, stop: StopRequest, *, uses_gpus: bool) -> None:
        import ray

        super().__init__(Resources(0, 0))
        self._stop = stop
        self._uses_gpus = uses_gpus
        self._job: str = ray.get_runtime_context().get_job_id()
        self._checks: dict[str, Any] = {}  # by node: the task that is looking at it
        self._passed: dict[str, Node] = {}
        self._asked_autoscaler = False
        self._closing = threading.Event()
        self._announcer = threading.Thread(target=self._announce_stop, daemon=True)
        self._announcer.start()

    def nodes(self) -> list[Node]:
        """A node is listed once it has shown the driver's version and imported the user's parts,
        with its GPUs if they work. One that fails either is an error."""
        live = {node.id: node for node in live_nodes()}
        self._checks = {key: task for key, task in self._checks.items() if key in live}
        for key in live.keys() - self._passed.keys():
            self._check(live[key])
        nodes = [self._passed[key] for key in live.keys() & self._passed.keys()]
        return sorted(nodes, key=lambda node: (not node.has_driver, node.address, node.id))

    def publish(self, status: RunStatus) -> None:
        key = RUN_PREFIX + f"{self._job}/{status.run}".encode(errors="replace")
        self._put(key, json.dumps(asdict(status), default=float).encode())

    def checked_nodes(self) -> list[Node]:
        """As `nodes`, but gives those that have just come the time to be checked."""
        probing = any(map(self._gpus_to_probe, live_nodes()))
        deadline = Deadline(_CHECK_SECONDS + PROBE_SECONDS * probing)
        nodes = self.nodes()
        while self._checks and not self._stop and deadline.remaining:
            time.sleep(_POLL_SECONDS / 4)
            nodes = self.nodes()
        return nodes

    def claim(
        self, cpus: int | None, gpus: int | None, say: Callable[[str], None], *, patient: bool
    ) -> None:
        wanted = Resources(cpus or 1, gpus or 0)
        wait = WaitForNodes(say, UsageError)
        while True:
            nodes = self.checked_nodes()
            self._stop.take_effect()
            there = total_of(nodes)
            if there.cpus >= wanted.cpus and there.gpus >= wanted.gpus:
                break
            needs, has = f"this needs {spell_resources(wanted)}", f"has {spell_resources(there)}"
            faulty = [node.name for node in nodes if node.id in _faulty_gpu_nodes]
            if faulty and there.gpus < wanted.gpus:
                raise UsageError(
                    f"{needs}, and the cluster {has}, since the GPUs of {', '.join(faulty)} do not "
                    "work. Mend those, or ask for fewer."
                )
            if not patient:
                raise UsageError(
                    f"{needs}, and the Ray that this program opened {has}. Ask for less, give "
                    f'`ray.init` more, or pass address="{AUTO}" to wait for nodes.'
                )
            wait.note(f"{has}, where {needs}")
            if not self._asked_autoscaler:
                self._ask_autoscaler(wanted)
            time.sleep(_POLL_SECONDS)
        self.resources = Resources(cpus or there.cpus, there.gpus if gpus is None else gpus)

    def close(self, *, tidy: bool) -> None:
        """Without `tidy`, asks nothing more of the head."""
        from ray.exceptions import RayError

        self._closing.set()
        self._announcer.join()
        if tidy and self._asked_autoscaler:
            with suppress(RayError):
                self._ask_autoscaler(Resources(0, 0))

    def _put(self, key: bytes, value: bytes) -> None:
        from ray.exceptions import RayError

        with suppress(RayError):
            _store().internal_kv_put(key, value, True, NAMESPACE, _PUBLISH_SECONDS)

    def _announce_stop(self) -> None:
        """Nodes that got the same signal then stay until this job has ended."""
        while not self._closing.wait(_POLL_SECONDS):
            if self._stop:
                self._put(STOPPING_PREFIX + self._job.encode(), b"1")
                return

    def _ask_autoscaler(self, wanted: Resources) -> None:
        """The roles reserve no cores, so an autoscaler would see no demand."""
        from ray.autoscaler.sdk import request_resources

        request_resources(num_cpus=wanted.cpus, bundles=[{"GPU": 1}] * wanted.gpus)
        self._asked_autoscaler = True

    def _gpus_to_probe(self, node: NodeReport) -> int:
        """Ray's "GPU" is only a number, unless chancezero started the node."""
        return node.gpus if self._uses_gpus and node.version is None else 0

    def _check(self, node: NodeReport) -> None:
        import ray
        from ray.exceptions import RayError

        key, which = node.id, f"the node {node.name} ({node.address})"
        if key not in self._checks:
            self._checks[key] = look_at(key, self._gpus_to_probe(node))
        if not ray.wait([self._checks[key]], timeout=0)[0]:
            return
        try:
            unfit, memory, problem = ray.get(self._checks.pop(key), timeout=_CHECK_SECONDS)
        except RayError:  # the node or the worker died
            self._checks[key] = look_at(key, self._gpus_to_probe(node))
            return
        if unfit:
            raise UsageError(f"{which} {unfit}, or take that node out.")
        if problem:
            _faulty_gpu_nodes.add(key)
            warn(f"the GPUs of {which} are left out: {problem}")
        gpus = node.gpus if self._uses_gpus and not problem else 0
        self._passed[key] = Node(
            key, node.name, node.address, node.cpus, gpus, memory, key == self._own_id
        )


def total_of(nodes: Sequence[Node]) -> Resources:
    return Resources(sum(node.cpus for node in nodes), sum(node.gpus for node in nodes))


def is_embedded(address: str | None) -> bool:
    """Whether a job starts its own Ray. If not, only `open_ray` can tell what hardware it has."""
    ray = sys.modules.get("ray")  # which is slow to import, and not open unless it has been
    return address is None and not (ray and ray.is_initialized())


@contextmanager
def open_ray(
    address: str | None,
    cpus: int | None,
    gpus: int | None,
    *,
    say: Callable[[str], None],
    logs: Path | None = None,
    shared_bytes: int = 0,
    stop: StopRequest | None = None,
    settings: Iterable[object] = (),
) -> Iterator[Cluster]:
    """Runs the block with Ray: the cluster at `address`, else the caller's Ray, else embedded.

    `cpus` and `gpus` are what the job needs, and None is all there is. At an address they are given
    time to arrive, which `say` announces. For `logs` and `shared_bytes`, see `embedded_ray`.
    `settings` are those of the job that may name a user's parts.
    """
    send_parts_named_in(settings)
    if is_embedded(address):
        resources = claim_resources(cpus, gpus, warn)
        with embedded_ray(resources, logs, shared_bytes=shared_bytes), _as_run_errors():
            yield Cluster(resources)
        return

    with _driver_of(AUTO if address is None else address, logs), _as_run_errors():
        cluster = _RemoteCluster(StopRequest() if stop is None else stop, uses_gpus=gpus != 0)
        has_head = True
        try:
            cluster.claim(cpus, gpus, say, patient=address is not None)
            yield cluster
        except HeadLostError:
            has_head = False
            raise
        except (RunError, UsageError):
            if not stop:
                cluster.checked_nodes()  # Ray may have sent a task to a node that is not fit for it
            raise
        finally:
            cluster.close(tidy=has_head)


def live_nodes(seconds: float | None = _HEAD_SECONDS) -> list[NodeReport]:
    """Unlike `ray.nodes`, which aborts the process if the head has been started again.

    GPUs that were found not to work are left out.
    """
    import ray
    from ray.exceptions import RayError

    try:
        nodes = nodes_of(_store(), seconds)
    except RayError as error:
        cause = str(error).strip().partition("\n")[0]
        raise HeadLostError(
            f"Ray's head is gone, or has been started again ({cause}). "
            "Run this again once it is up."
        ) from None
    if ray.get_runtime_context().get_node_id() not in {node.id for node in nodes}:
        raise HeadLostError("Ray has ended on this machine. See logs/ray.log for why.")
    return [replace(node, gpus=0) if node.id in _faulty_gpu_nodes else node for node in nodes]


def working_gpus() -> dict[str, str]:
    """The `label_selector` that keeps a task from the GPUs that were found not to work."""
    return {"ray.io/node-id": f"!in({','.join(_faulty_gpu_nodes)})"} if _faulty_gpu_nodes else {}


@contextmanager
def _as_run_errors() -> Iterator[None]:
    """Any of Ray's calls can be the first to meet a lost head or a full object store."""
    from ray.exceptions import RayError

    try:
        yield
    except RayError as error:
        raise RunError(f"Ray failed: {str(error).strip()}") from error


@contextmanager
def _driver_of(address: str, logs: Path | None) -> Iterator[None]:
    address = check_address(address)
    import ray

    if ray.is_initialized():
        connected = ray.get_runtime_context().gcs_address
        if address not in (AUTO, connected):
            raise UsageError(
                f"this program is already connected to Ray at {connected}, not {address}. "
                "Call ray.shutdown() first, or give `auto`."
            )
        yield
        return

    head = find_address(address)
    greeting = greet(head)
    greeting.check_versions(head)
    if not {node.id for node in greeting.nodes} & {each["--node_id"] for each in local_raylets()}:
        join = f"ray start --address {head} --num-cpus 0 --num-gpus 0"
        if any(node.is_head and node.version for node in greeting.nodes):
            join = command_line("cluster", "join", head, "--cpus", "0", "--gpus", "0")
        raise UsageError(
            f"this machine is not a node of the cluster at {head}, and Ray's driver must run on "
            f"one. Run this on the head, or first join without giving any cores: {join}"
        )
    with ExitStack() as stack:
        try:
            stack.enter_context(attached_ray(head, greeting.credentials, logs))
        except (OSError, RuntimeError) as error:
            raise UsageError(f"cannot connect to the cluster at {head}: {error}") from None
        yield


def _store() -> Any:
    from ray.experimental.internal_kv import internal_kv_get_gcs_client

    return internal_kv_get_gcs_client()  # type: ignore[no-untyped-call]
