"""What a tile has few of, in the bounds, in every mapper and in the legality check."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from support import SHARED, needs_shared
from support.graphs import loop_body

from arch_space.build import build_array
from arch_space.files import load_array
from arch_space.spec import Array, Link, Tile
from neura import flow, kernels
from neura.errors import Unmappable
from neura.mapping.bounds import bounds
from neura.mapping.conformance import CASES, graph_of
from neura.mapping.legality import faults
from neura.mapping.mapper import map_graph
from neura.mapping.problem import Problem
from neura.mapping.strategy import BUILT_IN
from neura.options import KernelSource, MapOptions

COUNTERS = graph_of(["loop_control"] * 4 + ["add"] * 3, [(0, 4), (1, 4), (2, 5), (3, 5), (4, 6), (5, 6)])
ONE_WAY = Array(
    1,
    3,
    tuple(Tile(x, 0, frozenset(units), 16) for x, units in enumerate([{"load"}, {"add"}, {"store"}])),
    (Link(0, 1), Link(1, 0), Link(1, 2), Link(2, 1)),
)


@pytest.mark.parametrize("mapper", BUILT_IN)
def test_a_tile_holds_no_more_loops_than_it_has_counters(mapper):
    tiles = map_graph(COUNTERS, build_array(2, 2, counters=1), MapOptions(mapper)).mapping.tiles
    assert sorted(tiles[:4]) == [0, 1, 2, 3]


def test_every_counter_of_a_large_array_can_be_used():
    graph = graph_of(["loop_control"] * 32 + ["load"] * 32, [(op, 32 + op) for op in range(32)])
    tiles = map_graph(graph, build_array(counters=2), MapOptions()).mapping.tiles
    assert set(Counter(tiles[:32]).values()) == {2}


def test_too_few_counters():
    with pytest.raises(Unmappable, match=r"^needs 4 counters, and the tiles that can run them have 2$"):
        bounds(COUNTERS, build_array(1, 2, counters=1))
    mapping = map_graph(COUNTERS, build_array(1, 1), MapOptions()).mapping
    assert faults(COUNTERS, build_array(1, 1, counters=3), mapping) == [
        "tile 0 holds 4 `loop_control` operations, and has room for 3"
    ]


@pytest.mark.parametrize("mapper", BUILT_IN)
def test_load_only_and_store_only_tiles(mapper):
    graph = graph_of(["load", "load_indexed", "add", "store"], [(0, 2), (1, 2), (2, 3)])
    result = map_graph(graph, ONE_WAY, MapOptions(mapper))
    assert (result.mapping.tiles, result.bounds.res_mii, result.limits[0]) == (
        (0, 0, 1, 2),
        2,
        "memory_ports",
    )
    assert faults(graph, ONE_WAY, replace(result.mapping, tiles=(0, 0, 1, 0)))[0].startswith("tile 0 has no")


@needs_shared
def test_a_kernel_runs_on_load_only_and_store_only_tiles():
    source = SHARED / "faults" / "load_store_tiles.c"
    assert flow.run(KernelSource(source), load_array(source.with_suffix(".yaml"))).evaluation.verified


def test_an_operation_that_no_instruction_holds():
    graph, array, _ = CASES["a recurrence"]
    narrow, cause = replace(array, word_bits=16), "needs 32-bit integers, the array's words have 16 bits"
    with pytest.raises(Unmappable, match=f"^{cause}$"):
        bounds(graph, narrow)
    assert faults(graph, narrow, map_graph(graph, array, MapOptions()).mapping)[0].endswith(cause)


@pytest.mark.parametrize("mapper", BUILT_IN)
def test_spatial_only_gives_each_operation_a_tile(mapper):
    options = MapOptions(mapper, mapping_mode="spatial-only")
    graph = CASES["a recurrence"].graph
    assert len(set(map_graph(graph, build_array(2, 2), options).mapping.tiles)) == 3
    message = r"^spatial-only needs a tile for each of 3 operations, the array has 2$"
    with pytest.raises(Unmappable, match=message):
        map_graph(graph, build_array(1, 2), options)


@pytest.mark.parametrize("seed", range(4))
def test_spatial_only_can_fill_the_array(seed):
    result = map_graph(loop_body(16, seed), build_array(), MapOptions(mapping_mode="spatial-only"))
    assert len(set(result.mapping.tiles)) == 16


def test_spatial_only_counts_the_tiles_that_can_run_each_operation():
    with pytest.raises(Unmappable, match=r"^spatial-only needs 3 tiles for `load`, the array has 2$"):
        bounds(graph_of(["load"] * 3, []), build_array(2, 4, memory_tiles="left"), spatial_only=True)
    graph, array, _ = CASES["one tile"]
    assert faults(graph, array, map_graph(graph, array, MapOptions()).mapping, spatial_only=True) == [
        "tile 0 has several operations, which spatial-only forbids"
    ]


@pytest.mark.parametrize("mapper", ["anneal", "heuristic"])
def test_spatial_only_takes_the_unrolling_that_fits(mapper):
    options = MapOptions(mapper, mapping_mode="spatial-only")
    outcome = flow.run(kernels.bundled("fir"), build_array(), map_options=options)
    assert outcome.evaluation.verified
    assert len(set(outcome.mapped.mapping.tiles)) == outcome.evaluation.ops


@pytest.mark.parametrize("seed", range(20))
def test_the_orderings_that_the_search_leaves_out_still_hold(seed):
    random = Random(seed)
    names = random.choices(["load", "store"], k=10)
    pairs = [(first, second) for first in range(10) for second in range(10) if random.random() < 0.5]
    orders = [(first, second, random.randint(first >= second, 2)) for first, second in pairs]
    graph, array = graph_of(names, [], orders), build_array()
    assert len(Problem(graph, array).edges) < len(orders)
    assert faults(graph, array, map_graph(graph, array, MapOptions()).mapping) == []
