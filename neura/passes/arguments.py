"""`--promote-input-arg-to-const`: each kernel argument becomes a constant, which can then be folded."""

from neura.ir import Argument, Function, Op, Value
from neura.passes.rewrite import substitute, uses


def promote_arguments(function: Function) -> None:
    used = {operand for op in function.ops() for operand in uses(op)}
    constants = {
        param: Op("constant", [Argument(param.type, index)], [Value(param.type)])
        for index, param in enumerate(function.entry.params)
        if param in used
    }
    promoted = {param: op.result for param, op in constants.items()}
    for op in function.ops():
        substitute(op, promoted)
    function.entry.ops[:0] = constants.values()
