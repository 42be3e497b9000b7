"""What no mapping can beat, and what cannot be mapped at all. Needs no search."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from arch_space.spec import FILE_SIZE, Array
from neura.errors import CompileError, Unmappable
from neura.ir.opcodes import MAX_ROUTED_OPERANDS, UNITS
from neura.mapping.graph import Graph
from neura.mapping.precedence import precedence
from neura.mapping.timing import busy_cycles

MAX_OPERATIONS = 10_000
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


class Kind(NamedTuple):
    """All that decides which tiles can run an operation."""

    name: str
    inputs: int
    """Different values that must reach it in one cycle."""


def bounds(graph: Graph, array: Array) -> Bounds:
    """Raises `Unmappable` with the cause when the array cannot hold the graph."""
    demand: Counter[frozenset[int]] = Counter()
    counts = Counter(kinds(graph))
    where = hosts(counts, array)
    for kind, count in counts.items():
        demand[where[kind]] += count * busy_cycles(kind.name, array)
    tiles, slots = _scarcest(demand)
    names = {kind.name for kind in counts if where[kind] <= tiles and len(tiles) < len(array.tiles)}
    res_mii = -(-slots // len(tiles))
    for kind in counts:
        if (busy := busy_cycles(kind.name, array)) > res_mii:
            res_mii, names, slots, tiles = busy, {kind.name}, busy, frozenset({0})
    order = precedence(graph, array)
    rec_mii, cycle = order.recurrence
    if (mii := max(rec_mii, res_mii)) > array.config_words:
        raise Unmappable(f"needs II {mii}, the array has {array.config_words} configuration words")
    units = tuple(sorted({unit for name in names for unit in UNITS[name]}))
    length = max(res_mii, *order.remaining(array.config_words))
    return Bounds(rec_mii, res_mii, cycle, units, slots, len(tiles), length)


@lru_cache(maxsize=256)
def kinds(graph: Graph) -> tuple[Kind, ...]:
    _check_size(graph)
    values = {(edge.target, edge.source, edge.result, edge.distance) for edge in graph.edges}
    inputs = Counter(target for target, *_ in values)
    found = tuple(Kind(op.name, inputs[index]) for index, op in enumerate(graph.ops))
    for name, count in found:
        if name not in UNITS:
            raise Unmappable(f"no unit runs `{name}`")
        if count > MAX_ROUTED_OPERANDS:
            raise Unmappable(f"`{name}` has {count} routed operands, a tile takes {MAX_ROUTED_OPERANDS}")
    return found


def hosts(wanted: Iterable[Kind], array: Array) -> dict[Kind, frozenset[int]]:
    """The tiles that can run each kind: they have its units, and a way in for each operand."""
    ways_in = [register_files(tile.registers) for tile in array.tiles]
    for link in array.links:
        ways_in[link.target] += 1
    found = {}
    for kind in wanted:
        units = UNITS[kind.name]
        equipped = [index for index, tile in enumerate(array.tiles) if tile.units.issuperset(units)]
        if not equipped:
            absent = [unit for unit in units if not any(unit in tile.units for tile in array.tiles)]
            raise Unmappable("no tile has " + " and ".join(f"`{unit}`" for unit in absent or units))
        found[kind] = frozenset(tile for tile in equipped if ways_in[tile] >= kind.inputs)
        if not found[kind]:
            raise Unmappable(
                f"`{kind.name}` needs {kind.inputs} of a tile's links and register files for its operands, "
                "and no tile that runs it has as many"
            )
    return found


def register_files(registers: int) -> int:
    return -(-registers // FILE_SIZE)


def _scarcest(demand: Counter[frozenset[int]]) -> tuple[frozenset[int], int]:
    """The set of tiles with the most slots a tile that can go nowhere else (Hall's condition)."""
    unions = dict.fromkeys([*demand, frozenset[int]().union(*demand)])
    for tiles in demand:
        if len(unions) < _MAX_TILE_SETS:
            unions |= dict.fromkeys([tiles | other for other in unions])
    loads = [(union, sum(slots for tiles, slots in demand.items() if tiles <= union)) for union in unions]
    return max(loads, key=lambda load: load[1] / len(load[0]))


def _check_size(graph: Graph) -> None:
    name = graph.function.name
    if not 0 < len(graph.ops) <= MAX_OPERATIONS:
        raise CompileError(f"{name}: has {len(graph.ops)} operations; the mapper takes 1 to {MAX_OPERATIONS}")
    if (distance := max((edge.distance for edge in graph.edges), default=0)) > MAX_DISTANCE:
        raise CompileError(f"{name}: a value waits {distance} waves; the mapper takes at most {MAX_DISTANCE}")
