"""Integer division and remainder: restoring division of the magnitudes, one bit a step."""

from typing import ClassVar

from amaranth.hdl import Cat, Mux, Value

from arch_space.pipelines import ADD, SELECT
from neura.rtl.units.bits import extended, negated_if, wrapped, zeros
from neura.rtl.units.pipeline import Pipeline, Scope
from neura.rtl.units.unit import Unit


class Divider(Unit):
    OPERATIONS: ClassVar = {"div": ("div", "rem", "udiv", "urem")}

    def compute(self, pipeline: Pipeline, issued: Scope) -> Value:
        bits, division = self.block.word_bits, pipeline.scope("division")
        pipeline.step(ADD + SELECT)
        a, b, is_signed = issued.a[:bits], issued.b[:bits], issued.is_div | issued.is_rem
        dividend, division.divisor = (
            Mux(is_signed, negated_if(word[-1], word), extended(word, issued.size)) for word in (a, b)
        )
        division.negative = issued.is_div & (a[-1] ^ b[-1]) | issued.is_rem & a[-1]
        division.wants_remainder = issued.is_rem | issued.is_urem
        # The dividend's bits leave the top of `digits` as the quotient's enter below.
        division.digits = Cat(dividend, zeros(pipeline.repetitions(bits) - bits))
        # Unrolled, the remainder gains a bit in each step, so the early subtractors are narrow.
        division.remainder = zeros(bits if self.block.iterative else 1)
        pipeline.repeat(bits, ADD + SELECT, lambda: _subtract(division))
        pipeline.step(ADD + 2 * SELECT)
        division.magnitude = Mux(division.wants_remainder, division.remainder, division.digits[:bits])
        division.word = negated_if(division.negative, division.magnitude)
        return wrapped(division.word, issued.size)


def _subtract(division: Scope) -> None:
    partial, divisor = Cat(division.digits[-1], division.remainder), division.divisor
    division.difference = partial - divisor[: len(partial)]
    division.fits = ~division.difference[-1] & ~divisor[len(partial) :].any()
    division.remainder = Mux(division.fits, division.difference[:-1], partial)[: len(divisor)]
    division.digits = Cat(division.fits, division.digits[:-1])
