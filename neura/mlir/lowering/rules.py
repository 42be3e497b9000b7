"""Lowers operations one by one: branches and calls here, the rest by `scalars` and `memory`."""

from collections.abc import Callable, Collection

from xdsl.dialects import func
from xdsl.ir import Operation
from xdsl.rewriter import BlockInsertPoint, Rewriter

from neura.errors import Unsupported
from neura.ir import Const, Jump, Operand
from neura.llvm.importing import calls
from neura.mlir.attributes import plain, symbol_name
from neura.mlir.llvm_syntax import HINTS
from neura.mlir.lowering.memory import LLVM_MEMORY, lower_llvm_memory, lower_memref
from neura.mlir.lowering.scalars import expand, lower_scalar
from neura.mlir.lowering.splice import Splice, split_before
from neura.mlir.module import Module
from neura.mlir.operations import neura_op
from neura.mlir.types import machine_type, returned_types

MAX_INLINED_OPERATIONS = 20_000


def lower_operations(
    module: Module,
    function: func.FuncOp,
    dialects: Collection[str],
    callers: tuple[str, ...],
    lowered: Callable[[func.FuncOp], func.FuncOp],
) -> None:
    for op in [op for op in function.body.walk() if op.dialect_name() in dialects]:
        with module.blaming(op):
            callee = _callee(module, op)
            if callee is None:
                _lower(op, function)
            elif callee.sym_name.data in callers:
                raise Unsupported(f"an array cannot run recursion ('{callee.sym_name.data}')")
            else:
                _inline(op, lowered(callee))
                if sum(1 for _ in function.walk()) > MAX_INLINED_OPERATIONS:
                    raise Unsupported(
                        f"with its calls inlined, a kernel has at most {MAX_INLINED_OPERATIONS} operations"
                    )


def _lower(op: Operation, function: func.FuncOp) -> None:
    name = op.name.partition(".")[2]
    if name.startswith((*HINTS, "assert")):
        Rewriter.erase_op(op)
        return
    build, result = Splice(op), None
    try:
        if name in ("br", "cond_br", "switch", "return", "unreachable"):
            _branch(build, name, function)
        elif name == "call":
            result = _library_call(build, symbol_name(op.properties.get("callee")))
        elif op.dialect_name() == "memref":
            result = lower_memref(build, op)
        else:
            result = lower_llvm_memory(build, op) if op.name in LLVM_MEMORY else lower_scalar(build, op)
    except (
        LookupError,
        OverflowError,
        TypeError,
        ValueError,
    ):  # nothing has checked an `llvm` operation before
        raise Unsupported(f"{op.name} is malformed") from None
    build.finish(result)


def _branch(build: Splice, name: str, function: func.FuncOp) -> None:
    op, operands, returned = build.old, build.operands, returned_types(function.function_type)
    if name == "unreachable":
        operands = [Const(machine_type(type), 0) for type in returned]
    if not op.successors:
        build.effect("return", *operands)
        return
    tested, passed, jumps = operands[: name != "br"], operands[name != "br" :], []
    if len(passed) != sum(len(block.args) for block in op.successors):
        raise Unsupported(f"{op.name} does not pass one value for each argument of its targets")
    for label, block in zip(build.labels, op.successors, strict=True):
        jumps.append(Jump(label, passed[: len(block.args)]))
        del passed[: len(block.args)]
    if name != "switch":
        build.effect(name, *tested, jumps=jumps)
        build.block.ops[-1].attrs = {
            key: plain(value) for key, value in op.attributes.items() if key == "parallel"
        }
        return
    cases = op.properties.get("case_values")
    for number, jump in zip(plain(cases) if cases else (), jumps[1:], strict=True):
        following = build.new_block()
        build.effect("cond_br", build.compare("eq", tested[0], number), jumps=[jump, Jump(following)])
        build.enter(following)
    build.effect("br", jumps=jumps[:1])


def _library_call(build: Splice, symbol: str) -> Operand:
    name = {"labs": "abs", "llabs": "abs"}.get(symbol, calls.operation(symbol))
    if name != "abs" and calls.expansion(symbol) is None:
        raise Unsupported(calls.refusal(symbol))
    return expand(build, name, f"this call of '{symbol}'")


def _callee(module: Module, op: Operation) -> func.FuncOp | None:
    """The function of this file that `op` calls, if it does."""
    if (
        op.name not in ("func.call", "llvm.call")
        or (symbol := module.symbol(symbol_name(op.properties.get("callee")))) is None
    ):
        return None
    module.refuse(symbol)
    return symbol if isinstance(symbol, func.FuncOp) and symbol.body.blocks else None


def _inline(call: Operation, callee: func.FuncOp) -> None:
    before, entry = call.parent, callee.body.blocks[0]
    assert before is not None
    after = split_before(call, call.result_types)
    jumps = [neura_op("br").create(operands=call.operands, successors=[entry])]
    before.add_op(jumps[0])
    for end in [op for op in callee.walk() if op.name == "neura.return"]:
        jumps.append(neura_op("br").create(operands=end.operands, successors=[after]))
        Rewriter.replace_op(end, jumps[-1])
    for jump in jumps:
        jump.location = call.location
        jump.check()
    Rewriter.inline_region(callee.body, BlockInsertPoint.before(after))
    Rewriter.replace_op(call, [], after.args)
