"""`--fold-constant`: constants become immediates of the operations that use them."""

from neura.ir import Function, Operand, Value
from neura.ir.opcodes import LOADS, PHIS, RETURNS, WIRING
from neura.passes.dead_code import remove_dead_code
from neura.passes.rewrite import remove_unreachable, reverse_postorder, substitute

_NEED_VALUES = PHIS | RETURNS | WIRING


def fold_constants(function: Function) -> None:
    """Only what is valid in every wave is folded, so each operation stays valid exactly when it was."""
    remove_unreachable(function)
    constants: dict[Value, Operand] = {}
    for label in reverse_postorder(function):
        for op in function.blocks[label].ops:
            if op.name not in _NEED_VALUES or (op.name == "return" and not function.dataflow):
                substitute(op, constants)
            if (
                op.name in ("constant", "grant_always")
                and op.operands
                and not isinstance(op.operands[0], Value)
            ):
                constants[op.result] = op.operands[0]
    remove_dead_code(function, keep=LOADS)
