"""A tile's address generator, and its port to the scratchpad."""

from typing import Any

from amaranth.hdl import Array, Cat, Module, Signal, signed
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from arch_space.instruction_format import SIZE_BITS, SIZES, STORED_OPERAND, TileFormat, select_bits
from neura.rtl.hierarchy import Part, delayed, named


def request_layout(address_bits: int, datapath_bits: int) -> StructLayout:
    """An access to one word of the scratchpad. A store has a bit set in `bytes` for each that it writes."""
    word_bytes = datapath_bits // 8
    return StructLayout(
        {
            "valid": 1,
            "word": address_bits - select_bits(word_bytes),
            "bytes": word_bytes,
            "data": datapath_bits,
        }
    )


class AddressGenerator(Part):
    """The offset, plus each term times its stride. Its inputs are named as the instruction's fields are."""

    stem = "address_generator"

    def __init__(self, format: TileFormat) -> None:
        self._format = format
        self.fields = dict(format.address_widths())
        terms = {f"term{number}": In(format.word_bits) for number in range(format.address_terms)}
        ports = {name: In(bits) for name, bits in self.fields.items()} | terms | {"is_store": In(1)}
        super().__init__(
            (format.word_bits, *self.fields.items()), ports | {"address": Out(signed(format.pointer_bits))}
        )

    def describe(self, m: Module) -> None:
        format, total = self._format, self.offset
        for number in range(format.address_terms):
            term, index = getattr(self, f"term{number}"), Signal(format.pointer_bits, name=f"index{number}")
            if format.has_unsigned_terms:
                term = Cat(term, term[-1] & ~getattr(self, f"unsigned{number}"))
            with m.If(~self.is_store if number == STORED_OPERAND else 1):
                m.d.comb += index.eq(term.as_signed())
            if number < format.address_multipliers:
                total += (index * getattr(self, f"stride{number}"))[: len(index)]
            else:
                negate, shifted = getattr(self, f"negate{number}"), index << getattr(self, f"shift{number}")
                total += (shifted[: len(index)] ^ negate.replicate(len(index))) + negate
        m.d.comb += self.address.eq(total)


class MemoryPort(Part):
    """Puts a stored value in its bytes of a word, and takes a loaded one from them a cycle later."""

    stem = "memory_port"

    def __init__(self, address_bits: int, bits: int) -> None:
        self._bits = bits
        ports = {
            "enable": In(1),
            "load": In(1),
            "store": In(1),
            "address": In(address_bits),
            "size": In(SIZE_BITS),
        }
        ports |= {"zero_extend": In(1), "stored": In(bits), "loaded": Out(bits)}
        ports |= {"request": Out(request_layout(address_bits, bits)), "read_data": In(bits)}
        super().__init__((address_bits, bits), ports)

    def describe(self, m: Module) -> None:
        widths = [bits for bits in SIZES if bits <= self._bits]
        lane_bits = select_bits(self._bits // 8)
        lane = self.address[:lane_bits]
        m.d.comb += [
            self.request.valid.eq(self.load | self.store),
            self.request.word.eq(self.address[lane_bits:]),
        ]
        for code, bits in enumerate(max(bits, 8) for bits in widths):
            with m.If(self.store & (self.size == code)):
                chosen = lane[select_bits(bits // 8) :]
                hits = (
                    chosen == number if len(chosen) else self.store for number in range(self._bits // bits)
                )
                m.d.comb += self.request.bytes.eq(Cat(hit.replicate(bits // 8) for hit in hits))
                m.d.comb += self.request.data.eq(self.stored[:bits].replicate(self._bits // bits))

        size, zero_extend = (delayed(m, x, 1, self.enable, x.name) for x in (self.size, self.zero_extend))
        lane = delayed(m, lane, 1, self.enable, "lane") if lane_bits else lane
        m.d.comb += self.loaded.eq(Array(self._extended(m, bits, lane, zero_extend) for bits in widths)[size])

    def _extended(self, m: Module, bits: int, lane: Any, zero_extend: Any) -> Any:
        whole = max(bits, 8)
        parts = [self.read_data[low : low + bits] for low in range(0, self._bits, whole)]
        part = named(
            m, f"loaded{bits}", Array(parts)[lane[select_bits(whole // 8) :]] if len(parts) > 1 else parts[0]
        )
        return Cat(part, (part[-1] & ~zero_extend & (bits > 1)).replicate(self._bits - bits))
