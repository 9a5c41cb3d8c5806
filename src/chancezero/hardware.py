"""The cores, memory and GPUs that this process may use. Imports neither PyTorch nor Ray."""

import functools
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

from chancezero.errors import UsageError

_PROC = Path("/proc")
_DEVICES = Path("/dev")
PROBE_SECONDS = 120  # Importing a CUDA build of PyTorch from a cold network disk is slow.

# Prints a line for each GPU that works, up to a number. At one that does not, exits with the cause.
_TORCH_PROBE = """
import sys, torch
if torch.version.cuda is None:
    sys.exit(f"PyTorch {torch.__version__} was built without CUDA. "
             "Install a CUDA build: https://pytorch.org/get-started/locally")
try:
    for index in range(max(1, torch.cuda.device_count()))[: int(sys.argv[1]) or None]:
        torch.ones(1, device=f"cuda:{index}").sum().item()  # It may be listed, yet have no kernels.
        print("works", flush=True)
except Exception as error:
    cause = str(error).strip().partition("\\n")[0].rstrip(".")
    sys.exit(f"{cause}. Check with nvidia-smi that the GPU is free, and that it and its driver "
             f"support CUDA {torch.version.cuda}; if not, install a PyTorch build that matches.")
"""


@dataclass(frozen=True)
class Resources:
    """The share of the machine that one job takes."""

    cpus: int
    gpus: int


@dataclass(frozen=True)
class Node:
    id: str  # Ray's, in hex. A node that comes back has a new one.
    name: str
    address: str
    cpus: int
    gpus: int
    memory: int  # bytes
    has_driver: bool


def claim_resources(cpus: int | None, gpus: int | None, warn: Callable[[str], None]) -> Resources:
    """Checks a request against the machine, since Ray waits for ever instead. None means all."""
    cpus = _claim("CPU", cpus, least=1, usable=usable_cpus())
    gpus = 0 if gpus == 0 else _claim("GPU", gpus, least=0, usable=usable_gpus(warn, gpus))
    return Resources(cpus, gpus)


def usable_cpus() -> int:
    """Logical cores, within the affinity mask and every cgroup quota (rounded down)."""
    if hasattr(os, "sched_getaffinity"):
        limits = [len(os.sched_getaffinity(0))]
    else:
        limits = [os.cpu_count() or 1]
    for group in _cgroups("cpu"):
        version_1 = f"{_read(group / 'cpu.cfs_quota_us')} {_read(group / 'cpu.cfs_period_us')}"
        quota, _, period = (_read(group / "cpu.max") or version_1).partition(" ")
        if quota.isdigit() and period.isdigit():  # No limit is "max" or "-1".
            limits.append(int(quota) // int(period))
    return max(1, min(limits))


def usable_memory() -> int:
    """Bytes of RAM, within every cgroup limit. What is in use now is not subtracted."""
    limits = [psutil.virtual_memory().total]
    for group in _cgroups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            if (limit := _read(group / name)).isdigit():
                limits.append(int(limit))
    return min(limits)


def free_memory() -> int:
    """Bytes of RAM that a new job can take, within every cgroup limit."""
    rooms = [psutil.virtual_memory().available, usable_memory()]
    for group in _cgroups("memory"):
        limit = _read(group / "memory.max") or _read(group / "memory.limit_in_bytes")
        counts = dict(line.split() for line in _read(group / "memory.stat").splitlines())
        # Cached files give way, so only what cannot be dropped counts as used.
        held = ("total_rss", "total_shmem") if "total_rss" in counts else ("anon", "shmem")
        if limit.isdigit():
            rooms.append(int(limit) - sum(int(counts.get(name, 0)) for name in held))
    return max(0, min(rooms))


def usable_gpus(warn: Callable[[str], None], most: int | None = None) -> int:
    """The visible NVIDIA GPUs that PyTorch can run on. Warns of one on which it cannot."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    count, problem = probe_gpus(visible, most)
    if problem:
        selection = "" if visible is None else f" (CUDA_VISIBLE_DEVICES={visible})"
        rest = f", after the first {count}" if count else ""
        warn(f"this machine has an NVIDIA GPU that PyTorch cannot use{selection}{rest}: {problem}")
    return count


def probe_gpus(visible: str | None, most: int | None) -> tuple[int, str]:
    """How many GPUs work with that CUDA_VISIBLE_DEVICES, and what is wrong with the next, if any.

    Ray hands out a machine's first GPUs, so those after a faulty one do not count.
    """
    hidden = visible is not None and visible.strip().lower() in ("", "-1", "none", "nodevfiles")
    return (0, "") if hidden or not _has_nvidia_gpu() else _ask_torch(visible, most)


def describe_hardware() -> dict[str, object]:
    """The machine, as JSON values, for a run's record. Hidden and unusable GPUs are named too."""
    return {
        "cpu": _cpu_model(),
        "cores": os.cpu_count(),
        "usable_cores": usable_cpus(),
        "memory_bytes": usable_memory(),
        "gpus": _gpu_names(),
        "os": platform.platform(),
    }


def _claim(kind: str, wanted: int | None, *, least: int, usable: int) -> int:
    if wanted is None:
        return usable
    if wanted < least:
        raise UsageError(f"cannot run on {wanted} {kind}s. Ask for at least {least}.")
    if wanted > usable:
        raise UsageError(
            f"asked for {wanted} {kind}{'s' * (wanted > 1)}, but this process can use {usable}. "
            "Ask for fewer, or leave the number out to use all there are."
        )
    return wanted


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of its ancestors, whose limits bind it too."""
    memberships = {}  # By controller; version 2 has one hierarchy, with an empty name.
    for line in _read(_PROC / "self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        memberships.update(dict.fromkeys(controllers.split(","), PurePosixPath(path)))

    for line in _read(_PROC / "self/mountinfo").splitlines():
        fields = line.split(" ")
        root, mount, kind, options = fields[3], Path(fields[4]), fields[-3], fields[-1]
        if kind == "cgroup2":
            group = memberships.get("")
        elif kind == "cgroup" and controller in options.split(","):
            group = memberships.get(controller)
        else:
            continue
        # A container mounts only its own subtree.
        if group is not None and group.is_relative_to(root):
            inside = group.relative_to(root)
            yield from (mount / level for level in (inside, *inside.parents))


def _has_nvidia_gpu() -> bool:
    if any(_DEVICES.glob("nvidia[0-9]*")) or any(_PROC.glob("driver/nvidia/gpus/*")):
        return True
    # WSL passes GPUs of every make through one device.
    return (_DEVICES / "dxg").exists() and shutil.which("nvidia-smi") is not None


@functools.cache
def _ask_torch(visible: str | None, most: int | None) -> tuple[int, str]:
    """In a child, which takes its CUDA contexts with it."""
    command = [sys.executable, "-P", "-c", _TORCH_PROBE, str(most or 0)]
    settings = {**os.environ, "CUDA_VISIBLE_DEVICES": visible}
    environment = {name: value for name, value in settings.items() if value is not None}
    try:
        probe = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=PROBE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return 0, f"CUDA did not start in {PROBE_SECONDS} s. Check the driver with nvidia-smi."
    count = probe.stdout.splitlines().count("works")
    if probe.returncode == 0:
        return count, ""
    crash = f"it crashed with status {probe.returncode}. Check the driver with nvidia-smi."
    return count, probe.stderr.strip().rpartition("\n")[2] or crash


def _gpu_names() -> list[str]:
    if not _has_nvidia_gpu():
        return []
    return _output("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").splitlines()


def _cpu_model() -> str:
    for line in _read(_PROC / "cpuinfo").splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    if platform.system() == "Darwin":
        return _output("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine()
    return platform.machine()


def _read(path: Path) -> str:
    """A kernel file's text, or nothing where this system lacks it."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _output(*command: str) -> str:
    """What a command prints, or nothing if it is missing or fails."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.strip()
