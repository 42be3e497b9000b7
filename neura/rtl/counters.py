"""A tile's `loop_control` counters: one datapath, and a state for each. docs/machine.md has their rules."""

from enum import Enum

from amaranth.hdl import Array, Module, Mux, Signal
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from arch_space.instruction_format import MODE_BITS, select_bits
from neura.ir.words import DESCENDS, RESTARTS
from neura.rtl.hierarchy import Part, named, token
from neura.rtl.register_file import storage


class _Step(Enum):
    IDLE, COUNTING, EMPTY, CLOSING, FINISHED = range(5)


class Counters(Part):
    stem = "counters"

    def __init__(self, count: int, bits: int) -> None:
        self._count, self._bits = count, bits
        ports = {
            "enable": In(1),
            "issue": In(1),
            "counter": In(max(select_bits(count), 1)),
            "mode": In(MODE_BITS),
        }
        ports |= {"go": In(1), "advance": In(1), **dict.fromkeys(("start", "limit", "step"), In(bits))}
        super().__init__(
            (count, bits), ports | {"index": Out(token(bits)), "flag": Out(token(1)), "last": Out(token(1))}
        )

    def describe(self, m: Module) -> None:
        # `left` is the distance to the limit, which cannot overflow as the next index can.
        layout = StructLayout(
            {"state": _Step, "final": 1} | dict.fromkeys(("index", "left", "step"), self._bits)
        )
        old, new, used = Signal(layout), Signal(layout), Signal(self._count)
        descends, restarts = (self.mode & DESCENDS).any(), (self.mode & RESTARTS).any()
        write = named(m, "write", self.enable & self.issue)
        m.d.comb += old.eq(
            storage(m, self._count, layout.size, write, self.counter, new.as_value(), self.counter)
        )
        with m.If(write):
            m.d.sync += used.bit_select(self.counter, 1).eq(1)

        stepped = Signal(_Step)
        m.d.comb += [new.eq(old), stepped.eq(old.state)]
        with m.If(~Array(used)[self.counter]):
            m.d.comb += stepped.eq(_Step.IDLE)
        with m.Elif(old.state == _Step.COUNTING):
            with m.If(self.advance & old.final):
                m.d.comb += stepped.eq(Mux(restarts, _Step.IDLE, _Step.CLOSING))
            with m.Elif(self.advance):
                m.d.comb += [new.index.eq(old.index + old.step), new.left.eq(old.left - old.step)]
        with m.Elif(old.state != _Step.IDLE):
            m.d.comb += stepped.eq(Mux(restarts, _Step.IDLE, _Step.FINISHED))

        m.d.comb += new.state.eq(stepped)
        with m.If((stepped == _Step.IDLE) & self.go):
            span = named(m, "span", self.limit.as_signed() - self.start.as_signed())
            has_trips = Mux(descends, span[-1], ~span[-1] & (self.limit != self.start))
            m.d.comb += [new.index.eq(self.start), new.left.eq(span), new.step.eq(self.step)]
            m.d.comb += new.state.eq(Mux(has_trips, _Step.COUNTING, _Step.EMPTY))
        m.d.comb += new.final.eq((new.left == new.step) | ((new.left < new.step) ^ descends))

        counting, empty = new.state == _Step.COUNTING, new.state == _Step.EMPTY
        for result, value, valid in (
            (self.index, new.index, counting),
            (self.flag, counting, counting | empty | (new.state == _Step.CLOSING)),
            (self.last, empty | new.final, counting | empty),
        ):
            m.d.comb += [result.data.eq(value), result.valid.eq(self.issue & valid)]
