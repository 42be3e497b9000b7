"""The bits of a tile's configuration word, derived from the array.

The encoder, the decoder, the RTL and the cost model all read this. docs/hardware.md describes the fields.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from arch_space.spec import FILE_SIZE, OPERAND_PORTS, REGISTERS, UNIT, Array, End, Tile
from arch_space.units import LOAD_UNIT, MEMORY, ONE_WAY_MEMORY, STORE_UNIT, Timing

SIZES = (1, 8, 16, 32, 64)
"""The widths that an operation can have. An instruction holds a position here."""
OPCODE_BITS, MODE_BITS, SIZE_BITS = 6, 5, 3
UNSIZED_BYTES = 4 << 20
"""The scratchpad that is built for an array that states no capacity."""
STORED_OPERAND = OPERAND_PORTS - 1
"""A store's value. The terms of an address are the first operands."""


class Field(NamedTuple):
    offset: int
    bits: int

    def read(self, word: int) -> int:
        return word >> self.offset & (1 << self.bits) - 1


class Source(NamedTuple):
    """An input of one of a tile's multiplexers."""

    kind: str
    """`none`, `zero`, `one`, `link`, `bypass`, `file`, `constant`, or one of `RESULT_KINDS`."""
    number: int = 0
    """Which of the tile's incoming links, register files or constants; for a result, its latency."""


RESULT_KINDS = ("result", "flag", "last")
"""Only a counter has all three."""
NONE, ZERO, ONE = Source("none"), Source("zero"), Source("one")
Port = int | str
"""An end of a crosspoint: one of the tile's incoming or outgoing links, `UNIT` or `REGISTERS`."""
Gaps = frozenset[tuple[Port, Port]]


def select_bits(choices: int) -> int:
    return max(choices - 1, 0).bit_length()


def pack(widths: Iterable[tuple[str, int]], offset: int = 0) -> dict[str, Field]:
    """Fields side by side, from the low bit up."""
    fields = {}
    for name, bits in widths:
        fields[name] = Field(offset, bits)
        offset += bits
    return fields


@dataclass(frozen=True)
class TileFormat:
    """All that a tile's hardware and its configuration word depend on. Tiles that are alike share one."""

    units: frozenset[str]
    links_in: int
    links_out: int
    registers: int
    timings: tuple[tuple[str, Timing], ...]
    datapath_bits: int
    word_bits: int
    address_bits: int
    pointer_bits: int
    config_words: int
    stage_bits: int
    constants: int
    counters: int
    address_terms: int
    """0 on a tile that forms no addresses."""
    address_multipliers: int
    hops: int = 1
    missing_crosspoints: Gaps = frozenset()

    @property
    def loads(self) -> bool:
        return bool(self.units & {*MEMORY, LOAD_UNIT})

    @property
    def stores(self) -> bool:
        return bool(self.units & {*MEMORY, STORE_UNIT})

    @property
    def has_memory_port(self) -> bool:
        return self.loads or self.stores

    @property
    def load_units(self) -> list[str]:
        return sorted(MEMORY if LOAD_UNIT in self.units else MEMORY & self.units)

    @property
    def has_late_loads(self) -> bool:
        """A load of one cycle gets its data only after the clock edge, and bypasses the registers."""
        return any(self.cycles(unit) == 1 for unit in self.load_units)

    @property
    def has_unsigned_terms(self) -> bool:
        """An address that is wider than a word may need an index in two, of which the low is unsigned."""
        return self.pointer_bits > self.word_bits

    @cached_property
    def files(self) -> tuple[int, ...]:
        """The registers in each."""
        return tuple(min(FILE_SIZE, self.registers - first) for first in range(0, self.registers, FILE_SIZE))

    def cycles(self, *units: str) -> int:
        """The latency of an operation that needs these units."""
        return max((timing.cycles for unit, timing in self.timings if unit in units), default=1)

    @cached_property
    def latencies(self) -> tuple[int, ...]:
        """Operations of different latencies can end in one cycle, so each latency has its own result."""
        return tuple(sorted({1, *(timing.cycles for _, timing in self.timings)}))

    @cached_property
    def _routed(self) -> tuple[Source, ...]:
        links = (Source("link", number) for number in range(self.links_in))
        return NONE, *links, *(Source("file", number) for number in range(len(self.files)))

    @cached_property
    def operand_sources(self) -> tuple[Source, ...]:
        return *self._routed, ZERO, ONE, *(Source("constant", number) for number in range(self.constants))

    @cached_property
    def crossbar_sources(self) -> tuple[Source, ...]:
        """What can drive an outgoing link, or be written to a register file.

        A bypass, for links alone, is what is put on an incoming link in this same cycle.
        """
        flags = [Source(kind, self.cycles("loop_control")) for kind in RESULT_KINDS[1:] if self.counters]
        bypasses = [Source("bypass", number) for number in range(self.links_in) if self.hops > 1]
        return *self._routed, *(Source("result", cycles) for cycles in self.latencies), *flags, *bypasses

    @cached_property
    def sources(self) -> Mapping[str, tuple[Source, ...]]:
        """By the field that steers each multiplexer, the inputs that its crosspoints give it."""
        operands = [f"operand{number}" for number in range(OPERAND_PORTS)] + ["advance"] * bool(self.counters)
        goals: dict[str, Port] = dict.fromkeys(operands, UNIT)
        goals |= {f"link{number}": number for number in range(self.links_out)}
        goals |= {f"file{number}": REGISTERS for number in range(len(self.files))}
        return {field: self._sources_of(goal) for field, goal in goals.items()}

    def _sources_of(self, goal: Port) -> tuple[Source, ...]:
        every, gaps = (
            self.operand_sources if goal == UNIT else self.crossbar_sources,
            self.missing_crosspoints,
        )
        return tuple(source for source in every if (_origin(source), goal) not in gaps) if gaps else every

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        """A word of zeros does nothing. An address shares its bits with all constants but the first."""
        widths = [*self.operation_widths()]
        sizes = {f"file{number}": size for number, size in enumerate(self.files)}
        for field, sources in self.sources.items():
            widths.append((field, select_bits(len(sources))))
            if field in sizes:
                widths += [(f"{field}_{port}", select_bits(sizes[field])) for port in ("write", "read")]
        fields = pack([*widths, ("constant0", self.datapath_bits)])
        shared = sum(fields["constant0"])
        constants = [(f"constant{number}", self.datapath_bits) for number in range(1, self.constants)]
        return fields | pack(constants, shared) | pack(self.address_widths(), shared)

    def operation_widths(self) -> Iterable[tuple[str, int]]:
        yield from (("issue", 1), ("opcode", OPCODE_BITS), ("mode", MODE_BITS), ("size", SIZE_BITS))
        yield from (("source_size", SIZE_BITS), ("stage", self.stage_bits))
        if self.counters:
            yield "counter", select_bits(self.counters)

    def address_widths(self) -> Iterable[tuple[str, int]]:
        if self.address_terms:
            yield "offset", self.pointer_bits
        for term in range(self.address_terms):
            if term < self.address_multipliers:
                yield f"stride{term}", self.pointer_bits
            else:  # the largest shift leaves nothing, for a stride of zero
                yield from ((f"shift{term}", self.pointer_bits.bit_length()), (f"negate{term}", 1))
            if self.has_unsigned_terms:
                yield f"unsigned{term}", 1

    @cached_property
    def bits(self) -> int:
        return max(map(sum, self.fields.values()))


def _origin(source: Source) -> Port | None:
    """None for an immediate, which passes no crosspoint."""
    if source.kind in ("link", "bypass"):
        return source.number
    return REGISTERS if source.kind == "file" else UNIT if source.kind in RESULT_KINDS else None


_shared_format = lru_cache(maxsize=4096)(TileFormat)


@dataclass(frozen=True)
class ArrayFormat:
    """A configuration row is one word for each tile, the first tile's in the low bits."""

    array: Array
    tiles: tuple[TileFormat, ...]
    links_in: tuple[tuple[int, ...], ...]
    links_out: tuple[tuple[int, ...], ...]
    """For each tile, the ids of its links, in the order of its ports."""

    @staticmethod
    @lru_cache(maxsize=64)
    def of(array: Array) -> "ArrayFormat":
        links_in: list[list[int]] = [[] for _ in array.tiles]
        links_out: list[list[int]] = [[] for _ in array.tiles]
        for number, link in enumerate(array.links):
            links_out[link.source].append(number)
            links_in[link.target].append(number)
        widths = array.datapath_bits, array.word_bits, array.address_bits, array.pointer_bits
        common = *widths, array.config_words, _stage_bits(array), array.constants
        kinds = [
            (tile.units, len(ins), len(outs), tile.registers, _missing_crosspoints(tile, ins, outs, array))
            for tile, ins, outs in zip(array.tiles, links_in, links_out, strict=True)
        ]

        def format_of(units: frozenset[str], ins: int, outs: int, registers: int, gaps: Gaps) -> TileFormat:
            timings, capacities = _timings_of(units, array.timings), _capacities(units, array)
            return _shared_format(
                units, ins, outs, registers, timings, *common, *capacities, array.hops, gaps
            )

        formats = {kind: format_of(*kind) for kind in set(kinds)}
        tiles = tuple(map(formats.__getitem__, kinds))
        return ArrayFormat(array, tiles, tuple(map(tuple, links_in)), tuple(map(tuple, links_out)))

    @cached_property
    def words(self) -> tuple[Field, ...]:
        """Where each tile's word lies in a row."""
        return tuple(pack((str(number), tile.bits) for number, tile in enumerate(self.tiles)).values())

    @property
    def row_bits(self) -> int:
        return sum(tile.bits for tile in self.tiles)

    @property
    def beats(self) -> int:
        """Cycles to load one row."""
        return -(-self.row_bits // self.array.config_bandwidth)

    @property
    def stage_bits(self) -> int:
        return self.tiles[0].stage_bits

    @property
    def memory_ports(self) -> int:
        return sum(tile.has_memory_port for tile in self.tiles)

    @property
    def math_ports(self) -> int:
        return sum("fmath" in tile.units for tile in self.tiles)

    @property
    def word_bytes(self) -> int:
        """Of the scratchpad."""
        return self.tiles[0].datapath_bits // 8

    @property
    def scratchpad_words(self) -> int:
        """As built."""
        return -(-(self.array.memory_bytes or UNSIZED_BYTES) // self.word_bytes)

    @property
    def dma_lanes(self) -> int:
        """Words that the DMA engine moves at once. A scratchpad that holds any kernel has no engine."""
        lanes = -(-self.array.dram_bandwidth // self.word_bytes)
        return min(lanes, self.array.banks or lanes) if self.array.memory_bytes else 0


def _missing_crosspoints(tile: Tile, entering: list[int], leaving: list[int], array: Array) -> Gaps:
    if not tile.missing_crosspoints:
        return frozenset()
    own: dict[End, Port] = {UNIT: UNIT, REGISTERS: REGISTERS}
    origins = own | {array.wires[link][0]: port for port, link in enumerate(entering)}
    goals = own | {array.wires[link][1]: port for port, link in enumerate(leaving)}
    return frozenset((origins[origin], goals[goal]) for origin, goal in tile.missing_crosspoints)


def _stage_bits(array: Array) -> int:
    """Enough for a wave that passes through every tile several times over, at the longest latency."""
    slowest = max((timing.cycles for _, timing in array.timings), default=1)
    longest = max((link.latency for link in array.links), default=1)
    return max(6, (2 * len(array.tiles) * (slowest + longest)).bit_length())


@lru_cache(maxsize=1024)
def _timings_of(
    units: frozenset[str], timings: tuple[tuple[str, Timing], ...]
) -> tuple[tuple[str, Timing], ...]:
    present = units | MEMORY if LOAD_UNIT in units else units
    return tuple((unit, timing) for unit, timing in timings if unit in present)


def _capacities(units: frozenset[str], array: Array) -> tuple[int, int, int]:
    """Counters, address terms and address multipliers. `gep` needs pointers that fit a word."""
    counters = min(array.counters or array.config_words, array.config_words) * ("loop_control" in units)
    has_gep = "add" in units and array.pointer_bits <= array.word_bits
    if has_gep or not units.isdisjoint(MEMORY | ONE_WAY_MEMORY):
        return counters, array.address_terms, array.address_multipliers
    return counters, 0, 0
