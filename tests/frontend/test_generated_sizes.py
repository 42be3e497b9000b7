"""Generated inputs make a kernel do its work."""

import pytest
from support.sources import load, message

FIR = "for (int i = taps; i < n; i++) { y[i] = 0; for (int k = 0; k < taps; k++) y[i] += h[k] * x[i - k]; }"
PRODUCT = "for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int l = 0; l < k; l++)"


@pytest.mark.parametrize(
    ("parameters", "body", "sizes"),
    [
        (
            "int n, int taps, int x[1024], int h[32], int y[1024]",
            FIR,
            "n=1024, taps=32, x[1024], h[32], y[1024]",
        ),
        ("int n, int taps, int *x, int *h, int *y", FIR, "n=32, taps=16, x[32], h[16], y[32]"),
        ("int n, int x[4096], int y[1]", "for (int i = 0; i < n; i++) *y += x[i];", "n=4096, x[4096], y[1]"),
        ("int n, int *x, int c[3]", "for (int i = 0; i < n; i++) x[i] *= c[i % 3];", "n=16, x[16], c[3]"),
        ("int n, int x[999]", "for (int i = 0; i < n; i++) x[i] = x[i + 2];", "n=997, x[999]"),
        ("int n, int x[300]", "for (int i = 0; i < n && i < 300; i++) x[i]++;", "n=300, x[300]"),
        ("int n, int gap, int x[64]", "for (int i = 0; i < n; i++) x[i * gap]++;", "n=64, gap=1, x[64]"),
        (
            "int rounds, int n, int x[50]",
            "while (rounds--) for (int i = 1; i < n; i++) x[i] ^= x[i - 1];",
            "rounds=16, n=50, x[50]",
        ),
        (
            "int m, int n, int k, int a[70][5], int b[5][30], int c[70][30]",
            f"{PRODUCT} c[i][j] += a[i][l] * b[l][j];",
            "m=70, n=30, k=5, a[350], b[150], c[2100]",
        ),
        (
            "int m, int n, int k, int a[400], int b[400], int c[400]",
            f"{PRODUCT} c[i * n + j] += a[i * k + l] * b[l * n + j];",
            "m=20, n=20, k=20, a[400], b[400], c[400]",
        ),
    ],
)
def test_scalars_cover_the_declared_arrays(parameters, body, sizes):
    assert load(f"void kernel({parameters}) {{ {body} }}").sizes == sizes


def test_a_loop_that_no_inputs_start():
    text = "void kernel(int n, int x[8]) {\n if (n == 123456)\n  for (int i = 0; i < 8; i++) x[i] /= 3; }"
    assert message(text) == (
        "k.c: the loop at line 3 does not run on any generated inputs; "
        "give inputs in a file, or their ranges in an '// inputs:' comment"
    )


def test_a_kernel_with_no_inputs_is_not_asked_for_any():
    text = "int n = 3, x[8] = {9};\nvoid kernel(void) { if (n == 4) for (int i = 0; i < 8; i++) x[i] /= 3; }"
    assert load(text).inputs_origin == "seed 0, on which the loop at line 2 does not run"


def test_a_whole_program_starts_from_its_own_zeros():
    text = "int mode, x[8]; int main(void) { for (int i = 0; i < 8; i++) x[i] += i + mode; return x[7]; }"
    assert load(text, function="main").expected.returned == 7


def test_only_one_of_two_alternatives_can_run():
    loop = "for (int i = 0; i < 8; i++)"
    text = f"void kernel(int mode, int x[8]) {{ if (mode) {loop} x[i] /= 3; else {loop} x[i] *= i; }}"
    assert load(text).inputs_origin == "seed 0"


@pytest.mark.parametrize(
    ("comment", "n"),
    [
        ("/* inputs: n=5 */", 5),
        ("/**\n * Inputs: n = 5\n */", 5),
        ("int unused; /// INPUTS: n=5", 5),
        ("// Inputs: n, of which x[n - 1] = the last", 16),
    ],
)
def test_hints_in_any_comment(comment, n):
    assert load(f"{comment}\nint kernel(int n) {{ return n; }}").expected.returned == n
