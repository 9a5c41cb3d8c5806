"""`cluster start`, `join` and `stop`: checks the request, and starts or ends the local node."""

import getpass
import ipaddress
import shlex
import socket
import sys
import time
from contextlib import suppress

import psutil

from chancezero.errors import RunError, UsageError
from chancezero.files import user_path
from chancezero.hardware import Resources, claim_resources
from chancezero.launch.clusters import files
from chancezero.launch.clusters.addresses import AUTO, PORTS, check_address
from chancezero.launch.clusters.daemon import STOP_NOW, log_path, serve, serve_in_background
from chancezero.launch.clusters.files import NodeSettings, running_node, token_path
from chancezero.launch.clusters.handshake import Greeting, WrongTokenError, greet, stored_token
from chancezero.launch.clusters.status import spell_resources
from chancezero.pending import Deadline
from chancezero.provenance import code_version
from chancezero.wording import command_line, warn

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_STOP_SECONDS = 40
_TOKEN_FILE_BYTES = 1 << 16


def start(listen: str, port: int, cpus: int | None, gpus: int | None, *, block: bool) -> None:
    _check_no_node()
    if port not in PORTS:
        raise UsageError(f"the port is {port}. Give one from {PORTS[0]} to {PORTS[-1]}.")
    host = _own_address(listen)
    family, head = socket.AF_INET, f"{host}:{port}"
    if ":" in host:
        family, head = socket.AF_INET6, f"[{host}]:{port}"
    try:
        socket.create_server((host, port), family=family).close()
    except OSError:
        raise UsageError(f"port {port} is in use. Choose another with --port.") from None
    resources = _claim(cpus, gpus)
    files.ensure_token()
    settings = NodeSettings(head, True, host, resources.cpus, resources.gpus)
    _run(settings, _instructions(settings, resources), block)


def join(
    address: str,
    listen: str | None,
    token_file: str | None,
    cpus: int | None,
    gpus: int | None,
    *,
    block: bool,
) -> None:
    if (head := check_address(address)) == AUTO:
        raise UsageError("`cluster join` needs the HOST:PORT that `cluster start` printed.")
    _check_no_node()
    host = None if listen is None else _own_address(listen)
    resources = _claim(cpus, gpus)
    greeting = _greet_with_token(head, token_file)
    greeting.check_versions(head)
    for node in greeting.nodes:
        if node.is_head and node.version not in (None, code_version()):
            raise UsageError(
                f"the cluster at {head} was started with another version of chancezero: "
                f"{node.version}, where this machine has {code_version()}. Install the same one "
                "on both, and if the head's has changed, start the cluster again."
            )
    host = host or greeting.own_address
    settings = NodeSettings(head, False, host, resources.cpus, resources.gpus)
    _run(settings, f"Joined the cluster at {head}, with {spell_resources(resources)}.", block)


def stop() -> str:
    """Ends this machine's node, and on the head the whole cluster. Returns what to tell."""
    if (node := running_node()) is None:
        return "No node that `cluster start` or `cluster join` began is running on this machine."
    remark = ""
    if node.is_head:
        try:
            left = greet(node.head, stored_token(), patient=False, dismiss=True).nodes
            names = ", ".join(each.name for each in left if not each.is_head)
            remark = f" These nodes did not leave; end them there: {names}." if names else ""
        except UsageError:
            remark = " It could not tell the other nodes, so run `cluster stop` on each."
    with suppress(psutil.NoSuchProcess):
        daemon = psutil.Process(node.daemon)
        # From another container with the same home and host name, the number is a stranger's.
        if running_node() == node and "chancezero" in " ".join(daemon.cmdline()):
            daemon.send_signal(STOP_NOW)
            daemon.resume()
    deadline = Deadline(_STOP_SECONDS)
    while running_node() == node:
        if not deadline.remaining:
            raise RunError(f"the node's process, {node.daemon}, did not end. See {log_path()}.")
        time.sleep(0.05)
    return f"{'Stopped' if node.is_head else 'Left'} the cluster at {node.head}.{remark}"


def _run(settings: NodeSettings, message: str, block: bool) -> None:
    if block:
        serve(settings, lambda: print(message, flush=True))
    else:
        serve_in_background(settings)
        print(message)


def _instructions(settings: NodeSettings, resources: Resources) -> str:
    lines = [f"Started a cluster at {settings.head}, with {spell_resources(resources)}."]
    if ipaddress.ip_address(settings.listen).is_loopback:
        lines += ["Only this machine can reach it. To let others join, start it with --listen."]
    else:
        fetch = shlex.join(["ssh", settings.listen, shlex.join(["cat", str(token_path())])])
        lines += [
            "On each other machine, run:",
            f"  {fetch} | chancezero cluster join {settings.head} --token-file -",
            "Without ssh, run only the `cluster join` with the address, and it asks for the token.",
        ]
    train = command_line("train", "2048-alphazero", "--address", AUTO)
    return "\n".join([*lines, "Train on it with:", f"  {train}"])


def _check_no_node() -> None:
    if node := running_node():
        raise files.already_running(node)


def _claim(cpus: int | None, gpus: int | None) -> Resources:
    """A node may give no cores, to hold only the head or a driver."""
    claimed = claim_resources(cpus or None, gpus, warn)
    return Resources(0, claimed.gpus) if cpus == 0 else claimed


def _own_address(listen: str) -> str:
    """The IP address, if it is one of this machine's."""
    with suppress(OSError, UnicodeError):
        found = socket.getaddrinfo(listen.strip().strip("[]"), 0, type=socket.SOCK_STREAM)
        family, *_, place = min(found, key=lambda each: each[0] != socket.AF_INET)
        host = str(place[0])
        ip = ipaddress.ip_address(host)
        # Debian gives a machine's own name a loopback address, which no one else can reach.
        misleading = ip.is_loopback and listen.strip().strip("[]") not in _LOOPBACK
        if not ip.is_unspecified and not misleading:
            with socket.socket(family) as trial:
                trial.bind((host, 0))
            return host
    addresses = [
        each.address
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family == socket.AF_INET
    ]
    raise UsageError(
        f"--listen {listen!r} is not an address at which other machines reach this one. "
        f"It has: {', '.join(addresses)}."
    )


def _greet_with_token(head: str, token_file: str | None) -> Greeting:
    """A token that is given replaces the stored one, once the head has taken it."""
    if token_file is None:
        try:
            if not token_path().exists():
                raise WrongTokenError(
                    f"joining {head} takes the head's token, and {token_path()} does not exist. "
                    "Paste the line that `cluster start` printed, or give --token-file."
                )
            files.ensure_token()
            return greet(head, stored_token())
        except WrongTokenError:
            if not sys.stdin.isatty():
                raise
    source = {None: "what was typed", "-": "standard input"}.get(token_file, str(token_file))
    token = files.clean_token(_read_token(token_file), source)
    greeting = greet(head, {source: {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}})
    files.save_token(token)
    return greeting


def _read_token(token_file: str | None) -> bytes:
    try:
        if token_file is None:
            return getpass.getpass("The head's token (it is not shown): ").encode()
        if token_file == "-":
            return sys.stdin.buffer.read(_TOKEN_FILE_BYTES)
        with user_path(token_file).open("rb") as file:
            return file.read(_TOKEN_FILE_BYTES)
    except EOFError:
        return b""
    except OSError:
        # The name is not quoted, in case it is the token itself.
        raise UsageError(
            "cannot read the file that --token-file names. Give the path of a copy of the "
            "head's token, or - for standard input."
        ) from None
