from itertools import combinations
from random import Random

import networkx as nx
import pytest
from support.graphs import loop_body

from arch_space.build import build_array
from arch_space.spec import Array, Link, Tile
from arch_space.units import Timing
from neura.errors import CompileError, Unmappable
from neura.mapping.bounds import bounds
from neura.mapping.conformance import graph_of
from neura.mapping.mapper import map_graph
from neura.mapping.timing import busy_cycles, latency
from neura.options import MapOptions


@pytest.mark.parametrize("seed", range(40))
def test_rec_mii_is_the_worst_ratio_among_all_cycles(seed):
    random = Random(seed)
    names = random.choices(["add", "mul"], k=8)
    pairs = {(source, target) for target in range(8) for source in random.sample(range(8), 2)}
    distances = {(s, t): 0 if s < t else random.randint(1, 3) for s, t in sorted(pairs)}
    graph = graph_of(names, [(*pair, distance) for pair, distance in distances.items()])

    def ratio(cycle):
        waves = sum(distances[pair] for pair in zip(cycle, [*cycle[1:], cycle[0]], strict=True))
        return -(-sum(3 if names[op] == "mul" else 1 for op in cycle) // waves)

    found = bounds(graph, build_array(latencies={"mul": Timing(3)}, config_words=32))
    assert found.rec_mii == max(map(ratio, nx.simple_cycles(nx.DiGraph(sorted(pairs)))))
    assert found.rec_mii == (ratio(found.critical_cycle) if found.critical_cycle else 1)


@pytest.mark.parametrize("seed", range(40))
def test_res_mii_is_the_worst_load_among_all_sets_of_tiles(seed):
    random, units = Random(seed), ["add", "mul", "div"]
    owned = [{units[tile % 3], random.choice(units)} for tile in range(5)]
    tiles = tuple(Tile(x, 0, frozenset(its), 8) for x, its in enumerate(owned))
    names = random.choices(units, weights=[1, 3, 6], k=17)
    loads = [
        -(-sum(all(tile in chosen for tile in range(5) if name in owned[tile]) for name in names) // size)
        for size in range(1, 6)
        for chosen in combinations(range(5), size)
    ]
    array = Array(1, 5, tiles, tuple(Link(tile, (tile + 1) % 5) for tile in range(5)))
    assert bounds(graph_of(names, []), array).res_mii == max(loads)


def test_bounds_name_the_scarcest_units():
    found = bounds(graph_of(["load_indexed"] * 15 + ["add"], []), build_array())
    assert (found.res_mii, found.bottlenecks) == (3, ((3, ("mem_indexed",), 15, 7),))


def test_a_store_may_share_a_cycle_with_an_earlier_load_but_not_with_a_later_one():
    graph = graph_of(["load", "store"], [], [(0, 1, 0), (1, 0, 1)])
    assert bounds(graph, build_array(load_latency=3)).rec_mii == 1
    graph = graph_of(["store", "store"], [], [(0, 1, 0), (1, 0, 1)])
    assert bounds(graph, build_array(load_latency=3)).rec_mii == 2


def test_an_operation_takes_as_long_as_its_slowest_unit_and_a_store_one_cycle():
    array = build_array(load_latency=4, latencies={"mul": Timing(3), "add": Timing(2, pipelined=False)})
    assert [latency(name, array) for name in ("mul_add", "load", "store", "xor")] == [3, 4, 1, 1]
    assert [busy_cycles(name, array) for name in ("mul_add", "mul", "load")] == [2, 1, 1]


@pytest.mark.parametrize("seed", range(6))
def test_no_schedule_is_shorter_than_its_bound(seed):
    result = map_graph(loop_body(25, seed), build_array(load_latency=1 + seed % 3), MapOptions())
    assert result.bounds.length <= result.length <= 1.5 * result.bounds.length


FAN_IN = graph_of(["add"] * 5 + ["phi"], [(op, 5) for op in range(5)])
SUM = graph_of(["load", "load", "mul"], [(0, 2), (1, 2)])
APART = Array(1, 2, (Tile(0, 0, frozenset({"add"}), 8), Tile(1, 0, frozenset({"mul"}), 8)), ())


@pytest.mark.parametrize(
    ("graph", "array", "message"),
    [
        (graph_of(["fdiv"], []), build_array(dividers="none"), "no tile has `fdiv`"),
        (graph_of(["mul_add"], []), APART, "no tile has `add` and `mul`"),
        (graph_of(["br"], []), build_array(), "no unit runs `br`"),
        (graph_of(["add"] * 23, []), build_array(1, 1), "needs II 23, the array has 20 configuration words"),
        (FAN_IN, build_array(), "`phi` has 5 routed operands, a tile takes 4"),
        (
            graph_of(["add"] * 2, [(0, 1), (1, 0)]),
            build_array(),
            "operations wait for each other within one wave",
        ),
        (
            SUM,
            build_array(1, 1, registers=8),
            "`mul` needs 2 of a tile's links and register files for its operands, "
            "and no tile that runs it has as many",
        ),
        (
            graph_of(["add", "mul"], [(0, 1)]),
            APART,
            "no linked tiles run all of `add`, `mul`, which exchange values",
        ),
        (SUM, build_array(4, 4, "none", config_words=2), "needs II 3, the array has 2 configuration words"),
    ],
)
def test_what_cannot_fit_is_refused_with_its_cause(graph, array, message):
    with pytest.raises(Unmappable) as refusal:
        bounds(graph, array)
    assert str(refusal.value) == message


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (graph_of([], []), "kernel: has no operation to map"),
        (
            graph_of(["add"] * 10_001, []),
            "as a dataflow graph, 'kernel' has 10,001 operations, and the limit is 10,000",
        ),
        (
            graph_of(["phi"], [(0, 0, 1025)]),
            "kernel: a value waits 1025 waves; the mapper takes at most 1024",
        ),
    ],
    ids=["empty", "large", "far"],
)
def test_graphs_past_the_limits_are_bad_input(graph, message):
    with pytest.raises(CompileError) as error:
        bounds(graph, build_array())
    assert str(error.value) == message
