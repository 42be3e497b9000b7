"""What the optimiser promises of its graphs, on kernels that it was not built on."""

from collections import Counter
from dataclasses import replace

import pytest
from support.sources import load

from arch_space.build import build_array
from neura import flow
from neura.ir.opcodes import LOADS, STORES
from neura.mapping.bounds import bounds
from neura.options import CompileOptions, MapOptions

ARRAY = build_array(config_words=64)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def variants(source, args=None, array=ARRAY, unroll=1, **options):
    kernel = load(source, args)
    compiled = flow.compile_kernel(kernel, CompileOptions(unroll=unroll, **options), flow.Target.of(array))
    assert flow.evaluate(compiled, array, MapOptions()).evaluation.verified
    return compiled.variants


def names(variant):
    return Counter(op.name for op in variant.graph.ops)


def recurrence(variant):
    return bounds(variant.graph, ARRAY).rec_mii


def loads(variant):
    return sum(op.name in LOADS for op in variant.graph.ops)


@pytest.mark.parametrize(
    "loop",
    [
        "for (int i = 0; i < n; i++) b[i] = a[i] + 1;",
        "for (int i = n; i >= 1; i -= 2) b[i] = a[i] + 1;",
        "for (unsigned long i = 0; i < (unsigned)n; i++) b[i] = a[i] + 1;",
        "for (unsigned i = n; i--;) b[i] = a[i] + 1;",
        "for (const int *end = a + n; a < end;) *b++ = *a++ + 1;",
    ],
)
def test_a_counted_loop_is_one_counter_and_no_recurrence(loop):
    plain = variants(f"void kernel(int n, const int *a, int *b) {{ {loop} }}", [9, [1] * 10, [0] * 10])[0]
    assert (names(plain)["loop_control"], names(plain)["icmp"], names(plain)["phi"]) == (1, 0, 0)
    assert recurrence(plain) == 1


def test_a_rectangular_nest_has_no_recurrence_and_a_wave_for_each_iteration():
    plain = variants("""
        void kernel(const int a[3][4][5], int b[5][4][3]) {
          for (int i = 0; i < 3; i++) for (int j = 0; j < 4; j++) for (int k = 0; k < 5; k++)
            b[k][j][i] = a[i][j][k];
        }""")[0]
    assert (recurrence(plain), plain.profile.waves) == (1, 60)
    assert names(plain)["gep"] <= 1 and names(plain)["mul"] == names(plain)["add"] == 0


def test_an_empty_row_of_a_triangular_nest_takes_one_wave():
    plain = variants("""
        void kernel(const int a[5][5], int y[5]) {
          for (int i = 0; i < 5; i++) { int s = 0; for (int j = 0; j < i; j++) s += a[i][j]; y[i] = s; }
        }""")[0]
    assert (names(plain)["loop_control"], plain.profile.waves) == (2, 1 + 1 + 2 + 3 + 4)


def test_a_sum_over_a_nest_is_one_phi_and_one_add():
    plain = variants("""
        int kernel(const int a[6][7]) {
          int s = 0;
          for (int i = 0; i < 6; i++) for (int j = 0; j < 7; j++) if (a[i][j] > 0) s += a[i][j] * 3;
          return s;
        }""")[0]
    assert (recurrence(plain), names(plain)["phi"]) == (2, 1)


@pytest.mark.parametrize(
    ("update", "cycles"), [("s += a[i] * a[i]", 2), ("s ^= a[i]", 2), ("s = a[i] > s ? a[i] : s", 3)]
)
def test_unrolling_an_integer_reduction_does_not_lengthen_its_recurrence(update, cycles):
    loop = f"for (int i = 0; i < n; i++) {update};"
    source = f"int kernel(const int a[40], int n) {{ int s = 0; {loop} return s; }}"
    plain = variants(source, [list(range(40)), 37], unroll=5)[0]
    assert (recurrence(plain), plain.profile.waves) == (cycles, 8)


def test_a_float_sum_is_split_only_on_request():
    source = """
        float kernel(const float a[64]) {
          float s = 0;
          for (int i = 0; i < 64; i++) s += a[i] / 3;
          return s;
        }"""
    assert recurrence(variants(source, unroll=8)[0]) > 4
    assert recurrence(variants(source, unroll=8, reassociate=True)[0]) == 2


def test_only_accesses_that_can_collide_are_ordered():
    source = "void kernel(int a[64]) {{ for (int i = 0; i < 20; i++) a[{}] = a[{}] * 3; }}"
    assert variants(source.format("2 * i", "2 * i + 1"))[0].graph.orders == ()
    assert [order.distance for order in variants(source.format("i + 7", "i"))[0].graph.orders] == [7]


def test_a_stored_value_is_forwarded_to_the_next_iteration():
    plain, forwarded = variants("void kernel(int a[32]) { for (int i = 1; i < 32; i++) a[i] ^= a[i - 1]; }")
    assert (recurrence(plain), recurrence(forwarded)) == (3, 2)


def test_a_stencil_can_load_each_element_once():
    source = """
        void kernel(const int a[68], int b[64]) {
          for (int i = 0; i < 64; i++) b[i] = a[i] + a[i + 1] * 2 + a[i + 2] * 5 + a[i + 3] * 7 + a[i + 4];
        }"""
    plain, reusing = variants(source)
    assert (loads(plain), loads(reusing), reusing.profile.waves) == (5, 1, 68)
    assert loads(variants(source, unroll=4)[0]) == 8


def test_a_short_inner_loop_disappears_and_its_stores_merge():
    plain = variants(
        "void kernel(const int a[9][4], int y[9]) {"
        " for (int i = 0; i < 9; i++) for (int j = 0; j < 4; j++) y[i] += a[i][j]; }",
        unroll=4,
    )[0]
    assert (names(plain)["loop_control"], plain.unroll, plain.profile.waves) == (1, 4, 9)
    assert sum(op.name in STORES for op in plain.graph.ops) == 1


def test_nothing_is_emitted_that_the_array_lacks():
    source = """
        float kernel(const float a[16], const int b[16]) {
          float s = 0;
          for (int i = 0; i < 16; i++) if (b[i] * 3 + i > 0) s += a[i] * a[i];
          return s;
        }"""
    assert {"load_indexed", "loop_control"} <= set(names(variants(source)[0]))
    optional = {"fmul_fadd", "fadd_fadd", "mem_indexed", "loop_control", "sel", "logic", "constant"}
    bare = replace(ARRAY, tiles=tuple(replace(tile, units=tile.units - optional) for tile in ARRAY.tiles))
    assert names(variants(source, array=bare, unroll=2)[0])["load"] == 4


def test_a_load_past_a_sentinel_is_not_made_when_the_buffer_may_end_there():
    source = "int kernel(const int *a) { for (int i = 0; i < 64; i++) if (a[i] == 0) return i; return -1; }"
    assert variants(source, [[3, 2, 0]], unroll="auto")


def test_an_irreducible_loop_is_flattened_plainly():
    (only,) = variants(
        """
        int kernel(int n, int a[8]) {
          int i = 0;
          if (n & 1) goto odd;
          even: a[i & 7] += n; i++;
          odd: a[i & 7] ^= 5; i += 2;
          if (i < n) goto even;
          return i;
        }""",
        [21, [0] * 8],
        unroll="auto",
    )
    assert only.unroll == 1
