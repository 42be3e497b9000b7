"""Upstream's latency file, which gives cycles by operation, as the timings of an array's units."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from arch_space.build import slow_units
from arch_space.spec import Array
from arch_space.units import LATENCY_LIMIT, Timing
from neura.ir.opcodes import OPERATIONS, STORES, UNITS
from neura.mapping.timing import latency
from userfiles.documents import expected, load_document, read_name, read_whole, within


def with_latencies(array: Array, path: Path) -> Array:
    """A unit takes as long as the slowest of its operations that the file names."""
    asked = load_document(path, _cycles_by_operation)
    timings: dict[str, Timing] = {}
    # Those on two units come last, and slow the second only if neither is slow enough.
    for name in sorted(asked.keys() & UNITS.keys() - STORES, key=lambda name: len(UNITS[name])):
        if max((timings[unit].cycles for unit in UNITS[name] if unit in timings), default=0) < asked[name]:
            unit = UNITS[name][-1]
            timings[unit] = replace(array.timing(unit), cycles=asked[name])
    array = replace(array, timings=slow_units(dict(array.timings) | timings))
    for name, cycles in asked.items():
        if (taken := latency(name, array) if name in UNITS else 1) != cycles:
            print(
                f"note: {path}: the latency of {name} is {taken} on this array, not {cycles}", file=sys.stderr
            )
    return array


def _cycles_by_operation(content: Any) -> dict[str, int]:
    if not isinstance(content, dict):
        raise expected("operations with their cycles", content)
    cycles = {}
    for key, value in content.items():
        with within(key):
            cycles[read_name(key, "operation", OPERATIONS)] = read_whole(value, 1, LATENCY_LIMIT)
    return cycles
