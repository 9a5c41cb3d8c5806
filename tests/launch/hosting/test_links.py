"""With real sockets, and stand-ins for Ray's actors. tests/faults has real ones."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from types import SimpleNamespace

import pytest
from ray.exceptions import GetTimeoutError, RayError
from support.processes import wait_until

from chancezero.actors.sockets import InferenceLink, serve
from chancezero.launch.hosting import links
from chancezero.launch.hosting.links import Publisher, ReplayLink


class Target:
    def __init__(self):
        self.calls = []
        self.insert = self.sample = self.set_weights = SimpleNamespace(remote=self.remote)

    def remote(self, *arguments):
        self.calls.append((arguments, Future()))
        return self.calls[-1][1]


@pytest.fixture(autouse=True)
def _ray(monkeypatch):
    def get(call, timeout):
        if not wait([call], timeout).done:
            raise GetTimeoutError
        return call.result()

    def ended_and_not(calls, **_):
        return wait(calls, 0)

    monkeypatch.setattr(links, "ray", SimpleNamespace(get=get, wait=ended_and_not, put=dict))
    monkeypatch.setattr(links, "_RETRY_SECONDS", 0.001)
    monkeypatch.setattr(links, "_PUBLISHING_SHARE", float("inf"))


@pytest.fixture
def thread():
    with ThreadPoolExecutor(1) as pool:
        yield pool


def test_a_push_waits_for_replays_answer(thread):
    link = ReplayLink()
    link.replay = Target()
    push = thread.submit(lambda: (link.insert("rows"), link.wait()))
    assert wait_until(lambda: link.replay.calls, 30)
    assert not wait([push], 0.05).done
    link.replay.calls[0][1].set_result(None)
    push.result(30)
    assert [arguments for arguments, _ in link.replay.calls] == [("rows",)]


@pytest.mark.parametrize("dies", [True, False], ids=["died", "hung"])
def test_a_lost_push_is_not_repeated(thread, dies):
    link, lost, successor = ReplayLink(), Target(), Target()
    link.replay = lost
    push = thread.submit(lambda: (link.insert("rows"), link.wait()))
    assert wait_until(lambda: lost.calls, 30)
    if dies:
        lost.calls[0][1].set_exception(RayError())
    else:
        link.replay = successor
    push.result(30)
    assert (len(lost.calls), successor.calls) == (1, [])


@pytest.mark.parametrize("dies", [True, False], ids=["died", "hung"])
def test_a_lost_sample_is_asked_of_the_successor(thread, dies):
    link, lost, successor = ReplayLink(), Target(), Target()
    link.replay = lost
    sample = thread.submit(link.sample)
    assert wait_until(lambda: lost.calls, 30)
    if dies:
        lost.calls[0][1].set_exception(RayError())
    link.replay = successor
    assert wait_until(lambda: successor.calls, 30)
    successor.calls[0][1].set_result("rows")
    assert sample.result(30) == "rows"
    assert len(successor.calls) == 2  # the next is under way while the learner trains


def test_a_hung_receiver_holds_up_no_weights_collects_none_and_then_gets_the_latest():
    publisher, quick, hung = Publisher({}, 0), Target(), Target()
    publisher.connect([quick, hung])
    for version in range(3):
        publisher.publish({}, version)
        quick.calls[-1][1].set_result(None)
    hung.calls[0][1].set_result(None)
    publisher.send()
    assert [arguments[1] for arguments, _ in quick.calls] == [0, 1, 2]
    assert [arguments[1] for arguments, _ in hung.calls] == [0, 2]


def test_a_new_receiver_gets_the_weights_without_a_step_of_the_learner():
    publisher, old, new = Publisher({"weight": 1.5}, 7), Target(), Target()
    for receivers in ([old], [old, new]):
        publisher.connect(receivers)
        publisher.send()
    assert [call[0] for call in old.calls + new.calls] == [({"weight": 1.5}, 7)] * 2


def test_a_request_that_one_inference_actor_fails_goes_to_its_successor(thread):
    link, failed = InferenceLink(), []
    link.address = serve(failed.append)
    answer = thread.submit(link, "request")
    assert wait_until(lambda: failed, 30)
    link.address = serve(str.upper)
    assert (answer.result(30), link("next")) == ("REQUEST", "NEXT")


def test_an_inference_actor_answers_only_those_who_have_its_key():
    link = InferenceLink()
    link.address = serve(str.upper)
    with pytest.raises(AuthenticationError):
        Client(link.address.socket, authkey=b"another")
    assert link("request") == "REQUEST"
