"""Upstream's pattern merging, with custom units: an expression that recurs becomes one operation."""

from collections import Counter
from collections.abc import Sequence

from arch_space.custom_entries import UnitEntry, fits, with_custom_units
from arch_space.custom_units import CUSTOM_UNITS
from arch_space.spec import Array
from neura.flow.mining import cones_in, with_units_used
from neura.ir import Function
from neura.passes.legalise.custom import use_custom_units


def merge_patterns(functions: Sequence[Function], array: Array, min_support: int, rounds: int) -> Array:
    """Changes the functions in place. The array that it returns has each new unit on every tile."""
    for _ in range(min(rounds, len(CUSTOM_UNITS) - len(array.custom_units))):
        if (extended := _with_best_pattern(functions, array, max(min_support, 1))) is None:
            break
        array = extended
        for function in functions:
            use_custom_units(function, array.custom_units)
    return array


def _with_best_pattern(functions: Sequence[Function], array: Array, min_support: int) -> Array | None:
    """The best saves most operations. Occurrences may overlap, so its support is counted by merging."""
    number = len(array.custom_units)
    counts = Counter(body for function in functions for body, _ in cones_in(function, set()))
    for body in sorted(counts, key=lambda body: -counts[body] * (len(body.steps) - 1)):
        if counts[body] >= min_support and all(fits(term.type, array) for term in body.terms):
            name = next(
                name
                for name in (f"pattern{n}" for n in range(number + 1))
                if all(unit.name != name for unit in array.custom_units)
            )
            extended = with_custom_units(array, [UnitEntry(name=name, body=str(body))])
            merged = (op for function in functions for op in with_units_used(function, extended).ops())
            if sum(op.name == CUSTOM_UNITS[number] for op in merged) >= min_support:
                return extended
    return None
