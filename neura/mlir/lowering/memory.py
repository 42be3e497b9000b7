"""Memory operations of the `memref` and `llvm` dialects."""

from math import gcd

from xdsl.dialects import builtin
from xdsl.ir import Operation, OpResult, SSAValue

from neura.errors import Unsupported
from neura.ir import I64, PTR, Address, Const, Operand, Type
from neura.ir.records import dtype_text
from neura.llvm.memory import bulk
from neura.mlir.attributes import plain, symbol_name
from neura.mlir.llvm_syntax import DYNAMIC
from neura.mlir.lowering.splice import Splice
from neura.mlir.types import layout_of, machine_type, memref_bytes, memref_strides

_VIEWS = ("cast", "subview", "reinterpret_cast", "collapse_shape", "expand_shape", "assume_alignment")
LLVM_MEMORY = {
    f"llvm.{name}"
    for name in (
        "load",
        "store",
        "alloca",
        "getelementptr",
        "mlir.addressof",
        "intr.memset",
        "intr.memcpy",
        "intr.memmove",
    )
}


def known_number(value: SSAValue) -> int | None:
    if isinstance(value, OpResult) and value.op.name.endswith(".constant"):
        number = (value.op.properties | value.op.attributes).get("value")
        return number.value.data if isinstance(number, builtin.IntegerAttr) else None
    return None


def lower_memref(build: Splice, op: Operation) -> Operand | None:
    name, operands = op.name.removeprefix("memref."), build.operands
    shaped = [type for type in (*op.operand_types, *op.result_types) if isinstance(type, builtin.MemRefType)]
    strides = [memref_strides(type) for type in shaped]
    result = machine_type(op.result_types[0]) if op.results else PTR
    if name == "load":
        return build.value("load_indexed", result, *operands)
    if name == "store":
        build.effect("store_indexed", *operands)
    elif name in ("alloc", "alloca"):
        if not memref_bytes(shaped[0]):
            raise Unsupported(f"an array cannot allocate memory: {shaped[0]} needs a constant size")
        return build.value("alloca", result)
    elif name == "get_global":
        return Address(symbol_name(op.properties["name"]))
    elif name in _VIEWS and shaped:
        return operands[0]  # a view's type holds its offset and its strides
    elif name == "dim" and shaped:
        axis, shape = known_number(op.operands[1]), shaped[0].get_shape()
        if axis is None or axis not in range(len(shape)) or shape[axis] == builtin.DYNAMIC_INDEX:
            raise Unsupported("a buffer does not carry its size; pass the size as an argument")
        return Const(result, shape[axis])
    elif (
        name == "copy"
        and len(strides) == 2
        and all(isinstance(t.layout, builtin.NoneAttr) and memref_bytes(t) for t in shaped)
    ):
        _bulk(build, "memcpy", operands[1], operands[0], Const(I64, memref_bytes(shaped[0])))
    elif name != "dealloc":
        raise Unsupported(f"an array cannot run this {op.name}")
    return None


def lower_llvm_memory(build: Splice, op: Operation) -> Operand | None:
    name, operands = op.name.rpartition(".")[2], build.operands
    if name == "load":
        return build.value("load", machine_type(op.result_types[0]), *operands)
    if name == "addressof":
        return Address(symbol_name(op.properties.get("global_name")))
    if name == "getelementptr":
        return _address(build, op)
    if name == "alloca":
        if (count := known_number(op.operands[0])) is None:
            raise Unsupported("an array cannot allocate memory: llvm.alloca needs a constant size")
        layout = layout_of(op.properties["elem_type"])
        return build.value("alloca", PTR, bytes=count * layout.size, dtype=dtype_text(layout.dtype))
    if name == "store":
        build.effect("store", *operands)
    else:
        length = known_number(op.operands[2])
        _bulk(build, name, operands[0], operands[1], operands[2] if length is None else Const(I64, length))
    return None


def _address(build: Splice, op: Operation) -> Operand:
    base, *dynamic = build.operands
    layout, offset, scaled = layout_of(op.properties["elem_type"]), 0, []
    for depth, index in enumerate(plain(op.properties["rawConstantIndices"])):
        if depth and layout.element is None:
            start, layout = layout.fields[index]
            offset += start
            continue
        layout = layout.element if depth and layout.element else layout
        if index == DYNAMIC:
            scaled.append((dynamic.pop(0), layout.size))
        else:
            offset += index * layout.size
    return build.address(base, offset, *scaled)


def _bulk(build: Splice, name: str, target: Operand, source: Operand, length: Operand) -> None:
    size = gcd(4, length.word) if isinstance(length, Const) else 1
    count = Const(I64, length.word // size) if isinstance(length, Const) else build.resize(length, 64)
    if name == "memset":
        bulk.fill(build, target, source, Type("int", 8 * size), count)
    else:
        backwards = name == "memmove" and build.compare("ugt", target, source)
        bulk.copy(build, target, source, Type("int", 8 * size), count, backwards)
