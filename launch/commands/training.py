"""`train` and `sync`."""

import os
from argparse import Namespace

from chancezero.errors import UsageError
from chancezero.launch.commands.arguments import AddCommand, add_address, add_settings, path

_FLAGS = ("game", "seed")  # keys that other commands take as flags


def add_commands(command: AddCommand) -> None:
    train = command("train", _train, "Train an agent, or resume a run.")
    train.add_argument(
        "config",
        nargs="?",
        metavar="CONFIG",
        help="a YAML file or a built-in config, for a new run",
    )
    add_settings(train, "overrides of the config, such as stop.minutes=30")
    train.add_argument(
        "--run", type=path, metavar="DIR", help="to begin or resume; default: a new folder in runs/"
    )
    for key in _FLAGS:
        train.add_argument(f"--{key}", help=f"the same as {key}={key.upper()}")
    add_address(train)
    train.add_argument(
        "--dry-run",
        action="store_true",
        help="print the plan and what would idle; resources.* may exceed this machine",
    )
    train.add_argument(
        "--nodes", type=int, metavar="N", help="for --dry-run: equal nodes, on paper"
    )

    sync = command("sync", _sync, "Upload a run or a sweep to Weights & Biases.")
    sync.add_argument("run", type=path, metavar="DIR", help="the run folder")


def _train(options: Namespace) -> None:
    from chancezero.launch.training.job import plan_training, run_training

    source, overrides = options.config, options.settings
    # argparse takes a first key=value for the config.
    if source and "=" in source and not os.path.lexists(source):
        source, overrides = None, [source, *overrides]
    flags = [f"{key}={value}" for key in _FLAGS if (value := getattr(options, key)) is not None]
    job = source, [*overrides, *flags], options.run
    if options.dry_run:
        print(plan_training(*job, address=options.address, nodes=options.nodes))
    elif options.nodes is not None:
        raise UsageError("--nodes is only for --dry-run. To train on a cluster, give --address.")
    else:
        run_training(*job, address=options.address)


def _sync(options: Namespace) -> None:
    from chancezero.configs.schema import WandbConfig
    from chancezero.configs.stored import stored_settings
    from chancezero.evaluation.sweeps.folder import SweepFolder
    from chancezero.runs.folder import RunFolder
    from chancezero.tracking.tracker import sync

    if (sweep := SweepFolder(options.run)).record.exists():
        record = sweep.read_record()
        sync(WandbConfig(**record.settings["wandb"]), sweep.path, *record.tracked_run(), print)
        return
    folder = RunFolder(options.run)
    folder.read_record()
    config = stored_settings(folder.config)
    sync(WandbConfig(**config["wandb"]), folder.path, *folder.tracked_run(config), print)
