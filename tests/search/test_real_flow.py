"""The space's parameters and the search's bounds, against the compiler, the mapper and the simulator."""

from functools import cache
from itertools import islice

import pytest
from support.designs import experiment_in

from arch_space.build import build_array
from dse.experiment.metrics import METRICS
from dse.experiment.rows import design_row, evaluation_row
from dse.search import Search
from dse.search.bounds import DesignBounds
from dse.search.orders import shuffled
from neura import flow, kernels
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, MapOptions

SPACE = f"""
objectives: [{", ".join(METRICS)}]
space:
  rows: {{low: 1, high: 5}}
  columns: {{low: 2, high: 4}}
  topology: [mesh, king_mesh, torus, ring, two_hop_mesh]
  link_latency: [1, 2]
  registers: [4, 16, 48]
  config_words: [6, 32]
  memory_tiles: [left, left_top, border, all]
  load_latency: [1, 3]
  multipliers: [one_tile, one_column, checkerboard, all]
  floating_point: [one_column, checkerboard, all]
  word_bits: [32, 64]
  latencies: [unit, realistic]
  opt: [baseline, full]
  unroll: [auto, 2]
  effort: 0.1
"""


@cache
def loaded(name):
    return load_kernel(kernels.bundled(name))


@cache
def compiled(name, options, target):
    return flow.compile_kernel(loaded(name), options, target)


def bound(design, name):
    return flow.bound(compiled(name, design.compile_options, flow.Target.of(design.array)), design.array)


@pytest.mark.parametrize(
    ("seed", "names"), list(enumerate(["fir", "axpy, relu", "histogram", "gcd", "gemv"]))
)
def test_no_bound_exceeds_a_measured_value(tmp_path, seed, names):
    experiment = experiment_in(
        tmp_path, f"kernels: [{names}]\ncombine: {['sum', 'geomean'][seed % 2]}{SPACE}"
    )
    bounds, compared = DesignBounds(experiment, bound), 0
    for point in islice(shuffled(experiment.space, seed), 30):
        design, rows = experiment.space.design(point), []
        for kernel in experiment.kernels:
            graphs = compiled(kernel.name, design.compile_options, flow.Target.of(design.array))
            evaluation = flow.evaluate(graphs, design.array, design.map_options).evaluation
            assert evaluation.status in ("ok", "unmappable", "not_found"), evaluation.message
            rows.append(evaluation_row(experiment, design, kernel.name, 0, evaluation))
        if (row := design_row(experiment, design, rows))["feasible"]:
            canonical = experiment.space.point(design)  # `unroll` cannot matter under `baseline`
            assert (bounds.of(canonical).bound <= bounds.scores(row)).all(), design.parameters
            compared += 1
    assert compared >= 5


def test_auto_maps_no_design_with_too_few_ways_into_a_tile(tmp_path):
    # A lone tile reads one register of each file of 8 in a cycle, and `mul_add` has three operands.
    experiment = experiment_in(
        tmp_path, "kernels: fir\nspace: {size: 1x1, registers: [8, 16, 24], unroll: 1}"
    )
    assert [design.parameters["registers"] for design in iter(Search(experiment, bound).ask, None)] == [24]


@pytest.mark.parametrize("latencies", ["unit", "realistic"])
@pytest.mark.parametrize("topology", ["mesh", "king_mesh", "torus", "ring", "two_hop_mesh"])
def test_kernels_verify_on_every_topology(topology, latencies):
    """`benchmarks/search_topologies.py` runs all the bundled kernels."""
    array = build_array(topology=topology, latencies=latencies)
    for name in ("fir", "biquad", "gcd", "histogram", "spmv", "normalize"):
        graphs = compiled(name, CompileOptions(unroll=1), flow.Target.of(array))
        evaluation = flow.evaluate(graphs, array, MapOptions()).evaluation
        assert evaluation.verified, (name, evaluation.message)
