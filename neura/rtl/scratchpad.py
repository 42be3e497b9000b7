"""The scratchpad: single-port banks behind an arbiter, or one memory with a port for each user."""

from typing import Any

from amaranth.hdl import Array, Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from arch_space.instruction_format import ArrayFormat, select_bits
from neura.rtl.addressing import request_layout
from neura.rtl.hierarchy import Part, any_of, delayed, named
from neura.rtl.sram import place_sram


class Scratchpad(Part):
    """A request stands until `stall` falls, and its data follows in the array's next cycle.

    The DMA engine's lanes take only banks that the tiles leave free, and their data follows a clock later.
    """

    stem = "scratchpad"

    def __init__(self, formats: ArrayFormat, memories: dict[str, str]) -> None:
        self.memories = memories
        array, ports, lanes = formats.array, max(formats.memory_ports, 1), formats.dma_lanes
        self._words, self._banks, self._bits = formats.scratchpad_words, array.banks, array.datapath_bits
        request = request_layout(array.address_bits, self._bits)
        tiles = {
            "requests": In(request).array(ports),
            "read_data": Out(self._bits).array(ports),
            "stall": Out(1),
        }
        dma = {
            "lanes": In(request).array(lanes),
            "granted": Out(1).array(lanes),
            "lane_data": Out(self._bits).array(lanes),
        }
        super().__init__(None, tiles | dma)

    def describe(self, m: Module) -> None:
        byte_lanes = [8] * (self._bits // 8)
        if self._banks:
            self._banked(m, self._banks, byte_lanes)
            return
        users = [
            *zip(self.requests, self.read_data, strict=True),
            *zip(self.lanes, self.lane_data, strict=True),
        ]
        ports = place_sram(m, self.memories, "sram_scratchpad", "memory", self._words, byte_lanes, len(users))
        for port, (request, data) in zip(ports, users, strict=True):
            m.d.comb += [
                port.enable.eq(request.valid),
                port.address.eq(request.word),
                port.write.eq(request.bytes),
            ]
            m.d.comb += [port.write_data.eq(request.data), data.eq(port.read_data)]
        m.d.comb += [granted.eq(1) for granted in self.granted]

    def _banked(self, m: Module, count: int, byte_lanes: list[int]) -> None:
        depth, tiles = -(-self._words // count), len(self.requests)
        banks = [
            place_sram(m, self.memories, "sram_bank", f"bank{n}", depth, byte_lanes)[0] for n in range(count)
        ]
        requests, served = [*self.requests, *self.lanes], Signal(tiles)
        places = [
            self._locate(m, number, request.word, count, depth) for number, request in enumerate(requests)
        ]
        waiting = [
            named(m, f"waiting{n}", r.valid & ~served[n] if n < tiles else r.valid)
            for n, r in enumerate(requests)
        ]

        # Each bank reads the row of the first port that waits for it, and serves all who want that row.
        taken = Signal(count)
        for number, sram in enumerate(banks):
            wanted = [
                named(m, f"port{n}_wants{number}", waiting[n] & (bank == number))
                for n, (bank, _) in enumerate(places)
            ]
            m.d.comb += [sram.enable.eq(any_of(wanted)), taken[number].eq(any_of(wanted[:tiles]))]
            firsts = [wants & ~any_of(wanted[:n]) if n else wants for n, wants in enumerate(wanted)]
            m.d.comb += sram.address.eq(
                any_of([Mux(first, row, 0) for first, (_, row) in zip(firsts, places, strict=True)])
            )
        rows = Array(sram.address for sram in banks)
        grants = [
            named(m, f"grant{n}", waiting[n] & (rows[bank] == row if n < tiles else ~Array(taken)[bank]))
            for n, (bank, row) in enumerate(places)
        ]
        m.d.comb += self.stall.eq(any_of([waiting[n] & ~grants[n] for n in range(tiles)]))
        m.d.comb += [granted.eq(grant) for granted, grant in zip(self.granted, grants[tiles:], strict=True)]
        m.d.sync += served.eq(Mux(self.stall, served | Cat(grants[:tiles]), 0))

        for number, sram in enumerate(banks):
            writes = [
                named(m, f"port{n}_writes{number}", Mux(grant & (bank == number), request.bytes, 0))
                for n, (request, grant, (bank, _)) in enumerate(zip(requests, grants, places, strict=True))
            ]
            m.d.comb += sram.write.eq(any_of(writes))
            for byte in range(len(byte_lanes)):
                offers = [
                    Mux(w[byte], r.data.word_select(byte, 8), 0)
                    for w, r in zip(writes, requests, strict=True)
                ]
                m.d.comb += sram.write_data.word_select(byte, 8).eq(any_of(offers))

        outputs, advanced = Array(sram.read_data for sram in banks), delayed(m, ~self.stall, 1, 1, "advanced")
        for n, (data, grant, (bank, _)) in enumerate(
            zip([*self.read_data, *self.lane_data], grants, places, strict=True)
        ):
            arriving = outputs[delayed(m, bank, 1, 1, f"bank_of{n}")]
            m.d.comb += data.eq(self._held(m, n, arriving, grant, advanced) if n < tiles else arriving)

    def _locate(self, m: Module, port: int, word: Any, count: int, depth: int) -> tuple[Signal, Signal]:
        bank = Signal(max(select_bits(count), 1), name=f"bank_of{port}")
        row = Signal(max(select_bits(depth), 1), name=f"row_of{port}")
        word, low = word[: select_bits(self._words)], select_bits(count)
        if count == 1 << low:
            m.d.comb += Cat(bank[:low], row).eq(word)
        else:  # dividing by a constant is multiplying by its reciprocal, rounded up (Granlund and Montgomery)
            scale = len(word) + low
            quotient = named(m, f"quotient{port}", (word * -(-(1 << scale) // count))[scale:])
            m.d.comb += [row.eq(quotient), bank.eq(word - quotient * count)]
        return bank, row

    def _held(self, m: Module, port: int, arriving: Any, grant: Any, advanced: Any) -> Signal:
        """While the array stalls, its last load must stay in view, though its next may be served already."""
        early, kept = (
            Signal(self._bits, name=f"{name}{port}", reset_less=True) for name in ("early", "kept")
        )
        latest = named(m, f"latest{port}", Mux(delayed(m, grant, 1, 1, f"fresh{port}"), arriving, early))
        visible = named(m, f"visible{port}", Mux(advanced, latest, kept))
        m.d.sync += [early.eq(latest), kept.eq(visible)]
        return visible
