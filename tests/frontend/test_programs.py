"""Programs as they are written: several files, a main with arguments, the C library, wide and packed data."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.sources import load, message, result

KERNEL = "extern int gain; int twice(int);\nint kernel(int n) {\n return twice(n) * gain; }"
MAIN = """#include <stdio.h>
    int gain, kernel(int); int twice(int n) { return 2 * n; }
    int main(int argc, char **argv) { fscanf(fopen(argv[1], "r"), "%d", &gain); return kernel(argc); }"""


def test_several_files_and_arguments():
    Path("src").mkdir()
    Path("src/k.c").write_text(KERNEL)
    Path("src/gain.txt").write_text("7")
    kernel = load(MAIN, name="main.c", others=(Path("src/k.c"),), arguments=("gain.txt", "-v"))
    assert (kernel.expected.returned, kernel.inputs_origin) == (42, "main's first call")


def test_lines_are_those_of_the_kernels_file():
    Path("main.c").write_text(MAIN)
    kernel = load(KERNEL, [4], others=(Path("main.c"),))
    assert ({op.line for op in kernel.function.ops()}, kernel.source_text) == ({3}, KERNEL)
    renumbered = 'int kernel(int n) {\n#line 1 "parser.y"\n n *= n;\n#line 70\n return n / 3; }'
    assert [op.line for op in load(renumbered).function.ops()] == [3, 5, 5]


def test_files_that_do_not_link():
    Path("again.c").write_text("int kernel(int n) { return 1; }")
    assert message(KERNEL, others=(Path("again.c"),)) == "again.c: 'kernel' is defined in an earlier file too"
    assert message("void f() {}", arguments=("x",)) == (
        "k.c: the arguments for main would go unused, since no main calls 'f'"
    )


def test_string_functions():
    a, b = b"an apple\0\0\0\0\0\0\0\0", b"app\0"
    expected = {
        "strlen(a)": 8,
        "strnlen(a, 5)": 5,
        "memcmp(a, b, 3)": ord("n") - ord("p"),
        "strcmp(a + 3, b)": ord("l"),
        "strncmp(a + 3, b, 3)": 0,
        "strchr(a, b[1]) - a": a.index(b"p"),
        "strrchr(a, b[1]) - a": a.rindex(b"p"),
        "memchr(a, 'z', 9) == 0": 1,
        "strstr(a, b) - a": a.index(b"app"),
        "strspn(a + 3, b)": 3,
        "strcspn(a + 1, b)": 2,
        "toupper(a[0]) + isspace(a[2]) + isdigit(a[0])": ord("A") + 1,
        'atoi(strcpy(a, " -41x"))': -41,
        "strlen(strncat(strcat(a, b), b, 2))": 10,
    }
    body = "".join(f"out[{at}] = {call};" for at, call in enumerate(expected))
    headers = "#include <ctype.h>\n#include <stdlib.h>\n#include <string.h>\n"
    out = result(f"{headers}void kernel(char *a, char *b, int *out) {{ {body} }}", [[*a], [*b], [0] * 14])
    assert dict(zip(expected, out["args"][2], strict=True)) == expected


@pytest.mark.parametrize(("a", "b"), [(-3, 2**62 + 12345), (2**63 - 1, -(2**63)), (-1, -1)])
def test_128_bit_products(a, b):
    def unsigned(x):
        return x % 2**64

    product = unsigned(a) * unsigned(b)
    expected = {
        "(S)a * b >> 64": a * b >> 64,
        "(U)ua * ub >> 64": product >> 64,
        "((U)ua * ub + ua) >> 61": (product + unsigned(a)) >> 61,
        "((S)a * -5 - b) >> 70": (a * -5 - b) >> 70,
        "(U)ua * ub << 3 >> (a & 127)": (product << 3) % 2**128 >> (a & 127),
        "(S)a * b < (S)a * a": a * b < a * a,
    }
    body = "".join(f"out[{at}] = {call};" for at, call in enumerate(expected))
    text = "typedef __int128 S; typedef unsigned __int128 U;\n"
    text += f"void kernel(long a, long b, unsigned long *out) {{ unsigned long ua = a, ub = b; {body} }}"
    assert result(text, [a, b, [0] * 6])["args"][2] == [unsigned(x) for x in expected.values()]


def test_accesses_are_aligned():
    text = """#include <string.h>
        struct __attribute__((packed)) item { char tag; float value; };
        void kernel(struct item items[2], unsigned char bytes[25], int words[6]) {
          items[1].value += items[0].value;
          memcpy(words, bytes + 1, 24); }"""
    kernel = load(text, [[1, 1.5, 2, 2.25], [*range(25)], [0] * 6])
    sizes = {
        (op.results or op.operands)[0].type.size
        for op in kernel.function.ops()
        if op.name in ("load", "store")
    }
    assert (sizes, kernel.expected.args[2][0]) == ({1}, 0x04030201)


def test_fast_integer_types_are_as_wide_as_with_gcc():
    text = "#include <stdint.h>\nint f() { return sizeof(uint_fast32_t) + 10 * sizeof(int_fast16_t); }"
    assert result(text)["return"] == 88


@pytest.mark.parametrize(
    ("pragma", "lines"),
    [
        ("GCC ivdep", [3]),
        ("ivdep", [3]),
        ("omp simd simdlen(4)", [3]),
        ("clang loop vectorize(assume_safety)", [3]),
        ("omp simd safelen(4)", []),
        ("unroll", []),
    ],
)
def test_a_promise_marks_its_loop(pragma, lines):
    nest = "for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) x[i][j] *= x[i][7 - j];"
    function = load(f"void kernel(int x[8][8]) {{\n#pragma {pragma}\n {nest} }}").function
    assert [op.attrs["parallel"] for op in function.ops() if "parallel" in op.attrs] == lines


STRUCTS = """
    target {target}
    %S = type {{ i32, {member}, i32 }}
    @table = global [2 x %S] [%S {{ i32 1, {member} {zero}, i32 10 }},
                              %S {{ i32 2, {member} {zero}, i32 20 }}]
    define i32 @kernel(i32 %i) {{
      %at = getelementptr [2 x %S], ptr @table, i32 0, i32 %i
      %first = load i32, ptr %at
      %last = load i32, ptr getelementptr (i8, ptr @table, i32 {offset})
      %sum = add i32 %first, %last
      ret i32 %sum
    }}"""


@pytest.mark.parametrize(
    ("target", "member", "zero", "offset"),
    [
        ('datalayout = "e-m:e-p:32:32-i64:64-n32-S128"', "ptr", "null", 20),
        ('triple = "i386-unknown-linux-gnu"', "double", "0.0", 28),
        ('triple = "aarch64-linux-gnu"', "ptr", "null", 40),
    ],
)
def test_llvm_ir_keeps_the_layout_of_its_target(target, member, zero, offset):
    text = STRUCTS.format(target=target, member=member, zero=zero, offset=offset)
    assert result(text, [1], name="k.ll")["return"] == 22


def test_layouts_that_cannot_be_kept():
    text = 'target datalayout = "{}"\ndefine i8 @f(ptr %p) {{\n %q = load ptr, ptr %p\n ret i8 0\n}}'
    assert message(text.format("E-p:64:64"), name="k.ll") == (
        "k.ll: it is for a big-endian target, and an array is little-endian"
    )
    assert message(text.format("e-p:32:32"), name="k.ll") == (
        "k.ll: 32-bit pointers in memory are not supported; compile for a 64-bit target"
    )


def test_the_command_line_names_files_from_the_current_folder():
    Path("src").mkdir()
    for name, text in {"src/k.c": KERNEL, "src/main.c": MAIN, "gain.txt": "7"}.items():
        Path(name).write_text(text)
    command = [sys.executable, "-c", "from neura.cli import main; main()", "run", "src/k.c", "src/main.c"]
    done = subprocess.run([*command, "--arg", "gain.txt", "--json"], capture_output=True, check=True)
    assert json.loads(done.stdout)["return"] == 28
