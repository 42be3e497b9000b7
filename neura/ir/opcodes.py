"""The one definition of each operation: its name, units, operands and meaning.

Any operand may be an immediate. Where the operands and attributes are not the obvious ones:

- `icmp`, `fcmp`: `cmpType`, an LLVM predicate. `sel`: condition, then, else. `not` is logical.
- `add`, `sub`, `mul`, `shl` may carry `nsw`: the source promises that they do not overflow.
- `fmin`, `fmax`: `nan_semantic`. `cast`: `cast_type`, one of `CASTS`.
- `dot` sums the products of its operands' lanes of `lane_bits`, as many as the first one's type holds.
  `lane_signs` is `s` or `u` for each. `packed` does its `lane_operation` on each pair of lanes.
- `gep`, `load_indexed`: base, indices. `store_indexed`: value, base, indices. The address is base +
  `offset` + the sum of each index times its entry in `strides`, all in bytes. Indices are sign-extended,
  but for those whose positions `unsigned_indices` lists.
- `load`: address. `store`: value, address. With `memory_bits`, a store truncates its value, and a load
  extends what it reads: with zeros if it has `zero_extend`.
- `loop_control`: go, start, end, step, and perhaps advance; it gives index, flag, and perhaps last.
  `iterationType` is `increment` (step > 0, while index < end) or `decrement` (step < 0, while
  index > end), compared as signed numbers that never wrap. `restart` is optional.
- `ctrl_mov`: value, a `reserve`'s result; `distance` is 1 unless given.
- `br`: one jump. `cond_br`: a condition and two jumps, the true one first. `return`: at most a value.
- `return_value`, `return_void` end a dataflow run when their operand is valid.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arch_space.custom_units import CUSTOM_UNITS
from arch_space.spec import OPERAND_PORTS
from arch_space.units import LOAD_UNIT, STORE_UNIT
from neura.ir import words
from neura.ir.words import Operands, real, rounded, signed, unsigned

ANY = 1 << 16
Meaning = Callable[[Operands], Any]


@dataclass(frozen=True)
class Definition:
    name: str
    units: tuple[str, ...]
    """A tile must have them all. An operation with none takes no slot."""
    operands: tuple[int, int]
    """The fewest and the most, immediates included."""
    takes: str = ""
    gives: str = ""
    """The kinds of type that its operands and results may have; empty for any."""
    one_type: bool = False
    """Its operands and result all have the same type."""
    meaning: Meaning | None = None
    """Of a pure operation, before it wraps to the result's width. It gives some word for any operands,
    since optimised graphs compute on values that they then discard."""
    body: tuple[str, str] | None = None
    """A fused operation is the second of these, on the result of the first and its third operand."""
    runs_as: str = ""
    """The operation whose opcode it shares."""


def _define(name: str, units: str, operands: int | tuple[int, int], **more: Any) -> Definition:
    counts = (operands, operands) if isinstance(operands, int) else operands
    return Definition(name, tuple(units.split()), counts, **more)


def _uniform(
    kinds: str, name: str, units: str, operands: int, meaning: Meaning | None, **more: Any
) -> Definition:
    return _define(name, units, operands, takes=kinds, gives=kinds, one_type=True, meaning=meaning, **more)


def _between(takes: str, gives: str, name: str, unit: str, operands: int, meaning: Meaning) -> Definition:
    return _define(name, unit, operands, takes=takes, gives=gives, meaning=meaning)


MATH = (
    *("exp", "exp2", "log", "log2", "log10", "pow", "sin", "cos", "tan", "tanh", "erf"),
    *("atan", "atan2", "floor", "ceil", "round", "trunc"),
    *("asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh", "cbrt", "expm1", "log1p", "erfc"),
    *("hypot", "fmod"),
)
"""The C library gives their meaning. They share the opcode `math`, and their mode is their position here."""
BINARY_MATH = frozenset({"pow", "atan2", "hypot", "fmod"})

PACKED = frozenset({"dot", "dot_add", "packed"})
"""Only an array with several `lanes` has these."""
LANE_WIDTHS = (8, 16)
_MINIMUM = words.SUBTRACTS | words.CHOOSES
LANE_OPERATIONS = {
    "add": 0,
    "sub": words.SUBTRACTS,
    "smin": _MINIMUM,
    "smax": _MINIMUM | words.CHOOSES_GREATER,
    "umin": _MINIMUM | words.UNSIGNED,
    "umax": _MINIMUM | words.CHOOSES_GREATER | words.UNSIGNED,
}
"""The modes of `packed`."""

_NUMBER = "int float ptr"  # upstream also spells floating-point arithmetic with the integer names
_U = np.uint64  # signed overflow is undefined in compiled code

_PURE = (
    _uniform("", "constant", "constant", 1, lambda x: x.a),
    _uniform(_NUMBER, "add", "add", 2, lambda x: _U(x.a) + _U(x.b)),
    _uniform(_NUMBER, "sub", "add", 2, lambda x: _U(x.a) - _U(x.b)),
    _uniform(_NUMBER, "mul", "mul", 2, lambda x: _U(x.a) * _U(x.b)),
    _uniform(_NUMBER, "mul_add", "add mul", 3, None, body=("mul", "add")),
    _uniform("int", "mul_high", "mul", 2, lambda x: words.high_product(x, True)),
    _uniform("int", "umul_high", "mul", 2, lambda x: words.high_product(x, False)),
    _uniform("int", "and", "logic", 2, lambda x: x.a & x.b),
    _uniform("int", "or", "logic", 2, lambda x: x.a | x.b),
    _uniform("int", "xor", "logic", 2, lambda x: x.a ^ x.b),
    _between("int", "int", "not", "logic", 1, lambda x: x.a == 0),
    _between("int", "int", "shl", "shift", 2, lambda x: x.a << (x.b & 63)),
    _between("int", "int", "lshr", "shift", 2, lambda x: unsigned(x.a, x.source_bits) >> _U(x.b & 63)),
    _between("int", "int", "ashr", "shift", 2, lambda x: x.a >> (x.b & 63)),
    _between("int ptr", "int", "icmp", "cmp", 2, words.compare_integers),
    _between("", "", "sel", "sel", 3, lambda x: x.b if x.a else x.c),
    _between("int", "int", "sext", "type_conv", 1, lambda x: signed(x.a, x.source_bits)),
    _between("int", "int", "zext", "type_conv", 1, lambda x: unsigned(x.a, x.source_bits)),
    _uniform("float", "fadd", "fadd", 2, lambda x: rounded(real(x.a, x.bits) + real(x.b, x.bits), x.bits)),
    _uniform("float", "fsub", "fadd", 2, lambda x: rounded(real(x.a, x.bits) - real(x.b, x.bits), x.bits)),
    _uniform("float", "fmul", "fmul", 2, lambda x: rounded(real(x.a, x.bits) * real(x.b, x.bits), x.bits)),
    _uniform("float", "fdiv", "fdiv", 2, lambda x: rounded(real(x.a, x.bits) / real(x.b, x.bits), x.bits)),
    _uniform("float", "fmul_fadd", "fmul_fadd", 3, None, body=("fmul", "fadd")),
    _uniform("float", "fadd_fadd", "fadd_fadd", 3, None, body=("fadd", "fadd")),
    _uniform("float", "fneg", "fadd", 1, lambda x: x.a ^ (1 << x.bits - 1)),
    _uniform("float", "fabs", "fadd", 1, lambda x: unsigned(x.a, x.bits - 1)),
    _uniform("float", "fsqrt", "fdiv", 1, lambda x: rounded(math.sqrt(real(x.a, x.bits)), x.bits)),
    _uniform("float", "fmin", "fadd", 2, lambda x: words.min_or_max(x, True)),
    _uniform("float", "fmax", "fadd", 2, lambda x: words.min_or_max(x, False)),
    _between("float", "int", "fcmp", "cmp", 2, words.compare_floats),
    _between("int", "int", "dot", "mul", 2, words.dot_product),
    _define("dot_add", "add mul", 3, takes="int", gives="int", body=("dot", "add")),
    _uniform("int", "packed", "add", 2, words.lane_by_lane),
)
_CASTS = (
    _between("int", "float", "sitofp", "type_conv", 1, lambda x: rounded(signed(x.a, x.source_bits), x.bits)),
    _between(
        "int", "float", "uitofp", "type_conv", 1, lambda x: rounded(unsigned(x.a, x.source_bits), x.bits)
    ),
    _between("float", "int", "fptosi", "type_conv", 1, lambda x: words.truncate(x, True)),
    _between("float", "int", "fptoui", "type_conv", 1, lambda x: words.truncate(x, False)),
    _between("float", "float", "fpext", "type_conv", 1, lambda x: rounded(real(x.a, x.source_bits), x.bits)),
    _define("fptrunc", "type_conv", 1, takes="float", gives="float", runs_as="fpext"),
    _define("trunc", "type_conv", 1, takes="int", gives="int", runs_as="zext"),
    _define("bitcast", "type_conv", 1, runs_as="zext"),
)
_MATH = _uniform("float", "math", "fmath", 2, None)
_DIVISIONS = (
    _uniform(_NUMBER, "div", "div", 2, lambda x: words.divide(x, False)),
    _uniform("int", "rem", "div", 2, lambda x: words.divide(x, True)),
    _uniform("int", "udiv", "div", 2, lambda x: unsigned(x.a, x.bits) // unsigned(x.b, x.bits)),
    _uniform("int", "urem", "div", 2, lambda x: unsigned(x.a, x.bits) % unsigned(x.b, x.bits)),
)
# `execution.semantics` gives the meaning of these, which depends on memory, valid bits or state.
_STATEFUL = (
    _define("gep", "add", (1, ANY)),
    _define("load", "mem", 1),
    _define("load_indexed", "mem_indexed", (1, ANY), runs_as="load"),
    _define("store", "mem", 2),
    _define("store_indexed", "mem_indexed", (2, ANY), runs_as="store"),
    _define("grant_predicate", "grant", 2),
    _uniform("", "grant_once", "grant", 1, None),
    _define("return", "return", (0, 1)),
    _define("return_value", "return", 1, runs_as="return"),
    _define("return_void", "return", (0, 1), runs_as="return"),
    _define("phi", "phi", (1, ANY), one_type=True),
    _uniform("", "phi_start", "phi", 2, None, runs_as="phi"),
    _uniform("", "grant_always", "grant", 1, None),
    _define("loop_control", "loop_control", (4, 5), takes="int", gives="int"),
)
_CUSTOM = _define("custom", "", (1, OPERAND_PORTS))
"""`custom0` and the like have their unit's `body` as an attribute, and its position as their mode."""
_UNPLACED = (
    _define("reserve", "", 0),
    _uniform("", "data_mov", "", 1, None, runs_as="constant"),
    _uniform("", "ctrl_mov", "", 2, None),
    _define("br", "", (0, ANY)),
    _define("cond_br", "", (1, ANY), takes="int"),
    _define("yield", "", 0),
)
# Upstream's graphs hold these. They can be mapped, and are lowered before a run.
_UNRUNNABLE = (
    _define("memset", "add", 3),
    _define("alloca", "alloca", (0, 1)),
    _uniform("int", "vadd", "add", 2, None),
    _uniform("int", "vmul", "add", 2, None),
    _uniform("float", "vfadd", "add", 2, None),
    _uniform("float", "vfmul", "vfmul", 2, None),
    _define("vector.reduce.add", "add", 1, takes="int", gives="int"),
)

OPCODES = tuple(
    one for one in (*_PURE, *_CASTS, _MATH, *_DIVISIONS, *_STATEFUL, _CUSTOM, *_UNPLACED) if not one.runs_as
)
"""By number. Those up to `urem` are pure, and those from `reserve` on never reach an array."""

CASTS = {one.name: one for one in _CASTS}
"""The forms of `cast`, by `cast_type`."""

OPERATIONS = {
    one.name: one
    for one in (
        *_PURE,
        _define("cast", "type_conv", 1),
        *(
            replace(_MATH, name=name, operands=(1 + (name in BINARY_MATH),) * 2, runs_as="math")
            for name in MATH
        ),
        *(replace(_CUSTOM, name=name, units=(name,), runs_as="custom") for name in CUSTOM_UNITS),
        *(*_DIVISIONS, *_STATEFUL, *_UNPLACED, *_UNRUNNABLE),
    )
}
"""By the name that the IR and MLIR give them."""

UNITS = {name: one.units for name, one in OPERATIONS.items() if one.units}
"""For each operation that takes a slot on a tile, the units that it runs on."""
FUSIONS = {one.body: name for name, one in OPERATIONS.items() if one.body}


def _sharing(opcode: str) -> frozenset[str]:
    return frozenset(name for name, one in OPERATIONS.items() if opcode in (name, one.runs_as))


WIRING = frozenset({"reserve", "data_mov", "ctrl_mov", "yield"})
LOADS, STORES, RETURNS, PHIS = map(_sharing, ("load", "store", "return", "phi"))
DIVISIONS = frozenset(one.name for one in _DIVISIONS)
PURE = frozenset({"cast", *MATH, *DIVISIONS, *(one.name for one in _PURE)})
"""Their results depend on their operands alone."""
MAX_ROUTED_OPERANDS = OPERAND_PORTS


def runs(units: Collection[str], name: str) -> bool:
    """Whether a tile with these units can run the operation."""
    one_way = LOAD_UNIT if name in LOADS else STORE_UNIT if name in STORES else None
    return one_way in units or all(unit in units for unit in UNITS[name])
