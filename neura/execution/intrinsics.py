"""What compiled code needs of the processor: unaligned memory and the C library."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic as _intrinsic

from neura import libm
from neura.ir.opcodes import BINARY_MATH, MATH

# The stubs of `intrinsic` count its typing context among a caller's arguments.
intrinsic: Callable[[Any], Any] = _intrinsic
lowest_bit: Callable[[int], int] = cast(Any, trailing_zeros)

_WORD = ir.IntType(64)

libm.load()  # cached code that calls it may be loaded at any time from now on


def _word_pointer(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _WORD.as_pointer())


@intrinsic
def read_word(typing_context: Any, memory: Any, position: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.load(_word_pointer(context, builder, signature, args), align=1)

    return types.int64(memory, types.int64), emit


@intrinsic
def write_word(typing_context: Any, memory: Any, position: Any, word: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        builder.store(args[2], _word_pointer(context, builder, signature, args), align=1)

    return types.void(memory, types.int64, types.int64), emit


@intrinsic
def c_math(typing_context: Any, which: Any, x: Any, y: Any) -> Any:
    """`MATH[which]` at the width of `x`, from the library that the native run calls too."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        kind, done = args[1].type, builder.append_basic_block()
        calls = [builder.append_basic_block() for _ in MATH]
        switch = builder.switch(args[0], calls[0])
        builder.position_at_end(done)
        result = builder.phi(kind)
        for index, (name, block) in enumerate(zip(MATH, calls, strict=True)):
            switch.add_case(_WORD(index), block)
            operands = args[1:] if name in BINARY_MATH else args[1:2]
            symbol = libm.PREFIX + name + "f" * (x == types.float32)
            callee = get_or_insert_function(
                builder.module, ir.FunctionType(kind, [kind] * len(operands)), symbol
            )
            with builder.goto_block(block):
                result.add_incoming(builder.call(callee, operands), block)
                builder.branch(done)
        return result

    return x(types.int64, x, x), emit
