"""The DMA engine: a queue of transfers, each a window of rows between DRAM and the scratchpad."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Member, Out

from arch_space.command_format import DMA_QUEUE, DRAM_ADDRESS_BITS, WINDOW, WINDOW_BYTES
from arch_space.instruction_format import ArrayFormat, select_bits
from neura.rtl.addressing import request_layout
from neura.rtl.hierarchy import Part, delayed, named
from neura.rtl.register_file import storage


def transfer_layout(formats: ArrayFormat) -> StructLayout:
    local = formats.array.address_bits
    return StructLayout({"to_dram": 1, "remote": DRAM_ADDRESS_BITS, "local": local, "window": local})


def dram_ports(formats: ArrayFormat) -> dict[str, Member]:
    """docs/hardware.md gives their timing."""
    beat = formats.dma_lanes * formats.word_bytes
    reading = {"dram_address": Out(DRAM_ADDRESS_BITS), "dram_read_data": In(8 * beat)}
    writing = {
        "dram_write_address": Out(DRAM_ADDRESS_BITS),
        "dram_write_bytes": Out(beat),
        "dram_write_data": Out(8 * beat),
    }
    return (
        {"dram_open": Out(1), "dram_writes": Out(1), "dram_ready": In(1), "dram_beat": Out(1)}
        | reading
        | writing
    )


class DmaEngine(Part):
    stem = "dma_engine"

    def __init__(self, formats: ArrayFormat) -> None:
        self._formats, array, lanes = formats, formats.array, formats.dma_lanes
        ports = {
            "push": In(1),
            "pushed": In(transfer_layout(formats)),
            "unfinished": Out(range(DMA_QUEUE + 1)),
        }
        ports |= {"lanes": Out(request_layout(array.address_bits, array.datapath_bits)).array(lanes)}
        ports |= {"granted": In(1).array(lanes), "lane_data": In(array.datapath_bits).array(lanes)}
        super().__init__(None, ports | dram_ports(formats))

    def describe(self, m: Module) -> None:
        word, layout = self._formats.word_bytes, transfer_layout(self._formats)
        shift, beat = select_bits(word), word * len(self.lanes)
        head, tail, transfer, closing = (
            Signal(range(DMA_QUEUE)),
            Signal(range(DMA_QUEUE)),
            Signal(layout),
            Signal(),
        )
        m.d.comb += transfer.eq(
            storage(m, DMA_QUEUE, layout.size, self.push, tail, self.pushed.as_value(), head)
        )
        m.d.sync += [tail.eq(tail + self.push), head.eq(head + closing)]
        m.d.sync += self.unfinished.eq(self.unfinished + self.push - closing)

        # Once a transfer is open, the two offsets hold the addresses of the row that is being moved.
        window = Signal(StructLayout(dict.fromkeys(WINDOW, signed(32))), reset_less=True)
        position, fetched = (
            Signal(max(self._formats.array.address_bits + 1, (2 * beat).bit_length())),
            Signal(),
        )
        m.d.sync += fetched.eq(0)
        with m.If(fetched):
            m.d.sync += window.eq(Cat(window.as_value()[8 * word :], self.lane_data[0]))

        with m.FSM(name="step"):
            with m.State("fetching"), m.If(self.unfinished.any()):
                m.d.comb += [
                    self.lanes[0].valid.eq(1),
                    self.lanes[0].word.eq((transfer.window + position)[shift:]),
                ]
                with m.If(self.granted[0]):
                    m.d.sync += [fetched.eq(1), position.eq(position + word)]
                    with m.If(position == WINDOW_BYTES - word):
                        m.d.sync += position.eq(0)
                        m.next = "fetched"
            with m.State("fetched"):
                m.next = "opening"
            with m.State("opening"):
                m.d.comb += [self.dram_open.eq(1), self.dram_writes.eq(transfer.to_dram)]
                m.d.sync += window.remote_offset.eq(window.remote_offset + transfer.remote)
                m.d.sync += window.local_offset.eq(window.local_offset + transfer.local)
                m.next = "closing"
                with m.If((window.rows > 0) & (window.row_bytes > 0)):
                    m.next = "moving"
            with m.State("moving"), m.If(self.dram_ready):
                row_ends = self._move_beat(m, transfer, window, position)
                with m.If(self.dram_beat):
                    m.d.sync += position.eq(Mux(row_ends, 0, position + beat))
                    with m.If(row_ends):
                        m.d.sync += window.remote_offset.eq(window.remote_offset + window.remote_pitch)
                        m.d.sync += window.local_offset.eq(window.local_offset + window.local_pitch)
                        m.d.sync += window.rows.eq(window.rows - 1)
                        with m.If(window.rows == 1):
                            m.next = "closing"
            with m.State("closing"):
                m.d.comb += closing.eq(1)
                m.next = "fetching"

        # What a lane reads from the scratchpad arrives a clock later, and goes straight out.
        m.d.comb += self.dram_address.eq((window.remote_offset >> shift << shift) + position)
        m.d.comb += self.dram_write_address.eq(delayed(m, self.dram_address, 1, 1, "dram_address"))
        m.d.comb += self.dram_write_bytes.eq(delayed(m, self._leaving, 1, 1, "leaving", cleared=True))
        m.d.comb += self.dram_write_data.eq(Cat(self.lane_data))

    def _move_beat(self, m: Module, transfer: Any, window: Any, position: Signal) -> Signal:
        """Each lane moves its word once its bank is free. Gives whether this is the row's last beat."""
        word, lanes = self._formats.word_bytes, len(self.lanes)
        shift = select_bits(word)
        lead = window.local_offset[:shift]
        left = named(m, "left", (lead + window.row_bytes[: len(position)] - position)[: len(position) + 1])
        begun = [position.any() | (byte >= lead) if byte < word - 1 else 1 for byte in range(word * lanes)]
        inside = named(m, "inside", Cat((byte < left) & after for byte, after in enumerate(begun)))
        served, moving, self._leaving = Signal(lanes), Signal(lanes), Signal(word * lanes, name="leaving")
        for number, (request, granted) in enumerate(zip(self.lanes, self.granted, strict=True)):
            chosen = inside.word_select(number, word)
            m.d.comb += request.valid.eq(chosen.any() & ~served[number])
            m.d.comb += request.word.eq(window.local_offset[shift:] + position[shift:] + number)
            m.d.comb += request.bytes.eq(Mux(transfer.to_dram, 0, chosen))
            m.d.comb += request.data.eq(self.dram_read_data.word_select(number, 8 * word))
            m.d.comb += moving[number].eq(request.valid & granted)
            m.d.comb += self._leaving.word_select(number, word).eq(
                Mux(transfer.to_dram & moving[number], chosen, 0)
            )
        m.d.comb += self.dram_beat.eq(Cat(request.valid for request in self.lanes) == moving)
        m.d.sync += served.eq(Mux(self.dram_beat, 0, served | moving))
        return named(m, "row_ends", left <= word * lanes)
