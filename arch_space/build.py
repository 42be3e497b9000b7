"""An array from a few parameters."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, TypeVar

from arch_space.spec import Array, Link, Tile
from arch_space.topology import TOPOLOGIES, grid, wires
from arch_space.units import BASIC, FLOAT_ARITHMETIC, LATENCIES, MEMORY, UNITS, Timing
from userfiles.errors import InputError, unknown

T = TypeVar("T")
Pattern = Callable[[int, int, int, int], bool]
"""Whether the tile at (x, y) is chosen, in an array of so many rows and columns."""

MEMORY_TILES: dict[str, Pattern] = {
    "left": lambda x, y, rows, columns: x == 0,
    "left_top": lambda x, y, rows, columns: x == 0 or y == 0,
    "border": lambda x, y, rows, columns: x in (0, columns - 1) or y in (0, rows - 1),
    "all": lambda x, y, rows, columns: True,
}
# All pass through the middle tile, so any two meet, and in no fewer tiles on a larger array.
PLACEMENTS: dict[str, Pattern] = {
    "all": lambda x, y, rows, columns: True,
    "checkerboard": lambda x, y, rows, columns: (x - columns // 2 + y - rows // 2) % 2 == 0,
    "one_column": lambda x, y, rows, columns: x == columns // 2,
    "one_tile": lambda x, y, rows, columns: (x, y) == (columns // 2, rows // 2),
    "none": lambda x, y, rows, columns: False,
}


def build_array(
    rows: int = 4,
    columns: int = 4,
    topology: str = "mesh",
    registers: int = 32,
    *,
    link_latency: int = 1,
    config_words: int = 20,
    memory_tiles: str = "left_top",
    memory_bytes: int | None = None,
    load_latency: int = 1,
    multipliers: str = "all",
    dividers: str = "all",
    floating_point: str = "all",
    fmath: str = "all",
    word_bits: int = 64,
    float_bits: int = 64,
    latencies: str | Mapping[str, Timing] = "unit",
    omitted_units: str = "",
    **machine: Any,
) -> Array:
    """The defaults give upstream's 4x4 mesh, with `fmath` added to every tile.

    `omitted_units` names, with spaces between, those that no tile gets, whatever their placement.
    `machine` holds any other fields of `Array`, such as `banks`.
    """
    patterns = (
        _named("memory_tiles", memory_tiles, MEMORY_TILES),
        *(_named("placement", name, PLACEMENTS) for name in (multipliers, dividers, floating_point, fmath)),
    )
    _named("topology", topology, TOPOLOGIES)
    timings = _named("latencies", latencies, LATENCIES) if isinstance(latencies, str) else latencies
    omitted = frozenset(
        _named("unit", name, {unit: unit for unit in UNITS}) for name in omitted_units.split()
    )
    array = Array(
        rows=rows,
        columns=columns,
        tiles=_tiles(rows, columns, registers, patterns, omitted),
        links=_links(rows, columns, topology, link_latency),
        config_words=config_words,
        timings=slow_units({**dict.fromkeys(MEMORY, Timing(load_latency)), **timings}),
        word_bits=word_bits,
        float_bits=float_bits,
        memory_bytes=memory_bytes,
    )
    return with_machine(array, **machine)


def with_machine(array: Array, address_multipliers: int | None = None, **fields: Any) -> Array:
    """Addresses have multipliers, unless told otherwise, only where the array has some for data."""
    terms = fields.get("address_terms", array.address_terms)
    if address_multipliers is None:
        address_multipliers = terms * any("mul" in tile.units for tile in array.tiles)
    return replace(array, address_multipliers=min(address_multipliers, terms), **fields)


def slow_units(timings: Mapping[str, Timing]) -> tuple[tuple[str, Timing], ...]:
    """`Array.timings` in the one form that makes equal arrays compare equal."""
    return tuple((unit, timings[unit]) for unit in sorted(timings) if timings[unit].cycles > 1)


def _named(what: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise InputError(unknown(what, name, known))
    return known[name]


@lru_cache(maxsize=256)
def _tiles(
    rows: int, columns: int, registers: int, patterns: tuple[Pattern, ...], omitted: frozenset[str]
) -> tuple[Tile, ...]:
    return tuple(_tile(x, y, units - omitted, registers) for x, y, units in _layout(rows, columns, patterns))


@lru_cache(maxsize=1024)
def _layout(rows: int, columns: int, patterns: tuple[Pattern, ...]) -> list[tuple[int, int, frozenset[str]]]:
    return [(x, y, _units(*(has(x, y, rows, columns) for has in patterns))) for x, y in grid(rows, columns)]


_tile = lru_cache(maxsize=65536)(Tile)


@cache
def _units(memory: bool, multiplier: bool, divider: bool, floating: bool, fmath: bool) -> frozenset[str]:
    optional = (
        (memory, MEMORY),
        (multiplier, {"mul"}),
        (divider, {"div"}),
        (floating, FLOAT_ARITHMETIC),
        (floating and divider, {"fdiv"}),
        (floating and fmath, {"fmath"}),
    )
    return BASIC.union(*(units for present, units in optional if present))


@lru_cache(maxsize=1024)
def _links(rows: int, columns: int, topology: str, latency: int) -> tuple[Link, ...]:
    return tuple(
        Link(y * columns + x, to_y * columns + to_x, latency)
        for (x, y), (to_x, to_y) in wires(topology, grid(rows, columns), rows, columns)
    )
