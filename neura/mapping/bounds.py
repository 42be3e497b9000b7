"""The minimum initiation interval (Rau's RecMII and ResMII), and the causes that rule out any mapping."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from arch_space.spec import Array
from neura.errors import CompileError, Unmappable
from neura.ir.capacities import encoding_fault
from neura.ir.opcodes import UNITS
from neura.ir.size import check_size
from neura.ir.upstream_set import routing_fault
from neura.mapping.graph import Graph
from neura.mapping.precedence import precedence
from neura.mapping.supply import Kind, Supply, groups
from neura.mapping.timing import busy_cycles

MAX_DISTANCE = 1_024
_MAX_TILE_SETS = 256
_Hosts = dict[Kind, frozenset[int]]


class Pressure(NamedTuple):
    """The operations that can run only on some tiles, and the II that these need for them."""

    ii: int
    units: tuple[str, ...]
    """What confines them; empty when the tiles are all that there are."""
    slots: int
    """In one wave."""
    tiles: int


@dataclass(frozen=True)
class Bounds:
    rec_mii: int
    res_mii: int
    critical_cycle: tuple[int, ...]
    """The operations, in order, of a recurrence that sets `rec_mii`; empty when that is 1."""
    bottlenecks: tuple[Pressure, ...]
    """Every set of tiles that needs `res_mii`, the fullest first."""
    length: int
    """No schedule, at any II, has fewer cycles from its first operation's start to its last one's end."""

    @property
    def mii(self) -> int:
        return max(self.rec_mii, self.res_mii)

    @property
    def scarcest_units(self) -> tuple[str, ...]:
        return self.bottlenecks[0].units


def bounds(graph: Graph, array: Array, spatial_only: bool = False) -> Bounds:
    """Raises `Unmappable` with the cause when the array cannot hold the graph.

    Stalls only add cycles, so the bounds hold on banked memory too.
    """
    counts, supply = _kind_counts(graph), Supply.of(array)
    if fault := _encoding_fault(graph, supply.one_tile):
        raise Unmappable(fault)
    if array.instruction_set == "upstream" and (fault := routing_fault(array)):
        raise Unmappable(fault)
    pressures = pressures_on(graph, array)
    if spatial_only:
        _check_a_tile_each(counts, {kind: supply.hosts(kind) for kind in counts}, array)
    res_mii, order = max(pressure.ii for pressure in pressures), precedence(graph, array)
    rec_mii, cycle = order.recurrence
    if (mii := max(rec_mii, res_mii)) > array.config_words:
        raise Unmappable(f"needs II {mii}, the array has {array.config_words} configuration words", mii)
    bottlenecks = tuple(pressure for pressure in pressures if pressure.ii == res_mii)
    return Bounds(rec_mii, res_mii, cycle, bottlenecks, max(res_mii, order.least_length(array.config_words)))


def pressures_on(graph: Graph, array: Array) -> list[Pressure]:
    """Of each set of tiles to which some operations are confined. Raises `Unmappable` if one has none."""
    counts, supply = _kind_counts(graph), Supply.of(array)
    where = {kind: supply.hosts(kind) for kind in counts}
    _check_counters(counts, where, array)
    return [*_pressures(counts, where, array), *_island_pressures(graph, where, supply)]


@lru_cache(maxsize=256)
def kinds(graph: Graph) -> tuple[Kind, ...]:
    _check_limits(graph)
    values = {(edge.target, edge.source, edge.result, edge.distance) for edge in graph.edges}
    inputs = Counter(target for target, *_ in values)
    for op in graph.ops:
        if op.name not in UNITS:
            raise Unmappable(f"no unit runs `{op.name}`")
    return tuple(Kind(op.name, inputs[index]) for index, op in enumerate(graph.ops))


@lru_cache(maxsize=4096)
def _encoding_fault(graph: Graph, array: Array) -> str | None:
    return next(filter(None, (encoding_fault(op, array) for op in graph.ops)), None)


@lru_cache(maxsize=256)
def _kind_counts(graph: Graph) -> Counter[Kind]:
    return Counter(kinds(graph))


def _pressures(counts: Counter[Kind], where: _Hosts, array: Array) -> list[Pressure]:
    """Of each set of tiles, the fullest first; then of the slowest unit, if it is not pipelined."""
    busy = {kind: busy_cycles(kind.name, array) for kind in counts}
    found = []
    for tiles, slots in _demands({kind: count * busy[kind] for kind, count in counts.items()}, where):
        confined = [kind for kind in counts if where[kind] <= tiles and len(tiles) < len(array.tiles)]
        units = tuple(sorted({unit for kind in confined for unit in UNITS[kind.name]}))
        found.append(Pressure(-(-slots // len(tiles)), units, slots, len(tiles)))
    if busy[slowest := max(busy, key=busy.__getitem__)] > 1:
        found.append(Pressure(busy[slowest], UNITS[slowest.name], busy[slowest], 1))
    return found


def _island_pressures(graph: Graph, where: _Hosts, supply: Supply) -> Iterator[Pressure]:
    """Where links leave the tiles in several groups, operations joined by values must share one."""
    if len(supply.islands) == 1:
        return
    for ops in groups(len(graph.ops), ((edge.source, edge.target) for edge in graph.edges)):
        counts = Counter(kinds(graph)[op] for op in ops)
        shares = ({kind: where[kind] & island for kind in counts} for island in supply.islands)
        worst = [max(_pressures(counts, share, supply.array)) for share in shares if all(share.values())]
        if not worst:
            names = ", ".join(sorted({f"`{kind.name}`" for kind in counts}))
            raise Unmappable(f"no linked tiles run all of {names}, which exchange values")
        yield min(worst)._replace(units=())


def _demands(slots: dict[Kind, int], where: _Hosts) -> list[tuple[frozenset[int], int]]:
    """Sets of tiles, the fullest first, with the slots that can go nowhere else (Hall's condition)."""
    demand: Counter[frozenset[int]] = Counter()
    for kind, count in slots.items():
        demand[where[kind]] += count
    unions = dict.fromkeys([*demand, frozenset[int]().union(*demand)])
    for tiles in demand:
        if len(unions) < _MAX_TILE_SETS:
            unions |= dict.fromkeys([tiles | other for other in unions])
    loads = [(union, sum(count for tiles, count in demand.items() if tiles <= union)) for union in unions]
    return sorted(loads, key=lambda load: -load[1] / len(load[0]))


def _check_counters(counts: Counter[Kind], where: _Hosts, array: Array) -> None:
    loops = {kind: count for kind, count in counts.items() if kind.name == "loop_control"}
    if loops and array.counters is not None:
        tiles, needed = _demands(loops, where)[0]
        if needed > (present := array.counters * len(tiles)):
            raise Unmappable(f"needs {needed} counters, and the tiles that can run them have {present}")


def _check_a_tile_each(counts: Counter[Kind], where: _Hosts, array: Array) -> None:
    if (ops := counts.total()) > len(array.tiles):
        raise Unmappable(
            f"spatial-only needs a tile for each of {ops} operations, the array has {len(array.tiles)}"
        )
    tiles, ops = _demands(counts, where)[0]
    if ops > len(tiles):
        names = ", ".join(sorted({f"`{kind.name}`" for kind in counts if where[kind] <= tiles}))
        raise Unmappable(f"spatial-only needs {ops} tiles for {names}, the array has {len(tiles)}")


def _check_limits(graph: Graph) -> None:
    name = graph.function.name
    check_size(f"as a dataflow graph, '{name}'", len(graph.ops))
    if not graph.ops:
        raise CompileError(f"{name}: has no operation to map")
    if (distance := max((edge.distance for edge in graph.edges), default=0)) > MAX_DISTANCE:
        raise CompileError(f"{name}: a value waits {distance} waves; the mapper takes at most {MAX_DISTANCE}")
