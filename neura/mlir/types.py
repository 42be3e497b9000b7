"""MLIR types as the machine sees them: predicated values, scalars, and the layout of memory."""

import re
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

from neura.errors import Unsupported
from neura.ir import F32, F64, PTR, Type
from neura.ir.records import Member, record_dtype
from neura.mlir.write import plain_dtype


@irdl_attr_definition
class DataType(ParametrizedAttribute, TypeAttribute):
    """`!neura.data<T, i1>`: a value and its valid bit."""

    name = "neura.data"

    payload: Attribute
    valid: builtin.I1


def payload(type: Attribute) -> Attribute:
    return type.payload if isinstance(type, DataType) else type


def machine_type(type: Attribute) -> Type:
    match type := payload(type):
        case builtin.IntegerType() if 1 <= type.bitwidth <= 64:
            return Type("int", type.bitwidth, spelling=str(type) if str(type)[0] != "i" else "")
        case builtin.IndexType():
            return Type("int", 64, spelling="index")
        case builtin.Float32Type():
            return F32
        case builtin.Float64Type():
            return F64
        case builtin.MemRefType():
            return replace(PTR, spelling=str(type))
        case builtin.VectorType() | builtin.TensorType() if 0 < prod(type.get_shape()) <= 1024:
            return replace(machine_type(type.element_type), lanes=prod(type.get_shape()), spelling=str(type))
        case builtin.UnregisteredAttr() if type.attr_name.data == "llvm.ptr":
            return PTR
    raise Unsupported(f"an array cannot hold a value of type {type}")


def returned_types(signature: builtin.FunctionType) -> list[Attribute]:
    types = [type for type in signature.outputs if str(type) != "!llvm.void"]
    if len(types) > 1:
        raise Unsupported(f"a kernel returns at most one value, not {len(types)}")
    return types


def dtype_of(type: Attribute) -> np.dtype:
    dtype = plain_dtype(machine_type(type))
    return np.dtype(f"u{dtype.itemsize}") if str(payload(type)).startswith("ui") else dtype


def memref_strides(type: builtin.MemRefType) -> tuple[list[int], int]:
    """In bytes: each dimension's stride, and the first element's offset."""
    size, shape = dtype_of(type.element_type).itemsize, type.get_shape()
    if machine_type(type.element_type).lanes:
        raise Unsupported(f"the elements of {type} are not scalars")
    if isinstance(type.layout, builtin.StridedLayoutAttr):
        steps = [*type.layout.get_strides(), type.layout.get_offset()]
        if None not in steps:
            *strides, offset = (size * (step or 0) for step in steps)
            return strides, offset
    elif isinstance(type.layout, builtin.NoneAttr) and builtin.DYNAMIC_INDEX not in shape[1:]:
        return [size * prod(shape[axis + 1 :]) for axis in range(len(shape))], 0
    raise Unsupported(f"the strides of {type} are not constant; only the first dimension may be '?'")


def memref_bytes(type: builtin.MemRefType) -> int:
    """0 when the size is dynamic."""
    shape = type.get_shape()
    if builtin.DYNAMIC_INDEX in shape or 0 in shape:
        return 0
    strides, offset = memref_strides(type)
    last = sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
    return offset + last + dtype_of(type.element_type).itemsize


@dataclass(frozen=True)
class TypeLayout:
    """An `llvm` dialect type in memory, as on x86-64."""

    size: int
    alignment: int
    dtype: np.dtype
    element: "TypeLayout | None" = None
    fields: tuple[tuple[int, "TypeLayout"], ...] = ()


def layout_of(type: Attribute) -> TypeLayout:
    tokens = re.findall(r'"[^"]*"|[a-wyz]\w*|\d+|[()<>]', str(type).replace("!llvm.", ""))
    try:
        return _layout(tokens[::-1])
    except (IndexError, ValueError):
        raise Unsupported(f"the size of {type} is unknown") from None


def _layout(tokens: list[str]) -> TypeLayout:
    kind = tokens.pop()
    if kind in ("array", "vector"):
        tokens.pop()
        length, element = int(tokens.pop()), _layout(tokens)
        tokens.pop()
        return TypeLayout(length * element.size, element.alignment, element.dtype, element)
    if kind == "struct":
        return _struct_layout(tokens)
    if kind in ("f32", "f64"):
        dtype = np.dtype(f"f{int(kind[1:]) // 8}")
    elif (bits := 64 if kind == "ptr" else int(kind.removeprefix("i"))) in range(1, 65):
        dtype = plain_dtype(Type("int", bits))
    else:
        raise ValueError(kind)
    return TypeLayout(dtype.itemsize, dtype.itemsize, dtype)


def _struct_layout(tokens: list[str]) -> TypeLayout:
    packed = "packed" in list(iter(tokens.pop, "("))
    fields, size, alignment = [], 0, 1
    while tokens[-1] != ")":
        field = _layout(tokens)
        if not packed:
            alignment = max(alignment, field.alignment)
            size += -size % field.alignment
        fields.append((size, field))
        size += field.size
    del tokens[-2:]
    size += -size % alignment
    dtype = record_dtype((Member(offset, field.dtype, field.size) for offset, field in fields), size)
    return TypeLayout(size, alignment, dtype, fields=tuple(fields))
