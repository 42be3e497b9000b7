"""What the compiler knows of an array."""

from dataclasses import dataclass
from functools import lru_cache

from arch_space.spec import Array
from neura.ir.opcodes import runs

SHIFT_ADD = "shift_add"
"""Among an array's operations: multipliers are on every tile and take one cycle, so a shift may fuse too."""

_OPTIONAL = frozenset(
    {"mul_add", "fmul_fadd", "fadd_fadd", "load_indexed", "store_indexed", "loop_control", "sel", "constant"}
    | {"and", "or", "not"}
)


@dataclass(frozen=True)
class Target:
    """All that compilation knows of an array, so that many designs share one compiled kernel."""

    operations: frozenset[str]
    """Those that the compiler could do without, and the array has."""
    tiles: int
    """Rounded up to a power of four, and at least 16."""

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(array: Array) -> "Target":
        kinds = {tile.units for tile in array.tiles}
        operations = frozenset(name for name in _OPTIONAL if any(runs(units, name) for units in kinds))
        if all("mul" in units for units in kinds) and array.timing("mul").cycles == 1:
            operations |= {SHIFT_ADD}
        return Target(operations, 16 if len(array.tiles) <= 16 else 64 if len(array.tiles) <= 64 else 256)
