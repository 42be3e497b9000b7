"""Arithmetic of the `arith`, `math` and `llvm` dialects, under LLVM's names."""

from collections.abc import Callable
from functools import partial, reduce

from xdsl.dialects import builtin
from xdsl.ir import Operation

from neura.errors import Unsupported
from neura.ir import PTR, Const, Operand, Type
from neura.ir.opcodes import CASTS
from neura.llvm.expansions.builder import Builder
from neura.llvm.expansions.floats import FLOAT_FUNCTIONS
from neura.llvm.expansions.integers import INTEGER_INTRINSICS
from neura.mlir.attributes import immediate, plain, raw
from neura.mlir.lowering.memory import known_number
from neura.mlir.lowering.splice import Splice
from neura.mlir.types import machine_type
from neura.mlir.verify import FLOAT_PREDICATES, INT_PREDICATES

_LLVM_NAMES = {
    **{f"{name}i": name for name in ("add", "sub", "mul", "and", "or", "xor", "shl", "trunc", "abs")},
    **{f"{name}f": f"f{name}" for name in ("add", "sub", "mul", "div", "neg", "abs")},
    **{f"{name}{sign}i": sign + name for name in ("div", "rem", "min", "max") for sign in "su"},
    **{f"{name}f": name for name in ("minimum", "maximum", "minnum", "maxnum", "pow")},
    **{
        "shrsi": "ashr",
        "shrui": "lshr",
        "extsi": "sext",
        "extui": "zext",
        "extf": "fpext",
        "truncf": "fptrunc",
    },
    **{"cmpi": "icmp", "cmpf": "fcmp", "remf": "fmod", "frem": "fmod", "mlir.constant": "constant"},
}
_DIRECT = {
    **{
        name: name
        for name in ("add", "sub", "mul", "udiv", "urem", "and", "or", "xor", "shl", "lshr", "ashr")
    },
    **{name: name for name in ("fadd", "fsub", "fmul", "fdiv", "fneg", "sext", "zext", "vector.reduce.add")},
    **{"sdiv": "div", "srem": "rem", "select": "sel", "fmuladd": "fmul_fadd"},
}
_ON_VECTORS = {"add": "vadd", "mul": "vmul", "fadd": "vfadd", "fmul": "vfmul"}


def _rounded_quotient(step: int, build: Builder, a: Operand, b: Operand) -> Operand:
    """Division truncates; it is a step short when it is inexact and the signs point that way."""
    quotient, rest = build.binary("div", a, b), build.binary("rem", a, b)
    towards = build.compare("slt" if step < 0 else "sge", build.binary("xor", rest, b), 0)
    short = build.binary("and", build.compare("ne", rest, 0), towards)
    return build.select(short, build.binary("add", quotient, step), quotient)


def _unsigned_ceiling(build: Builder, a: Operand, b: Operand) -> Operand:
    inexact = build.resize(build.compare("ne", build.binary("urem", a, b), 0), a.type.bits)
    return build.binary("add", build.binary("udiv", a, b), inexact)


def _integer_power(build: Builder, base: Operand, exponent: int | None) -> Operand:
    """By squaring, from the lowest bit up, which rounds as LLVM's `powi` does."""
    if exponent is None:
        raise Unsupported("an integer power needs a constant exponent")
    one, squares = Const.of(base.type, 1), [base]
    for _ in range(abs(exponent).bit_length() - 1):
        squares.append(build.binary("fmul", squares[-1], squares[-1]))
    factors = [square for bit, square in enumerate(squares) if abs(exponent) >> bit & 1]
    power = reduce(partial(build.binary, "fmul"), factors) if factors else one
    return build.binary("fdiv", one, power) if exponent < 0 else power


_EXPANSIONS: dict[str, Callable[..., Operand | list[Operand]]] = {
    **FLOAT_FUNCTIONS,
    **INTEGER_INTRINSICS,
    # In MLIR, whether some input gives poison is an attribute, not an operand.
    **{
        name: lambda build, x, name=name: INTEGER_INTRINSICS[name](build, x, x)
        for name in ("abs", "ctlz", "cttz")
    },
    "floordivsi": partial(_rounded_quotient, -1),
    "ceildivsi": partial(_rounded_quotient, 1),
    "ceildivui": _unsigned_ceiling,
    "rsqrt": lambda build, x: build.binary("fdiv", Const.of(x.type, 1), build.value("fsqrt", x.type, x)),
    "freeze": lambda build, x: x,
}


def expand(build: Splice, name: str, what: str) -> Operand:
    """A function of `math.h`, or an intrinsic."""
    try:
        result = _EXPANSIONS[name](build, *build.operands)
    except (KeyError, TypeError):
        raise Unsupported(f"an array cannot run {what}") from None
    if isinstance(result, list):
        raise Unsupported(f"an array cannot run {what}")
    return result


def lower_scalar(build: Splice, op: Operation) -> Operand:
    name = op.name.partition(".")[2].removeprefix("intr.")
    name, operands = _LLVM_NAMES.get(name, name), build.operands
    if len(op.results) != 1:
        raise Unsupported(f"an array cannot run {op.name}")
    type = machine_type(op.result_types[0])
    if name == "constant":
        return _constant(build, op, type)
    if name in ("mlir.zero", "mlir.undef", "mlir.poison"):
        return Const(type, 0)
    if name in _DIRECT:
        promise = "nsw" in str(op.properties.get("overflowFlags")) and name in ("add", "sub", "mul", "shl")
        name = _ON_VECTORS.get(name, _DIRECT[name]) if type.lanes else _DIRECT[name]
        return build.value(name, type, *operands, **{"nsw": True} if promise else {})
    if name in ("icmp", "fcmp"):
        predicates = INT_PREDICATES if name == "icmp" else FLOAT_PREDICATES
        return build.value(name, type, *operands, cmpType=predicates[plain(op.properties["predicate"])])
    if name in ("fpowi", "powi"):
        return _integer_power(build, operands[0], known_number(op.operands[1]))
    if name in CASTS:
        return build.value("cast", type, *operands, cast_type=name)
    if name in ("index_cast", "index_castui", "ptrtoint", "inttoptr", "unrealized_conversion_cast"):
        (source,) = operands
        if type.kind != "float" != source.type.kind and type != source.type:
            source = build.resize(
                build.bits(source), type.bits, signed=name not in ("index_castui", "inttoptr")
            )
        return build.cast("bitcast", source, PTR) if type.kind == "ptr" else source
    return expand(build, name, op.name)


def _constant(build: Splice, op: Operation, type: Type) -> Operand:
    value = (op.properties | op.attributes)["value"]
    if isinstance(value, builtin.DenseIntOrFPElementsAttr):
        return build.value("constant", type, value=raw(value))
    constant = immediate(value, ())
    return Const.of(type, constant.number) if isinstance(constant, Const) else constant
