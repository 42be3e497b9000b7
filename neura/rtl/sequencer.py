"""The sequencer: runs the commands of the configuration store, steps through slots, and counts cycles."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from arch_space.command_format import (
    COMMAND_BITS,
    COMMAND_FIELDS,
    CYCLE_BITS,
    DMA_QUEUE,
    LINE_ADDRESS_BITS,
    CommandKind,
)
from arch_space.instruction_format import ArrayFormat, select_bits
from neura.rtl.dma import transfer_layout
from neura.rtl.functional_unit import return_layout
from neura.rtl.hierarchy import Part, named


class ArraySequencer(Part):
    """A command stays on `line` for as long as its address does, so none of its fields is latched."""

    stem = "sequencer"

    def __init__(self, formats: ArrayFormat) -> None:
        self._beats, array = formats.beats, formats.array
        word_address = max(select_bits(array.config_words), 1)
        host = {"start": In(1), "busy": Out(1), "cycles": Out(CYCLE_BITS), "result": Out(array.datapath_bits)}
        store = {"line_address": Out(LINE_ADDRESS_BITS), "line": In(COMMAND_BITS)}
        configuration = {"word_address": Out(word_address), "word_read": Out(1), "beats": Out(formats.beats)}
        tiles = {
            "running": Out(1),
            "clear": Out(1),
            "slot": Out(word_address),
            "turn": Out(formats.stage_bits),
        }
        events = {"stall": In(1), "stores": In(1), "returned": In(return_layout(formats.tiles[0]))}
        dma = {
            "push": Out(1),
            "pushed": Out(transfer_layout(formats)),
            "unfinished": In(range(DMA_QUEUE + 1)),
        }
        super().__init__(None, host | store | configuration | tiles | events | dma)

    def _field(self, kind: CommandKind, name: str, most: int = COMMAND_BITS) -> Any:
        offset, bits = COMMAND_FIELDS[kind][name]
        return self.line[offset : offset + min(bits, most)]

    def describe(self, m: Module) -> None:
        kind, following = (named(m, name, self._field(CommandKind.STOP, name)) for name in ("kind", "next"))
        home = named(m, "home", self._field(CommandKind.RUN, "home", len(self.slot)))
        ii = named(m, "ii", self._field(CommandKind.RUN, "ii", len(self.slot) + 1))
        counter, cursor = Signal(LINE_ADDRESS_BITS), Signal(LINE_ADDRESS_BITS)
        row, rows_left, beat = Signal.like(home), Signal.like(ii), Signal(range(self._beats + 1))
        loaded_row, transfers = Signal.like(home), Signal()
        m.d.comb += [self.line_address.eq(counter), self.word_address.eq(loaded_row), self.busy.eq(1)]
        m.d.comb += [
            getattr(self.pushed, name).eq(self._field(CommandKind.TRANSFER, name))
            for name, _ in self.pushed.shape()
        ]
        m.d.sync += self.beats.eq(0)

        def jump(line: Any) -> None:
            m.d.comb += self.line_address.eq(line)
            m.d.sync += counter.eq(line)
            m.next = "decoding"

        with m.FSM(name="step"):
            with m.State("idle"):
                m.d.comb += self.busy.eq(0)
                with m.If(self.start):
                    jump(0)
            with m.State("decoding"), m.Switch(kind):
                with m.Case(CommandKind.RUN):
                    m.d.comb += [self.clear.eq(1), self.word_read.eq(1), self.word_address.eq(home)]
                    m.next = "running"
                with m.Case(CommandKind.CONFIGURE):
                    m.d.sync += [counter.eq(following), cursor.eq(self._field(CommandKind.CONFIGURE, "line"))]
                    m.d.sync += [row.eq(home), rows_left.eq(ii), beat.eq(0)]
                    m.next = "loading"
                with m.Case(CommandKind.TRANSFER):
                    m.d.comb += transfers.eq(1)
                    with m.If(self.unfinished < DMA_QUEUE):
                        m.d.comb += self.push.eq(1)
                        jump(following)
                with (
                    m.Case(CommandKind.AWAIT),
                    m.If(self.unfinished <= self._field(CommandKind.AWAIT, "pending")),
                ):
                    jump(following)
                with m.Default(), m.If(~self.unfinished.any()):
                    m.next = "idle"
            with m.State("running"):
                m.d.comb += self.running.eq(1)
                with m.If(~self.stall), m.If(self._step_slots(m, home, ii)):
                    m.next = "branching"
            with m.State("branching"):
                jump(Mux(self.result.any(), following, self._field(CommandKind.RUN, "next_if_zero")))
            with m.State("loading"):  # a line arrives a clock after its address, and is written then
                m.d.comb += self.line_address.eq(cursor)
                m.d.sync += [cursor.eq(cursor + 1), beat.eq(beat + 1), loaded_row.eq(row)]
                m.d.sync += [self.beats[number].eq(beat == number) for number in range(self._beats)]
                with m.If(beat == self._beats - 1):
                    m.d.sync += [beat.eq(0), row.eq(row + 1), rows_left.eq(rows_left - 1)]
                    with m.If(rows_left == 1):
                        m.next = "fetching"
            with m.State("fetching"):
                m.next = "decoding"
        with m.If(self.clear):
            m.d.sync += [self.slot.eq(0), self.turn.eq(0), self._draining.eq(0)]
        self._count_cycles(m, transfers)

    def _step_slots(self, m: Module, home: Any, ii: Any) -> Any:
        """One cycle of a phase. Gives whether the returning wave's last operation is in it."""
        self._draining, turns_left = Signal(name="draining"), Signal.like(self.turn, name="turns_left")
        wraps = named(m, "wraps", self.slot + 1 == ii)
        m.d.comb += [self.word_read.eq(1), self.word_address.eq(Mux(wraps, home, home + self.slot + 1))]
        m.d.sync += [
            self.slot.eq(Mux(wraps, 0, self.slot + 1)),
            self.turn.eq(self.turn + (wraps & ~self.turn.all())),
        ]
        last_stage = self._field(CommandKind.RUN, "last_stage", len(self.turn))
        returns = named(m, "returns", self.returned.valid & ~self._draining)
        with m.If(returns):
            m.d.sync += [self._draining.eq(1), self.result.eq(self.returned.data)]
        m.d.sync += turns_left.eq(Mux(returns, last_stage - self.returned.stage, turns_left) - wraps)
        in_last_turn = Mux(returns, last_stage == self.returned.stage, self._draining & ~turns_left.any())
        return in_last_turn & (self.slot == self._field(CommandKind.RUN, "last_slot", len(self.slot)))

    def _count_cycles(self, m: Module, transfers: Any) -> None:
        """From the first operation or transfer, to the last store, return or transfer."""
        elapsed = Signal(CYCLE_BITS)
        counting, following = Signal(), named(m, "elapsed_next", (elapsed + 1)[:CYCLE_BITS])
        with m.If(~self.busy):
            m.d.sync += [counting.eq(0), elapsed.eq(0)]
        with m.Elif(counting | self.running | transfers):
            m.d.sync += [counting.eq(1), elapsed.eq(following)]
            # A store that is stalled is repeated, so the last of its clocks is counted.
            with m.If(self.running & (self.stores | self.returned.valid) | self.unfinished.any()):
                m.d.sync += self.cycles.eq(following)
