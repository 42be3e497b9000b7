"""The operations whose result depends on their operands' words alone. `ir.Const` describes a word."""

import math
from typing import Any

import numpy as np

from neura.execution.codes import EQUAL, GREATER, KEEPS_NAN, LESS, UNORDERED, UNSIGNED, Code
from neura.execution.words import (
    as_float,
    as_word,
    c_math,
    rounded,
    signed,
    single_of_word,
    unsigned,
    word_of_single,
    wrap,
)
from neura.jit import entry, inline

_SIGN = -(2**63)


@entry
def compute(code: int, mode: int, bits: int, source_bits: int, a: int, b: int, c: int) -> int:
    """Gives some word for any operands, since optimised graphs compute on values that they then discard."""
    if code == Code.COPY:
        return a
    if code == Code.SEL:
        return b if a else c
    if code < Code.FADD:
        return wrap(_integer(code, mode, source_bits, a, b, c), bits)
    if code < Code.SITOFP:
        return _floating(code, mode, bits, a, b, c)
    if code < Code.DIV:
        return _converted(code, bits, source_bits, a)
    return wrap(_divided(code, bits, a, b), bits)


@inline
def _integer(code: int, mode: int, bits: int, a: int, b: int, c: int) -> Any:
    x, y = np.uint64(a), np.uint64(b)  # signed overflow is undefined in compiled code
    if code == Code.ADD:
        return np.int64(x + y)
    if code == Code.SUB:
        return np.int64(x - y)
    if code == Code.MUL:
        return np.int64(x * y)
    if code == Code.MUL_ADD:
        return np.int64(x * y + np.uint64(c))
    if code == Code.AND:
        return a & b
    if code == Code.OR:
        return a | b
    if code == Code.XOR:
        return a ^ b
    if code == Code.NOT:
        return np.int64(a == 0)
    if code == Code.SHL:
        return a << (b & 63)
    if code == Code.LSHR:
        return np.int64(unsigned(a, bits) >> np.uint64(b & 63))
    if code == Code.ASHR:
        return a >> (b & 63)
    if code == Code.ICMP:
        less = x < y if mode & UNSIGNED else signed(a, bits) < signed(b, bits)
        return np.int64(mode & (EQUAL if a == b else LESS if less else GREATER) != 0)
    if code == Code.SEXT:
        return signed(a, bits)
    return np.int64(unsigned(a, bits))


@inline
def _floating(code: int, mode: int, bits: int, a: int, b: int, c: int) -> Any:
    x, y = as_float(a), as_float(b)
    if code == Code.FADD:
        number = x + y
    elif code == Code.FSUB:
        number = x - y
    elif code == Code.FMUL:
        number = x * y
    elif code == Code.FDIV:
        number = x / y
    elif code == Code.FMUL_FADD:
        number = rounded(x * y, bits) + as_float(c)
    elif code == Code.FADD_FADD:
        number = rounded(x + y, bits) + as_float(c)
    elif code == Code.FSQRT:
        number = math.sqrt(x)
    elif code == Code.MATH:
        number = c_math(mode, np.float32(x), np.float32(y)) if bits == 32 else c_math(mode, x, y)
    elif code == Code.FCMP:
        return np.int64(mode & (LESS if x < y else GREATER if x > y else EQUAL if x == y else UNORDERED) != 0)
    elif code == Code.FNEG:
        return a ^ _SIGN
    elif code == Code.FABS:
        return a & ~_SIGN
    else:
        return _extreme(code == Code.FMIN, mode, a, b)
    return as_word(rounded(number, bits))


@inline
def _extreme(least: bool, mode: int, a: int, b: int) -> int:
    x, y = as_float(a), as_float(b)
    if x != x or y != y:
        return a if (x != x) == (mode == KEEPS_NAN) else b
    if x == y:  # -0.0 is below 0.0
        return a | b if least else a & b
    return a if (x < y) == least else b


@inline
def _converted(code: int, bits: int, source_bits: int, a: int) -> Any:
    # Each integer goes straight to its width: through a double it would be rounded twice.
    if code == Code.SITOFP:
        whole = signed(a, source_bits)
        return as_word(np.float32(whole)) if bits == 32 else as_word(np.float64(whole))
    if code == Code.UITOFP:
        natural = unsigned(a, source_bits)
        return as_word(np.float32(natural)) if bits == 32 else as_word(np.float64(natural))
    if code == Code.FLOAT_BITS:
        return single_of_word(a)
    if code == Code.BITS_FLOAT:
        return word_of_single(a)
    x = as_float(a)
    if code == Code.FPTRUNC:
        return as_word(rounded(x, bits))
    if code == Code.FPTOUI and 2.0**63 <= x < 2.0**64:
        return wrap(np.int64(np.uint64(x)), bits)
    return wrap(np.int64(x) if abs(x) < 2.0**63 else _SIGN, bits)


@inline
def _divided(code: int, bits: int, a: int, b: int) -> Any:
    """Signed division works on magnitudes, so the least integer over -1 wraps and does not fault."""
    if code >= Code.UDIV:
        x, y = unsigned(a, bits), unsigned(b, bits)
        return np.int64(x // y if code == Code.UDIV else x % y)
    zero = np.uint64(0)
    x, y = zero - np.uint64(a) if a < 0 else np.uint64(a), zero - np.uint64(b) if b < 0 else np.uint64(b)
    magnitude, negative = (x // y, a ^ b < 0) if code == Code.DIV else (x % y, a < 0)
    return np.int64(zero - magnitude if negative else magnitude)
