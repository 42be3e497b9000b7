"""Floating-point addition and multiplication. A fused operation rounds after each of its two steps."""

from typing import ClassVar

from amaranth.hdl import Cat, Const, Mux, Value

from arch_space.pipelines import ADD, COUNT_ZEROS, SELECT, SHIFT, multiplier_delay
from neura.rtl.units.bits import at_top, count_leading_zeros, shifted_left, shifted_right_sticky, zeros
from neura.rtl.units.floats import Formats, denormalisation, normalise_by_one
from neura.rtl.units.pipeline import Pipeline, Scope
from neura.rtl.units.unit import Unit


class FloatArithmetic(Unit):
    OPERATIONS: ClassVar = {
        "fadd": ("fadd", "fsub"),
        "fmul": ("fmul",),
        "fadd_fadd": ("fadd_fadd",),
        "fmul_fadd": ("fmul_fadd",),
    }

    def compute(self, pipeline: Pipeline, issued: Scope) -> Value:
        formats, first = (
            Formats(pipeline, "format", self.block.float_bits, issued.size),
            pipeline.scope("first"),
        )
        multiplies, adds_twice = self.has("fmul", "fmul_fadd"), self.has("fadd_fadd")

        def multiply_first() -> None:
            first.product = _multiply(formats, issued.a, issued.b)

        def add_first() -> None:
            first.sum = _add(formats, "first_sum", issued.a, issued.b, Const(0))

        pipeline.side_by_side(*[multiply_first] * multiplies, *[add_first] * adds_twice)
        if self.operations == {"fmul"}:
            return first.product
        firsts = [("fmul_fadd", "product"), ("fadd_fadd", "sum")]
        terms = [(getattr(issued, f"is_{op}"), getattr(first, name)) for op, name in firsts if self.has(op)]
        x, y = (issued.a, issued.b) if self.has("fadd") else (terms.pop()[1], issued.c)
        for is_fused, term in terms:
            x, y = Mux(is_fused, term, x), Mux(is_fused, issued.c, y)
        total = _add(formats, "sum", x, y, issued.is_fsub)
        return Mux(issued.is_fmul, first.product, total) if self.has("fmul") else total


def _add(formats: Formats, name: str, a: Value, b: Value, subtracts: Value) -> Value:
    """The single-path adder, with guard, round and sticky bits."""
    pipeline, bits, precision = formats.pipeline, formats.widest.bits, formats.widest.precision
    total = pipeline.scope(name)
    total.a, total.b, total.subtracts = a[:bits], b[:bits], subtracts

    pipeline.step(ADD + SELECT)
    total.b = Cat(total.b[:-1], total.b[-1] ^ total.subtracts)
    a, b = total.a, total.b
    x, y = formats.unpack(f"{name}_x", a), formats.unpack(f"{name}_y", b)
    total.swaps = formats.choose(lambda form: a[: form.bits - 1] < b[: form.bits - 1])
    swaps = total.swaps
    total.larger = Mux(swaps, y.significand, x.significand)
    total.smaller = Mux(swaps, x.significand, y.significand)
    total.exponent = Mux(swaps, y.exponent, x.exponent)
    total.distance = Mux(swaps, y.exponent - x.exponent, x.exponent - y.exponent)[: len(x.exponent)]
    total.cancels = x.sign ^ y.sign
    total.sign = Mux(swaps, y.sign, x.sign)
    total.is_nan = x.is_nan | y.is_nan | x.is_special & y.is_special & total.cancels
    total.is_infinite = x.is_special | y.is_special

    pipeline.step(SHIFT)
    total.aligned = shifted_right_sticky(at_top(total.smaller, precision + 2), total.distance, precision + 2)

    pipeline.step(ADD + SELECT)
    addend = Cat(total.aligned, 0)
    addend = Mux(total.cancels, ~addend, addend)
    total.significand = (at_top(total.larger, precision + 3) + addend + total.cancels)[: precision + 4]

    pipeline.step(COUNT_ZEROS)
    # A one at this place stops the count before the exponent would fall below 1.
    limit = at_top(Const(1), precision + 4) >> total.exponent
    count_leading_zeros(total, total.significand | limit)
    total.sign &= ~total.cancels | total.significand.any()

    pipeline.step(SHIFT)
    total.significand = shifted_left(total.significand, total.zeros)
    total.exponent = (total.exponent + 1 - total.zeros)[: len(total.exponent)]
    return formats.round(total)


def _multiply(formats: Formats, a: Value, b: Value) -> Value:
    """Subnormal factors are multiplied as they are, and one shift then normalises or denormalises."""
    pipeline, precision = formats.pipeline, formats.widest.precision
    product = pipeline.scope("product")
    product.a, product.b = a, b

    pipeline.step(SELECT)
    x, y = formats.unpack("product_x", product.a), formats.unpack("product_y", product.b)
    product.sign = x.sign ^ y.sign
    product.is_nan = x.is_nan | y.is_nan | x.is_special & y.is_zero | y.is_special & x.is_zero
    product.is_infinite = x.is_special | y.is_special

    pipeline.step(multiplier_delay(precision))
    product.whole = x.significand * y.significand
    # One count is enough: the product of two subnormals rounds to zero.
    count_leading_zeros(product, Mux(x.significand[-1], y.significand, x.significand))
    exponent = x.exponent + y.exponent - formats.choose(lambda form: form.bias - 1) - product.zeros
    product.unbounded_exponent = exponent[: len(x.exponent) + 3].as_signed()
    shortfall, product.exponent = denormalisation(product.unbounded_exponent)
    product.shift = (shortfall + (2 * precision - 2) - product.zeros)[: len(shortfall)]

    pipeline.step(SHIFT + SELECT)
    product.significand = shifted_right_sticky(
        Cat(zeros(precision), product.whole), product.shift, precision + 2
    )
    normalise_by_one(product)
    return formats.round(product)
