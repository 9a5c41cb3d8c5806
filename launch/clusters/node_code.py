"""Whether a node can run a job's code, and getting the user's part of that code there."""

import pickle
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from chancezero.hardware import probe_gpus, usable_memory
from chancezero.launch.clusters.ray_start import visible_gpus_of_node
from chancezero.part_sources import UsersCode
from chancezero.provenance import code_version

_users_code = UsersCode()  # of the job that opened Ray last


def send_parts_named_in(settings: Iterable[object]) -> None:
    global _users_code
    _users_code = UsersCode(settings)


class WithUsersCode:
    """An argument for an actor's constructor. It arrives as `value`, and from then on that process
    can import the job's parts, whether or not its node has their files."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return _arrive, (_users_code, cloudpickle.dumps(self._value))


def _arrive(code: UsersCode, value: bytes) -> object:
    code.install()
    return pickle.loads(value)


def look_at(node_id: str, gpus: int) -> Any:
    """A task that gives what makes the node unfit, its memory, and any problem with its GPUs."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    # A local function travels as code, so it runs where chancezero is missing, too.
    def look(ours: str, users_code: bytes) -> tuple[str, int, str]:
        try:
            from chancezero.provenance import code_version

            version = code_version()
        except Exception as error:
            version = f"none that works ({error})"
        if version != ours:
            versions = f"{version}, where this command is {ours}"
            return f"has another version of chancezero: {versions}. Install the same there", 0, ""
        from chancezero.launch.clusters.node_code import _look_here

        return _look_here(pickle.loads(users_code), gpus)

    is_here = node_id == ray.get_runtime_context().get_node_id()  # where the driver has imported it
    there = NodeAffinitySchedulingStrategy(node_id, soft=False)
    task = ray.remote(look).options(num_cpus=0, max_retries=0, scheduling_strategy=there)
    return task.remote(code_version(), pickle.dumps(UsersCode() if is_here else _users_code))


def _look_here(code: UsersCode, gpus: int) -> tuple[str, int, str]:
    code.install()
    for module in code.modules:
        try:
            import_module(module)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            return f"cannot import your module {module} ({cause}). Install what it lacks", 0, ""
    count, problem = probe_gpus(visible_gpus_of_node(), gpus) if gpus else (0, "")
    if count < gpus and not problem:
        problem = (
            f"Ray lists {gpus}, and CUDA has {count}. "
            f"Start Ray there with num_gpus={count}, or let it see NVIDIA's devices."
        )
    return "", usable_memory(), problem
