from collections import Counter

import pytest

from chancezero.configs.loading import load_config
from chancezero.errors import UsageError
from chancezero.hardware import Node
from chancezero.launch.hosting.overview import Waits
from chancezero.planning.placement import Demand, node_lines, place, place_table
from chancezero.planning.plan import make_plan


def node(name, cpus, gpus=0, memory=64 << 30):
    return Node(name, name, "", cpus, gpus, memory, has_driver=name == "head")


def specs(nodes, *overrides, present=None, encoding_cores=0):
    demand = Demand(learner_share=0.35, search_cores=3, encoding_cores=encoding_cores)
    return place(load_config("2048-alphazero", list(overrides)), demand, nodes, present)


def count(specs, role):
    return Counter(spec.node.name for spec in specs if spec.role == role)


def test_one_inference_actor_for_each_gpu_and_a_net_in_each_actor_without_one():
    placed = specs([node("head", 8), node("a", 32, 4), node("b", 16, 2)])
    assert count(placed, "learner") == count(placed, "replay") == {"a": 1}
    assert count(placed, "inference") == {"a": 3, "b": 2}
    assert {spec.has_net for spec in placed if spec.role == "self-play" and spec.node.gpus} == {
        False
    }
    assert [spec.has_net for spec in placed if spec.node.name == "head"] == [True] * 8
    assert count(placed, "self-play").keys() == {"a", "b", "head"}
    for spec in placed:
        assert bool(spec.gpus) == (spec.role in ("learner", "inference") and spec.node.gpus > 0)


@pytest.mark.parametrize(
    ("gpus", "choice", "own", "on_gpus"),
    [(1, "auto", False, 1), (2, "auto", True, 1), (2, "shared", False, 2), (1, "own", True, 0)],
)
def test_the_learner_shares_a_gpu_or_has_its_own(gpus, choice, own, on_gpus):
    learner, *rest = specs([node("head", 16, gpus)], f"resources.learner_gpu={choice}")
    shares = [spec.gpus for spec in rest if spec.role == "inference"]
    assert (learner.gpus == 1) == own
    assert (len(shares), sum(map(bool, shares))) == (on_gpus, on_gpus)
    # Ray may pack them in any order, and must not put two inference actors on one GPU.
    assert all(share > 0.5 and (own or share + learner.gpus <= 1) for share in shares if share)


@pytest.mark.parametrize("cores", [8, 16, 64])
@pytest.mark.parametrize("recipe", ["2048-alphazero-gpu", "take-it-easy-quantile-gpu"])
def test_every_gpu_of_a_cluster_has_a_role_and_actors_to_feed_it(recipe, cores):
    config, nodes = load_config(recipe), [node(name, cores, 8, 512 << 30) for name in "abcd"]
    learner, *rest = place(config, make_plan(config, nodes).demand, nodes)
    assert learner.gpus == 1
    assert count(rest, "inference") == {"a": 7, "b": 8, "c": 8, "d": 8}
    assert all(14 <= actors <= 2 * cores for actors in count(rest, "self-play").values())


def test_a_net_whose_inputs_the_host_makes_gets_lanes_for_that():
    def lanes(**demand):
        return [spec.threads for spec in specs([node("head", 32, 1)], **demand) if spec.has_net]

    assert lanes() == [2]
    assert lanes(encoding_cores=3) == [5]


@pytest.mark.parametrize("actors", [1, 3, 7])
@pytest.mark.parametrize("gpus", [1, 2, 3])
def test_local_inference_fits_the_gpus(actors, gpus):
    settings = [
        "inference.mode=local",
        f"self_play.actors={actors}",
        "resources.learner_gpu=shared",
    ]
    placed = specs([node("head", 16, gpus)], *settings)
    (share,) = {spec.gpus for spec in placed if spec.role != "replay"}
    assert not count(placed, "inference")
    assert int(1 / share) * gpus >= actors + 1


def test_a_given_number_of_actors_is_spread_by_size():
    nodes = [node("head", 6), node("a", 12), node("b", 6)]
    assert count(specs(nodes, "self_play.actors=8"), "self-play") == {"head": 2, "a": 4, "b": 2}
    alone = specs(nodes, "self_play.actors=1", "inference.mode=shared")
    assert count(alone, "self-play") == count(alone, "inference") == {"a": 1}


def test_a_node_that_joins_disturbs_no_other_and_draws_the_learner_only_with_a_gpu():
    before = specs([node("head", 4)])
    assert set(before) < set(specs([node("head", 4), node("a", 64)], present="head"))
    assert count(specs([node("head", 4), node("a", 4, 1)], present="head"), "learner") == {"a": 1}


def test_no_nodes_have_no_actors():
    assert specs([]) == []


def test_a_table_takes_the_node_with_most_cores():
    nodes = [node("head", 4), node("a", 8), node("b", 2, 1)]
    assert [place_table(nodes, at)[0].node.name for at in (None, "b", "gone")] == ["a", "b", "a"]


def test_memory_is_checked_on_each_node():
    config = load_config("2048-alphazero")
    plan = make_plan(config, [node("head", 4), node("a", 4)])
    assert plan.describe() == "2 nodes, 8 cores, no GPU, 8 self-play actors"
    with pytest.raises(UsageError, match=r"memory on a, .* Lower self_play\.games"):
        make_plan(config, [node("head", 4), node("a", 4, memory=1 << 20)])


@pytest.mark.parametrize(
    ("waits", "role"),
    [
        (Waits(0.05, 0.02, 0.7), "self-play"),
        (Waits(0.7, 0.01, 0.4), "inference"),
        (Waits(0.5, 0.2, 0.02), "learner"),
        (Waits(0.1, 0.6, 0.6), "replay"),
    ],
)
def test_the_bottleneck_is_the_role_that_the_others_wait_for(waits, role):
    assert waits.bottleneck() == role


def test_the_overview_has_a_line_a_node_up_to_a_few():
    placed = specs([node("head", 8, 1), node("a", 6)], "self_play.actors=2")
    lines = node_lines(placed, placed[:-1])
    assert lines[0].startswith("head: learner (GPU), replay, inference (GPU), ")
    assert lines[-1].endswith("self-play (starting)")
    placed = specs([node(str(number), 6) for number in range(20)], "inference.mode=shared")
    lines = node_lines(placed, placed)
    assert lines[-2:] == ["6: inference, 6 x self-play", "and 13 more nodes"]
