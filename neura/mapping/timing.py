"""How long operations take, and how far apart ordered memory accesses must be.

An operation that starts at `t` has its last cycle at `t + latency - 1`, and its routes start in that
cycle. A load reads memory in its first cycle, and sees the stores of earlier cycles.
"""

from arch_space.spec import Array
from arch_space.units import Timing
from neura.ir.opcodes import STORES, UNITS

Timings = tuple[tuple[str, Timing], ...]


def latency(name: str, array: Array) -> int:
    """Cycles from an operation's start to the first cycle in which another can use its result."""
    return latency_under(name, array.timings)


def latency_under(name: str, timings: Timings) -> int:
    return max((timing.cycles for timing in _slow_units(name, timings)), default=1)


def busy_cycles(name: str, array: Array) -> int:
    """Cycles from an operation's start until its tile can start another."""
    units = _slow_units(name, array.timings)
    return max((timing.cycles for timing in units if not timing.pipelined), default=1)


def order_delay(first: str) -> int:
    """The least number of cycles from the start of a memory access to one that is ordered after it."""
    return 1 if first in STORES or first == "memset" else 0


def _slow_units(name: str, timings: Timings) -> list[Timing]:
    return [] if name in STORES else [timing for unit, timing in timings if unit in UNITS[name]]
