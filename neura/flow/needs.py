"""What kernels need of an array, and the defaults that follow. Light to import: `sizing` finds the needs."""

from dataclasses import dataclass, fields, replace
from math import ceil
from typing import Any

from arch_space.build import MEMORY_TILES, PLACEMENTS, Pattern
from arch_space.schema import MAX_BANKS, MAX_CONFIG_WORDS
from arch_space.topology import grid
from arch_space.units import FLOAT, FLOAT_ARITHMETIC
from neura.options import CompileOptions

_FILL = 0.7
"""The share of an array's slots that a mapper fills with ease."""
_LEAST_WORDS, _LONG_KERNEL_WORDS = 16, 48
"""Room to unroll. The second costs about a tenth more area."""
_MOST_RESIDENT_WORDS = 64
"""Past this, phases are loaded as they come."""
_BASELINE_GROWTH = 4
"""Plain flattening makes up to this many times the optimiser's operations and recurrences."""
_DIVIDERS = frozenset({"div", "fdiv"})
_CONSTANTS = 2
"""A third costs a word's bits in every instruction, and spares few."""


@dataclass(frozen=True)
class Needs:
    """The figures are of graphs that are not unrolled, under realistic latencies."""

    word_bits: int
    float_bits: int
    units: str
    """The names of those that the kernels use, with spaces between."""
    memory_bytes: int
    recurrence: int
    """This and those below are the most of any phase."""
    slots: int
    accesses: int
    counters: int
    address_terms: int
    divider_share: float
    """Of a phase's slots."""
    fmath_share: float
    all_slots: int
    """This and the next are summed over the phases of one kernel."""
    all_recurrences: int
    is_long: bool
    """A kernel runs for long enough to gain from large blocks of iterations."""

    def __or__(self, other: "Needs") -> "Needs":
        most = {
            field.name: max(getattr(self, field.name), getattr(other, field.name)) for field in fields(self)
        }
        return replace(Needs(**most), units=" ".join(sorted({*self.units.split(), *other.units.split()})))


def fitted(
    needs: Needs,
    rows: int = 4,
    columns: int = 4,
    memory_tiles: str = "left_top",
    options: CompileOptions = CompileOptions(),  # noqa: B008 - frozen
    word_bits: int | None = None,
    lanes: int = 1,
) -> dict[str, Any]:
    """Keywords for `build_array`. `word_bits` is the user's choice, if they made one."""
    used, word_bits = set(needs.units.split()), word_bits or max(needs.word_bits, 8 * lanes)
    ports, tiles = _count(MEMORY_TILES[memory_tiles], rows, columns), rows * columns
    # Products grow with the square of the words that an integer takes.
    splitting = max(1, needs.word_bits // word_bits) ** 2
    if splitting > 1 and used & FLOAT:  # conversions on several words add and multiply floats
        used |= {"fadd", "fmul"}
    spare = FLOAT_ARITHMETIC - used if used & FLOAT else frozenset()
    spare |= _DIVIDERS - used if used & _DIVIDERS else frozenset()
    return {
        "word_bits": word_bits,
        "float_bits": needs.float_bits,
        "multipliers": "all" if "mul" in used else "none",
        "dividers": _placement(needs.divider_share, rows, columns),
        "floating_point": "all" if used & FLOAT else "none",
        "fmath": _placement(needs.fmath_share, rows, columns),
        "omitted_units": " ".join(sorted(spare)),
        "memory_bytes": _rounded_up(needs.memory_bytes, 4),
        "banks": min(MAX_BANKS, _rounded_up(ports)),
        "config_words": _config_words(needs, tiles, ports, options, splitting),
        "constants": _CONSTANTS,
        "counters": max(1, ceil(2 * needs.counters / tiles)),
        "address_terms": max(2, needs.address_terms),
        "address_multipliers": 0,  # one would lengthen every cycle, to spare a few operations
    }


def _config_words(needs: Needs, tiles: int, ports: int, options: CompileOptions, splitting: int) -> int:
    together = max(needs.all_recurrences, needs.all_slots / (_FILL * tiles))
    longest = max(1.5 * needs.recurrence, needs.slots / (_FILL * tiles), needs.accesses / (_FILL * ports))
    if options.opt == "baseline":
        longest = max(longest, _BASELINE_GROWTH * together, 2 * _LEAST_WORDS)
    elif options.unroll != "auto":
        longest *= options.unroll
    least = _LONG_KERNEL_WORDS if needs.is_long else _LEAST_WORDS
    words = max(least, splitting * longest, min(together, _MOST_RESIDENT_WORDS))
    return min(MAX_CONFIG_WORDS, _rounded_up(words, 2))


def _count(pattern: Pattern, rows: int, columns: int) -> int:
    return sum(pattern(x, y, rows, columns) for x, y in grid(rows, columns))


def _placement(share: float, rows: int, columns: int) -> str:
    """The sparsest that gives a unit its share of the tiles."""
    counts = {name: _count(pattern, rows, columns) for name, pattern in PLACEMENTS.items()}
    return min(
        (name for name, count in counts.items() if count >= share * rows * columns), key=counts.__getitem__
    )


def _rounded_up(size: float, steps: int = 1) -> int:
    """To one of so many `steps` in each octave, so that a small edit to a kernel keeps its designs."""
    step = max(1, (1 << max(0, ceil(size) - 1).bit_length()) // (2 * steps))
    return ceil(size / step) * step
