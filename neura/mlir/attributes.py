"""xDSL attributes as plain values, immediates and buffers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Operation

from neura.errors import Unsupported
from neura.ir import PTR, Address, Argument, Const, Global, Immediate, Type
from neura.ir.records import parse_dtype
from neura.mlir.types import dtype_of, layout_of, machine_type, memref_bytes
from neura.mlir.write import Raw

MAX_BUFFER_BYTES = 1 << 28


def plain(attribute: Attribute) -> Any:
    match attribute:
        case builtin.UnitAttr():
            return True
        case builtin.StringAttr():
            return attribute.data
        case builtin.IntegerAttr():
            return bool(attribute.value.data) if attribute.type == builtin.i1 else attribute.value.data
        case builtin.ArrayAttr():
            return [plain(item) for item in attribute.data]
        case builtin.DenseArrayBase() | builtin.DenseIntOrFPElementsAttr():
            return list(attribute.get_values())
        case builtin.DictionaryAttr():
            return {key: plain(value) for key, value in attribute.data.items()}
    return raw(attribute)


def raw(attribute: Attribute) -> Raw:
    return Raw("" if isinstance(attribute, builtin.UnitAttr) else attribute)


def symbol_name(attribute: Attribute | None) -> str:
    if not isinstance(attribute, builtin.SymbolRefAttr):
        raise Unsupported("expected a symbol; an array cannot call through a pointer")
    return attribute.root_reference.data


def immediate(attribute: Attribute, arguments: Sequence[Type]) -> Immediate:
    if isinstance(attribute, builtin.IntegerAttr | builtin.FloatAttr):
        return Const.of(replace(machine_type(attribute.type), spelling=""), attribute.value.data)
    if isinstance(attribute, builtin.SymbolRefAttr):
        return Address(symbol_name(attribute))
    text = attribute.data if isinstance(attribute, builtin.StringAttr) else ""
    if (found := re.fullmatch(r"%arg(\d+)(?:\.i(8|16|32)\.([0-7]))?", text)) and int(found[1]) < len(
        arguments
    ):
        if found[2] and arguments[int(found[1])].kind == "int":
            return Argument(Type("int", int(found[2])), int(found[1]), int(found[3]))
        return Argument(arguments[int(found[1])], int(found[1]))
    if found := re.fullmatch(r"ptr (-?\d+)", text):
        return Const.of(PTR, int(found[1]))
    if text.startswith("@"):
        return Address(text[1:])
    raise Unsupported(f"{attribute} is not a number, an argument or a global")


def elements(attribute: builtin.DenseIntOrFPElementsAttr) -> list[Const]:
    type = machine_type(attribute.get_element_type())
    return [Const.of(type, number) for number in plain(attribute)]


def named_dtype(text: object) -> np.dtype:
    try:
        dtype = parse_dtype(str(text))
        if dtype.kind in "biufV" and dtype.itemsize and not dtype.hasobject:
            return dtype
    except (TypeError, ValueError, SyntaxError):
        pass
    raise Unsupported(f"'{text}' is not a numeric NumPy dtype")


def new_buffer(size: object, dtype: np.dtype, observable: bool, data: bytes = b"") -> Global:
    if not isinstance(size, int) or not len(data) <= size <= MAX_BUFFER_BYTES or size % dtype.itemsize:
        raise Unsupported(
            f"a buffer holds whole elements, and at most {MAX_BUFFER_BYTES >> 20} MB; not {size} bytes"
        )
    return Global(data.ljust(size, b"\0"), dtype, observable)


def carried_buffer(entry: dict[str, Any]) -> Global:
    """One of a function's `neura.globals`."""
    data = bytes.fromhex(entry.get("data", "").removeprefix("0x"))
    buffer = new_buffer(entry["bytes"], named_dtype(entry["dtype"]), bool(entry["observable"]), data)
    return replace(buffer, zeroed=bool(entry.get("zeroed")))


def declared_buffer(op: Operation) -> Global:
    """A `memref.global` or an `llvm.mlir.global`."""
    value = op.properties.get("value", op.properties.get("initial_value"))
    type = op.properties.get("global_type", op.properties.get("type"))
    if isinstance(value, builtin.StringAttr | builtin.BytesAttr):
        data = value.data.encode() if isinstance(value.data, str) else value.data
        return new_buffer(len(data), np.dtype(np.int8), True, data)
    if isinstance(value, builtin.IntegerAttr | builtin.FloatAttr):
        data = np.array(value.value.data).astype(dtype_of(type or value.type)).tobytes()
        return new_buffer(len(data), dtype_of(type or value.type), True, data)
    if isinstance(value, builtin.DenseIntOrFPElementsAttr):
        data, observable = value.data.data, "constant" not in op.properties or op.name != "memref.global"
        buffer = new_buffer(len(data), dtype_of(value.get_element_type()), observable, data)
        return replace(buffer, zeroed=not observable and not any(data))
    if type is None or not isinstance(value, builtin.UnitAttr | None):
        raise Unsupported(f"{op.properties['sym_name']} is not a global that holds numbers")
    if isinstance(type, builtin.MemRefType):
        return new_buffer(memref_bytes(type), dtype_of(type.element_type), True)
    return new_buffer(layout_of(type).size, layout_of(type).dtype, True)
