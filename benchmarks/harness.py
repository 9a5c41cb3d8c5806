"""What the benchmarks share. Each is a function, whose signature is its command line."""

import inspect
import os
import subprocess
import sys
import time
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable

CHANCEZERO = [sys.executable, "-m", "chancezero"]
RSS_BYTES = 1 if sys.platform == "darwin" else 1024  # the unit of ru_maxrss


def main(*measures: Callable[..., int | None]) -> None:
    """Of several, the first word chooses one. It gets the other words, and a flag for each of its
    keyword arguments. What it returns is the exit status."""
    style = {"formatter_class": RawDescriptionHelpFormatter}
    parser = ArgumentParser(description=sys.modules["__main__"].__doc__, **style)
    named = {each.__name__.replace("_", "-"): each for each in measures}
    measure, rest = measures[0], sys.argv[1:]
    if len(measures) > 1:
        parser.add_argument("measure", choices=named)
        measure, rest = named[parser.parse_args(rest[:1]).measure], rest[1:]
        parser = ArgumentParser(description=inspect.getdoc(measure), **style)
    parser.add_argument("words", nargs="*")
    for name, each in inspect.signature(measure).parameters.items():
        if each.kind is each.KEYWORD_ONLY:
            given = {"required": True} if each.default is each.empty else {"default": each.default}
            parser.add_argument(f"--{name.replace('_', '-')}", type=each.annotation, **given)
    flags = vars(parser.parse_intermixed_args(rest))
    sys.exit(measure(*flags.pop("words"), **flags))


def timed(*words: object) -> tuple[float, float]:
    """A command's seconds, and the peak gigabytes of it or of a process that it waited for."""
    start = time.perf_counter()
    process = subprocess.Popen([*CHANCEZERO, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"chancezero {words[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * RSS_BYTES / 1e9
