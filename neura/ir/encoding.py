"""Operations as the numbers that compiled code and hardware switch on."""

from enum import IntEnum
from typing import Any, NamedTuple, cast

from arch_space.custom_units import CUSTOM_UNITS
from neura.errors import CompileError
from neura.ir.opcodes import (
    CASTS,
    LANE_OPERATIONS,
    LANE_WIDTHS,
    LOADS,
    MATH,
    OPCODES,
    OPERATIONS,
    PACKED,
    STORES,
)
from neura.ir.operation import Operation
from neura.ir.values import I64, PTR
from neura.ir.words import (
    DESCENDS,
    EQUAL,
    GREATER,
    KEEPS_NAN,
    LESS,
    RESTARTS,
    UNORDERED,
    UNSIGNED,
    UNSIGNED_B,
    WIDE_LANES,
    ZERO_EXTENDS,
)

Code = cast(Any, IntEnum)("Code", [one.name.upper() for one in OPCODES], start=0, module=__name__)
"""Positions in `OPCODES`."""

_RELATIONS = {
    "eq": EQUAL,
    "ne": LESS | GREATER,
    "lt": LESS,
    "le": LESS | EQUAL,
    "gt": GREATER,
    "ge": GREATER | EQUAL,
}
_LANE_SIGNS = {"ss": 0, "su": UNSIGNED_B, "us": UNSIGNED, "uu": UNSIGNED | UNSIGNED_B}
_PREDICATES = {
    "icmp": _RELATIONS
    | {f"s{name}": mask for name, mask in _RELATIONS.items()}
    | {f"u{name}": mask | UNSIGNED for name, mask in _RELATIONS.items()},
    "fcmp": {f"o{name}": mask for name, mask in _RELATIONS.items()}
    | {f"u{name}": mask | UNORDERED for name, mask in _RELATIONS.items()}
    | {"false": 0, "ord": LESS | EQUAL | GREATER, "uno": UNORDERED}
    | {"true": LESS | EQUAL | GREATER | UNORDERED},
}


class Encoding(NamedTuple):
    code: int
    mode: int
    bits: int
    """The width to which the result wraps or rounds."""
    source_bits: int
    """The first operand's width; for a load or store, the width in memory."""


def encode(operation: Operation, pointer_bits: int = PTR.bits) -> Encoding:
    """An operation with no result takes its first operand's type, as the value it stores or returns."""
    name, attrs = operation.name, operation.attrs
    source = operation.operand_types[0] if operation.operand_types else I64
    result = operation.result_types[0] if operation.result_types else source
    definition = CASTS.get(attrs["cast_type"]) if name == "cast" else OPERATIONS.get(name)
    code = Code.__members__.get((definition.runs_as or definition.name).upper()) if definition else None
    if code is None or source.lanes or result.lanes:
        raise CompileError(f"{operation.label} can be mapped but not run")
    bits, source_bits = (pointer_bits if type.kind == "ptr" else type.bits for type in (result, source))
    if name in LOADS or name in STORES:
        source_bits = attrs.get("memory_bits", bits)
    return Encoding(int(code), _mode(operation), bits, source_bits)


def _mode(operation: Operation) -> int:
    name, attrs = operation.name, operation.attrs
    if name in _PREDICATES:
        if attrs["cmpType"] not in _PREDICATES[name]:
            raise CompileError(f"{operation.label} has no comparison '{attrs['cmpType']}'")
        return _PREDICATES[name][attrs["cmpType"]]
    if name in ("fmin", "fmax"):
        return KEEPS_NAN * (attrs.get("nan_semantic") in ("minimum", "maximum"))
    if name in PACKED:
        return _lane_mode(operation)
    if name == "loop_control":
        return RESTARTS * bool(attrs.get("restart")) | DESCENDS * (attrs.get("iterationType") == "decrement")
    if name in LOADS:
        return ZERO_EXTENDS * bool(attrs.get("zero_extend"))
    if name in CUSTOM_UNITS:
        return CUSTOM_UNITS.index(name)
    return MATH.index(name) if name in MATH else 0


def _lane_mode(operation: Operation) -> int:
    attrs, is_dot = operation.attrs, operation.name != "packed"
    mode = (
        _LANE_SIGNS.get(attrs.get("lane_signs", ""))
        if is_dot
        else LANE_OPERATIONS.get(attrs.get("lane_operation", ""))
    )
    if mode is None or attrs.get("lane_bits") not in LANE_WIDTHS:
        raise CompileError(
            f"{operation.label} needs `lane_bits` and `lane_{'signs' if is_dot else 'operation'}`"
        )
    return mode | WIDE_LANES * (attrs["lane_bits"] == 16)


def address_terms(operation: Operation) -> list[tuple[int, int]]:
    """For each operand, the stride that multiplies it in an address, after a mask has been applied to it."""
    name, types = operation.name, operation.operand_types
    if name != "gep" and name not in LOADS and name not in STORES:
        return [(0, -1)] * len(types)
    terms = [(0, -1), (1, -1)] if name in STORES else [(1, -1)]
    indices, strides = types[len(terms) :], operation.attrs.get("strides", ())
    if len(indices) != len(strides):
        raise CompileError(f"{operation.label} can be mapped but not run: its indices have no strides")
    for position, (index, stride) in enumerate(zip(indices, strides, strict=True)):
        if position in operation.attrs.get("unsigned_indices", ()) and index.bits < 64:
            terms.append((stride, (1 << index.bits) - 1))
        else:  # a true `i1` is held as 1 and extends to -1
            terms.append((-stride if index.bits == 1 else stride, -1))
    return terms
