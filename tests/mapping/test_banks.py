"""Bank conflicts: predicted from the graph, counted by the simulator, and avoided by every mapper."""

from dataclasses import replace
from functools import cache

import pytest

from arch_space.build import build_array
from neura import flow, kernels
from neura.frontend.load import load_kernel
from neura.ir import I32, I64, PTR, Argument, Block, Const, Function, Op, Value
from neura.mapping.banks import likely_stalls
from neura.mapping.graph import Graph
from neura.mapping.mapper import map_graph
from neura.mapping.strategy import BUILT_IN
from neura.options import CompileOptions, MapOptions

WORD = 8


def loads(*places, stride=WORD):
    """A counter, and a load for each buffer and byte offset."""
    counter = Op("loop_control", [Const(I32, word) for word in (1, 0, 1000, 1)], [Value(I32)])
    ops = [
        Op("load_indexed", [Argument(PTR, buffer), counter.result], [Value(I64)], attrs)
        for buffer, offset in places
        for attrs in [{"strides": (stride,), "offset": offset}]
    ]
    return Graph.of(Function("kernel", [], None, {0: Block([], [counter, *ops])}))


def stalls_by_hand(result, places, banks, stride=WORD):
    """In one pass of the II, well into the loop."""
    ii, asked = result.mapping.ii, {}
    for (buffer, offset), time in zip(places, result.mapping.times[1:], strict=True):
        word = (offset + stride * (100 - time // ii)) // WORD
        asked.setdefault((time % ii, (result.starts[buffer] + word) % banks), set()).add((buffer, word))
    busiest = ([len(words) for (its, _), words in asked.items() if its == slot] for slot in range(ii))
    return sum(max(counts, default=1) - 1 for counts in busiest)


@cache
def compiled(name, unroll):
    options = CompileOptions(unroll=unroll)
    return flow.compile_kernel(load_kernel(kernels.bundled(name)), options, flow.Target.of(build_array()))


@pytest.mark.parametrize("banks", [1, 3, 8])
@pytest.mark.parametrize(("name", "unroll"), [("fir", 8), ("gemv", 4), ("conv3x3", 2), ("gemm", 3)])
def test_predicted_stalls_are_those_that_the_simulator_counts(name, unroll, banks):
    array = build_array(banks=banks)
    outcome = flow.evaluate(compiled(name, unroll), array, MapOptions())
    row = outcome.evaluation
    assert row.verified and row.cycles >= flow.bound(compiled(name, unroll), array).cycles
    predicted = sum(
        one.waves * phase.mapped.stalls for one, phase in zip(row.phases, outcome.phases, strict=True)
    )
    assert predicted == pytest.approx(row.stall_cycles, abs=0.05 * row.cycles)
    if banks == 1:
        assert "banks" in row.limit.split("+")


@pytest.mark.parametrize(("name", "unroll"), [("fir", 16), ("axpy", 4), ("dct8", 2)])
def test_eight_banks_cost_little(name, unroll):
    ideal, banked = (
        flow.evaluate(compiled(name, unroll), build_array(banks=banks), MapOptions()).evaluation
        for banks in (None, 8)
    )
    assert banked.verified and banked.cycles <= 1.1 * ideal.cycles


@pytest.mark.parametrize("mapper", BUILT_IN)
def test_a_column_of_a_matrix_is_read_in_different_slots(mapper):
    row = 2 * WORD
    places = [(0, 0), (0, row), (0, WORD), (0, row + WORD)]
    graph, array = loads(*places, stride=2 * row), build_array(2, 2, memory_tiles="left", banks=2)
    result = map_graph(graph, array, MapOptions(mapper))
    assert (result.mapping.ii, result.stalls) == (
        map_graph(graph, replace(array, banks=None), MapOptions(mapper)).mapping.ii,
        0,
    )
    assert stalls_by_hand(result, places, 2, 2 * row) == 0


def test_buffers_that_are_read_together_start_in_different_banks():
    places = [(buffer, 0) for buffer in range(4)]
    result = map_graph(loads(*places), build_array(banks=4), MapOptions())
    assert (result.mapping.ii, stalls_by_hand(result, places, 4)) == (1, 0)


def test_accesses_are_a_stage_apart_where_their_buffers_must_start_in_one_bank():
    places, starts = [(0, 0), (1, 0), (2, 0)], {0: 2, 1: 2, 2: 2, "elsewhere": 1}
    result = map_graph(loads(*places), build_array(banks=4), MapOptions(), starts=starts)
    assert (result.starts, result.mapping.ii, stalls_by_hand(result, places, 4)) == (starts, 1, 0)


def test_accesses_to_one_word_merge():
    graph = loads((0, 0), (0, 4))
    result = map_graph(graph, build_array(banks=1), MapOptions())
    assert (result.mapping.ii, result.stalls, result.limits.count("banks")) == (1, 0, 0)
    assert likely_stalls(graph, build_array(banks=1), 1) < 0.01


def test_one_bank_serves_one_word_a_cycle():
    graph = loads(*((buffer, 0) for buffer in range(5)))
    result = map_graph(graph, build_array(banks=1), MapOptions())
    assert result.stalls == pytest.approx(4, rel=0.05)
    assert result.limit_detail.endswith("stall cycles a wave on 1 bank")
    assert likely_stalls(graph, build_array(banks=1), 2) == pytest.approx(3, rel=0.05)
    assert likely_stalls(graph, build_array(), 2) == 0


def test_a_mapping_is_reused_for_other_immediates_unless_they_collide():
    array, known = build_array(2, 2, memory_tiles="left", banks=2), {}

    def mapped(*words):
        graph = loads(*((0, WORD * word) for word in words), stride=4 * WORD)
        return map_graph(graph, array, MapOptions(), cache=known)

    first, alike = mapped(0, 1, 2, 3), mapped(8, 9, 10, 11)
    assert first.work > 0 and (alike.work, alike.mapping) == (0, first.mapping)
    slots = [time % 2 for time in first.mapping.times[1:]]
    colliding = mapped(*(slot + 2 * position for position, slot in enumerate(slots)))
    assert colliding.work > 0 and colliding.stalls == 0
