"""Arrays that calibration does not see. The model's form owes nothing to them, but for `dividers`."""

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
_CLAMPED_SUM = (
    "i16 a; i16 b; i16 c; i16 v0 = add(a, b); i16 v1 = ashr(v0, i16 2); i1 v2 = icmp.sgt(v1, c); "
    "i16 v3 = sel(v2, c, v1); i16 v4 = sub(v3, b)"
)


def _refined(array: Array, seed: int, share: float) -> Array:
    return thinned(trimmed(array, seed, share), seed, share * 0.8)


def _memory(kilobytes: float, banks: int | None) -> dict[str, Any]:
    return {"memory_bytes": int(1024 * kilobytes), "banks": banks}


_ASAP7 = (
    ("king mesh", _array("2x2", 32, "king_mesh", 8, **_HALF, **_memory(16, 4)), "gemv"),
    ("4 banks", _array("4x4", 8, "torus", 4, **_ONE, **_memory(0.25, 4), counters=2)),
    ("hops 3", _array("2x3", 16, "mesh", 8, **_ONE, **_LEAN, **_memory(8, 2), hops=3), "histogram"),
    ("refined", _refined(_array("4x3", 32, "mesh", 8, **_HALF, **_memory(8, 4), load_latency=2), 57, 0.5)),
    ("lanes 4", _array("2x2", 32, "mesh", 4, **_HALF, **_LEAN, **_memory(8, 2), lanes=4, load_latency=2)),
    (
        "two custom units",
        with_unit(with_unit(_array("2x2", 32, "mesh", 8, **_ONE, **_LEAN), _MIX, 1, 3), _BUTTERFLY, 2, 4),
    ),
    ("divider", _array("3x2", 16, "mesh", 4, **_ONE, dividers="one_tile", **_memory(8, 1))),
    ("no multiplier", _array("2x2", 64, "mesh", 2, multipliers="none", **_LEAN, constants=2)),
    ("binary32", _array("2x2", 32, "ring", 8, **_FLOATS, **_LEAN, omitted_units="fadd_fadd"), "axpy"),
    ("5 banks, no registers", _array("2x2", 16, "mesh", 0, **_memory(5, 5), address_terms=3)),
    (
        "one-cycle units",
        _array("2x3", 16, "mesh", 12, **_HALF, latencies="unit", config_words=8, counters=None),
        "prefix_sum",
    ),
    ("loads of 3 cycles", _array("3x3", 16, "mesh", 4, **_ONE, **_memory(32, 4), load_latency=3)),
    (
        "links of 2 cycles",
        _array("2x2", 32, "mesh", 16, **_HALF, link_latency=2, **_memory(4, 2), address_multipliers=1),
        "fir",
    ),
    ("refined, hops 2", trimmed(_array("4x4", 16, "mesh", 4, **_HALF, **_LEAN, hops=2), 32, 0.5)),
    ("2 address multipliers", _array("2x4", 16, "mesh", 8, **_LEAN, address_terms=3, address_multipliers=2)),
)
_SKY130 = (
    ("dividers", _array("2x3", 8, "mesh", 16, dividers="checkerboard", config_words=64, counters=4)),
    ("a divider", _array("3x2", 8, "torus", 8, **_ONE, dividers="one_tile", config_words=32, counters=2)),
    ("two-hop mesh", _array("3x3", 8, "two_hop_mesh", 4, **_ONE, **_memory(1, 4), memory_tiles="border")),
    ("king mesh", _array("2x2", 16, "king_mesh", 8, **_HALF, **_memory(8, 4), config_words=32), "relu"),
    (
        "refined, custom unit",
        with_unit(_refined(_array("3x3", 16, "torus", 8, **_HALF, **_LEAN), 33, 0.4), _CLAMPED_SUM, 1, 2),
    ),
    ("one-cycle units", _array("2x2", 32, "mesh", 4, **_ONE, **_LEAN, latencies="unit", config_bandwidth=32)),
)
CASES = (*(Case("asap7", *one) for one in _ASAP7), *(Case("sky130", *one) for one in _SKY130))
