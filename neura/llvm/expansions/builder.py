"""Appends machine operations to a growing control-flow graph."""

from collections.abc import Sequence
from functools import partial, reduce
from math import gcd
from typing import Any

from neura.errors import Unsupported
from neura.ir import I1, PTR, Block, Const, Jump, Op, Operand, Type, Value


def checked(type: Type) -> Type:
    if type.bits > 64 or (type.kind == "float" and type.bits < 32):
        kind = "floats" if type.kind == "float" else "integers"
        raise Unsupported(f"{type.bits}-bit {kind} are not supported")
    return type


class Builder:
    """Where an operand may be a plain number, it takes the type of the operand beside it."""

    def __init__(self, splits_unaligned: bool = True) -> None:
        self._splits_unaligned = splits_unaligned
        self.blocks: dict[int, Block] = {}
        self.block = self.blocks[self.new_block()]
        self.line = 0

    def new_block(self, types: Sequence[Type] = ()) -> int:
        label = len(self.blocks)
        self.blocks[label] = Block([Value(checked(type)) for type in types])
        return label

    def enter(self, label: int) -> list[Value]:
        self.block = self.blocks[label]
        return self.block.params

    def effect(self, name: str, *operands: Operand, jumps: Sequence[Jump] = ()) -> None:
        self.block.ops.append(Op(name, list(operands), jumps=list(jumps), line=self.line))

    def value(self, name: str, type: Type, *operands: Operand, **attrs: Any) -> Value:
        result = Value(checked(type))
        self.block.ops.append(Op(name, list(operands), [result], attrs, line=self.line))
        return result

    def binary(self, name: str, left: Operand, right: Operand | float, **attrs: Any) -> Value:
        return self.value(name, left.type, left, _like(left, right), **attrs)

    def compare(self, predicate: str, left: Operand, right: Operand | float) -> Value:
        name = "fcmp" if left.type.kind == "float" else "icmp"
        return self.value(name, I1, left, _like(left, right), cmpType=predicate)

    def select(self, condition: Operand, then: Operand, otherwise: Operand | float) -> Value:
        return self.value("sel", then.type, condition, then, _like(then, otherwise))

    def cast(self, kind: str, operand: Operand, type: Type) -> Operand:
        return operand if operand.type == type else self.value("cast", type, operand, cast_type=kind)

    def bits(self, operand: Operand) -> Operand:
        """A float or a pointer as an integer of the same width."""
        return self.cast("bitcast", operand, Type("int", operand.type.bits))

    def resize(self, operand: Operand, bits: int, signed: bool = False) -> Operand:
        type = Type("int", bits)
        if bits <= operand.type.bits:
            return self.cast("trunc", operand, type)
        return self.value("sext" if signed else "zext", type, operand)

    def address(self, base: Operand, offset: int, *scaled: tuple[Operand, int]) -> Operand:
        """`base` + `offset` + each index times its stride."""
        if not offset and not scaled:
            return base
        indices, strides = [index for index, _ in scaled], tuple(stride for _, stride in scaled)
        if len(indices) > 3:  # an operation has at most four routed operands
            return self.address(self.address(base, 0, *scaled[:3]), offset, *scaled[3:])
        return self.value("gep", PTR, base, *indices, strides=strides, offset=offset)

    def load(self, type: Type, base: Operand, offset: int, alignment: int) -> Operand:
        """An array takes only naturally aligned accesses, so any other is made in pieces."""
        if alignment >= checked(type).size or not self._splits_unaligned:
            return self.value("load", type, self.address(base, offset))
        parts = []
        for start, piece in _pieces(type, alignment):
            part = self.resize(self.value("load", piece, self.address(base, offset + start)), type.bits)
            parts.append(self.binary("shl", part, 8 * start) if start else part)
        return self.cast("bitcast", reduce(partial(self.binary, "or"), parts), type)

    def store(self, value: Operand, base: Operand, offset: int, alignment: int) -> None:
        if alignment >= value.type.size or not self._splits_unaligned:
            self.effect("store", value, self.address(base, offset))
            return
        word = self.bits(value)
        for start, piece in _pieces(value.type, alignment):
            part = self.resize(self.binary("lshr", word, 8 * start) if start else word, piece.bits)
            self.effect("store", part, self.address(base, offset + start))


def _pieces(type: Type, alignment: int) -> list[tuple[int, Type]]:
    size = gcd(alignment, type.size)
    return [(start, Type("int", 8 * size)) for start in range(0, type.size, size)]


def _like(model: Operand, operand: Operand | float) -> Operand:
    return Const.of(model.type, operand) if isinstance(operand, int | float) else operand
