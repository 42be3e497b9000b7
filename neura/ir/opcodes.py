"""The machine's operations, and the units they need.

Any operand may be an immediate. Where the operands and attributes are not the obvious ones:

- `icmp`, `fcmp`: `cmpType`, an LLVM predicate. `sel`: condition, then, else. `not` is logical.
- `add`, `sub`, `mul`, `shl` may carry `nsw`: the source promises that they do not overflow.
- `mul_add`, `fmul_fadd`: a * b + c. `fadd_fadd`: (a + b) + c. `fmin`, `fmax`: `nan_semantic`.
- `cast`: `cast_type`, one of `CASTS`. `constant`, `grant_once`, `grant_always`: one operand.
- `gep`, `load_indexed`: base, indices. `store_indexed`: value, base, indices. The address is base +
  `offset` + the sum of each sign-extended index times its entry in `strides`, all in bytes.
- `load`: address. `store`: value, address.
- `loop_control`: go, start, end, step, and perhaps advance; it gives index, flag, and perhaps last.
  `iterationType` is `increment` (step > 0, while index < end) or `decrement` (step < 0, while
  index > end), compared as signed numbers that never wrap. `restart` is optional.
- `ctrl_mov`: value, a `reserve`'s result; `distance` is 1 unless given.
- `br`: one jump. `cond_br`: a condition and two jumps, the true one first. `return`: at most a value.
- `return_value`, `return_void` end a dataflow run when their operand is valid.
"""

MATH = (
    *("exp", "exp2", "log", "log2", "log10", "pow", "sin", "cos", "tan", "tanh", "erf"),
    *("atan", "atan2", "floor", "ceil", "round", "trunc"),
    *("asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh", "cbrt", "expm1", "log1p", "erfc"),
    *("hypot", "fmod"),
)
BINARY_MATH = frozenset({"pow", "atan2", "hypot", "fmod"})
CASTS = ("trunc", "sitofp", "uitofp", "fptosi", "fptoui", "fpext", "fptrunc", "bitcast")

_OPERATIONS_BY_UNIT = {
    "add": ("add", "sub", "gep", "mul_add", "memset", "vadd", "vmul", "vfadd", "vector.reduce.add"),
    "mul": ("mul", "mul_add"),
    "div": ("div", "rem", "udiv", "urem"),
    "fadd": ("fadd", "fsub", "fneg", "fabs", "fmin", "fmax"),
    "fmul": ("fmul",),
    "fdiv": ("fdiv", "fsqrt"),
    "fmath": MATH,
    "mem": ("load", "store"),
    "mem_indexed": ("load_indexed", "store_indexed"),
    "alloca": ("alloca",),
    "logic": ("and", "or", "xor", "not"),
    "cmp": ("icmp", "fcmp"),
    "sel": ("sel",),
    "type_conv": ("cast", "sext", "zext"),
    "shift": ("shl", "lshr", "ashr"),
    "fadd_fadd": ("fadd_fadd",),
    "fmul_fadd": ("fmul_fadd",),
    "vfmul": ("vfmul",),
    "constant": ("constant",),
    "phi": ("phi", "phi_start"),
    "return": ("return", "return_value", "return_void"),
    "grant": ("grant_predicate", "grant_once", "grant_always"),
    "loop_control": ("loop_control",),
}
UNITS: dict[str, tuple[str, ...]] = {
    name: tuple(unit for unit, names in _OPERATIONS_BY_UNIT.items() if name in names)
    for names in _OPERATIONS_BY_UNIT.values()
    for name in names
}
"""For each operation that takes a slot on a tile, the units that the tile must have."""

WIRING = frozenset({"reserve", "data_mov", "ctrl_mov", "yield"})
LOADS = frozenset({"load", "load_indexed"})
STORES = frozenset({"store", "store_indexed"})
DIVISIONS = frozenset(_OPERATIONS_BY_UNIT["div"])
RETURNS = frozenset(_OPERATIONS_BY_UNIT["return"])
PHIS = frozenset(_OPERATIONS_BY_UNIT["phi"])
MAX_ROUTED_OPERANDS = 4
