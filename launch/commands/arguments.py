"""The arguments that several subcommands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import TypeAlias

from chancezero.files import user_path

# Makes a subcommand from its name, the function that runs it, and its summary.
AddCommand: TypeAlias = Callable[[str, Callable[[Namespace], None], str], ArgumentParser]


def add_settings(parser: ArgumentParser, summary: str) -> None:
    parser.add_argument("settings", nargs="*", default=[], metavar="key=value", help=summary)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_address(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--address",
        metavar="HOST:PORT",
        help="a Ray cluster to run on, or `auto`; default: this machine alone",
    )


def whole_number(text: str) -> int:
    """Also as `1e6` and `1_000_000`."""
    try:
        number = Decimal(text)
        if number.adjusted() < 30 and number == int(number):
            return int(number)
    except (ArithmeticError, ValueError):
        pass
    raise ArgumentTypeError(f"{text!r} is not a whole number")


def path(text: str) -> Path:
    if not text:  # an unset shell variable, which Path would read as the working folder
        raise ArgumentTypeError("the path is empty")
    return user_path(text)
