"""Area, clock and energy of an array, from a technology table. docs/cost.md describes the model."""

from functools import cached_property
from math import sqrt

from arch_space.activity import Activity
from arch_space.cost import bills
from arch_space.cost.events import Events
from arch_space.cost.logic import Logic
from arch_space.cost.memories import Sram, sram, wire_pj
from arch_space.cost.pieces import priced, total
from arch_space.datapath import UnitBlock
from arch_space.spec import Array
from arch_space.technology import ESTIMATED, CostTable, default_table

AREA_PARTS = ("units", "registers", "crossbars", "links", "configuration", "scratchpad", "control")
ENERGY_PARTS = (*AREA_PARTS, "clock", "dram", "leakage")

_FMATH_SIZE, _FMATH_STEPS = 2, 4
"""The outside IP for `fmath`, in multiply-adds: its area, and its energy for one result."""
_RISING_BITS = 0.125
"""The share of a link's wires that a value raises."""


def area(array: Array, table: CostTable | None = None) -> dict[str, float]:
    """Square millimetres for each of `AREA_PARTS`."""
    return Hardware(array, table or default_table()).area


def energy(array: Array, activity: Activity, table: CostTable | None = None) -> dict[str, float]:
    """Nanojoules for each of `ENERGY_PARTS`."""
    return Hardware(array, table or default_table()).energy(activity)


class Hardware:
    """An array's parts, counted once for its area and clock, and for the energy of any number of runs."""

    def __init__(self, array: Array, table: CostTable) -> None:
        self.array, self.table = array, table
        self._logic = logic = Logic(array, table)
        terms = logic.area_terms()
        gates = {heading: total(some, table.array.area) for heading, some in terms.items()}
        self._configuration, self._bank = self._configuration_memories(), self._scratchpad_bank()
        macros = {
            "configuration": self._configuration.area_um2,
            "scratchpad": self._bank.area_um2 * (array.banks or 1),
        }
        fmath = UnitBlock("float_arithmetic", frozenset({"fmul_fadd"}), array.word_bits, array.float_bits)
        self._fmath = priced(bills.block(fmath), table)
        outside = {"units": logic.formats.math_ports * _FMATH_SIZE * self._fmath.area_um2}
        self.area = {
            name: sum(some.get(name, 0) for some in (gates, macros, outside)) / 1e6 for name in AREA_PARTS
        }
        self.area_mm2 = sum(self.area.values())
        self.logic_area_mm2 = sum(gates.values()) / 1e6
        """Of standard cells. The whole also has the memories, and the outside IP for `fmath`."""
        self.memory_area_mm2 = sum(macros.values()) / 1e6
        self.leakage_mw = (self.area_mm2 - self.memory_area_mm2) * table.leakage_mw_per_mm2
        self.leakage_mw += self.memory_area_mm2 * table.sram_leakage_mw_per_mm2
        self._pitch_um = 1000 * sqrt((self.area_mm2 - self.area["scratchpad"]) / len(array.tiles))

    def _configuration_memories(self) -> Sram:
        """All of them together."""
        widths = (tile.bits for tile in self._logic.formats.tiles)
        shapes = list(zip(widths, map(self.array.words_of, self.array.tiles), strict=True))
        each = {(bits, words): sram(bits * words, bits, 1, self.table) for bits, words in set(shapes)}
        return Sram(*map(sum, zip(*map(each.__getitem__, shapes), strict=True)))

    def _scratchpad_bank(self) -> Sram:
        array, formats = self.array, self._logic.formats
        bits = 8 * (array.memory_bytes or self.table.unsized_memory_bytes) / (array.banks or 1)
        ports = 1 if array.banks else max(formats.memory_ports, 1) + formats.dma_lanes
        return sram(bits, array.datapath_bits, ports, self.table)

    @cached_property
    def _link_pitches(self) -> list[int]:
        ends = ((self.array.tiles[link.source], self.array.tiles[link.target]) for link in self.array.links)
        return [abs(source.x - target.x) + abs(source.y - target.y) for source, target in ends]

    @cached_property
    def clock_ns(self) -> float:
        """The slowest stage, and the wire by which a value reaches past a neighbour in one cycle."""
        table, links = self.table, zip(self._link_pitches, self.array.links, strict=True)
        reaches = (
            pitches / link.latency if link.latency > 1 else pitches * self.array.hops
            for pitches, link in links
        )
        beyond = max([1, *reaches]) - 1
        gates = total(self._logic.longest_path(table.array.delay), table.array.delay)
        return gates + table.flip_flop_ns + beyond * self._pitch_um / 1000 * table.wire_ns_per_mm

    @property
    def basis(self) -> dict[str, str]:
        """Whether each figure, and each of `ENERGY_PARTS`, is `synthesised` or `estimated`."""
        figures = dict.fromkeys(("logic_area_mm2", "clock_ns", *ENERGY_PARTS), self.table.basis)
        return figures | dict.fromkeys(
            ("memory_area_mm2", "links", "configuration", "scratchpad", "dram"), ESTIMATED
        )

    def time_us(self, cycles: float) -> float:
        return cycles * self.clock_ns / 1000

    def power_mw(self, energy_nj: float, time_us: float, rate_hz: float | None = None) -> float:
        """The mean over runs that follow each other at once, or at a rate with only leakage between them."""
        period_us = max(time_us, 1e6 / rate_hz if rate_hz else 0)
        return (energy_nj + self.leakage_mw * (period_us - time_us)) / period_us

    @cached_property
    def _events(self) -> Events:
        return Events(self._logic)

    def gate_energy_pj(self, activity: Activity) -> dict[str, float]:
        """What the standard cells spend on switching, which a simulation of the netlist can check."""
        terms = self._events.terms(activity)
        switching = {heading: total(some, self.table.array.energy) for heading, some in terms.items()}
        return switching | {"clock": activity.cycles * self._logic.flip_flops * self.table.clock_pj}

    def energy(self, activity: Activity) -> dict[str, float]:
        """Never falls when the active cycles or a count rise, so a bound on those is a bound on this."""
        table, bits = self.table, self.array.datapath_bits
        pitches = sum(map(int.__mul__, self._link_pitches, activity.link_transfers))
        accesses = activity.loads + activity.stores + activity.dram_bytes / (bits // 8)
        config_accesses = activity.cycles - activity.idle_cycles + activity.config_loads
        fmath = sum(count for (unit, _), count in activity.operations.items() if unit == "fmath")
        estimated = {
            "units": fmath * _FMATH_STEPS * self._fmath.energy_pj,
            "links": pitches * bits * _RISING_BITS * wire_pj(self._pitch_um, table),
            "configuration": config_accesses * self._configuration.access_pj,
            "scratchpad": accesses * self._bank.access_pj,
            "dram": activity.dram_bytes * table.dram_pj_per_byte,
            "leakage": self.leakage_mw * activity.cycles * self.clock_ns,
        }
        gates = self.gate_energy_pj(activity)
        return {name: (gates.get(name, 0) + estimated.get(name, 0)) / 1000 for name in ENERGY_PARTS}
