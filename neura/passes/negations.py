"""Replaces the `not` of a comparison by the opposite comparison, which is a cycle earlier."""

from neura.ir import Function
from neura.ir.comparisons import INVERSE
from neura.passes.dead_code import remove_dead_code
from neura.passes.rewrite import producers_of


def fold_negations(function: Function) -> None:
    producers = producers_of(function)
    for op in function.ops():
        if op.name == "not" and (test := producers.get(op.operands[0])) and test.name == "icmp":
            op.name, op.operands, op.attrs = (
                "icmp",
                [*test.operands],
                {"cmpType": INVERSE[test.attrs["cmpType"]]},
            )
    remove_dead_code(function)
