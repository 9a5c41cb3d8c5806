"""Fitting a config to the hardware: how many of each role, and whether they fit in memory."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.games.folders import has_folder
from chancezero.hardware import Resources, free_memory, usable_memory
from chancezero.launch.clusters.connection import Node
from chancezero.launch.hosting.assembly import push_size
from chancezero.launch.hosting.placement import (
    INFERENCE,
    LEARNER,
    SELF_PLAY,
    ActorSpec,
    Demand,
    place,
)
from chancezero.launch.training.costs import Workload, measure_workload
from chancezero.learner.algorithm import make_algorithm
from chancezero.learner.ntuple import table_sizes
from chancezero.nets.config import weight_bytes
from chancezero.ntuple.layout import WEIGHT_BYTES
from chancezero.wording import counted, spell_bytes

_BATCH_PER_THREAD = 1024
_GPU_BATCH = 4096  # a smaller step takes a GPU just as long
_INSERTS_PER_SAMPLE = 2  # of any more, most would leave replay unseen
# With fewer leaves, a call's own cost begins to count: to the actor's net, and to a shared one.
_LOCAL_LEAVES, _SHARED_LEAVES = 2048, 6144
# Of an actor. Fewer would make a batch's samples too much alike, and more would each move slowly.
_FEWEST_GAMES, _MOST_GAMES = 128, 4096
_SAMPLE_PASSES = 5  # a sample costs a learner about as much as this many moves cost inference
_GPU_MOVES_PER_SECOND = 20e6  # that the host is sized to feed
_ACTOR_BYTES = 70 << 20
_RAY_BYTES = 600 << 20  # with the driver, W&B and one actor
_TORCH_BYTES = 250 << 20
_CUDA_BYTES = 1 << 30
# Of the weights: the net, its gradient and its optimizer, and their copies on the way to the disk.
_LEARNER_COPIES, _INFERENCE_COPIES = 20, 3
_STORED_COPIES = 9  # of those, in the object store: two snapshots and three sets of weights


@dataclass(frozen=True)
class Plan:
    """A run's size at its start. The actors then follow the nodes, and the rest stays."""

    cpus: int
    gpus: int
    nodes: int
    demand: Demand
    self_play_actors: int
    inference_lanes: int  # batches that run at once, in each inference role
    learner_threads: int
    games: int  # in flight in each self-play actor
    batch: int
    capacity: int  # of replay
    share: float  # of the positions, that replay gets
    samples_per_insert: float | None
    shared_bytes: int = 0  # that a save takes in Ray's object store, beside the usual messages

    def describe(self) -> str:
        hardware = counted(self.gpus, "GPU") if self.gpus else "no GPU"
        actors = counted(self.self_play_actors, "self-play actor")
        nodes = f"{self.nodes} nodes, " * (self.nodes > 1)
        return f"{nodes}{counted(self.cpus, 'core')}, {hardware}, {actors}"

    def applied_to(self, config: Config) -> Config:
        replay = replace(config.replay, samples_per_insert=self.samples_per_insert)
        return replace(
            config,
            self_play=replace(config.self_play, games=self.games),
            learner=replace(config.learner, batch=self.batch),
            replay=replace(replay, capacity=self.capacity, share=self.share),
        )


@dataclass(frozen=True)
class TablePlan:
    """N-tuple learning takes a thread on each core."""

    cpus: int
    table_bytes: int  # of the weights alone
    gpus: int = 0

    def describe(self) -> str:
        size = spell_bytes(self.table_bytes)
        return f"{counted(self.cpus, 'core')}, a table of {size}"


def make_table_plan(config: Config, cpus: int, memory: int | None = None) -> TablePlan:
    """`memory` is that of the node, if it is not this machine."""
    if config.resources.gpus:
        raise UsageError("an n-tuple table trains on the CPU alone. Leave out resources.gpus.")
    sizes = table_sizes(config.game, config.ntuple)
    plan = TablePlan(cpus, WEIGHT_BYTES * sizes["weights"])
    needed = WEIGHT_BYTES * sum(sizes.values()) + plan.table_bytes * bool(config.eval.games)
    if needed + _RAY_BYTES > (free := memory or free_memory()):
        savings = ["fewer or shorter ntuple.patterns"]
        savings += ["fewer ntuple.stages"] * bool(config.ntuple.stages)
        savings += ["ntuple.coherence=false"] * config.ntuple.coherence
        savings += ["eval.games=0"] * bool(config.eval.games)
        raise UsageError(
            f"the table has {spell_bytes(plan.table_bytes)} of weights. Training it takes "
            f"{spell_bytes(needed + _RAY_BYTES)} of memory, and {spell_bytes(free)} is free. "
            f"Use {', or '.join(savings)}."
        )
    return plan


def make_plan(config: Config, resources: Resources) -> Plan:
    """For this machine alone."""
    here = Node("", "this machine", "", resources.cpus, resources.gpus, usable_memory(), True)
    return make_cluster_plan(config, [here])


def make_cluster_plan(config: Config, nodes: Sequence[Node]) -> Plan:
    if make_algorithm(config.algorithm).standalone:
        raise UsageError(
            "an n-tuple table has no self-play loop, net or learner to measure. "
            "Name a config that trains a net; `train` shows a table's speed."
        )
    workload = measure_workload(config)
    demand = _demand(config, workload)
    learner, *specs = place(config, demand, nodes)
    gpus, actors = sum(node.gpus for node in nodes), sum(s.role == SELF_PLAY for s in specs)
    # More GPUs feed the learner faster, and a larger batch lets it take more of that.
    batch = _GPU_BATCH * _power_of_two(gpus**0.5) if gpus else _BATCH_PER_THREAD * learner.threads
    leaves = _SHARED_LEAVES if any(spec.role == INFERENCE for spec in specs) else _LOCAL_LEAVES
    games = min(max(_FEWEST_GAMES, _power_of_two(leaves / workload.leaves_per_game)), _MOST_GAMES)
    ratio, servers = config.replay.samples_per_insert, sum(s.role == INFERENCE for s in specs)
    if ratio and gpus and config.replay.ratio_gpus:
        ratio /= max(1, servers / config.replay.ratio_gpus)
    plan = Plan(
        cpus=sum(node.cpus for node in nodes),
        gpus=gpus,
        nodes=len(nodes),
        demand=demand,
        self_play_actors=actors,
        inference_lanes=next((spec.threads for spec in specs if spec.role == INFERENCE), 1),
        learner_threads=learner.threads,
        games=config.self_play.games or games,
        batch=config.learner.batch or batch,
        capacity=1,
        share=config.replay.share or (min(1.0, _INSERTS_PER_SAMPLE * ratio) if ratio else 1.0),
        samples_per_insert=ratio,
    )
    # Replay holds a push of every actor, so that a batch draws on all of their games.
    push = max(push_size(plan.applied_to(config)), plan.share * plan.games * config.self_play.chunk)
    batches = make_algorithm(config.algorithm).replay_batches
    capacity = max(batches * plan.batch, math.ceil(actors * push))
    capacity = config.replay.capacity or capacity
    rows = capacity + 2 * plan.batch * config.learner.steps_per_publish
    weights = _STORED_COPIES * weight_bytes(engine_game(config.variant), config.net)
    plan = replace(plan, capacity=capacity, shared_bytes=rows * workload.row_bytes + weights)
    for node in nodes:
        here = [spec for spec in (learner, *specs) if spec.node == node]
        _check_memory(plan.applied_to(config), plan, workload, node, here)
    return plan


def _demand(config: Config, workload: Workload) -> Demand:
    samples = (config.replay.samples_per_insert or 1) * (1 + config.learner.repeats)
    learning, moves = _SAMPLE_PASSES * samples, workload.moves_per_position
    positions_per_second = _GPU_MOVES_PER_SECOND / moves
    on_host = not has_folder(config.game)
    return Demand(
        learner_share=learning / (learning + moves),
        search_cores=positions_per_second * workload.search_seconds,
        encoding_cores=positions_per_second * workload.encode_seconds * on_host,
    )


def _power_of_two(number: float) -> int:
    """The nearest."""
    return 1 << round(math.log2(number))


def _check_memory(
    config: Config, plan: Plan, workload: Workload, node: Node, specs: list[ActorSpec]
) -> None:
    roles, game, row = (
        Counter(s.role for s in specs),
        engine_game(config.variant),
        workload.row_bytes,
    )
    simulations = max(*config.search.sims, config.search.cheap_sims)
    # A tree's node holds about twice what a position does.
    slot = 2 * (simulations + config.self_play.chunk) * workload.position_bytes
    runtime = sum(
        _CUDA_BYTES if spec.gpus else 0 if config.net.native else _TORCH_BYTES
        for spec in specs
        if spec.has_net
    )
    pairs = 32 * config.algorithm.quantile_share * config.net.quantiles**2  # in the quantile loss
    units = sum(config.net.widths) * (game.side**2 if config.net.of_states else 1)
    copies = _LEARNER_COPIES * roles[LEARNER]
    copies += _INFERENCE_COPIES * sum(spec.threads for spec in specs if spec.has_net)
    needs = {
        # A checkpoint copies the buffer twice on its way to the disk.
        "replay.capacity": roles[LEARNER] * 3 * row * plan.capacity,
        "self_play.games, self_play.actors or search.sims": runtime
        + roles[SELF_PLAY] * (_ACTOR_BYTES + slot * plan.games),
        "learner.batch or learner.steps_per_publish": roles[LEARNER]
        * plan.batch
        * (3 * row * config.learner.steps_per_publish + 8 * units + pairs),
        "net.widths": copies * weight_bytes(game, config.net),
    }
    if sum(needs.values()) > node.memory:
        raise UsageError(
            f"this run needs about {sum(needs.values()) / 1e9:,.1f} GB of memory on {node.name}, "
            f"which has {node.memory / 1e9:,.1f} GB. Lower {max(needs, key=needs.__getitem__)}."
        )
