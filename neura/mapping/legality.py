"""The machine's rules on space and time, checked on a finished mapping."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from arch_space.spec import FILE_SIZE, REGISTERS, UNIT, Array, End
from neura.ir.capacities import encoding_fault
from neura.ir.opcodes import UNITS, runs
from neura.mapping.graph import Edge, Graph
from neura.mapping.result import Hop, Mapping
from neura.mapping.timing import busy_cycles, latency, order_delay


class Claim(NamedTuple):
    """`owner` holds a resource in one slot. Only claims with equal owners can share it."""

    kind: str
    place: tuple[int, ...]
    """A link's id; or a tile's position, then the number of a register or of a file."""
    slot: int
    owner: object


_NAMES = {
    "tile": "tile {}",
    "link": "link {}",
    "register": "register {1} of tile {0}",
    "write": "the write port of file {1} of tile {0}",
    "read": "the read port of file {1} of tile {0}",
}


def faults(graph: Graph, array: Array, mapping: Mapping, spatial_only: bool = False) -> list[str]:
    """Every rule that the mapping breaks; empty for a legal one."""
    if found := list(_shape_faults(graph, array, mapping)):
        return found
    found = [*_placement_faults(graph, array, mapping), *_order_faults(graph, mapping)]
    if spatial_only:
        shared = (tile for tile, count in Counter(mapping.tiles).items() if count > 1)
        found += [f"tile {tile} has several operations, which spatial-only forbids" for tile in shared]
    for edge, route in zip(graph.edges, mapping.routes, strict=True):
        if fault := _route_fault(graph, array, mapping, edge, route):
            found.append(f"the route from {_name(graph, edge.source)} to {_name(graph, edge.target)} {fault}")
    return found or list(
        dict.fromkeys([*_conflicts(graph, array, mapping), *_pruning_faults(graph, array, mapping)])
    )


def closed_crosspoints(graph: Graph, array: Array, mapping: Mapping) -> Iterator[tuple[int, End, End]]:
    """The tile and the two ends of each that a route passes."""
    for edge, route in zip(graph.edges, mapping.routes, strict=True):
        tile = mapping.tiles[edge.source]
        origin: End = UNIT
        for hop in route:
            if hop.is_link:
                yield tile, origin, array.wires[hop.resource][1]
                tile, origin = array.links[hop.resource].target, array.wires[hop.resource][0]
            else:
                yield tile, origin, REGISTERS
                origin = REGISTERS
        yield tile, origin, UNIT


def words_at_hand(array: Array, mapping: Mapping) -> int:
    """The configuration words of the tile with fewest, of those that the mapping uses."""
    passed = (array.links[hop.resource].target for route in mapping.routes for hop in route if hop.is_link)
    return min(array.words_of(array.tiles[tile]) for tile in {*mapping.tiles, *passed})


def _pruning_faults(graph: Graph, array: Array, mapping: Mapping) -> Iterator[str]:
    if any(tile.config_words for tile in array.tiles) and mapping.ii > words_at_hand(array, mapping):
        yield f"II {mapping.ii} does not fit a tile with {words_at_hand(array, mapping)} configuration words"
    if any(tile.missing_crosspoints for tile in array.tiles):
        for tile, origin, goal in closed_crosspoints(graph, array, mapping):
            if (origin, goal) in array.tiles[tile].missing_crosspoints:
                yield f"tile {tile} has no crosspoint from {origin} to {goal}"


def claims(graph: Graph, array: Array, mapping: Mapping) -> Iterator[Claim]:
    """All that the operations and their routes occupy."""
    ii = mapping.ii
    busy = {name: busy_cycles(name, array) for name in {op.name for op in graph.ops}}
    for index, (op, tile, start) in enumerate(zip(graph.ops, mapping.tiles, mapping.times, strict=True)):
        for time in range(start, start + busy[op.name]):
            yield Claim("tile", (tile,), time % ii, (index, time))
    for edge, route in zip(graph.edges, mapping.routes, strict=True):
        tile = mapping.tiles[edge.source]
        for is_link, resource, start, cycles in route:
            if is_link:
                yield Claim("link", (resource,), start % ii, (edge.source, edge.result, start))
                tile = array.links[resource].target
                continue
            yield Claim("write", (tile, resource // FILE_SIZE), start % ii, resource)
            yield Claim("read", (tile, resource // FILE_SIZE), (start + cycles - 1) % ii, resource)
            for time in range(start, start + cycles):
                yield Claim("register", (tile, resource), time % ii, (edge.source, edge.result, time))


def _conflicts(graph: Graph, array: Array, mapping: Mapping) -> Iterator[str]:
    owners: dict[tuple[str, tuple[int, ...], int], object] = {}
    for kind, place, slot, owner in claims(graph, array, mapping):
        if owners.setdefault((kind, place, slot), owner) != owner:
            yield f"{_NAMES[kind].format(*place)} is used twice in slot {slot}"


def _shape_faults(graph: Graph, array: Array, mapping: Mapping) -> Iterator[str]:
    if not 1 <= mapping.ii <= array.config_words:
        yield f"II {mapping.ii} does not fit the array's {array.config_words} configuration words"
    if not len(mapping.tiles) == len(mapping.times) == len(graph.ops):
        yield f"the mapping does not place exactly the graph's {len(graph.ops)} operations"
    elif min(mapping.times) != 0:
        yield f"the schedule starts in cycle {min(mapping.times)}, not 0"
    if len(mapping.routes) != len(graph.edges):
        yield f"the mapping has {len(mapping.routes)} routes for {len(graph.edges)} edges"
    for tile in sorted(set(mapping.tiles) - set(range(len(array.tiles)))):
        yield f"the array has no tile {tile}"


def _placement_faults(graph: Graph, array: Array, mapping: Mapping) -> Iterator[str]:
    for index, (op, tile) in enumerate(zip(graph.ops, mapping.tiles, strict=True)):
        if not runs(array.tiles[tile].units, op.name):
            unit = next(unit for unit in UNITS[op.name] if unit not in array.tiles[tile].units)
            yield f"tile {tile} has no `{unit}` for {_name(graph, index)}"
        elif fault := encoding_fault(op, array):
            yield f"tile {tile} cannot hold {_name(graph, index)}: {fault}"
    placed = zip(graph.ops, mapping.tiles, strict=True)
    for tile, count in Counter(tile for op, tile in placed if op.name == "loop_control").items():
        if array.counters is not None and count > array.counters:
            yield f"tile {tile} holds {count} `loop_control` operations, and has room for {array.counters}"


def _order_faults(graph: Graph, mapping: Mapping) -> Iterator[str]:
    for source, target, distance in graph.orders:
        gap = mapping.times[target] + distance * mapping.ii - mapping.times[source]
        if gap < order_delay(graph.ops[source].name):
            yield f"{_name(graph, target)} touches memory before {_name(graph, source)} has"


def _route_fault(graph: Graph, array: Array, mapping: Mapping, edge: Edge, route: tuple[Hop, ...]) -> str:
    tile = mapping.tiles[edge.source]
    time = mapping.times[edge.source] + latency(graph.ops[edge.source].name, array) - 1
    crossed = 0  # links so far in this cycle
    for hop in route:
        if crossed and not hop.is_link:
            break
        if hop.time != time or hop.cycles < (0 if hop.is_link else 1):
            return f"holds nothing in cycle {time}"
        if hop.is_link:
            if not 0 <= hop.resource < len(array.links) or array.links[hop.resource].source != tile:
                return f"takes link {hop.resource}, which does not leave tile {tile}"
            link = array.links[hop.resource]
            if crossed >= array.hops:
                return f"crosses more links in cycle {time} than `hops`, {array.hops}"
            crossed = crossed + 1 if (hop.cycles, link.latency) == (0, 1) else 0
            if hop.cycles != link.latency and not crossed:
                return f"crosses link {hop.resource} in {hop.cycles} cycles, not {link.latency}"
            tile = link.target
        elif not 0 <= hop.resource < array.tiles[tile].registers:
            return f"waits in register {hop.resource}, which tile {tile} lacks"
        time += hop.cycles
    due = mapping.times[edge.target] + edge.distance * mapping.ii
    if not route:
        return "is empty"
    if crossed:
        return f"passes through tile {tile} in cycle {time}, and takes no link from there"
    if time != due:
        return f"arrives for cycle {time}, not {due}"
    return "" if tile == mapping.tiles[edge.target] else f"ends on tile {tile}"


def _name(graph: Graph, index: int) -> str:
    return f"`{graph.ops[index].name}` (operation {index})"
