from functools import partial

import numpy as np
import pytest
from support.graphs_by_hand import TRUE, Builder, dot_product, i32, i64

from neura.errors import CompileError, Trap
from neura.execution import control_flow, dataflow
from neura.ir import F32, I1, I8, I32, I64, PTR, Address, Const, Global, Jump, Type
from neura.state import State
from userfiles.errors import InputError

both = pytest.mark.parametrize(
    "interpret", [control_flow.interpret, dataflow.interpret], ids=["blocks", "waves"]
)


def buffers(*contents):
    return State(tuple(np.array(buffer, np.int32) for buffer in contents))


def error_of(kind, call, *args, **options):
    with pytest.raises(kind) as caught:
        call(*args, **options)
    return str(caught.value)


def test_a_dataflow_run_gives_arrays_and_counts_and_keeps_its_inputs():
    function, inputs = dot_product(4), buffers([1, 2, 3, 4], [5, 6, 7, 8], [0] * 4)
    run = dataflow.interpret(function, inputs)
    assert (run.state.returned, run.state.args[2].tolist(), run.waves) == (70, [5, 17, 38, 70], 5)
    counts = {op.name: count for op, count in run.counts.items()}
    assert [counts[name] for name in ("grant_once", "phi", "mul_add", "store_indexed")] == [1, 5, 4, 4]
    assert not inputs.args[2].any()
    assert run.overrun is None


def test_block_arguments_pass_all_at_once():
    build = Builder(returns=np.int64)
    build.op("br", [], jumps=[Jump(1, [i64(0), i64(1), i64(2), i64(3)])])
    count, a, b, c = build.start_block(1, I64, I64, I64, I64)
    again, following = (
        build.value("icmp", I1, count, i64(4), cmpType="slt"),
        build.value("add", I64, count, i64(1)),
    )
    build.op("cond_br", [], again, jumps=[Jump(1, [following, c, a, b]), Jump(7)])
    build.start_block(7)
    build.op(
        "return", [], build.value("mul_add", I64, build.value("mul_add", I64, a, i64(10), b), i64(10), c)
    )
    run = control_flow.interpret(build.function, State(()))
    assert (run.state.returned, run.block_counts) == (312, {0: 1, 1: 5, 7: 1})


def test_between_blocks_a_ctrl_mov_assigns_at_once():
    build = Builder(returns=np.int32)
    reserve = build.value("reserve", I32)
    before = build.value("phi", I32, reserve, i32(100))
    for number in (1, 2):
        build.op("ctrl_mov", [], i32(number), reserve)
    build.op("return", [], build.value("add", I32, before, build.value("phi", I32, reserve, i32(50))))
    assert control_flow.interpret(build.function, State(())).state.returned == 102


@pytest.mark.parametrize("distance", [1, 2, 3, 4])
def test_a_reserve_is_invalid_until_its_value_has_crossed_the_distance(distance):
    build = Builder("a")
    index, flag, _ = build.counter(TRUE, 0, 6)
    earlier = build.delayed(build.value("cast", I32, index, cast_type="trunc"), distance)
    build.store(build.value("phi", I32, earlier, i32(-1)), 0, index)
    run = dataflow.interpret(build.return_after(flag), buffers([9] * 6))
    assert run.state.args[0].tolist() == [-1] * distance + list(range(6 - distance))


def test_grant_always_latches_nothing():
    build = Builder("a")
    index, flag, _ = build.counter(TRUE, 0, 3)
    build.store(build.value("grant_always", I32, build.value("grant_once", I32, i32(7))), 0, index)
    assert dataflow.interpret(build.return_after(flag), buffers([9] * 3)).state.args[0].tolist() == [7, 0, 0]


@both
def test_accesses_touch_their_own_bytes_only(interpret):
    build = Builder("a", returns=np.int32)
    build.function.globals["table"] = Global(np.array([1.5, 0], np.float32).tobytes(), np.dtype(np.float32))
    odd = build.value("gep", PTR, build.args[0], i32(-1), strides=(3,), offset=6)
    build.op("store", [], Const.of(Type("int", 24), 0xABCDEF), odd)
    build.op("store_indexed", [], build.value("load", F32, Address("table")), Address("table"), offset=4)
    build.op("return", [], build.value("sext", I32, build.value("load", I8, odd)))
    state = interpret(build.function, buffers([0x11111111, 0x22222222])).state
    assert state.args[0].tobytes().hex() == "111111efcdab2222"
    assert (state.returned, state.globals["table"].tolist()) == (-0x11, [1.5, 1.5])


@both
@pytest.mark.parametrize("index", [-1, 3, 4, 2**40])
@pytest.mark.parametrize("verb", ["reads", "writes"])
def test_leaving_a_buffer_is_a_trap_even_towards_another(interpret, index, verb):
    build = Builder("a", "b", "c")
    access = build.load if verb == "reads" else partial(build.store, i32(1))
    access(1, i64(index))
    build.op("return", [])
    message = error_of(Trap, interpret, build.function, buffers(*[[1, 2, 3]] * 3))
    assert message == f"kernel: line 1 {verb} outside 'b', at element {index} of 3"


@both
@pytest.mark.parametrize(
    ("name", "operands", "cause"),
    [
        ("load", [Const(PTR, 0)], "reads through a null pointer"),
        ("load", [Const(PTR, -(2**60))], "reads through a pointer into no buffer"),
        ("urem", [i32(1), i32(0)], "divides by zero"),
    ],
)
def test_other_traps(interpret, name, operands, cause):
    build = Builder()
    build.op("return", [], build.value(name, I32, *operands))
    assert error_of(Trap, interpret, build.function, State(())) == f"kernel: line 1 {cause}"


@both
def test_nothing_traps_on_an_invalid_operand(interpret):
    build = Builder("a", returns=np.int32)
    zero = build.value("grant_predicate", I32, i32(0), Const(I1, 0))
    quotient, loaded = build.value("div", I32, i32(1), zero), build.load(0, zero, offset=99)
    build.store(zero, 0, i64(99))
    build.op("return", [], build.value("phi", I32, quotient, loaded, i32(5)))
    assert interpret(build.function, buffers([1])).state.returned == 5


def waiting_graph(trips):
    """Its invariant circles for ever, while its return waits for a condition that is never true."""
    build = Builder(returns=np.int32)
    carried = build.value("reserve", I32)
    held = build.value("phi", I32, build.value("grant_once", I32, i32(1)), carried)
    build.op("ctrl_mov", [], held, carried)
    build.counter(TRUE, 0, trips)
    never = build.value("icmp", I1, held, i32(0), cmpType="eq")
    build.op("return_value", [], build.value("grant_predicate", I32, held, never))
    return build.function


def test_a_stall_names_the_waiting_operations():
    assert error_of(Trap, dataflow.interpret, waiting_graph(10_000), State(())) == (
        "kernel stalls without returning; waiting: return_value on line 8, grant_predicate on line 7"
    )


def test_the_wave_limit_names_the_waiting_operations():
    assert error_of(Trap, dataflow.interpret, waiting_graph(2**60), State(()), max_waves=200_000) == (
        "kernel has not returned after 200,000 waves; "
        "waiting: return_value on line 8, grant_predicate on line 7"
    )


def test_a_loop_through_memory_alone_is_no_stall():
    build = Builder("a")
    counted = build.value("add", I32, build.load(0, i64(0)), i32(1))
    build.store(counted, 0, i64(0))
    function = build.return_after(build.value("icmp", I1, counted, i32(50_000), cmpType="slt"))
    assert dataflow.interpret(function, buffers([0])).waves == 50_000


def test_a_long_loop_through_memory_alone_is_not_taken_for_an_endless_one():
    build, size = Builder("a"), 5_000_000
    build.op("br", [], jumps=[Jump(1)])
    build.start_block(1)
    build.store(build.value("add", I32, build.load(0, i64(0)), i32(1)), 0, i64(0))
    build.op(
        "cond_br",
        [],
        build.value("icmp", I1, build.load(0, i64(0)), i32(size), cmpType="slt"),
        jumps=[Jump(1), Jump(2)],
    )
    build.start_block(2)
    build.op("return", [])
    assert control_flow.interpret(build.function, buffers([0])).block_counts[1] == size


def test_blocks_that_never_end_or_cannot_go_on():
    build = Builder()
    branch = build.op("br", [], jumps=[Jump(0)])
    assert error_of(Trap, control_flow.interpret, build.function, State(()), max_iterations=1000) == (
        "kernel: the loop at line 1 has not ended after 1,000 iterations"
    )
    assert (
        error_of(Trap, control_flow.interpret, build.function, State(()))
        == "kernel: the loop at line 1 never ends"
    )
    build.block.ops.clear()
    invalid = build.value("reserve", I1)
    assert error_of(Trap, control_flow.interpret, build.function, State(())) == (
        "kernel stalls: no valid return ends it"
    )
    build.op("cond_br", [], invalid, jumps=branch.jumps * 2)
    assert error_of(Trap, control_flow.interpret, build.function, State(())) == (
        "kernel stalls: cond_br on line 2 has an invalid condition"
    )


@both
def test_a_trace_has_each_value_and_its_valid_bit(interpret):
    build, seen = Builder(returns=np.int32), []
    blocked = build.value("grant_predicate", I32, i32(3), Const(I1, 0))
    build.op("return", [], build.value("phi", I32, blocked, i32(4)))
    interpret(build.function, State(()), lambda wave, op, values: seen.append((wave, op.name, *values)))
    assert seen == [(0, "grant_predicate", None), (0, "phi", i32(4)), (0, "return", i32(4))]


def test_what_cannot_be_run_is_refused():
    def refusal(function, inputs=None):
        return error_of(InputError, dataflow.interpret, function, inputs or buffers([0]))

    build = Builder("a")
    assert refusal(build.function, buffers([0], [0])) == "kernel takes 1 arguments, not 2"
    assert refusal(build.function) == "kernel stalls without returning; it has no return"
    gep = build.op("gep", [PTR], build.args[0], i64(1))
    assert refusal(build.function) == "gep on line 1 can be mapped but not run: its indices have no strides"
    gep.name = "memset"
    assert refusal(build.function) == "memset on line 1 can be mapped but not run"
    gep.name, gep.operands[0] = "add", build.value("constant", I64, i64(1))
    assert refusal(build.function) == "add uses a value that is made later in its wave"
    del build.block.ops[1]
    assert refusal(build.function) == "kernel uses a value that nothing defines"
    build = Builder("a")
    build.delayed(i64(1), distance=10**9)
    assert refusal(build.function) == "the distance of a ctrl_mov must be from 1 to 4096"
    build.start_block(1)
    assert error_of(CompileError, dataflow.interpret, build.function, buffers([0])) == (
        "kernel has branches; run --transform-ctrl-to-data-flow first"
    )
