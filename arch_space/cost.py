"""Area and energy: count an array's parts and their uses, then price them from a table."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache, cached_property
from typing import NamedTuple

from arch_space.activity import Activity
from arch_space.spec import FILE_SIZE, Array
from arch_space.technology import CostTable, default_table
from arch_space.units import FLOAT, Timing

AREA_PARTS = ("units", "registers", "crossbars", "links", "configuration", "scratchpad", "control")
ENERGY_PARTS = (*AREA_PARTS, "clock", "dram", "leakage")

Bill = Mapping[str, float]
"""How many of each of the table's parts."""

_OPERANDS = 4
_INTEGER_PARTS = {
    "add": ("int_add",),
    "mul": ("int_multiply",),
    "div": ("int_divide",),
    "cmp": ("compare",),
    "shift": ("shift",),
    "type_conv": ("convert",),
    "loop_control": ("counter", "compare"),
    "counter": ("counter", "compare"),
    "mem": ("int_add",),
    "mem_indexed": ("int_add", "shift"),
}
_FLOAT_PARTS = {
    "fadd": ("add",),
    "fmul": ("multiply",),
    "vfmul": ("multiply",),
    "fdiv": ("divide",),
    "fmath": ("math",),
    "fadd_fadd": ("add", "add"),
    "fmul_fadd": ("multiply", "add"),
}


def area(array: Array, table: CostTable | None = None) -> dict[str, float]:
    """Square millimetres for each of `AREA_PARTS`."""
    return Hardware(array, table or default_table()).area


def energy(array: Array, activity: Activity, table: CostTable | None = None) -> dict[str, float]:
    """Nanojoules for each of `ENERGY_PARTS`."""
    return Hardware(array, table or default_table()).energy(activity)


class _Site(NamedTuple):
    """What a tile's crossbar and configuration memory depend on."""

    links_in: int
    links_out: int
    registers: int

    @property
    def crosspoints(self) -> int:
        files = -(-self.registers // FILE_SIZE)
        return (self.links_in + files + 1) * (self.links_out + files + _OPERANDS)

    @property
    def config_bits(self) -> int:
        """119 with 4 ports and 143 with 8, as in VectorCGRA."""
        return 95 + 3 * (self.links_in + self.links_out)


class Hardware:
    """An array's parts, counted once for its area and for the energy of any number of runs."""

    def __init__(self, array: Array, table: CostTable) -> None:
        self.array = array
        self.table = table
        self._unit_sets = Counter(tile.units for tile in array.tiles)
        has_float = any(units & FLOAT for units in self._unit_sets)
        self._bits = max(array.word_bits, array.float_bits if has_float else 0)
        self._memory_kb = (array.memory_bytes or table.unsized_memory_bytes) / 1024
        self._lengths, self._sites = _survey(array)
        self._crosspoints = sum(site.crosspoints * count for site, count in self._sites.items())

    @cached_property
    def area(self) -> dict[str, float]:
        return {name: self._price(bill, "area_um2") / 1e6 for name, bill in self._bills.items()}

    @property
    def area_mm2(self) -> float:
        return sum(self.area.values())

    @property
    def memory_area_mm2(self) -> float:
        return self.area["configuration"] + self.area["scratchpad"]

    @property
    def logic_area_mm2(self) -> float:
        return self.area_mm2 - self.memory_area_mm2

    @property
    def clock_ns(self) -> float:
        return self.table.clock_ns

    @property
    def basis(self) -> dict[str, str]:
        """Whether each figure is `synthesised` or `estimated`."""
        return dict.fromkeys(("logic_area_mm2", "memory_area_mm2", "clock_ns", *ENERGY_PARTS), "estimated")

    def time_us(self, cycles: float) -> float:
        return cycles * self.clock_ns / 1000

    def power_mw(self, energy_nj: float, time_us: float, rate_hz: float | None = None) -> float:
        """The mean over runs that follow each other at once, or at a rate with only leakage between them."""
        period_us = max(time_us, 1e6 / rate_hz if rate_hz else 0)
        return (energy_nj + self.leakage_mw * (period_us - time_us)) / period_us

    def energy(self, activity: Activity) -> dict[str, float]:
        """Never falls when a count in `activity` rises, so a bound on those is a bound on this."""
        words = self._bits / 32
        register_uses = activity.register_writes + activity.register_reads
        passes = sum(activity.link_transfers) + register_uses
        fan = math.sqrt(self._crosspoints / len(self.array.tiles)) / 4
        hops = sum(count * length for count, length in zip(activity.link_transfers, self._lengths))  # noqa: B905
        access = math.sqrt(self._memory_kb / 8)
        uses: dict[str, Bill] = {
            "units": self._unit_uses(activity),
            "registers": {"register_bit": register_uses * self._bits},
            "crossbars": {"crossbar": passes * fan * words},
            "links": {"wire": hops * words},
            "configuration": {"config_read": activity.cycles * self._config_reads},
            "scratchpad": {"sram_read": activity.loads * access, "sram_write": activity.stores * access},
            **{name: {} for name in ("control", "clock", "dram")},
        }
        picojoules = {name: self._price(bill, "energy_pj") for name, bill in uses.items()}
        picojoules["leakage"] = self.leakage_mw * activity.cycles * self.table.clock_ns
        return {name: value / 1000 for name, value in picojoules.items()}

    def _price(self, bill: Bill, figure: str) -> float:
        return sum(count * getattr(self.table.parts[part], figure) for part, count in bill.items())

    @cached_property
    def leakage_mw(self) -> float:
        return sum(self._price(bill, "leakage_mw") for bill in self._bills.values())

    @cached_property
    def _config_reads(self) -> float:
        """In one cycle, in reads of 64 bits from 256 bytes. A read grows with the root of the size."""
        return sum(
            count * site.config_bits / 64 * math.sqrt(self.array.config_words * site.config_bits / 8 / 256)
            for site, count in self._sites.items()
        )

    @cached_property
    def _bills(self) -> dict[str, Bill]:
        array, words, sites = self.array, self._bits / 32, self._sites.items()
        registers = sum(site.registers * count for site, count in sites)
        config_bits = array.config_words * sum(site.config_bits * count for site, count in sites)
        stages = sum(link.latency for link in array.links) - len(array.links)
        ports = sum(
            count for units, count in self._unit_sets.items() if "mem" in units or "mem_indexed" in units
        )
        # Each port has a bank, and reaches the others through a butterfly of two-way switches.
        switches = ports * math.log2(max(ports, 1)) / 2 * words
        return {
            "units": self._unit_bill(),
            "registers": {"register_bit": registers * self._bits},
            "crossbars": {"crossbar": self._crosspoints / 4 * words},
            "links": {"wire": sum(self._lengths) * words, "register_bit": stages * self._bits},
            "configuration": {"sram_bank": len(array.tiles), "sram_kb": config_bits / 8 / 1024},
            "scratchpad": {"sram_bank": ports, "sram_kb": self._memory_kb, "crossbar": switches},
            "control": {},
        }

    def _unit_bill(self) -> Bill:
        array = self.array
        bill: dict[str, float] = defaultdict(float)
        for units, tiles in self._unit_sets.items():
            for part, count in _tile_parts(units, array.word_bits, array.float_bits, array.timings).items():
                bill[part] += count * tiles
        return bill

    def _unit_uses(self, activity: Activity) -> Bill:
        bill: dict[str, float] = defaultdict(float)
        for (unit, bits), times in sorted(activity.operations.items()):
            for part, count in _unit_parts(unit, min(bits, self._bits)).items():
                bill[part] += count * times
        return bill


def _survey(array: Array) -> tuple[list[int], Counter[_Site]]:
    """Each link's length in tile pitches, and how many tiles there are of each kind."""
    tiles, lengths = array.tiles, []
    links_in, links_out = [0] * len(tiles), [0] * len(tiles)
    for link in array.links:
        source, target = tiles[link.source], tiles[link.target]
        lengths.append(abs(source.x - target.x) + abs(source.y - target.y))
        links_out[link.source] += 1
        links_in[link.target] += 1
    sites = Counter(zip(links_in, links_out, (tile.registers for tile in tiles), strict=True))
    return lengths, Counter({_Site(*site): count for site, count in sites.items()})


@cache
def _unit_parts(unit: str, bits: int) -> Bill:
    """What a unit of this width is made of, and what one operation on it uses."""
    if unit in _FLOAT_PARTS:
        return Counter(f"fp{32 if bits <= 32 else 64}_{kind}" for kind in _FLOAT_PARTS[unit])
    growth = 2 if unit in ("mul", "div") else 1
    return dict.fromkeys(_INTEGER_PARTS.get(unit, ("logic",)), (bits / 32) ** growth)


@cache
def _tile_parts(
    units: frozenset[str], word_bits: int, float_bits: int, timings: tuple[tuple[str, Timing], ...]
) -> Bill:
    """A tile starts one operation a cycle, so its units share parts. Each adds a way to the result."""
    bill: dict[str, float] = defaultdict(float)
    for unit in sorted(units):
        bits = float_bits if unit in FLOAT else word_bits
        for part, count in _unit_parts(unit, bits).items():
            bill[part] = max(bill[part], count)
        bill["crossbar"] += bits / 32 / 4
        if (timing := dict(timings).get(unit)) is not None:
            bill["register_bit"] += bits * (timing.cycles - 1 if timing.pipelined else 1)
    return bill
