"""What the frontend asks about pointers, answered from the points-to analysis of `passes.buffers`."""

from math import gcd

import numpy as np

from neura.ir import PTR, Address, Argument, Const, Function, Operand
from neura.llvm.memory.address_space import Buffer
from neura.llvm.structure.syntax import dtype_of
from neura.passes.buffers import accessed_type, address_of, buffers_of
from neura.passes.rewrite import producers_of

_WIDEST_ACCESS = 8


class Pointers:
    def __init__(self, function: Function) -> None:
        self._function, self._pointed = function, buffers_of(function)
        self.producers = producers_of(function)

    def buffers(self, pointer: Operand) -> set[Buffer]:
        """All of them, for a pointer that was loaded or made from an integer."""
        if None not in (pointed := self._pointed(pointer)):
            return set(filter(None, pointed))
        arguments = (Argument(PTR, at) for at, param in enumerate(self._function.params) if param.type == PTR)
        return {*arguments, *map(Address, self._function.globals)}

    def unwritten_globals(self) -> set[str]:
        stores = (op for op in self._function.ops() if op.name == "store")
        written = {buffer for op in stores for buffer in self.buffers(op.operands[-1])}
        return {name for name in self._function.globals if Address(name) not in written}

    def measured_against_each_other(self) -> list[str]:
        """The names of two pointer parameters that are compared or subtracted, if there are any."""
        for op in self._function.ops():
            if op.name in ("icmp", "sub"):
                sides = [self._only_argument(operand) for operand in op.operands]
                if None not in sides and len(set(sides)) == 2:
                    return [param.name for at, param in enumerate(self._function.params) if at in sides]
        return []

    def _only_argument(self, value: Operand) -> int | None:
        if (op := self.producers.get(value)) and op.name == "cast":
            value = op.operands[0]
        buffers = list(self.buffers(value)) if value.type == PTR else []
        return buffers[0].index if len(buffers) == 1 and isinstance(buffers[0], Argument) else None

    def base_and_offset(self, pointer: Operand) -> tuple[Operand, int]:
        offset = 0
        while (op := self.producers.get(pointer)) and op.name == "gep" and len(op.operands) == 1:
            pointer, offset = op.operands[0], offset + op.attrs["offset"]
        return pointer, offset

    def known_factor(self, operand: Operand, depth: int = 8) -> int:
        """A power of two, up to 8, that surely divides a length such as `n * sizeof(int)`, or an address."""
        if isinstance(operand, Const):
            return gcd(_WIDEST_ACCESS, operand.word)
        if operand.type == PTR and isinstance(operand, Buffer):
            dtype = self.dtype(operand)
            return gcd(4 if dtype.names else _WIDEST_ACCESS, dtype.itemsize)
        op = self.producers.get(operand)
        if (
            not depth
            or op is None
            or op.name not in ("gep", "shl", "mul", "and", "add", "sub", "sext", "zext")
        ):
            return 1
        factors = [self.known_factor(part, depth - 1) for part in op.operands]
        if op.name == "gep":
            steps = (factor * stride for factor, stride in zip(factors[1:], op.attrs["strides"], strict=True))
            return gcd(factors[0], op.attrs["offset"], *steps)
        if op.name == "shl":
            count = op.operands[1].word % 64 if isinstance(op.operands[1], Const) else 0
            return gcd(_WIDEST_ACCESS, factors[0] << count)
        return max(factors) if op.name in ("mul", "and") else min(factors)

    def dtype_by_use(self, buffer: Buffer) -> np.dtype | None:
        """The type of the buffer's loads and stores, if they agree."""
        accesses = (op for op in self._function.ops() if op.name in ("load", "store"))
        types = {accessed_type(op) for op in accesses if buffer in self.buffers(address_of(op))}
        floats = {type for type in types if type.kind == "float"}  # LLVM may move floats as integers
        return dtype_of(types.pop()) if len(types := floats or types) == 1 else None

    def dtype(self, buffer: Buffer) -> np.dtype:
        if isinstance(buffer, Argument):
            return self._function.params[buffer.index].dtype
        return self._function.globals[buffer.name].dtype
