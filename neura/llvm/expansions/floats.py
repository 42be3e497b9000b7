"""The functions of `math.h` that the machine has, or can compute exactly from what it has."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from neura.ir import F64, I1, I32, I64, Const, Operand, Type
from neura.ir.opcodes import MATH
from neura.llvm.expansions.builder import Builder


def _direct(name: str, build: Builder, *operands: Operand) -> Operand:
    return build.value(name, operands[0].type, *operands)


def _extreme(name: str, nan_semantic: str, build: Builder, a: Operand, b: Operand) -> Operand:
    return build.binary(name, a, b, nan_semantic=nan_semantic)


def _copy_sign(build: Builder, magnitude: Operand, sign: Operand) -> Operand:
    top = 1 << (sign.type.bits - 1)
    parts = build.binary("and", build.bits(magnitude), top - 1), build.binary("and", build.bits(sign), top)
    return build.cast("bitcast", build.binary("or", *parts), sign.type)


def _round_to_even(build: Builder, x: Operand) -> Operand:
    whole = 2.0 ** np.finfo(f"f{x.type.size}").nmant  # from here on, floats have no fraction
    size = _direct("fabs", build, x)
    rounded = build.binary("fsub", build.binary("fadd", size, whole), whole)
    return build.select(build.compare("olt", size, whole), _copy_sign(build, rounded, x), x)


def _to_integer(rounding: str, build: Builder, x: Operand) -> Operand:
    return build.cast("fptosi", FLOAT_FUNCTIONS[rounding](build, x), I64)


def _positive_difference(build: Builder, a: Operand, b: Operand) -> Operand:
    return build.select(build.compare("ugt", a, b), build.binary("fsub", a, b), 0.0)


def _scale(build: Builder, x: Operand, exponent: Operand) -> Operand:
    """`ldexp`. What one power of two cannot span is applied first, so that only the last product rounds."""
    wide, exponent = build.cast("fpext", x, F64), build.resize(exponent, 32, signed=True)
    for _ in range(2 if x.type == F64 else 0):
        down = build.select(build.compare("slt", exponent, -1022), Const(I32, -969), 0)
        step = build.select(build.compare("sgt", exponent, 1023), Const(I32, 1023), down)
        wide, exponent = _times_power(build, wide, step), build.binary("sub", exponent, step)
    exponent = build.select(build.compare("slt", exponent, 1023), exponent, 1023)
    exponent = build.select(build.compare("sgt", exponent, -1022), exponent, -1022)
    return build.cast("fptrunc", _times_power(build, wide, exponent), x.type)


def _times_power(build: Builder, x: Operand, exponent: Operand) -> Operand:
    field = build.resize(build.binary("add", exponent, 1023), 64)
    return build.binary("fmul", x, build.cast("bitcast", build.binary("shl", field, 52), F64))


def _is_class(build: Builder, x: Operand, mask: Const) -> Operand:
    """Each of LLVM's ten classes is a range of the bits without the sign, and most ask for one sign."""
    fraction, top = int(np.finfo(f"f{x.type.size}").nmant), 1 << (x.type.bits - 1)
    normal, infinity = 1 << fraction, top - (1 << fraction)
    quiet = infinity + normal // 2
    sizes = [(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)]
    word = build.bits(x)
    size = build.binary("and", word, top - 1)
    ranges = [
        *((size, low, high) for low, high in ((infinity + 1, quiet), (quiet, top))),
        *((word, top + low, top + high) for low, high in reversed(sizes)),
        *((word, low, high) for low, high in sizes),
    ]
    tests: list[Operand] = [
        build.compare("ult", build.binary("sub", bits, low), high - low)
        for index, (bits, low, high) in enumerate(ranges)
        if mask.word >> index & 1
    ]
    return reduce(partial(build.binary, "or"), tests) if tests else Const(I1, 0)


def parse_float(type: Type, token: str) -> Const:
    """LLVM prints a float of either width in decimal, or as the hexadecimal bits of the equal double."""
    if token.startswith("0x"):
        return Const.of(type, Const(F64, Const.of(I64, int(token, 16)).word).number)
    return Const.of(type, float(token))


FLOAT_FUNCTIONS: dict[str, Callable[..., Operand]] = {
    **{name: partial(_direct, name) for name in (*MATH, "fabs")},
    **{name: partial(_extreme, "fmin", "minnum") for name in ("fmin", "minnum", "minimumnum")},
    **{name: partial(_extreme, "fmax", "maxnum") for name in ("fmax", "maxnum", "maximumnum")},
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), _round_to_even),
    **{prefix + name: partial(_to_integer, name) for prefix in ("l", "ll") for name in ("round", "rint")},
    **dict.fromkeys(("ldexp", "scalbn"), _scale),
    "minimum": partial(_extreme, "fmin", "minimum"),
    "maximum": partial(_extreme, "fmax", "maximum"),
    "sqrt": partial(_direct, "fsqrt"),
    "copysign": _copy_sign,
    "fdim": _positive_difference,
    "is.fpclass": _is_class,
}
