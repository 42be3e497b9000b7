"""The defaults give kernels what they need, and nothing that none of them uses."""

import json
from dataclasses import asdict
from functools import cache

import pytest
from support.sources import load

from arch_space.build import build_array
from neura import flow
from neura.flow.needs import Needs, fitted
from neura.flow.sizing import fitted_array, needs_of
from neura.frontend.load import load_kernel
from neura.kernels import bundled
from neura.options import CompileOptions, MapOptions

COSTLY = {"mul", "div", "fadd", "fmul", "fdiv", "fmath", "vfmul", "fadd_fadd", "fmul_fadd"}


@cache
def kernel(name):
    return load_kernel(bundled(name))


def costly_units(array):
    return COSTLY & set().union(*(tile.units for tile in array.tiles))


def evaluation(name, array, options):
    compiled = flow.compile_kernel(kernel(name), options, flow.Target.of(array))
    return flow.evaluate(compiled, array, MapOptions()).evaluation


@pytest.mark.parametrize(
    ("name", "word_bits", "datapath_bits", "units"),
    [
        ("fir", 32, 32, {"mul"}),
        ("sobel", 16, 16, set()),
        ("relu", 32, 32, set()),  # it divides by a constant
        ("gcd", 32, 32, {"div"}),
        ("axpy", 32, 32, {"fadd", "fmul", "fmul_fadd"}),
        ("nbody", 32, 64, {"fadd", "fmul", "fmul_fadd", "fdiv"}),
    ],
)
@pytest.mark.parametrize("options", [CompileOptions(unroll=2), CompileOptions("baseline")])
def test_a_kernel_runs_on_just_the_widths_and_units_that_it_uses(
    name, word_bits, datapath_bits, units, options
):
    array = fitted_array(kernel(name), options)
    assert (array.word_bits, array.datapath_bits, costly_units(array)) == (word_bits, datapath_bits, units)
    row = evaluation(name, array, options)
    assert row.verified and row.footprint_bytes <= array.memory_bytes <= 1.25 * row.footprint_bytes + 512


def test_loop_control_does_not_hide_what_narrow_words_cost_a_nest(tmp_path, monkeypatch):
    """On 16 bits this takes five times the cycles, once it is unrolled."""
    monkeypatch.chdir(tmp_path)
    nest = load("""void kernel(const int in[128 * 64], const int taps[9], int out[128 * 64]) {
      for (int y = 0; y < 126; y++) for (int x = 0; x < 62; x++) {
        int sum = 0;
        for (int i = 0; i < 3; i++) for (int j = 0; j < 3; j++)
          sum += taps[3 * i + j] * in[64 * (y + i) + x + j];
        out[64 * y + x] = sum; } }""")
    assert needs_of([nest]).word_bits == 32


@pytest.mark.parametrize("stores", [90, 300])
def test_a_long_loop_of_guarded_stores_stays_loaded_and_multiplies_its_row_once(
    stores, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    body = "".join(f"if (x[i + {n}] > 0) y[i][{n}] = {n};" for n in range(stores))
    kernel = load(
        f"void kernel(int x[512], int y[64][{stores}]) {{ for (int i = 0; i < 64; i++) {{ {body} }} }}"
    )
    array = fitted_array(kernel, CompileOptions())
    row = flow.evaluate(
        flow.Compiled(kernel, CompileOptions(), flow.Target.of(array)), array, MapOptions()
    ).evaluation
    assert row.verified and row.reconfiguration_cycles == 0
    assert sum(phase.ops / phase.unroll_factor for phase in row.phases) < 7 * stores  # 10 with a product each


@pytest.mark.parametrize("side", [2, 5])
def test_one_array_serves_several_kernels_and_its_needs_survive_as_json(side):
    names = "sobel", "gcd", "biquad"
    needs = Needs(**json.loads(json.dumps(asdict(needs_of(map(kernel, names))))))
    array = build_array(side, side, latencies="realistic", **fitted(needs, side, side))
    assert costly_units(array) == {"div", "fadd", "fmul", "fmul_fadd"}
    assert all(evaluation(name, array, CompileOptions(unroll=1)).verified for name in names)
