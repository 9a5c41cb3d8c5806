"""Hardware limits, read from made-up kernel files and a stand-in for PyTorch."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from chancezero import hardware
from chancezero.errors import UsageError
from chancezero.hardware import Resources

VERSION_2 = "30 25 0:26 {root} {mount} rw,nosuid shared:4 - cgroup2 cgroup2 rw"
VERSION_1 = "31 25 0:27 {root} {mount} rw - cgroup cgroup rw,{controllers}"

TORCH = """
import os, types
__version__ = "9.9"
version = types.SimpleNamespace(cuda={cuda!r})
visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1,2").split(",")
cuda = types.SimpleNamespace(device_count=lambda: len(visible))
def ones(size, device):
    {first_kernel}
    return types.SimpleNamespace(sum=lambda: types.SimpleNamespace(item=lambda: 1))
"""


class Machine:
    """Eight cores, no cgroups and no GPU, until told otherwise."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text + "\n")

    def join_cgroup(self, path: str, *, controllers: str = "", root: str = "/") -> None:
        line = VERSION_1 if controllers else VERSION_2
        mount = line.format(root=root, mount=self.root / "cgroup", controllers=controllers)
        self.write({"proc/self/cgroup": f"0:{controllers}:{path}", "proc/self/mountinfo": mount})

    def add_gpus(self, cuda: str | None = "13.0", first_kernel: str = "pass") -> None:
        torch = TORCH.format(cuda=cuda, first_kernel=first_kernel)
        self.write({"dev/nvidia0": "", "python/torch.py": torch})


@pytest.fixture
def machine(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Machine:
    monkeypatch.setattr(hardware, "_PROC", tmp_path / "proc")
    monkeypatch.setattr(hardware, "_DEVICES", tmp_path / "dev")
    monkeypatch.setattr(hardware, "_ask_torch", hardware._ask_torch.__wrapped__)  # No cache.
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)), raising=False)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "python"))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return Machine(tmp_path)


@pytest.mark.parametrize(
    ("parent", "own", "expected"),
    [
        ("max", "max", 8),
        ("max", "400000", 4),
        ("300000", "400000", 3),
        ("250000", "max", 2),
        ("max", "50000", 1),
        ("max", "1600000", 8),
    ],
)
def test_the_tightest_cpu_limit_counts(
    machine: Machine, parent: str, own: str, expected: int
) -> None:
    machine.join_cgroup("/a/b")
    machine.write({"cgroup/a/cpu.max": f"{parent} 100000", "cgroup/a/b/cpu.max": f"{own} 100000"})
    assert hardware.usable_cpus() == expected


@pytest.mark.parametrize(("quota", "expected"), [("150000", 3), ("-1", 8)])
def test_version_1_quota_in_a_container(machine: Machine, quota: str, expected: int) -> None:
    machine.join_cgroup("/docker/abc", controllers="cpu,cpuacct", root="/docker/abc")
    machine.write({"cgroup/cpu.cfs_quota_us": quota, "cgroup/cpu.cfs_period_us": "50000"})
    assert hardware.usable_cpus() == expected


@pytest.mark.parametrize(
    ("controllers", "name", "unlimited"),
    [("", "memory.max", "max"), ("memory", "memory.limit_in_bytes", "9223372036854771712")],
)
def test_memory_limits(machine: Machine, controllers: str, name: str, unlimited: str) -> None:
    machine.join_cgroup("/a/b", controllers=controllers)
    machine.write({f"cgroup/a/b/{name}": unlimited})
    assert hardware.usable_memory() == psutil.virtual_memory().total
    machine.write({f"cgroup/a/{name}": "123456789"})
    assert hardware.usable_memory() == 123456789


def test_a_system_without_affinity_or_proc(
    machine: Machine, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delattr(os, "sched_getaffinity")
    monkeypatch.setattr(os, "cpu_count", lambda: 10)
    assert hardware.usable_cpus() == 10


def test_without_a_gpu_pytorch_is_not_asked(machine: Machine) -> None:
    machine.add_gpus()
    (machine.root / "dev/nvidia0").unlink()
    assert hardware.usable_gpus(pytest.fail) == 0


@pytest.mark.parametrize(("visible", "expected"), [(None, 3), ("2,0", 2), ("", 0), ("-1", 0)])
def test_visible_gpus(
    machine: Machine, monkeypatch: pytest.MonkeyPatch, visible: str | None, expected: int
) -> None:
    machine.add_gpus()
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert hardware.usable_gpus(pytest.fail) == expected


@pytest.mark.parametrize(
    ("cuda", "first_kernel", "cause", "fix"),
    [
        (None, "pass", "9.9 was built without CUDA", "Install a CUDA build"),
        ("13.0", r"raise RuntimeError('driver too old\nmore')", "driver too old", "CUDA 13.0"),
        ("13.0", "os._exit(9)", "status 9", "nvidia-smi"),
    ],
)
def test_an_unusable_gpu_gets_one_warning(
    machine: Machine, cuda: str | None, first_kernel: str, cause: str, fix: str
) -> None:
    machine.add_gpus(cuda, first_kernel)
    warnings: list[str] = []
    assert hardware.usable_gpus(warnings.append) == 0
    (warning,) = warnings
    assert cause in warning
    assert fix in warning


def test_the_gpus_before_a_faulty_one_count_and_only_those_claimed_are_opened(
    machine: Machine,
) -> None:
    machine.add_gpus(first_kernel="assert device != 'cuda:1', 'no kernel image'")
    warnings: list[str] = []
    assert hardware.usable_gpus(warnings.append) == 1
    (warning,) = warnings
    assert "after the first 1: no kernel image" in warning
    assert hardware.claim_resources(1, 1, pytest.fail).gpus == 1


def test_a_probe_sees_the_devices_that_it_is_given(
    machine: Machine, monkeypatch: pytest.MonkeyPatch
) -> None:
    machine.add_gpus()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # as Ray may set it for a task
    assert hardware.probe_gpus(None, None) == (3, "")
    assert hardware.probe_gpus("2,0", None) == (2, "")


def test_claims_default_to_everything(machine: Machine) -> None:
    machine.add_gpus()
    assert hardware.claim_resources(None, None, pytest.fail) == Resources(cpus=8, gpus=3)
    assert hardware.claim_resources(2, 1, pytest.fail) == Resources(cpus=2, gpus=1)


def test_claiming_no_gpu_does_not_warn_of_a_broken_one(machine: Machine) -> None:
    machine.add_gpus(cuda=None)
    assert hardware.claim_resources(8, 0, pytest.fail) == Resources(cpus=8, gpus=0)


@pytest.mark.parametrize(
    ("cpus", "gpus", "message"),
    [
        (9, None, "9 CPUs, but this process can use 8"),
        (None, 1, "1 GPU, but this process can use 0"),
        (0, None, "0 CPUs. Ask for at least 1"),
        (None, -1, "-1 GPUs. Ask for at least 0"),
    ],
)
def test_impossible_claims(
    machine: Machine, cpus: int | None, gpus: int | None, message: str
) -> None:
    with pytest.raises(UsageError, match=message):
        hardware.claim_resources(cpus, gpus, pytest.fail)


def test_the_description_is_json(machine: Machine, monkeypatch: pytest.MonkeyPatch) -> None:
    machine.add_gpus()
    machine.write(
        {
            "proc/cpuinfo": "model\t: 1\nmodel name\t: Abacus 9",
            "bin/nvidia-smi": "#!/bin/sh\necho Big; echo Small",
        }
    )
    (machine.root / "bin/nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(machine.root / "bin"), prepend=os.pathsep)
    found = json.loads(json.dumps(hardware.describe_hardware()))
    assert (found["cpu"], found["usable_cores"], found["gpus"]) == ("Abacus 9", 8, ["Big", "Small"])


def test_sizing_the_real_machine_loads_neither_torch_nor_ray() -> None:
    script = """
import sys
import chancezero.launch.clusters.ray_start
from chancezero import hardware
hardware.claim_resources(None, None, warn=lambda message: None)
hardware.describe_hardware()
print(sorted({"torch", "ray"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
