"""`--insert-data-mov`: each routed operand gets a move of its own, fed directly by its producer."""

from neura.ir import Function, Op, Value
from neura.ir.opcodes import WIRING
from neura.mapping.graph import Graph
from neura.passes.rewrite import producers_of


def insert_movs_in_blocks(function: Function) -> None:
    """Before flattening, each value that an operation or a branch uses is moved once for that use."""
    wired = {op.result for op in function.ops() if op.name in ("data_mov", "reserve")}
    for block in function.blocks.values():
        ops = []
        for op in block.ops:
            for operands in () if op.name in WIRING else (op.operands, *(jump.args for jump in op.jumps)):
                for slot, operand in enumerate(operands):
                    if isinstance(operand, Value) and operand not in wired:
                        operands[slot] = moved = Value(operand.type)
                        ops.append(Op("data_mov", [operand], [moved]))
            ops.append(op)
        block.ops = ops


def insert_data_movs(function: Function) -> None:
    """Within a wave that is a `data_mov`; across waves, a `reserve` and a `ctrl_mov`. Older moves go."""
    graph, producers = Graph.of(function), producers_of(function)
    edges = {(edge.target, edge.slot): edge for edge in graph.edges}
    ops, carried = [], []
    for index, op in enumerate(graph.ops):
        for slot, operand in enumerate(op.operands):
            if operand not in producers:
                continue
            op.operands[slot] = moved = Value(operand.type)
            if (edge := edges.get((index, slot))) is None:  # an argument that was moved
                while operand in producers:
                    operand = producers[operand].operands[0]
                ops.append(Op("data_mov", [operand], [moved]))
                continue
            source = graph.ops[edge.source].results[edge.result]
            if edge.distance:
                ops.append(Op("reserve", [], [moved]))
                carried.append(
                    Op(
                        "ctrl_mov",
                        [source, moved],
                        [],
                        {"distance": edge.distance} if edge.distance > 1 else {},
                    )
                )
            else:
                ops.append(Op("data_mov", [source], [moved]))
        ops.append(op)
    function.entry.ops = ops + carried
