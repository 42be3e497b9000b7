"""`--view-op-graph`: operations and the values between them, for Graphviz."""

import json
from collections.abc import Iterator, Sequence

from xdsl.dialects import func
from xdsl.ir import Block, Operation


def dot_text(functions: Sequence[func.FuncOp]) -> str:
    nodes: dict[Operation | Block, str] = {}
    lines = (line for function in functions for line in _cluster(function, nodes))
    return "\n".join(["digraph G {", *lines, "}"])


def _cluster(function: func.FuncOp, nodes: dict[Operation | Block, str]) -> Iterator[str]:
    """A block is a node too: it produces its arguments. Branches and `ctrl_mov`s are dashed."""

    def node(item: Operation | Block) -> str:
        return nodes.setdefault(item, f"n{len(nodes)}")

    yield f"  subgraph cluster_{node(function)} {{"
    yield f"    label = {json.dumps(function.sym_name.data, ensure_ascii=False)};"
    for number, block in enumerate(function.walk_blocks()):
        yield f'    {node(block)} [shape = box, label = "^bb{number}"];'
    for op in function.body.walk():
        yield f"    {node(op)} [label = {json.dumps(op.name)}];"
        sources = [operand.owner for operand in op.operands]
        targets = [*op.successors, *([sources.pop()] if op.name == "neura.ctrl_mov" else [])]
        yield from (f"    {node(source)} -> {node(op)};" for source in sources)
        yield from (f"    {node(op)} -> {node(target)} [style = dashed];" for target in targets)
    yield "  }"
