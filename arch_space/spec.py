"""One array, as the mapper, the simulator and the cost model see it."""

from dataclasses import dataclass

FILE_SIZE = 8
"""Registers in a file. A file takes one write and one read a cycle."""


@dataclass(frozen=True)
class Tile:
    x: int
    y: int
    units: frozenset[str]
    registers: int


@dataclass(frozen=True)
class Link:
    """A one-way wire between two positions in `Array.tiles`. It accepts a value in every cycle."""

    source: int
    target: int
    latency: int = 1


@dataclass(frozen=True)
class Timing:
    """How long a unit takes. One that is not pipelined keeps its tile busy for all those cycles."""

    cycles: int = 1
    pipelined: bool = True


@dataclass(frozen=True)
class Array:
    rows: int
    columns: int
    tiles: tuple[Tile, ...]
    """The tiles that exist, row by row."""
    links: tuple[Link, ...]
    """A link's position here is its id, which is upstream's on a mesh and a king mesh."""
    config_words: int = 20
    timings: tuple[tuple[str, Timing], ...] = ()
    """By unit, for those that take more than a cycle. For memory units it is the time of a load."""
    word_bits: int = 64
    float_bits: int = 64
    memory_bytes: int | None = None
    """Scratchpad capacity; None for one that holds any kernel."""

    def timing(self, unit: str) -> Timing:
        return dict(self.timings).get(unit, Timing())
