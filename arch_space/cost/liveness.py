"""What synthesis keeps of an array: the units, registers and links on a way to memory or the host."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product

from arch_space.instruction_format import ArrayFormat, Port, TileFormat
from arch_space.spec import REGISTERS, UNIT
from arch_space.units import MEMORY, ONE_WAY_MEMORY

_OBSERVED = frozenset({*MEMORY, *ONE_WAY_MEMORY, "return", "fmath"})
"""Units whose operands leave the array."""
_Holder = int | tuple[int, str]
"""Of a value: a link, or a tile's operands, results or registers."""


def live_tiles(formats: ArrayFormat) -> Sequence[TileFormat]:
    """Each without its dead parts. Tiles that are alike still share one format."""
    tiles = formats.tiles
    if all(tile.units & _OBSERVED and tile.registers and not tile.missing_crosspoints for tile in tiles):
        return tiles
    origins = [_holders(number, "results", links) for number, links in enumerate(formats.links_in)]
    goals = [_holders(number, "operands", links) for number, links in enumerate(formats.links_out)]
    feeders, takers = defaultdict(list), defaultdict(list)
    for tile, entering, leaving in zip(tiles, origins, goals, strict=True):
        feeders[entering[UNIT]].append(leaving[UNIT])
        for (origin, source), (goal, target) in product(entering.items(), leaving.items()):
            is_built = (origin, goal) != (UNIT, UNIT) and (tile.registers or goal != REGISTERS)
            if is_built and (origin, goal) not in tile.missing_crosspoints:
                feeders[target].append(source)
                takers[source].append(target)
    live = _reached(((number, "results") for number, tile in enumerate(tiles) if tile.units), takers)
    observed = ((number, "operands") for number, tile in enumerate(tiles) if tile.units & _OBSERVED)
    live &= _reached(observed, feeders)
    return [
        _without(tile, *(frozenset(port for port, one in ends.items() if one not in live) for ends in both))
        for tile, *both in zip(tiles, origins, goals, strict=True)
    ]


def _holders(tile: int, end_of_unit: str, links: Sequence[int]) -> dict[Port, _Holder]:
    return {UNIT: (tile, end_of_unit), REGISTERS: (tile, REGISTERS), **dict(enumerate(links))}


def _reached(starts: Iterable[_Holder], onward: Mapping[_Holder, list[_Holder]]) -> set[_Holder]:
    found = set(waiting := [*starts])
    while waiting:
        fresh = set(onward[waiting.pop()]) - found
        found |= fresh
        waiting += fresh
    return found


@lru_cache(maxsize=4096)
def _without(tile: TileFormat, origins: Collection[Port], goals: Collection[Port]) -> TileFormat:
    own = UNIT, REGISTERS
    every = product((*own, *range(tile.links_in)), (*own, *range(tile.links_out)))
    gaps = {(origin, goal) for origin, goal in every if origin in origins or goal in goals}
    if REGISTERS in goals:
        tile = replace(tile, registers=0)
    if UNIT in origins:
        tile = replace(tile, units=tile.units & _OBSERVED, counters=0)
        tile = tile if tile.has_memory_port else replace(tile, address_terms=0, address_multipliers=0)
    return replace(tile, missing_crosspoints=tile.missing_crosspoints | gaps)
