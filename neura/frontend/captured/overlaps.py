"""Arguments that `main` passes out of one array or struct, and that the kernel uses as one.

They start as buffers of their own, which is what makes loops fast. Where that cannot be, the later argument
becomes an offset into the earlier one's buffer.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neura.frontend.native.isolation import bytes_of
from neura.frontend.translate import Translation, translate_parsed
from neura.llvm.structure.function import LlvmFunction
from neura.llvm.structure.instruction import LlvmInstruction
from neura.llvm.structure.syntax import with_token_replaced
from neura.state import State


class Overlap(NamedTuple):
    """Argument number `inner` starts `offset` bytes into number `outer`, whose buffer ends there."""

    outer: int
    inner: int
    offset: int


def joined(
    translation: Translation, inputs: State, overlaps: tuple[Overlap, ...], overlap: Overlap
) -> tuple[Translation, State, tuple[Overlap, ...]]:
    """With one of the overlaps resolved: the inner argument's own buffer is then empty."""
    (outer, inner, offset), source, args = overlap, translation.source, list(inputs.args)
    data = np.concatenate([bytes_of(args[outer]), np.zeros(offset, np.uint8)])[:offset]
    data = np.concatenate([data, bytes_of(args[inner]), np.zeros(args[outer].itemsize - 1, np.uint8)])
    args[outer], args[inner] = (
        data[: data.size - data.size % args[outer].itemsize].view(args[outer].dtype),
        args[inner][:0],
    )
    symbol = source.prototype.symbol
    functions = {**source.module.functions, symbol: _with_offset(source.module.functions[symbol], overlap)}
    rest = tuple(
        Overlap(outer, other.inner, offset + other.offset) if other.outer == inner else other
        for other in overlaps
        if other != overlap
    )
    source = replace(source, module=replace(source.module, functions=functions))
    return translate_parsed(source, translation.space), replace(inputs, args=tuple(args)), rest


def _with_offset(kernel: LlvmFunction, overlap: Overlap) -> LlvmFunction:
    outer, inner, name = (
        *(kernel.parameters[index].name for index in overlap[:2]),
        f"%neura.part{overlap.inner}",
    )
    kernel = kernel.rewritten(
        lambda one: [replace(one, operands=with_token_replaced(one.operands, inner, name))]
    )
    label, entry = next(iter(kernel.blocks.items()))
    address = LlvmInstruction.parse(f"{name} = getelementptr i8, ptr {outer}, i64 {overlap.offset}")
    return replace(kernel, blocks={**kernel.blocks, label: [address, *entry]})
