"""Keeps Python's cyclic garbage collector out of the compiler's way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 200_000
"""Between collections. At Python's default of 700, they take a third of a compilation."""


@contextmanager
def seldom_collected() -> Iterator[None]:
    """Also a decorator."""
    before = gc.get_threshold()
    gc.set_threshold(max(before[0], _ALLOCATIONS) if before[0] else 0)
    try:
        yield
    finally:
        gc.set_threshold(*before)
