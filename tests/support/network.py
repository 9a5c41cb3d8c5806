"""Running a command on a pretend network, and reporting all that it does beyond loopback.

The namespace looks like a machine on a LAN, with an address and a default route, so a program that
wants a real interface finds one. Both ends of its cable are inside, so nothing can leave.
"""

import functools
import ipaddress
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

# From the block that is reserved for documentation.
LAN_ADDRESS = "192.0.2.2"
GATEWAY = "192.0.2.1"

# In its own PID namespace, everything ends with the command, even after a timeout.
_UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_SET_UP = f"""
set -e
ip link set lo up
# IPv6 would announce itself, and be counted as traffic.
if [ -d /proc/sys/net/ipv6 ]; then echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6; fi
ip link add lan type veth peer name unplugged
ip address add {LAN_ADDRESS}/24 dev lan
ip link set unplugged up
ip link set lan up
ip route add default via {GATEWAY}
set +e
"""
# Tracing every send would slow Ray to a crawl; the interface's counter sees those.
_WATCH = """
records=$1
shift
strace --follow-forks --seccomp-bpf --trace=bind,connect --signal=none -o "$records/calls" "$@"
status=$?
cat /proc/net/dev >"$records/counters"
exit $status
"""
_CALL = re.compile(r'(bind|connect)\(\d+, \{sa_family=AF_INET6?, \w+=htons\((\d+)\)[^"]*"([^"]+)"')
_DNS_PORT = 53


@dataclass(frozen=True)
class Watched:
    process: subprocess.CompletedProcess[str]
    loopback_calls: int  # Above zero if the command used sockets and the watch saw them.
    leaks: list[str]


def run_watched(
    command: Sequence[str | Path], *, timeout: float, cwd: Path | None = None
) -> Watched:
    """Runs the command with no RAY_ variables to help it. Skips the test where it cannot."""
    if obstacle := _obstacle():
        pytest.skip(obstacle)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    with tempfile.TemporaryDirectory() as records:
        process = _run_inside(command, records, timeout=timeout, cwd=cwd, environment=environment)
        calls = socket_calls(Path(records, "calls").read_text())
        packets = _packets_sent(Path(records, "counters").read_text())

    # A resolver on loopback passes the name on.
    leaks = [
        f"{call} {host}:{port}"
        for call, host, port in calls
        if not _is_loopback(host) or port == _DNS_PORT
    ]
    loopback_calls = len(calls) - len(leaks)
    if packets:
        leaks.append("packets sent")
    return Watched(process, loopback_calls, leaks)


def socket_calls(trace: str) -> list[tuple[str, str, int]]:
    """The call, host and port of each `bind` and `connect` in what strace wrote."""
    found = _CALL.findall(trace)
    return [(call, host.removeprefix("::ffff:"), int(port)) for call, port, host in found]


def _run_inside(
    command: Sequence[str | Path],
    records: str,
    *,
    timeout: float,
    cwd: Path | None = None,
    environment: dict[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*_UNSHARE, "sh", "-c", _SET_UP + _WATCH, "watch", records, *command],
        capture_output=True,
        text=True,
        timeout=timeout,
        cwd=cwd,
        env=environment,
    )


@functools.cache
def _obstacle() -> str:
    if missing := [tool for tool in ("unshare", "ip", "strace") if not shutil.which(tool)]:
        return f"needs {', '.join(missing)}"
    with tempfile.TemporaryDirectory() as records:
        trial = _run_inside(["true"], records, timeout=30)
    if trial.returncode != 0:
        return f"needs root, to trace in a network namespace: {trial.stderr.strip()}"
    return ""


def _is_loopback(host: str) -> bool:
    return ipaddress.ip_address(host).is_loopback


def _packets_sent(counters: str) -> int:
    """From /proc/net/dev: eight columns for receiving, then bytes and packets sent."""
    return int(counters.split("lan:")[1].split()[9])
