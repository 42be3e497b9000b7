"""Other dialects to `neura`. Each lowering is imported when a file first needs it."""

from collections.abc import Collection

from xdsl.dialects import builtin, func
from xdsl.ir import Operation

from neura.ir import Function
from neura.mlir.convert import convert
from neura.mlir.module import Module

SCALAR_DIALECTS = ("arith", "math", "memref", "builtin", "cf", "func", "llvm")


def dialects_in(function: Operation) -> set[str]:
    return {op.dialect_name() for op in function.walk() if op is not function}


def lower(
    module: Module, function: func.FuncOp, dialects: Collection[str], callers: tuple[str, ...] = ()
) -> None:
    """`affine` becomes `scf`, `scf` becomes `cf`, and the others become `neura`."""
    if "affine" in dialects and "affine" in dialects_in(function):
        from neura.mlir.lowering.affine import lower_affine

        lower_affine(module, function)
    if "scf" in dialects and "scf" in dialects_in(function):
        from neura.mlir.lowering.scf import lower_scf

        lower_scf(module, function)
    if present := dialects_in(function) & {*dialects} & {*SCALAR_DIALECTS}:
        from neura.mlir.lowering.rules import lower_operations

        def lowered_callee(callee: func.FuncOp) -> func.FuncOp:
            return _lowered_copy(module, callee, (*callers, function.sym_name.data))

        lower_operations(module, function, present, (*callers, function.sym_name.data), lowered_callee)


def _lowered_copy(module: Module, source: func.FuncOp, callers: tuple[str, ...]) -> func.FuncOp:
    copy = source.clone()
    for original, twin in zip(source.walk(), copy.walk(), strict=True):
        twin.location = original.location
    lower(module, copy, ("affine", "scf", *SCALAR_DIALECTS), callers)
    return copy


def lowered_function(module: Module, source: func.FuncOp) -> Function:
    """The module stays as it is."""
    function = convert(
        module, source if dialects_in(source) == {"neura"} else _lowered_copy(module, source, ())
    )
    if any(isinstance(type, builtin.MemRefType) for type in source.function_type.outputs):
        from neura.mlir.lowering.returned_buffer import return_through_memory

        with module.blaming(source):
            return_through_memory(function, source)
    return function
