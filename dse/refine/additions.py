"""The edits that spend area or cycles to save time, which later rounds may trade for more area."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from arch_space.custom_units import CUSTOM_UNITS
from arch_space.schema import MAX_BANKS, MAX_CONFIG_WORDS
from arch_space.spec import REGISTERS, Tile
from arch_space.units import LATENCY_LIMIT, MEMORY
from dse.refine.demand import PORT, Demand
from dse.refine.edits import (
    REGISTER_STEPS,
    Edit,
    holders,
    on_tiles,
    with_fields,
    with_links,
    with_timings,
    with_unit,
)

_COUNTS = (1, 2, 4, 8)


def additions(demand: Demand) -> Iterator[Edit]:
    for offer in (_units, _routes, _capacities, _pipelining):
        yield from offer(demand)


def _units(demand: Demand) -> Iterator[Edit]:
    """On the tiles with most time for them."""
    array = demand.array
    for unit in sorted(demand.used_units):
        lacking = {tile.position for tile in array.tiles}.difference(holders(unit, array))
        ranked = demand.least_used("tile", sorted(lacking))
        if any(
            phase.slots[unit] >= 0.6 * phase.ii * (len(array.tiles) - len(lacking)) for phase in demand.phases
        ):
            for count in (count for count in _COUNTS if count <= len(ranked)):
                yield on_tiles(f"more {unit}", unit, ranked[:count], partial(with_unit, unit))


def _routes(demand: Demand) -> Iterator[Edit]:
    """Links where most values pass through a tile; registers and crosspoints on the busiest tiles."""
    array, tiles = demand.array, {tile.position: tile for tile in demand.array.tiles}
    detours = {wire for phase in demand.phases for wire in phase.detours}.difference(array.wires)
    wires = demand.least_used("detour", sorted(detours))[::-1]
    holding = demand.least_used(REGISTERS, tiles)[::-1]
    pruned = demand.least_used("tile", (at for at, tile in tiles.items() if tile.missing_crosspoints))[::-1]
    for count in _COUNTS[1:]:
        if count <= len(wires):
            yield Edit("more links", f"{count} more links", partial(with_links, wires[:count]))
        if count <= len(holding):
            yield on_tiles("more registers", "more registers", holding[:count], _with_more_registers)
        if count <= len(pruned):
            whole = partial(replace, missing_crosspoints=frozenset())
            yield on_tiles("more crosspoints", "a full crossbar", pruned[:count], whole)


def _with_more_registers(tile: Tile) -> Tile:
    return replace(
        tile, registers=next((n for n in REGISTER_STEPS if n > 1.5 * tile.registers), tile.registers)
    )


def _capacities(demand: Demand) -> Iterator[Edit]:
    array = demand.array
    if shallow := [tile.position for tile in array.tiles if tile.config_words]:
        yield on_tiles("more tile words", "all words", shallow, partial(replace, config_words=None))
    if (words := min(array.config_words * 3 // 2, MAX_CONFIG_WORDS)) > array.config_words:
        yield Edit(
            "more config_words", f"config_words {words}", partial(with_fields, {"config_words": words})
        )
    if array.banks and (banks := 2 * array.banks) <= MAX_BANKS:
        yield Edit("more banks", f"banks {banks}", partial(with_fields, {"banks": banks}))


def _pipelining(demand: Demand) -> Iterator[Edit]:
    """A unit of one cycle more may shorten the clock, and of one fewer a recurrence."""
    slow = {unit for unit, _ in demand.array.timings} | {PORT, "mul", *CUSTOM_UNITS}
    for unit in sorted(slow & demand.used_units):
        names = sorted(MEMORY) if unit == PORT else [unit]
        present = demand.array.timing(names[0])
        for cycles in (present.cycles - 1, present.cycles + 1):
            if 1 <= cycles <= LATENCY_LIMIT:
                timings = dict.fromkeys(names, replace(present, cycles=cycles))
                yield Edit(
                    f"latency of {unit}", f"{unit} of latency {cycles}", partial(with_timings, timings)
                )
