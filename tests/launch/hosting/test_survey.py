from chancezero.configs.schema import ResourcesConfig
from chancezero.hardware import Node
from chancezero.launch.hosting.survey import usable_nodes


def node(name, cpus, gpus=0):
    return Node(name, name, "", cpus, gpus, 64 << 30, has_driver=name == "head")


NODES = [node("head", 0), node("a", 8), node("b", 8, 2), node("c", 8)]


def within(cpus, gpus):
    return [(n.name, n.cpus, n.gpus) for n in usable_nodes(NODES, ResourcesConfig(cpus, gpus))]


def test_the_limits_cut_the_nodes_down():
    assert within(None, None) == [("b", 8, 2), ("a", 8, 0), ("c", 8, 0)]
    assert within(10, 1) == [("b", 8, 1), ("a", 2, 0)]
    assert within(10, 0) == [("a", 8, 0), ("b", 2, 0)]
