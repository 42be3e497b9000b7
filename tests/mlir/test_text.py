import subprocess
import sys

import numpy as np
import pytest
from support import SHARED, needs_shared
from support.mlir import assert_same, function_in, names_in, optimised, run, state_for

from arch_space.build import build_array
from neura.frontend.load import load_kernel
from neura.ir import F32, F64, I1, I64, PTR, Block, Const, Function, Op, Value
from neura.mapping.graph import Graph
from neura.mapping.legality import faults
from neura.mapping.mapper import map_graph
from neura.mlir.mapped import mapped_text, read_mapped
from neura.mlir.text import function_text, read_functions
from neura.options import KernelSource, MapOptions
from neura.passes.pipelines import baseline

SOURCE = """
struct point { char tag; float x; };
static const unsigned short table[4] = {65535, 2, 3, 4};
int calls = 7;
unsigned long kernel(struct point p[4], unsigned char n) {
  unsigned long local[4], sum = 0;
  for (int i = 0; i < 4; i++) local[(i + n) & 3] = table[i], p[i].x = p[p[i].tag & 3].x * 0.1f;
  for (int i = 0; i < 4; i++) sum = sum * 3 - local[i];
  calls++;
  return sum;
}
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "k.c"
    path.write_text(SOURCE)
    return load_kernel(KernelSource(path))


def test_a_c_kernel_stands_alone_as_text(kernel):
    function = function_in(optimised(function_text(kernel.function)))
    assert (function.params, function.globals) == (kernel.function.params, kernel.function.globals)
    assert function.returns == np.uint64
    assert_same(kernel.expected, run(function, kernel.inputs))


@pytest.mark.parametrize(
    "array",
    [
        build_array(),
        build_array(hops=3),
        build_array(topology="torus", link_latency=2, load_latency=3, config_words=40),
    ],
)
def test_a_mapping_reads_back(tmp_path, kernel, array):
    graph = Graph.of(baseline(kernel.function))
    result = map_graph(graph, array, MapOptions())
    (tmp_path / "mapped.mlir").write_text(mapped_text(graph, result, array))
    again, mapping = read_mapped(tmp_path / "mapped.mlir", array)
    assert (again.edges, again.orders) == (graph.edges, graph.orders) and graph.orders
    assert [op.line for op in again.ops] == [op.line for op in graph.ops]
    assert (mapping.ii, mapping.tiles, mapping.times) == (
        result.mapping.ii,
        result.mapping.tiles,
        result.mapping.times,
    )
    assert faults(again, array, mapping) == []
    assert_same(kernel.expected, run(again.function, kernel.inputs))


@needs_shared
@pytest.mark.parametrize("name", ["gemv", "dense_dot6"])
def test_the_referee_accepts_a_mapping_of_the_same_graph(monkeypatch, name):
    monkeypatch.syspath_prepend(SHARED / "tools")
    import check_mapping as referee

    path, array = SHARED / "graphs" / f"{name}.mlir", build_array()
    graph = Graph.of(read_functions(path)[0])
    text = mapped_text(graph, map_graph(graph, array, MapOptions()), array)
    assert referee.check(text, referee.read_array(SHARED / "arch/mesh4x4.yaml"))[1] == []
    assert referee.shape(referee.read_ops(text)) == referee.shape(referee.read_ops(path.read_text()))


NUMBERS = (
    0.1,
    -0.0,
    1e-45,
    5e-324,
    3.4028235e38,
    1e22,
    16777217.0,
    1 / 3,
    float("inf"),
    -float("inf"),
    float("nan"),
)


@pytest.mark.parametrize(
    "constant",
    [
        *(Const.of(type, x) for type in (F32, F64) for x in NUMBERS),
        Const(I64, -(2**63)),
        Const(I1, 1),
        Const(PTR, 0),
    ],
)
def test_a_constant_keeps_every_bit(constant):
    ops = [Op("constant", [constant], [Value(constant.type)]), Op("return")]
    text = function_text(Function("k", [], None, {0: Block([], ops)}))
    for source in (text, optimised(text)):
        assert next(function_in(source).ops()).operands == [constant]


def test_upstreams_bulk_operations_are_read_unchanged():
    text = """func.func @k(%arg0: !llvm.ptr) attributes {dataflow_mode = "predicate"} {
      %n = "neura.grant_once"() <{constant_value = 8 : i64}> : () -> !neura.data<i64, i1>
      %p = neura.alloca %n : !neura.data<i64, i1> -> !neura.data<!llvm.ptr, i1>
      "neura.memset"(%p, %n) <{is_volatile = false}> {rhs_value = 0 : i8}
          : (!neura.data<!llvm.ptr, i1>, !neura.data<i64, i1>) -> ()
      neura.return_void %n : !neura.data<i64, i1>
      neura.yield
    }"""
    again = function_in(function_text(function_in(text)))
    assert names_in(again) == ["grant_once", "alloca", "memset", "return_void"]


def test_a_counter_may_restart_by_a_bare_attribute():
    text = """func.func @k() -> i64 {
      %i, %more = "neura.loop_control"() {lhs_value = true, start = 0, end = 2, step = 1, restart,
          iterationType = "increment"} : () -> (!neura.data<i64, i1>, !neura.data<i1, i1>)
      %late = neura.reserve : !neura.data<i64, i1>
      %sum = "neura.add"(%i, %late) : (!neura.data<i64, i1>, !neura.data<i64, i1>) -> !neura.data<i64, i1>
      neura.ctrl_mov %i -> %late {distance = 3} : !neura.data<i64, i1> !neura.data<i64, i1>
      %first = "neura.grant_once"(%sum) : (!neura.data<i64, i1>) -> !neura.data<i64, i1>
      neura.return_value %first : !neura.data<i64, i1>
      neura.yield
    }"""
    function = function_in(text)
    assert run(function, state_for(function)).returned == 1


def test_writing_does_not_import_xdsl():
    code = "import sys, neura.mlir.mapped; sys.exit('xdsl' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
