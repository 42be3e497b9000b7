"""A C function as a unit: the compiler uses it, and the simulator and the RTL give native code's result."""

import zlib

import numpy as np
import pytest
from support.agreement import write_kernel
from support.rtl_arrays import check_of

from arch_space.build import build_array
from arch_space.cost import Hardware
from arch_space.custom_datapath import parity_masks
from arch_space.custom_entries import UnitEntry, with_custom_units
from arch_space.custom_text import c_source, expression
from arch_space.custom_units import CUSTOM_UNITS, STEP_BLOCKS, CustomUnit, parse_body
from arch_space.errors import InputError
from arch_space.files import array_yaml, load_array
from arch_space.technology import default_table
from neura import flow
from neura.flow.architectures import compile_unit, load_architecture
from neura.flow.mining import find_units
from neura.frontend.load import load_kernel
from neura.ir.opcodes import CASTS, OPERATIONS
from neura.kernels import bundled
from neura.options import CompileOptions, KernelSource

UNITS = """#include <math.h>
#include <stdint.h>
static const int16_t gains[6] = {3, -14, 159, 2653, -58, 979};
float squash(float x) { return x / (1.0f + fabsf(x)); }
uint32_t mix(uint32_t a, uint32_t b) { return ((a >> 7) ^ (b << 3)) * (a | 5); }
int clip(int x, int top) { if (x > top) return top - 1; return x ^ 9; }
int gain(uint8_t which, int x) { return gains[which] * x; }
"""
KERNEL = f"""{UNITS}
void kernel(float f[12], uint32_t u[12], int s[12], const uint8_t w[12]) {{
  for (int i = 0; i < 12; i++) {{
    f[i] = squash(f[i]) * 2.0f;
    u[i] = (5 | u[i]) * ((s[i] << 3) ^ (u[i] >> 7));
    s[i] = gain(w[i], clip(s[i], i));
  }}
}}"""
DRAW = np.random.default_rng(3)
INPUTS = [
    DRAW.normal(size=12).tolist(),
    *(DRAW.integers(*ends, 12).tolist() for ends in ((0, 2**32), (-20, 20), (0, 6))),
]
FILE = """per_cgra_defaults: {rows: 1, columns: 2, ctrl_mem_items: 32, word_bits: 32, float_bits: 32}
tile_defaults:
  fu_types: [add, mul, logic, shift, cmp, sel, type_conv, fmul,
             phi, grant, constant, loop_control, return, mem_indexed]
custom_units:
  - {source: units.c, name: squash, latency: 5, tiles: [[0, 0]]}
  - {source: units.c, name: mix, latency: 2, tiles: one_tile}
  - {source: units.c, name: clip}
  - {source: units.c, name: gain, latency: 3, tiles: checkerboard}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("units")
    (made / "units.c").write_text(UNITS)
    (made / "array.yaml").write_text(FILE)
    return made


@pytest.fixture(scope="module")
def array(folder):
    return load_architecture(folder / "array.yaml")


def used(outcome):
    return {op.name for graph, _ in outcome.phases for op in graph.ops} & set(CUSTOM_UNITS)


def test_calls_and_the_same_expression_run_on_the_units_and_on_their_rtl(array, tmp_path):
    """The array has no divider, so nothing but the unit can do `squash`."""
    outcome = flow.run(write_kernel(tmp_path, KERNEL, INPUTS), array, CompileOptions(unroll=1))
    assert used(outcome) == set(CUSTOM_UNITS[:4]), outcome.evaluation.message
    assert check_of(outcome).run().fault == ""


def test_an_exported_array_needs_no_source(array, tmp_path):
    (tmp_path / "exported.yaml").write_text(array_yaml(array))
    assert load_array(tmp_path / "exported.yaml") == array


def test_a_units_c_text_means_what_its_source_does(array, tmp_path):
    calls = KERNEL.removeprefix(UNITS)
    ours = load_kernel(write_kernel(tmp_path, c_source(array.custom_units) + calls, INPUTS)).expected
    theirs = load_kernel(write_kernel(tmp_path, KERNEL, INPUTS)).expected
    assert [one.tolist() for one in ours.args] == [one.tolist() for one in theirs.args]
    assert expression(array.custom_units[0].body) == "a / (fabs(a) + 1.0)"


def test_a_unit_costs_area_and_stages_shorten_its_clock(array):
    plain = build_array(2, 2, floating_point="none", dividers="none", word_bits=32, float_bits=32)
    entry = UnitEntry(name="squash", body=str(array.custom_units[0].body))
    slow, quick = (
        Hardware(with_custom_units(plain, [entry.model_copy(update={"latency": cycles})]), default_table())
        for cycles in (1, 8)
    )
    before = Hardware(plain, default_table())
    assert before.area_mm2 < quick.area_mm2 and before.clock_ns <= quick.clock_ns < slow.clock_ns


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("int f(int n) { int s = 1; while (n) s = s * s + n--; return s; }", r"f\.c:1: 'f' has a loop"),
        ("int t[4]; int f(int n) { return t[n]; }", "reads no memory but a `const` table"),
        ("int t; int f(int n) { return t = n + 1; }", "cannot hold `store`"),
        ("int f(int a, int b) { return a / b; }", "cannot hold `div`"),
        ("void f(int a) {}", "takes 1 to 4 numbers and returns one"),
    ],
)
def test_a_function_that_is_no_expression_is_refused(text, cause, tmp_path):
    (tmp_path / "f.c").write_text(text)
    with pytest.raises(InputError, match=cause):
        compile_unit(tmp_path / "f.c", "f")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{name: f, body: 'i64 a; i64 v0 = add(a, a)'}", r"custom_units\[0\]: 'f' works on i64"),
        ("{name: f, body: 'i8 a; i8 v0 = add(a, b)'}", "body: 'b' is no input"),
        ("{name: f, body: 'i8 a; i8 v0 = load(a)'}", "cannot hold `load`"),
        ("{name: f, body: 'i8 a; i8 v0 = not(a)', tiles: [[9, 0]]}", "only those that the array has"),
        ("{name: 'f()', body: 'i8 a; i8 v0 = not(a)'}", "not the name of a C function"),
        ("{name: f}", "needs either `source` or `body`"),
    ],
)
def test_a_wrong_entry_is_named(entry, cause, tmp_path):
    (tmp_path / "a.yaml").write_text(f"per_cgra_defaults: {{word_bits: 32}}\ncustom_units: [{entry}]")
    with pytest.raises(InputError, match=cause):
        load_architecture(tmp_path / "a.yaml")


def test_a_body_holds_only_pure_operations():
    for name in STEP_BLOCKS.keys() - {"table"}:
        assert name.removeprefix("cast.") in CASTS or OPERATIONS[name].meaning or OPERATIONS[name].body


def test_found_units_shorten_a_recurrence():
    source, plain = bundled("crc32"), build_array(2, 2, floating_point="none", dividers="none", word_bits=32)
    found = find_units([load_kernel(source)], plain, 2)
    before, after = (
        flow.run(source, one) for one in (plain, with_custom_units(plain, [unit.entry for unit in found]))
    )
    assert found[0].time_saved > 0.1 and used(after) and after.evaluation.verified
    assert after.evaluation.cycles < 0.75 * before.evaluation.cycles
    assert c_source([CustomUnit("f", parse_body(found[0].entry.body))]).count("return") == 1


def test_a_unit_on_one_tile_does_not_hold_up_the_others(tmp_path):
    (source := tmp_path / "mixes.c").write_text(
        "void kernel(int x[512]) { for (int i = 0; i < 512; i++) { int v = x[i];\n"
        "#pragma clang loop unroll(full)\n"
        "for (int k = 1; k < 7; k++) v = (v ^ k) + i; x[i] = v; } }"
    )
    body = "i32 a; i32 b; i32 c; i32 v0 = xor(a, b); i32 v1 = add(v0, c)"
    plain = build_array(word_bits=32, config_words=64)
    extended = with_custom_units(plain, [UnitEntry(name="mix", body=body, tiles="one_tile")])
    before, after = (flow.run(KernelSource(source), array) for array in (plain, extended))
    assert after.evaluation.verified and used(after)
    assert after.evaluation.cycles < 1.2 * before.evaluation.cycles < 512 * 6 / 2


@pytest.mark.parametrize("flaw", [0, 64])
def test_a_linear_table_is_exclusive_ors_and_a_nearly_linear_one_is_not(flaw, tmp_path):
    entries = [zlib.crc32(bytes([byte])) ^ flaw * (byte == 77) for byte in range(256)]
    text = f"""static const unsigned sums[256] = {{{", ".join(f"{one}u" for one in entries)}}};
    unsigned look(unsigned char at, unsigned x) {{ return sums[at] ^ x; }}
    void kernel(const unsigned char at[256], unsigned x[256]) {{
      for (int i = 0; i < 256; i++) x[i] = look(at[i], x[i]);
    }}"""
    source = write_kernel(tmp_path, text, [list(range(256)), [0] * 256])
    (tmp_path / "a.yaml").write_text(
        FILE.partition("  - ")[0] + f"  - {{source: {source.path.name}, name: look}}"
    )
    array = load_architecture(tmp_path / "a.yaml")
    (step,) = (step for step in array.custom_units[0].body.steps if step.table)
    assert (parity_masks(step) is None) == bool(flaw)
    outcome = flow.run(source, array, CompileOptions(unroll=1))
    assert used(outcome) and check_of(outcome).run().fault == ""
