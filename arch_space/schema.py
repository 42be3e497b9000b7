"""The keys of an architecture file: upstream's, and ours beside them."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from arch_space.custom_entries import UnitEntry
from arch_space.custom_units import CUSTOM_UNITS
from arch_space.spec import INSTRUCTION_SETS, OPERAND_PORTS, UNIT, Array, End
from arch_space.spec import REGISTERS as REGISTER_FILES
from arch_space.topology import TOPOLOGIES
from arch_space.units import LATENCIES, LATENCY_LIMIT, ONE_WAY_MEMORY, UNITS, Timing
from userfiles.documents import (
    BYTES,
    Mistake,
    Read,
    Section,
    bits,
    expected,
    one_of,
    read_name,
    whole,
    within,
)

MAX_SIDE, MAX_CONFIG_WORDS, MAX_BANKS = 32, 1024, 64
SIDE = whole(1, MAX_SIDE)
REGISTERS = whole(0, 256)
CONFIG_WORDS = whole(1, MAX_CONFIG_WORDS)
LATENCY = whole(1, LATENCY_LIMIT)
WORD_BITS = bits(8, 16, 32, 64)
FLOAT_BITS = bits(32, 64)
BANKS = whole(1, MAX_BANKS)
CONSTANTS = whole(1, OPERAND_PORTS)
COUNTERS = whole(1, 1024)
ADDRESS_TERMS = whole(1, OPERAND_PORTS)
ADDRESS_MULTIPLIERS = whole(0, OPERAND_PORTS)
CONFIG_BANDWIDTH = whole(8, 4096)
DRAM_BANDWIDTH = whole(1, 64)
DRAM_LATENCY = whole(1, 10_000)
HOPS = whole(1, 4)
LANES = bits(1, 2, 4, 8, unit="lanes")

# Only the first mistake is told, and finding the nearest name for each of thousands would take long.
Units = Annotated[list[Annotated[str, one_of("unit", sorted(UNITS | ONE_WAY_MEMORY))]], Field(fail_fast=True)]
Coordinate = Annotated[int, whole(0, MAX_SIDE - 1)]
Count = Annotated[int, whole(0, 2**31)]


class _Latency(Section):
    cycles: Annotated[int, LATENCY]
    pipelined: bool = True

    @classmethod
    def expand(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"cycles": written}


def read_latencies(written: Any) -> dict[str, Timing]:
    """A preset's name, or for each slow unit its cycles or `{cycles, pipelined}`."""
    if not isinstance(written, dict):
        return LATENCIES[read_name(written, "latencies", LATENCIES)]
    timings = {}
    for key, value in written.items():
        with within(key):
            unit, latency = read_name(key, "unit", UNITS), _Latency.model_validate(value)
            if unit in timings:
                raise Mistake(f"unit '{unit}' is repeated")
            timings[unit] = Timing(latency.cycles, latency.pipelined)
    return timings


class _Memory(Section):
    capacity: Annotated[int | None, BYTES] = None
    banks: Annotated[int | None, BANKS] = None


class _Dram(Section):
    bandwidth: Annotated[int, DRAM_BANDWIDTH] = Array.dram_bandwidth
    latency: Annotated[int, DRAM_LATENCY] = Array.dram_latency


class _Arrays(Section):
    rows: Annotated[int, SIDE] = 1
    columns: Annotated[int, SIDE] = 1
    base_topology: Annotated[str, one_of("topology", TOPOLOGIES)] = "mesh"
    memory: _Memory = _Memory.model_construct()

    @model_validator(mode="after")
    def _is_single(self) -> "_Arrays":
        if self.rows * self.columns > 1:
            raise Mistake(f"describes {self.rows}x{self.columns} arrays; only a single array is supported")
        return self


class Grid(Section):
    rows: Annotated[int, SIDE] = 4
    columns: Annotated[int, SIDE] = 4
    ctrl_mem_items: Annotated[int, CONFIG_WORDS] = 20
    base_topology: Annotated[str, one_of("topology", TOPOLOGIES)] = "mesh"
    memory: _Memory = _Memory.model_construct()
    word_bits: Annotated[int, WORD_BITS] = 64
    float_bits: Annotated[int, FLOAT_BITS] = 64
    latencies: Annotated[dict[str, Timing], Read(read_latencies)] = Field(default_factory=dict)
    constants: Annotated[int, CONSTANTS] = Array.constants
    counters: Annotated[int | None, COUNTERS] = None
    address_terms: Annotated[int, ADDRESS_TERMS] = Array.address_terms
    address_multipliers: Annotated[int | None, ADDRESS_MULTIPLIERS] = None
    config_bandwidth: Annotated[int, CONFIG_BANDWIDTH] = Array.config_bandwidth
    hops: Annotated[int, HOPS] = Array.hops
    lanes: Annotated[int, LANES] = Array.lanes
    instruction_set: Annotated[str, one_of("instruction set", INSTRUCTION_SETS)] = Array.instruction_set
    dram: _Dram = _Dram.model_construct()


class _TileDefaults(Section):
    num_registers: Annotated[int, REGISTERS] = 32
    fu_types: Units = sorted(UNITS)
    extra_fu_types: Units = Field(default_factory=list)


class _LinkDefaults(Section):
    latency: Annotated[int, LATENCY] = 1
    bandwidth: Count = 32


def _read_only_array(written: Any) -> int:
    if whole(-1, MAX_SIDE - 1).read(written) > 0:
        raise Mistake("names another array than (0, 0); only a single array is supported")
    return 0


_OnlyArray = Annotated[int, Read(_read_only_array)]


def _read_end(written: Any) -> Any:
    if not isinstance(written, list | tuple):
        return read_name(written, "end", (UNIT, REGISTER_FILES))
    if len(written) != 2:
        raise expected("unit, registers or a neighbour's [x, y]", written)
    return tuple(map(whole(0, MAX_SIDE - 1).read, written))


class _Crosspoint(Section):
    origin: Annotated[End, Read(_read_end), Field(alias="from")]
    goal: Annotated[End, Read(_read_end), Field(alias="to")]


class TileOverride(Section):
    cgra_x: _OnlyArray = 0
    cgra_y: _OnlyArray = 0
    tile_x: Coordinate
    tile_y: Coordinate
    fu_types: Units | None = None
    extra_fu_types: Units = Field(default_factory=list)
    num_registers: Annotated[int | None, REGISTERS] = None
    ctrl_mem_items: Annotated[int | None, CONFIG_WORDS] = None
    missing_crosspoints: Annotated[tuple[_Crosspoint, ...], Field(fail_fast=True)] = ()
    existence: bool = True


class LinkOverride(Section):
    src_cgra_x: _OnlyArray = 0
    src_cgra_y: _OnlyArray = 0
    dst_cgra_x: _OnlyArray = 0
    dst_cgra_y: _OnlyArray = 0
    src_tile_x: Coordinate
    src_tile_y: Coordinate
    dst_tile_x: Coordinate
    dst_tile_y: Coordinate
    latency: Annotated[int | None, LATENCY] = None
    bandwidth: Count = 32
    existence: bool = True


class ArrayFile(Section):
    architecture: Any = None
    multi_cgra_defaults: _Arrays = _Arrays.model_construct()
    per_cgra_defaults: Grid | None = None
    cgra_defaults: Grid | None = None
    tile_defaults: _TileDefaults = _TileDefaults.model_construct()
    link_defaults: _LinkDefaults = _LinkDefaults.model_construct()
    tile_overrides: Annotated[tuple[TileOverride, ...], Field(fail_fast=True)] = ()
    link_overrides: Annotated[tuple[LinkOverride, ...], Field(fail_fast=True)] = ()
    custom_units: Annotated[tuple[UnitEntry, ...], Field(fail_fast=True, max_length=len(CUSTOM_UNITS))] = ()
    extensions: Any = None
    simulator: Any = None

    @property
    def grid(self) -> Grid:
        if self.per_cgra_defaults and self.cgra_defaults:
            raise Mistake("another name for 'per_cgra_defaults', which is given too", "cgra_defaults")
        if grid := self.per_cgra_defaults or self.cgra_defaults:
            return grid
        raise Mistake("key 'per_cgra_defaults' is missing")
