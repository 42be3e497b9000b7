"""The suite that every strategy passes. `check("my_mapper.py:Mine", case)` runs one of `CASES`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from arch_space.build import build_array
from arch_space.spec import REGISTERS, UNIT, Array, Link
from arch_space.units import Timing
from neura.errors import Mismatch
from neura.ir import I32, Block, Function, Op, Ordering, Value
from neura.mapping.graph import Graph
from neura.mapping.mapper import map_graph
from neura.mapping.result import MapResult
from neura.options import MapOptions


class Case(NamedTuple):
    graph: Graph
    array: Array
    optimum: int


def graph_of(
    names: Sequence[str], edges: Sequence[Sequence[int]], orders: Sequence[tuple[int, int, int]] = ()
) -> Graph:
    """A graph to map, with no meaning. An edge is a source, a target and perhaps a distance."""
    ops = [Op(name, [], [Value(I32)]) for name in names]
    wiring = []
    for source, target, *distance in edges:
        operand = ops[source].result
        if any(distance):
            reserve = Op("reserve", [], [Value(I32)])
            wiring += [reserve, Op("ctrl_mov", [operand, reserve.result], attrs={"distance": distance[0]})]
            operand = reserve.result
        ops[target].operands.append(operand)
    orderings = [Ordering(ops[first], ops[second], distance) for first, second, distance in orders]
    return Graph.of(Function("kernel", [], None, {0: Block([], ops + wiring)}, orderings=orderings))


def _chain(*names: str, more: Sequence[Sequence[int]] = ()) -> Graph:
    return graph_of(names, [*pairwise(range(len(names))), *more])


def _row(hops: int) -> Array:
    """Memory at one end, and the multiplier four links away at the other."""
    array = build_array(1, 5, hops=hops)
    units = ["mem", "add", "add", "add", "mul"]
    tiles = (replace(tile, units=frozenset({unit})) for tile, unit in zip(array.tiles, units, strict=True))
    return replace(array, tiles=tuple(tiles))


def _with_first(array: Array, count: int, **fields: Any) -> Array:
    changed = (replace(tile, **fields) for tile in array.tiles[:count])
    return replace(array, tiles=(*changed, *array.tiles[count:]))


_ACROSS = _chain("load", "mul", more=[(1, 0, 1)])
_SMALL, _SQUARE = build_array(2, 2), build_array(3, 3)
_ACCUMULATOR = _chain("phi", "mul", "add", more=[(2, 0, 1)])
_COPY = _chain("loop_control", "load", "add", "store", more=[(0, 3)])
_CORNER = (Link(0, 1), Link(0, 2), Link(1, 0), Link(2, 0))
_ONE_WAY_RING = tuple(Link(source, target) for source, target in pairwise((0, 1, 3, 2, 0)))

CASES = {
    "one operation": Case(graph_of(["constant"], []), _SMALL, 1),
    "one tile": Case(_COPY, build_array(1, 1), 4),
    "a recurrence": Case(_ACCUMULATOR, _SQUARE, 3),
    "a recurrence over two waves": Case(_chain("phi", "mul", "add", "xor", more=[(3, 0, 2)]), _SQUARE, 2),
    "an invariant": Case(_chain("constant", "phi", "add", more=[(1, 1, 1)]), _SMALL, 1),
    "a value that waits many IIs": Case(_chain(*["add"] * 8, more=[(0, 7)]), _SQUARE, 1),
    "one value as two operands": Case(_chain("load", "mul", "store", more=[(0, 1)]), _SMALL, 1),
    "four operands": Case(graph_of(["add"] * 4 + ["phi"], [(op, 4) for op in range(4)]), _SQUARE, 1),
    "a missing tile": Case(_COPY, replace(_SMALL, tiles=_SMALL.tiles[:3], links=_CORNER), 2),
    "no links": Case(_COPY, build_array(2, 2, "none"), 4),
    "one-way links": Case(_COPY, replace(_SMALL, links=_ONE_WAY_RING), 2),
    "one multiplier": Case(_chain("add", "mul", "mul", "mul"), build_array(3, 3, multipliers="one_tile"), 3),
    "memory ports": Case(_chain(*["load"] * 4, "store"), build_array(2, 3, memory_tiles="left"), 3),
    "a slow unit": Case(_ACCUMULATOR, build_array(2, 2, latencies={"mul": Timing(3)}), 5),
    "a unit that is not pipelined": Case(
        _chain("add", "div", "div", "add"),
        build_array(2, 2, dividers="one_tile", latencies={"div": Timing(3, pipelined=False)}),
        6,
    ),
    "slow links": Case(_chain("phi", "mul", "add", more=[(2, 0, 2)]), build_array(2, 2, link_latency=2), 3),
    "two hops": Case(_ACROSS, _row(hops=2), 4),
    "four hops": Case(_ACROSS, _row(hops=4), 2),
    "hops that serve the tiles on their way": Case(
        graph_of(["load", "add", "add", "mul"], [(0, 1), (0, 2), (0, 3), (3, 0, 2)]), _row(hops=4), 1
    ),
    "hops on slow links": Case(
        _chain("phi", "mul", "add", more=[(2, 0, 2)]), build_array(2, 2, link_latency=2, hops=3), 3
    ),
    "missing crosspoints": Case(
        _ACCUMULATOR, _with_first(_SMALL, 4, missing_crosspoints=frozenset({(UNIT, REGISTERS)})), 4
    ),
    "tiles with few words": Case(_chain(*["add"] * 6), _with_first(_SMALL, 3, config_words=1), 6),
    "no registers": Case(_chain("phi", "mul", "add", more=[(2, 0, 1)]), build_array(2, 2, registers=0), 4),
    "one register file": Case(_chain(*["add"] * 6, more=[(0, 5), (1, 4)]), build_array(1, 2, registers=8), 3),
    "ordered memory": Case(
        graph_of(["load", "add", "store"], [(0, 1), (1, 2)], [(0, 2, 0), (2, 0, 1)]), _SQUARE, 3
    ),
}


def check(mapper: str, case: str) -> MapResult:
    """Raises `Mismatch` unless the mapping is legal, repeatable and no better than possible."""
    graph, array, optimum = CASES[case]
    first, second = (map_graph(graph, array, MapOptions(mapper, seed=1)) for _ in range(2))
    if (first.mapping, first.work) != (second.mapping, second.work):
        raise Mismatch(f"{case}: one seed gave two results")
    if first.mapping.ii < optimum or (first.optimal and first.mapping.ii > optimum):
        raise Mismatch(f"{case}: claims II {first.mapping.ii}, and the optimum is {optimum}")
    return first
