"""`memset`, `memcpy` and `memmove` as loops over the buffers' own elements."""

from collections.abc import Callable
from math import gcd
from typing import NamedTuple

from neura.ir import I64, Block, Const, Function, Jump, Op, Operand, Type, Value
from neura.llvm.expansions.builder import Builder
from neura.llvm.memory.pointers import Pointers

_LONGEST_WITHOUT_A_LOOP = 4
_WORD_BYTES = 4


class BulkCall(NamedTuple):
    op: Op
    block: Block
    alignments: tuple[int, ...] = (1, 1)
    """What LLVM knows of the target's and the source's."""


def defer(build: Builder, name: str, *operands: Operand, alignments: tuple[int, ...] = (1, 1)) -> BulkCall:
    """Leaves the call in place until the graph is whole, when its buffers can be known."""
    build.effect(name, *operands)
    return BulkCall(build.block.ops[-1], build.block, alignments)


def expand(build: Builder, function: Function, calls: list[BulkCall]) -> None:
    pointers = Pointers(function)
    for op, _, alignments in calls:
        block = next(block for block in function.blocks.values() if op in block.ops)
        position = block.ops.index(op)
        block.ops, following = block.ops[:position], block.ops[position + 1 :]
        build.block, build.line = block, op.line
        target, source, length = op.operands
        type, count = _elements(build, length, _element_bytes(pointers, op, alignments))
        if op.name == "memset":
            fill(build, target, source, type, count)
        else:
            apart = op.name == "memcpy" or not pointers.buffers(target) & pointers.buffers(source)
            copy(build, target, source, type, count, False if apart else _backwards(build, pointers, op))
        build.block.ops += following


def _element_bytes(pointers: Pointers, call: Op, alignments: tuple[int, ...]) -> int:
    """The target's own element, as far as the length and the alignment of both ends allow."""
    ends = zip(call.operands[: 1 if call.name == "memset" else 2], alignments, strict=False)
    aligned = [max(stated, pointers.known_factor(end)) for end, stated in ends]
    dtypes = [pointers.dtype(buffer) for buffer in pointers.buffers(call.operands[0])]
    sizes = [_WORD_BYTES if dtype.names else dtype.itemsize for dtype in dtypes]
    return gcd(pointers.known_factor(call.operands[2]), *aligned, *sizes)


def _elements(build: Builder, length: Operand, size: int) -> tuple[Type, Operand]:
    type = Type("int", 8 * size)
    if isinstance(length, Const):
        return type, Const(I64, length.word // size)
    length = build.resize(length, 64)
    return type, build.binary("lshr", length, size.bit_length() - 1) if size > 1 else length


def _backwards(build: Builder, pointers: Pointers, move: Op) -> bool | Value:
    (target, ahead), (source, behind) = (pointers.base_and_offset(end) for end in move.operands[:2])
    return ahead > behind if target == source else build.compare("ugt", *move.operands[:2])


def fill(build: Builder, target: Operand, byte: Operand, type: Type, count: Operand) -> None:
    ones = (1 << type.bits) // 255
    if isinstance(byte, Const):
        word: Operand = Const.of(type, (byte.word & 255) * ones)
    else:
        word = build.resize(build.resize(byte, 8), type.bits)
        word = build.binary("mul", word, ones) if type.size > 1 else word
    _repeat(
        build, count, lambda index: build.effect("store", word, _element(build, target, index, type.size))
    )


def copy(
    build: Builder, target: Operand, source: Operand, type: Type, count: Operand, backwards: bool | Value
) -> None:
    stride = -type.size if backwards is True else type.size
    if backwards is True:
        target, source = (
            _element(build, build.address(end, stride), count, -stride) for end in (target, source)
        )
    last = build.binary("add", count, -1)

    def move(index: Operand) -> None:
        if isinstance(backwards, Value):
            index = build.select(backwards, build.binary("sub", last, index), index)
        word = build.value("load", type, _element(build, source, index, stride))
        build.effect("store", word, _element(build, target, index, stride))

    _repeat(build, count, move)


def _element(build: Builder, base: Operand, index: Operand, stride: int) -> Operand:
    if isinstance(index, Const):
        return build.address(base, index.word * stride)
    return build.address(base, 0, (index, stride))


def _repeat(build: Builder, count: Operand, body: Callable[[Operand], None]) -> None:
    if isinstance(count, Const) and count.word <= _LONGEST_WITHOUT_A_LOOP:
        for position in range(count.word):
            body(Const(I64, position))
        return
    loop, after = build.new_block([I64]), build.new_block()
    start = Jump(loop, [Const(I64, 0)])
    if isinstance(count, Const):
        build.effect("br", jumps=[start])
    else:
        build.effect("cond_br", build.compare("eq", count, 0), jumps=[Jump(after), start])
    (index,) = build.enter(loop)
    body(index)
    following = build.binary("add", index, 1, nsw=True)
    build.effect(
        "cond_br", build.compare("eq", following, count), jumps=[Jump(after), Jump(loop, [following])]
    )
    build.enter(after)
