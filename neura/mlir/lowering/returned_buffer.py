"""A function that returns a `memref` leaves its contents in the global `RETURNED` instead."""

from dataclasses import replace

from xdsl.dialects import builtin, func

from neura.errors import Unsupported
from neura.ir import I64, PTR, Address, Const, Function, Global, Type
from neura.llvm.expansions.builder import Builder
from neura.llvm.memory import bulk
from neura.mlir.types import dtype_of, memref_bytes
from neura.passes.buffers import buffers_of
from neura.passes.rewrite import producers_of
from neura.state import RETURNED


def return_through_memory(function: Function, source: func.FuncOp) -> None:
    returned = next(iter(source.function_type.outputs), None)
    if function.dataflow or not isinstance(returned, builtin.MemRefType):
        return
    if not (size := memref_bytes(returned)) or not isinstance(returned.layout, builtin.NoneAttr):
        raise Unsupported(f"a kernel cannot return {returned}: it needs a constant size, and no strides")
    dtype, pointed, producers = dtype_of(returned.element_type), buffers_of(function), producers_of(function)
    exits = [block for block in function.blocks.values() if block.ops[-1].name == "return"]
    first, *others = set().union(*(pointed(block.ops[-1].operands[0]) for block in exits)) or {None}
    local = function.globals[first.name] if isinstance(first, Address) and not others else None
    is_whole = local == Global(bytes(size), dtype, observable=False)
    function.globals[RETURNED], function.returns = Global(bytes(size), dtype), None
    if is_whole and isinstance(first, Address) and _made_once(function, first):  # so it needs no copy
        del function.globals[first.name]
        for op in producers.values():
            op.operands = [Address(RETURNED) if operand == first else operand for operand in op.operands]
        for block in exits:
            block.ops[-1] = replace(block.ops[-1], operands=[])
        return
    build = Builder()
    build.blocks = function.blocks
    for block in exits:
        leaving = block.ops.pop()
        build.block, build.line = block, leaving.line
        element, count = Type("int", 8 * dtype.itemsize), Const(I64, size // dtype.itemsize)
        bulk.copy(build, Address(RETURNED, PTR), leaving.operands[0], element, count, backwards=False)
        build.effect("return")


def _made_once(function: Function, buffer: Address) -> bool:
    """Whether only the result of its allocation names it."""
    return [op.name for op in function.ops() if buffer in op.operands] == ["constant"]
