"""A value crosses several links in one cycle, in the simulator as on the RTL."""

from itertools import pairwise

import numpy as np
import pytest
from support.graphs_by_hand import TRUE, Builder

from arch_space.build import build_array
from neura.codegen.generate import generate
from neura.codegen.layout import single_phase
from neura.errors import Mismatch
from neura.execution.simulator import simulate
from neura.mapping.graph import Graph
from neura.mapping.result import Hop, Mapping
from neura.rtl.check import RtlCheck
from neura.state import State

INPUTS = State((np.arange(5, 10, dtype=np.int32), np.zeros(5, np.int32)))


def copying(hops):
    """The first tile loads, and the fourth stores in the very next cycle."""
    array = build_array(
        1, 4, registers=4, floating_point="none", dividers="none", multipliers="none", hops=hops
    )
    link = {(one.source, one.target): number for number, one in enumerate(array.links)}

    def across(tiles, time):
        return tuple(Hop(True, link[a, b], time, int(b == tiles[-1])) for a, b in pairwise(tiles))

    build = Builder("a", "b")
    index, flag, _ = build.counter(TRUE, 0, 5)
    build.store(build.load(0, index), 1, index)
    graph = Graph.of(build.return_after(flag))  # counter, load, store, not, grant, return
    routes = (
        across((1, 0), 0),
        across((0, 1, 2, 3), 1),
        (*across((1, 2, 3), 0), Hop(False, 0, 1, 1)),
        (Hop(False, 0, 0, 1),),
        (Hop(False, 1, 1, 1),),
        (Hop(False, 1, 1, 1),),
        (Hop(False, 0, 2, 1),),
    )
    return generate(graph, Mapping(4, (1, 0, 3, 1, 1, 1), (0, 1, 2, 1, 2, 3), routes), array)


def test_a_load_reaches_a_tile_three_links_away_in_its_cycle():
    simulation = simulate(program := copying(3), INPUTS)
    assert (simulation.state.args[1].tolist(), simulation.cycles) == ([5, 6, 7, 8, 9], 5 * 4 + 4)
    assert (
        RtlCheck(single_phase(program, INPUTS), INPUTS, simulation.state, simulation.cycles).run().fault == ""
    )


def test_no_value_crosses_more_links_than_the_array_allows():
    assert not simulate(copying(2), INPUTS).state.args[1].any()
    with pytest.raises(Mismatch, match="cannot pass a value on within its cycle"):
        simulate(copying(1), INPUTS)
