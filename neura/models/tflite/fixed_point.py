"""LiteRT's ways of multiplying an integer by a real scale, exactly, in few operations on 32-bit words."""

import math
from fractions import Fraction

import numpy as np

from neura.models.expressions import Expression, Operand, apply, call, clamp, expression, maximum, minimum

_MAX_FOLDED_SHIFT = 21
"""Up to here, a zero point and the rounding constant fit in a word before the shift."""
_FRACTION_BITS = 22
_NEGLIGIBLE = -17 << 26
"""An exponent below the range of a quantised log-softmax."""


def split_scale(scale: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """A multiplier in Q0.31 and an exponent."""
    fraction, exponent = np.frexp(np.asarray(scale, np.float64))
    multiplier = np.floor(fraction * 2**31 + 0.5).astype(np.int64)
    carries, vanishes = multiplier == 2**31, exponent < -31
    return np.where(vanishes, 0, multiplier >> carries), np.where(vanishes, 0, exponent + carries)


def fixed_product(first: np.ndarray, second: np.ndarray | int) -> np.ndarray:
    """As in `arithmetic.h`, for tables."""
    return (first * second + 2**30) >> 31


def rounding_shift(x: np.ndarray, bits: np.ndarray | int) -> np.ndarray:
    return np.sign(x) * ((np.abs(x) + (np.int64(1) << bits >> 1)) >> bits)


def rescaled(x: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    multiplier, exponent = split_scale(scale)
    return rounding_shift(fixed_product(x << np.maximum(exponent, 0), multiplier), np.maximum(-exponent, 0))


def requantise(
    x: Expression, bound: int, scale: tuple[np.ndarray, np.ndarray], zero_point: int, limits: tuple[int, int]
) -> Expression:
    """Rounds twice, as gemmlowp does: the product to 31 bits fewer, and then the shift. |x| <= `bound`.

    With two bits to spare in x, the high word of the product holds the first rounding's bit. Both roundings
    and the zero point are then one addition before one shift.
    """
    multiplier, exponent = scale
    left, right = np.maximum(exponent, 0).astype(np.int64), np.maximum(-exponent, 0).astype(np.int64)
    if bound << int(left.max()) + 2 >= 2**31 or right.max() > _MAX_FOLDED_SHIFT:
        return clamp(call("rescale", x, multiplier, exponent) + zero_point, *limits)
    total = call("high_product", x * (4 << left), multiplier) + ((2 * zero_point + (right > 0) << right) + 1)
    if limits[0] < zero_point:  # negative halves round down, unless a ReLU hides them
        total += apply("({0} >> 31 & {1})", x, np.where(right > 0, -2, 0))
    return clamp(apply("({0} >> {1})", total, (right + 1).astype(np.int8)), *limits)


def requantise_once(
    x: Expression, scales: np.ndarray, zero_point: int, limits: tuple[int, int]
) -> Expression:
    """round(x * scale) as double precision gives it, from a multiplier with 54 fractional bits."""
    multipliers = np.array([_least_multiplier(scale) for scale in scales.flat], object).reshape(scales.shape)
    high = (multipliers + 2**31) >> 32
    reach = np.minimum(np.ceil(256 / scales), 2**31 - 1).astype(np.int64)
    x = minimum(maximum(x, -reach), reach)  # beyond that the result saturates anyway
    product = x * np.int64(high) + call("high_product", x, np.int64(multipliers - (high << 32)))
    rounded = apply("({0} >> {1})", product + (1 << _FRACTION_BITS - 1), _FRACTION_BITS)
    return clamp(rounded + zero_point, *limits)


def _least_multiplier(scale: float) -> int:
    """The least that takes each x past every half that its product with `scale`, as a double, reaches."""
    halves = np.arange(256) + 0.5
    firsts = np.ceil(halves / scale)
    firsts -= (firsts - 1) * scale >= halves
    firsts += firsts * scale < halves
    ratios = halves / firsts
    tightest = np.flatnonzero(ratios == ratios.max())
    return (
        max(int(Fraction(halves[at]) * 2 ** (32 + _FRACTION_BITS) / int(firsts[at])) for at in tightest) + 1
    )


def divide(total: Expression, counts: np.ndarray) -> Expression:
    """An 8-bit sum over how many it has, with halves rounded away from zero."""
    magnitude = maximum(total, -total) + counts // 2
    quotient: Operand = magnitude / counts
    if counts.max() <= 2048:  # then the reciprocal is exact, and the array needs no divider
        quotient = call("high_product", magnitude * 4, -(-(2**30) // counts.astype(np.int64)))
    return call("select_int", total < 0, -expression(quotient), quotient)


def softmax_tables(scale: float) -> tuple[np.ndarray, np.ndarray]:
    """For d from 0 to 255, -d * scale in Q5.26 and its exponential in Q0.31.

    gemmlowp takes a Taylor series about -1/8 for what lies within a quarter, times a constant for each
    higher bit. Exponents that might not fit count as infinitely small.
    """
    multiplier, exponent = split_scale(min(scale * 2**26, 2**31 - 1))
    distances = np.arange(256, dtype=np.int64)
    x = fixed_product(-np.minimum(distances, radius := 31 << 26 >> int(exponent)) << exponent, multiplier)
    within = x % 2**24 - 2**24  # Q5.26
    near = (within << 5) + 2**28
    square = fixed_product(near, near)
    higher = rounding_shift(fixed_product(square, square), 2) + fixed_product(square, near)
    series = near + rounding_shift(fixed_product(higher, _fixed(1 / 3)) + square, 1)
    result = _fixed(math.exp(-1 / 8)) + fixed_product(series, _fixed(math.exp(-1 / 8)))
    for bit in range(24, 31):
        factor = _fixed(math.exp(-(2.0 ** (bit - 26))))
        result = np.where((within - x) >> bit & 1, fixed_product(result, factor), result)
    powers = np.select([distances > radius, x == 0], [0, 2**31 - 1], result)
    return np.where(distances > radius, _NEGLIGIBLE, np.maximum(x, _NEGLIGIBLE)), powers


def _fixed(number: float) -> int:
    return round(number * 2**31)
