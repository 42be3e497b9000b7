"""The changes that specialise an array, tile by tile, and how much the kernels use what they would remove."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from math import ceil
from typing import NamedTuple

from arch_space.build import with_machine
from arch_space.schema import MAX_BANKS, MAX_CONFIG_WORDS
from arch_space.spec import FILE_SIZE, Array, Link, Tile
from arch_space.topology import Position
from arch_space.units import MEMORY
from neura.codegen.program import Program
from neura.ir.opcodes import UNITS

Usage = Counter[tuple[object, ...]]
"""Uses of `(unit, position)`, `("tile", position)`, `("registers", position)` and `("link", from, to)`."""


class Edit(NamedTuple):
    kind: str
    label: str
    apply: Callable[[Array], Array]
    """It names tiles by position, so it also applies after other edits."""


def usage_of(programs: Iterable[tuple[Program, float]]) -> Usage:
    """Each phase counts by its weight."""
    usage: dict[tuple[object, ...], float] = defaultdict(float)
    for program, weight in programs:
        at, links = _positions(program.array), program.array.links
        writes = [(move.tile, move.target) for move in program.moves]
        for one in program.instructions:
            for unit in ("tile", *UNITS[one.operation.name]):
                usage[unit, at[one.tile]] += weight
            writes += [(one.tile, place) for places in one.targets for place in places]
        for tile, (is_link, number) in writes:
            usage[("link", at[tile], at[links[number].target]) if is_link else ("registers", at[tile])] += (
                weight
            )
    return Counter(usage)


def edits(array: Array, usage: Usage, share: Callable[[str], float]) -> Iterator[Edit]:
    """One of each kind. Of the parts of a kind, it takes the least used: so great a `share` of them."""

    def least_used(kind: str, keys: list[tuple[object, ...]], spare: int) -> set[object]:
        """All of them if none is used, and never the last `spare` otherwise."""
        ranked = sorted(keys, key=usage.__getitem__)
        count = min(int(share(kind) * len(keys)), len(keys) - spare)
        is_idle = share(kind) >= 0.5 and not any(map(usage.__getitem__, keys))
        return {key[1:] if kind == "link" else key[1] for key in (ranked if is_idle else ranked[:count])}

    at = _positions(array)
    for unit in sorted({unit for tile in array.tiles for unit in tile.units} - MEMORY):
        holders = [(unit, (tile.x, tile.y)) for tile in array.tiles if unit in tile.units]
        yield from _on_tiles(unit, f"no {unit}", least_used(unit, [*holders], 1), partial(_without, {unit}))
    usage = usage + Counter({("mem", position): usage["mem_indexed", position] for position in at})
    ports = [("mem", (tile.x, tile.y)) for tile in array.tiles if tile.units & MEMORY]
    yield from _on_tiles("mem", "no memory port", least_used("mem", [*ports], 1), partial(_without, MEMORY))
    files = [("registers", (tile.x, tile.y)) for tile in array.tiles if tile.registers > 2]
    fewer: set[object] = (
        {key[1] for key in files} if share("registers") >= 0.5 else least_used("registers", [*files], 0)
    )
    yield from _on_tiles("registers", "fewer registers", fewer, _fewer_registers)
    wires = [("link", at[link.source], at[link.target]) for link in array.links]
    if cut := least_used("link", [*wires], len(wires) * 2 // 3):
        yield Edit("link", f"{len(cut)} fewer links", partial(_keeping, set(), cut))
    if gone := least_used("tile", [("tile", position) for position in at], ceil(len(at) * 3 / 4)):
        yield Edit("tile", f"{len(gone)} fewer tiles", partial(_keeping, gone, set()))
    yield from _capacity_edits(array, share)


def _capacity_edits(array: Array, share: Callable[[str], float]) -> Iterator[Edit]:
    """These are the same on every tile. More words or banks may buy time to spend elsewhere."""
    words, counters = array.config_words, array.counters or array.config_words
    wanted = {
        "config_words": words - int(words * share("config_words") / 2),
        "counters": min(counters - int(counters * share("counters")), 4),
        "constants": max(array.constants - 1, 1),
        "address_terms": max(array.address_terms - 1, 1),
        "address_multipliers": max(array.address_multipliers - 1, 0),
        "banks": array.banks and max(array.banks // 2, 1),
        "more config_words": min(words * 3 // 2, MAX_CONFIG_WORDS),
        "more banks": array.banks and min(array.banks * 2, MAX_BANKS),
    }
    for kind, value in wanted.items():
        name = kind.removeprefix("more ")
        if value != getattr(array, name) and (share(kind) >= 0.5 or kind in ("config_words", "counters")):
            yield Edit(kind, f"{name} {value}", partial(_with_capacity, {name: value}))


def _with_capacity(fields: dict[str, int | None], array: Array) -> Array:
    kept = {"address_multipliers": array.address_multipliers}
    return with_machine(array, **kept | fields)


def _positions(array: Array) -> list[Position]:
    return [(tile.x, tile.y) for tile in array.tiles]


def _on_tiles(kind: str, label: str, chosen: set[object], change: Callable[[Tile], Tile]) -> Iterator[Edit]:
    def apply(array: Array) -> Array:
        return replace(
            array, tiles=tuple(change(one) if (one.x, one.y) in chosen else one for one in array.tiles)
        )

    if chosen:
        yield Edit(kind, f"{label} on {len(chosen)} tile{'s' * (len(chosen) > 1)}", apply)


def _without(units: Iterable[str], tile: Tile) -> Tile:
    return replace(tile, units=tile.units.difference(units))


def _fewer_registers(tile: Tile) -> Tile:
    """Whole files go first."""
    whole_files = ceil(tile.registers / FILE_SIZE / 2) * FILE_SIZE
    return replace(tile, registers=whole_files if tile.registers > FILE_SIZE else tile.registers // 2)


def _keeping(gone: set[object], cut: set[object], array: Array) -> Array:
    """Without those tiles and those links."""
    at = _positions(array)
    index = {position: number for number, position in enumerate(one for one in at if one not in gone)}
    ends = ((at[link.source], at[link.target], link.latency) for link in array.links)
    links = (
        Link(index[a], index[b], cycles)
        for a, b, cycles in ends
        if {a, b} <= index.keys() and (a, b) not in cut
    )
    return replace(
        array, tiles=tuple(one for one in array.tiles if (one.x, one.y) in index), links=tuple(links)
    )
