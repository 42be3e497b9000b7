"""Operations in words: operands in their order, addresses, and the buffers that they reach."""

from collections.abc import Iterator
from typing import Any

from arch_space.custom_text import expression
from arch_space.custom_units import CUSTOM_UNITS
from arch_space.spec import Array
from dashboards.viewer.array_drawing import element_id, place
from neura.ir import Address, Argument, Const, Op, Operand, Value
from neura.ir.capacities import base_position
from neura.mapping.graph import Edge, Graph
from neura.mapping.result import Mapping
from neura.mapping.timing import latency

MOST_LETTERS = 21
"""In a box of the graph, or on a tile."""
_Inputs = dict[tuple[int, int], Edge]
"""By the operation and the position among its operands."""


def describe_operations(graph: Graph, mapping: Mapping, array: Array) -> Iterator[dict[str, Any]]:
    inputs = {(edge.target, edge.slot): edge for edge in graph.edges}
    units = dict(zip(CUSTOM_UNITS, array.custom_units, strict=False))
    for index, (op, tile, time) in enumerate(zip(graph.ops, mapping.tiles, mapping.times, strict=True)):
        texts = [
            _routed(inputs[index, slot]) if (index, slot) in inputs else _immediate(graph, operand)
            for slot, operand in enumerate(op.operands)
        ]
        unit, operands = units.get(op.name), _operands(op, texts)
        yield {
            "name": unit.name if unit else op.name,
            "variant": op.attrs.get("cmpType") or op.attrs.get("cast_type") or "",
            "operands": operands,
            "brief": _shortened(operands),
            "expression": expression(unit.body) if unit else "",
            "buffers": sorted(_buffers(graph, inputs, index)),
            "tile": element_id("tile", tile),
            "place": place(array, tile),
            "time": time,
            "cycles": latency(op.name, array),
            "line": op.line,
        }


def _routed(edge: Edge) -> str:
    """A prime marks a value of an earlier wave."""
    return f"#{edge.source}" + f".{edge.result}" * bool(edge.result) + "\N{PRIME}" * bool(edge.distance)


def _immediate(graph: Graph, operand: Operand) -> str:
    match operand:
        case Const():
            return f"{operand.number:.9g}" if operand.type.kind == "float" else str(operand.number)
        case Address():
            return operand.name
        case Argument():
            part = "" if operand.part is None else f".{operand.part}"
            return graph.function.params[operand.index].name + part
        case _:
            return graph.function.params[graph.function.entry.params.index(operand)].name


def _operands(op: Op, texts: list[str]) -> str:
    """An address is a sum of bytes."""
    if (base := base_position(op)) is None:
        return ", ".join(texts)
    terms, offset = [texts[base]], op.attrs.get("offset", 0)
    strides = op.attrs.get("strides") or [1] * len(texts)
    for index, text, stride in zip(op.operands[base + 1 :], texts[base + 1 :], strides, strict=False):
        if isinstance(index, Const):
            offset += index.word * stride
        else:
            terms.append(text if stride == 1 else f"{stride}·{text}")
    address = "+".join(terms + [str(offset)] * bool(offset)).replace("+-", "−")
    return address if op.name == "gep" else f"[{address}]" + "".join(f"←{value}" for value in texts[:base])


def _shortened(text: str) -> str:
    """Keeps the end, where accesses to one buffer differ."""
    start = MOST_LETTERS // 3
    return text if len(text) <= MOST_LETTERS else f"{text[:start]}…{text[start + 1 - MOST_LETTERS :]}"


def _buffers(graph: Graph, inputs: _Inputs, index: int) -> set[str]:
    """Those that an operation's pointers come from."""
    found, seen, left = set(), {index}, [index]
    while left:
        at = left.pop()
        for slot, operand in enumerate(graph.ops[at].operands):
            if operand.type.kind != "ptr":
                continue
            if not isinstance(operand, Value) or (at, slot) not in inputs:
                found.add(_immediate(graph, operand))
            elif (source := inputs[at, slot].source) not in seen:
                seen.add(source)
                left.append(source)
    return found
