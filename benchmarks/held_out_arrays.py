"""Arrays that calibration does not see, and their netlists. They are small, since synthesis is slow."""

import hashlib
import pickle
from typing import Any, NamedTuple

from arch_space.build import build_array
from arch_space.spec import Array
from neura.rtl.design import array_verilog
from neura.synthesis.library import Library
from neura.synthesis.recipe import Netlist, synthesize_array
from userfiles.folders import cache_folder

_PLAIN = {"dividers": "none", "floating_point": "none", "fmath": "none", "latencies": "realistic"}
_FEW = {"config_words": 16, "counters": 2, "address_terms": 2, "address_multipliers": 0}


class Case(NamedTuple):
    technology: str
    array: Array
    kernel: str = ""
    """A bundled one, whose energy is measured on it."""


def _case(
    technology: str, size: str, bits: int, topology: str, registers: int, kernel: str = "", **more: Any
) -> Case:
    rows, columns = map(int, size.split("x"))
    return Case(
        technology,
        build_array(rows, columns, topology, registers, word_bits=bits, **_PLAIN | _FEW | more),
        kernel,
    )


_FLOATS = {"floating_point": "one_tile", "float_bits": 32, "multipliers": "none"}
CASES = (
    _case("asap7", "2x2", 32, "mesh", 8, "fir", multipliers="checkerboard", memory_bytes=16384, banks=4),
    _case("sky130", "2x2", 16, "king_mesh", 16, memory_tiles="all", memory_bytes=4096, banks=2, constants=2),
    _case("asap7", "3x3", 16, "torus", 4, multipliers="one_column", memory_tiles="left", counters=1),
    _case("asap7", "2x2", 32, "mesh", 8, "axpy", **_FLOATS, memory_tiles="left", config_words=24),
    _case("sky130", "2x2", 32, "ring", 8, "relu", multipliers="one_tile", latencies="unit", counters=1),
    _case("asap7", "4x4", 8, "mesh", 2, multipliers="checkerboard", memory_bytes=256, banks=8, counters=1),
    _case(
        "asap7", "2x2", 16, "mesh", 8, dividers="one_tile", memory_bytes=8192, banks=1, address_multipliers=2
    ),
    _case(
        "asap7", "2x3", 32, "mesh", 8, "histogram", multipliers="none", load_latency=2, memory_tiles="left"
    ),
    _case("sky130", "2x2", 8, "mesh", 32, dividers="all", latencies="unit", config_words=64, counters=4),
    _case("asap7", "2x2", 64, "ring", 4, multipliers="none", memory_tiles="left", counters=1, constants=1),
    _case("asap7", "2x2", 32, "king_mesh", 16, "gemv", multipliers="one_tile", memory_bytes=32768, banks=8),
    _case("sky130", "3x3", 8, "two_hop_mesh", 8, link_latency=2, memory_tiles="border", address_terms=1),
    _case("asap7", "2x2", 16, "mesh", 0, memory_bytes=2048, banks=3, address_terms=4, dram_bandwidth=2),
    _case("sky130", "2x2", 16, "mesh", 4, **_FLOATS, memory_tiles="left", counters=1, config_bandwidth=32),
    _case(
        "asap7", "2x2", 16, "mesh", 12, latencies="unit", config_words=8, counters=None, address_multipliers=1
    ),
    _case("asap7", "3x2", 8, "king_mesh", 8, memory_bytes=1024, address_multipliers=2, dram_bandwidth=4),
    _case(
        "asap7", "2x2", 32, "mesh", 4, dividers="one_tile", multipliers="none", latencies="unit", counters=1
    ),
    _case("asap7", "2x2", 32, "mesh", 4, **_FLOATS, dividers="one_tile", memory_tiles="left", counters=1),
    _case("asap7", "3x4", 16, "mesh", 8, multipliers="one_tile", memory_bytes=65536, banks=4, load_latency=3),
    _case("asap7", "2x2", 32, "mesh", 24, link_latency=3, memory_bytes=4096, banks=2, address_multipliers=2),
)


def netlist_of(array: Array, library: Library) -> Netlist:
    """Kept under the Verilog's content."""
    key = hashlib.sha256(repr((array_verilog(array), library.digest)).encode()).hexdigest()[:24]
    path = cache_folder() / f"netlist-{key}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(synthesize_array(array, library)))
    return pickle.loads(path.read_bytes())
