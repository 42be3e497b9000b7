"""IEEE 754 binary32 and binary64: unpacking, and rounding to nearest even, with subnormals.

A binary64 unit runs binary32 on the same logic. The short significand lies at the top of the long one's
bits and the exponent keeps its own bias, so only constants and the place of rounding differ.
"""

from collections.abc import Callable
from typing import NamedTuple

from amaranth.hdl import Cat, Const, Mux, Value

from arch_space.instruction_format import SIZES
from arch_space.pipelines import ADD, SELECT
from neura.rtl.units.bits import at_top, ones, shifted_left, zeros
from neura.rtl.units.pipeline import Pipeline, Scope


class Format(NamedTuple):
    bits: int
    precision: int
    """Of the significand, with its hidden bit."""

    @property
    def exponent_bits(self) -> int:
        return self.bits - self.precision

    @property
    def bias(self) -> int:
        return 2 ** (self.exponent_bits - 1) - 1

    def fraction(self, word: Value) -> Value:
        return word[: self.precision - 1]

    def exponent(self, word: Value) -> Value:
        return word[self.precision - 1 : self.bits - 1]


SINGLE, DOUBLE = Format(32, 24), Format(64, 53)


class Formats:
    """Those that a unit has, and the one that the operation in it uses."""

    def __init__(self, pipeline: Pipeline, name: str, float_bits: int, size: Value) -> None:
        self.pipeline = pipeline
        self.widest = DOUBLE if float_bits == DOUBLE.bits else SINGLE
        self._chosen = pipeline.scope(name)
        self._chosen.is_single = size == SIZES.index(SINGLE.bits)

    def choose(self, of: Callable[[Format], Value | int]) -> Value:
        if self.widest == SINGLE:
            return Value.cast(of(SINGLE))
        return Mux(self._chosen.is_single, of(SINGLE), of(DOUBLE))

    def unpack(self, name: str, word: Value) -> Scope:
        """A subnormal has the exponent 1, and no hidden bit."""
        number = self.pipeline.scope(name)
        field = self.choose(lambda form: form.exponent(word))
        fraction = self.choose(lambda form: at_top(form.fraction(word), self.widest.precision - 1))
        is_special = self.choose(lambda form: form.exponent(word).all())
        number.sign = word[self.widest.bits - 1]
        number.exponent = field | ~field.any()
        number.significand = Cat(fraction, field.any())
        number.is_zero = ~number.significand.any()
        number.is_nan = is_special & fraction.any()
        number.is_special = is_special
        return number

    def round(self, number: Scope) -> Value:
        """The word for a `sign`, an `exponent` of at least 1 and a `significand`, unless it `is_nan` or
        `is_infinite`. The significand's top bit is the hidden one, which only a subnormal or zero lacks.
        """
        self.pipeline.step(ADD + SELECT)
        significand = at_top(number.significand, max(len(number.significand), self.widest.precision + 2))
        exponent, is_normal = number.exponent, significand[-1]

        def truncated(form: Format) -> Value:
            return Cat(significand[-form.precision : -1], Mux(is_normal, exponent[: form.exponent_bits], 0))

        def rounds_up(form: Format) -> Value:
            guard = -form.precision - 1
            return significand[guard] & (significand[:guard].any() | significand[guard + 1])

        # A carry out of the fraction raises the exponent, as far as infinity.
        number.rounded = self.choose(truncated) + self.choose(rounds_up)
        overflows = is_normal & self.choose(lambda form: exponent > 2 * form.bias)
        number.is_special = number.is_nan | number.is_infinite | overflows

        def packed(form: Format) -> Value:
            special = Cat(zeros(form.precision - 2), number.is_nan, ones(form.exponent_bits))
            word = Mux(number.is_special, special, number.rounded[: form.bits - 1])
            return Cat(word, number.sign | number.is_nan).as_signed()

        return self.choose(packed)


def normalise_by_one(number: Scope) -> None:
    """For a significand whose highest one may be in either of its top two bits."""
    shifts = ~number.significand[-1] & number.exponent[1:].any()
    number.significand = shifted_left(number.significand, shifts)
    number.exponent = (number.exponent - shifts)[: len(number.exponent)]


def denormalisation(exponent: Value) -> tuple[Value, Value]:
    """How far right a significand must shift to raise this signed exponent to 1, and the exponent then."""
    shortfall = Const(1) - exponent
    underflows = ~shortfall[-1]
    return Mux(underflows, shortfall[:-1], 0), Mux(underflows, 1, exponent[:-1])
