"""The edits that take parts away, the least used first, as REVAMP does (Bandara et al., ASPLOS 2022)."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil

from arch_space.pruning import crosspoints, without
from arch_space.spec import REGISTERS, Array, End, Tile
from arch_space.topology import Position
from arch_space.units import MEMORY, Timing
from dse.refine.demand import PORT, Demand, units_for
from dse.refine.edits import (
    REGISTER_STEPS,
    Edit,
    holders,
    on_tiles,
    sizes_up_to,
    units_in,
    with_fields,
    with_tiles,
    with_timings,
    without_units,
)
from neura.ir.opcodes import PACKED
from neura.mapping.supply import groups

_FILLS = (0.12, 0.25, 0.4, 0.6)
"""How full the tiles that keep a unit may become, when all units are thinned at once."""
_COLD_SLACK = 0.002
"""The share of all the time that one phase may lose to that."""
_CONTROL = frozenset({"phi", "grant", "constant", "cmp", "sel", "return"})
"""They cost next to nothing, and a loop that is unrolled less far, or another kernel, will need them."""
_SPARE_BYTES = 256
"""For buffers that move to other banks."""


def removals(demand: Demand) -> Iterator[Edit]:
    units = (_idle_units, _unused_units, _units)
    for offer in (*units, _registers, _links, _crosspoints, _tiles, _tile_words, _capacities):
        yield from offer(demand)


def _idle_units(demand: Demand) -> Iterator[Edit]:
    """Each unit stays on as many tiles as the fullest phase needs. Most that nothing uses go altogether."""
    array = demand.array
    present = units_in(array) - {PORT}
    for fill in _FILLS:
        spare: dict[Position, set[str]] = defaultdict(set)
        for unit in present:
            ranked = demand.least_used(unit, holders(unit, array))
            for position in ranked[: max(0, len(ranked) - _tiles_needed(demand, unit, fill))]:
                spare[position].add(unit)
        label = f"{sum(map(len, spare.values()))} fewer units"
        yield Edit("units", label, partial(_thinned, spare))


def _unused_units(demand: Demand) -> Iterator[Edit]:
    """A kind of its own, so that they still go where thinning the others costs time."""
    unused = sorted(units_in(demand.array) - demand.used_units - _CONTROL - {PORT})
    for count in sizes_up_to(len(unused)):
        spare = {tile.position: set(unused[:count]) for tile in demand.array.tiles}
        yield Edit("unused units", f"{count} unused unit{'s' * (count > 1)} gone", partial(_thinned, spare))


def _tiles_needed(demand: Demand, unit: str, fill: float) -> int:
    needs = [float(unit in _CONTROL)]
    for phase in (phase for phase in demand.phases if phase.slots[unit]):
        ii = phase.ii * min(2, 1 + _COLD_SLACK / (phase.share or _COLD_SLACK))
        counters = phase.slots[unit] / (demand.array.counters or phase.ii) if unit == "loop_control" else 0
        ops, tiles = phase.graph.ops, phase.mapped.mapping.tiles
        pinned = {tiles[index] for index in phase.critical if unit in units_for(ops[index].name)}
        needs += [phase.slots[unit] / (ii * fill), counters, len(pinned)]
    return ceil(max(needs))


def _thinned(spare: dict[Position, set[str]], array: Array) -> Array:
    """The latencies of absent units go too, since they would widen each word's stage."""
    array = with_tiles({position: partial(without_units, units) for position, units in spare.items()}, array)
    present = MEMORY.union(*(tile.units for tile in array.tiles))
    return with_timings({unit: Timing() for unit, _ in array.timings if unit not in present}, array)


def _units(demand: Demand) -> Iterator[Edit]:
    for unit in sorted(demand.used_units):
        ranked = demand.least_used(unit, holders(unit, demand.array))
        for count in sizes_up_to(len(ranked) - 1):
            yield on_tiles(unit, f"no {unit}", ranked[:count], partial(without_units, {unit}))


def _registers(demand: Demand) -> Iterator[Edit]:
    for most in REGISTER_STEPS:
        larger = (tile.position for tile in demand.array.tiles if tile.registers > most)
        ranked = demand.least_used(REGISTERS, larger)
        for count in sorted({ceil(len(ranked) * share) for share in (0.25, 0.5, 0.75, 1)} - {0}):
            yield on_tiles(REGISTERS, f"{most} registers", ranked[:count], partial(replace, registers=most))


def _links(demand: Demand) -> Iterator[Edit]:
    """Every tile keeps two ways in and out, if it has them."""
    left, spare = list(demand.array.wires), []
    for wire in demand.least_used("link", left):
        if all(sum(other[end] == wire[end] for other in left) > 2 for end in (0, 1)):
            left.remove(wire)
            spare.append(wire)
    for count in sizes_up_to(len(spare)):
        yield Edit("links", f"{count} fewer links", partial(without, links=set(spare[:count])))


def _crosspoints(demand: Demand) -> Iterator[Edit]:
    """A tile's own unit and registers stay joined."""
    array = demand.array
    points = [
        (tile.position, *ends)
        for tile in array.tiles
        for ends in crosspoints(tile, array)
        if ends not in tile.missing_crosspoints and not all(isinstance(end, str) for end in ends)
    ]
    ranked = demand.least_used("crosspoint", points)
    for count in sizes_up_to(len(ranked) // 3):
        gone: dict[Position, set[tuple[End, End]]] = defaultdict(set)
        for position, origin, goal in ranked[:count]:
            gone[position].add((origin, goal))
        changes = {position: partial(_without_crosspoints, ends) for position, ends in gone.items()}
        yield Edit("crosspoints", f"{count} fewer crosspoints", partial(with_tiles, changes))


def _without_crosspoints(ends: set[tuple[End, End]], tile: Tile) -> Tile:
    return replace(tile, missing_crosspoints=tile.missing_crosspoints | ends)


def _tiles(demand: Demand) -> Iterator[Edit]:
    """From the rim inwards, so that those that stay remain near each other."""
    array, gone = demand.array, list[Position]()
    for _ in range(len(array.tiles) // 2):
        degree = Counter(position for wire in array.wires for position in wire)
        ranked = sorted(
            degree, key=lambda position: (demand.usage["tile", position] + 0.1) * degree[position]
        )
        if not (chosen := next((one for one in ranked if _can_spare(array, one)), None)):
            break
        gone.append(chosen)
        array = without(array, [chosen])
    for count in sizes_up_to(len(gone)):
        yield Edit("tiles", f"{count} fewer tile{'s' * (count > 1)}", partial(without, tiles=gone[:count]))


def _can_spare(array: Array, position: Position) -> bool:
    rest = without(array, [position])
    links = ((link.source, link.target) for link in rest.links)
    return units_in(rest) == units_in(array) and len(groups(len(rest.tiles), links)) == 1


def _tile_words(demand: Demand) -> Iterator[Edit]:
    """Tiles sit out the phases that reach furthest into the configuration memory."""
    array = demand.array
    for words in sorted({phase.last_word for phase in demand.phases})[-5:-1]:
        later = replace(demand, phases=tuple(one for one in demand.phases if one.last_word > words))
        deep = [tile.position for tile in array.tiles if array.words_of(tile) > words]
        ranked = later.least_used("tile", deep)
        for count in sizes_up_to(len(ranked) // 2)[::2]:
            yield on_tiles(
                "tile words", f"{words} words", ranked[:count], partial(replace, config_words=words)
            )


def _capacities(demand: Demand) -> Iterator[Edit]:
    """These are the same for all tiles."""
    array, words = demand.array, demand.array.config_words
    needed_bytes = -(-demand.data_bytes // _SPARE_BYTES) * _SPARE_BYTES + _SPARE_BYTES
    is_packed = any(op.name in PACKED for phase in demand.phases for op in phase.graph.ops)
    smaller = {
        "config_words": [
            max(phase.last_word for phase in demand.phases),
            words * 3 // 4,
            words // 2,
            words // 3,
        ],
        "counters": [1, 2, 4],
        "constants": [array.constants - 1],
        "address_terms": [array.address_terms - 1],
        "address_multipliers": range(array.address_multipliers),
        "hops": [array.hops - 1],
        "lanes": [1] * (not is_packed),
        "banks": [(array.banks or 0) // 2],
        "memory_bytes": [needed_bytes] * bool(array.memory_bytes and not demand.uses_dram),
        "dram_bandwidth": [1] * bool(array.memory_bytes and not demand.uses_dram),
    }
    for name, values in smaller.items():
        present = getattr(array, name) or (words if name == "counters" else 0)
        for value in sorted(
            {value for value in values if (name != "address_multipliers") <= value < present}
        ):
            yield Edit(name, f"{name} {value}", partial(with_fields, {name: value}))
