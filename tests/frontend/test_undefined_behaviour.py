"""A graph that was compiled for some inputs is right for others, and a second compilation is recorded."""

import numpy as np
import pytest
from support.sources import load, write

from neura.execution.control_flow import interpret
from neura.frontend import load as loading
from neura.frontend.inputs import state_json
from neura.llvm.importing import selection
from neura.llvm.rewrites import undefined
from neura.state import State

SQUARES = (
    "int t[6]; for (int i = 0; i < {}; i++) t[i] = x[i] * x[i]; for (int i = 0; i < 6; i++) x[i] += t[5 - i];"
)


def on_other_inputs(text, *args):
    kernel = load(text)
    assert not kernel.recompiled
    return state_json(interpret(kernel.function, State(tuple(np.array(x, np.int32) for x in args))).state)


@pytest.mark.parametrize(
    ("test", "expected"),
    [("x[i] + 1000 < x[i]", 2), ("x[i] * 2 / 2 != x[i]", 3), ("__builtin_abs(x[i]) < 0", 1)],
)
def test_data_wraps_for_any_input(test, expected):
    text = f"int kernel(int x[4]) {{ int c = 0; for (int i = 0; i < 4; i++) if ({test}) c++; return c; }}"
    assert on_other_inputs(text, [2**31 - 1, 2147483000, -(2**31), 2])["return"] == expected


def test_an_unset_array_is_zero_for_any_input():
    text = """void kernel(int n, const int x[4], int y[4]) {
                for (int r = 0; r < 2; r++) {
                  int t[4];
                  for (int i = 0; i < (r ? n : 4); i++) t[i] = x[i] + r;
                  for (int i = 0; i < 4; i++) y[i] += t[i]; } }"""
    assert on_other_inputs(text, 1, [10, 20, 30, 40], [0] * 4)["args"][2] == [21, 20, 30, 40]


@pytest.mark.parametrize(
    ("body", "stores", "zeroed"),
    [
        (SQUARES.format(6), 2, False),
        (SQUARES.format("n"), 2, True),
        (f"while (n--) {{ {SQUARES.format(6)} }}", 2, False),
        (f"while (n--) {{ {SQUARES.format(5)} }}", 3, False),
        (f"while (n--) {{ {SQUARES.format(6).replace('t[i] =', 'if (x[i] & 1) t[i] =')} }}", 3, False),
    ],
)
def test_a_local_array_is_cleared_only_if_it_may_be_read_unset(body, stores, zeroed):
    function = load(f"void kernel(int n, int x[6]) {{ {body} }}", [2, [1, 2, 3, 4, 5, 6]]).function
    assert sum(op.name == "store" for op in function.ops()) == stores
    assert [local.zeroed for local in function.globals.values()] == [zeroed]


def test_counters_and_subscripts_keep_their_promise():
    text = "void kernel(int n, int x[64]) { for (int i = 0; i < n; i++) x[i] = x[i] * x[i] + 7; }"
    promises = [(op.name, "nsw" in op.attrs) for op in load(text).function.ops() if op.name in ("add", "mul")]
    assert promises == [("mul", False), ("add", False), ("add", True)]


def test_a_second_compilation_names_its_cause():
    text = "int f(int n) {\n int s = 0;\n for (int i = n; i > 0; i += 1 << 30) s++;\n return s; }"
    kernel = load(text, [1])
    assert (kernel.expected.returned, kernel.recompiled) == (2, "signed overflow at line 3")


def test_a_fault_of_ours_is_not_compiled_away(monkeypatch):
    monkeypatch.setitem(selection._RENAMED, "sdiv", "udiv")
    monkeypatch.setattr(undefined, "defined", lambda module: pytest.fail("compiled again"))
    kernel = loading.load_kernel(write("int f(int n, int d) { return n / d; }", [-9, 2]))
    assert kernel.expected.returned == -4 != interpret(kernel.function, kernel.inputs).state.returned
