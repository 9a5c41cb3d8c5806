"""The driver's loop on a real Ray with logical GPUs, over roles that do next to nothing."""

import os
import threading
import time
from contextlib import closing

import pytest
import ray
from support.command import PATIENCE
from support.processes import wait_until

from chancezero.configs.loading import load_config
from chancezero.errors import RunError, UsageError
from chancezero.hardware import Resources
from chancezero.launch.clusters.connection import Cluster, Node, open_ray
from chancezero.launch.clusters.ray_start import embedded_ray
from chancezero.launch.hosting import crew as crew_module
from chancezero.launch.hosting.crew import Crew
from chancezero.launch.hosting.links import Publisher
from chancezero.launch.hosting.placement import Post, place
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.signals import StopRequest

RESOURCES = Resources(8, 3)


@pytest.fixture(scope="module", autouse=True)
def _ray():
    with embedded_ray(RESOURCES):
        yield


def new_crew(roles, *overrides, want=None):
    class Probe:  # local, so that it travels as code
        version = None

        def gpus(self):
            return ray.get_gpu_ids()

        def deadlock(self):
            threading.Event().wait()

        def die(self):
            os._exit(1)

        def refuse(self):
            raise UsageError("there is no module my_net. Install it.")

        def set_weights(self, weights, version):
            self.weights, self.version = weights, version

        def held(self):
            return self.version is not None and (self.weights, self.version)

    def posts(nodes):
        return want(config, nodes) if want else [Post(role, nodes[0]) for role in roles]

    def build():
        return {role: Probe() for role in roles}

    config, said = load_config("2048-alphazero", list(overrides)), []
    survey = Survey(Cluster(RESOURCES), config, said.append)
    crew = Crew(config.faults, survey, posts, lambda _: build, said.append, StopRequest())
    crew.wait_until(lambda: len(crew.working()) == len(crew.wanted))
    return crew, said


def test_each_inference_actor_has_a_gpu_of_its_own_and_gets_the_weights():
    def want(config, nodes):
        return [post for post in place(config, nodes) if post.gpus]

    settings = ["resources.learner_gpu=shared", "self_play.actors=3"]
    crew, _ = new_crew(["learner", "inference"], *settings, want=want)
    with closing(crew):
        gpus = crew.ask({each: each.role.call("gpus") for each in crew.working()})
        (learner,), servers = crew.working("learner"), crew.working("inference")
        assert len({str(*gpus[each]) for each in servers}) == 3
        assert gpus[learner] in [gpus[each] for each in servers]

        publish = Publisher()  # so many share one copy
        publish.targets = [each.role for each in servers]
        publish({"weight": 1.5}, 7)
        crew.wait_until(lambda: all(role.call("held").wait() for role in publish.targets))
        assert [role.call("held").wait() for role in publish.targets] == [({"weight": 1.5}, 7)] * 3


def test_a_call_that_never_ends_is_a_hang_though_the_pulse_goes_on(monkeypatch):
    crew, said = new_crew(["inference"])
    with closing(crew), monkeypatch.context() as patch:
        (member,) = crew.working()
        patch.setattr(crew_module, "_SLOW_FACTOR", 0.05)
        patch.setattr(crew, "_check_progress", lambda _: None)
        assert crew.ask({member: member.role.call("deadlock")}) == {}
    assert said == [f"Replacing {member.post}: a call took over 1 seconds."]


def test_time_in_which_the_driver_stood_still_counts_against_no_actor(monkeypatch):
    crew, said = new_crew(["replay"])
    with closing(crew):
        (member,) = crew.working()
        monkeypatch.setattr(crew, "_mended", time.monotonic() - 3600)
        crew.mend()
        assert (crew.working(), said) == ([member], [])


def test_an_actor_that_dies_again_and_again_stops_the_run():
    crew, said = new_crew(["replay"], "faults.retries=1")

    def kill():
        crew.wait_until(crew.working)
        (member,) = crew.working()
        member.role.call("die")
        crew.wait_until(lambda: member.loss)

    with closing(crew):
        kill()
        with pytest.raises(RunError, match=r"2 times in a row: .* died.*lower replay\.capacity"):
            kill()
    assert len(said) == 1


def test_a_users_mistake_is_not_tried_again():
    crew, said = new_crew(["learner"])
    with closing(crew):
        crew.working()[0].role.call("refuse")
        with pytest.raises(UsageError, match=r"the learner on \S+: there is no module my_net"):
            crew.wait_until(lambda: False)
        crew.wait_until(lambda: False, 2 * crew_module._REST_SECONDS)  # as the last save does
        assert crew._members == {}
    assert said == []


def test_a_run_without_nodes_does_not_wait_for_ever(monkeypatch):
    crew, _ = new_crew([])
    monkeypatch.setattr(crew_module, "_SLOW_FACTOR", 0.001)
    with closing(crew), pytest.raises(RunError, match=r"nothing was played .* no node has cores"):
        crew.wait_until(lambda: False)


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
