"""`list` and `bench`."""

import json
from argparse import Namespace

from chancezero.launch.commands.arguments import AddCommand, add_json, add_settings


def add_commands(command: AddCommand) -> None:
    add_json(command("list", _list, "Show the games, searches, models, configs and sweeps."))

    bench = command("bench", _bench, "Measure the throughput of each part of training.")
    bench.add_argument("--config", default="2048-alphazero", help="default: %(default)s")
    add_settings(bench, "overrides of the config")
    bench.add_argument("--model", help="a run folder or model file; default: an untrained net")
    bench.add_argument("--seconds", type=float, default=2, help="of each turn; default: 2")
    add_json(bench)


def _list(options: Namespace) -> None:
    from chancezero.launch.catalogue import catalogue, describe_catalogue

    print(json.dumps(catalogue()) if options.json else describe_catalogue())


def _bench(options: Namespace) -> None:
    from chancezero.launch.bench import describe_figures, run_benchmarks

    figures = run_benchmarks(options.config, options.settings, options.model, options.seconds)
    print(json.dumps(figures) if options.json else describe_figures(figures))
