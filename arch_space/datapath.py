"""How a tile's units are built from blocks of arithmetic. The RTL and the cost model both read this."""

from functools import lru_cache
from typing import NamedTuple

from arch_space.spec import Array
from arch_space.units import Timing

KINDS = {
    "alu": ("add", "logic", "shift", "cmp", "sel", "type_conv"),
    "multiplier": ("mul",),
    "divider": ("div",),
    "float_arithmetic": ("fadd", "fmul", "fadd_fadd", "fmul_fadd"),
    "float_divider": ("fdiv",),
    "float_comparator": ("cmp", "fadd"),
    "float_converter": ("type_conv",),
    "dot_product": ("mul",),
    "packed_alu": ("add",),
}
"""For each kind of block, the units that have work for it."""
_PACKED = ("dot_product", "packed_alu")
_DIVIDERS = ("divider", "float_divider")
_FEWEST_ITERATIVE_CYCLES = 4


class UnitBlock(NamedTuple):
    """A tile starts one operation a cycle, so units of one kind and one latency share their logic."""

    kind: str
    units: frozenset[str]
    word_bits: int
    float_bits: int
    """Zero in an array with no floating point."""
    cycles: int = 1
    iterative: bool = False
    """It has one cycle to prepare and one to finish, and reuses one set of steps in the others."""
    lanes: int = 1

    def lanes_of(self, bits: int) -> int:
        return min(self.lanes, self.word_bits // bits)


def blocks_of(units: frozenset[str], array: Array) -> tuple[UnitBlock, ...]:
    """Floats are compared and converted only in an array that has some floating-point unit."""
    return _blocks(units, array.timings, array.word_bits, array.float_bits * array.has_floats, array.lanes)


@lru_cache(maxsize=1024)
def _blocks(
    units: frozenset[str], slow: tuple[tuple[str, Timing], ...], word_bits: int, float_bits: int, lanes: int
) -> tuple[UnitBlock, ...]:
    shared: dict[tuple[str, int, bool], set[str]] = {}
    has_lanes = lanes > 1 and word_bits > 8
    timings, at_once = dict(slow), Timing()
    for kind, served in KINDS.items():
        if (float_bits or not kind.startswith("float")) and (has_lanes or kind not in _PACKED):
            for unit in (unit for unit in served if unit in units):
                timing = timings.get(unit, at_once)
                shared.setdefault((kind, timing.cycles, _is_iterative(kind, timing)), set()).add(unit)
    if {"mul", "add"} <= units:  # `mul_add` takes as long as the slower of the two
        cycles = max(timings.get(unit, at_once).cycles for unit in ("mul", "add"))
        for kind in ("multiplier", "dot_product") if has_lanes else ("multiplier",):
            shared.setdefault((kind, cycles, False), set()).add("add")
    return tuple(
        UnitBlock(
            kind,
            frozenset(members),
            word_bits,
            float_bits,
            cycles,
            iterative,
            lanes if kind in _PACKED else 1,
        )
        for (kind, cycles, iterative), members in shared.items()
    )


def _is_iterative(kind: str, timing: Timing) -> bool:
    return kind in _DIVIDERS and not timing.pipelined and timing.cycles >= _FEWEST_ITERATIVE_CYCLES
