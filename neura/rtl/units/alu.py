"""Integer addition, comparison, logic, shifts, extension and selection."""

from typing import ClassVar

from amaranth.hdl import Cat, Mux, Value

from arch_space.pipelines import ADD, SELECT
from neura.ir.words import EQUAL, GREATER, LESS, UNSIGNED
from neura.rtl.units.bits import extended, one_of, ones, wrapped, zeros
from neura.rtl.units.pipeline import Pipeline, Scope
from neura.rtl.units.unit import Unit

_SHIFT_AMOUNT_BITS = 6


class Alu(Unit):
    OPERATIONS: ClassVar = {
        "add": ("add", "sub"),
        "logic": ("and", "or", "xor", "not"),
        "shift": ("shl", "lshr", "ashr"),
        "cmp": ("icmp",),
        "sel": ("sel",),
        "type_conv": ("sext", "zext"),
    }
    ISOLATED = False

    def compute(self, pipeline: Pipeline, issued: Scope) -> Value:
        bits, alu = self.block.word_bits, pipeline.scope("alu")
        pipeline.step(SELECT + ADD)
        a, b = issued.a[:bits], issued.b[:bits]
        subtracts = issued.is_sub | issued.is_icmp
        total = a + Mux(subtracts, ~b, b) + subtracts
        # Only a single bit is not yet sign-extended.
        fill = issued.is_sext & a[0]
        alu.extended = Mux(
            issued.is_sext & issued.source_size.any(), a, extended(a, issued.source_size, fill)
        )
        alu.word = one_of(
            (issued.is_add | issued.is_sub, total[:bits]),
            (issued.is_and | issued.is_or, a & b),
            (issued.is_xor | issued.is_or, a ^ b),
            (issued.is_shl | issued.is_lshr | issued.is_ashr, _shifted(issued, a, b)),
            (issued.is_sext | issued.is_zext, alu.extended),
        )
        alu.is_zero = ~a.any()
        alu.flag = issued.is_not & alu.is_zero | issued.is_icmp & _compared(issued, a, b, total[bits])
        alu.selected = Mux(alu.is_zero, issued.c, issued.b)
        pipeline.step(2 * SELECT)
        return wrapped(alu.word, issued.size) | alu.flag | Mux(issued.is_sel, alu.selected, 0)


def _compared(issued: Scope, a: Value, b: Value, carry: Value) -> Value:
    """Signs that differ reverse the unsigned order. The sign of a single bit is that bit."""
    is_signed = ~(issued.mode & UNSIGNED).any()
    less = ~carry ^ is_signed & Mux(issued.source_size.any(), a[-1] ^ b[-1], a[0] ^ b[0])
    return (issued.mode & Mux(a == b, EQUAL, Mux(less, LESS, GREATER))).any()


def _shifted(issued: Scope, a: Value, b: Value) -> Value:
    """A funnel shifter: a left shift is a right shift of the word above zeros."""
    bits = len(a)
    levels = (bits - 1).bit_length()
    fill = Mux(issued.is_ashr & a[-1], ones(bits), 0)
    rightward = Cat(Mux(issued.is_ashr, a, extended(a, issued.source_size)), fill[1:])
    funnel = Mux(issued.is_shl, Cat(zeros(bits - 1), a), rightward)
    amount = Mux(issued.is_shl, ~b[:levels], b[:levels])
    return Mux(b[levels:_SHIFT_AMOUNT_BITS].any(), fill, (funnel >> amount)[:bits])
