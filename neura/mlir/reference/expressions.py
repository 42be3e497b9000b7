"""C for MLIR's types and arithmetic. An integer is held zero-extended in an `unsigned long`."""

import re
import struct
from collections.abc import Sequence

from xdsl.dialects import builtin
from xdsl.ir import Attribute, Operation
from xdsl.ir.affine import AffineBinaryOpExpr, AffineConstantExpr, AffineDimExpr, AffineExpr, AffineSymExpr

PRELUDE = """
typedef unsigned long U;
static long sx(U x, int bits) { return (long)(x << (64 - bits)) >> (64 - bits); }
static long floordiv(long a, long b) { return a / b - (a % b && (a < 0) != (b < 0)); }
static long ceildiv(long a, long b) { return a / b + (a % b && (a < 0) == (b < 0)); }
static long mod(long a, long b) { return a - b * floordiv(a, b); }
static long least(long a, long b) { return a < b ? a : b; }
static long most(long a, long b) { return a > b ? a : b; }
#define BITS(type, x) __builtin_bit_cast(type, x)
#define PICK(a, b, less, keeps_nan) (a != a || b != b ? ((a != a) == keeps_nan ? a : b) \\
    : a == b ? (!!__builtin_signbit(a) == less ? a : b) : (a < b) == less ? a : b)
#define POWI(x, n) ({ typeof(x) base = x, power = 1; \\
    for (U rest = n < 0 ? -(U)n : n; rest; rest /= 2, base *= base) if (rest & 1) power *= base; \\
    n < 0 ? 1 / power : power; })
"""
# `a` and `b` are the operands, `sa` and `sb` the same with their signs; `near` is C's `int` or `long`.
_SPELLINGS = {
    "addi add addf fadd": "{a} + {b}",
    "subi sub subf fsub": "{a} - {b}",
    "muli mul mulf fmul": "{a} * {b}",
    "divui udiv divf fdiv": "{a} / {b}",
    "remui urem": "{a} % {b}",
    "divsi sdiv": "{sb} == -1 ? -{a} : {sa} / {sb}",
    "remsi srem": "{sb} == -1 ? 0 : {sa} % {sb}",
    "floordivsi": "floordiv({sa}, {sb})",
    "ceildivsi": "ceildiv({sa}, {sb})",
    "ceildivui": "{a} / {b} + ({a} % {b} != 0)",
    "andi and": "{a} & {b}",
    "ori or": "{a} | {b}",
    "xori xor": "{a} ^ {b}",
    "shli shl": "(unsigned {near}){a} << {b}",
    "shrui lshr": "(unsigned {near}){a} >> {b}",
    "shrsi ashr": "({near}){sa} >> {b}",
    "minsi smin": "least({sa}, {sb})",
    "maxsi smax": "most({sa}, {sb})",
    "minui umin": "{a} < {b} ? {a} : {b}",
    "maxui umax": "{a} > {b} ? {a} : {b}",
    "absi abs": "{sa} < 0 ? -{a} : {a}",
    "negf fneg": "-{a}",
    "absf fabs": "__builtin_fabs{f}({a})",
    "remf frem": "__builtin_fmod{f}({a}, {b})",
    "powf pow": "__builtin_pow{f}({a}, {b})",
    "fpowi powi": "POWI({a}, {sb})",
    "fmuladd": "{a} * {b} + {c}",
    "rsqrt": "1 / __builtin_sqrt{f}({a})",
    "roundeven": "__builtin_rint{f}({a})",
    "minimumf minimum": "PICK({a}, {b}, 1, 1)",
    "maximumf maximum": "PICK({a}, {b}, 0, 1)",
    "minnumf minnum": "PICK({a}, {b}, 1, 0)",
    "maxnumf maxnum": "PICK({a}, {b}, 0, 0)",
    "ctpop": "__builtin_popcountl({a})",
    "ctlz": "{a} ? __builtin_clzl({a}) - 64 + {bits} : {bits}",
    "cttz": "{a} ? __builtin_ctzl({a}) : {bits}",
    "select": "{a} ? {b} : {c}",
    "extsi sext index_cast sitofp": "{sa}",
    "extui zext index_castui trunci trunc uitofp extf fpext truncf fptrunc freeze": "{a}",
    "fptosi": "({near}){a}",
    "fptoui": "(unsigned {near}){a}",
    "bitcast": "BITS({stored}, ({source}){a})",
    "mlir.zero mlir.undef mlir.poison": "0",
}
_TEMPLATES = {name: template for names, template in _SPELLINGS.items() for name in names.split()}
_OF_MATH_H = re.compile(
    r"a?(sin|cos|tan)h?|atan2|exp(2|m1)?|log(2|10|1p)?|erfc?|sqrt|cbrt|floor|ceil|round|copysign"
)
_INTEGER_TESTS = (
    *("{a} == {b}", "{a} != {b}"),
    *(f"{{{sign}a}} {order} {{{sign}b}}" for sign in ("s", "") for order in ("<", "<=", ">", ">=")),
)
_ORDERED_TESTS = (
    "0",
    "{a} == {b}",
    "{a} > {b}",
    "{a} >= {b}",
    "{a} < {b}",
    "{a} <= {b}",
    "{a} < {b} || {a} > {b}",
)
_UNORDERED = "{a} != {a} || {b} != {b}"
_FLOAT_TESTS = (
    *_ORDERED_TESTS,
    f"!({_UNORDERED})",
    *(f"{_UNORDERED} || {t}" for t in _ORDERED_TESTS[1:]),
    _UNORDERED,
    "1",
)


class NoReference(Exception):
    """The kernel holds something that has no spelling here."""


def bits_of(type: Attribute) -> int:
    """0 unless it is an integer."""
    return (
        64
        if isinstance(type, builtin.IndexType)
        else type.bitwidth
        if isinstance(type, builtin.IntegerType)
        else 0
    )


def held_type(type: Attribute) -> str:
    if isinstance(type, builtin.MemRefType) or str(type) == "!llvm.ptr":
        return "char *"
    return "U" if bits_of(type) else stored_type(type)


def stored_type(type: Attribute | str) -> str:
    """In memory. The `llvm` dialect's arrays and structs are C's, with fields `f0`, `f1` and so on."""
    text = str(type).replace("!llvm.", "").strip()
    if number := re.fullmatch(r"[su]?i(\d+)|index", text):
        bits = int(number[1] or 64)
        return "unsigned " + (
            "char" if bits <= 8 else "short" if bits <= 16 else "int" if bits <= 32 else "long"
        )
    if array := re.fullmatch(r"array<(\d+) x (.*)>", text):
        return f"typeof({stored_type(array[2])}[{array[1]}])"
    if record := re.fullmatch(r'struct<(?:"[^"]*", )?(packed )?\((.*)\)>', text):
        fields = "".join(f"{stored_type(field)} f{at};" for at, field in enumerate(_fields(record[2])))
        return f"struct {'__attribute__((packed))' if record[1] else ''} {{ {fields} }}"
    if text not in ("f32", "f64", "ptr"):
        raise NoReference
    return {"f32": "float", "f64": "double", "ptr": "char *"}[text]


def member(type: str, index: str) -> tuple[str, str]:
    """How C selects from an array or a struct of the `llvm` dialect, and the type of what it selects."""
    text = type.replace("!llvm.", "").strip()
    if array := re.fullmatch(r"array<\d+ x (.*)>", text):
        return f"[{index}]", array[1]
    return f".f{index}", _fields(text[text.index("(") + 1 : text.rindex(")")])[int(index)]


def _fields(text: str) -> list[str]:
    fields, depth = [""], 0
    for character in text:
        depth += (character == "<") - (character == ">")
        fields[-1:] = [fields[-1], ""] if character == "," and not depth else [fields[-1] + character]
    return [field for field in fields if field]


def signed(value: str, type: Attribute) -> str:
    return f"sx({value}, {bits_of(type)})" if bits_of(type) else value


def wrapped(expression: str, type: Attribute) -> str:
    return f"(U)({expression}) & {(1 << bits_of(type)) - 1}ul" if bits_of(type) else expression


def literal(value: Attribute) -> str:
    if isinstance(value, builtin.IntegerAttr):
        return f"{value.value.data % 2**64}ul"
    if isinstance(value, builtin.FloatAttr):
        return f"BITS(double, {struct.unpack('<Q', struct.pack('<d', value.value.data))[0]}ul)"
    raise NoReference


def expression(op: Operation, name: str, operands: Sequence[str]) -> str:
    """For an operation of `arith`, `math` or `llvm` that gives one number; `name` is without its dialect."""
    if name in ("constant", "mlir.constant"):
        return literal((op.properties | op.attributes)["value"])
    if name in ("cmpi", "icmp", "cmpf", "fcmp") and isinstance(
        test := op.properties["predicate"], builtin.IntegerAttr
    ):
        template = (_FLOAT_TESTS if "f" in name else _INTEGER_TESTS)[test.value.data]
    elif _OF_MATH_H.fullmatch(name) or op.name in ("math.trunc", "llvm.intr.trunc"):
        template = f"__builtin_{name}{{f}}({', '.join(operands)})"
    elif name in _TEMPLATES and len(op.results) == 1:
        template = _TEMPLATES[name]
    else:
        raise NoReference
    result, fields = op.result_types[0], dict(zip("abc", operands, strict=False))
    fields |= {
        f"s{key}": signed(fields[key], type) for key, type in zip("abc", op.operand_types, strict=False)
    }
    if name == "bitcast":
        fields |= {"source": stored_type(op.operand_types[0]), "stored": stored_type(result)}
    near = "int" if bits_of(result) <= 32 else "long"
    return template.format(**fields, near=near, bits=bits_of(result), f="f" * (str(result) == "f32"))


def affine_expression(expr: AffineExpr, operands: Sequence[str], dimensions: int) -> str:
    if isinstance(expr, AffineConstantExpr):
        return f"{expr.value}l"
    if isinstance(expr, AffineDimExpr | AffineSymExpr):
        return f"(long){operands[expr.position + (dimensions if isinstance(expr, AffineSymExpr) else 0)]}"
    assert isinstance(expr, AffineBinaryOpExpr)
    left, right = (affine_expression(side, operands, dimensions) for side in (expr.lhs, expr.rhs))
    kind = expr.kind.name.lower()
    if kind in ("add", "mul"):
        return f"(long)((U){left} {'+' if kind == 'add' else '*'} {right})"
    return f"{kind}({left}, {right})"
