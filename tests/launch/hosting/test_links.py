"""With stand-ins for the actors. tests/faults has real ones."""

from concurrent.futures import Future

import pytest

from chancezero.errors import RunError
from chancezero.launch.hosting import links
from chancezero.launch.hosting.links import Link, Publisher


class Target:
    def __init__(self):
        self.calls = []

    def call(self, method, *arguments):
        self.calls.append((arguments, Future()))
        return self.calls[-1][1]

    call_aside = call


def times_out(answer):
    with pytest.raises(TimeoutError):
        answer.result(0)


def linked(repeat):
    link = Link("method", repeat=repeat)
    link.target = Target()
    return link, link.target, link("request")


def test_a_late_answer_is_not_asked_for_again():
    _, target, answer = linked(repeat=True)
    times_out(answer)
    target.calls[0][1].set_result("answer")
    assert (answer.result(0), len(target.calls)) == ("answer", 1)


@pytest.mark.parametrize("fails", [True, False], ids=["died", "hung"])
@pytest.mark.parametrize("repeat", [True, False])
def test_a_lost_call_goes_to_the_successor_only_if_it_may_run_twice(repeat, fails):
    link, target, answer = linked(repeat)
    if fails:
        target.calls[0][1].set_exception(RunError("its process died"))
    times_out(answer)
    link.target = target if fails else Target()  # Ray restarts one under the same handle
    before = len(link.target.calls)
    if repeat:
        times_out(answer)
        link.target.calls[-1][1].set_result("answer")
    assert answer.result(0) == ("answer" if repeat else None)
    assert [arguments for arguments, _ in link.target.calls[before:]] == [("request",)] * repeat


def test_a_hung_receiver_holds_up_no_weights_and_collects_none(monkeypatch):
    monkeypatch.setattr(links, "ended", lambda calls: {call for call in calls if call.done()})
    publish, quick, hung = Publisher(), Target(), Target()
    publish.targets = [quick, hung]
    for version in range(3):
        publish({}, version)
        quick.calls[-1][1].set_result(None)
    hung.calls[0][1].set_result(None)
    publish({}, 3)
    assert [arguments[1] for arguments, _ in quick.calls] == [0, 1, 2, 3]
    assert [arguments[1] for arguments, _ in hung.calls] == [0, 3]
