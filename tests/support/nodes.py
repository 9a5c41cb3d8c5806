"""Pretend machines on a pretend network, which can be killed, cut off and reconnected.

Each machine is a set of namespaces with its own address, host name, processes, /tmp and home. The
switch between them is in a namespace too, and there is no route out. No namespace has a name, and
each ends when the test's end of a pipe closes, so nothing collides and nothing is left behind.
"""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil
import pytest

import chancezero
from support.command import CHANCEZERO, PATIENCE
from support.processes import wait_until
from support.warm import PYTHON, warm_python

SUBNET = "198.51.100."  # reserved for documentation
PORT = 6379

_MOST_MACHINES = 16
_TOOLS = ("unshare", "nsenter", "ip", "mount", "taskset", "hostname")
_NO_IPV6 = """
if [ -d /proc/sys/net/ipv6 ]; then echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6; fi
"""
_SWITCH = f"""
set -e
{_NO_IPV6}
ip link add switch type bridge forward_delay 0 mcast_snooping 0
ip link set switch up
echo ready
cat >/dev/null
rm -rf "$1" || {{ sleep 2; rm -rf "$1"; }}
"""
# The arguments after the first three are the paths under /tmp that the machine still sees. As
# process 1, `cat` leaves no zombies if it ignores SIGCHLD.
_MACHINE = f"""
set -e
{_NO_IPV6}
hostname "$1"
mount --bind "$2" /etc/hosts
stage=$3
shift 3
ip link set lo up
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs "$stage"
for path; do
    mkdir -p "$stage${{path#/tmp}}"
    mount --bind "$path" "$stage${{path#/tmp}}"
done
mount --rbind "$stage" /tmp
echo ready
exec env --ignore-signal=CHLD cat >/dev/null
"""
_NAMESPACES = ["--net", "--pid", "--mount", "--uts"]
_SIGNALS = "INT,TERM,HUP,USR1"


class Network:
    """Skips the test where namespaces cannot be made. Its Python is the warm one, unless `cold`."""

    def __init__(self, *, cold: bool = False) -> None:
        if obstacle := _obstacle():
            pytest.skip(obstacle)
        self.python = PYTHON if cold else warm_python()
        self.root = Path(tempfile.mkdtemp(prefix="nodes-", dir="/tmp"))
        self.shared = self.root / "shared"  # every machine sees it
        self.shared.mkdir()
        (self.root / "stage").mkdir()
        (self.root / "hosts").write_text("127.0.0.1 localhost\n")
        self.machines: list[Machine] = []
        self._switch = _hold(["unshare", "--net", "sh", "-c", _SWITCH, "switch", self.root])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for machine in self.machines:
            machine.kill()
        self._switch.communicate()

    def add(self, name: str, cores: Collection[int] | None = None) -> "Machine":
        """A running machine. `cores` count from 0 among those that the test may use."""
        assert len(self.machines) < _MOST_MACHINES
        machine = Machine(self, name, len(self.machines) + 1, cores)
        self.machines.append(machine)
        with (self.root / "hosts").open("a") as hosts:
            print(machine.address, name, file=hosts)
        machine.boot()
        return machine

    def ip(self, *commands: str) -> None:
        """Configures the switch."""
        _ip(self._switch.pid, commands)


class Machine:
    def __init__(
        self, network: Network, name: str, number: int, cores: Collection[int] | None
    ) -> None:
        self.name = name
        self.address = f"{SUBNET}{number}"
        # The same path for the test and for the machine. It is the home, and outlives `kill`.
        self.disk = network.root / f"disk-{name}"
        self.disk.mkdir()
        self._network = network
        self._number = number
        usable = sorted(os.sched_getaffinity(0))
        self._cores = usable if cores is None else [usable[core % len(usable)] for core in cores]
        self._boots = 0
        self._holder: subprocess.Popen[str] | None = None

    def boot(self) -> None:
        assert self._holder is None
        network = self._network
        self._holder = _hold(
            ["unshare", *_NAMESPACES, "--fork", "--kill-child", "--mount-proc", "sh", "-c",
             _MACHINE, "machine", self.name, network.root / "hosts", network.root / "stage",
             *_code_under_tmp(network.python), self.disk, network.shared]
        )  # fmt: skip
        (self._init,) = psutil.Process(self._holder.pid).children()
        self._boots += 1
        self._port = f"port{self._number}-{self._boots}"  # the last one may still be going away
        # The same hardware address at every boot, or neighbours would remember the old one.
        card = f"name lan address 02:00:00:00:00:{self._number:02x} netns {self._init.pid}"
        network.ip(f"link add {self._port} type veth peer {card}", f"link set {self._port} up")
        self.reconnect()
        _ip(self._init.pid, [f"address add {self.address}/24 dev lan", "link set lan up"])

    def kill(self) -> None:
        """As a power cut: the others hear nothing of it, and only the disk is left."""
        if self._holder is not None:
            self.cut_off()
            self._init.kill()
            self._holder.communicate()
            self._holder = None

    def cut_off(self) -> None:
        """Its packets are dropped without a word."""
        self._network.ip(f"link set {self._port} nomaster")

    def reconnect(self) -> None:
        self._network.ip(f"link set {self._port} master switch")

    def command(self, words: Sequence[str | Path], **environment: str) -> list[str]:
        """The words that run a command there, in its home, with no RAY_ variable but those given.

        A signal to their process group reaches the command alone, and its status comes back.
        """
        inherited = ("RAY_", "TMPDIR", "CHANCEZERO_CLUSTER_DIR")
        unset = [f"--unset={name}" for name in os.environ if name.startswith(inherited)]
        words = [self._network.python if words[0] == PYTHON else words[0], *words[1:]]
        settings = {"HOME": str(self.disk), **environment}
        return [
            "env", f"--ignore-signal={_SIGNALS}",
            "nsenter", f"--target={self._init.pid}", *_NAMESPACES,
            "taskset", "--cpu-list", ",".join(map(str, self._cores)),
            "env", f"--default-signal={_SIGNALS}", f"--chdir={self.disk}", *unset,
            *(f"{name}={value}" for name, value in settings.items()), *map(str, words),
        ]  # fmt: skip

    def run(
        self, words: Sequence[str | Path], stdin: str = "", **environment: str
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.command(words, **environment),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def processes(self) -> list[psutil.Process]:
        """All but its process 1, by the ids that they have outside."""
        if self._holder is None:
            return []
        found, own = [], Path(f"/proc/{self._init.pid}/ns/pid").readlink()
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if pid != self._init.pid and Path(f"/proc/{pid}/ns/pid").readlink() == own:
                    process = psutil.Process(pid)
                    found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        return found

    def leftovers(self) -> list[psutil.Process]:
        wait_until(lambda: not self.processes())
        return self.processes()

    @property
    def pid(self) -> int:
        """Of its process 1, as seen from outside."""
        return self._init.pid

    @property
    def token(self) -> str:
        return (self.disk / ".chancezero" / "token").read_text()


def start_cluster(head: Machine, *others: Machine, cpus: int | None = None, gpus: int = 0) -> str:
    """Returns the cluster's address."""
    start = [*CHANCEZERO, "cluster", "start", "--listen", head.address, *_giving(cpus, gpus)]
    done = head.run(start)
    assert done.returncode == 0, done.stderr
    for machine in others:
        join_cluster(machine, head, cpus=cpus, gpus=gpus)
    return f"{head.address}:{PORT}"


def join_cluster(machine: Machine, head: Machine, cpus: int | None = None, gpus: int = 0) -> None:
    join = [*CHANCEZERO, "cluster", "join", f"{head.address}:{PORT}", "--token-file", "-"]
    done = machine.run([*join, *_giving(cpus, gpus)], stdin=head.token)
    assert done.returncode == 0, done.stderr


def _giving(cpus: int | None, gpus: int) -> list[str]:
    return [f"--gpus={gpus}"] + ([] if cpus is None else [f"--cpus={cpus}"])


def _hold(words: Sequence[str | Path]) -> subprocess.Popen[str]:
    holder = subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    assert holder.stdout is not None
    if (line := holder.stdout.readline()) != "ready\n":
        raise OSError(line + holder.communicate()[0])
    return holder


def _ip(pid: int, commands: Sequence[str]) -> None:
    words = ["nsenter", f"--target={pid}", "--net", "ip", "-batch", "-"]
    subprocess.run(words, input="\n".join(commands), text=True, check=True)


def _code_under_tmp(python: str) -> list[Path]:
    """The checkout and the environment may lie there, and every machine needs them."""
    places = [Path(__file__).parents[2], Path(chancezero.__file__).parent, sys.prefix, *sys.path]
    paths = {
        Path(place).resolve()
        for place in [*places, sys.base_prefix, Path(python).parent]
        if Path(place).is_dir()
    }
    inside = {path for path in paths if Path("/tmp") in path.parents}
    return sorted(path for path in inside if inside.isdisjoint(path.parents))


@functools.cache
def _obstacle() -> str:
    if missing := [tool for tool in _TOOLS if not shutil.which(tool)]:
        return f"needs Linux, with {', '.join(missing)}"
    probe = "ip link add switch type bridge && ip link add one type veth peer name two"
    trial = subprocess.run(
        ["env", "--ignore-signal=HUP", "unshare", *_NAMESPACES, "--fork", "--mount-proc",
         "sh", "-c", probe],
        capture_output=True,
        text=True,
    )  # fmt: skip
    return f"needs root, to make namespaces: {trial.stderr.strip()}" if trial.returncode else ""
