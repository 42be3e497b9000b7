"""How long operations take, and how far apart ordered memory accesses must be.

An operation that starts at `t` has its last cycle at `t + latency - 1`, and its routes start in that
cycle. A load reads memory in its first cycle, and sees the stores of earlier cycles.
"""

from arch_space.spec import Array, Timing
from neura.ir.opcodes import STORES, UNITS


def latency(name: str, array: Array) -> int:
    """Cycles from an operation's start to the first cycle in which another can use its result."""
    return max((timing.cycles for timing in _timings(name, array)), default=1)


def busy_cycles(name: str, array: Array) -> int:
    """Cycles from an operation's start until its tile can start another."""
    return max((timing.cycles for timing in _timings(name, array) if not timing.pipelined), default=1)


def order_delay(first: str) -> int:
    """The least number of cycles from the start of a memory access to one that is ordered after it."""
    return 1 if first in STORES or first == "memset" else 0


def _timings(name: str, array: Array) -> list[Timing]:
    return [] if name in STORES else [array.timing(unit) for unit in UNITS[name]]
