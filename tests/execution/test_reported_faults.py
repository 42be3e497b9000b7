"""Kernels of the kinds that upstream's users have reported wrong results for."""

import re

import numpy as np
import pytest
from support.agreement import write_kernel

from arch_space.build import build_array
from neura import flow
from neura.codegen.generate import generate
from neura.codegen.text import assembly_text
from neura.execution.simulator import simulate
from neura.frontend.load import load_kernel
from neura.mapping.problem import Problem
from neura.mapping.strategy import find_strategy
from neura.options import CompileOptions, MapOptions

MESH = build_array()
pytestmark = pytest.mark.parametrize(
    "options", [CompileOptions("baseline"), CompileOptions(unroll=1)], ids=["baseline", "full"]
)


@pytest.fixture
def run(tmp_path, options):
    def verified(source, args, array=MESH, suffix=".c"):
        outcome = flow.run(write_kernel(tmp_path, source, args, suffix), array, options)
        assert (outcome.evaluation.status, outcome.evaluation.message) == ("ok", "")
        return outcome

    return verified


def test_an_outer_index_stays_valid_in_the_inner_loop(run):
    source = """void kernel(int *a, int n) {
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i * n + j] = 10 * i + j; }"""
    assert run(source, [[0] * 9, 3]).state.args[0].tolist() == [0, 1, 2, 10, 11, 12, 20, 21, 22]


def test_a_load_sees_the_store_before_it_at_every_ii(tmp_path, options):
    source = """void kernel(int *a, int *to, int *from, int *seen, int n) {
        for (int i = 0; i < n; i++) { a[to[i]] = i + 1; seen[i] = a[from[i]]; } }"""
    args = [[0, 0], [0, 0, 1, 1, 0, 1], [0, 0, 0, 1, 1, 1], [0] * 6, 6]
    kernel = load_kernel(write_kernel(tmp_path, source, args))
    graph = flow.compile_kernel(kernel, options, flow.Target.of(MESH)).variants[0].graph
    problem = Problem(graph, MESH)
    mapper = find_strategy("anneal")(problem, MapOptions())
    iis = range(problem.bounds.mii, MESH.config_words + 1)
    assert len(iis) > 10
    for ii in iis:
        state = simulate(generate(graph, mapper.attempt(ii), MESH), kernel.inputs).state
        assert state.args[3].tolist() == [1, 2, 2, 4, 4, 6], ii


def test_no_register_is_overwritten_while_live(run):
    source = """void kernel(int *a, int *b, int n) {
        for (int i = 0; i < n; i++) {
            int x = a[i], y = x * x, z = y * x, w = (z ^ y) * (z + x);
            b[i] = ((w + x) * y ^ z) - x; } }"""
    x = np.arange(-4, 5)
    outcome = run(source, [x.tolist(), [0] * 9, 9], build_array(2, 2, registers=8, config_words=40))
    assert outcome.state.args[1].tolist() == (((((x**3 ^ x**2) * (x**3 + x)) + x) * x**2 ^ x**3) - x).tolist()
    assert outcome.evaluation.register_utilization > 0.1


def test_generated_code_keeps_constants_and_each_accesss_buffer(run):
    source = """void kernel(int *a, int *b, int *c) {
        c[0] = 1234 - a[0]; c[1] = b[0] * 77; b[1] = 4321; }"""
    outcome = run(source, [[5], [2, 0], [0, 0]])
    assert [array.tolist() for array in outcome.state.args] == [[5], [2, 4321], [1229, 154]]
    assembly = assembly_text(outcome.program)
    assert set(re.findall(r"\[(arg\d|#\d\d+)\]", assembly)) >= {
        "arg0",
        "arg1",
        "arg2",
        "#1234",
        "#77",
        "#4321",
    }
    assert "SUB, [#1234], " in assembly


def test_an_empty_loop_nest(run):
    source = "void kernel(int n) { for (int i = 0; i < n; i++) for (int j = 0; j < 8; j++) {} }"
    assert run(source, [4]).evaluation.cycles > 0


def test_unoptimised_llvm_ir_with_alloca(run):
    source = """
        define i32 @kernel(i32 %n) noinline optnone {
        entry:
          %left = alloca i32
          %sum = alloca i32
          store i32 %n, ptr %left
          store i32 0, ptr %sum
          br label %loop
        loop:
          %i = load i32, ptr %left
          %before = load i32, ptr %sum
          %after = add i32 %before, %i
          store i32 %after, ptr %sum
          %next = sub i32 %i, 1
          store i32 %next, ptr %left
          %more = icmp sgt i32 %next, 0
          br i1 %more, label %loop, label %exit
        exit:
          %result = load i32, ptr %sum
          ret i32 %result
        }"""
    assert run(source, [10], suffix=".ll").state.returned == 55


def test_a_store_just_before_a_void_return(run):
    source = """void kernel(int *a, int *out, int n) {
        int sum = 0; for (int i = 0; i < n; i++) sum += a[i]; *out = sum * sum / 7 + 1; }"""
    assert run(source, [[1, 2, 3, 8], [0], 4]).state.args[1].tolist() == [29]


def test_an_array_of_one_tile(run):
    source = "int kernel(int *a) { int sum = 0; for (int i = 0; i < 50; i++) sum += a[i]; return sum; }"
    assert run(source, [list(range(50))], build_array(1, 1)).state.returned == 1225
