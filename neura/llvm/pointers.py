"""What the frontend asks about pointers, answered from the points-to analysis of `passes.buffers`."""

import numpy as np

from neura.ir import PTR, Address, Argument, Function, Operand
from neura.passes.buffers import buffers_of
from neura.passes.rewrite import producers_of

Buffer = Argument | Address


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

    def dtype(self, buffer: Buffer) -> np.dtype:
        if isinstance(buffer, Argument):
            return self._function.params[buffer.index].dtype
        return self._function.globals[buffer.name].dtype
