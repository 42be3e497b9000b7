"""What calibration synthesises: each part at a few sizes, and then a few small arrays."""

from collections.abc import Iterator
from typing import Any

from arch_space.build import build_array
from arch_space.datapath import KINDS, UnitBlock
from arch_space.spec import Array

_PLAIN: dict[str, Any] = {
    **{"dividers": "none", "floating_point": "none", "fmath": "none", "latencies": "realistic"},
    **{"config_words": 32, "counters": 2, "address_terms": 2, "address_multipliers": 0},
}


def _array(size: str, bits: int, registers: int = 8, topology: str = "mesh", **more: Any) -> Array:
    rows, columns = map(int, size.split("x"))
    return build_array(rows, columns, topology, registers, word_bits=bits, **_PLAIN | more)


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


REGISTER_FILES = ((8, 32, False), (8, 16, True), (2, 64, False), (4, 32, True), (1, 16, False))
COUNTERS = ((1, 32), (2, 16), (8, 16), (2, 64), (4, 8))
"""Each is the arguments of its part."""
MEMORY_PORTS = (8, 16, 32, 64)

# Of these arrays, only one part is synthesised: the middle tile's, or the array's own.
ADDRESS_GENERATORS = (
    _array("1x1", 32, memory_bytes=256, address_terms=1),
    _array("1x1", 32, memory_bytes=256, address_terms=3, address_multipliers=2),
    _array("1x1", 32, memory_bytes=32768, address_terms=4),
    _array("1x1", 32, memory_bytes=32768, address_terms=2, address_multipliers=1),
    _array("1x1", 32, memory_bytes=8192, address_terms=4, address_multipliers=4),
    _array("1x1", 32, address_terms=2),
    _array("1x1", 32, address_terms=2, address_multipliers=2),
)
CROSSBARS = (
    _array("1x1", 32, 8, load_latency=2),
    _array("1x2", 32, 0, memory_tiles="all", constants=1),
    _array("1x3", 64, 8, latencies="unit"),
    _array("3x3", 16, 32, memory_tiles="all"),
    _array("3x3", 8, 16, "king_mesh", constants=2),
    _array("3x3", 32, 8, floating_point="all", float_bits=32),
    _array("2x2", 16, 16, "king_mesh", memory_tiles="all", latencies="unit"),
)
STEERING = (
    _array("1x1", 8, config_words=8, latencies="unit"),
    _array("1x1", 32, config_words=64),
    _array("1x1", 32, config_words=16, floating_point="all", float_bits=32, dividers="all"),
    _array("1x1", 64, config_words=16, multipliers="none"),
)
ARBITERS = (
    _array("1x1", 32, memory_bytes=8192, banks=1),
    _array("1x2", 16, memory_bytes=4096, banks=2, dram_bandwidth=2),
    _array("1x3", 32, memory_bytes=32768, banks=4),
    _array("1x7", 8, memory_bytes=16384, banks=8, dram_bandwidth=2),
    _array("1x2", 16, banks=16),
    _array("1x4", 64, banks=2),
    _array("1x2", 16, memory_bytes=1024, banks=3, dram_bandwidth=2),
    _array("1x1", 8, memory_bytes=16384, banks=6, dram_bandwidth=1),
)
SEQUENCERS = (_array("1x1", 8), _array("2x2", 64), _array("4x4", 16), _array("3x3", 32, config_bandwidth=32))
DMA_ENGINES = (
    _array("1x1", 8, memory_bytes=256, dram_bandwidth=2),
    _array("1x1", 32, memory_bytes=65536),
    _array("1x1", 16, memory_bytes=4096, dram_bandwidth=16),
)

_FLOATS: dict[str, Any] = {"floating_point": "one_tile", "float_bits": 32, "multipliers": "none"}
ARRAYS = (
    (_array("1x1", 16), ()),
    (_array("1x1", 64, 4, multipliers="none", counters=1), ()),
    (_array("1x1", 16, dividers="all", latencies="unit", counters=1), ()),
    (_array("1x1", 32, 2, dividers="all", multipliers="none", banks=1, counters=1), ()),
    (_array("1x1", 16, 16, banks=4, address_multipliers=1, address_terms=3, counters=4), ()),
    (_array("1x1", 32, 4, multipliers="none", address_multipliers=2, counters=1), ()),
    (_array("2x2", 8, 4, "king_mesh", memory_bytes=512, banks=4, counters=1, dram_bandwidth=1), ()),
    (_array("1x2", 16, 16, memory_tiles="all", banks=8), ("prefix_sum", "search", "crc32")),
    (
        _array("1x3", 16, 8, multipliers="one_tile", load_latency=2, memory_tiles="left"),
        ("prefix_sum", "spmv"),
    ),
    (_array("1x2", 32, 8, latencies="unit", memory_tiles="left"), ("prefix_sum", "spmv", "crc32", "search")),
    (_array("1x2", 32, 16, **_FLOATS, memory_tiles="left"), ("biquad", "bicg", "prefix_sum")),
    (
        _array("1x2", 32, multipliers="one_tile", memory_bytes=8192, banks=2, address_multipliers=1),
        ("prefix_sum", "spmv", "insertion_sort", "gemm"),
    ),
)
"""Each with the bundled kernels that its netlist runs."""
