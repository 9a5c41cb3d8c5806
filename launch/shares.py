"""The part of a machine or a cluster that one of a sweep's runs has to itself."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from chancezero.hardware import Node
from chancezero.launch.clusters.handshake import NodeReport

SHARE_VARIABLE = "CHANCEZERO_SHARE"  # by which a sweep tells a run on a cluster
CAN_PIN = hasattr(os, "sched_setaffinity")

AnyNode = TypeVar("AnyNode", Node, NodeReport)


@dataclass(frozen=True)
class Part:
    """Of one node."""

    cores: list[int]  # as places in its `ordered_cores`
    gpus: list[int]  # as places among its visible ones
    whole: bool = False


Share: TypeAlias = dict[str, Part]  # by the node's id
_reserved: dict[str, Any] = {}  # by node: the placement group of this run's GPUs


def own_share() -> Share | None:
    """None for a job that may use the whole cluster."""
    text = os.environ.get(SHARE_VARIABLE)
    return {key: Part(**part) for key, part in json.loads(text).items()} if text else None


def within_share(nodes: Sequence[AnyNode]) -> list[AnyNode]:
    if (share := own_share()) is None:
        return list(nodes)
    return [
        replace(node, cpus=len(part.cores), gpus=len(part.gpus))
        for node in nodes
        if (part := share.get(node.id))
    ]


def strategy_for(node: str, gpus: float = 0) -> Any:
    """In the driver: Ray's scheduling strategy for an actor on that node.

    Ray packs fractions of GPUs whoever asks, so a run that shares a node reserves its own whole.
    """
    import ray
    from ray.util import scheduling_strategies as strategies

    part = (own_share() or {}).get(node)
    if not gpus or part is None or part.whole:
        return strategies.NodeAffinitySchedulingStrategy(node, soft=False)
    if node not in _reserved:
        bundle, there = {"GPU": float(len(part.gpus))}, {"ray.io/node-id": node}
        _reserved[node] = ray.util.placement_group([bundle], bundle_label_selector=[there])
    return strategies.PlacementGroupSchedulingStrategy(_reserved[node], 0)


def pin(actor: Any, node: str | None) -> None:
    """In the driver: keeps a new actor to the run's cores of that node."""
    if (part := (own_share() or {}).get(node or "")) and not part.whole:
        actor.__ray_call__.remote(lambda _: _keep_to(part.cores))


def _keep_to(cores: list[int]) -> None:
    if CAN_PIN:
        there = ordered_cores()
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), {there[at % len(there)] for at in cores})


def ordered_cores() -> list[int]:
    """Those that this process may use. The threads of one physical core are next to each other, so
    that two runs do not compete for it."""

    def first_sibling(core: int) -> int:
        with suppress(OSError):
            text = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
            return int(text.read_text().replace("-", ",").partition(",")[0])
        return core

    return sorted(os.sched_getaffinity(0), key=lambda core: (first_sibling(core), core))
