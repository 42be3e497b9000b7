"""Timing a call."""

from collections.abc import Callable
from statistics import median
from time import perf_counter


def seconds(
    action: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = perf_counter
) -> float:
    """The median of several runs."""
    times = []
    for _ in range(repeats):
        start = clock()
        action()
        times.append(clock() - start)
    return median(times)
