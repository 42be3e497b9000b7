"""Reading and writing architecture files."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import yaml

from arch_space.build import slow_units, with_machine
from arch_space.custom_entries import UnitCompiler, compiled_entries, split_custom_units, with_custom_units
from arch_space.pruning import crosspoints
from arch_space.schema import ArrayFile, Grid, TileOverride
from arch_space.spec import Array, End, Link, Tile
from arch_space.topology import TOPOLOGIES, Position, Wire, grid, wires
from arch_space.units import ONE_WAY_MEMORY
from userfiles.documents import Mistake, load_document, within

T = TypeVar("T")
_MACHINE_KEYS = (
    "constants",
    "counters",
    "address_terms",
    "address_multipliers",
    "config_bandwidth",
    "hops",
    "lanes",
    "instruction_set",
)
OUR_UNITS = ONE_WAY_MEMORY | {"fmath"}
"""Upstream asserts that it knows each name under `fu_types`."""


def load_array(path: Path | str, compiler: UnitCompiler | None = None) -> Array:
    """The array in a file of upstream's format. Custom units in C need the `compiler`. Raises InputError."""
    return load_document(Path(path), lambda content: parse_array(content, Path(path).parent, compiler))


def parse_array(content: Any, folder: Path = Path(), compiler: UnitCompiler | None = None) -> Array:
    """The array that an architecture file with this content describes."""
    file = ArrayFile.model_validate(content)
    tiles = _read_tiles(file)
    index = {position: i for i, position in enumerate(tiles)}
    links = _read_links(file, list(tiles))
    array = Array(
        rows=file.grid.rows,
        columns=file.grid.columns,
        tiles=tuple(tiles.values()),
        links=tuple(Link(index[source], index[target], cycles) for (source, target), cycles in links.items()),
        config_words=file.grid.ctrl_mem_items,
        timings=slow_units(file.grid.latencies),
        word_bits=file.grid.word_bits,
        float_bits=file.grid.float_bits,
        memory_bytes=file.grid.memory.capacity,
        banks=file.grid.memory.banks,
        dram_bandwidth=file.grid.dram.bandwidth,
        dram_latency=file.grid.dram.latency,
    )
    _check_crosspoints(file, array)
    array = with_machine(array, **{key: getattr(file.grid, key) for key in _MACHINE_KEYS})
    with within("custom_units"):
        return with_custom_units(array, compiled_entries(file.custom_units, folder, compiler))


def _inside(shape: Grid, x: int, y: int) -> Position:
    if x >= shape.columns or y >= shape.rows:
        raise Mistake(f"tile ({x}, {y}) is outside the {shape.columns} columns and {shape.rows} rows")
    return x, y


def _read_tiles(file: ArrayFile) -> dict[Position, Tile]:
    shape, units = file.grid, frozenset(file.tile_defaults.fu_types + file.tile_defaults.extra_fu_types)
    registers = file.tile_defaults.num_registers
    tiles = {(x, y): Tile(x, y, units, registers) for x, y in grid(shape.rows, shape.columns)}
    for number, change in enumerate(file.tile_overrides):
        with within("tile_overrides", number):
            position = _inside(shape, change.tile_x, change.tile_y)
            if not change.existence:
                tiles.pop(position, None)
            elif (old := tiles.get(position)) is None:
                raise Mistake(f"an earlier override removes tile {position}")
            else:
                tiles[position] = _overridden(old, change, shape.ctrl_mem_items)
    if not tiles:
        raise Mistake("every tile is removed", "tile_overrides")
    if all(tile.config_words for tile in tiles.values()):
        raise Mistake(f"no tile has the array's {shape.ctrl_mem_items} configuration words", "tile_overrides")
    return tiles


def _overridden(tile: Tile, change: TileOverride, most_words: int) -> Tile:
    named = tile.units if change.fu_types is None else frozenset(change.fu_types)
    if (words := change.ctrl_mem_items or tile.config_words or most_words) > most_words:
        raise Mistake(f"is more than the array's {most_words}", "ctrl_mem_items")
    return Tile(
        *tile.position,
        named.union(change.extra_fu_types),
        tile.registers if change.num_registers is None else change.num_registers,
        words if words < most_words else None,
        tile.missing_crosspoints.union((one.origin, one.goal) for one in change.missing_crosspoints),
    )


def _check_crosspoints(file: ArrayFile, array: Array) -> None:
    tiles = {tile.position: tile for tile in array.tiles}
    for number, change in enumerate(file.tile_overrides):
        if change.missing_crosspoints and (tile := tiles.get((change.tile_x, change.tile_y))):
            possible = crosspoints(tile, array)
            for at, one in enumerate(change.missing_crosspoints):
                if (one.origin, one.goal) not in possible:
                    cause = f"tile {tile.position} has no crosspoint from {one.origin} to {one.goal}"
                    raise Mistake(cause, "tile_overrides", number, "missing_crosspoints", at)


def _read_links(file: ArrayFile, tiles: list[Position]) -> dict[Wire, int]:
    shape, default, present = file.grid, file.link_defaults.latency, set(tiles)
    links = dict.fromkeys(wires(shape.base_topology, tiles, shape.rows, shape.columns), default)
    for number, change in enumerate(file.link_overrides):
        with within("link_overrides", number):
            source = _inside(shape, change.src_tile_x, change.src_tile_y)
            target = _inside(shape, change.dst_tile_x, change.dst_tile_y)
            if not change.existence:
                links.pop((source, target), None)
            elif source == target:
                raise Mistake(f"the link starts and ends on tile {source}")
            elif missing := {source, target} - present:
                raise Mistake(f"tile {min(missing)} is removed, so it cannot have a link")
            else:
                links[source, target] = change.latency or links.get((source, target), default)
    return links


def array_yaml(array: Array, portable: bool = False) -> str:
    """A file that `load_array` reads as this same array, link ids included."""
    return yaml.dump(array_content(array, portable), Dumper=_Dumper, sort_keys=False, width=1000)


def array_content(array: Array, portable: bool = False) -> dict[str, Any]:
    """From a `portable` one upstream builds the same tiles and links. Designs' ids hash the shorter form."""
    array, custom = split_custom_units(array)
    units, registers = _commonest((tile.units, tile.registers) for tile in array.tiles)
    if portable:  # upstream skips an override to no registers or no units
        registers *= all(tile.registers for tile in array.tiles)
        units = next((tile.units for tile in array.tiles if tile.units <= OUR_UNITS), units)
    latency = _commonest([link.latency for link in array.links] or [1])
    changes = {topology: _link_overrides(array, topology, latency) for topology in TOPOLOGIES}
    topology = min(changes, key=lambda name: len(changes[name]))
    content: dict[str, Any] = {
        "architecture": {"name": "Neura", "version": "1.0"},
        "multi_cgra_defaults": {"base_topology": "mesh", "rows": 1, "columns": 1},
        "per_cgra_defaults": _grid_section(array, topology),
        "tile_defaults": {"num_registers": registers, "fu_types": units},
        "link_defaults": {"latency": latency},
        "link_overrides": changes[topology],
        "tile_overrides": _tile_overrides(array, units, registers),
    }
    if portable:
        content["link_overrides"] += _restated_links(array, topology)
        for section in (content["tile_defaults"], *content["tile_overrides"]):
            if extra := section.get("fu_types", frozenset()) & OUR_UNITS:
                section |= {"fu_types": section["fu_types"] - extra, "extra_fu_types": extra}
    if custom:
        content["custom_units"] = [entry.model_dump(exclude_none=True) for entry in custom]
    return content


class _Dumper(yaml.CSafeDumper):
    """Writes a key to a line, and each list of units on one, as upstream's files do."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    frozenset, lambda dumper, units: dumper.represent_sequence("tag:yaml.org,2002:seq", sorted(units), True)
)


_Dumper.add_representer(
    tuple, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)


class _OneLine(dict[str, End]):
    pass


_Dumper.add_representer(
    _OneLine, lambda dumper, keys: dumper.represent_mapping("tag:yaml.org,2002:map", keys.items(), True)
)


def _commonest(values: Iterable[T]) -> T:
    return Counter(values).most_common(1)[0][0]


def _grid_section(array: Array, topology: str) -> dict[str, Any]:
    memory = _given({"capacity": array.memory_bytes, "banks": array.banks})
    plain = with_machine(
        Array(array.rows, array.columns, array.tiles, array.links), address_terms=array.address_terms
    )
    plain = replace(plain, address_terms=Array.address_terms)

    def chosen(name: str) -> Any:
        """None for a default: designs' ids hash this text, so a new key must not change an old array's."""
        return None if getattr(array, name) == getattr(plain, name) else getattr(array, name)

    dram = _given({"bandwidth": chosen("dram_bandwidth"), "latency": chosen("dram_latency")})
    return {
        "rows": array.rows,
        "columns": array.columns,
        "ctrl_mem_items": array.config_words,
        "base_topology": topology,
        "word_bits": array.word_bits,
        "float_bits": array.float_bits,
        "latencies": {unit: asdict(timing) for unit, timing in array.timings} or "unit",
        **_given(
            {"memory": memory or None, **{key: chosen(key) for key in _MACHINE_KEYS}, "dram": dram or None}
        ),
    }


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _tile_overrides(array: Array, units: frozenset[str], registers: int) -> list[dict[str, Any]]:
    tiles = {(tile.x, tile.y): tile for tile in array.tiles}
    overrides: list[dict[str, Any]] = []
    for x, y in grid(array.rows, array.columns):
        place = {"cgra_x": 0, "cgra_y": 0, "tile_x": x, "tile_y": y}
        if (tile := tiles.get((x, y))) is None:
            overrides.append({**place, "existence": False})
        elif tile != Tile(x, y, units, registers):
            kind = {"fu_types": tile.units, "num_registers": tile.registers}
            missing = [_OneLine({"from": a, "to": b}) for a, b in sorted(tile.missing_crosspoints, key=str)]
            ours = _given({"ctrl_mem_items": tile.config_words, "missing_crosspoints": missing or None})
            overrides.append({**place, **kind, **ours, "existence": True})
    return overrides


def _latencies(array: Array) -> dict[Wire, int]:
    return {wire: link.latency for wire, link in zip(array.wires, array.links, strict=True)}


def _link_overrides(array: Array, topology: str, default: int) -> list[dict[str, Any]]:
    """What turns the topology's links into the array's, in the array's order."""
    tiles, wanted = [tile.position for tile in array.tiles], _latencies(array)
    order, kept, overrides = list(wanted), 0, []
    for wire in wires(topology, tiles, array.rows, array.columns):
        if order[kept : kept + 1] != [wire]:
            overrides.append(_link_override(wire, existence=False))
            continue
        kept += 1
        if wanted[wire] != default:
            overrides.append(_link_override(wire, latency=wanted[wire], existence=True))
    return overrides + [_link_override(wire, latency=wanted[wire], existence=True) for wire in order[kept:]]


def _restated_links(array: Array, topology: str) -> list[dict[str, Any]]:
    """Overrides that change nothing here. Upstream starts from a mesh, or for `ring` from part of one."""
    if topology in ("mesh", "king_mesh"):
        return []
    tiles, wanted = [tile.position for tile in array.tiles], _latencies(array)
    mesh = dict.fromkeys(wires("mesh", tiles, array.rows, array.columns))
    return [_link_override(wire, existence=False) for wire in mesh if wire not in wanted] + [
        _link_override(wire, latency=cycles, existence=True)
        for wire, cycles in wanted.items()
        if topology == "ring" or wire not in mesh
    ]


def _link_override(wire: Wire, **change: int) -> dict[str, Any]:
    (x, y), (to_x, to_y) = wire
    return {"src_tile_x": x, "src_tile_y": y, "dst_tile_x": to_x, "dst_tile_y": to_y, **change}
