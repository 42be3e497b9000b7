"""What the compiler knows of an array."""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from arch_space.custom_units import CUSTOM_UNITS, CustomUnit
from arch_space.spec import MAX_ADDRESS_BITS, OPERAND_PORTS, Array
from arch_space.units import MEMORY, ONE_WAY_MEMORY, Timing
from neura.ir import Type
from neura.ir.capacities import INTEGER_WIDTHS
from neura.ir.opcodes import DIVISIONS, PACKED, runs

FAN_IN = OPERAND_PORTS - 1
"""Routed operands for one operation. A fourth is legal, but too many for a corner with one register file."""
SHIFT_ADD = "shift_add"
"""Among an array's operations: multipliers are on every tile and take one cycle, so a shift may fuse too."""

OPTIONAL = frozenset(
    {"mul_add", "fmul_fadd", "fadd_fadd", "load_indexed", "store_indexed", "loop_control", "sel", "constant"}
    | {"and", "or", "xor", "not", "shl", "lshr", "ashr", "cast", "mul", *DIVISIONS}
)
_BEYOND_UPSTREAM = (
    frozenset({"loop_control", "load_indexed", "store_indexed", "fmul_fadd", "fadd_fadd"}) | PACKED
)
"""Its code generator drops a counter's bounds, and its simulator has none of these."""


@dataclass(frozen=True)
class Target:
    """All that compilation knows of an array, so that many designs share one compiled kernel."""

    operations: frozenset[str]
    """Those that the compiler could do without, and the array has."""
    tiles: int
    """Rounded up to a power of four, and at least 16."""
    memory_tiles: int = 7
    """Those along one side of a square of `tiles`, along two, or all of them: whichever is nearest."""
    config_words: int = 24
    """Rounded up to 24 or 64."""
    timings: tuple[tuple[str, Timing], ...] = ()
    """Of the arithmetic units that take more than a cycle."""
    word_bits: int = 64
    routes_pointers: bool = True
    address_bits: int = MAX_ADDRESS_BITS
    """No fewer than the array's: as many as a pointer in one word, or an index in whole words, can have."""
    constants: int = 3
    address_terms: int = OPERAND_PORTS
    address_multipliers: int = OPERAND_PORTS
    custom_units: tuple[CustomUnit, ...] = ()
    custom_tiles: tuple[int, ...] = ()
    """How many of `tiles` have each of those units, rounded up to a power of two."""
    lanes: int = 1
    is_upstream: bool = False
    """Whether it has the instruction set `upstream`, and so one phase, flattened as upstream does."""

    def is_native(self, type: Type) -> bool:
        """Whether units work at that width. Only integers are ever split."""
        return type.kind != "int" or (type.bits <= self.word_bits and type.bits in INTEGER_WIDTHS)

    @property
    def custom_holders(self) -> dict[str, int]:
        return dict(zip(CUSTOM_UNITS, self.custom_tiles, strict=False))

    def timing(self, unit: str) -> Timing:
        return dict(self.timings).get(unit, Timing())

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(array: Array) -> "Target":
        kinds = {tile.units for tile in array.tiles}
        operations = frozenset(name for name in OPTIONAL if any(runs(units, name) for units in kinds))
        if all("mul" in units for units in kinds) and array.timing("mul").cycles == 1:
            operations |= {SHIFT_ADD}
        if array.lanes > 1:
            operations |= {name for name in PACKED if any(runs(units, name) for units in kinds)}
        if is_upstream := array.instruction_set == "upstream":
            operations -= _BEYOND_UPSTREAM
        word, routes_pointers = array.word_bits, array.pointer_bits <= array.word_bits
        address_bits = word - 2 if routes_pointers else -(-array.address_bits // word) * word
        side = 4 if len(array.tiles) <= 16 else 8 if len(array.tiles) <= 64 else 16
        loading = sum(runs(tile.units, "load") for tile in array.tiles) * side**2 / len(array.tiles)
        custom = CUSTOM_UNITS[: len(array.custom_units) * (not is_upstream)]
        shares = (sum(name in tile.units for tile in array.tiles) / len(array.tiles) for name in custom)
        return Target(
            operations,
            side**2,
            min((side, 2 * side - 1, side**2), key=lambda count: abs(count - loading)),
            24 if array.config_words <= 24 else 64,
            tuple((unit, timing) for unit, timing in array.timings if unit not in MEMORY | ONE_WAY_MEMORY),
            word_bits=word,
            routes_pointers=routes_pointers,
            address_bits=max(array.address_bits, min(address_bits, MAX_ADDRESS_BITS)),
            custom_units=() if is_upstream else array.custom_units,
            custom_tiles=tuple(1 << (ceil(share * side**2) - 1).bit_length() for share in shares),
            constants=array.constants,
            address_terms=array.address_terms,
            address_multipliers=array.address_multipliers,
            lanes=1 if is_upstream else array.lanes,
            is_upstream=is_upstream,
        )
