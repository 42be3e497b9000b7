"""Verification can fail: each kind of damage is caught by the legality check, the simulator, or both."""

from dataclasses import replace

import numpy as np
import pytest
from support.graphs_by_hand import TRUE, Builder, dot_product, i32, mapped

from arch_space.build import build_array
from neura.codegen.generate import generate
from neura.codegen.program import Place
from neura.errors import Mismatch
from neura.execution.compare import difference
from neura.execution.dataflow import interpret
from neura.execution.simulator import simulate
from neura.ir import I1, I32, Ordering
from neura.mapping.graph import Graph
from neura.mapping.legality import faults
from neura.state import State

ARRAY, ONE_TILE = build_array(), build_array(1, 1)
TRIPS = 12
INPUTS = State(tuple(np.random.default_rng(1).integers(-99, 99, (3, TRIPS + 1), np.int32)))


def mismatch(function, program):
    """What the simulator finds against the undamaged function, with no help from the legality check."""
    reference = interpret(function, INPUTS)
    try:
        return difference(reference.state, simulate(program, INPUTS, reference).state)
    except Mismatch as error:
        return str(error)


def with_item(items, index, item):
    return (*items[:index], item, *items[index + 1 :])


def rerouted(mapping, hop, resource):
    """In every route that shares the hop."""
    routes = tuple(
        tuple(hop._replace(resource=resource) if h == hop else h for h in hops) for hops in mapping.routes
    )
    return replace(mapping, routes=routes)


def hops_of(graph, mapping):
    """Each hop, with the names of the operations that make and use its value."""
    routes = zip(graph.edges, mapping.routes, strict=True)
    return [(graph.ops[e.source].name, graph.ops[e.target].name, hop) for e, hops in routes for hop in hops]


@pytest.mark.parametrize("array", [ARRAY, ONE_TILE])
def test_the_undamaged_kernel_passes(array):
    graph, mapping = mapped(dot_product(TRIPS), array)
    assert faults(graph, array, mapping) == []
    assert mismatch(graph.function, generate(graph, mapping, array)) is None


def test_a_wrong_link():
    graph, mapping = mapped(dot_product(TRIPS), ARRAY)
    damaged = [
        rerouted(mapping, hop, other)
        for _, _, hop in hops_of(graph, mapping)
        for other, link in enumerate(ARRAY.links)
        if hop.is_link and other != hop.resource and link.source == ARRAY.links[hop.resource].source
    ]
    assert len(damaged) >= 5
    for wrong in damaged:
        assert faults(graph, ARRAY, wrong)
        assert mismatch(graph.function, generate(graph, wrong, ARRAY))


def test_an_instruction_that_listens_on_the_wrong_link():
    function = dot_product(TRIPS)
    program, tried = generate(*mapped(function, ARRAY), ARRAY), 0
    for one in program.instructions:
        entering = {Place(True, number) for number, link in enumerate(ARRAY.links) if link.target == one.tile}
        for slot, source in enumerate(one.sources):
            for other in entering - {source} if source in entering else ():
                wrong = one._replace(sources=with_item(one.sources, slot, other))
                assert mismatch(
                    function, replace(program, instructions=with_item(program.instructions, one.id, wrong))
                )
                tried += 1
    assert tried >= 5


def test_a_register_overwritten_while_live():
    graph, mapping = mapped(dot_product(TRIPS), ONE_TILE)
    holds = hops_of(graph, mapping)
    damaged = [
        rerouted(mapping, hop, live.resource)
        for _, user, live in holds
        for maker, _, hop in holds
        if user == "mul_add" and maker != "phi" and 0 < (hop.time - live.time) % mapping.ii < live.cycles
    ]
    assert damaged
    for wrong in damaged:
        assert faults(graph, ONE_TILE, wrong)
        assert mismatch(graph.function, generate(graph, wrong, ONE_TILE))


@pytest.mark.parametrize("array", [ARRAY, ONE_TILE])
def test_an_operation_a_cycle_early(array):
    graph, mapping = mapped(dot_product(TRIPS), array)
    for index, time in enumerate(mapping.times):
        wrong = replace(mapping, times=with_item(mapping.times, index, time - 1))
        assert faults(graph, array, wrong)
        if any(edge.target == index and mapping.times[edge.source] == time - 1 for edge in graph.edges):
            assert mismatch(graph.function, generate(graph, wrong, array))


def test_a_dropped_memory_ordering_edge():
    build = Builder("a", "b", "c")
    index, flag, _ = build.counter(TRUE, 0, TRIPS)
    loaded = build.load(0, index)
    load, store = (
        build.block.ops[-1],
        build.store(build.value("add", I32, loaded, i32(1)), 0, index, offset=1),
    )
    function = build.return_after(flag)
    unordered, hasty = mapped(function, ARRAY)
    function.orderings = [Ordering(store, load, 1)]
    assert mismatch(function, generate(*mapped(function, ARRAY), ARRAY)) is None
    assert faults(Graph.of(function), ARRAY, hasty)
    assert "argument 0[2] is" in mismatch(function, generate(unordered, hasty, ARRAY))


def test_a_store_without_its_predicate():
    build = Builder("a", "b", "c")
    index, flag, _ = build.counter(TRUE, 0, TRIPS)
    value = build.load(0, index)
    negative = build.value("icmp", I1, value, i32(0), cmpType="slt")
    build.store(build.value("grant_predicate", I32, value, negative), 1, index)
    function = build.return_after(flag)
    program = generate(*mapped(function, ARRAY), ARRAY)
    assert mismatch(function, program) is None
    grant = next(one for one in program.instructions if one.operation.name == "grant_predicate")
    wrong = grant._replace(sources=(grant.sources[0], TRUE))
    assert "argument 1[" in mismatch(
        function, replace(program, instructions=with_item(program.instructions, grant.id, wrong))
    )


def test_a_store_in_a_wave_after_the_return():
    """The store writes what is there already, so only the rule about later waves can catch it."""
    build = Builder("a", "b", "c")
    index, flag, _ = build.counter(TRUE, 0, TRIPS)
    build.store(i32(INPUTS.args[0][0]), 0, build.value("and", index.type, index, i32(0)))
    function = build.return_after(flag)
    program = generate(*mapped(function, ARRAY), ARRAY)
    assert mismatch(function, program) is None
    store = next(one for one in program.instructions if one.operation.name == "store_indexed")
    wrong = store._replace(sources=(*store.sources[:2], i32(0)))
    found = mismatch(
        function, replace(program, instructions=with_item(program.instructions, store.id, wrong))
    )
    assert found.endswith(f"after the return in wave {TRIPS}")


def test_instructions_that_the_array_has_no_wires_for():
    function = dot_product(TRIPS)
    graph, mapping = mapped(function, ONE_TILE)
    program = generate(graph, mapping, ONE_TILE)
    first, second, *rest = program.instructions

    def verdict(wrong):
        return mismatch(function, replace(program, instructions=(wrong, second, *rest)))

    slot = second.time % program.ii
    assert verdict(first._replace(time=second.time, targets=((), (), ()))) == (
        f"the functional unit of tile (0, 0) is driven twice in slot {slot}"
    )
    assert verdict(first._replace(targets=((Place(False, 32),), (), ()))) == "tile (0, 0) has no register 32"
    assert verdict(first._replace(targets=((Place(False, 3),), (Place(False, 3),), ()))) == (
        f"the write port of file 0 of tile (0, 0) is driven twice in slot {first.time % program.ii}"
    )
    with pytest.raises(Mismatch, match=r"^operand 0 of phi on line 4 has no route$"):
        generate(graph, replace(mapping, routes=with_item(mapping.routes, 0, ())), ONE_TILE)
