"""One of a tile's register files: a write and a read in each cycle."""

from typing import Any

from amaranth.hdl import Array, Module, Mux, Signal
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from arch_space.instruction_format import select_bits
from neura.rtl.hierarchy import Part, delayed, named, token


class RegisterFile(Part):
    """A load of one cycle gives its data only after the clock edge, since the scratchpad is synchronous.

    So with `late_loads` each write lands a cycle later, and a read in between bypasses the registers.
    """

    stem = "register_file"

    def __init__(self, registers: int, bits: int, late_loads: bool) -> None:
        self._registers, self._bits, self._late_loads = registers, bits, late_loads
        address = max(select_bits(registers), 1)
        ports = {"enable": In(1), "write": In(1), "write_address": In(address), "written": In(token(bits))}
        ports |= {"read_address": In(address), "read": Out(token(bits))}
        late = {"late": In(1), "load_data": In(bits)} if late_loads else {}
        super().__init__((registers, bits, late_loads), ports | late)

    def describe(self, m: Module) -> None:
        valid = Signal(self._registers)
        with m.If(self.enable & self.write):
            m.d.sync += valid.bit_select(self.write_address, 1).eq(self.written.valid)
        write, address, data = (
            named(m, "stores", self.write & self.written.valid),
            self.write_address,
            self.written.data,
        )
        if self._late_loads:
            write = delayed(m, write, 1, self.enable, "write", cleared=True)
            address, late = (delayed(m, x, 1, self.enable, x.name) for x in (address, self.late))
            data = named(m, "landing", Mux(late, self.load_data, delayed(m, data, 1, self.enable, "data")))
        stored = storage(
            m, self._registers, self._bits, self.enable & write, address, data, self.read_address
        )
        if self._late_loads:
            stored = Mux(write & (address == self.read_address), data, stored)
        m.d.comb += [self.read.data.eq(stored), self.read.valid.eq(Array(valid)[self.read_address])]


def storage(m: Module, depth: int, bits: int, write: Any, address: Any, data: Any, read_address: Any) -> Any:
    """Words in flip-flops, with one write port. Gives the word at `read_address`, within the cycle."""
    if depth == 1:
        return delayed(m, named(m, "next_word", data), 1, write, "word")
    m.submodules.words = words = Memory(shape=bits, depth=depth, init=[])
    writer, reader = words.write_port(), words.read_port(domain="comb")
    m.d.comb += [
        writer.en.eq(write),
        writer.addr.eq(address),
        writer.data.eq(data),
        reader.addr.eq(read_address),
    ]
    return reader.data
