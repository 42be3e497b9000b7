"""Operations as the numbers that compiled code switches on."""

from enum import IntEnum
from typing import NamedTuple

from neura.errors import CompileError
from neura.ir import I64
from neura.ir.opcodes import CASTS, MATH
from neura.ir.operation import Operation


class Code(IntEnum):
    """Those up to `UREM` depend on their operands' words alone."""

    COPY, ADD, SUB, MUL, MUL_ADD, AND, OR, XOR, NOT, SHL, LSHR, ASHR, ICMP, SEL, SEXT, ZEXT = range(16)
    FADD, FSUB, FMUL, FDIV, FMUL_FADD, FADD_FADD, FNEG, FABS, FSQRT, FMIN, FMAX, FCMP, MATH = range(16, 29)
    SITOFP, UITOFP, FPTOSI, FPTOUI, FPTRUNC, FLOAT_BITS, BITS_FLOAT = range(29, 36)
    DIV, REM, UDIV, UREM = range(36, 40)
    GEP, LOAD, STORE, GRANT_PREDICATE, GRANT_ONCE, RETURN = range(40, 46)
    PHI, GRANT_ALWAYS, LOOP_CONTROL = range(46, 49)  # these act on invalid operands too
    RESERVE, CTRL_MOV, BR, COND_BR, YIELD = range(49, 54)  # each interpreter has its own wiring


# The bits of `Encoding.mode`. A comparison is true for the outcomes whose bits are set.
LESS, EQUAL, GREATER, UNORDERED, UNSIGNED = 1, 2, 4, 8, 16
KEEPS_NAN = 1
RESTARTS, DESCENDS = 1, 2
PASSES_WORD = 1

_RELATIONS = {
    "eq": EQUAL,
    "ne": LESS | GREATER,
    "lt": LESS,
    "le": LESS | EQUAL,
    "gt": GREATER,
    "ge": GREATER | EQUAL,
}
_PREDICATES = {
    "icmp": _RELATIONS
    | {f"s{name}": mask for name, mask in _RELATIONS.items()}
    | {f"u{name}": mask | UNSIGNED for name, mask in _RELATIONS.items()},
    "fcmp": {f"o{name}": mask for name, mask in _RELATIONS.items()}
    | {f"u{name}": mask | UNORDERED for name, mask in _RELATIONS.items()}
    | {"false": 0, "ord": LESS | EQUAL | GREATER, "uno": UNORDERED}
    | {"true": LESS | EQUAL | GREATER | UNORDERED},
}
_CODES = (
    {code.name.lower(): code for code in Code}
    | dict.fromkeys(MATH, Code.MATH)
    | dict.fromkeys(("constant", "data_mov"), Code.COPY)
    | dict.fromkeys(("return_value", "return_void"), Code.RETURN)
    | {"load_indexed": Code.LOAD, "store_indexed": Code.STORE, "phi_start": Code.PHI}
)


class Encoding(NamedTuple):
    code: int
    mode: int
    bits: int
    """The width to which the result wraps or rounds."""
    source_bits: int
    """The first operand's width."""
    is_float: bool


def encode(operation: Operation) -> Encoding:
    """An operation with no result takes its first operand's type, as the value it stores or returns."""
    source = operation.operand_types[0] if operation.operand_types else I64
    result = operation.result_types[0] if operation.result_types else source
    code = _cast_code(operation) if operation.name == "cast" else _CODES.get(operation.name)
    if code is None or source.lanes or result.lanes:
        raise CompileError(f"{operation.label} can be mapped but not run")
    return Encoding(int(code), _mode(operation), result.bits, source.bits, result.kind == "float")


def _cast_code(operation: Operation) -> Code | None:
    kind, source, result = operation.attrs["cast_type"], *operation.operand_types, *operation.result_types
    if kind == "bitcast" and source.bits == 32 and source.kind != result.kind:
        return Code.FLOAT_BITS if source.kind == "float" else Code.BITS_FLOAT
    if kind in ("fpext", "bitcast"):
        return Code.COPY
    if kind == "trunc":
        return Code.ZEXT  # either keeps the low bits, and wraps to the result's width
    return _CODES[kind] if kind in CASTS else None


def _mode(operation: Operation) -> int:
    name, attrs = operation.name, operation.attrs
    if name in _PREDICATES:
        if attrs["cmpType"] not in _PREDICATES[name]:
            raise CompileError(f"{operation.label} has no comparison '{attrs['cmpType']}'")
        return _PREDICATES[name][attrs["cmpType"]]
    if name in ("fmin", "fmax"):
        return KEEPS_NAN * (attrs.get("nan_semantic") in ("minimum", "maximum"))
    if name == "loop_control":
        return RESTARTS * bool(attrs.get("restart")) | DESCENDS * (attrs.get("iterationType") == "decrement")
    return MATH.index(name) if name in MATH else 0
