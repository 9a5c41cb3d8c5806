"""The supervisor on a real Ray with logical GPUs, over actors that do next to nothing."""

import os
import threading
import time
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
import ray
from support.command import PATIENCE
from support.processes import wait_until

from chancezero.actors.self_play import Played
from chancezero.configs.loading import load_config
from chancezero.errors import RunError, UsageError
from chancezero.hardware import Node, Resources
from chancezero.launch.clusters.connection import Cluster, open_ray
from chancezero.launch.clusters.ray_start import embedded_ray
from chancezero.launch.hosting import supervisor as supervisor_module
from chancezero.launch.hosting.actor import Actor, Control, Report
from chancezero.launch.hosting.links import Publisher
from chancezero.launch.hosting.supervisor import Supervisor, start_actor
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.signals import StopRequest
from chancezero.planning.placement import ActorSpec, Demand, place
from chancezero.runs.budget import PAUSE, Allowance

RESOURCES = Resources(8, 3)


@pytest.fixture(scope="module", autouse=True)
def _ray(_warm_children):
    with embedded_ray(RESOURCES):
        yield


class Watched:
    """A supervisor of probes, with what it has said and what they have played."""

    def __init__(self, roles, *overrides, want=None):
        class Probe(Actor):  # local, so that it travels as code
            def __init__(self):
                super().__init__()
                self.steps = self.reported = 0
                self.trouble = self.held = None
                self._repeat(self.step)

            def step(self):
                if self.trouble == "deadlock":
                    threading.Event().wait()
                if self.trouble:
                    raise self.trouble
                self.steps += 1
                self._count(1, 0)
                time.sleep(0.001)

            def _report(self):
                before, self.reported = self.reported, self.steps
                return Report(played=Played(self.reported - before, 0, np.zeros(0), {}))

            def facts(self):
                visible = os.environ.get("CUDA_VISIBLE_DEVICES")
                return {"visible": visible, "steps": self.steps, "held": self.held}

            def cause(self, trouble):
                self.trouble = trouble

            def die(self):
                os._exit(1)

            def set_weights(self, weights, version):
                self.held = weights, version

        def specs(nodes, present):
            return want(config, nodes) if want else [ActorSpec(role, nodes[0]) for role in roles]

        config, self.said, self.played = (
            load_config("2048-alphazero", list(overrides)),
            [],
            Counter(),
        )
        survey = Survey(Cluster(RESOURCES), config, self.said.append)
        self.supervisor = supervisor = Supervisor(
            config.faults, survey, specs, lambda spec: start_actor(Probe, spec), self.said.append,
            StopRequest(),
        )  # fmt: skip
        self.working, self.close = supervisor.working, supervisor.close
        self.until(lambda: len(supervisor.working()) == len(supervisor.wanted))

    def poll(self, allowance=PAUSE):
        def take(instance, report):
            self.played[instance] += report.played.positions

        self.supervisor.poll(0.02, lambda _: Control(allowance=allowance), take)

    def until(self, condition, allowance=PAUSE):
        assert wait_until(lambda: self.poll(allowance) or condition(), PATIENCE)

    def fact(self, instance, name):
        return ray.get(instance.actor.facts.remote(), timeout=PATIENCE)[name]


def test_an_actor_works_on_without_the_driver_up_to_its_allowance():
    with closing(Watched(["self-play"])) as run:
        (actor,) = run.working()
        assert run.fact(actor, "steps") == 0
        run.poll(Allowance(positions=300))
        assert wait_until(lambda: run.fact(actor, "steps") == 300, PATIENCE)
        run.until(lambda: run.played[actor] == 300)
        while (left := 500 - run.played[actor]) > 0:
            run.poll(Allowance(positions=left))
        run.poll()
        assert run.played[actor] == run.fact(actor, "steps") == 500


def test_each_actor_sees_only_its_own_gpu_and_each_inference_actor_gets_the_weights():
    def want(config, nodes):
        return [
            each for each in place(config, Demand(0.3, 1, 0), nodes) if each.role != "self-play"
        ]

    with closing(Watched([], "resources.learner_gpu=shared", want=want)) as run:
        gpus = {each: run.fact(each, "visible") for each in run.working()}
        (learner,), (replay,) = run.working("learner"), run.working("replay")
        servers = run.working("inference")
        assert sorted(gpus[each] for each in servers) == ["0", "1", "2"]
        assert gpus[learner] in [gpus[each] for each in servers]
        assert gpus[replay] == ""  # as for a learner on the CPU

        publisher = Publisher({"weight": 1.5}, 7)
        publisher.connect([each.actor for each in servers])
        publisher.send()
        run.until(lambda: all(run.fact(each, "held") for each in servers))
        assert [run.fact(each, "held") for each in servers] == [({"weight": 1.5}, 7)] * 3


def test_work_that_never_ends_is_a_hang_though_the_actor_answers(monkeypatch):
    with closing(Watched(["inference"])) as run, monkeypatch.context() as patch:
        (actor,) = run.working()
        patch.setattr(supervisor_module, "_SLOW_FACTOR", 0.05)
        patch.setattr(run.supervisor, "_check_progress", lambda _: None)
        actor.actor.cause.remote("deadlock")
        run.until(lambda: actor.loss, Allowance())
    assert run.said == [f"Replacing {actor.spec}: a piece of work took over 1 seconds."]


def test_time_in_which_the_driver_stood_still_counts_against_no_actor(monkeypatch):
    with closing(Watched(["replay"])) as run:
        (actor,) = run.working()
        monkeypatch.setattr(run.supervisor, "_last_round", time.monotonic() - 3600)
        run.poll()
        assert (run.working(), run.said) == ([actor], [])


def test_an_actor_that_dies_again_and_again_stops_the_run():
    def kill():
        run.until(run.working)
        (actor,) = run.working()
        assert run.supervisor.ask({actor: actor.actor.die.remote()}) == {}
        run.until(lambda: actor.loss)

    with closing(Watched(["replay"], "faults.retries=1")) as run:
        kill()
        with pytest.raises(RunError, match=r"2 times in a row: .* died.*lower replay\.capacity"):
            kill()
    assert len(run.said) == 1


def test_a_users_mistake_is_not_tried_again(monkeypatch):
    monkeypatch.setattr(supervisor_module, "_REST_SECONDS", 0)
    with closing(Watched(["learner"])) as run:
        run.working()[0].actor.cause.remote(UsageError("there is no module my_net. Install it."))
        with pytest.raises(UsageError, match=r"the learner on \S+: there is no module my_net"):
            run.until(lambda: False, Allowance())
        run.poll()
        assert run.supervisor._instances == {}
    assert run.said == []


def test_a_cuda_fault_is_no_mistake_of_the_users():
    with closing(Watched(["learner"])) as run:
        (actor,) = run.working()
        actor.actor.cause.remote(RuntimeError("CUDA error: an illegal memory access"))
        run.until(lambda: actor.loss and run.working(), Allowance())
    (said,) = run.said
    assert said.startswith(f"Replacing {actor.spec}: RuntimeError: CUDA error")


def test_a_run_without_nodes_does_not_wait_for_ever(monkeypatch):
    run = Watched([])
    monkeypatch.setattr(supervisor_module, "_SLOW_FACTOR", 0.001)
    with closing(run), pytest.raises(RunError, match=r"nothing was played .* no node has cores"):
        run.until(lambda: False)


def test_under_a_limit_a_node_that_joins_takes_only_the_place_of_one_that_left():
    a, b, c = (Node(name, name, "", 4, 0, 1 << 30, False) for name in "abc")
    cluster, said = Cluster(RESOURCES), []
    cluster.remote, cluster.nodes = True, lambda: [b, c]
    config = load_config("2048-alphazero", ["resources.cpus=8"])
    with closing(Survey(cluster, config, said.append)) as survey:
        cluster.nodes = lambda: [a, b, c]
        assert wait_until(lambda: survey.nodes() and said, PATIENCE)
        assert survey.nodes() == [b, c]
        cluster.nodes = lambda: [a, c]
        assert wait_until(lambda: b not in survey.nodes(), PATIENCE)
        assert survey.nodes() == [c, a]


def test_an_error_of_ray_itself_ends_a_job_with_a_message():
    with pytest.raises(RunError, match=r"Ray failed: .*died"), open_ray(None, 1, 0, say=print):
        ray.get(ray.remote(max_retries=0)(lambda: os._exit(1)).remote())
