"""`--canonicalize-cast`: `index` becomes `i64`, and casts that change nothing go."""

from neura.ir import I64, Function, Operand, Value
from neura.passes.rewrite import remove_unreachable, reverse_postorder, substitute


def canonicalize_casts(function: Function) -> None:
    remove_unreachable(function)
    replacements: dict[Value, Operand] = {}

    def retyped(value: Value) -> Value:
        if value.type.spelling != "index":
            return value
        replacements[value] = wide = Value(I64)
        return wide

    for label in reverse_postorder(function):
        block = function.blocks[label]
        if block is not function.entry:
            block.params = [retyped(param) for param in block.params]
        kept = []
        for op in block.ops:
            substitute(op, replacements)
            if op.name == "cast" and op.result.type == op.operands[0].type == I64:
                replacements[op.result] = op.operands[0]
            else:
                op.results = [retyped(result) for result in op.results]
                kept.append(op)
        block.ops = kept
