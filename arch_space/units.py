"""The functional units that a tile can have, under upstream's names, and how long they take."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    """How long a unit takes. One that is not pipelined keeps its tile busy for all those cycles."""

    cycles: int = 1
    pipelined: bool = True


BASIC = frozenset(
    {"add", "logic", "cmp", "sel", "type_conv", "shift"}
    | {"grant", "loop_control", "phi", "constant", "return", "alloca"}
)
MEMORY = frozenset({"mem", "mem_indexed"})
LOAD_UNIT, STORE_UNIT = "load", "store"
"""Each is one direction of both the `MEMORY` units."""
FLOAT_ARITHMETIC = frozenset({"fadd", "fmul", "vfmul", "fadd_fadd", "fmul_fadd"})
FLOAT = FLOAT_ARITHMETIC | {"fdiv", "fmath"}
UNITS = BASIC | MEMORY | FLOAT | {"mul", "div", "counter", "extract_predicate"}
ONE_WAY_MEMORY = frozenset({LOAD_UNIT, STORE_UNIT})

LATENCY_LIMIT = 64
LATENCIES: dict[str, dict[str, Timing]] = {
    "unit": {},
    "realistic": {
        "mul": Timing(2),
        "div": Timing(8, pipelined=False),
        "fadd": Timing(2),
        "fmul": Timing(3),
        "vfmul": Timing(3),
        "fadd_fadd": Timing(4),
        "fmul_fadd": Timing(5),
        "fdiv": Timing(8, pipelined=False),
        "fmath": Timing(8),
    },
}
