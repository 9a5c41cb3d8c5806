"""The time and the memory that solving a board takes, without the cache."""

import resource
import time

from harness import RSS_BYTES, main

from chancezero.exact.solving import solve
from chancezero.rules import Variant


def perfect_play(*, game: str = "2048-3x3", threads: int = 0) -> None:
    start = time.perf_counter()
    solution = solve(Variant(game), threads=threads or None)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_BYTES
    print(f"{game}: the start is worth {solution.value:.9f}; {solution.starts[-1]:,}", end=" ")
    print(f"afterstates in {seconds:.1f} s and {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main(perfect_play)
