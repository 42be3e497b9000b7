"""The `neura` dialect as plain Python data: quick to rewrite, and it pickles, as xDSL modules do not."""

from neura.ir.function import Block, Function, Global, Interface, Jump, Op, Ordering, Param
from neura.ir.values import (
    F32,
    F64,
    I1,
    I8,
    I32,
    I64,
    PTR,
    Address,
    Argument,
    Const,
    Immediate,
    Operand,
    Type,
    Value,
)

__all__ = [
    "F32",
    "F64",
    "I1",
    "I8",
    "I32",
    "I64",
    "PTR",
    "Address",
    "Argument",
    "Block",
    "Const",
    "Function",
    "Global",
    "Immediate",
    "Interface",
    "Jump",
    "Op",
    "Operand",
    "Ordering",
    "Param",
    "Type",
    "Value",
]
