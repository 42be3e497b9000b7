"""Routes that cross several links in one cycle."""

from dataclasses import replace

import pytest

from arch_space.build import build_array
from neura import flow, kernels
from neura.mapping.conformance import CASES
from neura.mapping.legality import faults
from neura.mapping.mapper import map_graph
from neura.mapping.result import Hop
from neura.options import CompileOptions, MapOptions

GRAPH, ROW, _ = CASES["four hops"]
ROUTE = "the route from `load` (operation 0) to `mul` (operation 1) "


@pytest.mark.parametrize(("hops", "ii"), [(1, 8), (2, 4), (3, 4), (4, 2)])
def test_a_recurrence_across_four_links_and_back(hops, ii):
    proven = map_graph(GRAPH, replace(ROW, hops=hops), MapOptions("exact"))
    assert (proven.mapping.ii, proven.optimal) == (ii, True)
    assert map_graph(GRAPH, replace(ROW, hops=hops), MapOptions()).mapping.ii == ii


def test_the_check_counts_the_links_of_a_cycle():
    mapping = map_graph(GRAPH, ROW, MapOptions()).mapping
    there, back = mapping.routes[::-1] if GRAPH.edges[0].source else mapping.routes
    assert [hop.cycles for hop in there] == [0, 0, 0, 1]

    def fault(route, array=ROW):
        routes = (back, route) if GRAPH.edges[0].source else (route, back)
        return next(one for one in faults(GRAPH, array, replace(mapping, routes=routes)) if ROUTE in one)

    assert fault(there, replace(ROW, hops=3)) == ROUTE + "crosses more links in cycle 0 than `hops`, 3"
    stops = ROUTE + "passes through tile 3 in cycle 0, and takes no link from there"
    assert fault(there[:3]) == fault((*there[:3], Hop(False, 0, 0, 1))) == stops
    slow = replace(ROW, links=tuple(replace(link, latency=2) for link in ROW.links))
    assert fault(there, slow) == ROUTE + f"crosses link {there[0].resource} in 0 cycles, not 2"


@pytest.mark.parametrize(
    ("name", "hops", "mapper"), [("dct8", 2, "anneal"), ("fft", 4, "anneal"), ("gemv", 3, "heuristic")]
)
def test_a_kernel_verifies_on_routes_that_use_them(name, hops, mapper):
    array = build_array(6, 6, hops=hops)
    outcome = flow.run(kernels.bundled(name), array, CompileOptions(unroll=2), MapOptions(mapper))
    assert outcome.evaluation.verified
    assert any(hop.cycles == 0 for route in outcome.mapped.mapping.routes for hop in route)
