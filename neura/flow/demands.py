"""What a kernel's data asks of an array, however it is compiled: word widths and scratchpad capacity."""

from dataclasses import dataclass

import networkx as nx

from arch_space.spec import Array
from neura.errors import Unmappable
from neura.frontend.load import Kernel
from neura.ir import Argument, Function, Operand
from neura.ir.opcodes import LOADS, STORES


@dataclass(frozen=True)
class Demands:
    word_bits: int
    float_bits: int
    memory_bytes: int

    def check(self, array: Array) -> None:
        if self.word_bits > array.word_bits:
            raise Unmappable(
                f"needs {self.word_bits}-bit integers, the array's words have {array.word_bits} bits"
            )
        if self.float_bits > array.float_bits:
            raise Unmappable(f"needs {self.float_bits}-bit floats, the array's have {array.float_bits} bits")
        if array.memory_bytes is not None and self.memory_bytes > array.memory_bytes:
            raise Unmappable(
                f"needs {self.memory_bytes:,} bytes of scratchpad, the array has {array.memory_bytes:,}"
            )


def demands_of(kernel: Kernel) -> Demands:
    function = kernel.function
    types = {operand.type for op in function.ops() for operand in (*op.operands, *op.results)}
    buffers = sum(arg.nbytes for arg in kernel.inputs.args if arg.ndim)
    return Demands(
        word_bits=max((value.type.bits for value in _data(function) if value.type.kind == "int"), default=0),
        float_bits=max((type.bits for type in types if type.kind == "float"), default=0),
        memory_bytes=buffers + sum(len(buffer.data) for buffer in function.globals.values()),
    )


def _data(function: Function) -> set[Operand]:
    """What is loaded, stored or returned, and all on the way from an input to an output. Indices are not."""
    flow: nx.DiGraph = nx.DiGraph()
    flow.add_nodes_from(("in", "out"))
    for op in function.ops():
        for jump in op.jumps:
            flow.add_edges_from(zip(jump.args, function.blocks[jump.label].params, strict=True))
        if op.name in LOADS:
            flow.add_edge("in", op.result)
        elif op.name in STORES or op.name == "return":
            flow.add_edges_from((operand, "out") for operand in op.operands[:1])
        elif op.name not in ("gep", "icmp", "fcmp"):
            flow.add_edges_from((operand, result) for operand in op.operands for result in op.results)
    ends = {*flow.successors("in"), *flow.predecessors("out")}
    flow.add_edges_from([("in", node) for node in flow if isinstance(node, Argument)])
    return ends | (nx.descendants(flow, "in") & nx.ancestors(flow, "out"))
