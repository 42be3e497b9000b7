"""The top module, `cgra`: tiles and links, configuration memories, the sequencer, the scratchpad and DMA."""

from itertools import pairwise
from typing import Any

from amaranth.hdl import Cat, ClockDomain, ClockSignal, Module, Mux, ResetSignal
from amaranth.lib.wiring import In, Out

from arch_space.command_format import CYCLE_BITS, LINE_ADDRESS_BITS, line_bits
from arch_space.datapath import blocks_of
from arch_space.instruction_format import ArrayFormat, select_bits
from arch_space.spec import Array
from neura.rtl.dma import DmaEngine, dram_ports
from neura.rtl.functional_unit import MATH_SELECT
from neura.rtl.hierarchy import Part, any_of, delayed, named, pass_through, place
from neura.rtl.scratchpad import Scratchpad
from neura.rtl.sequencer import ArraySequencer
from neura.rtl.sram import place_sram
from neura.rtl.tile import TileLogic, link_register


class Cgra(Part):
    """docs/hardware.md describes its ports."""

    stem = "cgra"

    def __init__(self, array: Array) -> None:
        self._formats = ArrayFormat.of(array)
        bits, math = array.datapath_bits, self._formats.math_ports
        ports = {"start": In(1), "busy": Out(1), "cycles": Out(CYCLE_BITS), "result": Out(bits)}
        ports |= {
            "host_enable": In(1),
            "host_write": In(1),
            "host_write_data": In(bits),
            "host_read_data": Out(bits),
        }
        ports["host_address"] = In(array.address_bits - select_bits(bits // 8))
        ports |= {"line_address": Out(LINE_ADDRESS_BITS), "line": In(line_bits(array))}
        if self._formats.dma_lanes:
            ports |= dram_ports(self._formats)
        if math:
            ports |= {"math_select": Out(math * MATH_SELECT.size), "math_result": In(math * bits)}
            ports |= {"math_a": Out(math * bits), "math_b": Out(math * bits)}
        self.memories: dict[str, str] = {}
        """The Verilog of each `sram_*` module, once it has been elaborated."""
        super().__init__(None, ports)

    def describe(self, m: Module) -> None:
        formats, array = self._formats, self._formats.array
        memory = place(m, "scratchpad", Scratchpad(formats, self.memories))
        sequencer = place(
            m, "sequencer", ArraySequencer(formats), start=self.start, line=self.line, stall=memory.stall
        )
        for name in ("busy", "cycles", "result", "line_address"):
            m.d.comb += getattr(self, name).eq(getattr(sequencer, name))
        enable = named(m, "enable", sequencer.running & ~memory.stall)
        m.domains.phase = phase = ClockDomain("phase", local=True)  # reset at the start of each
        m.d.comb += [phase.clk.eq(ClockSignal()), phase.rst.eq(sequencer.clear | ResetSignal())]
        common = {"enable": enable} | {name: getattr(sequencer, name) for name in ("running", "slot", "turn")}
        tiles = []
        for number, (tile, format) in enumerate(zip(array.tiles, formats.tiles, strict=True)):
            name, part = (
                f"{tile.x}_{tile.y}",
                TileLogic(format, blocks_of(tile.units, array), array.custom_units),
            )
            word = self._configuration_memory(m, name, number, sequencer)
            tiles.append(place(m, f"tile_{name}", part, "phase", word=word, **common))
        self._link(m, tiles, enable)
        returning = [tile.returned.as_value() for tile in tiles if hasattr(tile, "returned")]
        m.d.comb += sequencer.returned.eq(any_of(returning))
        self._connect_memory(m, [tile for tile in tiles if hasattr(tile, "request")], memory, sequencer)
        if math := [tile for tile in tiles if hasattr(tile, "math_select")]:
            for name in ("math_select", "math_a", "math_b"):
                m.d.comb += getattr(self, name).eq(Cat(getattr(tile, name) for tile in math))
            m.d.comb += Cat(tile.math_result for tile in math).eq(self.math_result)

    def _configuration_memory(self, m: Module, name: str, tile: int, sequencer: Any) -> Any:
        """A row is loaded in beats, so a tile's word is written in as many parts as beats fall on it."""
        array, (first, bits) = self._formats.array, self._formats.words[tile]
        beat = array.config_bandwidth
        parts = list(pairwise([first, *range(first - first % beat + beat, first + bits, beat), first + bits]))
        lanes = [stop - start for start, stop in parts]
        depth = array.words_of(array.tiles[tile])
        (sram,) = place_sram(m, self.memories, f"sram_config_{name}", f"config_{name}", depth, lanes)
        m.d.comb += sram.write.eq(Cat(sequencer.beats[start // beat] for start, _ in parts))
        m.d.comb += sram.write_data.eq(
            Cat(self.line[start % beat :][: stop - start] for start, stop in parts)
        )
        wanted = sequencer.word_read | sram.write.any()
        if depth == array.config_words:
            m.d.comb += [sram.enable.eq(wanted), sram.address.eq(sequencer.word_address)]
            return sram.read_data
        # A row beyond a tile's last word reads as zeros, which do nothing.
        is_held = named(m, f"config_{name}_holds", sequencer.word_address < depth)
        m.d.comb += [sram.enable.eq(wanted & is_held), sram.address.eq(sequencer.word_address)]
        return Mux(delayed(m, is_held, 1, sequencer.word_read, f"config_{name}_held"), sram.read_data, 0)

    def _link(self, m: Module, tiles: list[Any], enable: Any) -> None:
        formats = self._formats
        for number, link in enumerate(formats.array.links):
            sender, out = tiles[link.source], formats.links_out[link.source].index(number)
            receiver, port = tiles[link.target], formats.links_in[link.target].index(number)
            sent = sender.links_out[out]
            for stage in range(1, link.latency):  # the first register is the sending tile's own
                sent = link_register(m, sent, enable, f"link{number}_{stage}", "phase")
            m.d.comb += receiver.links_in[port].eq(sent)
            for level in range(formats.array.hops - 1):
                m.d.comb += receiver.nearer_in[port][level].eq(
                    sender.nearer_out[out][level] if link.latency == 1 else 0
                )

    def _connect_memory(self, m: Module, tiles: list[Any], memory: Any, sequencer: Any) -> None:
        for tile, request, data in zip(tiles, memory.requests, memory.read_data, strict=False):
            m.d.comb += [request.eq(tile.request), tile.read_data.eq(data)]
        m.d.comb += sequencer.stores.eq(any_of([tile.request.bytes.any() for tile in tiles]))
        with m.If(~self.busy):  # the host borrows the first port
            request = memory.requests[0]
            m.d.comb += [request.valid.eq(self.host_enable), request.word.eq(self.host_address)]
            m.d.comb += [
                request.bytes.eq(self.host_write.replicate(len(request.bytes))),
                request.data.eq(self.host_write_data),
            ]
        m.d.comb += self.host_read_data.eq(memory.read_data[0])
        if not self._formats.dma_lanes:
            return
        dma = place(m, "dma", DmaEngine(self._formats), push=sequencer.push, pushed=sequencer.pushed)
        m.d.comb += sequencer.unfinished.eq(dma.unfinished)
        for lane in range(self._formats.dma_lanes):
            m.d.comb += [memory.lanes[lane].eq(dma.lanes[lane]), dma.granted[lane].eq(memory.granted[lane])]
            m.d.comb += dma.lane_data[lane].eq(memory.lane_data[lane])
        pass_through(m, self, dma, dram_ports(self._formats))
