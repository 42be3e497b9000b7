"""A tile: operand multiplexers, the functional unit, the crossbar, register files and link registers."""

from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Signal
from amaranth.lib.wiring import In, Out

from arch_space.custom_units import CustomUnit
from arch_space.datapath import UnitBlock
from arch_space.instruction_format import NONE, ONE, ZERO, Source, TileFormat
from neura.rtl.functional_unit import FunctionalUnit, outside_ports
from neura.rtl.hierarchy import Part, delayed, named, pass_through, place, token
from neura.rtl.register_file import RegisterFile


class TileLogic(Part):
    """`rst` makes every value invalid and every counter idle, as the sequencer does between phases."""

    stem = "tile"

    def __init__(
        self, format: TileFormat, blocks: tuple[UnitBlock, ...], custom: tuple[CustomUnit, ...] = ()
    ) -> None:
        self._format, self._blocks, link = format, blocks, token(format.datapath_bits)
        self._custom = custom
        ports = {"word": In(format.bits), **outside_ports(format)}
        ports |= {"links_in": In(link).array(format.links_in), "links_out": Out(link).array(format.links_out)}
        if format.hops > 1:
            levels = format.hops - 1
            ports |= {
                "nearer_in": In(link).array(format.links_in, levels),
                "nearer_out": Out(link).array(format.links_out, levels),
            }
        super().__init__((format, blocks), ports)

    def describe(self, m: Module) -> None:
        format, bits = self._format, self._format.datapath_bits
        fields = {
            name: named(m, f"word_{name}", self.word[offset : offset + width]) if width else Const(0)
            for name, (offset, width) in format.fields.items()
        }
        part = FunctionalUnit(format, self._blocks, self._custom)
        unit = place(m, "unit", part, **{name: fields[name] for name in part.fields})
        pass_through(m, self, unit, outside_ports(format))
        late_loads = format.has_late_loads
        files = [
            place(m, f"file{number}", RegisterFile(size, bits, late_loads), enable=self.enable)
            for number, size in enumerate(format.files)
        ]

        def value_of(source: Source) -> Any:
            if source in (NONE, ZERO, ONE) or source.kind == "bypass":
                return Const((source in (ZERO, ONE)) << bits | (source == ONE), bits + 1)
            if source.kind == "constant":
                return Cat(fields[f"constant{source.number}"], 1)
            if source.kind in ("flag", "last"):
                flag = getattr(unit, source.kind)
                return Cat(flag.data, Const(0, bits - 1), flag.valid)
            if source.kind == "result":
                return getattr(unit, f"result{source.number}").as_value()
            return (
                self.links_in[source.number] if source.kind == "link" else files[source.number].read
            ).as_value()

        values = {source: value_of(source) for source in (*format.operand_sources, *format.crossbar_sources)}

        def selected(field: str) -> Any:
            return Array(values[source] for source in format.sources[field])[fields[field]]

        for number, operand in enumerate(unit.operands):
            m.d.comb += operand.eq(selected(f"operand{number}"))
        if format.counters:
            inputs = (values[source] for source in format.sources["advance"])
            m.d.comb += unit.advance.eq(Array(value[0] & value[-1] for value in inputs)[fields["advance"]])

        def is_late(field: str) -> Any:
            sources, result = format.sources[field], Source("result", 1)
            return unit.late & (fields[field] == sources.index(result)) if result in sources else Const(0)

        for number, file in enumerate(files):
            name = f"file{number}"
            m.d.comb += [file.write.eq(fields[name].any()), file.written.eq(selected(name))]
            m.d.comb += file.write_address.eq(fields[f"file{number}_write"])
            m.d.comb += file.read_address.eq(fields[f"file{number}_read"])
            if late_loads:
                m.d.comb += [file.late.eq(is_late(name)), file.load_data.eq(unit.load_data)]
        for number, link in enumerate(self.links_out):
            name, sent = f"link{number}", Signal(token(bits), name=f"link{number}_sent")
            m.d.comb += sent.eq(selected(name))
            own = Signal.like(sent, name=f"{name}_own")
            m.d.comb += own.eq(link_register(m, sent, self.enable, name))
            if late_loads:  # the scratchpad's own output register stands in for the link's
                late = delayed(m, is_late(name), 1, self.enable, f"{name}_late")
                with m.If(late):
                    m.d.comb += own.data.eq(unit.load_data)
            m.d.comb += link.eq(own)
            if format.hops > 1:
                self._bypass(m, number, own, fields[name])

    def _bypass(self, m: Module, number: int, own: Any, select: Any) -> None:
        """A value is registered on its first link, and crosses the others at the start of the next cycle.

        Level n of a link has come through at most n tiles, so the logic has not even a false loop.
        """
        chosen = delayed(m, select, 1, self.enable, f"link{number}_select", cleared=True)
        levels = [*self.nearer_out[number], self.links_out[number]]
        m.d.comb += [level.eq(own) for level in levels]
        for code, source in enumerate(self._format.sources[f"link{number}"]):
            if source.kind == "bypass":
                with m.If(chosen == code):
                    m.d.comb += [
                        level.eq(nearer)
                        for level, nearer in zip(levels[1:], self.nearer_in[source.number], strict=True)
                    ]


def link_register(m: Module, value: Any, enable: Any, name: str, domain: str = "sync") -> Any:
    """Only the valid bit needs a reset."""
    register = Signal.like(value, name=f"{name}_held")
    valid = Signal(name=f"{name}_valid")
    with m.If(enable):
        m.d[domain] += valid.eq(value.valid)
    m.d.comb += register.eq(Cat(delayed(m, value.data, 1, enable, f"{name}_data"), valid))
    return register
