"""The `chancezero` command: picks the subcommand, and turns errors into exit statuses."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from chancezero.errors import RunError, UsageError, unknown_name
from chancezero.launch.commands import cluster, evaluating, inspecting, sweeping, training, viewing
from chancezero.streams import outlets

_FAMILIES = (training, evaluating, sweeping, viewing, cluster, inspecting)


def main(arguments: Sequence[str] | None = None) -> int:
    # A stray Ray call must fail, rather than start a Ray that is not confined to loopback.
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
    with outlets() as output:
        status = _run(sys.argv[1:] if arguments is None else list(arguments))
        output.flush()
        # A reader that leaves, as `head` does, has all that it wants.
        if output.error and not isinstance(output.error, BrokenPipeError):
            print(f"error: cannot write the output: {output.error.strerror}.", file=sys.stderr)
            return status or 1
    return status


def _run(arguments: list[str]) -> int:
    try:
        options = _parse(arguments)
        options.command(options)
    except (UsageError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except SystemExit as ending:  # after --help, or for a signal
        return int(ending.code or 0)
    return 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="chancezero", description="Trains and evaluates agents for games of chance."
    )
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(
        name: str, run: Callable[[argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        subparser.set_defaults(command=run)
        return subparser

    for family in _FAMILIES:
        family.add_commands(command)

    if not arguments or arguments[0].startswith("-"):
        return parser.parse_args(arguments or ["--help"])
    if arguments[0] not in subparsers.choices:
        raise unknown_name("command", arguments[0], subparsers.choices)
    chosen = subparsers.choices[arguments[0]]
    options, rest = chosen.parse_known_intermixed_args(arguments[1:])
    # `wandb agent` passes overrides as --key=value.
    if strays := [word for word in rest if "=" not in word or "settings" not in options]:
        chosen.error(f"unrecognized arguments: {' '.join(strays)}")
    if rest:
        options.settings = [*options.settings, *rest]
    return options
