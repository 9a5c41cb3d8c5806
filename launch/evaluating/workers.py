"""The Ray actors that play an evaluation's games, one task at a time.

Ray's plain tasks would not do. Cancelling one as it ends aborts the driver, and their processes
are shared, so one that has opened a GPU keeps it whichever GPU its next task is given.
"""

import os
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import ray

from chancezero.errors import RunError, UsageError
from chancezero.evaluation.play import Scores
from chancezero.launch.clusters.connection import working_gpus
from chancezero.launch.clusters.node_code import WithUsersCode
from chancezero.launch.shares import pin, strategy_for

Player: TypeAlias = Callable[[range], Scores]


class WorkerLostError(RunError):
    """Its process has ended, so another may do better."""


class _Evaluator:
    def __init__(self, gpu: bool) -> None:
        if not gpu:  # Ray leaves every GPU in view of an actor that asks for none
            os.environ["CUDA_VISIBLE_DEVICES"] = ""

    def node(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    def play(self, player: Player, indices: range) -> tuple[Scores, float]:
        start = time.perf_counter()
        try:
            return player(indices), time.perf_counter() - start
        except UsageError as error:
            if fault := _cuda_fault(error):
                raise RunError(f"the GPU failed: {fault}") from None
            raise


class Worker:
    """The driver's end. `answer` is the call under way: its start, or a task.

    One that `lingers` is kept for the job's next evaluation. It needs a free core to start, as Ray
    has it for an actor that names no resources, and reserves none afterwards.
    """

    def __init__(self, gpu: bool, node: str | None, *, lingers: bool) -> None:
        options: dict[str, Any] = {} if lingers else {"num_cpus": 1, "num_gpus": int(gpu)}
        if gpu:
            options["label_selector"] = working_gpus()
        if node:
            options["scheduling_strategy"] = strategy_for(node)
        remote: Any = ray.remote
        self._actor = remote(_Evaluator).options(**options).remote(WithUsersCode(gpu))
        pin(self._actor, node)
        self._ray = _this_ray()
        self.gpu, self.node, self.ready = gpu, node, False
        self.answer: Any = self._actor.node.remote()

    def play(self, player: Any, indices: range) -> None:
        """`player` is a reference to one."""
        self.answer = self._actor.play.remote(player, indices)

    def collect(self) -> tuple[Scores, float] | None:
        """Once the answer has come: the games and their seconds, or None if it has just started."""
        answer, self.answer = self.answer, None
        try:
            result = ray.get(answer)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, RunError | UsageError):
                raise error.cause from None
            raise RunError(f"an evaluation task failed: {error}") from None
        except ray.exceptions.RayError as error:
            raise WorkerLostError(f"the process of an evaluation task died: {error}") from None
        if not self.ready:
            self.node, self.ready = result, True
            return None
        scores, seconds = result
        return scores, seconds

    def kill(self) -> None:
        ray.kill(self._actor)

    def linger(self) -> None:
        _lingering.append(self)


_lingering: list[Worker] = []


def lingering_worker() -> Worker | None:
    _lingering[:] = [each for each in _lingering if each._ray == _this_ray()]
    return _lingering.pop() if _lingering else None


def _this_ray() -> str:
    """Differs each time that this process connects to a Ray."""
    return str(ray.get_runtime_context().get_worker_id())


def _cuda_fault(error: BaseException) -> str | None:
    """Code that checks a user's net or weights takes whatever PyTorch raises for their mistake."""
    cause = error.__context__
    if cause is None:
        return None
    if isinstance(cause, RuntimeError) and "CUDA" in str(cause):
        return str(cause).strip().partition("\n")[0]
    return _cuda_fault(cause)
