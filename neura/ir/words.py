"""Arithmetic on the 64-bit words that carry values, as `Const` describes them. numba compiles these."""

from typing import Any, NamedTuple

import numpy as np

# The bits of a mode. A comparison is true for the outcomes whose bits are set.
LESS, EQUAL, GREATER, UNORDERED, UNSIGNED = 1, 2, 4, 8, 16
KEEPS_NAN = 1
RESTARTS, DESCENDS = 1, 2
WIDE_LANES, UNSIGNED_B = 1, 2
SUBTRACTS, CHOOSES, CHOOSES_GREATER = 2, 4, 8
ZERO_EXTENDS, INDEXED = 1, 2

_LOW_HALF = 0xFFFF_FFFF


class Operands(NamedTuple):
    """All that a pure operation's result depends on."""

    a: int
    b: int
    c: int
    bits: int
    """The result's width."""
    source_bits: int
    """The width of `a`."""
    mode: int


def signed(word: Any, bits: int) -> int:
    return (np.int64(word) << (64 - bits)) >> (64 - bits)  # type: ignore[return-value]


def unsigned(word: Any, bits: int) -> Any:
    return np.uint64(word << (64 - bits)) >> np.uint64(64 - bits)


def wrap(word: Any, bits: int) -> Any:
    return np.int64(word) & 1 if bits == 1 else signed(word, bits)


def real(word: int, bits: int) -> Any:
    """As a double, which holds the sum, product, quotient or root of floats so closely that rounding it
    again is exact."""
    return np.float64(np.int32(word).view(np.float32)) if bits == 32 else np.int64(word).view(np.float64)


def rounded(number: Any, bits: int) -> Any:
    """The word of the nearest float. An integer goes straight to that width, or it would be rounded twice."""
    return np.int64(np.float32(number).view(np.int32)) if bits == 32 else np.float64(number).view(np.int64)


def compare_integers(x: Operands) -> Any:
    bits = x.source_bits
    less = np.uint64(x.a) < np.uint64(x.b) if x.mode & UNSIGNED else signed(x.a, bits) < signed(x.b, bits)
    return x.mode & (EQUAL if x.a == x.b else LESS if less else GREATER) != 0


def compare_floats(x: Operands) -> Any:
    a, b = real(x.a, x.source_bits), real(x.b, x.source_bits)
    return x.mode & (LESS if a < b else GREATER if a > b else EQUAL if a == b else UNORDERED) != 0


def high_product(x: Operands, is_signed: bool) -> Any:
    a, b, half = unsigned(x.a, x.bits), unsigned(x.b, x.bits), np.uint64(32)
    if x.bits <= 32:
        high = a * b >> np.uint64(x.bits)
    else:
        low_a, low_b = a & np.uint64(_LOW_HALF), b & np.uint64(_LOW_HALF)
        cross = (a >> half) * low_b + (low_a * low_b >> half)
        carried = (cross & np.uint64(_LOW_HALF)) + low_a * (b >> half)
        high = (a >> half) * (b >> half) + (cross >> half) + (carried >> half)
        if x.bits < 64:
            high = high << np.uint64(64 - x.bits) | a * b >> np.uint64(x.bits)
    return high - b * np.uint64(is_signed and x.a < 0) - a * np.uint64(is_signed and x.b < 0)


def lane(word: int, shift: int, bits: int, is_unsigned: int) -> int:
    return np.int64(unsigned(word >> shift, bits)) if is_unsigned else signed(word >> shift, bits)  # type: ignore[return-value]


def dot_product(x: Operands) -> int:
    bits, total = 16 if x.mode & WIDE_LANES else 8, 0
    for shift in range(0, x.source_bits, bits):
        total += lane(x.a, shift, bits, x.mode & UNSIGNED) * lane(x.b, shift, bits, x.mode & UNSIGNED_B)
    return total


def lane_by_lane(x: Operands) -> int:
    bits, word = 16 if x.mode & WIDE_LANES else 8, 0
    for shift in range(0, x.bits, bits):
        a, b = lane(x.a, shift, bits, x.mode & UNSIGNED), lane(x.b, shift, bits, x.mode & UNSIGNED)
        if x.mode & CHOOSES:
            result = max(a, b) if x.mode & CHOOSES_GREATER else min(a, b)
        else:
            result = a - b if x.mode & SUBTRACTS else a + b
        word |= (result & (1 << bits) - 1) << shift
    return word


def divide(x: Operands, remainder: bool) -> Any:
    """Works on magnitudes, so the least integer over -1 wraps and does not fault."""
    zero = np.uint64(0)
    a = zero - np.uint64(x.a) if x.a < 0 else np.uint64(x.a)
    b = zero - np.uint64(x.b) if x.b < 0 else np.uint64(x.b)
    magnitude, negative = (a % b, x.a < 0) if remainder else (a // b, x.a ^ x.b < 0)
    return zero - magnitude if negative else magnitude


def min_or_max(x: Operands, least: bool) -> int:
    a, b = real(x.a, x.bits), real(x.b, x.bits)
    if a != a or b != b:
        return x.a if (a != a) == (x.mode == KEEPS_NAN) else x.b
    if a == b:  # -0.0 is below 0.0
        return x.a | x.b if least else x.a & x.b
    return x.a if (a < b) == least else x.b


def truncate(x: Operands, is_signed: bool) -> Any:
    """A float as an integer, by way of 64 bits. One that does not fit those gives the least integer."""
    number = real(x.a, x.source_bits)
    if not is_signed and 2.0**63 <= number < 2.0**64:
        return np.int64(np.uint64(number))
    return np.int64(number) if abs(number) < 2.0**63 else -(2**63)
