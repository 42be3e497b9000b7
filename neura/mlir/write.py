"""Functions as MLIR text."""

import math
import struct
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from neura.ir import Address, Argument, Const, Function, Global, Immediate, Op, Operand, Param, Type, Value
from neura.ir.opcodes import RETURNS
from neura.ir.records import dtype_text, integer_dtype
from neura.mlir.syntax import ACCESSES, OperationText, dictionary, identifier, immediate_key, quoted

_NO_IMMEDIATES = RETURNS | {"br", "cond_br", "ctrl_mov"}


class Raw(str):
    """An attribute that means nothing to us, as it was written."""


def type_text(type: Type) -> str:
    if type.spelling:
        return type.spelling
    scalar = "!llvm.ptr" if type.kind == "ptr" else f"{type.kind[0]}{type.bits}"
    return f"vector<{type.lanes}x{scalar}>" if type.lanes else scalar


def plain_dtype(type: Type) -> np.dtype:
    """What holds a scalar of that type, when nothing says that it is unsigned."""
    return np.dtype(f"f{type.size}") if type.kind == "float" else integer_dtype(type.bits)


def immediate_text(immediate: Immediate) -> str:
    if isinstance(immediate, Argument):
        return f'"%{immediate.name}"'
    if isinstance(immediate, Address):
        return quoted(f"@{immediate.name}")
    if immediate.type.kind == "ptr":
        return f'"ptr {immediate.word}"'
    number = _number_text(immediate)
    return number if immediate.type.bits == 1 else f"{number} : {type_text(immediate.type)}"


def _number_text(constant: Const) -> str:
    number = constant.number
    if constant.type.kind != "float":
        return str(bool(number)).lower() if constant.type.bits == 1 else str(number)
    if not math.isfinite(number):
        return "0x" + struct.pack(">f" if constant.type.bits == 32 else ">d", number).hex().upper()
    short = f"{number:.6e}"
    return short if Const.of(constant.type, float(short)).word == constant.word else f"{number:.16e}"


def attribute_text(value: object) -> str:
    match value:
        case Raw():
            return value
        case str():
            return quoted(value)
        case bool():
            return str(value).lower()
        case int() | np.integer():
            return f"{value} : i{32 if abs(int(value)) < 1 << 31 else 64}"
        case float():
            return immediate_text(Const.of(Type("float", 64), value))
        case Mapping():
            return dictionary(_texts(value), "{") or "{}"
        case list() | tuple():
            return (
                f"[{', '.join(str(item) if type(item) is int else attribute_text(item) for item in value)}]"
            )
    return quoted(str(value))


def _texts(attrs: Mapping[str, object]) -> dict[str, str]:
    return {str(key): attribute_text(value) for key, value in attrs.items() if value is not None}


def global_attribute(buffer: Global) -> dict[str, object]:
    contents = {"data": Raw(f'"0x{buffer.data.hex()}"')} if any(buffer.data) else {}
    return {
        "bytes": len(buffer.data),
        "dtype": dtype_text(buffer.dtype),
        "observable": buffer.observable,
        **({"zeroed": True} if buffer.zeroed else {}),
        **contents,
    }


def function_lines(function: Function, declared: Collection[str] = ()) -> Iterator[str]:
    """A `func.func`. It carries the globals that it uses, except those that its module has `declared`."""
    return _Writer(function).lines(declared)


def function_text(function: Function) -> str:
    """A module that stands alone."""
    return "module {\n" + "".join(f"  {line}\n" for line in function_lines(function)) + "}\n"


class _Writer:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.arguments = {value: f"%arg{index}" for index, value in enumerate(function.entry.params)}
        self.numbers: dict[Value, int] = {}
        self.labels = {label: f"^bb{index}" for index, label in enumerate(function.blocks)}

    def name(self, value: Value) -> str:
        return self.arguments.get(value) or f"%{self.numbers.setdefault(value, len(self.numbers))}"

    def type(self, value: Value) -> str:
        text = type_text(value.type)
        return (
            f"!neura.data<{text}, i1>" if self.function.predicated and value not in self.arguments else text
        )

    def lines(self, declared: Collection[str]) -> Iterator[str]:
        yield self.header(declared)
        for label, block in self.function.blocks.items():
            if block is not self.function.entry:
                params = ", ".join(f"{self.name(value)}: {self.type(value)}" for value in block.params)
                yield f"{self.labels[label]}({params}):" if params else f"{self.labels[label]}:"
            yield from (f"  {line}" for op in block.ops if op.name != "yield" for line in self.op_lines(op))
        if self.function.dataflow:
            yield "  neura.yield"
        yield "}"

    def header(self, declared: Collection[str]) -> str:
        function = self.function
        attrs = {"accelerator": "neura", **function.attrs}
        arg_attrs = attrs.pop("arg_attrs", [{}] * len(function.params))
        if function.dataflow:
            attrs["dataflow_mode"] = "predicate"
        if own := {name: buffer for name, buffer in function.globals.items() if name not in declared}:
            attrs["neura.globals"] = {name: global_attribute(buffer) for name, buffer in own.items()}
        if function.orderings is not None:
            place = {op: index for index, op in enumerate(op for op in function.ops() if op.name in ACCESSES)}
            attrs["neura.orderings"] = [
                [place[a], place[b], int(waves)] for a, b, waves in function.orderings
            ]
        returned = ""
        if function.returns is not None:
            type = self.returned_type(function.returns)
            returned = f" -> {type_text(type)}"
            if function.returns != plain_dtype(type):
                attrs["neura.returns"] = function.returns.name
        params = ", ".join(map(_param_text, range(len(function.params)), function.params, arg_attrs))
        attributes = dictionary(_texts(attrs), " attributes {")
        return f"func.func @{identifier(function.name)}({params}){returned}{attributes} {{"

    def returned_type(self, dtype: np.dtype) -> Type:
        returns = (op for op in self.function.ops() if op.name in ("return", "return_value") and op.operands)
        declared = Type("float" if dtype.kind == "f" else "int", 8 * dtype.itemsize)
        return next((op.operands[0].type for op in returns), declared)

    def op_lines(self, op: Op) -> Iterator[str]:
        attrs = _texts(op.attrs)
        if "elements" in op.attrs:
            del attrs["elements"]
            elements = ", ".join(map(_number_text, op.attrs["elements"]))
            attrs[immediate_key(op.name, 0)] = f"dense<[{elements}]> : {type_text(op.result.type)}"
        values: list[Value] = []
        operands: list[Operand] = [*op.operands, *(arg for jump in op.jumps for arg in jump.args)]
        for slot, operand in enumerate(operands):
            if isinstance(operand, Value):
                values.append(operand)
            elif op.name in _NO_IMMEDIATES:
                values.append(Value(operand.type))
                yield from self.op_lines(Op("constant", [operand], values[-1:], line=op.line))
            else:
                attrs[immediate_key(op.name, slot)] = immediate_text(operand)
        results = ", ".join(map(self.name, op.results)) + " = " * bool(op.results)
        statement = OperationText(
            op.name,
            [self.name(value) for value in values],
            [self.type(value) for value in values],
            [self.type(value) for value in op.results],
            attrs,
            [(self.labels[jump.label], len(jump.args)) for jump in op.jumps],
        )
        location = f' loc("source":{op.line}:0)' if op.line else ""
        yield results + "".join(map(str, statement.pieces())) + location


def _param_text(index: int, param: Param, kept: Mapping[str, object]) -> str:
    attrs = dict(kept)
    if param.name != f"arg{index}":
        attrs["neura.name"] = param.name
    # A memref's type gives its elements and their number, but a sign only `neura.dtype` can.
    shaped = param.type.spelling.startswith("memref")
    if param.dtype.kind == "u" or (
        not shaped and (param.type.kind == "ptr" or param.dtype != plain_dtype(param.type))
    ):
        attrs["neura.dtype"] = dtype_text(param.dtype)
    if param.extent and not (shaped and "?" not in param.type.spelling):
        attrs["neura.extent"] = param.extent
    return f"%arg{index}: {type_text(param.type)}{dictionary(_texts(attrs))}"
