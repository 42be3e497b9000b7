"""Which buffers a pointer may point into."""

from collections import defaultdict

import numpy as np

from neura.ir import PTR, Address, Argument, Function, Op, Operand

Buffer = Argument | Address


def sources(function: Function) -> dict[Operand, list[Operand]]:
    """For each value, the operands of its operation, or what jumps pass for it."""
    found: dict[Operand, list[Operand]] = defaultdict(list)
    for op in function.ops():
        for result in op.results:
            found[result] = op.operands
        for jump in op.jumps:
            for param, argument in zip(function.blocks[jump.label].params, jump.args, strict=True):
                found[param].append(argument)
    return found


class Pointers:
    def __init__(self, function: Function) -> None:
        self._function, self._sources = function, sources(function)
        self.producers: dict[Operand, Op] = {result: op for op in function.ops() for result in op.results}

    def buffers(self, pointer: Operand) -> set[Buffer]:
        """All of them, for a pointer that was loaded or made from an integer."""
        pending, seen = [pointer], {pointer}
        for value in pending:
            if value in self.producers and self.producers[value].name not in ("gep", "sel"):
                arguments = (
                    Argument(PTR, at) for at, param in enumerate(self._function.params) if param.type == PTR
                )
                return {*arguments, *map(Address, self._function.globals)}
            fresh = {source for source in self._sources.get(value, ()) if source.type == PTR} - seen
            pending += fresh
            seen |= fresh
        return {value for value in seen if isinstance(value, Buffer)}

    def base_and_offset(self, pointer: Operand) -> tuple[Operand, int]:
        offset = 0
        while (op := self.producers.get(pointer)) and op.name == "gep" and len(op.operands) == 1:
            pointer, offset = op.operands[0], offset + op.attrs["offset"]
        return pointer, offset

    def dtype(self, buffer: Buffer) -> np.dtype:
        if isinstance(buffer, Argument):
            return self._function.params[buffer.index].dtype
        return self._function.globals[buffer.name].dtype
