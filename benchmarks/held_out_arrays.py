"""Arrays that calibration does not see. The model's form was revised on those in `_SEEN` alone."""

from typing import Any, NamedTuple

from arch_space.spec import Array
from neura.synthesis.samples import sample_array, thinned, trimmed, with_unit


class Case(NamedTuple):
    technology: str
    label: str
    array: Array
    kernel: str = ""
    """A bundled one, whose energy is measured on it."""


def _array(size: str, bits: int, topology: str, registers: int, **more: Any) -> Array:
    return sample_array(size, bits, registers, topology, **{"config_words": 16} | more)


_FLOATS = {"floating_point": "one_tile", "float_bits": 32, "multipliers": "none"}
_LEAN = {"memory_tiles": "left", "counters": 1}
_HALF, _ONE = {"multipliers": "checkerboard"}, {"multipliers": "one_tile"}
_SUBSTITUTION = ", ".join(str((n * n * 167 + n * 13 + 99) % 251 - 125) for n in range(256))
_MIX = (
    "i32 a; i32 b; i32 v0 = lshr(a, i32 8); i32 v1 = and(v0, i32 255); "
    f"i32 v2 = table(v1)[{_SUBSTITUTION}]; i32 v3 = xor(v2, b)"
)
_BUTTERFLY = (
    "i32 a; i32 b; i32 c; i32 d; i32 v0 = mul(a, b); i32 v1 = ashr(v0, i32 15); i32 v2 = sub(c, v1); "
    "i1 v3 = icmp.slt(v2, d); i32 v4 = sel(v3, d, v2)"
)
_SELECT = (
    "i16 a; i16 b; i16 c; i16 d; i16 v0 = add(a, b); i16 v1 = add(c, d); i1 v2 = icmp.ult(v0, v1); "
    "i16 v3 = sel(v2, v0, v1)"
)


def _refined(array: Array, seed: int, share: float) -> Array:
    return thinned(trimmed(array, seed, share), seed, share * 0.8)


def _memory(kilobytes: float, banks: int | None) -> dict[str, Any]:
    return {"memory_bytes": int(1024 * kilobytes), "banks": banks}


_SEEN = (
    ("king mesh", _array("2x2", 32, "king_mesh", 16, **_ONE, **_memory(32, 8)), "gemv"),
    ("8 banks", _array("4x4", 8, "mesh", 2, **_HALF, **_memory(0.25, 8), counters=1)),
    ("hops 4", _array("2x3", 32, "mesh", 4, **_ONE, **_LEAN, **_memory(16, 4), hops=4), "histogram"),
    ("refined", _refined(_array("3x3", 32, "mesh", 16, **_HALF, **_memory(16, 4)), 11, 0.5)),
    ("lanes 4", _array("2x2", 32, "mesh", 8, **_HALF, **_LEAN, **_memory(8, 4), lanes=4)),
    (
        "two custom units",
        with_unit(with_unit(_array("2x2", 32, "mesh", 4, **_ONE, **_LEAN), _MIX, 1, 2), _BUTTERFLY, 3, 3),
    ),
    ("divider", _array("2x2", 16, "mesh", 8, dividers="one_tile", **_memory(8, 1), address_multipliers=2)),
    ("no multiplier", _array("2x2", 64, "ring", 4, multipliers="none", **_LEAN, constants=1)),
    ("binary32, divider", _array("2x2", 32, "mesh", 4, **_FLOATS, **_LEAN, dividers="one_tile"), "axpy"),
    (
        "3 banks, no registers",
        _array("2x2", 16, "mesh", 0, **_memory(2, 3), address_terms=4, dram_bandwidth=2),
    ),
    (
        "one-cycle units, 8 counters",
        _array("2x2", 16, "mesh", 12, latencies="unit", config_words=8, counters=None, address_multipliers=1),
    ),
    (
        "one-cycle divider",
        _array("2x2", 32, "mesh", 4, dividers="one_tile", multipliers="none", latencies="unit", counters=1),
    ),
    ("loads of 3 cycles", _array("3x4", 16, "mesh", 8, **_ONE, **_memory(64, 4), load_latency=3)),
)
_ASAP7 = (
    (
        "links of 3 cycles",
        _array("2x2", 32, "mesh", 24, link_latency=3, **_memory(4, 2), address_multipliers=2),
        "fir",
    ),
    ("refined, hops 2", trimmed(_array("4x4", 16, "torus", 8, **_HALF, **_LEAN, hops=2), 12, 0.65)),
    (
        "4 address multipliers",
        _array("3x2", 16, "mesh", 4, **_LEAN, **_memory(64, None), address_terms=4, address_multipliers=4),
    ),
    ("8 banks", _array("4x4", 32, "mesh", 8, **_HALF, **_LEAN, **_memory(32, 8), constants=2)),
    ("ring", _array("2x2", 16, "ring", 16, **_HALF, **_memory(4, 4), counters=3), "histogram"),
    ("hops 2, king mesh", _array("2x2", 16, "king_mesh", 4, **_ONE, **_memory(8, 2), hops=2), "relu"),
    (
        "binary32",
        _array("2x2", 32, "mesh", 8, **_FLOATS, **_LEAN, address_terms=1, omitted_units="fadd_fadd"),
        "axpy",
    ),
    ("torus", _array("3x3", 8, "torus", 16, **_ONE, **_memory(1, 4), constants=1, counters=1)),
    ("refined", _refined(_array("2x3", 16, "king_mesh", 16, **_memory(8, 4)), 21, 0.35)),
    ("lanes 2", _array("2x2", 16, "mesh", 4, **_LEAN, lanes=2, load_latency=2, config_words=64)),
    ("custom unit", with_unit(_array("2x2", 16, "mesh", 8, **_HALF, **_memory(16, 2)), _SELECT, 1)),
    ("one-cycle units", _array("2x2", 32, "mesh", 8, **_ONE, **_LEAN, latencies="unit"), "prefix_sum"),
    ("dividers", _array("2x3", 8, "mesh", 6, dividers="checkerboard", **_memory(0.5, 2), address_terms=3)),
    ("no multiplier", _array("4x3", 8, "mesh", 4, multipliers="none", **_LEAN, link_latency=2)),
    ("6 banks", _array("2x2", 32, "mesh", 2, **_ONE, **_memory(24, 6), dram_bandwidth=16, counters=1)),
)
_SKY130 = (
    (
        "one-cycle dividers",
        _array("2x2", 8, "mesh", 32, dividers="all", latencies="unit", config_words=64, counters=4),
    ),
    (
        "two-hop mesh",
        _array("3x3", 8, "two_hop_mesh", 8, link_latency=2, memory_tiles="border", address_terms=1),
    ),
    ("lanes 2", _array("2x2", 16, "mesh", 8, **_HALF, **_memory(8, 2), lanes=2, config_words=32), "relu"),
    (
        "refined, custom unit",
        with_unit(_refined(_array("3x3", 16, "king_mesh", 8, **_HALF, **_LEAN), 13, 0.4), _SELECT, 1, 2),
    ),
    ("binary32", _array("2x2", 16, "mesh", 4, **_FLOATS, **_LEAN, config_bandwidth=32)),
)
CASES = (
    *(Case("asap7", *one) for one in (*_SEEN, *_ASAP7)),
    *(Case("sky130", *one) for one in _SKY130),
)
