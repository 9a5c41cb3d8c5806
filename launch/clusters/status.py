"""What a driver publishes about its run, and how `cluster status` shows it."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from chancezero.evaluation.report.text import Table, as_text
from chancezero.evaluation.sweeps.labels import printable
from chancezero.hardware import Resources
from chancezero.launch.clusters.handshake import Greeting
from chancezero.wording import counted


@dataclass(frozen=True)
class RoleStatus:
    role: str
    node: str  # its id
    busy: float | None = None  # the share of its time in which it works


@dataclass(frozen=True)
class RunStatus:
    run: str
    roles: list[RoleStatus]
    bottleneck: str | None
    positions_per_second: float


def summarise_cluster(head: str, greeting: Greeting) -> dict[str, Any]:
    """What `cluster status --json` prints."""
    nodes = sorted(greeting.nodes, key=lambda node: (not node.is_head, node.name, node.id))
    return {
        "address": head,
        "cpus": sum(node.cpus for node in nodes),
        "gpus": sum(node.gpus for node in nodes),
        "nodes": [asdict(node) for node in nodes],
        "runs": greeting.runs,
    }


def describe_cluster(summary: dict[str, Any]) -> str:
    nodes = summary["nodes"]
    total = spell_resources(Resources(summary["cpus"], summary["gpus"]))
    rows = [
        [_name(node), node["address"], str(node["cpus"]), str(node["gpus"]), node["version"] or ""]
        for node in nodes
    ]
    lines = [
        f"The cluster at {summary['address']} has {counted(len(nodes), 'node')}: {total}.\n",
        as_text(Table.plain(["node", "address", "cores", "GPUs", "chancezero"], rows, "")),
    ]
    for run in summary["runs"]:
        bottleneck = f"; the bottleneck is {run['bottleneck']}" if run["bottleneck"] else ""
        speed = f"{run['positions_per_second']:,.0f} moves/s"
        lines += ["", printable(f"{run['run']}: {speed}{bottleneck}.")]
        width = max(len(_name(node)) for node in nodes)
        for node in nodes:
            if roles := _roles_on(node["id"], run["roles"]):
                lines.append(f"  {_name(node):{width}}  {printable(roles)}")
    return "\n".join(lines if summary["runs"] else [*lines, "", "No run is training."])


def spell_resources(resources: Resources) -> str:
    gpus = counted(resources.gpus, "GPU") if resources.gpus else "no GPU"
    return f"{counted(resources.cpus, 'core')} and {gpus}"


def _roles_on(node: str, roles: list[dict[str, Any]]) -> str:
    here = [role for role in roles if role["node"] == node]
    parts = []
    for name, count in Counter(role["role"] for role in here).items():
        busy = [role["busy"] for role in here if role["role"] == name and role["busy"] is not None]
        share = f" ({sum(busy) / len(busy):.0%} busy)" if busy else ""
        parts.append(f"{count} x {name}{share}" if count > 1 else f"{name}{share}")
    return ", ".join(parts)


def _name(node: dict[str, Any]) -> str:
    """It comes from another machine, and must not steer this one's terminal."""
    return printable(node["name"]) + (" (head)" if node["is_head"] else "")
