"""A dataflow function without its wiring: the operations to place and the edges to respect."""

from dataclasses import dataclass
from typing import NamedTuple

from neura.errors import CompileError
from neura.ir import Function, Op, Operand, Value
from neura.ir.opcodes import WIRING


class Edge(NamedTuple):
    """Result `result` of operation `source` is operand `slot` of `target`, `distance` waves later."""

    source: int
    result: int
    target: int
    slot: int
    distance: int


class Order(NamedTuple):
    """A memory ordering edge. It binds the schedule and takes no route."""

    source: int
    target: int
    distance: int


@dataclass(frozen=True, eq=False)
class Graph:
    function: Function
    ops: tuple[Op, ...]
    """In the function's order. An operand with no edge is an immediate or an argument."""
    edges: tuple[Edge, ...]
    orders: tuple[Order, ...]

    @staticmethod
    def of(function: Function) -> "Graph":
        ops = tuple(op for op in function.ops() if op.name not in WIRING)
        position = {op: index for index, op in enumerate(ops)}
        producers = {value: (position[op], n) for op in ops for n, value in enumerate(op.results)}
        moves: dict[Operand, tuple[Operand, int]] = {}
        for op in function.ops():
            if op.name == "data_mov":
                moves[op.result] = op.operands[0], 0
            elif op.name == "ctrl_mov":
                moves[op.operands[1]] = op.operands[0], op.attrs.get("distance", 1)
        edges = []
        for target, op in enumerate(ops):
            for slot, operand in enumerate(op.operands):
                origin, distance = _origin(operand, moves)
                if isinstance(origin, Value) and origin in producers:
                    edges.append(Edge(*producers[origin], target, slot, distance))
                elif distance or (isinstance(origin, Value) and origin not in function.entry.params):
                    raise CompileError(f"{function.name}: no operation produces operand {slot} of {op.name}")
        orders = (Order(position[a], position[b], distance) for a, b, distance in function.orderings or ())
        return Graph(function, ops, tuple(edges), tuple(orders))


def _origin(operand: Operand, moves: dict[Operand, tuple[Operand, int]]) -> tuple[Operand, int]:
    distance = 0
    for _ in range(len(moves)):  # bounded, since moves may form a ring with no operation in it
        if operand not in moves:
            break
        operand, waves = moves[operand]
        distance += waves
    return operand, distance
