from dataclasses import replace

import numpy as np
import pytest
from support.graphs_by_hand import TRUE, Builder, dot_product, i32, i64, mapped

from arch_space.build import build_array
from arch_space.units import Timing
from neura.codegen.generate import generate
from neura.errors import Mismatch
from neura.execution.activity import least_activity
from neura.execution.compare import difference
from neura.execution.dataflow import interpret
from neura.execution.simulator import simulate
from neura.ir import I1, I32
from neura.mapping.graph import Graph
from neura.mapping.result import Hop, Mapping
from neura.state import State

TRIPS = 40
A, B = np.random.default_rng(0).integers(-99, 99, (2, TRIPS), np.int32)
INPUTS = State((A, B, np.zeros_like(A)))
SUMS = np.cumsum(A * B, dtype=np.int32)
ARRAYS = {
    "mesh": build_array(),
    "one tile": build_array(1, 1),
    "one file": build_array(2, 2, registers=8),
    "torus": build_array(3, 3, "torus"),
    "king": build_array(3, 3, "king_mesh"),
    "slow links and loads": build_array(link_latency=2, load_latency=3),
    "unpipelined": replace(build_array(2, 2), timings=(("mul", Timing(3, pipelined=False)),)),
}


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_instructions_compute_the_kernel_on_any_array(array):
    graph, mapping = mapped(dot_product(TRIPS), array)
    simulation = simulate(generate(graph, mapping, array), INPUTS)
    assert difference(State((A, B, SUMS), {}, np.array(SUMS[-1])), simulation.state) is None
    assert simulation.waves == simulation.simulated_waves == TRIPS + 1
    times = {op.name: time for op, time in zip(graph.ops, mapping.times, strict=True)}
    assert simulation.cycles == 1 + max(
        times["store_indexed"] + (TRIPS - 1) * mapping.ii, times["return_value"] + TRIPS * mapping.ii
    )
    assert (simulation.activity.loads, simulation.activity.stores) == (2 * TRIPS, TRIPS)
    assert not INPUTS.args[2].any()


def test_activity_counts_valid_values_only():
    build, array = Builder("a"), build_array(1, 2)
    index, flag, _ = build.counter(TRUE, 0, 5)
    build.store(i32(1), 0, index)
    graph = Graph.of(build.return_after(flag))  # counter, store, not, grant, return
    (east,) = (number for number, link in enumerate(array.links) if link.source == 0)
    routes = (
        (Hop(True, east, 0, 1), Hop(False, 0, 1, 1)),
        (Hop(False, 0, 0, 1),),
        (Hop(False, 0, 1, 1),),
        (Hop(False, 0, 1, 1),),
        (Hop(True, east, 2, 1),),
    )
    program = generate(graph, Mapping(3, (0, 1, 0, 0, 1), (0, 2, 1, 2, 3), routes), array)
    simulation = simulate(program, State((np.zeros(5, np.int32),)))
    events = simulation.activity
    assert simulation.cycles == events.cycles == 3 + 5 * 3 + 1
    assert events.operations == {("loop_control", 64): 6, ("logic", 1): 6, ("grant", 1): 1, ("return", 1): 1}
    assert (events.link_transfers[east], sum(events.link_transfers)) == (5 + 1, 5 + 1)
    assert events.register_writes == events.register_reads == 5 + 6 + 6
    assert simulation.useful_operations == 5 + 6


def test_counts_stop_at_the_returning_wave_though_later_ones_run():
    build = Builder("a")
    index, _, _ = build.counter(TRUE, 0, 1000)
    function = build.return_after(build.value("icmp", I1, index, i64(9), cmpType="ne"))
    inputs, array = State((A,)), ARRAYS["mesh"]
    graph, mapping = mapped(function, array)
    simulation = simulate(generate(graph, mapping, array), inputs)
    assert simulation.activity.operations[("cmp", 64)] == 10
    least = least_activity(graph.ops, interpret(function, inputs).result_counts, 0)
    assert least.operations == simulation.activity.operations


@pytest.mark.parametrize("distance", [1, 2, 5])
@pytest.mark.parametrize("array", ["mesh", "one tile"])
def test_an_operand_from_an_earlier_wave_starts_invalid(distance, array):
    build = Builder("a", "b", "c")
    index, flag, _ = build.counter(TRUE, 0, TRIPS)
    build.store(build.value("phi", I32, build.delayed(build.load(0, index), distance), i32(-1)), 2, index)
    program = generate(*mapped(build.return_after(flag), ARRAYS[array]), ARRAYS[array])
    assert simulate(program, INPUTS).state.args[2].tolist() == [-1] * distance + A[:-distance].tolist()


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
@pytest.mark.parametrize("limit", [1, 7, TRIPS])
def test_the_formula_for_long_kernels_equals_the_simulator(array, limit):
    function = dot_product(TRIPS)
    program = generate(*mapped(function, array), array)
    whole = simulate(program, INPUTS, interpret(function, INPUTS))
    cut = simulate(program, INPUTS, interpret(function, INPUTS, simulated_waves=limit))
    assert (whole.simulated_waves, cut.simulated_waves) == (TRIPS + 1, limit)
    assert difference(whole.state, cut.state) is None
    assert replace(cut, state=None, simulated_waves=0) == replace(whole, state=None, simulated_waves=0)


def changed(program, name, change):
    """With the first instruction of that name changed."""
    victim = next(one for one in program.instructions if one.operation.name == name)
    return replace(
        program, instructions=tuple(change(one) if one is victim else one for one in program.instructions)
    )


def test_a_long_kernel_is_checked_in_memory_and_in_values_not_yet_stored():
    function, array = dot_product(TRIPS), ARRAYS["mesh"]
    function.entry.ops = [op for op in function.ops() if op.name != "store_indexed"]
    for kernel, cause in (
        (dot_product(TRIPS), r"argument 2\[0\] is"),
        (function, "phi on line 4 has other results"),
    ):
        program = generate(*mapped(kernel, array), array)
        program = changed(program, "grant_once", lambda one: one._replace(sources=(i32(1),)))
        reference = interpret(kernel, INPUTS, simulated_waves=10)
        with pytest.raises(
            Mismatch, match=f"^after 10 waves the array differs from the interpreter: {cause}"
        ):
            simulate(program, INPUTS, reference)


@pytest.mark.parametrize("simulated_waves", [3, 1000])
@pytest.mark.parametrize("effect", ["store_indexed", "load_indexed", "return_void"])
def test_an_effect_in_a_wave_after_the_return_is_a_mismatch(effect, simulated_waves):
    build, array = Builder("a"), ARRAYS["mesh"]
    index, _, _ = build.counter(TRUE, 0, 1000)
    if effect == "store_indexed":
        build.store(i32(0), 0, index)  # of what is there already, so memory alone would not tell
    elif effect == "load_indexed":
        build.load(0, index, offset=TRIPS - 10)
    going = build.value("icmp", I1, index, i64(9), cmpType="slt" if effect == "return_void" else "ne")
    function, inputs = build.return_after(going), State((np.zeros(TRIPS, np.int32),))
    reference = interpret(function, inputs, simulated_waves=simulated_waves)
    assert (reference.overrun[0].name, reference.overrun[1]) == (effect, 10)
    with pytest.raises(
        Mismatch, match=r"acts in wave 1\d, after the return in wave 9$|^in wave 10 .* outside 'a'"
    ):
        simulate(generate(*mapped(function, array), array), inputs, reference)


@pytest.mark.parametrize(
    ("end", "message"),
    [
        (TRIPS - 1, f"the array returns in wave {TRIPS - 1}, the interpreter in wave {TRIPS}"),
        (None, "has not returned"),
    ],
)
def test_the_array_returns_when_the_interpreter_does(end, message):
    function, array = dot_product(TRIPS), ARRAYS["mesh"]
    bounds = (TRUE, i64(0), i64(end), i64(1)) if end else (i32(0), i64(0), i64(TRIPS), i64(1))
    program = changed(
        generate(*mapped(function, array), array), "loop_control", lambda one: one._replace(sources=bounds)
    )
    with pytest.raises(Mismatch, match=message):
        simulate(program, INPUTS, interpret(function, INPUTS))
