"""Which actors a run wants on which nodes, and how large each is."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from chancezero.configs.schema import Config
from chancezero.hardware import Node

LEARNER, REPLAY, INFERENCE, SELF_PLAY = "learner", "replay", "inference", "self-play"
TABLE_LEARNER = "table learner"

_MOST_LEARNER_THREADS = 8  # of a CPU; more would mostly wait for each other
_MOST_CALLERS = 16  # one inference actor's Python keeps up with no more
_LEAST_CALLERS = 2  # of a GPU, so that one searches while the other waits
# Ray packs fractions of GPUs. Two inference actors do not fit on one, and the learner fits beside.
_INFERENCE_GPU, _LEARNER_GPU = 0.6, 0.4
_FINEST_GPU_SHARE = 1e-4
_MOST_NODES_SHOWN = 8


@dataclass(frozen=True)
class Demand:
    """How the work of a config divides."""

    learner_share: float  # of a CPU's
    search_cores: float  # that keep one GPU fed
    encoding_cores: float  # likewise; 0 if the GPU makes the net's inputs itself


@dataclass(frozen=True)
class ActorSpec:
    """The place of one actor. A change in its threads is no cause to restart it."""

    role: str
    node: Node
    index: int = 0  # among those of its role on the node
    gpus: float = 0
    has_net: bool = False  # it runs inference, and so gets the learner's weights
    threads: int = field(default=1, compare=False)  # a learner's; for inference, its lanes

    def __str__(self) -> str:
        name = f"the {self.role}" if self.role in (LEARNER, TABLE_LEARNER) else self.role
        return f"{name} on {self.node.name}"


def node_lines(specs: Sequence[ActorSpec], working: Collection[ActorSpec]) -> list[str]:
    """Who runs where."""
    roles: dict[Node, Counter[str]] = {}
    for spec in specs:
        label = spec.role + " (GPU)" * bool(spec.gpus) + " (starting)" * (spec not in working)
        roles.setdefault(spec.node, Counter())[label] += 1
    lines = [
        f"{node.name}: " + ", ".join(f"{n} x " * (n > 1) + label for label, n in counts.items())
        for node, counts in roles.items()
    ]
    if len(lines) > _MOST_NODES_SHOWN:
        shown = _MOST_NODES_SHOWN - 1
        lines[shown:] = [f"and {len(lines) - shown} more nodes"]
    return lines or ["waiting for a node with cores"]


def place_table(nodes: Sequence[Node], present: str | None = None) -> list[ActorSpec]:
    """A table's threads share its memory, so it trains on one node, and stays there."""
    ranked = sorted(nodes, key=lambda node: (node.id == present, node.cpus, node.has_driver))
    return [ActorSpec(TABLE_LEARNER, node, threads=node.cpus) for node in ranked[-1:]]


def place(
    config: Config, demand: Demand, nodes: Sequence[Node], present: str | None = None
) -> list[ActorSpec]:
    """The self-play loop's actors, the learner first. `present` is the id of its node so far."""
    if not nodes:
        return []
    # The largest. From its present node, a learner moves only to gain a GPU.
    home = max(nodes, key=lambda n: (n.gpus > 0, n.id == present, n.gpus, n.cpus, n.has_driver))
    choice = config.resources.learner_gpu
    own_gpu = bool(home.gpus) and (choice == "own" or (choice == "auto" and home.gpus > 1))
    threads = _learner_threads(demand, home, sum(node.cpus for node in nodes))
    spared = _learner_threads(demand, home, home.cpus)  # so that other nodes change nothing here

    nodes = [home, *(node for node in nodes if node != home)]
    gpus = [node.gpus - (own_gpu and node == home) for node in nodes]  # left for inference
    counts = [
        _default_actors(config, demand, node.cpus, free, spared if node == home else 0)
        for node, free in zip(nodes, gpus, strict=True)
    ]
    if config.self_play.actors:
        counts = _apportion(config.self_play.actors, counts)
    players = [
        spec
        for node, count, free in zip(nodes, counts, gpus, strict=True)
        for spec in _players(config, demand, node, count, free, node == home and not own_gpu)
    ]

    share = float(own_gpu)
    if home.gpus and not own_gpu:
        share = _LEARNER_GPU if players[0].role == INFERENCE else players[0].gpus
    return [
        ActorSpec(LEARNER, home, gpus=share, threads=threads),
        ActorSpec(REPLAY, home),
        *players,
    ]


def _learner_threads(demand: Demand, node: Node, all_cpus: int) -> int:
    if node.gpus:  # they only prepare its batches
        return max(1, min(2 + round(demand.encoding_cores / 4), node.cpus // 4))
    return max(1, min(int(demand.learner_share * all_cpus), node.cpus, _MOST_LEARNER_THREADS))


def _shares_inference(config: Config, gpus: int) -> bool:
    """A CPU gains nothing from merged batches, and loses by the journey."""
    return config.inference.mode == "shared" or (config.inference.mode == "auto" and gpus > 0)


def _default_actors(
    config: Config, demand: Demand, cpus: int, gpus: int, learner_threads: int
) -> int:
    """On one node, with that many GPUs for inference."""
    if not gpus and _shares_inference(config, gpus):
        return max(1, min(cpus - learner_threads, _MOST_CALLERS))  # each takes turns with a lane
    if not gpus:
        return max(1, cpus - learner_threads // 2)  # the learner leaves them its pauses
    # An actor waits for the GPU half of its time, so two share a core.
    cores = (cpus - learner_threads) / gpus
    for_search = cores * demand.search_cores / (demand.search_cores + demand.encoding_cores + 1)
    each = max(
        _LEAST_CALLERS, min(math.ceil(2 * min(for_search, demand.search_cores)), _MOST_CALLERS)
    )
    return min(each * gpus, 2 * cpus)


def _players(
    config: Config, demand: Demand, node: Node, count: int, gpus: int, with_learner: bool
) -> Iterator[ActorSpec]:
    """A node's self-play actors, and the inference actors that serve them."""
    if not count:
        return
    share, shared = 0.0, _shares_inference(config, gpus)
    if shared:
        servers = min(count, max(1, gpus))
        lanes = math.ceil(count / servers)
        if gpus:  # one lane copies while another waits for the device, and the rest encode
            lanes = min(lanes, 2 + math.ceil(demand.encoding_cores))
        for index in range(servers):
            device = _INFERENCE_GPU * bool(gpus)
            yield ActorSpec(INFERENCE, node, index, device, True, min(lanes, node.cpus))
    elif gpus:
        on_each = math.ceil((count + with_learner) / gpus)
        share = math.floor(1 / on_each / _FINEST_GPU_SHARE) * _FINEST_GPU_SHARE
    for index in range(count):
        yield ActorSpec(SELF_PLAY, node, index, share, has_net=not shared)


def _apportion(total: int, weights: Sequence[int]) -> list[int]:
    """In proportion to the weights, by Sainte-Laguë's method. The first gets at least one."""
    counts = [1] + [0] * (len(weights) - 1)
    for _ in range(total - 1):
        counts[max(range(len(weights)), key=lambda at: weights[at] / (2 * counts[at] + 1))] += 1
    return counts
