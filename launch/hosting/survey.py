"""The driver's talk with Ray's head, in a thread, since a call to a dead head takes a minute."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from chancezero.configs.schema import Config, ResourcesConfig
from chancezero.errors import RunError, UsageError
from chancezero.hardware import Node, Resources
from chancezero.launch.clusters.connection import Cluster, HeadLostError, live_nodes
from chancezero.launch.clusters.status import RunStatus, spell_resources
from chancezero.launch.shares import within_share

_SECONDS = 1.0


def usable_nodes(nodes: Sequence[Node], limits: ResourcesConfig) -> list[Node]:
    """Those with cores, cut down to the run's share and the limits. Nodes with GPUs come first."""
    cpus = math.inf if limits.cpus is None else limits.cpus
    gpus = math.inf if limits.gpus is None else limits.gpus
    usable = []
    for node in sorted(within_share(nodes), key=lambda node: not min(node.gpus, gpus)):
        part = replace(node, cpus=int(min(node.cpus, cpus)), gpus=int(min(node.gpus, gpus)))
        if part.cpus:
            usable.append(part)
            cpus, gpus = cpus - part.cpus, gpus - part.gpus
    return usable


class Survey:
    def __init__(self, cluster: Cluster, config: Config, say: Callable[[str], None]) -> None:
        self.status: RunStatus | None = None  # what `cluster status` is to show
        self._cluster = cluster
        self._limits = config.resources if cluster.remote else ResourcesConfig()
        self._patience = config.faults.hang_seconds
        self._say = say
        self._known = self._latest = cluster.nodes()
        self._usable = usable_nodes(self._known, self._limits)
        self._error: RunError | UsageError | None = None
        self._silence = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def nodes(self, elapsed: float = 0) -> list[Node]:
        """Those that the run may use now. `elapsed` is the time waited since the last call."""
        if self._error:
            error, self._error = self._error, None  # once, so that the run can still be saved
            raise error
        self._silence += elapsed
        if self._silence > self._patience + _SECONDS and self._thread.is_alive():
            raise HeadLostError(
                f"Ray's head has not answered for {self._patience:g} seconds. If it is only slow, "
                "raise faults.hang_seconds; if it is gone, start it again."
            )
        if (latest := self._latest) != self._known:
            self._say_changes(self._known, latest)
            # Under a limit, a node that joins must not push out one that is at work.
            ranks = {node.id: rank for rank, node in enumerate(self._usable)}
            ranked = sorted(latest, key=lambda node: ranks.get(node.id, len(ranks)))
            self._known, self._usable = latest, usable_nodes(ranked, self._limits)
        return self._usable

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_SECONDS)

    def _watch(self) -> None:
        try:
            while not self._closing.wait(_SECONDS):
                live_nodes(None)  # `nodes` decides how long the head may take
                self._latest = self._cluster.nodes()
                self._silence = 0.0
                if self.status:
                    self._cluster.publish(self.status)
        except (RunError, UsageError) as error:
            self._error = error
        except Exception as error:
            self._error = HeadLostError(f"Ray's head does not answer ({error}). Start it again.")

    def _say_changes(self, before: list[Node], now: list[Node]) -> None:
        for node in before:
            if node not in now:
                self._say(f"The node {node.name} has left.")
        for node in now:
            if node not in before:
                resources = spell_resources(Resources(node.cpus, node.gpus))
                self._say(f"The node {node.name} has joined, with {resources}.")
