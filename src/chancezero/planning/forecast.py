"""`train --dry-run`: a run's plan, how fast it should go, and what would idle."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.hardware import Node, claim_resources, usable_cpus, usable_gpus, usable_memory
from chancezero.learner.algorithm import make_algorithm
from chancezero.planning.costs import time_learner, time_net
from chancezero.planning.placement import (
    INFERENCE,
    REPLAY,
    SELF_PLAY,
    ActorSpec,
    node_lines,
)
from chancezero.planning.plan import Plan, SelfPlayPlan, plan_self_play, plan_table, this_machine
from chancezero.wording import counted, warn

_SECONDS = 0.5  # of each measurement
_GPUS_IN_A_NODE = 8
_MOST_NODES = _MOST_CORES = 1024
_BYTES_PER_CORE = 4 << 30  # of a node that exists only on paper
_CORE_BATCH = 1024  # a larger one is no faster on a core
_CORES_PER_GPU = 100  # a GPU's speed where there is none to measure; see docs/results.md
_REPLAY_BYTES_PER_SECOND = 500e6  # in and out together, through Ray
_IDLE = 0.5  # a role that is less busy than this is named
_MORE_NODES = "More nodes would raise it, or a smaller net."
_MORE_CORES = "More cores for each GPU would raise it, and a wider net would cost nothing."
_LESS_TRAFFIC = "A lower replay.share or replay.samples_per_insert would raise it."


@dataclass(frozen=True)
class _Limit:
    """Some hardware, and the positions a second that it allows."""

    name: str
    positions: float
    remedy: str  # should it be the lowest


def describe_plan(config: Config, nodes: Sequence[Node]) -> str:
    if make_algorithm(config).standalone:
        table = plan_table(config, nodes)
        others = f"\nIdle: {counted(len(nodes) - 1, 'node')}, since a table lives on one."
        return f"{config.game}: {table.describe()}.{others * (len(nodes) > 1)}"

    plan = plan_self_play(config, nodes)
    config, specs = plan.config, plan.specs
    measured_gpu = bool(plan.gpus and usable_gpus(warn))
    limits = _limits(plan, measured_gpu)
    lowest = min(limits, key=lambda limit: limit.positions)
    method = "measured on this machine"
    if plan.gpus and not measured_gpu:
        method += f", with a GPU taken to do the work of {_CORES_PER_GPU} cores"
    threads, samples = counted(specs[0].threads, "thread"), config.replay.samples_per_insert
    ratio = f", {samples:.2g} samples an insert" if samples else ""
    lines = [
        f"{config.game}: {plan.describe()}.",
        *(f"  {line}" for line in node_lines(specs, specs)),
        *([f"  GPUs with work: {_gpus_at_work(specs)} of {plan.gpus}"] if plan.gpus else []),
        f"  each self-play actor: {config.self_play.games:,} games in flight",
        *(f"  each inference actor: {counted(s.threads, 'lane')}" for s in plan.of(INFERENCE)[:1]),
        f"  the learner: batches of {config.learner.batch:,}, {threads}",
        f"  replay: {config.replay.capacity:,} positions{ratio}",
        "",
        f"The most moves a second that each part allows, {method}:",
        *(
            f"  {limit.name:<32}{float(f'{limit.positions:.2g}'):>14,.0f}"
            f"{lowest.positions / limit.positions:>7.0%} busy"
            for limit in limits
        ),
        "",
        f"Expected bottleneck: {lowest.name}. {lowest.remedy}".rstrip(),
        *(f"Idle: {line}" for line in _idle(plan, nodes, limits, lowest)),
    ]
    return "\n".join(lines)


def nodes_on_paper(config: Config, count: int | None) -> list[Node]:
    """This machine, or equal nodes on paper if `resources` or their count ask for more."""
    cpus, gpus = config.resources.cpus, config.resources.gpus
    if count is None and (cpus or 0) <= usable_cpus() and (not gpus or gpus <= usable_gpus(warn)):
        return [this_machine(claim_resources(cpus, gpus, warn))]
    if count is None:
        count = max(1, math.ceil((gpus or 0) / _GPUS_IN_A_NODE))
    if not 1 <= count <= _MOST_NODES:
        raise UsageError(f"a plan has 1 to {_MOST_NODES:,} nodes, not {count:,}. Change --nodes.")
    cpus = cpus or count * usable_cpus()
    gpus = count * usable_gpus(warn) if gpus is None else gpus
    if cpus > _MOST_CORES * count or gpus > _MOST_CORES * count:
        raise UsageError(f"a node has at most {_MOST_CORES:,} cores or GPUs. Add --nodes.")
    if cpus < count:
        raise UsageError(f"{counted(count, 'node')} need a core each. Raise resources.cpus.")
    shares = [(len(range(at, cpus, count)), len(range(at, gpus, count))) for at in range(count)]
    memory = max(usable_memory(), math.ceil(cpus / count) * _BYTES_PER_CORE)
    return [Node(str(at), f"node {at + 1}", "", *shares[at], memory, not at) for at in range(count)]


def _limits(plan: SelfPlayPlan, gpu: bool) -> list[_Limit]:
    """Each assumes that threads scale perfectly, and that the network is no limit."""
    config, specs, learner, work = plan.config, plan.specs, plan.specs[0], plan.workload
    on_gpu, ratio = gpu and bool(learner.gpus), config.replay.samples_per_insert or 0
    timed, gpu_on_paper = config, bool(learner.gpus) and not gpu
    if gpu_on_paper:  # a core would take a minute over the GPU's request
        small = replace(config.learner, batch=_CORE_BATCH, steps_per_publish=1)
        timed = replace(config, learner=small)
    samples, weights = time_learner(timed, on_gpu, learner.threads if on_gpu else 1, _SECONDS)
    # In seconds a position:
    learning = ratio / samples / (_CORES_PER_GPU if gpu_on_paper else 1)
    core_net = work.moves_per_position / time_net(config, False, weights, _SECONDS)
    gpu_net = core_net / _CORES_PER_GPU
    if gpu:
        gpu_net = work.moves_per_position / time_net(config, True, weights, _SECONDS)
    host = work.search_seconds + work.encode_seconds * bool(plan.demand.encoding_cores)

    gpu_nodes = {spec.node for spec in specs if spec.gpus and spec.has_net}
    cpu_nodes = {spec.node for spec in specs if spec.role == SELF_PLAY} - gpu_nodes
    cores, hosts = (sum(_cores_at_work(n, specs) for n in each) for each in (cpu_nodes, gpu_nodes))
    on_cpus = cores / (work.search_seconds + core_net + learning * (not learner.gpus))
    limits = [_Limit(f"all roles, on {counted(cores, 'core')}", on_cpus, _MORE_NODES)]
    if gpu_nodes:
        cards = _gpus_at_work(specs) - (learner.gpus == 1)
        on_gpus = cards / (gpu_net + learning * (0 < learner.gpus < 1))
        limits = [
            _Limit(f"inference, on {counted(cards, 'GPU')}", on_cpus + on_gpus, _MORE_NODES),
            _Limit(f"self-play, on {counted(hosts, 'core')}", on_cpus + hosts / host, _MORE_CORES),
        ]
    if ratio:
        allowed = (1 if learner.gpus else learner.threads) / learning
        lifting = max(0.001, ratio * allowed / min(limit.positions for limit in limits))
        has_policy = not config.net.quantile_outputs
        search = ", or more search.full_share would use the rest" * has_policy
        remedy = f"{lifting:.2g} samples an insert would lift it{search}."
        limits.append(_Limit("the learner", allowed, remedy if lifting < _IDLE * ratio else ""))
    traffic = work.row_bytes * ((config.replay.share or 1) + ratio)
    return [*limits, _Limit(REPLAY, _REPLAY_BYTES_PER_SECOND / traffic, _LESS_TRAFFIC)]


def _idle(plan: Plan, nodes: Sequence[Node], limits: list[_Limit], lowest: _Limit) -> list[str]:
    config, specs = plan.config, plan.specs
    lines = []
    given = config.self_play.actors and f"self_play.actors is {config.self_play.actors}"
    if gpus := sum(node.gpus for node in nodes) - _gpus_at_work(specs):
        lines.append(f"{counted(gpus, 'GPU')}, since {given or 'too few cores feed them'}.")
    if cores := sum(node.cpus - _cores_at_work(node, specs) for node in nodes):
        lines.append(f"{counted(cores, 'core')}, since {given or 'fewer keep inference busy'}.")
    for limit in limits:
        if limit.name != REPLAY and (busy := lowest.positions / limit.positions) < _IDLE:
            lines.append(f"{limit.name}, {1 - busy:.0%} of the time, waiting for {lowest.name}.")
    return lines or ["nothing."]


def _gpus_at_work(specs: Sequence[ActorSpec]) -> int:
    """Ray packs the fractions of a node's actors onto as few as hold them."""
    shares: Counter[tuple[Node, float]] = Counter()
    for spec in specs:
        if spec.gpus and (spec.has_net or spec.gpus == 1):
            shares[spec.node, spec.gpus] += 1
    return sum(math.ceil(count / int(1 / share)) for (_, share), count in shares.items())


def _cores_at_work(node: Node, specs: Sequence[ActorSpec]) -> int:
    return min(node.cpus, sum(spec.threads for spec in specs if spec.node == node))
