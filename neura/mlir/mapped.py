"""A mapping as upstream's `mapping_info` and `mapping_locs`, and back."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

from arch_space.spec import Array
from neura.ir import Function, Op, Operand
from neura.mapping.graph import Edge, Graph
from neura.mapping.result import Hop, Mapping, MapResult
from neura.mapping.timing import latency
from neura.mlir.text import function_text, read_functions
from neura.passes.data_mov import insert_data_movs
from neura.passes.rewrite import copy_function
from userfiles.errors import InputError

Place = dict[str, Any]


def mapped_text(graph: Graph, result: MapResult, array: Array, mode: str = "spatial-temporal") -> str:
    return function_text(mapped_function(graph, result, array, mode))


def mapped_function(graph: Graph, result: MapResult, array: Array, mode: str) -> Function:
    """A copy of the graph's function, in which each operation and each operand's move has its places."""
    function, mapping = copy_function(graph.function), result.mapping
    insert_data_movs(function)
    wired = Graph.of(function)
    places = _Places(mapping.ii, array)
    for index, op in enumerate(wired.ops):
        op.attrs |= {
            "dfg_id": index,
            "mapping_locs": places.of_op(op, mapping.tiles[index], mapping.times[index]),
        }
    moves = _moves(function)
    for edge, route in zip(graph.edges, mapping.routes, strict=True):
        _move(wired, moves, edge).attrs["mapping_locs"] = list(
            places.of_route(route, mapping.tiles[edge.source])
        )
    for index, op in enumerate((op for op in function.ops() if "dfg_id" not in op.attrs), len(wired.ops)):
        op.attrs["dfg_id"] = index
    function.attrs["mapping_info"] = {
        "compiled_ii": mapping.ii,
        "mapping_mode": mode,
        "mapping_strategy": result.mapper,
        "rec_mii": result.bounds.rec_mii,
        "res_mii": result.bounds.res_mii,
        "x_tiles": array.columns,
        "y_tiles": array.rows,
    }
    return function


def read_mapped(path: Path, array: Array) -> tuple[Graph, Mapping]:
    for function in read_functions(path):
        if "mapping_info" in function.attrs:
            return mapping_of(function, array, str(path))
    raise InputError(f"{path}: holds no mapped function")


def mapping_of(function: Function, array: Array, origin: str) -> tuple[Graph, Mapping]:
    graph, moves = Graph.of(function), _moves(function)
    positions = {(tile.x, tile.y): index for index, tile in enumerate(array.tiles)}
    try:
        starts = [op.attrs["mapping_locs"][0] for op in graph.ops]
        mapping = Mapping(
            ii=range(1 << 16).index(function.attrs["mapping_info"]["compiled_ii"] - 1) + 1,
            tiles=tuple(positions[start["x"], start["y"]] for start in starts),
            times=tuple(int(start["time_step"]) for start in starts),
            routes=tuple(
                tuple(_hops(_move(graph, moves, edge).attrs["mapping_locs"], array)) for edge in graph.edges
            ),
        )
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"{origin}: the mapping of {function.name} is incomplete, or for another array"
        ) from None
    return graph, mapping


def _moves(function: Function) -> dict[Operand, Op]:
    """The move that brings each operand."""
    moves = (op for op in function.ops() if op.name in ("data_mov", "ctrl_mov"))
    return {op.result if op.results else op.operands[1]: op for op in moves}


def _move(graph: Graph, moves: dict[Operand, Op], edge: Edge) -> Op:
    return moves[graph.ops[edge.target].operands[edge.slot]]


def _hops(places: Sequence[Place], array: Array) -> Iterator[Hop]:
    """A link that shares its cycle with the next place is crossed on the way to that."""
    done = 0
    for (link, register), run in groupby(places, lambda at: (at["id"], at.get("per_tile_register_id"))):
        times = [int(at["time_step"]) for at in run]
        done += len(times)
        if register is None:
            goes_on = done < len(places) and places[done]["time_step"] == times[0]
            yield Hop(True, link, times[0], 0 if goes_on else array.links[link].latency)
        else:
            yield Hop(False, int(register), times[0], len(times))


class _Places:
    def __init__(self, ii: int, array: Array) -> None:
        self.ii, self.array = ii, array
        self.first_registers = [0, *accumulate(tile.registers for tile in array.tiles)]

    def during(self, start: int, cycles: int, **place: object) -> list[Place]:
        return [
            {
                **place,
                "index_per_ii": time % self.ii,
                "invalid_iterations": time // self.ii,
                "time_step": time,
            }
            for time in range(start, start + cycles)
        ]

    def of_op(self, op: Op, position: int, time: int) -> list[Place]:
        x, y = self.array.tiles[position].x, self.array.tiles[position].y
        return self.during(
            time, latency(op.name, self.array), resource="tile", id=y * self.array.columns + x, x=x, y=y
        )

    def of_route(self, route: Sequence[Hop], position: int) -> Iterator[Place]:
        for is_link, resource, time, cycles in route:
            if is_link:
                position = self.array.links[resource].target
                yield from self.during(time, max(1, cycles), resource="link", id=resource)
            else:
                number = self.first_registers[position] + resource
                yield from self.during(
                    time, cycles, resource="register", id=number, per_tile_register_id=resource
                )
