import itertools
import operator

import pytest
from support.mlir import (
    FLATTEN,
    LOWER,
    TO_DATAFLOW,
    function_in,
    names_in,
    optimised,
    run,
    simulated,
    state_for,
)

HOLDS = {"slt": operator.lt, "sle": operator.le, "sgt": operator.gt, "sge": operator.ge, "ne": operator.ne}
LOOPS = [
    ("slt", 0, 7, 2),
    ("slt", 5, 2, 1),
    ("sle", -3, 3, 3),
    ("sgt", 9, 0, -4),
    ("sge", 4, 0, -1),
    ("ne", 1, 7, 2),
]


def loop(predicate, start, bound, step, tests_first):
    return f"""func.func @k() -> i8 {{
      %start = arith.constant {start} : i8
      %bound = arith.constant {bound} : i8
      %step = arith.constant {step} : i8
      cf.br ^head(%start, %start : i8, i8)
    ^head(%i: i8, %sum: i8):
      %next = arith.addi %i, %step : i8
      %total = arith.addi %sum, %i : i8
      %more = arith.cmpi {predicate}, {"%i" if tests_first else "%next"}, %bound : i8
      cf.cond_br %more, ^head(%next, %total : i8, i8), ^done
    ^done:
      return %total : i8
    }}"""


@pytest.mark.parametrize("flags", [TO_DATAFLOW, [*LOWER, *FLATTEN]], ids=["folded", "plain"])
@pytest.mark.parametrize("tests_first", [True, False])
@pytest.mark.parametrize(("predicate", "start", "bound", "step"), LOOPS)
def test_a_counted_loop_becomes_a_counter(predicate, start, bound, step, tests_first, flags):
    function = function_in(
        optimised(loop(predicate, start, bound, step, tests_first), *flags, "--fuse-loop-control")
    )
    last = next(
        i for i in itertools.count(start, step) if not HOLDS[predicate](i + step * (not tests_first), bound)
    )
    assert names_in(function).count("loop_control") == 1 and "slt" not in str(
        [op.attrs for op in function.ops()]
    )
    assert run(function, state_for(function)).returned == start + sum(range(start, last + step, step))


def test_an_index_that_wraps_is_left_alone():
    text = optimised(loop("ne", 120, -120, 4, True), *TO_DATAFLOW, "--fuse-loop-control")
    assert "loop_control" not in text


def test_an_inner_counter_starts_again_for_each_outer_iteration():
    text = """func.func @k(%p: memref<3x4xi32>, %x: i32) {
      affine.for %i = 0 to 3 {
        affine.for %j = 1 to 4 step 2 { affine.store %x, %p[%i, %j] : memref<3x4xi32> }
      }
      return
    }"""
    function = function_in(optimised(text, *TO_DATAFLOW, "--fuse-loop-control"))
    assert names_in(function).count("loop_control") == 1
    assert simulated(function, state_for(function, [0] * 12, 5)).args[0].tolist() == [0, 5] * 6


def test_a_loop_with_a_second_exit_is_left_alone():
    text = """func.func @k(%n: i32) -> i32 {
      %one = arith.constant 1 : i32
      %ten = arith.constant 10 : i32
      cf.br ^head(%one : i32)
    ^head(%i: i32):
      %found = arith.cmpi eq, %i, %n : i32
      cf.cond_br %found, ^done, ^latch
    ^latch:
      %next = arith.addi %i, %one : i32
      %more = arith.cmpi slt, %next, %ten : i32
      cf.cond_br %more, ^head(%next : i32), ^done
    ^done:
      return %i : i32
    }"""
    function = function_in(optimised(text, *TO_DATAFLOW, "--fuse-loop-control"))
    assert run(function, state_for(function, 4)).returned == 4
