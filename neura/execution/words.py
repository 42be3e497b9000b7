"""What compiled code needs of the processor: reinterpreted bits, unaligned memory and the C library."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from neura.ir.opcodes import BINARY_MATH, MATH
from neura.jit import inline

# The stubs of `intrinsic` count its typing context among a caller's arguments.
_intrinsic: Callable[[Any], Any] = intrinsic
lowest_bit: Callable[[int], int] = cast(Any, trailing_zeros)

_WORD = ir.IntType(64)
_SINGLE_EXPONENT, _DOUBLE_EXPONENT, _SINGLE_FRACTION, _FRACTION_GAP = 0xFF << 23, 0x7FF << 52, 2**23 - 1, 29


@inline
def as_float(word: int) -> Any:
    return np.int64(word).view(np.float64)


@inline
def as_word(number: Any) -> Any:
    return np.float64(number).view(np.int64)


@inline
def signed(word: int, bits: int) -> int:
    return (word << (64 - bits)) >> (64 - bits)


@inline
def unsigned(word: int, bits: int) -> Any:
    return np.uint64(word << (64 - bits)) >> np.uint64(64 - bits)


@inline
def wrap(word: Any, bits: int) -> int:
    return word & 1 if bits == 1 else signed(word, bits)


@inline
def rounded(number: float, bits: int) -> Any:
    """A double holds the sum, product, quotient or root of floats so closely that this is exact."""
    return np.float64(np.float32(number)) if bits == 32 else number


@inline
def word_of_single(bits: int) -> Any:
    """Converting a NaN would change it, and a kernel may keep other data in a float's bits."""
    number = np.int32(bits).view(np.float32)
    if number == number:
        return as_word(number)
    return (bits >> 31 << 63) | _DOUBLE_EXPONENT | (bits & _SINGLE_FRACTION) << _FRACTION_GAP


@inline
def single_of_word(word: int) -> Any:
    number = as_float(word)
    if number == number:
        return np.int64(np.float32(number).view(np.int32))
    return (word >> 63 << 31) | _SINGLE_EXPONENT | (word >> _FRACTION_GAP) & _SINGLE_FRACTION


def _word_pointer(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _WORD.as_pointer())


@_intrinsic
def read_word(typing_context: Any, memory: Any, position: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.load(_word_pointer(context, builder, signature, args), align=1)

    return types.int64(memory, types.int64), emit


@_intrinsic
def write_word(typing_context: Any, memory: Any, position: Any, word: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        builder.store(args[2], _word_pointer(context, builder, signature, args), align=1)

    return types.void(memory, types.int64, types.int64), emit


@_intrinsic
def c_math(typing_context: Any, which: Any, x: Any, y: Any) -> Any:
    """`MATH[which]` at the width of `x`, from the C library that the native run calls too."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        kind, done = args[1].type, builder.append_basic_block()
        calls = [builder.append_basic_block() for _ in MATH]
        switch = builder.switch(args[0], calls[0])
        builder.position_at_end(done)
        result = builder.phi(kind)
        for index, (name, block) in enumerate(zip(MATH, calls, strict=True)):
            switch.add_case(_WORD(index), block)
            operands = args[1:] if name in BINARY_MATH else args[1:2]
            symbol = name + "f" * (x == types.float32)
            callee = get_or_insert_function(
                builder.module, ir.FunctionType(kind, [kind] * len(operands)), symbol
            )
            with builder.goto_block(block):
                result.add_incoming(builder.call(callee, operands), block)
                builder.branch(done)
        return result

    return x(types.int64, x, x), emit
