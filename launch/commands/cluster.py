"""`cluster`."""

import json
from argparse import Namespace

from chancezero.errors import UsageError
from chancezero.launch.commands.arguments import AddCommand, add_json, whole_number

# One parser reads all the actions' flags, since subparsers cannot take them in any order.
_FLAGS = {
    "start": {"listen", "port", "cpus", "gpus", "block"},
    "join": {"head", "address", "listen", "token_file", "cpus", "gpus", "block"},
    "status": {"head", "address", "json"},
    "stop": set(),
}


def add_commands(command: AddCommand) -> None:
    cluster = command("cluster", _cluster, "Start, join, inspect or stop a cluster of machines.")
    cluster.add_argument(
        "action",
        choices=_FLAGS,
        help="start: make this machine the head. join: add it to a cluster. status: show who runs "
        "where. stop: take it out, and on the head end the cluster",
    )
    cluster.add_argument(
        "head", nargs="?", metavar="HOST:PORT", help="join, status: the head's address"
    )
    cluster.add_argument("--address", metavar="HOST:PORT", help="the same, spelled as for `train`")
    cluster.add_argument(
        "--listen",
        metavar="IP",
        help="start, join: the address at which other machines reach this one; default: loopback "
        "for start, and for join the one that leads to the head",
    )
    cluster.add_argument("--port", type=whole_number, metavar="P", help="start: default: 6379")
    cluster.add_argument(
        "--token-file", metavar="FILE", help="join: the head's token; - is standard input"
    )
    for flag, name in (("--cpus", "C"), ("--gpus", "G")):
        cluster.add_argument(
            flag, type=whole_number, metavar=name, help="start, join: what to give; default: all"
        )
    cluster.add_argument("--block", action="store_true", help="start, join: stay in the foreground")
    add_json(cluster)


def _cluster(options: Namespace) -> None:
    from chancezero.launch.clusters import control
    from chancezero.launch.clusters.addresses import DEFAULT_PORT

    _check_flags(options)
    head = options.address if options.head is None else options.head
    node = {"cpus": options.cpus, "gpus": options.gpus, "block": options.block}
    if options.action == "start":
        listen = "127.0.0.1" if options.listen is None else options.listen
        port = DEFAULT_PORT if options.port is None else options.port
        control.start(listen=listen, port=port, **node)
    elif options.action == "join":
        address = "auto" if head is None else head
        control.join(address, listen=options.listen, token_file=options.token_file, **node)
    elif options.action == "status":
        _status("auto" if head is None else head, options.json)
    else:
        print(control.stop())


def _check_flags(options: Namespace) -> None:
    for name in sorted(set().union(*_FLAGS.values()) - _FLAGS[options.action]):
        if (value := getattr(options, name)) is not None and value is not False:
            flag = "address" if name == "head" else f"--{name.replace('_', '-')}"
            raise UsageError(
                f"`cluster {options.action}` takes no {flag}. See `chancezero cluster --help`."
            )
    if options.head is not None and options.address is not None:
        raise UsageError("the head's address is given twice. Leave out --address.")


def _status(address: str, as_json: bool) -> None:
    from chancezero.launch.clusters.addresses import find_address
    from chancezero.launch.clusters.handshake import greet
    from chancezero.launch.clusters.status import describe_cluster, summarise_cluster

    head = find_address(address)
    summary = summarise_cluster(head, greet(head))
    print(json.dumps(summary) if as_json else describe_cluster(summary))
