"""The minimum initiation interval (Rau's RecMII and ResMII), and the causes that rule out any mapping."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from arch_space.spec import Array
from neura.errors import CompileError, Unmappable
from neura.ir.opcodes import MAX_ROUTED_OPERANDS, UNITS
from neura.ir.size import check_size
from neura.mapping.graph import Graph
from neura.mapping.precedence import precedence
from neura.mapping.supply import Kind, Supply, groups
from neura.mapping.timing import busy_cycles

MAX_DISTANCE = 1_024
_MAX_TILE_SETS = 256


@dataclass(frozen=True)
class Bounds:
    rec_mii: int
    res_mii: int
    critical_cycle: tuple[int, ...]
    """The operations, in order, of a recurrence that sets `rec_mii`; empty when that is 1."""
    scarcest_units: tuple[str, ...]
    """The units whose tiles set `res_mii`; empty when it is set by the number of tiles."""
    scarce_slots: int
    """Slots that one wave takes on those tiles."""
    scarce_tiles: int
    length: int
    """No schedule, at any II, has fewer cycles from its first operation's start to its last one's end."""

    @property
    def mii(self) -> int:
        return max(self.rec_mii, self.res_mii)


class _Pressure(NamedTuple):
    ii: int
    units: tuple[str, ...]
    slots: int
    tiles: int


def bounds(graph: Graph, array: Array) -> Bounds:
    """Raises `Unmappable` with the cause when the array cannot hold the graph."""
    counts, supply = _kind_counts(graph), Supply.of(array)
    where = {kind: supply.hosts(kind) for kind in counts}
    load = max(
        [_pressure(counts, where, array), *_island_pressures(graph, where, supply)], key=lambda load: load.ii
    )
    order = precedence(graph, array)
    rec_mii, cycle = order.recurrence
    if (mii := max(rec_mii, load.ii)) > array.config_words:
        raise Unmappable(f"needs II {mii}, the array has {array.config_words} configuration words", mii)
    length = max(load.ii, order.least_length(array.config_words))
    return Bounds(rec_mii, load.ii, cycle, load.units, load.slots, load.tiles, length)


@lru_cache(maxsize=256)
def kinds(graph: Graph) -> tuple[Kind, ...]:
    _check_limits(graph)
    values = {(edge.target, edge.source, edge.result, edge.distance) for edge in graph.edges}
    inputs = Counter(target for target, *_ in values)
    found = tuple(Kind(op.name, inputs[index]) for index, op in enumerate(graph.ops))
    for name, count in found:
        if name not in UNITS:
            raise Unmappable(f"no unit runs `{name}`")
        if count > MAX_ROUTED_OPERANDS:
            raise Unmappable(f"`{name}` has {count} routed operands, a tile takes {MAX_ROUTED_OPERANDS}")
    return found


@lru_cache(maxsize=256)
def _kind_counts(graph: Graph) -> Counter[Kind]:
    return Counter(kinds(graph))


def _pressure(counts: Counter[Kind], where: dict[Kind, frozenset[int]], array: Array) -> _Pressure:
    """The II that units allow: the busiest tiles' share, or the time of one that is not pipelined."""
    busy = {kind: busy_cycles(kind.name, array) for kind in counts}
    demand: Counter[frozenset[int]] = Counter()
    for kind, count in counts.items():
        demand[where[kind]] += count * busy[kind]
    tiles, slots = _scarcest(demand)
    ii, slowest = -(-slots // len(tiles)), max(busy, key=busy.__getitem__)
    if busy[slowest] > ii:
        return _Pressure(busy[slowest], UNITS[slowest.name], busy[slowest], 1)
    confined = [kind for kind in counts if where[kind] <= tiles and len(tiles) < len(array.tiles)]
    return _Pressure(
        ii, tuple(sorted({unit for kind in confined for unit in UNITS[kind.name]})), slots, len(tiles)
    )


def _island_pressures(graph: Graph, where: dict[Kind, frozenset[int]], supply: Supply) -> Iterator[_Pressure]:
    """Where links leave the tiles in several groups, operations joined by values must share one."""
    if len(supply.islands) == 1:
        return
    for ops in groups(len(graph.ops), ((edge.source, edge.target) for edge in graph.edges)):
        counts = Counter(kinds(graph)[op] for op in ops)
        shares = ({kind: where[kind] & island for kind in counts} for island in supply.islands)
        loads = [_pressure(counts, share, supply.array) for share in shares if all(share.values())]
        if not loads:
            names = ", ".join(sorted({f"`{kind.name}`" for kind in counts}))
            raise Unmappable(f"no linked tiles run all of {names}, which exchange values")
        yield min(loads)._replace(units=())


def _scarcest(demand: Counter[frozenset[int]]) -> tuple[frozenset[int], int]:
    """The set of tiles with the most slots a tile that can go nowhere else (Hall's condition)."""
    unions = dict.fromkeys([*demand, frozenset[int]().union(*demand)])
    for tiles in demand:
        if len(unions) < _MAX_TILE_SETS:
            unions |= dict.fromkeys([tiles | other for other in unions])
    loads = [(union, sum(slots for tiles, slots in demand.items() if tiles <= union)) for union in unions]
    return max(loads, key=lambda load: load[1] / len(load[0]))


def _check_limits(graph: Graph) -> None:
    name = graph.function.name
    check_size(f"as a dataflow graph, '{name}'", len(graph.ops))
    if not graph.ops:
        raise CompileError(f"{name}: has no operation to map")
    if (distance := max((edge.distance for edge in graph.edges), default=0)) > MAX_DISTANCE:
        raise CompileError(f"{name}: a value waits {distance} waves; the mapper takes at most {MAX_DISTANCE}")
