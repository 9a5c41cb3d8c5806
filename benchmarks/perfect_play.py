"""The time and the memory that solving a board takes, without the cache."""

import argparse
import resource
import sys
import time

from chancezero.exact.solving import solve
from chancezero.rules import Variant


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="2048-3x3", choices=["2048-2x2", "2048-3x3"])
    parser.add_argument("--threads", type=int, help="default: every core")
    options = parser.parse_args()

    start = time.perf_counter()
    solution = solve(Variant(options.game), threads=options.threads)
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    print(
        f"{options.game}: the start is worth {solution.value:.9f}; {solution.starts[-1]:,} "
        f"afterstates in {seconds:.1f} s and {peak / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    main()
