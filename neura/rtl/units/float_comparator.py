"""The floating-point operations that do not round: comparison, minimum and maximum, and changes of sign."""

from typing import ClassVar

from amaranth.hdl import Cat, Mux, Value

from arch_space.pipelines import ADD, SELECT
from neura.ir.words import EQUAL, GREATER, KEEPS_NAN, LESS, UNORDERED
from neura.rtl.units.bits import one_of
from neura.rtl.units.floats import Formats
from neura.rtl.units.pipeline import Pipeline, Scope
from neura.rtl.units.unit import Unit


class FloatComparator(Unit):
    OPERATIONS: ClassVar = {"cmp": ("fcmp",), "fadd": ("fmin", "fmax", "fneg", "fabs")}
    ISOLATED = False

    def compute(self, pipeline: Pipeline, issued: Scope) -> Value:
        bits, order = self.block.float_bits, pipeline.scope("order")
        pipeline.step(ADD + 2 * SELECT)
        formats = Formats(pipeline, "format", bits, issued.source_size)
        a, b = issued.a[:bits], issued.b[:bits]
        x, y = formats.unpack("x", a), formats.unpack("y", b)
        # Here -0.0 is below 0.0, as `fmin` and `fmax` need.
        order.less = Mux(x.sign ^ y.sign, x.sign, (a < b) ^ x.sign)
        order.equal = (a == b) | x.is_zero & y.is_zero
        order.unordered = x.is_nan | y.is_nan
        outcome = Mux(order.unordered, UNORDERED, Mux(order.equal, EQUAL, Mux(order.less, LESS, GREATER)))
        order.holds = (issued.mode & outcome).any()
        if not self.has("fmin"):
            return order.holds
        takes_a = Mux(order.unordered, x.is_nan == (issued.mode == KEEPS_NAN), order.less == issued.is_fmin)
        sign = issued.is_fneg & ~x.sign
        return one_of(
            (issued.is_fcmp, order.holds),
            (issued.is_fmin | issued.is_fmax, Mux(takes_a, a, b).as_signed()),
            (
                issued.is_fneg | issued.is_fabs,
                formats.choose(lambda to: Cat(a[: to.bits - 1], sign).as_signed()),
            ),
        )
