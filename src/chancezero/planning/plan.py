"""Fitting a config to the hardware: how many of each role, and whether they fit in memory."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.games.folders import has_folder
from chancezero.hardware import Node, Resources, claim_resources, free_memory, usable_memory
from chancezero.learner.algorithm import make_algorithm
from chancezero.learner.ntuple import table_sizes
from chancezero.nets.config import weight_bytes
from chancezero.ntuple.layout import WEIGHT_BYTES
from chancezero.planning.assembly import push_size
from chancezero.planning.costs import Workload, measure_workload
from chancezero.planning.placement import (
    INFERENCE,
    LEARNER,
    SELF_PLAY,
    ActorSpec,
    Demand,
    place,
    place_table,
)
from chancezero.wording import counted, spell_bytes, warn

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
class Plan(ABC):
    """A run's size at its start. The actors then follow the nodes, and the rest stays."""

    config: Config  # with the sizes that it left open filled in
    cpus: int
    gpus: int
    specs: list[ActorSpec]  # the learner first
    shared_bytes: int  # that a save takes in Ray's object store, beside the usual messages

    @abstractmethod
    def place(self, nodes: Sequence[Node], present: str | None) -> list[ActorSpec]:
        """On other nodes. `present` is the id of the learner's so far."""

    @abstractmethod
    def describe(self) -> str: ...

    def record(self) -> dict[str, Any]:
        return {"cpus": self.cpus, "gpus": self.gpus}


class TablePlan(Plan):
    def place(self, nodes: Sequence[Node], present: str | None) -> list[ActorSpec]:
        return place_table(nodes, present)

    def describe(self) -> str:
        return f"{counted(self.cpus, 'core')}, a table of {spell_bytes(self.shared_bytes)}"


@dataclass(frozen=True)
class SelfPlayPlan(Plan):
    nodes: int
    workload: Workload
    demand: Demand

    def place(self, nodes: Sequence[Node], present: str | None) -> list[ActorSpec]:
        return place(self.config, self.demand, nodes, present)

    def describe(self) -> str:
        hardware = counted(self.gpus, "GPU") if self.gpus else "no GPU"
        actors = counted(len(self.of(SELF_PLAY)), "self-play actor")
        nodes = f"{self.nodes} nodes, " * (self.nodes > 1)
        return f"{nodes}{counted(self.cpus, 'core')}, {hardware}, {actors}"

    def record(self) -> dict[str, Any]:
        config, actors = self.config, Counter(spec.role for spec in self.specs)
        sizes = {"games": config.self_play.games, "batch": config.learner.batch}
        return super().record() | {"actors": dict(actors), **sizes, **asdict(config.replay)}

    def of(self, role: str) -> list[ActorSpec]:
        return [spec for spec in self.specs if spec.role == role]


def this_machine(resources: Resources, memory: int | None = None) -> Node:
    memory = memory or usable_memory()
    return Node("", "this machine", "", resources.cpus, resources.gpus, memory, True)


def local_plan(config: Config) -> Plan:
    cpus, gpus = config.resources.cpus, config.resources.gpus
    if make_algorithm(config).standalone:
        return plan_table(config, [this_machine(claim_resources(cpus, 0, warn), free_memory())])
    return plan_self_play(config, [this_machine(claim_resources(cpus, gpus, warn))])


def make_plan(config: Config, nodes: Sequence[Node]) -> Plan:
    standalone = make_algorithm(config).standalone
    return (plan_table if standalone else plan_self_play)(config, nodes)


def plan_table(config: Config, nodes: Sequence[Node]) -> Plan:
    if config.resources.gpus:
        raise UsageError("an n-tuple table trains on the CPU alone. Leave out resources.gpus.")
    (spec,), sizes = place_table(nodes), table_sizes(config.game, config.ntuple)
    table = WEIGHT_BYTES * sizes["weights"]
    needed = WEIGHT_BYTES * sum(sizes.values()) + table * bool(config.eval.games) + _RAY_BYTES
    if needed > spec.node.memory:
        savings = ["fewer or shorter ntuple.patterns"]
        savings += ["fewer ntuple.stages"] * bool(config.ntuple.stages)
        savings += ["ntuple.coherence=false"] * config.ntuple.coherence
        savings += ["eval.games=0"] * bool(config.eval.games)
        raise UsageError(
            f"the table has {spell_bytes(table)} of weights. Training it takes "
            f"{spell_bytes(needed)} of memory, and {spell_bytes(spec.node.memory)} is free. "
            f"Use {', or '.join(savings)}."
        )
    return TablePlan(config, spec.threads, 0, [spec], table)


def plan_self_play(config: Config, nodes: Sequence[Node]) -> SelfPlayPlan:
    work = measure_workload(config)
    specs = place(config, demand := _demand(config, work), nodes)
    cpus, gpus = sum(node.cpus for node in nodes), sum(node.gpus for node in nodes)
    roles, replay = Counter(spec.role for spec in specs), config.replay
    # More GPUs feed the learner faster, and a larger batch lets it take more of that.
    batch = _GPU_BATCH * _power_of_two(gpus**0.5) if gpus else _BATCH_PER_THREAD * specs[0].threads
    batch = config.learner.batch or batch
    games = _power_of_two(
        (_SHARED_LEAVES if roles[INFERENCE] else _LOCAL_LEAVES) / work.leaves_per_game
    )
    games = config.self_play.games or min(max(_FEWEST_GAMES, games), _MOST_GAMES)
    if (ratio := replay.samples_per_insert) and gpus and replay.ratio_gpus:
        ratio /= max(1, roles[INFERENCE] / replay.ratio_gpus)
    share = replay.share or (min(1.0, _INSERTS_PER_SAMPLE * ratio) if ratio else 1.0)
    config = replace(
        config,
        self_play=replace(config.self_play, games=games),
        learner=replace(config.learner, batch=batch),
        replay=replace(replay, samples_per_insert=ratio, share=share),
    )
    # Replay holds a push of every actor, so that a batch draws on all of their games.
    pushes = roles[SELF_PLAY] * max(push_size(config), share * games * config.self_play.chunk)
    batches = make_algorithm(config).replay_batches
    config.replay.capacity = capacity = replay.capacity or max(batches * batch, math.ceil(pushes))
    for node in nodes:
        _check_memory(config, work, node, [spec for spec in specs if spec.node == node])
    weights = _STORED_COPIES * weight_bytes(engine_game(config.variant), config.net)
    shared = (capacity + 2 * config.learner.request_size) * work.row_bytes + weights
    return SelfPlayPlan(config, cpus, gpus, specs, shared, len(nodes), work, demand)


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


def _check_memory(config: Config, workload: Workload, node: Node, specs: list[ActorSpec]) -> None:
    roles, row = Counter(spec.role for spec in specs), workload.row_bytes
    game = engine_game(config.variant)
    simulations = max(*config.search.sims, config.search.cheap_sims)
    # A tree's node holds about twice what a position does.
    slot = 2 * (simulations + config.self_play.chunk) * workload.position_bytes
    runtime = sum(
        _CUDA_BYTES if spec.gpus else 0 if config.net.native else _TORCH_BYTES
        for spec in specs
        if spec.has_net
    )
    quantiles = config.net.quantile_outputs
    pairs = 32 * config.algorithm.quantile_share * quantiles**2  # in the quantile loss
    units = sum(config.net.widths) * (game.side**2 if config.net.of_states else 1)
    copies = _LEARNER_COPIES * roles[LEARNER]
    copies += _INFERENCE_COPIES * sum(spec.threads for spec in specs if spec.has_net)
    needs = {
        # A checkpoint copies the buffer twice on its way to the disk.
        "replay.capacity": roles[LEARNER] * 3 * row * (config.replay.capacity or 0),
        "self_play.games, self_play.actors or search.sims": runtime
        + roles[SELF_PLAY] * (_ACTOR_BYTES + slot * (config.self_play.games or 0)),
        "learner.batch or learner.steps_per_publish": roles[LEARNER]
        * (config.learner.batch or 0)
        * (3 * row * config.learner.steps_per_publish + 8 * units + pairs),
        "net.widths": copies * weight_bytes(game, config.net),
    }
    if sum(needs.values()) > node.memory:
        raise UsageError(
            f"this run needs about {sum(needs.values()) / 1e9:,.1f} GB of memory on {node.name}, "
            f"which has {node.memory / 1e9:,.1f} GB. Lower {max(needs, key=needs.__getitem__)}."
        )
