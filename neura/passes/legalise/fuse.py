"""Joins an operation and its only user into `mul_add`, `fmul_fadd` or `fadd_fadd`. Results do not change."""

from collections import Counter as Tally

from neura.ir import Const, Function, Op, Operand
from neura.ir.opcodes import FUSIONS
from neura.passes.target import SHIFT_ADD

_SUBTRACTS = {"sub": ("mul", "add"), "fsub": ("fmul", "fadd")}


def fuse(function: Function, operations: frozenset[str]) -> None:
    """`operations` are those that the array can run."""
    uses = Tally(
        operand for op in function.ops() for operand in (*op.operands, *(a for j in op.jumps for a in j.args))
    )
    for block in function.blocks.values():
        made: dict[Operand, Op] = {}
        depths: dict[Operand, int] = {}
        absorbed = set()
        for op in block.ops:
            # A narrower product wraps before the sum sees it.
            private = {
                x: made[x]
                for x in op.operands
                if x in made and op.results and x.type.bits >= op.result.type.bits
            }
            _as_sum(op, private, operations)
            fusable = [
                operand
                for operand in op.operands
                if operand in private and FUSIONS.get((private[operand].name, op.name)) in operations
            ]
            if fusable and not op.result.type.lanes:
                # The later operand is the one that a recurrence waits for.
                inner = private[max(fusable, key=lambda operand: depths[operand])]
                attrs = {key: value for key, value in inner.attrs.items() if key != "nsw"}
                other = [operand for operand in op.operands if operand is not inner.result]
                op.name, op.operands, op.attrs = (
                    FUSIONS[inner.name, op.name],
                    [*inner.operands, *other],
                    attrs,
                )
                absorbed.add(inner)
            for result in op.results:
                depths[result] = len(block.ops) if op.name == "reserve" else 1
                depths[result] += max((depths.get(operand, 0) for operand in op.operands), default=0)
                if uses[result] == 1:
                    made[result] = op
        block.ops = [op for op in block.ops if op not in absorbed]


def _as_sum(op: Op, private: dict[Operand, Op], operations: frozenset[str]) -> None:
    """`a - b * 3` is `a + b * -3`, and in a sum `b << 2` is `b * 4`."""
    if {"mul_add", SHIFT_ADD} <= operations and op.name in ("add", "sub"):
        for shift in (private.get(operand) for operand in op.operands[op.name == "sub" :]):
            if (
                shift
                and shift.name == "shl"
                and isinstance(by := shift.operands[1], Const)
                and 0 <= by.word < 64
            ):
                shift.name, shift.operands[1], shift.attrs = (
                    "mul",
                    Const.of(shift.result.type, 1 << by.word),
                    {},
                )
                break
    pair = _SUBTRACTS.get(op.name)
    product = private.get(op.operands[1]) if pair and FUSIONS[pair] in operations else None
    if pair and product and product.name == pair[0] and isinstance(factor := product.operands[1], Const):
        product.operands[1], product.attrs = Const.of(product.result.type, -factor.number), {}
        op.name, op.attrs = pair[1], {}
