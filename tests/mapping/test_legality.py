"""The check, on a mapping written by hand and then damaged."""

from dataclasses import replace
from random import Random

import pytest

from arch_space.build import build_array
from arch_space.spec import Link
from arch_space.units import Timing
from neura.mapping.conformance import graph_of
from neura.mapping.legality import faults
from neura.mapping.registers import assign_registers
from neura.mapping.result import Hop, Mapping
from neura.mapping.utilization import utilization

ARRAY = replace(build_array(1, 2, registers=16, memory_tiles="left"), links=(Link(0, 1), Link(1, 0)))
GRAPH = graph_of(["load", "mul", "add", "store"], [(0, 1), (0, 2), (1, 2), (2, 3)], [(3, 0, 2)])


def link(number, time, cycles=1):
    return Hop(True, number, time, cycles)


def hold(register, time, cycles=1):
    return Hop(False, register, time, cycles)


ROUTES = ((link(0, 0),), (link(0, 0), hold(0, 1)), (hold(8, 1),), (link(1, 2),))
LEGAL = Mapping(2, (0, 1, 1, 0), (0, 1, 2, 3), ROUTES)


def rerouted(edge, *hops):
    return replace(LEGAL, routes=(*ROUTES[:edge], hops, *ROUTES[edge + 1 :]))


def test_routes_of_one_value_share_a_link():
    assert faults(GRAPH, ARRAY, LEGAL) == []
    assert utilization(GRAPH, ARRAY, LEGAL) == (4 / 4, 2 / 4, 2 / 64)


MUL_TO_ADD = "the route from `mul` (operation 1) to `add` (operation 2) "


@pytest.mark.parametrize(
    ("mapping", "fault"),
    [
        (replace(LEGAL, ii=21), "II 21 does not fit the array's 20 configuration words"),
        (replace(LEGAL, tiles=(0, 1, 1)), "the mapping does not place exactly the graph's 4 operations"),
        (replace(LEGAL, tiles=(0, 1, 1, 2)), "the array has no tile 2"),
        (replace(LEGAL, times=(1, 2, 3, 4)), "the schedule starts in cycle 1, not 0"),
        (replace(LEGAL, routes=ROUTES[:3]), "the mapping has 3 routes for 4 edges"),
        (replace(LEGAL, tiles=(0, 1, 1, 1)), "tile 1 has no `mem` for `store` (operation 3)"),
        (replace(LEGAL, ii=1), "`load` (operation 0) touches memory before `store` (operation 3) has"),
        (replace(LEGAL, times=(0, 1, 1, 3)), MUL_TO_ADD + "arrives for cycle 2, not 1"),
        (rerouted(2), MUL_TO_ADD + "is empty"),
        (rerouted(2, hold(8, 2)), MUL_TO_ADD + "holds nothing in cycle 1"),
        (rerouted(2, link(0, 1)), MUL_TO_ADD + "takes link 0, which does not leave tile 1"),
        (rerouted(2, link(1, 1)), MUL_TO_ADD + "ends on tile 0"),
        (rerouted(2, link(1, 1, 2)), MUL_TO_ADD + "crosses link 1 in 2 cycles, not 1"),
        (rerouted(2, hold(16, 1)), MUL_TO_ADD + "waits in register 16, which tile 1 lacks"),
        (rerouted(2, hold(0, 1)), "register 0 of tile 1 is used twice in slot 1"),
        (rerouted(2, hold(7, 1)), "the write port of file 0 of tile 1 is used twice in slot 1"),
        (rerouted(2, hold(7, 1)), "the read port of file 0 of tile 1 is used twice in slot 1"),
    ],
)
def test_each_damage_is_named(mapping, fault):
    assert fault in faults(GRAPH, ARRAY, mapping)


def test_a_value_meets_its_own_next_wave():
    graph = graph_of(["add", "add"], [(0, 1)])
    waiting = Mapping(2, (0, 0), (0, 3), ((hold(0, 0, 3),),))
    assert faults(graph, ARRAY, waiting) == ["register 0 of tile 0 is used twice in slot 0"]
    circling = Mapping(2, (0, 1), (0, 3), ((link(0, 0), link(1, 1), link(0, 2)),))
    assert faults(graph, ARRAY, circling) == ["link 0 is used twice in slot 0"]


def test_a_unit_that_is_not_pipelined_keeps_its_tile():
    graph, mapping = graph_of(["div", "add"], []), Mapping(3, (0, 0), (0, 1), ())
    assert faults(graph, replace(ARRAY, timings=(("div", Timing(2)),)), mapping) == []
    blocking = replace(ARRAY, timings=(("div", Timing(2, pipelined=False)),))
    assert faults(graph, blocking, mapping) == ["tile 0 is used twice in slot 1"]


@pytest.mark.parametrize("seed", range(20))
def test_holds_pack_when_every_port_is_in_use(seed):
    random, ii = Random(seed), 7
    reads = [random.sample(range(ii), ii) for _ in range(3)]
    holds = [(write, (read - write) % ii + 1) for file in reads for write, read in enumerate(file)]
    random.shuffle(holds)
    placed = list(zip(assign_registers(holds, ii, 24), holds, strict=True))
    cells = [(register, time % ii) for register, (start, n) in placed for time in range(start, start + n)]
    assert len(set(cells)) == len(cells)
    assert len({(register // 8, start) for register, (start, _) in placed}) == len(holds)
    assert len({(register // 8, (start + n) % ii) for register, (start, n) in placed}) == len(holds)


def test_three_holds_that_overlap_in_pairs_do_not_fit_two_registers():
    assert assign_registers([(0, 3), (2, 3), (4, 3)], 6, 2) is None
