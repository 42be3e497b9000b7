"""Integer multiplication: either half of the product, or the low half plus a third operand."""

from typing import ClassVar

from amaranth.hdl import Mux, Value

from arch_space.instruction_format import SIZES
from arch_space.pipelines import SELECT, multiplier_delay
from neura.rtl.units.bits import at_top, extended, one_of, wrapped
from neura.rtl.units.pipeline import Pipeline, Scope
from neura.rtl.units.unit import Unit


class Multiplier(Unit):
    OPERATIONS: ClassVar = {"mul": ("mul", "mul_high", "umul_high"), "add": ("mul_add",)}

    def compute(self, pipeline: Pipeline, issued: Scope) -> Value:
        bits, product = self.block.word_bits, pipeline.scope("product")
        pipeline.step(SELECT)
        product.a, product.b = (
            Mux(issued.is_umul_high, extended(word[:bits], issued.size), word[:bits])
            for word in (issued.a, issued.b)
        )
        product.addend = Mux(issued.is_mul_add, issued.c[:bits], 0)
        pipeline.step(multiplier_delay(bits))
        a, b = product.a, product.b
        # The unsigned product has read each negative factor as 2**bits too large.
        excess = [at_top(Mux(issued.is_mul_high & x[-1], y, 0), 2 * bits) for x, y in ((a, b), (b, a))]
        product.whole = (a * b + product.addend - excess[0] - excess[1])[: 2 * bits]
        pipeline.step(2 * SELECT)
        halves = [(at, product.whole[size : 2 * size]) for at, size in enumerate(SIZES) if size <= bits]
        high = one_of(*((issued.size == at, half) for at, half in halves))
        product.word = Mux(issued.is_mul_high | issued.is_umul_high, high, product.whole[:bits])
        return wrapped(product.word, issued.size)
