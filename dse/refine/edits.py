"""Changes to an array. They name tiles by position, so any can be made after any other."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

from arch_space.build import slow_units, with_machine
from arch_space.custom_entries import split_custom_units, with_custom_units
from arch_space.pruning import without
from arch_space.spec import Array, Link, Tile
from arch_space.topology import Position, Wire
from arch_space.units import MEMORY, ONE_WAY_MEMORY, Timing
from dse.refine.demand import PORT

REGISTER_STEPS = (0, 2, 4, 6, 8, 12, 16, 24, 32, 48, 64)


class Edit(NamedTuple):
    kind: str
    """Those of one kind differ in size, and at most one of them is tried in a round."""
    label: str
    change: Callable[[Array], Array]


def edited(array: Array, edits: Iterable[Edit]) -> Array:
    """In the form that a file gives it, without mention of anything that is gone."""
    array = without(reduce(lambda array, edit: edit.change(array), edits, array))
    words = min(array.config_words, max(map(array.words_of, array.tiles)))
    tiles = (one if array.words_of(one) < words else replace(one, config_words=None) for one in array.tiles)
    array, custom = split_custom_units(replace(array, tiles=tuple(tiles), config_words=words))
    return with_custom_units(array, [entry for entry in custom if entry.tiles])


def on_tiles(kind: str, what: str, places: Collection[Position], change: Callable[[Tile], Tile]) -> Edit:
    label = f"{what} on {len(places)} tile{'s' * (len(places) != 1)}"
    return Edit(kind, label, partial(with_tiles, dict.fromkeys(places, change)))


def with_tiles(changes: Mapping[Position, Callable[[Tile], Tile]], array: Array) -> Array:
    tiles = (changes[one.position](one) if one.position in changes else one for one in array.tiles)
    return replace(array, tiles=tuple(tiles))


def units_of(tile: Tile) -> frozenset[str]:
    """With `PORT` for the memory units."""
    ports = tile.units & (MEMORY | ONE_WAY_MEMORY)
    return tile.units - ports | {PORT} if ports else tile.units


def units_in(array: Array) -> set[str]:
    return {unit for tile in array.tiles for unit in units_of(tile)}


def holders(unit: str, array: Array) -> list[Position]:
    return [tile.position for tile in array.tiles if unit in units_of(tile)]


def with_unit(unit: str, tile: Tile) -> Tile:
    return replace(tile, units=tile.units | (MEMORY if unit == PORT else {unit}))


def without_units(units: Collection[str], tile: Tile) -> Tile:
    return replace(tile, units=tile.units.difference(units, MEMORY | ONE_WAY_MEMORY if PORT in units else ()))


def with_fields(fields: Mapping[str, Any], array: Array) -> Array:
    return with_machine(array, **{"address_multipliers": array.address_multipliers, **fields})


def with_timings(timings: Mapping[str, Timing], array: Array) -> Array:
    return replace(array, timings=slow_units({**dict(array.timings), **timings}))


def with_links(wires: Iterable[Wire], array: Array) -> Array:
    index = {tile.position: number for number, tile in enumerate(array.tiles)}
    latency = min((link.latency for link in array.links), default=1)
    added = (Link(index[a], index[b], latency) for a, b in wires if a in index and b in index)
    return replace(array, links=(*array.links, *added))


def sizes_up_to(most: int) -> list[int]:
    """A few, from 1 to `most`, that grow by about half each."""
    return sorted({round(most / 1.5**step) for step in range(7)} - {0}) if most > 0 else []
