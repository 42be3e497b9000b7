"""C for the memory operations of the `memref`, `affine` and `llvm` dialects."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from xdsl.dialects import builtin
from xdsl.ir import Attribute, Operation

from neura.mlir.attributes import plain
from neura.mlir.reference.expressions import NoReference, member, signed, stored_type

_NEXT_OPERAND = -(1 << 31)
"""Among the indices of `llvm.getelementptr`."""


class BufferView(NamedTuple):
    """A `memref`. Its value in C points to the start of the allocation; these count elements from there."""

    offset: int
    strides: Sequence[int]

    @staticmethod
    def declared(type: Attribute) -> "BufferView":
        assert isinstance(type, builtin.MemRefType)
        if isinstance(type.layout, builtin.StridedLayoutAttr):
            return BufferView(
                type.layout.get_offset() or 0, [step or 0 for step in type.layout.get_strides()]
            )
        shape = type.get_shape()
        return BufferView(0, [prod(shape[axis + 1 :]) for axis in range(len(shape))])


def element(pointer: str, type: Attribute, indices: Sequence[str]) -> str:
    assert isinstance(type, builtin.MemRefType)
    offset, strides = BufferView.declared(type)
    terms = "".join(f" + (U){index} * {stride}" for index, stride in zip(indices, strides, strict=True))
    return f"(({stored_type(type.element_type)} *){pointer})[(long)({offset}{terms})]"


def size_in_bytes(type: Attribute) -> str:
    assert isinstance(type, builtin.MemRefType)
    offset, strides = BufferView.declared(type)
    last = offset + sum(
        (length - 1) * stride for length, stride in zip(type.get_shape(), strides, strict=True)
    )
    return f"{last + 1} * sizeof({stored_type(type.element_type)})"


def address(op: Operation, operands: Sequence[str]) -> str:
    """Of an `llvm.getelementptr`."""
    dynamic = iter([*map(signed, operands, op.operand_types)][1:])
    first, *rest = (
        next(dynamic) if i == _NEXT_OPERAND else str(i) for i in plain(op.properties["rawConstantIndices"])
    )
    type = str(op.properties["elem_type"])
    path = f"(({stored_type(type)} *){operands[0]})[{first}]"
    for index in rest:
        selection, type = member(type, index)
        path += selection
    return f"(char *)&{path}"


def global_definition(variable: str, symbol: str, op: Operation) -> str:
    value = op.properties.get("value", op.properties.get("initial_value"))
    type, label = op.properties.get("global_type", op.properties.get("type")), f'__asm__("{symbol}")'
    if isinstance(value, builtin.IntegerAttr | builtin.FloatAttr):
        return f"{stored_type(type or value.type)} {variable} {label} = {value.value.data!r};"
    if isinstance(value, builtin.StringAttr | builtin.BytesAttr | builtin.DenseIntOrFPElementsAttr):
        data = value.data.data if isinstance(value, builtin.DenseIntOrFPElementsAttr) else value.data
        data = data.encode() if isinstance(data, str) else data
        text = "\\x" + data.hex(" ").replace(" ", "\\x")
        return f'_Alignas(16) char {variable}[{len(data)}] {label} = "{text}";'
    if type is None:
        raise NoReference
    size = size_in_bytes(type) if isinstance(type, builtin.MemRefType) else f"sizeof({stored_type(type)})"
    return f"_Alignas(16) char {variable}[{size}] {label};"
