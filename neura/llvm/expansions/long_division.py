"""Restoring division as a loop, for arrays that cannot hold a wide division's steps side by side."""

from itertools import count

from neura.ir import Block, Const, Function, Jump, Op, Operand, Type, Value
from neura.ir.opcodes import DIVISIONS
from neura.llvm.expansions.builder import Builder
from neura.passes.rewrite import copy_function

_STEPS = Type("int", 8)


def with_division_loops(function: Function, word_bits: int) -> Function | None:
    """A copy with a loop for each division by a variable that is wider than a word. None if it has none."""
    function, build = copy_function(function), Builder()
    divisions = (op for op in function.ops() if op.name in DIVISIONS and op.result.type.bits > word_bits)
    wide = [op for op in divisions if not isinstance(op.operands[1], Const)]
    labels = count(max(function.blocks) + 1)
    for op in wide:
        block = next(block for block in function.blocks.values() if op in block.ops)
        position = block.ops.index(op)
        block.ops, following = block.ops[:position], block.ops[position + 1 :]
        build.block, build.line = block, op.line
        _divide(build, function, op, next(labels), next(labels))
        build.block.ops += following
    return function if wide else None


def _divide(build: Builder, function: Function, op: Op, loop: int, after: int) -> None:
    type, is_signed = op.result.type, not op.name.startswith("u")
    zero = Const(type, 0)

    def signed_like(value: Operand, model: Operand) -> Operand:
        if not is_signed:
            return value
        return build.select(build.compare("slt", model, 0), build.binary("sub", zero, value), value)

    dividend, divisor = (signed_like(operand, operand) for operand in op.operands)
    build.effect("br", jumps=[Jump(loop, [Const(_STEPS, 0), dividend, zero])])

    # The quotient's bits enter `digits` as the dividend's leave it.
    step, digits, left = Value(_STEPS), Value(type), Value(type)
    build.block = function.blocks[loop] = Block([step, digits, left])
    top, overflows = build.binary("lshr", digits, type.bits - 1), build.compare("slt", left, 0)
    doubled = build.binary("or", build.binary("shl", left, 1), top)
    goes = build.binary("or", overflows, build.compare("uge", doubled, divisor))
    remainder = build.select(goes, build.binary("sub", doubled, divisor), doubled)
    quotient = build.binary("or", build.binary("shl", digits, 1), build.resize(goes, type.bits))
    following = build.binary("add", step, 1, nsw=True)
    again = Jump(loop, [following, quotient, remainder])
    build.effect("cond_br", build.compare("slt", following, type.bits), jumps=[again, Jump(after)])

    build.block = function.blocks[after] = Block()
    if op.name.endswith("rem"):
        result = signed_like(remainder, op.operands[0])
    else:
        result = signed_like(quotient, build.binary("xor", *op.operands))
    build.block.ops.append(Op("add", [result, zero], op.results, line=op.line))
