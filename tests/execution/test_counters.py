import numpy as np
import pytest
from support.graphs_by_hand import TRUE, Builder, i64

from neura.execution.dataflow import interpret
from neura.ir import I1, I64
from neura.state import State


def waves_of(build, waves, *buffers):
    """For each counter so far, what it shows in each wave: index, flag and last, with a dash for invalid."""
    shown = {op: [] for op in build.function.ops() if op.name == "loop_control"}

    def trace(wave, op, values):
        if op in shown:
            index, *flags = values
            marks = ["-" if flag is None else "FT"[flag.word] for flag in flags]
            shown[op].append(("-" if index is None else str(index.word)) + "".join(marks))

    function = build.return_after(build.counter(TRUE, 0, waves - 1)[1])
    interpret(function, State(tuple(np.array(buffer, np.int32) for buffer in buffers)), trace)
    return [" ".join(rows) for rows in shown.values()]


@pytest.mark.parametrize(
    ("bounds", "attrs", "expected"),
    [
        ((0, 3), {}, "0TF 1TF 2TT -F- --- ---"),
        ((0, 3), {"restart": True}, "0TF 1TF 2TT 0TF 1TF 2TT"),
        ((-4, 3, 3), {}, "-4TF -1TF 2TT -F- --- ---"),
        ((5, 0, -2), {"iterationType": "decrement"}, "5TF 3TF 1TT -F- --- ---"),
        ((4, 0, -2), {"iterationType": "decrement"}, "4TF 2TT -F- --- --- ---"),
        ((2, 2), {}, "-FT --- --- --- --- ---"),
        ((3, 2), {"restart": True}, "-FT -FT -FT -FT -FT -FT"),
        ((2**63 - 3, 2**63 - 1, 5), {}, f"{2**63 - 3}TT -F- --- --- --- ---"),
        ((-(2**63), 2**63 - 1, 2**63 - 1), {}, f"{-(2**63)}TF -1TF {2**63 - 2}TT -F- --- ---"),
    ],
)
def test_one_counter(bounds, attrs, expected):
    build = Builder()
    build.counter(TRUE, *bounds, **attrs)
    assert waves_of(build, 6) == [expected]


def test_a_counter_waits_for_go_and_latches_its_bounds():
    build = Builder()
    clock, _, _ = build.counter(TRUE, 0, 9)
    build.counter(build.value("icmp", I1, clock, i64(2), cmpType="sge"), 0, clock)
    assert waves_of(build, 6)[1] == "--- --- 0TF 1TT -F- ---"


def test_the_inner_counter_of_a_rectangle_advances_the_outer():
    build = Builder()
    _, _, last = build.counter(TRUE, 0, 2, restart=True)
    build.counter(TRUE, 0, 2, advance=build.delayed(last))
    assert waves_of(build, 6) == ["0TF 1TT 0TF 1TT 0TF 1TT", "0TF 0TF 1TT 1TT -F- ---"]


def test_inner_bounds_from_memory_with_an_empty_row():
    build = Builder("start")
    advance = build.value("reserve", I1)
    row, more, _ = build.counter(TRUE, 0, 3, advance=advance)
    begin, end = (build.value("sext", I64, build.load(0, row, offset)) for offset in (0, 1))
    build.op("ctrl_mov", [], build.counter(more, begin, end, restart=True)[2], advance)
    assert waves_of(build, 5, [0, 2, 2, 3]) == ["0TF 0TF 1TF 2TT -F-", "0TF 1TT -FT 2TT ---"]
