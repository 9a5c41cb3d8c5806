"""Reading a cluster's address, finding one for `auto`, and seeing whether it answers."""

import os
import re
import socket
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from chancezero.errors import UsageError
from chancezero.launch.clusters.files import running_node
from chancezero.launch.clusters.ray_start import IDLE_AGENT
from chancezero.wording import command_line

AUTO = "auto"
DEFAULT_PORT = 6379
PORTS = range(1024, 65536)  # Ray refuses the others

_ADDRESS = re.compile(r"(?P<host>[\w.-]+|\[[\da-f:.]+\])(?::(?P<port>\d{1,9}))?", re.ASCII | re.I)
_CONNECT_SECONDS = 3


class NoAnswerError(UsageError):
    """Nothing that is a cluster's head answers at an address."""


def check_address(text: str) -> str:
    """`auto` or HOST:PORT, with Ray's usual port if there is none."""
    text = str(text).strip()
    if text.lower() == AUTO:
        return AUTO
    if "://" in text:
        raise UsageError(
            f"the address {text!r} is a URL, as for Ray Client or Ray's dashboard. Run this on "
            f"one of the cluster's machines, with the head's HOST:{DEFAULT_PORT} or `auto`."
        )
    found = _ADDRESS.fullmatch(text)
    if not found or text.isdigit() or (port := int(found["port"] or DEFAULT_PORT)) not in PORTS:
        raise UsageError(
            f"{text!r} is not a cluster's address. Give HOST:PORT, with a port from "
            f"{PORTS[0]} to {PORTS[-1]}, or `auto`."
        )
    return f"{found['host']}:{port}"


def find_address(text: str) -> str:
    """HOST:PORT. `auto` is RAY_ADDRESS, or else the cluster that this machine is a node of."""
    if (address := check_address(text)) != AUTO:
        return address
    named = os.environ.get("RAY_ADDRESS", "")
    with suppress(UsageError):  # it may name the dashboard, for `ray job`
        if (address := check_address(named)) != AUTO and named != "local":
            return address
    if node := running_node():
        return node.head
    # The others are the embedded Rays of jobs.
    stock = [each for each in local_raylets() if each["--runtime_env_agent_command"] != IDLE_AGENT]
    heads = sorted({each["--gcs-address"] for each in stock})
    if len(heads) > 1:
        raise UsageError(f"this machine is in several clusters. Name one of {', '.join(heads)}.")
    if not heads:
        raise UsageError(
            "this machine is not a node of any cluster. "
            f"Start one with: {command_line('cluster', 'start')}"
        )
    return heads[0]


def local_raylets() -> Iterator[defaultdict[str, str]]:
    """The flags of each."""
    for process in psutil.process_iter(["cmdline"]):
        program, *words = process.info["cmdline"] or [""]
        if Path(program).name == "raylet":
            yield defaultdict(str, (word.partition("=")[::2] for word in words))


def reach(address: str, seconds: float) -> str:
    """Waits for the port to take a connection. Returns this machine's address on the way there."""
    host, _, port = address.rpartition(":")
    deadline = time.monotonic() + seconds
    while True:
        try:
            with socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS) as link:
                return str(link.getsockname()[0])
        except (socket.gaierror, UnicodeError):
            raise NoAnswerError(
                f"no machine is called {host}. Check the name, or give its IP address."
            ) from None
        except OSError as error:
            if time.monotonic() >= deadline:
                raise NoAnswerError(
                    f"no cluster answers at {address} ({(error.strerror or str(error)).lower()}). "
                    "Check that its head is running, that it was started with --listen, "
                    "and that no firewall is in the way."
                ) from None
        time.sleep(0.5)
