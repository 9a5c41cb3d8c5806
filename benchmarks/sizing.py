"""A model, not a measurement, of training on clusters larger than this machine.

    .venv/bin/python benchmarks/sizing.py costs.json [--device-leaves L] [--device-samples S]

It places the roles as a run would, gives each the cost that role_costs.py measured, and takes the
lowest of their limits. For a GPU it measures the host's work here, and ASSUMES the device's speed.

Cores are as fast as the measured ones, threads scale perfectly, and no one waits but for the
limiting role. The network is left out, and so is the driver, whose work grows with the actors and
not with the positions. So each figure is an upper bound.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpu_host_costs import HostCosts, measure_host

from chancezero.configs.loading import load_config
from chancezero.configs.schema import Config
from chancezero.launch.clusters.connection import Node
from chancezero.launch.hosting.placement import INFERENCE, SELF_PLAY, Post, place

# Nodes, and each one's cores and GPUs.
CLUSTERS = [
    (1, 2, 0), (1, 8, 0), (1, 32, 0), (4, 16, 0), (8, 32, 0),
    (1, 16, 1), (1, 32, 2), (4, 16, 1), (1, 128, 8), (8, 32, 1),
]  # fmt: skip
GPU_BATCH = 4096


@dataclass(frozen=True)
class Costs:
    self_play: float  # seconds of a core for a position, as is the next
    inference: float
    learner: float  # for a sample, as is the next
    replay: float
    leaves: float  # for a position
    host: HostCosts
    device_leaves: float  # a second, of one GPU
    device_samples: float


def playing_limit(
    posts: Sequence[Post], node: Node, costs: Costs, busy: float
) -> tuple[float, str]:
    """A node's positions a second, and what limits them. `busy` of its cores do other work."""
    actors = sum(post.role == SELF_PLAY and post.node == node for post in posts)
    servers = [post for post in posts if post.role == INFERENCE and post.node == node]
    if node.gpus:
        lanes = sum(post.threads for post in servers)  # each keeps a core, also while it waits
        in_lane = costs.host.encoding + costs.host.call + 1 / costs.device_leaves
        limits = {
            "inference's GPUs": len(servers) * costs.device_leaves / costs.leaves,
            "inference's host threads": lanes / in_lane / costs.leaves,
            "cores": (node.cpus - busy - lanes) / costs.self_play,
        }
    else:
        limits = {
            "inference": sum(post.threads for post in servers) / costs.inference,
            "cores": (node.cpus - busy) / (costs.self_play + costs.inference),
        }
    limits["self-play actors"] = actors / costs.self_play
    return min((rate, name) for name, rate in limits.items())


def predict(config: Config, nodes: Sequence[Node], costs: Costs, ratio: float) -> tuple[float, str]:
    """Positions a second at that many samples an insert, and what saturates."""
    learner, *posts = place(config, nodes)
    samples = learner.threads / (costs.host.examples if learner.gpus else costs.learner)
    limits = [
        (samples / ratio, "the learner's threads"),
        # It has one core, and at a lower ratio it is sent a smaller share of the positions.
        (1 / costs.replay / ratio, "replay"),
        *([(costs.device_samples / ratio, "the learner's GPU")] if learner.gpus else []),
    ]
    # What the learner's node has left for playing depends on the rate, so that is bisected.
    beside = ratio * (costs.replay + (0 if learner.gpus else costs.learner))
    low, high, cause = 0.0, 1e10, ""
    while high - low > 1:
        rate = (low + high) / 2
        busy = {learner.node: rate * beside + learner.threads * bool(learner.gpus)}
        each = [playing_limit(posts, node, costs, busy.get(node, 0)) for node in nodes]
        cause = max(each)[1]
        low, high = (rate, high) if sum(max(0, own) for own, _ in each) > rate else (low, rate)
    return min(*limits, (low, cause))


def highest_free_ratio(config: Config, nodes: Sequence[Node], costs: Costs) -> float:
    """The most samples an insert, up to the config's, at which the learner and replay keep up."""
    ratio = config.replay.samples_per_insert or 1
    while predict(config, nodes, costs, ratio)[1].startswith(("the learner", "replay")):
        ratio *= 0.99
    return ratio


def rounded(rate: float) -> str:
    return f"{float(f'{rate:.2g}'):,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("costs", type=Path, help="what role_costs.py printed")
    for flag, default, summary in (
        ("--device-leaves", 20e6, "leaves a second that one GPU values"),
        ("--device-samples", 8e6, "samples a second that one GPU trains on"),
    ):
        parser.add_argument(flag, type=float, default=default, help=f"{summary} (%(default).0e)")
    options = parser.parse_args()
    measured = json.loads(options.costs.read_text())
    config = load_config(measured["config"], measured["overrides"])
    seconds, samples = measured["seconds_per_position"], measured["samples_per_position"]
    costs = Costs(
        self_play=seconds["self-play"],
        inference=seconds["inference"],
        learner=seconds["learner"] / samples,
        replay=seconds["replay"] / samples,
        leaves=measured["leaves_per_position"],
        host=measure_host(config, config.learner.batch or GPU_BATCH),
        device_leaves=options.device_leaves,
        device_samples=options.device_samples,
    )
    print(
        f"Beside a GPU, in microseconds of a core: encoding {costs.host.encoding * 1e6:.3f} and "
        f"Ray {costs.host.call * 1e6:.3f} a leaf, "
        f"examples {costs.host.examples * 1e6:.3f} a sample."
    )

    print(
        "| nodes | cores | GPUs | positions a second | saturates first "
        "| ratio that lifts this | positions a second then | saturates then |"
    )
    print("|---" * 8 + "|")
    for count, cpus, gpus in CLUSTERS:
        nodes = [Node(str(index), "", "", cpus, gpus, 0, index == 0) for index in range(count)]
        usual = config.replay.samples_per_insert or 1
        rate, cause = predict(config, nodes, costs, usual)
        cells = [count, count * cpus, count * gpus, rounded(rate), cause, "", "", ""]
        if (ratio := highest_free_ratio(config, nodes, costs)) < usual:
            rate, cause = predict(config, nodes, costs, ratio)
            cells[-3:] = [f"{ratio:.2g}", rounded(rate), cause]
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
