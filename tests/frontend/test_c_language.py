"""Each kernel's graph is compared with native code, and the result with one worked out by hand."""

import math

import numpy as np
import pytest
from support.sources import load, result

from neura.ir import Address, Argument


def names(kernel):
    return [op.name for op in kernel.function.ops()]


def test_prototype():
    kernel = load("""
        #include <stdint.h>
        #include <stdbool.h>
        enum { ROWS = 3 };
        typedef float vec[3];
        typedef short grid[4][5];
        enum mode { A, B };
        uint16_t kernel(int n, bool on, enum mode m, const uint8_t a[static ROWS + 1][16], vec p[10], grid g,
                        double v[n][n + 1], long *restrict open, char (*rows)[7]) { return n; }
    """)
    assert [(p.name, str(p.dtype), p.extent) for p in kernel.function.params] == [
        *[("n", "int32", 0), ("on", "bool", 0), ("m", "uint32", 0), ("a", "uint8", 64)],
        *[("p", "float32", 120), ("g", "int16", 40), ("v", "float64", 0), ("open", "int64", 0)],
        ("rows", "int8", 0),
    ]
    n = int(kernel.inputs.args[0])
    assert [array.size for array in kernel.inputs.args[3:]] == [64, 30, 20, n * (n + 1), 1, 7]
    assert kernel.function.returns == np.uint16


def test_extent_is_dropped_when_the_input_is_shorter():
    kernel = load("int kernel(int a[8], int b[2]) { return a[1] + b[1]; }", [[1, 2], [3, 4, 5]])
    assert [param.extent for param in kernel.function.params] == [0, 12]


def test_old_style_definition():
    assert result("kernel(a, n) int a[4]; int n; { return a[n]; }", [[5, 6, 7, 8], 2])["return"] == 7


def test_odd_widths():
    text = """
        unsigned _BitInt(12) kernel(_BitInt(5) x, unsigned _BitInt(12) y, _BitInt(40) z[2], _Bool f[2]) {
          z[1] = z[0] * x; f[1] = !f[0]; return y * 3 + x; }"""
    out = result(text, [-3, 4000, [2**30, 0], [0, 0]])
    assert out == {"return": 11997 % 4096, "args": [-3, 4000, [2**30, -3 * 2**30], [0, 1]]}


def test_structs():
    text = """
        typedef struct { float re, im; } pair;
        struct item { char tag; double weight; short at[2]; pair z; };
        static pair times(pair a, pair b) {
          return (pair){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
        void kernel(struct item items[2], pair zs[2]) {
          struct item first;
          first.tag = 9; first.weight = items[1].weight * 2; first.at[0] = 1; first.at[1] = items[0].at[1];
          first.z = times(zs[0], zs[1]);
          items[1] = items[0];
          items[0] = first;
          for (int i = 0; i < 2; i++) zs[i] = times(zs[i], items[i].z);
        }"""
    out = result(text, [[1, 0.5, 2, 3, 0, 1, 4, 1.25, 5, 6, 7, 8], [1, 2, 3, 4]])
    assert out["args"] == [[9, 2.5, 1, 3, -5, 10, 1, 0.5, 2, 3, 0, 1], [-25, 0, -4, 3]]


def test_unions_and_bit_fields_are_bytes():
    text = """
        struct flags { unsigned char low : 3, high : 5; };
        union word { float f; unsigned u; };
        unsigned kernel(struct flags f[1], union word w[1]) {
          f->high = f->low + 1; w->f = -w->f; return w->u; }"""
    assert result(text, [[5], [0, 0, 128, 63]]) == {"return": 0xBF800000, "args": [[53], [0, 0, 128, 191]]}


def test_globals_tables_and_local_arrays():
    text = """
        static const short squares[] = {0, 1, 4, 9, -16};
        static const char *const words[] = {"ab\\\\", "c\\"d"};
        struct { unsigned char n; float x[2]; } record = {200, {0.1f, -2}};
        static unsigned total = 4000000000u;
        int kernel(const int a[4]) {
          static int calls = 10;
          int reversed[4], counts[40] = {0};
          for (int i = 0; i < 4; i++) reversed[3 - i] = squares[a[i]], counts[a[i]]++;
          total += reversed[a[1]] + words[a[1]][1];
          record.x[a[1]] += record.n++;
          return ++calls + counts[a[0]];
        }"""
    kernel = load(text, [[4, 1, 2, 4]])
    assert kernel.expected.returned == 13
    assert {name for name, data in kernel.function.globals.items() if data.observable} == {
        *("record", "total", "kernel.calls")
    }
    assert not kernel.function.globals["reversed"].observable
    assert result(text, [[4, 1, 2, 4]])["globals"] == {
        "record": [201, float(np.float32(0.1)), 198],
        "total": [4_000_000_000 + 4 + ord('"')],
        "kernel.calls": [11],
    }


def test_pointers_chosen_at_run_time():
    text = """
        int spare[3] = {7, 8, 9};
        long kernel(int a[3], int b[3], int n) {
          int *rows[3] = {a, b, spare + 1}, *from = a, *to = b, *p = spare;
          for (int t = 0; t < n; t++) {
            for (int i = 0; i < 3; i++) to[i] = from[i] + 1; int *s = from; from = to; to = s; }
          while (p < spare + 3 && *p != 9) p++;
          return 100 * (p - spare) + rows[n - 1][1];
        }"""
    out = result(text, [[1, 2, 3], [0, 0, 0], 3])
    assert (out["return"], out["args"][:2]) == (209, [[3, 4, 5], [4, 5, 6]])


@pytest.mark.parametrize(("n", "shift"), [(0, 1), (7, 2), (7, -2)])
def test_bulk_operations_are_loops(n, shift):
    text = """
        #include <string.h>
        void kernel(int a[12], int b[12], char c[12], int n, int shift) {
          memcpy(b, a, n * sizeof(int));
          memmove(a + 2 + shift, a + 2, n * sizeof(int));
          memmove(b + 1, b, 9 * sizeof(int));
          memmove(c, c + 3, 9);
          memset(c + 1, n, n);
          memset(b + 9, 255, 3 * sizeof(int));
        }"""
    a, b, c = np.arange(12), np.arange(12) * 10, np.arange(12)
    kernel = load(text, [a.tolist(), b.tolist(), c.tolist(), n, shift])
    b[:n] = a[:n]
    a[2 + shift : 2 + shift + n] = a[2 : 2 + n].copy()
    b[1:10], c[:9] = b[:9].copy(), c[3:].copy()
    c[1 : 1 + n], b[9:] = n, -1
    assert [array.tolist() for array in kernel.expected.args[:3]] == [a.tolist(), b.tolist(), c.tolist()]
    assert {op.operands[0].type.bits for op in kernel.function.ops() if op.name == "store"} == {8, 32}


@pytest.mark.parametrize(("x", "expected"), [(0, 20), (3, 8), (4, 8), (9, -1), (100, 21), (-7, 19)])
def test_switch_goto_and_an_irreducible_loop(x, expected):
    text = """
        #include <assert.h>
        int kernel(int x, int log[1]) {
          int n = 0;
          assert(x != 1);
          switch (x) {
            case 2: case 3: case 4: log[0] = 1; return 8;
            case 9: return -1;
            case 100: case -7: log[0] = 2; goto odd;
            case 55: __builtin_unreachable();
          }
          do { n += 3; log[0] ^= n; odd: n += 2; if (n > 17 + x / 50) break; } while (1);
          return n - (x == 100) - 3 * (x < 0);
        }"""
    assert result(text, [x, [0]])["return"] == expected


def test_helpers_are_inlined_whatever_they_say():
    text = """
        inline int twice(int x) { return 2 * x; }
        __attribute__((noinline, optnone)) int apply(int (*f)(int), int x) { return f(f(x)); }
        static int kernel(int x, int unused) { return apply(twice, x); }"""
    assert result(text, [5, 0])["return"] == 20


def test_the_kernel_is_not_specialised_for_main():
    kernel = load("""
        static int scale = 3;
        static int kernel(int n, int unused) { return n * scale; }
        int main(void) { return kernel(7, 8); }""")
    operands = [operand for op in kernel.function.ops() for operand in op.operands]
    assert Address("scale") in operands
    assert Argument(kernel.function.params[0].type, 0) in operands
    assert kernel.expected.returned == 21


def test_loops_keep_their_shape():
    kernel = load("""
        void kernel(int a[8], int b[8], int sum[1]) {
          #pragma clang loop vectorize(enable) unroll(full)
          for (int i = 1; i < 8; i++) a[i] = a[i - 1] + 1;
          for (int i = 0; i < 8; i++) b[i] = 0;
          for (int i = 0; i < 8; i++)
            sum[0] += a[i];
        }""")
    assert sorted(count for count in kernel.block_counts.values() if count > 1) == [7, 8, 8]
    loops = [block for label, block in kernel.function.blocks.items() if kernel.block_counts[label] > 1]
    accesses = [[(op.name, op.line) for op in loop.ops if op.name in ("load", "store")] for loop in loops]
    assert accesses == [[("load", 3), ("store", 3)], [("store", 4)], [("load", 6)]]


def test_closed_forms_stay_within_64_bits():
    text = "long kernel(long n) { long s = 0; for (long i = 0; i < n; i++) s += i * i; return s; }"
    assert result(text, [100])["return"] == sum(i * i for i in range(100))


def test_a_variable_that_is_read_unset_is_zero():
    text = """int kernel(int n) { int last, t[50];
                for (int i = 0; i < n; i++) t[i] = last, last = i + 5;
                return t[0] + t[n - 1] + t[n]; }"""
    kernel = load(text, [3])
    assert kernel.expected.returned == 6
    assert names(kernel).count("store") == 1


def test_products_and_sums_round_apart():
    x = 1 + 2**-30
    text = "#pragma STDC FP_CONTRACT ON\ndouble kernel(double x, double y) { return x * x + y; }"
    assert result(text, [x, -x * x])["return"] == 0


def test_math_calls():
    text = """
        #include <math.h>
        #include <stdlib.h>
        void kernel(double x, float y, int n, double out[12]) {
          double r[] = {exp(x), pow(2, x), atan2(x, y), erf(x), tanhf(y), sinf(y) + cosf(y), log10(x),
                        floor(-x), lround(x), abs(n),
                        (isfinite(y) ? isnan(x) : 9) + 2 * isinf(x / 0) + 4 * !!signbit(y), sqrtf(-y)};
          for (int i = 0; i < 12; i++) out[i] = r[i];
        }"""
    x, y = 2.5, -0.25
    expected = [math.exp(x), 2**x, math.atan2(x, y), math.erf(x), math.tanh(y), math.sin(y) + math.cos(y)]
    expected += [math.log10(x), -3, 3, 4, 6, 0.5]
    assert result(text, [x, y, -4, [0] * 12])["args"][3] == pytest.approx(expected, rel=1e-6)


def test_complex_numbers():
    text = """#include <complex.h>
        float kernel(float complex z[2]) { z[0] = z[0] * z[1] / (2 * I); return cimagf(conjf(z[1])); }"""
    assert result(text, [[1, 2, 3, 4]]) == {"return": -4, "args": [[5, 2.5, 3, 4]]}


def test_a_square_needs_no_math_unit():
    assert names(load("#include <math.h>\ndouble kernel(double x) { return pow(x, 2); }")) == [
        "fmul",
        "return",
    ]


def test_a_kernel_may_have_the_name_of_a_math_function():
    assert result("int exp(int x) { return 1 << x; }", [4])["return"] == 16


def test_cpp():
    text = """
        #include <algorithm>
        #include <array>
        #include <cmath>
        #include <complex>
        namespace dsp {
        struct Gain { int factor; Gain(int f) : factor(f) {}
                      int operator()(int x) const { return factor * x; } };
        int offset = Gain(std::lround(std::exp(1.0)))(2);
        template <int N> int peak(const std::array<int, N> &a) {
          return *std::max_element(a.begin(), a.end()); }
        static void filter(std::array<int, 4> &a, int &top, std::complex<float> z[1]) {
          Gain gain(3);
          std::transform(a.begin(), a.end(), a.begin(),
                         [&](int x) { return std::clamp(gain(x), 0, 20) + offset; });
          top = peak<4>(a);
          z[0] += std::conj(z[0]);
        }}"""
    out = result(text, [[-1, 2, 9, 4], [0], [1.5, 2]], name="k.cpp", function="dsp::filter")
    assert out["args"] == [[6, 12, 26, 18], [26], [3, 0]]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("x + 1 > x", 0), ("x * 4 / 2", -2), ("(long)(x + 1) - x", 1 - 2**32), ("-x - 2 < 0", 0)],
)
def test_signed_overflow_wraps(expression, expected):
    assert result(f"long f(int x) {{ return {expression}; }}", [2**31 - 1])["return"] == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("(5 << n) >> n", 5),
        ("(1 << n) == 2", 1),
        ("(int)(x * 0x1p32f + 1024)", 1024),
        ("(unsigned char)-x", 255),
        ("(short)(x * 65539)", 3),
        ("(int)__builtin_sqrtf(-x)", 0),
        ("__builtin_clz(n - 33)", 32),
    ],
)
def test_undefined_arithmetic_has_one_meaning(expression, expected):
    assert result(f"int f(int n, float x) {{ return {expression}; }}", [33, 1])["return"] == expected


def test_a_local_array_larger_than_a_usual_stack():
    text = "int f(int n, int m) { int a[70000000]; a[n] = 5; return a[m] + a[m + 1]; }"
    assert result(text, [69999999, 69999998])["return"] == 5


def test_an_old_style_definition():
    text = """
        float weighted(x, gain, bias, n)
            float x[5]; float gain; short bias;
        { return x[n - 1] * gain + bias; }"""
    assert result(text, [[1, 2, 3], 0.5, -4, 3])["return"] == -2.5
    x, _, _, n = load(text).inputs.args
    assert (x.size, n) == (5, 5)
    assert result(text + "main() { float x[] = {8}; weighted(x, 0.25, -3, 1); return; }")["return"] == -1


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("int f(int n) { for (int i = 0; i < 9; i++) if (i * i == n) return i; }", "k.c"),
        ("int f(int n) { for (int i = 0; i < 9; i++) if (i * i == n) return i; }", "k.cpp"),
        ("double f(int n) { if (n == 4) return 2; }", "k.c"),
        ("f(n) { if (n != 4) return; return 2; }", "k.c"),
    ],
)
def test_a_missing_return_value_is_zero(text, name):
    assert [result(text, [n], name=name)["return"] for n in (4, 5)] == [2, 0]


def test_an_array_declared_in_a_loop_is_zero_each_time():
    text = "void f(int a[4]) { for (int i = 0; i < 4; i++) { int t[4]; t[i] = a[i]; a[i] = t[0] + 1; } }"
    assert result(text, [[5, 6, 7, 8]])["args"] == [[6, 1, 1, 1]]


def test_variables_whose_declarations_are_jumped_over_are_zero():
    text = """int f(int n) { if (n) goto use;
                             int x = 3, t[4]; t[n] = 2;
                             use: return x + t[n & 2] + n; }"""
    assert [result(text, [n])["return"] for n in (0, 1)] == [5, 1]
