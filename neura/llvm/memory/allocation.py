"""`malloc` and `new` of a size that is known at compile time, as local arrays."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from neura.ir import I32, PTR, Address, Const, Function, Global, Op
from neura.llvm.expansions.builder import Builder
from neura.llvm.loops import natural_loops
from neura.llvm.memory.bulk import BulkCall
from neura.llvm.structure.instruction import LlvmInstruction
from neura.llvm.structure.module import LlvmModule
from neura.passes.buffers import buffers_of

ALLOCATORS = ("malloc", "aligned_alloc", "_Znwm", "_Znam")
"""Their last argument is the size."""
DEALLOCATORS = ("_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm")
_POOL_BYTES = 16 << 20
"""Until a run has shown how much is needed."""
_COUNTER = ".used"


def with_calloc_only(module: LlvmModule) -> LlvmModule:
    """New memory holds zeros, as in the native run, and never runs out."""

    def uniform(call: LlvmInstruction) -> list[LlvmInstruction]:
        if call.callee not in module.declarations or call.opcode != "call":
            return [call]
        if call.callee in (*ALLOCATORS, "calloc") and call.result:
            count = call.arguments[0] if call.callee == "calloc" else "i64 1"
            return call.beside(
                f"{call.result} = call noalias nonnull ptr @calloc({count}, {call.arguments[-1]})"
            )
        return call.beside(f"call void @free({call.arguments[0]})") if call.callee in DEALLOCATORS else [call]

    needed = {"calloc": "declare ptr @calloc(i64, i64)", "free": "declare void @free(ptr)"}
    added = {
        name: line for name, line in needed.items() if name not in {*module.functions, *module.variables}
    }
    return replace(module.rewritten(uniform), declarations={**added, **module.declarations})


def pool_if_needed(build: Builder, function: Function, allocation: BulkCall) -> bool:
    """A loop whose blocks outlive an iteration takes each from a pool: a bump allocator that never frees.

    `allocation` is the fill of one block, which follows the `gep` that gives its address.
    """
    (buffer, _, size), block = allocation.op.operands, allocation.block
    assert isinstance(buffer, Address) and isinstance(size, Const)
    label = next(label for label, other in function.blocks.items() if other is block)
    headers = [header for header, members in natural_loops(function).items() if label in members]
    kept = [param for header in headers for param in function.blocks[header].params]
    leaks = (op.operands[0] for op in function.ops() if headers and op.name in ("store", "cast"))
    pointed = buffers_of(function)
    if not any(value.type == PTR and buffer in pointed(value) for value in (*kept, *leaks)):
        return False
    position, stride = block.ops.index(allocation.op), size.word + -size.word % 8
    pointer, following = block.ops[position - 1].result, block.ops[position + 1 :]
    block.ops, build.block, build.line = block.ops[: position - 1], block, allocation.op.line
    counter = Address(buffer.name + _COUNTER)
    used = build.value("load", I32, counter)
    build.effect("store", build.binary("add", used, stride), counter)
    block.ops += [
        Op("gep", [buffer, used], [pointer], {"strides": (1,), "offset": 0}, line=build.line),
        *following,
    ]
    function.globals[counter.name] = Global(bytes(4), np.dtype(np.int32), observable=False, zeroed=True)
    pool = bytes(max(_POOL_BYTES, 4 * stride))
    function.globals[buffer.name] = replace(function.globals[buffer.name], data=pool, zeroed=True)
    return True


def shrink_pools(function: Function, block_counts: Mapping[int, int]) -> None:
    """Each keeps the room that a run with these counts takes."""
    for label, block in function.blocks.items():
        for step, store in zip(block.ops, block.ops[1:], strict=False):
            counter = store.operands[-1] if store.name == "store" else None
            if (
                isinstance(counter, Address)
                and counter.name.endswith(_COUNTER)
                and counter.name.startswith("heap.")
            ):
                name, stride = counter.name.removesuffix(_COUNTER), step.operands[1]
                assert isinstance(stride, Const)
                data = bytes(stride.word * max(1, block_counts[label]))
                function.globals[name] = replace(function.globals[name], data=data)
