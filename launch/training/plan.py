"""Fitting a config to the hardware: how many of each role, and whether they fit in memory."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chancezero import _engine
from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.hardware import Resources, free_memory, usable_memory
from chancezero.launch.clusters.connection import Node
from chancezero.launch.hosting.placement import INFERENCE, LEARNER, SELF_PLAY, Post, place
from chancezero.learner.algorithm import make_algorithm
from chancezero.learner.ntuple import table_sizes
from chancezero.ntuple.layout import WEIGHT_BYTES
from chancezero.wording import counted, spell_bytes

_BATCH_PER_THREAD = 1024
_GPU_BATCH = 4096  # a smaller step takes a GPU just as long
_BATCHES_IN_REPLAY = 64
_INSERTS_PER_SAMPLE = 2  # of any more, most would leave replay unseen
_ACTOR_BYTES = 70 << 20
_RAY_BYTES = 600 << 20  # with the driver, W&B and one actor
_TORCH_BYTES = 250 << 20
_CUDA_BYTES = 1 << 30


@dataclass(frozen=True)
class Plan:
    """A run's size at its start. The actors then follow the nodes, and the rest stays."""

    cpus: int
    gpus: int
    self_play_actors: int
    inference_lanes: int  # batches that run at once, in each inference role
    learner_threads: int
    batch: int
    capacity: int  # of replay
    share: float = 1.0  # of the positions, that replay gets
    nodes: int = 1

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"

    def describe(self) -> str:
        hardware = counted(self.gpus, "GPU") if self.gpus else "no GPU"
        actors = counted(self.self_play_actors, "self-play actor")
        nodes = f"{self.nodes} nodes, " * (self.nodes > 1)
        return f"{nodes}{counted(self.cpus, 'core')}, {hardware}, {actors}"

    def applied_to(self, config: Config) -> Config:
        return replace(
            config,
            learner=replace(config.learner, batch=self.batch),
            replay=replace(config.replay, capacity=self.capacity, share=self.share),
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
    if config.algorithm.name == "ntuple":
        raise UsageError(
            "an n-tuple table has no self-play loop, net or learner to measure. "
            "Name a config that trains a net; `train` shows a table's speed."
        )
    learner, *posts = place(config, nodes)
    batch = config.learner.batch
    batch = batch or (_GPU_BATCH if learner.gpus else _BATCH_PER_THREAD * learner.threads)
    ratio = config.replay.samples_per_insert
    plan = Plan(
        cpus=sum(node.cpus for node in nodes),
        gpus=sum(node.gpus for node in nodes),
        self_play_actors=sum(post.role == SELF_PLAY for post in posts),
        inference_lanes=next((post.threads for post in posts if post.role == INFERENCE), 1),
        learner_threads=learner.threads,
        batch=batch,
        capacity=config.replay.capacity or _BATCHES_IN_REPLAY * batch,
        share=config.replay.share or (min(1.0, _INSERTS_PER_SAMPLE * ratio) if ratio else 1.0),
        nodes=len(nodes),
    )
    for node in nodes:
        _check_memory(config, plan, node, [post for post in (learner, *posts) if post.node == node])
    return plan


def _check_memory(config: Config, plan: Plan, node: Node, posts: list[Post]) -> None:
    roles = Counter(post.role for post in posts)
    game = engine_game(config.variant)
    runner = game.runner(_engine.SearchOptions(), seed=0, slots=1, chunk=1)
    runner.run(game.score_model(), 2)
    trajectory = runner.take_trajectories()
    columns = make_algorithm(config.algorithm).rows(trajectory).values()
    row = sum(column.itemsize * math.prod(column.shape[1:]) for column in columns)
    tree_node = 2 * trajectory.itemsize  # a tree's node holds about twice what a position does
    simulations = max(*config.search.sims, config.search.cheap_sims)
    slot = simulations * tree_node + 2 * config.self_play.chunk * trajectory.itemsize
    actor = _ACTOR_BYTES
    if config.inference.mode == "local":
        actor += _CUDA_BYTES if node.gpus else 0 if config.net.native else _TORCH_BYTES
    pairs = 32 * config.algorithm.quantile_share * config.net.quantiles**2  # in the quantile loss
    units = sum(config.net.widths) * (game.side**2 if config.net.of_states else 1)
    needs = {
        # A checkpoint copies the buffer twice on its way to the disk.
        "replay.capacity": roles[LEARNER] * 3 * row * plan.capacity,
        "self_play.games, self_play.actors or search.sims": roles[SELF_PLAY]
        * (actor + slot * config.self_play.games),
        "learner.batch or learner.steps_per_publish": roles[LEARNER]
        * plan.batch
        * (3 * row * config.learner.steps_per_publish + 8 * units + pairs),
    }
    if sum(needs.values()) > node.memory:
        raise UsageError(
            f"this run needs about {sum(needs.values()) / 1e9:,.1f} GB of memory on {node.name}, "
            f"which has {node.memory / 1e9:,.1f} GB. Lower {max(needs, key=needs.__getitem__)}."
        )
