"""`sweep` and `report`."""

import time
from argparse import Namespace
from pathlib import Path

from chancezero.launch.commands.arguments import AddCommand, add_address, add_settings, path


def add_commands(command: AddCommand) -> None:
    sweep = command("sweep", _sweep, "Compare many agents on the same games, or go on doing so.")
    sweep.add_argument("config", metavar="CONFIG", help="a YAML file or a built-in sweep")
    add_settings(sweep, "overrides for every cell, such as games=1000 or model=runs/a")
    sweep.add_argument("--run", type=path, metavar="DIR", help="default: a new folder in runs/")
    add_address(sweep)
    sweep.add_argument("--dry-run", action="store_true", help="list the cells, and play nothing")

    report = command("report", _report, "Write a page, tables and figures of sweeps or runs.")
    report.add_argument(
        "folders", type=path, nargs="+", metavar="DIR", help="sweeps, runs, or a folder of runs"
    )
    report.add_argument(
        "--out", type=path, metavar="DIR", help="default: DIR/report, or ./report for several"
    )


def _sweep(options: Namespace) -> None:
    from chancezero.launch.sweeping.job import run_sweep

    stamp = time.strftime("%Y%m%d-%H%M%S")
    run = options.run or Path("runs", f"{Path(options.config).stem}-{stamp}")
    run_sweep(
        options.config, options.settings, run, address=options.address, dry_run=options.dry_run
    )


def _report(options: Namespace) -> None:
    from chancezero.evaluation.report.folders import run_report

    run_report(options.folders, options.out)
