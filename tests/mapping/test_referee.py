"""Upstream's graphs map at their bounds, and a referee that shares no code with us accepts the result."""

import csv
import runpy

import pytest
from support import SHARED, needs_shared
from support.graphs import upstream_graph

from arch_space.files import load_array
from neura.mapping.mapper import map_graph
from neura.mlir.mapped import mapped_text
from neura.options import MapOptions


@needs_shared
@pytest.mark.parametrize("mapper", ["anneal", "heuristic"])
def test_upstreams_graphs(mapper):
    referee, path = (
        runpy.run_path(str(SHARED / "tools" / "check_mapping.py")),
        SHARED / "arch" / "mesh4x4.yaml",
    )
    array = load_array(path)
    rows = csv.DictReader((SHARED / "graphs" / "baseline.csv").read_text().splitlines())
    for row in (
        row for row in rows if row["arch"] == "mesh4x4" and (mapper == "anneal" or row["upstream_ii"])
    ):
        graph = upstream_graph(row["name"])
        result = map_graph(graph, array, MapOptions(mapper))
        assert result.bounds.mii == int(row["bound"])
        assert result.optimal or mapper == "heuristic", row["name"]
        text = mapped_text(graph, result, array)
        assert referee["check"](text, referee["read_array"](path)) == (result.mapping.ii, [])
