"""Conversions between integers and floats, and between the two floating-point formats."""

from typing import ClassVar

from amaranth.hdl import Const, Mux, Value

from arch_space.pipelines import ADD, COUNT_ZEROS, SELECT, SHIFT
from neura.rtl.units.bits import (
    at_top,
    count_leading_zeros,
    extended,
    negated_if,
    shifted_left,
    shifted_right_sticky,
    sign_of,
    wrapped,
)
from neura.rtl.units.floats import DOUBLE, SINGLE, Formats, denormalisation
from neura.rtl.units.pipeline import Pipeline, Scope
from neura.rtl.units.unit import Unit

_INTEGER_BITS = 64
"""A float becomes an integer of this width, which then wraps to the result's."""


class FloatConverter(Unit):
    OPERATIONS: ClassVar = {"type_conv": ("sitofp", "uitofp", "fptosi", "fptoui", "fpext")}

    def compute(self, pipeline: Pipeline, issued: Scope) -> Value:
        bits = self.block.word_bits
        source = Formats(pipeline, "source", self.block.float_bits, issued.source_size)
        target = Formats(pipeline, "target", self.block.float_bits, issued.size)
        number, whole = pipeline.scope("number"), pipeline.scope("whole")

        pipeline.step(ADD + SELECT)
        x, integer = source.unpack("x", issued.a), issued.a[:bits]
        whole.negative = issued.is_sitofp & sign_of(integer, issued.source_size)
        negative = whole.negative
        magnitude = negated_if(negative, extended(integer, issued.source_size, negative))
        number.sign = Mux(issued.is_fpext, x.sign, negative)
        number.is_nan, number.is_infinite = issued.is_fpext & x.is_nan, issued.is_fpext & x.is_special
        number.significand = magnitude
        number.exponent = target.choose(lambda form: form.bias + bits - 1)
        if source.widest == DOUBLE:
            width = max(bits, SINGLE.precision)
            single = x.significand[-SINGLE.precision :]
            number.significand = Mux(issued.is_fpext, at_top(single, width), at_top(magnitude, width))
            widened = x.exponent[: SINGLE.exponent_bits] + (DOUBLE.bias - SINGLE.bias)
            number.exponent = Mux(issued.is_fpext, widened, number.exponent)
        headroom = source.choose(lambda form: form.bias + _INTEGER_BITS - 1) - x.exponent
        whole.shift = headroom[:-1]
        whole.overflows = headroom[-1] | (headroom == 0) & (issued.is_fptosi | x.sign)

        pipeline.step(COUNT_ZEROS)
        count_leading_zeros(number, number.significand)
        whole.magnitude = (at_top(x.significand, _INTEGER_BITS) >> whole.shift)[:bits]

        pipeline.step(SHIFT)
        number.significand = shifted_left(number.significand, number.zeros)
        number.exponent = (number.exponent - number.zeros)[: source.widest.exponent_bits]
        least = Const(2 ** (_INTEGER_BITS - 1), _INTEGER_BITS)[:bits]
        whole.word = Mux(whole.overflows, least, negated_if(x.sign, whole.magnitude))
        if source.widest == DOUBLE:
            _narrow(number, x, issued.is_fpext & (issued.size < issued.source_size))

        rounded = target.round(number)
        return Mux(issued.is_fptosi | issued.is_fptoui, wrapped(whole.word, issued.size), rounded)


def _narrow(number: Scope, x: Scope, narrows: Value) -> None:
    """Puts the binary64 number `x` in the place of `number`, scaled for rounding to binary32."""
    kept = SINGLE.precision + 1
    shift, exponent = denormalisation(x.exponent - (DOUBLE.bias - SINGLE.bias))
    significand = shifted_right_sticky(x.significand[-kept:], shift, kept) | x.significand[:-kept].any()
    width = max(len(significand), len(number.significand))
    number.significand = Mux(narrows, at_top(significand, width), at_top(number.significand, width))
    number.exponent = Mux(narrows, exponent, number.exponent)[: DOUBLE.exponent_bits]
