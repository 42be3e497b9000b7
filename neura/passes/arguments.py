"""`--promote-input-arg-to-const`: each kernel argument becomes a constant, which can then be folded."""

from neura.ir import Argument, Function, Op, Value
from neura.passes.rewrite import substitute, uses


def promote_arguments(function: Function) -> None:
    """Each block gets constants of its own, so that no argument has to be carried between blocks."""
    for block in function.blocks.values():
        used = {operand for op in block.ops for operand in uses(op)}
        constants = {
            param: Op("constant", [Argument(param.type, index)], [Value(param.type)])
            for index, param in enumerate(function.entry.params)
            if param in used
        }
        promoted = {param: op.result for param, op in constants.items()}
        for op in block.ops:
            substitute(op, promoted)
        block.ops[:0] = constants.values()
