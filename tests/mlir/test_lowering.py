"""Each function of kernels.mlir against the same sum in Python, by every way that MLIR can take."""

import json
import math
from functools import cache
from pathlib import Path

import pytest
from support.mlir import LOWER, TO_DATAFLOW, functions_in, optimised, run, state_for

from neura.frontend.load import load_kernel
from neura.options import KernelSource

PATH = Path(__file__).with_name("kernels.mlir")
TEXT = PATH.read_text()


def signed(number):
    return (number + 2**31) % 2**32 - 2**31


def subscripts(n):
    rows = ([(i - n) // 2, -((n - i) // 3), (i - n) % 3, min(i, n, 6), max(2 * i - 1, n)] for i in range(8))
    return "subscripts", [[0] * 40, n], None, {0: [x for row in rows for x in row]}


def triangle(n):
    cells = ((i, j) for i in range(0, n, 2) for j in range(i, min(i + 3, 6)))
    return "triangle", [[*range(36)], n], sum((6 * i + j) * (-1 if i == j >= 1 else 1) for i, j in cells), {}


def integers(a, b):
    x, y = a % 2**32, b % 2**32
    out = [
        a // b,
        -(-a // b),
        x // y,
        int(math.fmod(a, b)),
        max(x, y),
        min(a, b),
        abs(a),
        x.bit_count(),
        a ^ b,
        -(-x // y),
    ]
    return "integers", [a, b, [0] * 10], None, {2: [*map(signed, out)]}


def floats(x, n):
    root, byte = math.sqrt(abs(x)), n % 256
    return (
        "floats",
        [x, n],
        (max(math.copysign(root, x), x) + (-byte if math.fmod(math.floor(x), byte) < root else byte))
        * (1 / root),
        {},
    )


CASES = [
    subscripts(5),
    *map(triangle, (0, 5)),
    ("collatz", [27], 111, {}),
    ("collatz", [1], 0, {}),
    *(integers(a, b) for a, b in ((7, 2), (-7, 2), (7, -2), (-7, -2), (-6, 3))),
    floats(-6.25, -3),
    floats(300.5, 2),
    ("buffers", [[*range(12)], [0] * 4], None, {1: [24, -9, 40, 11]}),
    *(("choose", [x], result, {}) for x, result in ((-1, 7), (2, 4), (9, 9))),
    ("records", [[*range(50, 59)], 1], 25, {0: [0, 0, *range(52, 59)]}),
    ("records", [[*range(50, 59)], 2], 63, {0: [0, 0, *range(52, 59)]}),
    ("shift", [[1, 2, 3, 4, 5], 3, 4.0], 12.0, {0: [1, 1, 2, 3, 5]}),
    ("lanes", [[5, 6, 7, 8]], 80, {0: [6, 14, 24, 36]}),
]


@cache
def functions_after(*flags):
    text = TEXT
    for flag in flags:  # through text, so that every stage must print and read back
        text = optimised(text, *flag.split())
    return {function.name: function for function in functions_in(text)}


def check(state, returned, changed):
    assert (None if state.returned is None else state.returned.item()) == returned
    assert {index: state.args[index].tolist() for index in changed} == changed


@pytest.mark.parametrize(
    "flags",
    [[], [""], LOWER, TO_DATAFLOW, [" ".join(TO_DATAFLOW)]],
    ids=["read", "printed", "lowered", "stepwise", "flattened"],
)
@pytest.mark.parametrize(("name", "args", "returned", "changed"), CASES, ids=[case[0] for case in CASES])
def test_the_interpreters_give_the_result(flags, name, args, returned, changed):
    function = functions_after(*flags)[name]
    check(run(function, state_for(function, *args)), returned, changed)


@pytest.mark.parametrize(("name", "args", "returned", "changed"), {case[0]: case for case in CASES}.values())
def test_native_code_gives_the_result(tmp_path, name, args, returned, changed):
    (tmp_path / "inputs.json").write_text(json.dumps({"args": args}))
    kernel = load_kernel(KernelSource(PATH, name, tmp_path / "inputs.json"))
    assert kernel.reference == "the native run" + " of its lowered code" * (name == "lanes")
    check(kernel.expected, returned, changed)
    check(run(kernel.function, kernel.inputs), returned, changed)


def test_a_kernel_keeps_the_lines_of_its_file():
    kernel = load_kernel(KernelSource(PATH, "floats"))
    (root,) = (op for op in kernel.function.ops() if op.name == "floor")
    assert "math.floor" in TEXT.splitlines()[root.line - 1]


def test_each_lowering_takes_only_its_own_dialects():
    text = optimised(TEXT, "--assign-accelerator", "--lower-arith-to-neura")
    assert "arith." not in text and "math." not in text
    assert all(name in text for name in ("affine.for", "scf.while", "memref.load", "llvm.zext nneg"))
