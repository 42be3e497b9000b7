"""An array without some of its tiles and links."""

from collections.abc import Collection
from dataclasses import replace

from arch_space.spec import REGISTERS, UNIT, Array, End, Link, Tile
from arch_space.topology import Position, Wire


def without(array: Array, tiles: Collection[Position] = (), links: Collection[Wire] = ()) -> Array:
    """A tile's links go with it. A crosspoint of what is gone no longer counts as missing."""
    kept = [tile for tile in array.tiles if tile.position not in tiles]
    index = {tile.position: number for number, tile in enumerate(kept)}
    wires = (
        Link(index[source], index[target], link.latency)
        for link, (source, target) in zip(array.links, array.wires, strict=True)
        if source in index and target in index and (source, target) not in links
    )
    array = replace(array, tiles=tuple(kept), links=tuple(wires))
    return replace(array, tiles=tuple(_with_real_gaps(tile, array) for tile in kept))


def crosspoints(tile: Tile, array: Array) -> list[tuple[End, End]]:
    """All that a full crossbar has on that tile, each from where a value comes to where it goes."""
    own: list[End] = [UNIT, REGISTERS] if tile.registers else [UNIT]
    origins = [*own, *(source for source, target in array.wires if target == tile.position)]
    goals = [*own, *(target for source, target in array.wires if source == tile.position)]
    return [(origin, goal) for origin in origins for goal in goals if (origin, goal) != (UNIT, UNIT)]


def _with_real_gaps(tile: Tile, array: Array) -> Tile:
    if not tile.missing_crosspoints:
        return tile
    return replace(tile, missing_crosspoints=tile.missing_crosspoints.intersection(crosspoints(tile, array)))
