"""All that a tile computes: from an instruction and its operands to a result for each latency."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Member, Out

from arch_space.custom_units import CUSTOM_UNITS, CustomUnit
from arch_space.datapath import UnitBlock
from arch_space.instruction_format import MODE_BITS, SIZES, STORED_OPERAND, TileFormat, select_bits
from arch_space.spec import OPERAND_PORTS
from neura.ir.encoding import Code
from neura.ir.words import INDEXED, ZERO_EXTENDS
from neura.rtl.addressing import AddressGenerator, MemoryPort, request_layout
from neura.rtl.counters import Counters
from neura.rtl.custom_unit import CustomDatapath
from neura.rtl.hierarchy import Part, Shared, any_of, connected, delayed, named, place, token
from neura.rtl.units import unit_for

MATH_SELECT = StructLayout({"function": MODE_BITS, "double": 1, "valid": 1, "unused": 1})


def outside_ports(format: TileFormat) -> dict[str, Member]:
    """Those that pass straight through the tile: from the sequencer, and to memory and outside IP."""
    bits = format.datapath_bits
    ports = {"enable": In(1), "running": In(1), "turn": In(format.stage_bits)}
    ports["slot"] = In(max(select_bits(format.config_words), 1))
    if format.has_memory_port:
        ports |= {"request": Out(request_layout(format.address_bits, bits)), "read_data": In(bits)}
    if "return" in format.units:
        ports["returned"] = Out(return_layout(format))
    if "fmath" in format.units:
        ports |= {
            "math_select": Out(MATH_SELECT),
            "math_a": Out(bits),
            "math_b": Out(bits),
            "math_result": In(bits),
        }
    return ports


def return_layout(format: TileFormat) -> StructLayout:
    """All zeros unless it is valid, so that the tiles can share one bus."""
    return StructLayout({"valid": 1, "stage": format.stage_bits, "data": format.datapath_bits})


class _Producer(NamedTuple):
    name: str
    cycles: int
    valid: Any
    """In the operation's first cycle."""
    data: Any
    """In its last."""


class FunctionalUnit(Part):
    """Its ports for the instruction are named as the fields are, so that tiles with other links share it."""

    stem = "functional_unit"

    def __init__(
        self, format: TileFormat, blocks: tuple[UnitBlock, ...], custom: tuple[CustomUnit, ...] = ()
    ) -> None:
        self._format, self._blocks, bits = format, blocks, format.datapath_bits
        self._custom = {
            name: unit for name, unit in zip(CUSTOM_UNITS, custom, strict=False) if name in format.units
        }
        self.fields = dict([*format.operation_widths(), *format.address_widths()])
        ports = {name: In(max(width, 1)) for name, width in self.fields.items()} | outside_ports(format)
        ports |= {"operands": In(token(bits)).array(OPERAND_PORTS), "advance": In(1)}
        ports |= {f"result{cycles}": Out(token(bits)) for cycles in format.latencies}
        if format.counters:
            ports |= {"flag": Out(token(1)), "last": Out(token(1))}
        if format.has_late_loads:
            ports |= {"late": Out(1), "load_data": Out(bits)}
        super().__init__((format.units, format.timings, blocks), ports)

    def describe(self, m: Module) -> None:
        format = self._format
        active = named(m, "active", self.running & self.issue & (self.turn >= self.stage))
        ready = named(m, "ready", active & Cat(operand.valid for operand in self.operands).all())
        producers = [
            *self._arithmetic(m, ready),
            *self._customised(m, ready),
            *self._steering(m, active, ready),
        ]
        if format.address_terms:
            producers += self._addressing(m, ready)
        if format.counters:
            producers.append(self._counting(m, active))
        if "fmath" in format.units:
            producers.append(self._math(m, ready))
        if "return" in format.units:
            with m.If(ready & self._is("return")):
                returned = self.returned
                m.d.comb += [
                    returned.valid.eq(1),
                    returned.stage.eq(self.stage),
                    returned.data.eq(self.operands[0].data),
                ]
        for cycles in format.latencies:
            ending = [
                (
                    delayed(
                        m, named(m, f"{one.name}_valid", one.valid), cycles - 1, self.enable, one.name, True
                    ),
                    one.data,
                )
                for one in producers
                if one.cycles == cycles
            ]
            result = getattr(self, f"result{cycles}")
            m.d.comb += result.valid.eq(any_of([valid for valid, _ in ending]))
            m.d.comb += result.data.eq(any_of([Mux(valid, data, 0) for valid, data in ending]))

    def _is(self, *operations: str) -> Any:
        return self.opcode.matches(*sorted(int(Code[name.upper()]) for name in operations))

    def _widened(self, m: Module, name: str, value: Any) -> Signal:
        word = Signal(self._format.datapath_bits, name=f"{name}_word")
        m.d.comb += word.eq(value.as_signed())
        return word

    def _at_once(self, m: Module, name: str, unit: str, valid: Any, data: Any) -> _Producer:
        """For a result that is known in its first cycle, whatever latency the array gives its unit."""
        cycles = self._format.cycles(unit)
        return _Producer(name, cycles, valid, delayed(m, data, cycles - 1, self.enable, f"{name}_data"))

    def _arithmetic(self, m: Module, ready: Any) -> Iterator[_Producer]:
        for unit in map(unit_for, self._blocks):
            m.submodules[unit.name] = Shared(unit, f"unit_{unit.name}", unit.block, self.enable)
            inputs = {name: getattr(self, name) for name in ("opcode", "mode", "size", "source_size")}
            inputs |= {name: operand.data for name, operand in zip("abc", self.operands, strict=False)}
            connected(m, unit.name, unit, inputs | {"start": ready & self._is(*unit.operations)})
            yield _Producer(unit.name, unit.cycles, unit.start, self._widened(m, unit.name, unit.result))

    def _customised(self, m: Module, ready: Any) -> Iterator[_Producer]:
        for name, unit in self._custom.items():
            cycles, start = (
                self._format.cycles(name),
                ready & self._is("custom") & (self.mode == CUSTOM_UNITS.index(name)),
            )
            part = place(
                m,
                name,
                CustomDatapath(unit, cycles, self._format.datapath_bits),
                enable=self.enable,
                start=start,
            )
            m.d.comb += [
                port.eq(operand.data) for port, operand in zip(part.operands, self.operands, strict=True)
            ]
            yield _Producer(name, cycles, part.start, part.result)

    def _steering(self, m: Module, active: Any, ready: Any) -> Iterator[_Producer]:
        units, (first, condition, *_) = self._format.units, self.operands
        if "constant" in units:
            yield self._at_once(m, "constant", "constant", ready & self._is("constant"), first.data)
        if "grant" in units:
            granted = Signal(self._format.config_words)
            once = named(m, "once", ready & self._is("grant_once") & ~Array(granted)[self.slot])
            with m.If(self.enable & once):
                m.d.sync += granted.bit_select(self.slot, 1).eq(1)
            valid = (
                once
                | ready & self._is("grant_predicate") & condition.data.any()
                | active & self._is("grant_always")
            )
            yield self._at_once(m, "grant", "grant", valid, Mux(first.valid, first.data, 0))
        if "phi" in units:
            chosen = self.operands[-1].data
            for operand in reversed(self.operands[:-1]):
                chosen = Mux(operand.valid, operand.data, chosen)
            valid = active & self._is("phi") & Cat(operand.valid for operand in self.operands).any()
            yield self._at_once(m, "phi", "phi", valid, chosen)

    def _counting(self, m: Module, active: Any) -> _Producer:
        go, start, limit, step = self.operands
        counters = place(
            m,
            "counters",
            Counters(self._format.counters, self._format.word_bits),
            issue=active & self._is("loop_control"),
            go=go.data.any() & Cat(operand.valid for operand in self.operands).all(),
            **{name: getattr(self, name) for name in ("enable", "counter", "mode", "advance")},
            **{"start": start.data, "limit": limit.data, "step": step.data},
        )
        stages = self._format.cycles("loop_control") - 1
        for name in ("flag", "last"):
            m.d.comb += getattr(self, name).eq(
                delayed(m, getattr(counters, name), stages, self.enable, name, True)
            )
        index = self._widened(m, "index", counters.index.data)
        return self._at_once(m, "count", "loop_control", counters.index.valid, index)

    def _math(self, m: Module, ready: Any) -> _Producer:
        select = self.math_select
        m.d.comb += [select.valid.eq(ready & self._is("math")), select.function.eq(self.mode)]
        m.d.comb += select.double.eq(self.size == SIZES.index(64))
        m.d.comb += [self.math_a.eq(self.operands[0].data), self.math_b.eq(self.operands[1].data)]
        return self._at_once(m, "math", "fmath", select.valid, self.math_result)

    def _addressing(self, m: Module, ready: Any) -> Iterator[_Producer]:
        format, generator = self._format, AddressGenerator(self._format)
        inputs = {name: getattr(self, name) for name in generator.fields}
        inputs |= {f"term{number}": self.operands[number].data for number in range(format.address_terms)}
        address = place(m, "address_generator", generator, is_store=self._is("store"), **inputs).address
        if "add" in format.units and not format.has_unsigned_terms:
            yield self._at_once(
                m, "gep", "add", ready & self._is("gep"), self._widened(m, "pointer", address)
            )
        if not format.has_memory_port:
            return
        load = named(m, "load", ready & self._is("load") & format.loads)
        port = place(
            m,
            "memory_port",
            MemoryPort(format.address_bits, format.datapath_bits),
            enable=self.enable,
            load=load,
            store=ready & self._is("store") & format.stores,
            address=address,
            size=self.source_size,
            zero_extend=(self.mode & ZERO_EXTENDS).any(),
            stored=self.operands[STORED_OPERAND].data,
            read_data=self.read_data,
        )
        m.d.comb += self.request.eq(port.request)
        latencies = {format.cycles(unit): unit for unit in format.load_units}
        for cycles, unit in latencies.items():
            valid = (
                load & ((self.mode & INDEXED).any() == (unit == "mem_indexed"))
                if len(latencies) > 1
                else load
            )
            if cycles == 1:
                m.d.comb += [self.late.eq(valid), self.load_data.eq(port.loaded)]
            data = (
                delayed(m, port.loaded, cycles - 2, self.enable, f"{unit}_data") if cycles > 1 else Const(0)
            )
            yield _Producer(unit, cycles, valid, data)
