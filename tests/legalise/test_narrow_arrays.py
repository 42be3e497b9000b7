"""C kernels on arrays that are narrower than their types or lack units, simulated and checked natively."""

from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest
from support.agreement import write_kernel
from support.random_graphs import without
from support.random_programs import random_program

from arch_space.build import build_array
from arch_space.files import load_array
from neura import flow
from neura.frontend.load import load_kernel
from neura.kernels import bundled
from neura.options import CompileOptions, KernelSource, MapOptions

PLAIN = CompileOptions(unroll=1)
EACH = "for (int i = 0; i < 64; i++)"
SOURCES = {
    "average": f"void f(uint8_t a[64], uint8_t b[64], uint8_t y[64]) {{ {EACH} y[i] = (a[i] + b[i]) >> 1; }}",
    "detect": """void f(int8_t x[256], int8_t w[256], int8_t hit[1]) {
        int sum = 0; for (int i = 0; i < 256; i++) sum += x[i] * w[i]; hit[0] = sum > 10000; }""",
    "lookup": f"""// inputs: hi=0..63
        void f(uint8_t hi[64], uint8_t lo[64], uint8_t table[16384], uint8_t y[64]) {{
        {EACH} y[i] = table[(hi[i] * 199 + lo[i] * 7) ^ 0x1234]; }}""",
    "q15": f"void f(int16_t a[64], int16_t b[64], int16_t y[64]) {{ {EACH} y[i] = a[i] * b[i] >> 15; }}",
    "requantise": f"""void f(int32_t a[64], int32_t m[64], int8_t y[64]) {{
        {EACH} y[i] = (int32_t)(((int64_t)a[i] * m[i] + (1 << 30)) >> 31) >> 7; }}""",
    "high half": f"void f(int a[64], int b[64], int y[64]) {{ {EACH} y[i] = (int64_t)a[i] * b[i] >> 32; }}",
    "gather": f"""// inputs: p=0..6 q=0..10 r=0..12
        void f(int t[7][11][13], int p[64], int q[64], int r[64], int y[64]) {{
        {EACH} y[i] = t[p[i]][q[i]][r[i]]; }}""",
    "flat stencil": """void f(int a[6 * 4 * 16], int y[6 * 4 * 16]) {
        for (int i = 1; i < 5; i++) for (int j = 1; j < 3; j++) for (int k = 1; k < 15; k++)
          y[k + 16 * (j + 4 * i)] = a[k + 16 * (j + 4 * (i - 1))] + a[k + 16 * (j - 1 + 4 * i)]; }""",
    "thirds": f"void f(int a[64], int y[64]) {{ {EACH} y[i] = a[i] / 3 + a[i] % 16; }}",
    "long result": f"int64_t f(int a[64], int64_t s) {{ {EACH} s += (int64_t)a[i] << 28; return s; }}",
    "pointers": """int f(int16_t a[16], int16_t b[16], int16_t pick[8]) {
        int16_t *rows[8]; int sum = 0;
        for (int i = 0; i < 8; i++) rows[i] = pick[i] % 3 == 0 ? 0 : (pick[i] & 1 ? a : b) + i;
        for (int i = 0; i < 8; i++) { int16_t *p = rows[pick[i] & 7]; if (p) sum += p[3]++; }
        return sum; }""",
    "table": """int16_t left[16] = {5, 6}, right[16] = {7, 8};
        int f(int16_t pick[256]) {
        int16_t *rows[256]; int sum = 0;
        for (int i = 0; i < 256; i++) rows[i] = pick[i] & 1 ? left : right;
        for (int i = 0; i < 256; i++) sum += rows[pick[i] & 255][i & 1];
        return sum; }""",
    "signs": "#include <math.h>\nvoid f(double a[8], double b[8]) {"
    " for (int i = 0; i < 8; i++) a[i] = copysign(a[i], b[i]); }",
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    @cache
    def load(name):
        if name not in SOURCES:
            return load_kernel(bundled(name))
        path = tmp_path_factory.mktemp("kernel") / "kernel.c"
        path.write_text(f"#include <stdint.h>\n{SOURCES[name]}\n")
        return load_kernel(KernelSource(path))

    return load


def verified(kernel, array, options=PLAIN):
    """The simulator runs the encoded bits, and the encoder refuses what the array cannot hold."""
    outcome = flow.evaluate(flow.compile_kernel(kernel, options, flow.Target.of(array)), array, MapOptions())
    assert (outcome.evaluation.message, outcome.evaluation.verified) == ("", True)
    return outcome


@pytest.mark.parametrize(
    ("name", "array", "most"),
    [
        ("average", {"word_bits": 8}, 10),
        ("detect", {"word_bits": 8}, 70),
        ("lookup", {"word_bits": 8}, 16),
        ("q15", {"word_bits": 16}, 10),
        ("requantise", {"word_bits": 32}, 11),
        ("high half", {"word_bits": 64}, 7),
        ("gather", {"multipliers": "none"}, 20),
        ("gather", {"word_bits": 16, "address_terms": 1, "constants": 1}, 14),
        ("thirds", {"word_bits": 32, "dividers": "none"}, 22),
        ("long result", {"word_bits": 32}, 22),
        ("signs", {"word_bits": 32}, 22),
        ("axpy", {"word_bits": 16}, 17),
        ("sobel", {"word_bits": 16}, 31),
    ],
)
def test_a_kernel_runs_on_what_the_array_has_in_few_operations(kernel, name, array, most):
    assert verified(kernel(name), build_array(config_words=32, **array)).evaluation.ops <= most


@pytest.mark.parametrize("options", [PLAIN, CompileOptions("baseline")])
@pytest.mark.parametrize(
    "array", [{"word_bits": 16}, {"word_bits": 16, "memory_bytes": 1024}, {"word_bits": 32}]
)
def test_pointers_are_chosen_stored_and_compared_whether_or_not_a_word_holds_one(kernel, array, options):
    verified(kernel("pointers"), build_array(config_words=96, registers=64, **array), options)


@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize("unroll", [1, 4])
def test_an_index_that_relies_on_addresses_wrapping(kernel, bits, unroll):
    verified(
        kernel("flat stencil"),
        build_array(word_bits=bits, memory_bytes=4096, config_words=64),
        CompileOptions(unroll=unroll),
    )


@pytest.mark.parametrize(("type", "bits"), [("int64_t", 32), ("uint64_t", 32), ("int32_t", 16)])
def test_a_division_too_long_for_the_configuration_memory_becomes_a_loop(tmp_path, type, bits):
    source = f"""#include <stdint.h>
        void f({type} a[49], {type} b[49], {type} y[49]) {{
          for (int i = 0; i < 49; i++) if (b[i]) y[i] = a[i] / b[i] ^ (a[48 - i] % b[i]); }}"""
    most = np.iinfo(type.removesuffix("_t")).max
    numbers = [0, 1, 7, most, most - 1, most // 3, -5 if type[0] == "i" else most // 2 + 2]
    a, b = zip(*product(numbers, numbers), strict=True)
    kernel = load_kernel(write_kernel(tmp_path, source, [a, b, [3] * 49]))
    verified(kernel, build_array(word_bits=bits, memory_bytes=4096), CompileOptions())


def test_a_pointer_that_one_phase_stores_leads_another_to_its_buffer(kernel):
    assert len(verified(kernel("table"), build_array(word_bits=16), CompileOptions()).phases) == 2


@pytest.mark.parametrize("name", ["average", "detect", "sobel"])
def test_loads_extend_and_stores_truncate(kernel, name):
    operations = Counter(op.name for op in verified(kernel(name), build_array()).graph.ops)
    assert operations["sext"] == operations["cast"] == operations["zext"] == 0


@pytest.mark.parametrize("name", ["gemm", "spmv", "insertion_sort", "floyd"])
def test_indices_cost_nothing_more_on_32_bits(kernel, name):
    narrow, wide = (verified(kernel(name), build_array(word_bits=bits)).evaluation for bits in (32, 64))
    assert narrow.ops == wide.ops


def test_shifts_and_masks_become_products_and_sums(kernel):
    verified(kernel("average"), without(build_array(), "logic", "shift", "type_conv"))
    verified(kernel("histogram"), without(build_array(word_bits=32), "logic", "shift", "type_conv"))


def test_tiles_that_only_load_or_store_multiply_matrices(tmp_path):
    (tmp_path / "array.yaml").write_text(
        "per_cgra_defaults: {rows: 4, columns: 4}\n"
        "tile_defaults: {fu_types: [add, mul, phi, grant, cmp, sel, constant, loop_control, return]}\n"
        "tile_overrides:\n"
        + "".join(f"  - {{tile_x: 0, tile_y: {at}, fu_types: [load]}}\n" for at in (0, 1, 2))
        + "".join(f"  - {{tile_x: {at}, tile_y: 3, fu_types: [store]}}\n" for at in (1, 2, 3))
    )
    source = """void f(int a[3][3], int b[3][3], int c[3][3]) {
        for (int i = 0; i < 3; i++) for (int j = 0; j < 3; j++) {
          int s = 0; for (int k = 0; k < 3; k++) s += a[i][k] * b[k][j]; c[i][j] = s; } }"""
    args = [list(range(1, 10)), [1, 0, 0, 0, 2, 0, 0, 0, 3], [0] * 9]
    outcome = verified(load_kernel(write_kernel(tmp_path, source, args)), load_array(tmp_path / "array.yaml"))
    assert outcome.state.args[2].tolist() == [1, 4, 9, 4, 10, 18, 7, 16, 27]


def test_a_buffer_that_is_longer_than_declared_is_indexed_to_its_end(tmp_path):
    source = "int f(char a[1], int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }"
    kernel = load_kernel(write_kernel(tmp_path, source, [[1] * 300, 300]))
    assert verified(kernel, build_array(word_bits=8, config_words=64)).state.returned == 300


@pytest.mark.parametrize("seed", range(4))
def test_random_programs_agree_on_16_and_32_bits(tmp_path, seed):
    kernel = load_kernel(write_kernel(tmp_path, *random_program(seed)))
    for bits, options in ((16, PLAIN), (32, CompileOptions("baseline"))):
        verified(kernel, build_array(word_bits=bits, registers=128, config_words=512), options)


@pytest.mark.parametrize(
    ("seed", "options"),
    [(165, CompileOptions("baseline")), (177, PLAIN)],
    ids=["the bits of a double that never changes", "an offset that cancels a counter's bias"],
)
def test_programs_that_are_hard_for_32_bits(seed, options, tmp_path):
    array = build_array(word_bits=32, config_words=128, memory_bytes=65536)
    row = flow.run(
        write_kernel(tmp_path, *random_program(seed)), array, options, MapOptions(effort=0.25)
    ).evaluation
    assert row.verified, row.message
