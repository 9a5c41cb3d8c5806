"""Which actors a run wants on which nodes, and how large each is."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from chancezero.actors.self_play import GROUPS
from chancezero.configs.schema import Config
from chancezero.launch.clusters.connection import Node
from chancezero.learner.algorithm import make_algorithm

LEARNER, REPLAY, INFERENCE, SELF_PLAY = "learner", "replay", "inference", "self-play"
TABLE_LEARNER = "table learner"

_MOST_DEFAULT_ACTORS = 8  # one inference actor keeps up with no more
_MOST_LEARNER_THREADS = 8
# Ray packs fractions of GPUs. Two inference actors do not fit on one, and the learner fits beside.
_INFERENCE_GPU, _LEARNER_GPU = 0.6, 0.4
_FINEST_GPU_SHARE = 1e-4


@dataclass(frozen=True)
class Post:
    """The place of one actor. A change in its threads or callers is no cause to restart it."""

    role: str
    node: Node
    index: int = 0  # among those of its role on the node
    gpus: float = 0
    threads: int = field(default=1, compare=False)  # a learner's; for inference, batches at once
    callers: int = field(default=1, compare=False)  # calls that it takes at once

    def __str__(self) -> str:
        name = f"the {self.role}" if self.role in (LEARNER, TABLE_LEARNER) else self.role
        return f"{name} on {self.node.name}"


def learners_node(nodes: Sequence[Node], present: str | None = None) -> Node:
    """The largest. From its `present` node, a learner moves only to gain a GPU."""
    return max(
        nodes,
        key=lambda node: (node.gpus > 0, node.id == present, node.gpus, node.cpus, node.has_driver),
    )


def tables_node(nodes: Sequence[Node]) -> Node:
    """A table's threads share its memory, so it trains on one node."""
    return max(nodes, key=lambda node: (node.cpus, node.has_driver))


def place(config: Config, nodes: Sequence[Node], present: str | None = None) -> list[Post]:
    """The self-play loop's posts, the learner's first. `present` is the id of its node so far."""
    if not nodes:
        return []
    home = learners_node(nodes, present)
    choice = config.resources.learner_gpu
    own_gpu = bool(home.gpus) and (choice == "own" or (choice == "auto" and home.gpus > 1))
    threads = _learner_threads(config, home, sum(node.cpus for node in nodes))
    nodes = [home, *(node for node in nodes if node != home)]
    gpus = [node.gpus - (own_gpu and node == home) for node in nodes]  # left for inference
    counts = [
        _default_actors(config, node.cpus, free, threads if node == home else 0)
        for node, free in zip(nodes, gpus, strict=True)
    ]
    if config.self_play.actors:
        counts = _apportion(config.self_play.actors, counts)

    players = [
        post
        for node, count, free in zip(nodes, counts, gpus, strict=True)
        for post in _players(config, node, count, free, node == home and not own_gpu)
    ]
    if own_gpu or not home.gpus:
        share = float(own_gpu)
    else:
        share = _LEARNER_GPU if config.inference.mode == "shared" else players[0].gpus
    return [Post(LEARNER, home, gpus=share, threads=threads), Post(REPLAY, home), *players]


def _players(
    config: Config, node: Node, count: int, gpus: int, with_learner: bool
) -> Iterator[Post]:
    """A node's self-play actors, and the inference actors that serve them."""
    if not count:
        return
    share = 0.0
    if config.inference.mode == "shared":
        servers = min(count, max(1, gpus))
        callers = GROUPS * math.ceil(count / servers)
        # On a GPU, one lane copies while the other waits for the device.
        lanes = min(node.cpus, GROUPS if gpus else callers)
        for index in range(servers):
            yield Post(INFERENCE, node, index, _INFERENCE_GPU * bool(gpus), lanes, callers)
    elif gpus:
        on_each = math.ceil((count + with_learner) / gpus)
        share = math.floor(1 / on_each / _FINEST_GPU_SHARE) * _FINEST_GPU_SHARE
    for index in range(count):
        yield Post(SELF_PLAY, node, index, share)


def _learner_threads(config: Config, node: Node, all_cpus: int) -> int:
    if make_algorithm(config.algorithm).learner_bound:
        return min(node.cpus, 2 * _MOST_LEARNER_THREADS)
    return 1 if node.gpus else max(1, min(all_cpus // 3, node.cpus, _MOST_LEARNER_THREADS))


def _default_actors(config: Config, cpus: int, gpus: int, learner_threads: int) -> int:
    """On one node, with that many GPUs for inference."""
    if make_algorithm(config.algorithm).learner_bound:
        actors = min(cpus // 8, _MOST_DEFAULT_ACTORS)
    elif gpus:
        actors = min(cpus - GROUPS * gpus - learner_threads, _MOST_DEFAULT_ACTORS * gpus)
    elif config.inference.mode == "shared":
        actors = min(cpus // 3, _MOST_DEFAULT_ACTORS)  # an actor keeps two lanes busy
    else:
        actors = cpus - learner_threads // 2
    return max(1, actors)


def _apportion(total: int, weights: Sequence[int]) -> list[int]:
    """In proportion to the weights, by Sainte-Laguë's method. The first gets at least one."""
    counts = [1] + [0] * (len(weights) - 1)
    for _ in range(total - 1):
        counts[max(range(len(weights)), key=lambda at: weights[at] / (2 * counts[at] + 1))] += 1
    return counts
