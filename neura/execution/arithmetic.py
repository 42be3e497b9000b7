"""Compiles the meanings of the pure operations, which `ir.opcodes` defines, into one switch."""

from inspect import getmembers, isfunction
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from neura.execution.intrinsics import c_math, intrinsic
from neura.ir import words
from neura.ir.encoding import Code
from neura.ir.opcodes import OPCODES, OPERATIONS, Definition
from neura.ir.words import Operands, real, rounded, wrap
from neura.jit import allow_calls, entry, inline, int64

for _, helper in getmembers(words, lambda member: isfunction(member) and member.__module__ == words.__name__):
    allow_calls(helper)


def _math(x: Operands) -> Any:
    a, b = real(x.a, x.bits), real(x.b, x.bits)
    return rounded(
        c_math(x.mode, np.float32(a), np.float32(b)) if x.bits == 32 else c_math(x.mode, a, b), x.bits
    )


def _compiled(definition: Definition) -> Any:
    if not definition.body:
        return inline(definition.meaning or _math)
    first, second = (_compiled(OPERATIONS[name]) for name in definition.body)
    return inline(lambda x: second(Operands(int64(first(x)), x.c, 0, x.bits, x.bits, 0)))


_MEANINGS = [_compiled(definition) for definition in OPCODES[: Code.UREM + 1]]


@intrinsic
def _switch(typing_context: Any, code: Any, operands: Any) -> Any:
    kinds = [typing_context.resolve_value_type(meaning) for meaning in _MEANINGS]
    calls = [(kind, kind.get_call_type(typing_context, (operands,), {})) for kind in kinds]

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        blocks, done = [builder.append_basic_block() for _ in calls], builder.append_basic_block()
        switch = builder.switch(args[0], blocks[0])
        builder.position_at_end(done)
        result = builder.phi(args[0].type)
        for number, ((kind, call), block) in enumerate(zip(calls, blocks, strict=True)):
            switch.add_case(args[0].type(number), block)
            with builder.goto_block(block):
                value = context.get_function(kind, call)(builder, args[1:])
                result.add_incoming(
                    context.cast(builder, value, call.return_type, types.int64), builder.block
                )
                builder.branch(done)
        return result

    return types.int64(types.int64, operands), emit


@entry
def compute(code: int, mode: int, bits: int, source_bits: int, a: int, b: int, c: int) -> int:
    return wrap(_switch(code, Operands(a, b, c, bits, source_bits, mode)), bits)
