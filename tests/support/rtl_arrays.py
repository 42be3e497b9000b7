"""Arrays that between them have every topology, width and kind of memory, for running on the RTL."""

from dataclasses import replace

from arch_space.build import build_array
from arch_space.files import parse_array
from arch_space.units import Timing
from neura.flow.on_rtl import rtl_check

_HOLES = [{"tile_x": 1, "tile_y": 1, "existence": False}, {"tile_x": 3, "tile_y": 2, "existence": False}]
_GRID = {"rows": 3, "columns": 4, "base_topology": "king_mesh", "ctrl_mem_items": 48}
ARRAYS = {
    "mesh, 64 bits, no banks": build_array(4, 4, config_words=64),
    "torus, 32 bits, realistic, 8 banks": build_array(
        4,
        4,
        "torus",
        16,
        word_bits=32,
        latencies="realistic",
        banks=8,
        config_words=64,
        counters=2,
        constants=2,
    ),
    "king mesh with holes, 64 bits, 16 banks": replace(
        parse_array({"per_cgra_defaults": _GRID, "tile_overrides": _HOLES}), banks=16
    ),
    "ring, 32 bits, slow links and loads, 1 bank": build_array(
        2,
        3,
        "ring",
        word_bits=32,
        banks=1,
        config_words=128,
        link_latency=2,
        load_latency=3,
        memory_bytes=65536,
    ),
    "two-hop mesh, 16 bits, 4 banks": build_array(
        4, 4, "two_hop_mesh", word_bits=16, banks=4, config_words=128, memory_bytes=16384
    ),
    "mesh, 32 bits, realistic, 3 banks, plain addresses": build_array(
        3,
        3,
        word_bits=32,
        banks=3,
        config_words=96,
        latencies="realistic",
        address_terms=2,
        address_multipliers=0,
    ),
}

_INTEGER = {"floating_point": "none", "dividers": "none", "config_words": 64}
SMALL_ARRAYS = {
    "banked": build_array(
        2, 2, registers=12, word_bits=32, banks=2, memory_bytes=4096, dram_latency=7, **_INTEGER
    ),
    "narrow": build_array(
        2,
        3,
        "ring",
        word_bits=16,
        banks=3,
        memory_bytes=24576,
        link_latency=2,
        dram_bandwidth=5,
        constants=1,
        **_INTEGER,
    ),
    "floating": build_array(
        2,
        2,
        "king_mesh",
        float_bits=32,
        latencies="realistic",
        dividers="one_tile",
        fmath="one_tile",
        config_words=64,
    ),
    "slow": build_array(
        1,
        2,
        memory_bytes=4096,
        config_bandwidth=200,
        dram_bandwidth=24,
        latencies={unit: Timing(2) for unit in ("phi", "grant", "loop_control", "add", "mem_indexed")},
        **_INTEGER,
    ),
}


def check_of(outcome):
    assert outcome.evaluation.status == "ok", outcome.evaluation.message
    return rtl_check(outcome)
