"""Inputs from `main` and from a seed, and the digest that covers them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.sources import checked, load, message, write

from neura.execution import control_flow
from neura.frontend.captured import interception
from neura.frontend.inputs import state_json
from neura.frontend.load import digest
from neura.frontend.native import reference
from neura.frontend.native.isolation import run_isolated

COPY = "void kernel(int *to, const int *from) { for (int i = 0; i < 4; i++) to[i] = from[i] + 1; }\n"


def test_main_with_every_kind_of_array():
    kernel = load("""
        #include <stdio.h>
        #include <stdlib.h>
        void *polybench_alloc_data(unsigned long long n, int size);
        short shared[3] = {1, 2, 3};
        static float bias;
        static void kernel_mix(int n, float k, _Bool on, short *g, int *local, char *heap, double suite[2][2],
                               long *sized) { suite[1][1] = bias + g[0] + local[1] + heap[n] * k; }
        static void run(int n) {
          int local[2], unset[3];
          long sized[n];
          char *heap = realloc(calloc(1, 1), n + 1);
          local[0] = 4, local[1] = 5, heap[n] = 6, sized[0] = 7;
          for (int i = 0; i < 2; i++)
            kernel_mix(n, 0.5, 1, shared + 1 + i, local, heap, polybench_alloc_data(4, 8), sized);
          free(heap);
        }
        int main(int argc, char **argv) { printf("%s\\n", argv[0]); bias = 0.25; run(argc + 1); }""")
    assert kernel.inputs_origin == "main's first call"
    assert state_json(kernel.inputs)["args"] == [2, 0.5, 1, [2, 3], [4, 5], [0, 0, 6], [0, 0, 0, 0], [7, 0]]
    assert kernel.expected.args[6][3] == 10.25


def test_main_reads_a_file_beside_the_source_and_calls_what_is_missing():
    Path("bench").mkdir()
    Path("bench/data.txt").write_text("41")
    text = f"""#include <stdio.h>\n{COPY}
        int main() {{ int a[4], b[4]; input_dsp(b, 4);
                      fscanf(fopen("data.txt", "r"), "%d", b); kernel(a, b); output_dsp(a); }}"""
    kernel = load(text, name="bench/k.c")
    assert kernel.expected.args[0].tolist() == [42, 1, 1, 1]
    assert kernel.inputs_origin == "main's first call, skipping the undefined input_dsp"


def test_cpp_main_with_streams_and_vectors():
    text = f"""#include <iostream>\n#include <vector>\n{COPY}
        std::vector<int> b{{1, 2, 3, 4}};
        int main() {{ std::cout << "n = " << 4 << std::endl;
                      std::vector<int> a(4); kernel(a.data(), b.data()); }}"""
    kernel = load(text, name="k.cpp")
    assert (kernel.inputs_origin, kernel.expected.args[0].tolist()) == ("main's first call", [2, 3, 4, 5])


def test_fields_of_one_struct_are_separate_buffers():
    kernel = load(COPY + "int main() { struct { int a[4], b[5]; } s = {{0}, {1, 2}}; kernel(s.a, s.b); }")
    assert state_json(kernel.expected)["args"] == [[2, 3, 1, 1], [1, 2, 0, 0, 0]]


def test_a_file_comes_before_main():
    kernel = load("int kernel(int n) { return n; } int main() { kernel(1); }", [2])
    assert (kernel.inputs_origin, kernel.expected.returned) == ("in.json", 2)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("a, 0", ":2: main passes a null pointer as 'from'; give the inputs in a file"),
        (
            "a, (int *)8",
            ":2: main passes a pointer to no array that it declares or allocates as 'from'; "
            "give the inputs in a file",
        ),
    ],
)
def test_arguments_that_are_not_buffers_of_their_own(call, expected):
    assert message(f"{COPY}int main() {{ int a[8]; kernel({call}); }}") == f"k.c{expected}"


@pytest.mark.parametrize(
    ("call", "part", "expected"),
    [
        ("a, a", "'from' as a part of 'to'", [[2, 3, 4, 5, 5, 6], []]),
        ("a + 1, a", "'to' as a part of 'from'", [[], [1, 2, 3, 4, 5, 6]]),
        ("a, a + 2", "'from' as a part of 'to'", [[4, 5, 6, 7, 5, 6], []]),
    ],
)
def test_arguments_that_overlap_share_a_buffer(call, part, expected):
    kernel = load(f"{COPY}int main() {{ int a[] = {{1, 2, 3, 4, 5, 6}}; kernel({call}); }}")
    assert (kernel.inputs_origin, state_json(kernel.expected)["args"]) == (
        f"main's first call, with {part}",
        expected,
    )


def test_a_global_that_is_also_an_argument():
    assert message("int g[2]; int kernel(int *a) { a[0] = 1; return g[0]; }\nint main() { kernel(g); }") == (
        "k.c:2: main passes the global 'g' as 'a', and 'kernel' also uses it by name; "
        "each must be a buffer of its own"
    )


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ('if (argc < 2) return perror("data.bin"), 1', "returns: data.bin: No such file or directory"),
        ("if (argc < 2) exit(3)", "exits with status 3"),
        ("if (atoi(argv[1])) return 0", "touches memory outside its arrays"),
    ],
)
def test_a_main_that_never_gets_there(statement, reason):
    text = "#include <stdio.h>\n#include <stdlib.h>\nvoid kernel(int n) {}\n"
    text += f'int main(int argc, char **argv) {{ fopen("data.bin", "r"); {statement}; kernel(1); }}'
    assert message(text) == (
        f"k.c:4: before it calls 'kernel', main {reason}; "
        "give it its files and arguments (--arg), or give the inputs in a file"
    )


def test_a_main_that_takes_too_long_to_get_there(monkeypatch):
    monkeypatch.setattr(interception, "MAX_ITERATIONS", 1000)
    text = "void kernel(int n) {}\nint main() { for (int i = 0; i < 2000; i++) {}\n kernel(1); }"
    assert "main goes past the limit of 1,000 iterations in the loop at line 2;" in message(text)


def test_mlir_arguments_go_by_their_own_names():
    text = """
        // inputs: x_1=7 x_2=3
        func.func @kernel(%x_1: i32, %x_2: i32, %0: i32) -> i32 {
          %d = arith.subi %x_1, %x_2 : i32
          return %d : i32
        }"""
    kernel = load(text, name="k.mlir")
    assert [param.name for param in kernel.function.params] == ["x_1", "x_2", "arg2"]
    assert kernel.expected.returned == 4


def test_hints():
    text = """
        // inputs: n=48 a=sorted:-5..5, x[300] = 2.5..3
        // inputs: g=7 big=18446744073709551615
        // inputs: these words are only a comment
        int g;
        int kernel(int n, int a[200], float *x, unsigned long big) { return g; }"""
    kernel = load(text)
    n, a, x, big = kernel.inputs.args
    assert (n, big, kernel.expected.returned) == (48, 2**64 - 1, 7)
    assert (a.tolist(), set(a)) == (sorted(a), set(range(-5, 6)))
    assert x.size == 300
    assert 2.5 <= x.min() < x.max() <= 3


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        ("sample=1", "k.c:2: unknown parameter 'sample'; did you mean 'samples'?"),
        ("samples=1-9", "k.c:2: cannot read 'samples=1-9'; write n=8, a=0..9, a=sorted:0..9 or a[64]=0..9"),
        ("samples=9..1", "k.c:2: 'samples=9..1' is not a range of int16"),
        ("samples=0..1e5", "k.c:2: 'samples=0..1e5' is not a range of int16"),
        ("samples=1 samples=2", "k.c:2: 'samples' is repeated"),
        ("samples[999999999]", "k.c: 'samples' would take more than the limit of 1024 MB"),
    ],
)
def test_bad_hints(hint, expected):
    assert message(f"void kernel(short *samples) {{}}\n// inputs: {hint}") == expected


def test_generated_integers_suit_indices_and_divisors():
    text = """void kernel(int n, const int *index, const int *divisor, const float x[8], float (*y)[3]) {
                for (int i = 0; i < n; i++) y[i][2] = x[index[i]] + 9 / divisor[i]; }"""
    n, index, divisor, _, y = load(text).inputs.args
    assert (n, index.size, divisor.size, y.size) == (8, 8, 8, 24)
    assert len(set(index)) > 1


def test_global_arrays_without_initialisers_are_inputs():
    kernel = load(
        "int a[8], b[8] = {1}, n; void kernel(void) { for (int i = 0; i < 8; i++) n += a[i] * b[i]; }"
    )
    assert list(kernel.inputs.globals) == ["a"]
    assert kernel.expected.globals["n"] == kernel.inputs.globals["a"][0] != 0


def test_no_generated_inputs_will_do():
    assert message("int kernel(int a[4], int n) { return a[n + 100]; }") == (
        "k.c: kernel: line 1 reads outside 'a', at element 104 of 4 "
        "(inputs from seed 0; give inputs in a file, or their ranges in an '// inputs:' comment)"
    )


def test_the_seed_decides():
    source = write("void kernel(float a[9]) {}")
    first, again, other = (checked(replace(source, input_seed=seed)).inputs.args[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("folder", ["plain", "mes données #1 $x"])
def test_sources_as_people_save_them(folder):
    Path(folder, "inc").mkdir(parents=True)
    header = Path(folder, "inc", "size.h")
    header.write_text("#define N (M + 1)\n")
    text = b'\xef\xbb\xbf// inputs: a=2 \r\n#include "size.h"\r\n// caf\xe9\r\n'
    text += b"int kernel(int a[N]) { return a[0] * N; }\r\n"
    source = write("", name=f"{folder}/-k é.c", includes=(header.parent,), defines=("M=4",))
    source.path.write_bytes(text)
    kernel = checked(source)
    assert (kernel.expected.returned, kernel.inputs.args[0].size, kernel.digest) == (10, 5, digest(source))
    header.write_text("#define N M\n")
    assert digest(source) != kernel.digest


def test_digest_follows_content_not_place():
    source = write("int kernel(int n) { return n; }", [1])
    original = digest(source)
    assert digest(write("int kernel(int n) { return n; }", [1], name="other.c")) == original
    others = [
        replace(source, defines=("X",)),
        replace(source, function="kernel"),
        replace(source, inputs=None),
    ]
    digests = [original, *map(digest, others), digest(replace(source, inputs=None, input_seed=1))]
    digests += [
        digest(write("int kernel(int n) { return n; }", [2])),
        digest(write("int kernel(int n);", [2])),
    ]
    assert len(set(digests)) == len(digests)


def test_generated_bounds_and_strides_leave_loops_their_trips():
    text = """int f(int row_start, int end, int step, int slow) {
                int trips = 0; for (int i = row_start; i < end; i += step) trips++; return trips; }"""
    assert state_json(load(text).expected) == {"return": 16, "args": [0, 16, 1, 16]}


def test_unset_global_scalars_are_inputs_unless_the_kernel_writes_them():
    text = "int size, calls, gain = 3; void f(void) { for (int i = 0; i < size; i++) calls += gain; }"
    assert state_json(load(text).expected)["globals"] == {"size": [16], "calls": [48], "gain": [3]}


@pytest.mark.parametrize("more", ["from + i != to", "i < to - from"])
def test_a_range_given_as_two_pointers(more):
    text = f"int f(int *from, int *to) {{ int s = 0; for (long i = 0; {more}; i++) s += from[i]; return s; }}"
    assert message(text, [[1, 2], [3]]) == (
        "k.c: f: line 1 reads outside 'from', at element 2 of 2 (inputs from in.json; "
        "'from' and 'to' are separate buffers, so pass a length instead of an end)"
    )


def test_a_scalar_that_must_be_small_leaves_the_others_large():
    text = """const int gains[3] = {3, 5, 7};
              void f(int mode, int n, int *x) { for (int i = 0; i < n; i++) x[i] *= gains[mode]; }"""
    mode, n, x = load(text).inputs.args
    assert (mode, n, x.size) == (1, 16, 16)


def test_a_long_kernel_runs_natively_once(monkeypatch):
    runs = []
    monkeypatch.setattr(control_flow, "MAX_ITERATIONS", 1000)
    monkeypatch.setattr(reference, "run_isolated", lambda *a, **k: runs.append(a) or run_isolated(*a, **k))
    kernel = load(
        "void kernel(const int x[900], int y[900]) { for (int i = 0; i < 900; i++) y[i] /= x[i] | 1; }"
    )
    assert len(runs) == 1
    assert kernel.expected.args[0] is kernel.inputs.args[0]
