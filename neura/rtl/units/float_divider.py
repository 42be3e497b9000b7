"""Floating-point division and square root, by one restoring digit recurrence that gives a bit a step."""

from typing import ClassVar

from amaranth.hdl import Cat, Mux, Value

from arch_space.pipelines import ADD, COUNT_ZEROS, SELECT, SHIFT
from neura.rtl.units.bits import at_top, count_leading_zeros, shifted_left, shifted_right_sticky, zeros
from neura.rtl.units.floats import Formats, denormalisation, normalise_by_one
from neura.rtl.units.pipeline import Pipeline, Scope
from neura.rtl.units.unit import Unit


class FloatDivider(Unit):
    OPERATIONS: ClassVar = {"fdiv": ("fdiv", "fsqrt")}

    def compute(self, pipeline: Pipeline, issued: Scope) -> Value:
        formats = Formats(pipeline, "format", self.block.float_bits, issued.size)
        digits, quotient = formats.widest.precision + 2, pipeline.scope("quotient")

        pipeline.step(SELECT + COUNT_ZEROS)
        x, y = formats.unpack("x", issued.a), formats.unpack("y", issued.b)
        count_leading_zeros(x, x.significand)
        count_leading_zeros(y, y.significand)
        _classify(quotient, issued.is_fsqrt, x, y)

        pipeline.step(SHIFT + SELECT)
        is_root, bias = issued.is_fsqrt, formats.choose(lambda form: form.bias)
        biased = x.exponent + bias - x.zeros
        exponent = Mux(is_root, biased[1:].as_signed(), biased - y.exponent + y.zeros)
        quotient.unbounded_exponent = exponent[: len(x.exponent) + 3].as_signed()
        # These have `digits - 1` bits after the point. A root's odd exponent gives its radicand a bit.
        dividend, divisor = (Cat(zeros(2), shifted_left(one.significand, one.zeros)) for one in (x, y))
        quotient.remainder = Cat(Mux(~is_root & y.is_special, 0, dividend) << (is_root & biased[0]), 0)
        quotient.divisor = Cat(Mux(is_root, 0, divisor), 0)
        quotient.place = at_top(is_root, digits)
        quotient.digits = zeros(pipeline.repetitions(digits))

        pipeline.repeat(digits, ADD + SELECT, lambda: _subtract(quotient))

        pipeline.step(ADD)
        quotient.shift, quotient.exponent = denormalisation(quotient.unbounded_exponent)
        quotient.inexact = quotient.remainder.any() | quotient.digits[:-digits].any()
        pipeline.step(SHIFT + SELECT)
        significand = shifted_right_sticky(quotient.digits[-digits:], quotient.shift, digits)
        quotient.significand = significand | quotient.inexact
        normalise_by_one(quotient)
        return formats.round(quotient)


def _classify(quotient: Scope, is_root: Value, x: Scope, y: Scope) -> None:
    undefined = y.is_nan | x.is_special & y.is_special | x.is_zero & y.is_zero
    quotient.sign = x.sign ^ ~is_root & y.sign
    quotient.is_nan = x.is_nan | Mux(is_root, x.sign & ~x.is_zero, undefined)
    quotient.is_infinite = x.is_special | ~is_root & y.is_zero


def _subtract(quotient: Scope) -> None:
    """For a root, `divisor` is twice the digits so far, and `place` is the next digit's weight."""
    remainder, divisor, place = quotient.remainder, quotient.divisor, quotient.place
    quotient.difference = remainder - (divisor | place)
    quotient.fits = ~quotient.difference[-1]
    difference, fits = quotient.difference, quotient.fits
    quotient.remainder = Cat(0, Mux(fits, difference[:-2], remainder[:-1]))
    quotient.divisor = divisor | Cat(0, Mux(fits, place, 0))
    quotient.place = Cat(place[1:], 0)
    quotient.digits = Cat(fits, quotient.digits[:-1])
