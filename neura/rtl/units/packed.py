"""Arithmetic on the 8- and 16-bit lanes of a word."""

from typing import ClassVar

from amaranth.hdl import Cat, Const, Mux, Value

from arch_space.instruction_format import SIZES
from arch_space.pipelines import ADD, SELECT, multiplier_delay
from neura.ir.words import CHOOSES, CHOOSES_GREATER, SUBTRACTS, UNSIGNED, UNSIGNED_B, WIDE_LANES
from neura.rtl.units.bits import wrapped
from neura.rtl.units.pipeline import Pipeline, Scope
from neura.rtl.units.unit import Unit


def _lane(word: Value, position: int, bits: int, is_unsigned: Value) -> Value:
    lane = word[position * bits : (position + 1) * bits]
    return Cat(lane, lane[-1] & ~is_unsigned).as_signed()


def _has(mode: Value, flag: int) -> Value:
    return mode[flag.bit_length() - 1]


class DotProduct(Unit):
    """A wide lane's multiplier serves a narrow lane too."""

    OPERATIONS: ClassVar = {"mul": ("dot",), "add": ("dot_add",)}

    def compute(self, pipeline: Pipeline, issued: Scope) -> Value:
        block, lanes = self.block, pipeline.scope("lanes")
        pipeline.step(SELECT)
        is_wide = _has(issued.mode, WIDE_LANES)
        for position in range(block.lanes_of(8)):
            for name, flag in (("a", UNSIGNED), ("b", UNSIGNED_B)):
                word, is_unsigned = getattr(issued, name), _has(issued.mode, flag)
                narrow, wide = (
                    Mux(self._is_used(issued, position, bits), _lane(word, position, bits, is_unsigned), 0)
                    if position < block.lanes_of(bits)
                    else Const(0)
                    for bits in (8, 16)
                )
                setattr(lanes, f"{name}{position}", Mux(is_wide, wide, narrow))
        lanes.addend = Mux(issued.is_dot_add, issued.c[: block.word_bits], 0)
        pipeline.step(multiplier_delay(16))
        products = (getattr(lanes, f"a{at}") * getattr(lanes, f"b{at}") for at in range(block.lanes_of(8)))
        lanes.total = sum(products, lanes.addend)[: block.word_bits]
        pipeline.step(SELECT)
        return wrapped(lanes.total, issued.size)

    def _is_used(self, issued: Scope, position: int, bits: int) -> Value:
        return issued.source_size >= SIZES.index(bits << position.bit_length())


class PackedAlu(Unit):
    """Each byte has an adder. In a wide lane, the lower one's carry goes on to the upper."""

    OPERATIONS: ClassVar = {"add": ("packed",)}

    def compute(self, pipeline: Pipeline, issued: Scope) -> Value:
        count, lanes = max(self.block.lanes_of(8), 2 * self.block.lanes_of(16)), pipeline.scope("lanes")
        pipeline.step(ADD)
        is_wide, subtracts = _has(issued.mode, WIDE_LANES), _has(issued.mode, SUBTRACTS)
        lanes.b = Mux(subtracts, ~issued.b, issued.b)
        for at in range(count):
            carry = Mux(is_wide, getattr(lanes, f"sum{at - 1}")[8], subtracts) if at % 2 else subtracts
            setattr(lanes, f"sum{at}", (issued.a.word_select(at, 8) + lanes.b.word_select(at, 8) + carry)[:9])
        pipeline.step(2 * SELECT)
        a, b, mode, results = issued.a, issued.b, issued.mode, []
        for at in range(count):
            signs_differ = (a[8 * at + 7] ^ b[8 * at + 7]) & ~_has(mode, UNSIGNED)
            setattr(lanes, f"less{at}", ~getattr(lanes, f"sum{at}")[8] ^ signs_differ)
        for at in range(count):
            less = Mux(_has(mode, WIDE_LANES), getattr(lanes, f"less{at | 1}"), getattr(lanes, f"less{at}"))
            chosen = Mux(less ^ _has(mode, CHOOSES_GREATER), a.word_select(at, 8), b.word_select(at, 8))
            results.append(Mux(_has(mode, CHOOSES), chosen, getattr(lanes, f"sum{at}")[:8]))
        lanes.word = Cat(*results, Const(0, self.block.word_bits - 8 * count))
        return wrapped(lanes.word, issued.size)
