"""What a run did, in the terms that the energy model prices."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Activity:
    """Counts of events on valid values only."""

    cycles: int
    operations: Mapping[tuple[str, int], int]
    """By (unit, bits). An operation that needs two units counts on both. Memory is counted below."""
    loads: int
    stores: int
    link_transfers: tuple[int, ...]
    """By link id."""
    register_writes: int
    register_reads: int
