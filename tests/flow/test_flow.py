import json
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import pytest
from support import SHARED, needs_shared
from support.sources import load

from arch_space.build import build_array
from arch_space.files import load_array
from neura import flow, kernels
from neura.errors import CompileError
from neura.frontend.inputs import state_json
from neura.frontend.load import load_kernel
from neura.ir import size
from neura.options import CompileOptions, MapOptions

SMALL = [name for name in kernels.names() if kernels.bundled(name).inputs]
MESH = build_array()


@cache
def kernel(name):
    return load_kernel(kernels.bundled(name))


def evaluate(loaded, array=MESH, **options):
    compiled = flow.compile_kernel(loaded, CompileOptions(**options), flow.Target.of(array))
    return flow.evaluate(compiled, array, MapOptions())


@pytest.mark.parametrize("name", SMALL)
def test_a_bundled_kernel_verifies_and_beats_plain_flattening(name):
    compiled = flow.compile_kernel(kernel(name), CompileOptions(), flow.Target.of(MESH))
    full = flow.evaluate(compiled, MESH, MapOptions()).evaluation
    plain = evaluate(kernel(name), opt="baseline").evaluation
    assert (full.status, full.verified, plain.status, plain.verified) == ("ok", True, "ok", True)
    assert (full.waves - 1) * full.ii < full.cycles <= plain.cycles
    least = flow.bound(compiled, MESH)
    assert least.cycles <= full.cycles and least.ii_per_iteration <= full.ii_per_iteration


def test_a_bound_expects_the_stalls_of_a_single_bank():
    array = build_array(banks=1)
    compiled = flow.compile_kernel(kernel("jacobi2d"), CompileOptions(unroll=1), flow.Target.of(array))
    stalls = flow.evaluate(compiled, array, MapOptions()).evaluation.stall_cycles
    assert stalls and flow.bound(compiled, array).likely_stall_cycles == pytest.approx(stalls, rel=0.5)


@needs_shared
@pytest.mark.parametrize("name", ["fft", "sobel", "spmv", "gcd"])
def test_the_referee_accepts_the_mapping_and_the_results_are_gccs(name, tmp_path):
    arch = SHARED / "arch" / "king4x4.yaml"
    outcome = evaluate(kernel(name), load_array(arch))
    assert state_json(outcome.state) == json.loads((SHARED / "kernels" / f"{name}.expected.json").read_text())
    flow.write_outputs(outcome, tmp_path)
    for number, phase in enumerate(outcome.phases):
        file = tmp_path / (f"phases/{number}.mlir" if len(outcome.phases) > 1 else "mapped.mlir")
        referee = [sys.executable, SHARED / "tools" / "check_mapping.py", file, arch]
        assert (
            subprocess.run(referee, capture_output=True, text=True).stdout
            == f"II {phase.mapped.mapping.ii}: legal\n"
        )


def test_a_row_is_the_same_after_the_compiled_kernel_has_been_sent_elsewhere():
    compiled = flow.compile_kernel(kernel("spmv"), CompileOptions(), flow.Target.of(MESH))
    copies = compiled, pickle.loads(pickle.dumps(compiled))
    here, there = (replace(flow.evaluate(c, MESH, MapOptions()).evaluation, map_seconds=0) for c in copies)
    assert here == there


def test_a_wrong_reference_is_a_mismatch():
    wrong = replace(
        kernel("fir"), expected=replace(kernel("fir").expected, returned=kernel("fir").expected.returned + 1)
    )
    row = evaluate(wrong).evaluation
    assert (row.status, row.verified) == ("mismatch", False)
    assert row.message == "in the interpreter, the return value is 29920, not 29921"


def test_a_larger_array_takes_a_larger_unroll_factor_and_fewer_cycles():
    small, large = (evaluate(kernel("conv3x3"), build_array(side, side)).evaluation for side in (2, 6))
    assert large.unroll_factor > small.unroll_factor and 3 * large.cycles < small.cycles
    assert large.ii_per_iteration == large.ii / large.unroll_factor


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("nbody", {"float_bits": 32}, "needs 64-bit floats, the array's have 32 bits"),
        (
            "fir",
            {"memory_bytes": 64},
            "has 512 bytes of data, a scratchpad of 64, and 'x' (256 bytes) can neither fit nor be tiled",
        ),
        ("gcd", {"dividers": "none"}, "no tile has `div`"),
    ],
)
def test_a_design_that_cannot_hold_a_kernel_says_why(name, array, message):
    row = evaluate(kernel(name), build_array(**array)).evaluation
    assert (row.status, row.message, row.verified, row.cycles) == ("unmappable", message, False, None)


SKIPS = """int kernel(const char word[4], const char text[64], const int back[4]) {
  int at = 0, found = 0;
  for (int i = 0; i < 64; i++) {
    while (at > 0 && word[at] != text[i]) at = back[at - 1];
    if (word[at] == text[i]) at++;
    if (at >= 4) found++, at = back[at - 1];
  }
  return found;
}"""


def test_the_optimiser_needs_no_more_words_or_cycles_than_plain_flattening(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "abcdabdabcdd" * 5 + "abcd"
    loaded = load(SKIPS, [list(b"abcd"), list(text.encode()), [0] * 4])
    plain = evaluate(loaded, build_array(config_words=64), opt="baseline").evaluation
    full = evaluate(loaded, build_array(config_words=plain.ii))
    assert (full.evaluation.status, full.state.returned) == ("ok", text.count("abcd"))
    assert full.evaluation.cycles <= plain.cycles


def test_a_refusal_names_the_fewest_words_that_would_do():
    def row(words):
        return evaluate(kernel("fir"), build_array(config_words=words), unroll=16).evaluation

    words = int(row(1).message.split()[2][:-1])
    assert (row(words - 1).status, row(words).status != "unmappable") == ("unmappable", True)


def test_a_graph_past_the_limit_is_a_fault_of_the_kernel_and_not_of_a_design(monkeypatch):
    loaded, options = kernel("gemm"), CompileOptions(opt="baseline")
    ops = evaluate(loaded, opt="baseline").evaluation.ops
    monkeypatch.setattr(size, "MAX_OPERATIONS", ops - 1)
    with pytest.raises(CompileError, match=f"has {ops} operations, and the limit is {ops - 1}$"):
        flow.compile_kernel(loaded, options, flow.Target.of(MESH))


def test_indices_fit_any_word(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy = load(
        "void kernel(const char a[300], char b[300]) { for (long i = 0; i < 300; i++) b[i] = a[i] ^ 1; }"
    )
    assert evaluate(copy, build_array(word_bits=8)).evaluation.verified


@pytest.mark.parametrize(
    ("name", "array", "limit"),
    [
        ("histogram", MESH, "recurrence"),
        ("fir", build_array(memory_tiles="left"), "memory_ports"),
        ("dct8", MESH, "unit"),
    ],
)
def test_a_row_says_what_limits_it(name, array, limit):
    assert evaluate(kernel(name), array, unroll=8 if name == "fir" else 1).evaluation.limit == limit
