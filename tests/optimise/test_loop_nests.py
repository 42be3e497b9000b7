"""Nests that need each transformation. What the array computes is checked against native code."""

from dataclasses import replace

import numpy as np
import pytest
from support.affine_nests import OTHER_SIZES, affine_program
from support.agreement import write_kernel
from support.sources import load

from arch_space.build import build_array
from neura import flow
from neura.errors import CompileError
from neura.execution import control_flow, dataflow
from neura.execution.compare import difference
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, MapOptions
from neura.passes.nests.rewrites import rewrites
from neura.passes.optimise.nest import Loop, loops, walk
from neura.passes.optimise.optimiser import Optimiser, Plan
from neura.passes.optimise.unroll_and_jam import has_jammable_shape

ARRAY = build_array(config_words=24)
TARGET = flow.Target.of(ARRAY)
EACH = "for (int i = 1; i < 15; i++) for (int j = 1; j < 15; j++)"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def kernel_of(body, type="unsigned"):
    return load(f"void kernel({type} a[16][16], {type} b[16][16], {type} x[16], {type} y[16]) {{ {body} }}")


def reordered(kernel):
    function = rewrites(kernel.function, kernel.inputs, kernel.block_counts)[-1]
    assert difference(kernel.expected, control_flow.interpret(function, kernel.inputs).state) is None
    return Optimiser(function, TARGET, reassociate=False)


def carries_dependence(optimiser, loop, path):
    exact = optimiser.dependences
    return any(exact.collide(*pair, len(path)) for pair in exact.conflicts(loop))


def serial_inner_loops(optimiser):
    """The innermost loops that carry a dependence, with no parallel loop right round them."""
    nested = [(loop, path) for loop, path in walk(optimiser.body) if isinstance(loop, Loop) and path]
    return [
        loop
        for loop, path in nested
        if loop.is_innermost and (loop.carried or carries_dependence(optimiser, loop, path))
        if carries_dependence(optimiser, path[-1], path[:-1])
    ]


def cycles(kernel):
    row = flow.evaluate(flow.compile_kernel(kernel, CompileOptions(), TARGET), ARRAY, MapOptions()).evaluation
    assert row.verified, row.message
    return row.cycles


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(
            "for (int i = 0; i < 16; i++) for (int j = 0; j < i; j++) {"
            " unsigned s = a[i][j]; for (int k = 0; k < j; k++) s -= a[i][k] * a[j][k]; a[i][j] = s / 3; }",
            id="interchange",
        ),
        pytest.param(f"{EACH} x[j] += x[i] * b[i][j];", id="splitting"),
        pytest.param(f"{EACH} a[i][j] = a[i - 1][j] * a[i][j - 1] + 1;", id="skewing"),
        pytest.param(f"{EACH} a[i][j] = a[i - 1][j + 1] * a[i][j - 1] + 1;", id="skewing by two"),
    ],
)
def test_reordering_leaves_no_inner_loop_serial(body):
    kernel = kernel_of(body)
    assert serial_inner_loops(Optimiser(kernel.function, TARGET, reassociate=False))
    assert not serial_inner_loops(reordered(kernel))


def test_sibling_loops_are_distributed_into_perfect_nests():
    rows = "for (int j = 0; j < 16; j++)"
    body = reordered(
        kernel_of(f"for (int i = 0; i < 16; i++) {{ {rows} a[i][j] *= 3; {rows} x[j] += a[i][15 - j]; }}")
    ).body
    assert [len(loops([nest])) for nest in body if isinstance(nest, Loop)] == [2, 2]


@pytest.mark.parametrize(("read", "nests"), [("a[i][j]", 1), ("a[i + 1][j]", 2)])
def test_a_producer_is_fused_with_its_consumer_unless_that_reads_ahead(read, nests):
    kernel = kernel_of(f"{EACH} a[i][j] = x[i] * y[j]; {EACH} b[i][j] += {read};")
    function = [kernel.function, *rewrites(kernel.function, kernel.inputs, kernel.block_counts)][-1]
    assert len(loops(Optimiser(function, TARGET, reassociate=False).body)) == 2 * nests


@pytest.mark.parametrize(("shift", "legal"), [(-1, True), (0, True), (1, False)])
def test_jamming_is_refused_when_a_dependence_would_point_backwards(shift, legal):
    optimiser = Optimiser(kernel_of(f"{EACH} a[i][j] = a[i - 1][j + {shift}] + 1;").function, TARGET, False)
    assert optimiser.dependences.can_jam((loops(optimiser.body)[0],), ()) == legal


def test_register_blocking_uses_each_load_several_times():
    product = "double s = 0; for (int k = 0; k < 16; k++) s += a[i][k] * a[k][j]; b[i][j] = s;"
    # With two loads for each of its 14 * 14 * 16 products, seven memory tiles would need 896 cycles.
    assert cycles(kernel_of(f"{EACH} {{ {product} }}", "double")) < 700


@pytest.mark.parametrize("inner", ["int j = i; j < 64; j++", "int j = 63 - i; j >= 0; j--"])
def test_float_sums_of_different_lengths_run_side_by_side(inner):
    lag = f"float s = 0; for ({inner}) s += x[j] * x[63 - j]; r[i] = s;"
    source = f"void kernel(float x[64], float r[16]) {{ for (int i = 0; i < 16; i++) {{ {lag} }} }}"
    # One sum at a time takes a cycle for each of the 904 additions.
    assert cycles(load(source)) < 600


def test_the_stages_of_a_butterfly_network_become_counted_loops():
    body = reordered(
        kernel_of(
            "for (int h = 1; h < 16; h *= 2) for (int k = 0; k < 16; k += 2 * h) for (int j = 0; j < h; j++)"
            " { unsigned u = x[k + j], v = x[k + j + h]; x[k + j] = u + v; x[k + j + h] = u - v; }"
        )
    ).body
    assert [loop.counter.trips for loop in loops(body) if loop.is_innermost] == [1, 2, 4, 8]


@pytest.mark.parametrize(
    ("rows", "dependent"),
    [(("t & 1", "(t & 1) ^ 1"), False), (("t & 1", "(t + 1) & 1"), False), (("t & 1", "(t >> 1) & 1"), True)],
)
def test_the_halves_of_a_ping_pong_buffer_are_told_apart(rows, dependent):
    step = "a[{}][j] = a[{}][15 - j] + 1;".format(*rows)
    kernel = kernel_of(f"for (int t = 0; t < 9; t++) for (int j = 0; j < 16; j++) {step}")
    optimiser = Optimiser(kernel.function, TARGET, reassociate=False)
    outer, inner = loops(optimiser.body)
    assert carries_dependence(optimiser, inner, (outer,)) == dependent


def test_a_histogram_takes_less_than_the_three_cycles_of_load_add_and_store():
    source = "void kernel(const int x[120], int bins[4]) { for (int i = 0; i < 120; i++) bins[x[i] & 3]++; }"
    assert cycles(load(source)) < 2.5 * 120


PROMISED = """void kernel(int d, int a[64]) {
#pragma clang loop vectorize(assume_safety)
  for (int i = 8; i < 32; i++)
    a[i + d] = a[i] * 3 + 1;
}"""


@pytest.mark.parametrize("distance", [24, -1])
def test_a_promise_removes_the_recurrence(distance):
    kernel = load(PROMISED, [distance, list(range(64))])
    assert cycles(kernel) < 2 * 24


def test_a_promise_that_the_inputs_break_is_refused_by_line():
    with pytest.raises(CompileError, match=r"line [23]: .* line 4 reads what line 4 wrote"):
        cycles(load(PROMISED, [2, list(range(64))]))


@pytest.mark.parametrize("seed", [*range(10), 103])
def test_random_affine_nests_are_right_for_their_own_sizes_and_for_others(seed, tmp_path):
    kernel = load_kernel(write_kernel(tmp_path, *affine_program(seed)))
    others = ((np.array(n, np.int32), np.array(m, np.int32), *kernel.inputs.args[2:]) for n, m in OTHER_SIZES)
    cases = [kernel.inputs, *(replace(kernel.inputs, args=args) for args in others)]
    optimiser = Optimiser(kernel.function, TARGET, reassociate=False)
    exact, factors = optimiser.dependences, {}
    for loop, path in walk(optimiser.body):
        if isinstance(loop, Loop):
            jams = has_jammable_shape(loop, optimiser.body, exact.sums) and exact.can_jam(
                (*path, loop), factors
            )
            factors[loop.header] = 2 + seed % 2 if jams or loop.is_innermost else 1
    jammed, _ = optimiser.optimise(Plan(factors))
    forms = rewrites(kernel.function, kernel.inputs, kernel.block_counts)
    for inputs in cases:
        expected = control_flow.interpret(kernel.function, inputs).state
        assert difference(expected, dataflow.interpret(jammed, inputs).state) is None
        for function in forms:
            assert difference(expected, control_flow.interpret(function, inputs).state) is None
