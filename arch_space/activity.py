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
    idle_cycles: int = 0
    """Those of `cycles` in which the tiles stand still: stalls, changes of phase and waits for DMA."""
    dram_bytes: int = 0
    """Moved by DMA, in either direction."""
    config_loads: int = 0
    """Configuration words loaded during the run. One is a word for every tile."""
    phases: tuple["Activity", ...] = ()
    """Its parts, if it is that of a run of several phases."""

    @property
    def by_phase(self) -> tuple["Activity", ...]:
        return self.phases or (self,)
