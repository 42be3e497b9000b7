"""What calibration synthesises: each part at a few sizes, and then a few small arrays."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

from arch_space.build import build_array, slow_units
from arch_space.custom_units import CUSTOM_UNITS, Body, CustomUnit, parse_body
from arch_space.datapath import KINDS, UnitBlock
from arch_space.pruning import crosspoints
from arch_space.spec import Array
from arch_space.units import MEMORY, Timing

_PLAIN: dict[str, Any] = {
    **{"dividers": "none", "floating_point": "none", "fmath": "none", "latencies": "realistic"},
    **{"config_words": 32, "counters": 2, "address_terms": 2, "address_multipliers": 0},
}


def sample_array(size: str, bits: int, registers: int = 8, topology: str = "mesh", **more: Any) -> Array:
    rows, columns = map(int, size.split("x"))
    return build_array(rows, columns, topology, registers, word_bits=bits, **_PLAIN | more)


def with_unit(array: Array, body: str, cycles: int, step: int = 1) -> Array:
    """With one more custom unit, on every so many tiles."""
    name = CUSTOM_UNITS[len(array.custom_units)]
    tiles = (
        tile if number % step else replace(tile, units=tile.units | {name})
        for number, tile in enumerate(array.tiles)
    )
    return replace(
        array,
        tiles=tuple(tiles),
        custom_units=(*array.custom_units, CustomUnit(name, parse_body(body))),
        timings=slow_units({**dict(array.timings), name: Timing(cycles)}),
    )


def trimmed(array: Array, seed: int, share: float) -> Array:
    """As refining leaves an array: each tile has lost about that share of its units, and some registers
    and links."""
    chance = Random(seed).random
    tiles = (
        replace(
            tile,
            units=frozenset(unit for unit in sorted(tile.units) if unit in MEMORY or chance() > share),
            registers=tile.registers // (1 + (chance() < share)),
        )
        for tile in array.tiles
    )
    return replace(array, tiles=tuple(tiles), links=tuple(one for one in array.links if chance() > share / 2))


def thinned(array: Array, seed: int, share: float) -> Array:
    """Each crossbar has lost about that share of its crosspoints."""
    chance = Random(seed).random
    gaps = (frozenset(one for one in crosspoints(tile, array) if chance() < share) for tile in array.tiles)
    tiles = (replace(tile, missing_crosspoints=some) for tile, some in zip(array.tiles, gaps, strict=True))
    return replace(array, tiles=tuple(tiles))


def _block(kind: str, word_bits: int, float_bits: int = 0, units: str = "", loop: int = 0) -> UnitBlock:
    served = frozenset(units.split() or KINDS[kind])
    return UnitBlock(kind, served, word_bits, float_bits, loop or 1, bool(loop))


def blocks() -> Iterator[UnitBlock]:
    yield from (_block("alu", bits) for bits in (8, 16, 32, 64))
    yield from (_block("alu", 32, units=unit) for unit in KINDS["alu"])
    yield from (_block("multiplier", bits, units="mul add") for bits in (8, 16, 32, 64))
    yield from (_block("divider", bits) for bits in (8, 16, 32))
    yield from (_block("divider", bits, loop=cycles) for bits, cycles in ((16, 8), (32, 8), (64, 18)))
    yield from (
        _block("float_divider", 8, bits, loop=n) for bits, n in ((32, 0), (32, 8), (32, 11), (64, 16))
    )
    for bits in (32, 64):
        yield from (_block("float_arithmetic", 8, bits, unit) for unit in ("fadd", "fmul"))
        yield from (_block("float_comparator", 8, bits, units) for units in ("cmp", "cmp fadd"))
        yield from (_block("float_converter", word_bits, bits) for word_bits in (16, 64))
    for kind, units in (("dot_product", "mul add"), ("packed_alu", "add")):
        yield from (_block(kind, bits, units=units)._replace(lanes=bits // 8) for bits in (16, 32))
    yield from (_block("float_converter", 32, bits) for bits in (32, 64))
    yield from (_block("dot_product", bits, units="mul add")._replace(lanes=2) for bits in (32, 64))


def steps() -> Iterator[Body]:
    """Custom units of one step."""
    for bits in (16, 32):
        word, half = f"i{bits}", 2 ** (bits // 2)
        for result, step in (
            *((word, f"{name}(a, b)") for name in ("add", "xor", "lshr", "mul")),
            *((word, f"{name}(a, {word} {half * 2 // 3})") for name in ("add", "mul")),
            *(("i1", f"icmp.{test}(a, b)") for test in ("slt", "eq")),
            ("i1", f"icmp.sgt(a, {word} {half - 3})"),
            (word, "sel(c, a, b)"),
            ("f32", "cast.sitofp(a)"),
        ):
            yield parse_body(f"{word} a; {word} b; i1 c; {result} v0 = {step}")
    yield parse_body("f32 a; i32 v0 = cast.fptosi(a)")
    for entries, bits in ((16, 32), (64, 16), (256, 8)):
        table = Random(entries).choices(range(-(2 ** (bits - 1)), 2 ** (bits - 1)), k=entries)
        yield parse_body(f"i16 a; i{bits} v0 = table(a){table}")


REGISTER_FILES = ((8, 32, False), (8, 16, True), (2, 64, False), (4, 32, True), (1, 16, False))
COUNTERS = ((1, 32), (2, 16), (8, 16), (2, 64), (4, 8), (20, 32))
"""Each is the arguments of its part."""
MEMORY_PORTS = (8, 16, 32, 64)

# Of these arrays, only one part is synthesised: the middle tile's, or the array's own.
ADDRESS_GENERATORS = (
    sample_array("1x1", 32, memory_bytes=256, address_terms=1),
    sample_array("1x1", 32, memory_bytes=256, address_terms=3, address_multipliers=2),
    sample_array("1x1", 32, memory_bytes=32768, address_terms=4),
    sample_array("1x1", 32, memory_bytes=32768, address_terms=2, address_multipliers=1),
    sample_array("1x1", 32, memory_bytes=8192, address_terms=4, address_multipliers=4),
    sample_array("1x1", 32, address_terms=2),
    sample_array("1x1", 32, address_terms=2, address_multipliers=2),
    sample_array("1x1", 16, address_terms=3, address_multipliers=3),
    sample_array("1x1", 8, address_terms=3),
)
CROSSBARS = (
    sample_array("1x1", 32, 8, load_latency=2),
    sample_array("1x2", 32, 0, memory_tiles="all", constants=1),
    sample_array("1x3", 64, 8, latencies="unit"),
    sample_array("3x3", 16, 32, memory_tiles="all"),
    sample_array("3x3", 8, 16, "king_mesh", constants=2),
    sample_array("3x3", 32, 8, floating_point="all", float_bits=32),
    sample_array("2x2", 16, 16, "king_mesh", memory_tiles="all", latencies="unit"),
    sample_array("3x3", 16, 4, hops=2),
    sample_array("3x3", 8, 8, hops=4, memory_tiles="all"),
    thinned(sample_array("3x3", 16, 16), 0, 0.5),
)
STEERING = (
    sample_array("1x1", 8, config_words=8, latencies="unit"),
    sample_array("1x1", 32, config_words=64),
    sample_array("1x1", 32, config_words=16, floating_point="all", float_bits=32, dividers="all"),
    sample_array("1x1", 64, config_words=16, multipliers="none"),
)
ARBITERS = (
    sample_array("1x1", 32, memory_bytes=8192, banks=1),
    sample_array("1x2", 16, memory_bytes=4096, banks=2, dram_bandwidth=2),
    sample_array("1x3", 32, memory_bytes=32768, banks=4),
    sample_array("1x7", 8, memory_bytes=16384, banks=8, dram_bandwidth=2),
    sample_array("1x2", 16, banks=16),
    sample_array("1x4", 64, banks=2),
    sample_array("1x2", 16, memory_bytes=1024, banks=3, dram_bandwidth=2),
    sample_array("1x1", 8, memory_bytes=16384, banks=6, dram_bandwidth=1),
)
SEQUENCERS = (
    sample_array("1x1", 8),
    sample_array("2x2", 64),
    sample_array("4x4", 16),
    sample_array("3x3", 32, config_bandwidth=32),
)
DMA_ENGINES = (
    sample_array("1x1", 8, memory_bytes=256, dram_bandwidth=2),
    sample_array("1x1", 32, memory_bytes=65536),
    sample_array("1x1", 16, memory_bytes=4096, dram_bandwidth=16),
)

_LEAN: dict[str, Any] = {"memory_tiles": "left", "counters": 1}
_SMALL: dict[str, Any] = _LEAN | {"memory_bytes": 4096, "banks": 2, "dram_bandwidth": 4}
_DISTANCE = (
    "i32 a; i32 b; i32 c; i32 v0 = sub(a, b); i1 v1 = icmp.slt(v0, i32 0); i32 v2 = sub(b, a); "
    "i32 v3 = sel(v1, v2, v0); i32 v4 = add(v3, c)"
)
_RESCALE = (
    "i32 a; i32 b; i32 v0 = lshr(a, i32 7); i32 v1 = xor(v0, b); i32 v2 = mul(v1, i32 181); "
    "i32 v3 = add(v2, i32 64); i1 v4 = icmp.sgt(v3, i32 127); i32 v5 = sel(v4, i32 127, v3)"
)
_CUSTOMISED = sample_array("1x2", 32, 4, **_LEAN, multipliers="none", address_terms=1)
_NARROW: dict[str, Any] = {"counters": 1, "dram_bandwidth": 2, "constants": 1, "address_terms": 1}
_FLOATS: dict[str, Any] = {
    "floating_point": "one_tile",
    "float_bits": 32,
    "omitted_units": "fadd_fadd fmul_fadd",
}
_COUNTING: dict[str, Any] = _LEAN | {"counters": 4, "multipliers": "none"}
_STRIDED: dict[str, Any] = {"memory_bytes": 16384, "banks": 4, "address_terms": 3, "address_multipliers": 3}
_GENEROUS: dict[str, Any] = {
    "address_terms": 4,
    "address_multipliers": 4,
    "counters": None,
    "config_words": 20,
}
ARRAYS: tuple[tuple[Array, tuple[str, ...]], ...] = (
    (
        sample_array("2x2", 32, multipliers="checkerboard", memory_bytes=16384, banks=4),
        ("conv3x3", "gemm", "dct8", "spmv", "prefix_sum"),
    ),
    (
        sample_array("1x2", 32, 4, **_LEAN, **_FLOATS, multipliers="none", latencies="unit"),
        ("biquad", "bicg"),
    ),
    (
        sample_array("1x2", 32, 4, **_LEAN, **_FLOATS, multipliers="none", dividers="one_tile"),
        ("biquad", "bicg"),
    ),
    (sample_array("4x4", 8, 4, **_NARROW, multipliers="one_column", memory_bytes=1024, banks=8), ()),
    (trimmed(sample_array("2x3", 32, **_SMALL, multipliers="checkerboard"), 1, 0.55), ()),
    (sample_array("1x2", 32, 4, **_SMALL, lanes=4, multipliers="one_tile"), ()),
    (sample_array("1x2", 32, **_LEAN, memory_bytes=4096, load_latency=2), ()),
    (sample_array("3x3", 8, 4, **_SMALL, hops=2, multipliers="none"), ()),
    (sample_array("2x2", 16, 4, **_COUNTING, load_latency=2, memory_bytes=2048), ("prefix_sum", "search")),
    (sample_array("1x2", 32, **_LEAN, **_STRIDED, multipliers="none"), ("search", "insertion_sort")),
    (with_unit(with_unit(_CUSTOMISED, _DISTANCE, 1), _RESCALE, 2), ()),
    (
        sample_array("2x2", 16, 4, "king_mesh", **_LEAN, dividers="one_tile", multipliers="one_tile"),
        ("sobel",),
    ),
    (sample_array("2x2", 16, **_LEAN, hops=3, multipliers="one_tile"), ("prefix_sum", "spmv")),
    (sample_array("1x1", 16, **_GENEROUS, latencies="unit"), ()),
    (sample_array("1x1", 16, dividers="all", latencies="unit", counters=1), ()),
)
"""Each with the bundled kernels that its netlist runs. The slowest to synthesise come first."""
