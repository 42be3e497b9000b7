import re
from pathlib import Path

import pytest
from support.sources import load, message, write

from neura.execution import control_flow
from neura.frontend.load import load_kernel
from neura.frontend.native import isolation
from neura.ir import size
from neura.options import KernelSource
from userfiles.errors import InputError

HEADERS = "#include <assert.h>\n#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
NUMBER = "is not a number of at most 64 bits"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("int f(int n) {\n return n ? n * f(n - 1) : 1; }", "6: an array cannot run recursion ('f')"),
        (
            "int kernel(int n);\nint g(int n) { return kernel(n / 2); }\n"
            "int kernel(int n) { return n ? g(n) : 0; }",
            "6: an array cannot run recursion ('kernel')",
        ),
        (
            'void g() {\n printf("hi\\n"); }\nvoid f() { g(); }',
            "6: an array cannot do input or output ('printf')",
        ),
        ('void f() { fputs("", stderr); }', "5: an array cannot do input or output ('stderr')"),
        (
            "int f(int n) {\n char *t = malloc(n); t[n / 2] = 1; return t[n / 3]; }",
            "6: an array can only allocate memory of a size that is known at compile time ('malloc')",
        ),
        ("int f(int (*g)(int)) {\n return g(1); }", "6: an array cannot call a function through a pointer"),
        (
            "int a() { return 1; } int b() { return 2; } int (*const t[])() = {a, b, b};\n"
            "int kernel(int n) { return t[n](); }",
            "6: an array cannot call a function through a pointer",
        ),
        (
            "int f() { return rand(); }",
            "5: 'rand' is not defined in any of the files, and the array has no such operation",
        ),
        (
            "extern int t[]; int f() { return t[1]; }",
            "5: the variable 't' is not defined; add the file that defines it, or pass it as an argument",
        ),
        (
            "double f(double x) { return fma(x, x, x); }",
            "5: the array has no operation that computes 'fma' exactly",
        ),
        (
            "float f(float x) { return tgammaf(x); }",
            "5: the array has no operation that computes 'tgammaf' exactly",
        ),
        ("double f(double x) { return x * 0.1L; }", "5: 80-bit floats are not supported"),
        ("long f(long x) { return (__int128)x * x / (x + 5); }", "5: 128-bit division is not supported"),
        (
            "int f(int n) { void *t[] = {&&a, &&b}; goto *t[n]; a: return 1; b: return 2; }",
            "5: the LLVM constant 'blockaddress' is not supported",
        ),
        ('void f() { __asm__("nop"); }', "5: an array cannot run inline assembly"),
        (
            "int f(int n) {\n int t[n]; for (int i = 0; i < n; i++) t[i] = i; return t[n / 2]; }",
            "6: a local array needs a size that is known at compile time",
        ),
        (
            "int t[1 << 30]; int f() { return t[1]; }",
            "5: an array of 4294967296 bytes is over the limit of 1073741824",
        ),
        (
            "int f(int n, ...) { return n; }",
            "5: 'f' takes a variable number of arguments, which an array cannot",
        ),
        (
            "int *f(int *a) { return a; }",
            f"5: 'f' returns what {NUMBER}; store it through a pointer argument",
        ),
        (
            "struct s { int x; }; int f(int n, struct s v) { return v.x; }",
            f"5: 'f' takes 'v', which {NUMBER}; pass a pointer to it",
        ),
        ("int f() {\n return 1 }", "6: expected ';' after return statement"),
        ('#include "missing.h"', "5: 'missing.h' file not found; name its folder with -I"),
        ("int x;", " defines no function"),
        (
            "void f() {} void g() {}",
            " the kernel could be any of f, g; choose one with --function, or `function` in an experiment",
        ),
        (
            "int f(int n) { int *p = 0; *p = n; }",
            "5: every path through 'f' has undefined behaviour, "
            "such as dividing by zero or following a null pointer",
        ),
    ],
)
def test_what_an_array_cannot_run(text, expected):
    assert message(HEADERS + text) == f"k.c:{expected}"


def test_the_place_is_in_the_users_code():
    Path("log.h").write_text('#include <stdio.h>\nstatic void say(void) {\n puts(""); }')
    assert (
        message('#include "log.h"\nvoid f() { say(); }')
        == "log.h:3: an array cannot do input or output ('puts')"
    )
    text = "#include <iostream>\nvoid kernel(int n) {\n std::cout << n; }"
    assert message(text, name="k.cpp") == "k.cpp:3: an array cannot do input or output ('std::basic_ostream')"
    Path("half.h").write_text("static double half(double x) {\n return x * 0.1L; }")
    assert message('#include "half.h"\ndouble f(double x) { return half(x); }') == (
        "half.h:2: 80-bit floats are not supported"
    )
    text = (
        "int f(int n) {\n int s = 0;\n long double t = 0;\n for (; s < n; s++)\n t = t * 3 + 1;\n return t; }"
    )
    assert message(text) in [f"k.c:{line}: 80-bit floats are not supported" for line in (4, 5)]


@pytest.mark.parametrize(
    ("text", "args", "expected"),
    [
        ("int f(int *a) {\n return a[2]; }", [[1, 2]], "f: line 6 reads outside 'a', at element 2 of 2"),
        (
            "int f(int n) { int t[9]; for (int i = 0; i < n; i++) t[i] = i; return t[n / 2]; }",
            [1 << 20],
            "f: line 5 writes outside 't', at element 9 of 9",
        ),
        ("int f(int n) { return 7 / n; }", [0], "f: line 5 divides by zero"),
        ("int f(int n) { int unused = 7 / n; return n; }", [0], "as native code, 'f' divides by zero"),
        (
            "void f(int *a, long n) { int unused = a[n]; }",
            [[], 2**50],
            "as native code, 'f' touches memory outside its arrays",
        ),
        (
            "void f(int n) {\n assert(n > 0); }",
            [0],
            "as native code, 'f' fails the assertion 'n > 0' at line 6",
        ),
        ("void f(int n) { if (!n) exit(2); }", [0], "as native code, 'f' exits with status 2"),
        ("void f(int n) { if (!n) abort(); }", [0], "as native code, 'f' aborts"),
    ],
)
def test_faults_on_the_inputs(text, args, expected):
    assert message(HEADERS + text, args) == f"k.c: {expected} (inputs from in.json)"


def test_a_loop_that_never_ends():
    assert message("void f(int n) {\n while (n) {} }", [1]) == (
        "k.c: f: the loop at line 2 never ends (inputs from in.json)"
    )


@pytest.mark.parametrize(
    "loop",
    [
        "for (int i = 0; i < n; i++) a[0] = 3 * a[0] + 1;",
        "do a[0] = 3 * a[0] + 1; while (--n);",
        "again: a[0] = 3 * a[0] + 1; if (--n) goto again;",
        "for (int i = 0; i < n / 10; i++) for (int j = 0; j < 10; j++) a[0] = 3 * a[0] + 1;",
    ],
)
def test_the_limit_on_a_loops_iterations(loop, monkeypatch):
    monkeypatch.setattr(control_flow, "MAX_ITERATIONS", 1000)
    text = f"void f(int n, unsigned a[1]) {{\n {loop} }}"
    assert load(text, [1000, [0]]).expected.args[1][0] == (3**1000 - 1) // 2 % 2**32
    assert message(text, [1010, [0]]) == (
        "k.c: 'f' goes past the limit of 1,000 iterations in the loop at line 2; "
        "if it ends at all, give it smaller sizes (inputs from in.json)"
    )


def test_a_fault_late_in_a_long_run_has_its_line(monkeypatch):
    monkeypatch.setattr(control_flow, "MAX_ITERATIONS", 1000)
    text = "void f(int n, int a[1]) {\n for (int i = 0; i < n; i++) a[0] += 9 / (900 - i); }"
    assert message(text, [950, [0]]) == "k.c: f: line 2 divides by zero (inputs from in.json)"


def test_helpers_that_multiply_when_inlined():
    text = "unsigned f0(unsigned x) { return x * x + 1; }\n"
    text += "".join(f"unsigned f{n + 1}(unsigned x) {{ return f{n}(f{n}(x)); }}\n" for n in range(30))
    assert re.fullmatch(
        r"k.c:31: 'f30' has [\d,]{13,} LLVM instructions once inlined, and the limit is 100,000",
        message(text),
    )


def test_a_kernel_with_too_many_operations(monkeypatch):
    monkeypatch.setattr(size, "MAX_OPERATIONS", 30)
    copies = "".join(f"b[{n}] = a[{n}] / 7;" for n in range(10))
    assert message(f"void f(int *a, int *b) {{ {copies} }}") == (
        "k.c:1: 'f' has 31 operations, and the limit is 30"
    )


def test_native_code_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(isolation, "TIME_LIMIT_SECONDS", 1)
    monkeypatch.setattr(control_flow, "MAX_ITERATIONS", 2**62)
    assert message("void f(long n) { for (long i = 0; i < n; i++) {} }", [2**60]) == (
        "k.c: as native code, 'f' has not ended after 1 s (inputs from in.json)"
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (KernelSource(Path("none.c")), "none.c: No such file or directory"),
        (
            KernelSource(Path("k.txt")),
            "k.txt: a kernel is C (.c), C++ (.cpp), LLVM IR (.ll), MLIR (.mlir) or a model (.tflite, .onnx)",
        ),
        (KernelSource(Path("big.c")), "big.c: is larger than the limit of 16 MB"),
        (KernelSource(Path("k.c"), includes=(Path("inc"),)), "inc: no such folder of headers"),
        (KernelSource(Path("k.c"), defines=("1x",)), "k.c: macro name must be an identifier"),
        (
            KernelSource(Path("k.c"), function="filtr"),
            "k.c: unknown function 'filtr'; did you mean 'filter'?",
        ),
    ],
)
def test_bad_sources(source, expected):
    for name in ("k.c", "k.txt"):
        write("void filter(void) {}", name=name)
    with Path("big.c").open("wb") as big:
        big.truncate(17 << 20)
    with pytest.raises(InputError) as raised:
        load_kernel(source)
    assert str(raised.value) == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("void init() {} void run_Kernel_2() {} int main() {}", "run_Kernel_2"),
        ("static void kernel_step() {} void kernel_all() { kernel_step(); }", "kernel_all"),
        ("#include <math.h>\nvoid merge() {} void sort() { merge(); } int main() { sort(); }", "sort"),
        ("int main() { return 0; }", "main"),
    ],
)
@pytest.mark.parametrize("file", ["k.c", "k.cpp"])
def test_which_function_is_the_kernel(text, name, file):
    assert load(text, name=file).function.name == name


def test_overloads_go_by_their_mangled_names():
    text = "int f(int x) { return 1; } int f(float x) { return 2; }"
    assert message(text, name="k.cpp", function="f") == (
        "k.cpp: the kernel could be any of _Z1ff, _Z1fi; "
        "choose one with --function, or `function` in an experiment"
    )
    assert load(text, name="k.cpp", function="_Z1ff").expected.returned == 2


def test_an_mlir_file_with_nothing_in_it():
    assert message("// to do\n", name="k.mlir") == "k.mlir: holds no operations"


def test_a_template_that_nothing_instantiates():
    assert (
        message("template <class T> void kernel(T *a) { *a = 1; }", name="k.cpp")
        == "k.cpp: defines no function; a template counts once it is instantiated"
    )
