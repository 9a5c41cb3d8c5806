import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
import pytest
from support.processes import wait_until
from support.roles import SMALL_NET, random_weights, some_states

from chancezero.actors.inference import Answer, Inference, InferenceClient
from chancezero.arrays import States, Values, Weights
from chancezero.games import engine_game
from chancezero.nets.evaluators import NativeEvaluator, native_model

GAME = "2048"
WEIGHTS = {version: random_weights(GAME, seed=version) for version in (1, 2)}
REQUESTS = [some_states(GAME, count, seed=count) for count in (1, 3, 5, 7)]


class HeldEvaluator(NativeEvaluator):
    """A real net whose batches wait until `release` is set."""

    def __init__(self) -> None:
        super().__init__(engine_game(GAME), SMALL_NET)
        self.release = threading.Event()
        self.batches: list[int] = []
        self.loads = 0
        self.failing_batch: int | None = None

    def load(self, weights: Weights) -> None:
        self.loads += 1
        super().load(weights)

    def __call__(self, states: States) -> Values:
        self.batches.append(len(states))
        assert self.release.wait(30)
        if len(self.batches) == self.failing_batch:
            raise MemoryError("the net is out of memory")
        return super().__call__(states)


@pytest.fixture
def threads() -> Iterator[ThreadPoolExecutor]:
    with ThreadPoolExecutor(len(REQUESTS)) as pool:
        yield pool


@pytest.fixture
def net(threads: ThreadPoolExecutor) -> Iterator[HeldEvaluator]:
    evaluator = HeldEvaluator()
    yield evaluator
    evaluator.release.set()


def new_inference(*evaluators) -> Inference:
    inference = Inference(list(evaluators))
    inference.set_weights(WEIGHTS[1], 1)
    return inference


def plain_evaluator():
    return NativeEvaluator(engine_game(GAME), SMALL_NET)


def evaluate(inference, states):
    client = InferenceClient(inference.answer)
    return Answer(client(states), client.version)


def queue_behind_first(
    inference: Inference, net: HeldEvaluator, threads: ThreadPoolExecutor
) -> list[Future[Answer]]:
    """The first request is at the net, and the others wait."""
    answers = [threads.submit(evaluate, inference, REQUESTS[0])]
    assert wait_until(lambda: net.batches, 30)
    answers += [threads.submit(evaluate, inference, states) for states in REQUESTS[1:]]
    assert wait_until(lambda: len(inference._waiting) == len(REQUESTS) - 1, 30)
    return answers


def assert_answers(answer: Answer, states: States, version: int) -> None:
    q, prior = native_model(engine_game(GAME), SMALL_NET, WEIGHTS[version])(states)
    np.testing.assert_array_equal(answer.columns[0], q)
    np.testing.assert_array_equal(answer.columns[1], prior)
    assert answer.version == version


def test_waiting_requests_share_a_batch_and_get_their_own_rows(
    net: HeldEvaluator, threads: ThreadPoolExecutor
) -> None:
    inference = new_inference(net)
    answers = queue_behind_first(inference, net, threads)
    net.release.set()
    for answer, states in zip(answers, REQUESTS, strict=True):
        assert_answers(answer.result(30), states, version=1)
    assert (net.batches, net.loads) == ([1, 3 + 5 + 7], 1)
    assert inference.take_totals() == {"batches": 2, "requests": 4, "rows": 16}
    assert not inference.take_totals()


def test_requests_of_another_kind_get_a_batch_of_their_own(net, threads):
    inference, states = new_inference(net), REQUESTS[2]
    actions = engine_game(GAME).legal_moves(states).argmax(1).astype(np.uint8)
    first = threads.submit(evaluate, inference, REQUESTS[0])
    assert wait_until(lambda: net.batches, 30)
    moves = threads.submit(InferenceClient(inference.answer).move_values, states, actions)
    leaves = threads.submit(evaluate, inference, states)
    assert wait_until(lambda: len(inference._waiting) == 2, 30)
    net.release.set()
    assert_answers(first.result(30), REQUESTS[0], version=1)
    assert_answers(leaves.result(30), states, version=1)
    q = leaves.result().columns[0]
    np.testing.assert_array_equal(moves.result(30), q[np.arange(len(states)), actions])
    assert inference.take_totals()["batches"] == 3


def test_weights_change_only_between_batches(
    net: HeldEvaluator, threads: ThreadPoolExecutor
) -> None:
    inference = new_inference(net)
    answers = queue_behind_first(inference, net, threads)
    inference.set_weights(WEIGHTS[2], 2)
    net.release.set()
    for answer, states, version in zip(answers, REQUESTS, [1, 2, 2, 2], strict=True):
        assert_answers(answer.result(30), states, version)


def test_an_error_reaches_every_caller_in_the_batch_and_frees_the_lane(
    net: HeldEvaluator, threads: ThreadPoolExecutor
) -> None:
    inference = new_inference(net)
    net.failing_batch = 2
    _, *merged = queue_behind_first(inference, net, threads)
    net.release.set()
    for answer in merged:
        with pytest.raises(MemoryError, match="out of memory"):
            answer.result(30)
    assert_answers(threads.submit(evaluate, inference, REQUESTS[1]).result(30), REQUESTS[1], 1)


def test_a_request_waits_for_the_first_weights(threads: ThreadPoolExecutor) -> None:
    inference = Inference([plain_evaluator()])
    answer = threads.submit(evaluate, inference, REQUESTS[1])
    assert not wait([answer], timeout=0.05).done
    inference.set_weights(WEIGHTS[2], 2)
    assert_answers(answer.result(30), REQUESTS[1], version=2)


def test_two_lanes_stay_right_while_the_weights_keep_changing(threads: ThreadPoolExecutor) -> None:
    inference = new_inference(plain_evaluator(), plain_evaluator())

    def call(states: States) -> None:
        for turn in range(50):
            answer = evaluate(inference, states)
            assert_answers(answer, states, answer.version)
            inference.set_weights(WEIGHTS[1 + turn % 2], 1 + turn % 2)

    list(threads.map(call, REQUESTS, timeout=60))
    assert inference.take_totals()["rows"] == 50 * 16
