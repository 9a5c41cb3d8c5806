"""How many of a sweep's runs train at once, and the share of the hardware that each gets."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from chancezero.configs.schema import Config, ResourcesConfig
from chancezero.errors import UsageError
from chancezero.evaluation.sweeps.trainings import Training
from chancezero.hardware import Node, Resources
from chancezero.launch.clusters.connection import total_of
from chancezero.launch.clusters.status import spell_resources
from chancezero.launch.hosting.survey import usable_nodes
from chancezero.launch.shares import Part, Share
from chancezero.learner.algorithm import make_algorithm
from chancezero.planning.plan import make_plan
from chancezero.wording import counted

_FEWEST_CORES = 4  # of a share that nobody asked for: with fewer, a run's roles wait for a core
_RUNTIME_BYTES = 1 << 30  # a net's driver, Ray and PyTorch, which its plan leaves out


@dataclass(frozen=True)
class Allocation:
    at_once: int
    default: Resources  # for whatever a run's config leaves open

    def size(self, training: Training) -> Resources:
        asked = training.begun_with or training.resources
        gpus = self.default.gpus if _takes_default_gpus(training) else 0
        return Resources(asked.cpus or self.default.cpus, asked.gpus or gpus)

    def config(self, training: Training) -> Config:
        size, config = self.size(training), training.config
        return replace(config, resources=replace(config.resources, cpus=size.cpus, gpus=size.gpus))


def allocate(
    unfinished: Sequence[Training],
    everyone: Sequence[Training],
    nodes: Sequence[Node],
    runs: int | None,
    *,
    remote: bool,
) -> Allocation:
    """`runs` at once, or else as many as have room. Once a run has begun, the others get a share
    of its size, since equal time is to mean the same for all."""
    kinds = list({(each.request.name, each.begun_with): each for each in unfinished}.values())
    defaults = _defaults(nodes, kinds, [each for each in everyone if each.begun_with])
    asked = [each.resources.cpus or _FEWEST_CORES for each in kinds]
    settled = len({each.cpus for each in defaults}) == 1
    smallest = min(Allocation(1, defaults[0]).size(each).cpus for each in kinds)
    cores = sum(node.cpus for node in nodes)
    most = max(1, min(len(unfinished), cores // (smallest if settled else min(asked))))

    def rounds(at_once: int) -> float:
        return math.ceil(len(unfinished) / at_once) if at_once else math.inf

    for at_once in [runs] if runs else range(most, 0, -1):
        if not runs and not settled and rounds(at_once - 1) == rounds(at_once):
            continue  # fewer at once, on larger shares, end as soon
        for allocation in (Allocation(at_once, default) for default in defaults):
            shares = {
                size: _shares(size, nodes, at_once) for size in set(map(allocation.size, kinds))
            }
            if all(shares.values()):
                try:
                    # One run on this machine is checked as `train` checks it.
                    for each in kinds if remote or at_once > 1 else ():
                        own = shares[allocation.size(each)]
                        _check_memory(allocation.config(each), own, nodes)
                    return allocation
                except UsageError as error:
                    if runs or at_once == 1:
                        shared = f"with resources.runs={runs}, " * (at_once > 1)
                        raise UsageError(f"{shared}{error}") from None
                    break
    raise _no_room(Allocation(runs or 1, defaults[-1]), kinds, nodes)


def find_share(size: Resources, nodes: Sequence[Node], taken: Sequence[Share]) -> Share | None:
    """Part of one node if any is large enough, or else nodes that no other run is on."""
    if large := [node for node in nodes if node.cpus >= size.cpus and node.gpus >= size.gpus]:
        free = {node.id: _free(node, taken) for node in large}
        roomy = [
            key
            for key, part in free.items()
            if len(part.cores) >= size.cpus and len(part.gpus) >= size.gpus
        ]
        if not roomy:
            return None
        key = max(roomy, key=lambda key: len(free[key].cores))  # which spreads the memory, too
        return {key: Part(free[key].cores[: size.cpus], free[key].gpus[: size.gpus])}
    unused = [node for node in nodes if not any(node.id in share for share in taken)]
    parts = usable_nodes(unused, ResourcesConfig(size.cpus, size.gpus))
    if total_of(parts) != size:
        return None
    return {node.id: Part([*range(node.cpus)], [*range(node.gpus)]) for node in parts}


def _free(node: Node, taken: Sequence[Share]) -> Part:
    parts = [share[node.id] for share in taken if node.id in share]
    return Part(
        sorted(set(range(node.cpus)).difference(*(part.cores for part in parts))),
        sorted(set(range(node.gpus)).difference(*(part.gpus for part in parts))),
    )


def _shares(size: Resources, nodes: Sequence[Node], count: int) -> list[Share]:
    """That many, or none."""
    shares: list[Share] = []
    while len(shares) < count and (share := find_share(size, nodes, shares)):
        shares.append(share)
    return shares if len(shares) == count else []


def _takes_default_gpus(training: Training) -> bool:
    asked = training.begun_with or training.resources
    return asked.gpus is None and not make_algorithm(training.config).standalone


def _defaults(
    nodes: Sequence[Node], kinds: Sequence[Training], begun: Sequence[Training]
) -> list[Resources]:
    """What a default share could be, the largest first: some whole nodes, or a fraction of one."""
    sizes = {total_of(first) for first in accumulate([node] for node in nodes)}
    sizes |= {
        Resources(node.cpus // parts, node.gpus // parts)
        for node in nodes
        for parts in range(1, node.cpus + 1)
    }
    if not any(map(_takes_default_gpus, kinds)):
        sizes = {replace(size, gpus=0) for size in sizes}
    elif total_of(nodes).gpus:
        sizes = {size for size in sizes if size.gpus}
    for each in begun:
        assert each.begun_with is not None
        if each.resources.cpus is None:
            sizes = {replace(size, cpus=each.begun_with.cpus) for size in sizes}
        if each.resources.gpus is None and not make_algorithm(each.config).standalone:
            sizes = {replace(size, gpus=each.begun_with.gpus) for size in sizes}
    if all(each.begun_with or each.resources.cpus for each in kinds):
        sizes = {replace(size, cpus=1) for size in sizes}  # which no run takes
    return sorted(sizes, key=lambda size: (size.gpus, size.cpus), reverse=True)


def _check_memory(config: Config, shares: Sequence[Share], nodes: Sequence[Node]) -> None:
    """The runs on a node split its memory evenly."""
    runs_on = Counter(key for share in shares for key in share)
    by_id = {node.id: node for node in nodes}
    table = make_algorithm(config).standalone
    for share in {tuple(share): share for share in shares}.values():
        parts = []
        for key, part in share.items():
            memory = by_id[key].memory // runs_on[key]
            if runs_on[key] > 1 and not table:
                memory = max(1, memory - _RUNTIME_BYTES)
            node = replace(by_id[key], cpus=len(part.cores), gpus=len(part.gpus), memory=memory)
            parts.append(node)
        make_plan(config, parts)


def _no_room(
    allocation: Allocation, kinds: Sequence[Training], nodes: Sequence[Node]
) -> UsageError:
    count = allocation.at_once
    size = next(size for size in map(allocation.size, kinds) if not _shares(size, nodes, count))
    fix = "Lower resources.runs." if _shares(size, nodes, 1) else "Lower train.resources.*."
    if not _shares(size, nodes, 1) and not any(
        (each.resources.cpus or 0) == size.cpus or (each.resources.gpus or -1) == size.gpus
        for each in kinds
    ):
        fix = (
            "The sweep's stored runs had that much, and the others must have the same. Go on "
            "where there is room, or choose another --run folder."
        )
    return UsageError(
        f"there is no room for {counted(count, 'training run')} of {spell_resources(size)} in "
        f"{spell_resources(total_of(nodes))}. {fix}"
    )
