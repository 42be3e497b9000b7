"""The instruction set `upstream`: programs keep to it, and still give the native result."""

import re
from dataclasses import replace

import pytest
from support.agreement import write_kernel
from support.instruction_reader import run_instructions
from support.random_programs import random_program

from arch_space.build import build_array
from arch_space.files import array_content, parse_array
from neura import flow
from neura.codegen.text import assembly_text, yaml_text
from neura.errors import Unmappable
from neura.execution import dataflow
from neura.execution.compare import difference
from neura.frontend.load import load_kernel
from neura.ir.opcodes import MATH
from neura.ir.upstream_set import operation_fault
from neura.kernels import bundled
from neura.mapping.mapper import map_graph
from neura.options import CompileOptions, MapOptions

MESH = build_array(instruction_set="upstream")
EDGES = [0, 1, -1, 2**31 - 1, -(2**31), 77, -78, 123456789]


def run(source, array=MESH, **options):
    return flow.run(source, array, CompileOptions(**options), MapOptions(effort=0.25))


@pytest.mark.parametrize(("name", "unroll"), [("fir", 3), ("gemm", 2), ("relu", "auto"), ("floyd", 1)])
def test_the_file_alone_runs_with_the_opcodes_of_upstreams_simulator(name, unroll):
    outcome = run(bundled(name), unroll=unroll)
    given, expected = outcome.kernel.inputs, outcome.kernel.expected

    def elements(state):
        return {
            1000 * n + at: int(x)
            for n, arg in enumerate(state.args)
            if arg.ndim
            for at, x in enumerate(arg.flat)
        }

    arguments = [1000 * n if arg.ndim else int(arg) for n, arg in enumerate(given.args)]
    memory = elements(given)
    returned = run_instructions(yaml_text(outcome.program), arguments, memory, outcome.evaluation.cycles)
    assert memory == elements(expected)
    assert returned is not None and expected.returned in (None, returned)


def test_only_phi_start_takes_a_value_from_the_wave_before():
    graph = run(bundled("insertion_sort")).graph
    late = {(graph.ops[edge.target].name, edge.slot, edge.distance) for edge in graph.edges if edge.distance}
    assert late == {("phi_start", 1, 1)}


@pytest.mark.parametrize("word_bits", [32, 64])
@pytest.mark.parametrize(
    "expression",
    [
        "a[i] ^ a[7 - i]",
        "~a[i]",
        "a[i] >> 31",
        "(unsigned)a[i] >> 5",
        "a[i] >> s[i]",
        "(unsigned)a[i] >> s[i]",
    ],
)
def test_what_upstream_lacks_is_built_from_what_it_has(tmp_path, expression, word_bits):
    source = f"void f(int a[8], int s[8], int b[8]) {{ for (int i = 0; i < 8; i++) b[i] = {expression}; }}"
    kernel = write_kernel(tmp_path, source, [EDGES, [3, 0, 31, 30, 31, 1, 30, 7], [0] * 8])
    outcome = run(kernel, replace(MESH, word_bits=word_bits), unroll=1)
    assert outcome.evaluation.verified, outcome.evaluation.message
    assert not re.search(r"XOR|SHR|\) #", assembly_text(outcome.program))


def test_a_global_is_a_further_argument(tmp_path):
    source = "const int t[4] = {5, 9, 2, 7}; unsigned f(unsigned i, unsigned d) { return t[i & 3] + i / d; }"
    outcome = run(write_kernel(tmp_path, source, [4_000_000_001, 3]))
    assert outcome.state.returned == 9 + 4_000_000_001 // 3
    assert "GEP, [arg2]" in assembly_text(outcome.program)


@pytest.mark.parametrize("seed", range(3))
def test_random_programs(tmp_path, seed):
    kernel = load_kernel(write_kernel(tmp_path, *random_program(seed)))
    (variant, *_) = flow.compile_kernel(kernel, CompileOptions(unroll=3), flow.Target.of(MESH)).variants
    assert (
        difference(kernel.expected, dataflow.interpret(variant.graph.function, kernel.inputs).state) is None
    )
    assert {op.name for op in variant.graph.ops if operation_fault(op)} <= {"fsqrt", "udiv", "urem", *MATH}


@pytest.mark.parametrize(
    ("name", "machine", "lack"),
    [
        ("nbody", {}, "`fsqrt`"),
        ("fir", {"topology": "torus"}, "name for a link"),
        ("fir", {"hops": 2}, "moves for `hops`"),
        ("fir", {"memory_bytes": 128}, "DMA"),
    ],
)
def test_what_it_cannot_express_is_named(name, machine, lack):
    row = run(bundled(name), build_array(instruction_set="upstream", **machine), unroll=1).evaluation
    assert row.status == "unmappable" and f"the instruction set `upstream` has no {lack}" in row.message


def test_a_graph_with_our_additions_does_not_map():
    with pytest.raises(Unmappable, match="has no `loop_control`"):
        map_graph(run(bundled("fir"), build_array(), unroll=1).graph, MESH, MapOptions())


def test_a_file_states_it():
    content = array_content(MESH)
    assert content["per_cgra_defaults"]["instruction_set"] == "upstream" and parse_array(content) == MESH
