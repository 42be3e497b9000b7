"""One array, as the mapper, the simulator and the cost model see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final, Literal

from arch_space.custom_units import CustomUnit
from arch_space.topology import Position, Wire
from arch_space.units import FLOAT, Timing

FILE_SIZE = 8
"""Registers in a file. A file takes one write and one read a cycle."""
OPERAND_PORTS = 4
"""Routed operands of one operation."""
MAX_ADDRESS_BITS = 30
INSTRUCTION_SETS = ("extended", "upstream")

UNIT: Final = "unit"
REGISTERS: Final = "registers"
End = Position | Literal["unit", "registers"]
"""Of a crosspoint: the tile's own unit or register files, or the link from or to the tile at a position."""


def register_files(registers: int) -> int:
    return -(-registers // FILE_SIZE)


@dataclass(frozen=True)
class Tile:
    x: int
    y: int
    units: frozenset[str]
    registers: int
    config_words: int | None = None
    """Only if fewer than the array's. The tile takes no part in a phase that reaches beyond them."""
    missing_crosspoints: frozenset[tuple[End, End]] = frozenset()
    """Each from where a value comes to where it cannot go."""

    @property
    def position(self) -> Position:
        return self.x, self.y


@dataclass(frozen=True)
class Link:
    """A one-way wire between two positions in `Array.tiles`. It accepts a value in every cycle."""

    source: int
    target: int
    latency: int = 1


@dataclass(frozen=True)
class Array:
    rows: int
    columns: int
    tiles: tuple[Tile, ...]
    """The tiles that exist, row by row."""
    links: tuple[Link, ...]
    """A link's position here is its id, which is upstream's on a mesh and a king mesh."""
    config_words: int = 20
    timings: tuple[tuple[str, Timing], ...] = ()
    """By unit, for those that take more than a cycle. For memory units it is the time of a load."""
    word_bits: int = 64
    float_bits: int = 64
    memory_bytes: int | None = None
    """Scratchpad capacity; None for one that holds any kernel."""
    banks: int | None = None
    """Single-port banks of the scratchpad; None for a port to each memory tile, and no conflicts."""
    constants: int = 3
    """Immediates in one instruction, besides 0, 1 and those in an address."""
    counters: int | None = None
    """`loop_control` operations that a tile holds in one phase; None for one in every slot."""
    address_terms: int = OPERAND_PORTS
    """Routed operands in one address: its indices, and its pointer unless that is an immediate."""
    address_multipliers: int = OPERAND_PORTS
    """The terms that may have any stride. The others' strides are powers of two, of either sign."""
    config_bandwidth: int = 128
    """Bits of configuration that the whole array loads in a cycle."""
    dram_bandwidth: int = 8
    """Bytes a cycle."""
    dram_latency: int = 100
    hops: int = 1
    """Links that a value may cross in one cycle, as on HyCUBE."""
    custom_units: tuple[CustomUnit, ...] = ()
    """Tiles and timings know them by the names in `CUSTOM_UNITS`."""
    lanes: int = 1
    """Of 8 or 16 bits, that adders and multipliers work on at once, as far as a word holds them."""
    instruction_set: str = "extended"
    """`upstream` keeps programs to what upstream Neura's code generator can write."""

    def timing(self, unit: str) -> Timing:
        return dict(self.timings).get(unit, Timing())

    @cached_property
    def wires(self) -> tuple[Wire, ...]:
        """Each link's ends."""
        return tuple((self.tiles[k.source].position, self.tiles[k.target].position) for k in self.links)

    def words_of(self, tile: Tile) -> int:
        return tile.config_words or self.config_words

    @cached_property
    def has_floats(self) -> bool:
        return any(tile.units & FLOAT for tile in self.tiles)

    @property
    def datapath_bits(self) -> int:
        """The width of links, registers and scratchpad words: of integers, or of wider floats."""
        return max(self.float_bits, self.word_bits) if self.has_floats else self.word_bits

    @property
    def address_bits(self) -> int:
        """Of a byte in the scratchpad."""
        return max(4, (self.memory_bytes - 1).bit_length()) if self.memory_bytes else MAX_ADDRESS_BITS

    @property
    def pointer_bits(self) -> int:
        """Of address arithmetic: a pointer is signed, and may point past the end.

        If this is more than `word_bits`, no pointer can be routed, and indices reach the memory port apart.
        """
        return self.address_bits + 2
