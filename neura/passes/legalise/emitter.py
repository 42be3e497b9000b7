"""What the passes that rebuild a dataflow function's block share."""

from dataclasses import replace
from itertools import product
from typing import Any

from neura.ir import I1, Block, Function, Op, Operand, Ordering, Type, Value


class Emitter:
    """Collects the operations of a new block."""

    def __init__(self) -> None:
        self.ops: list[Op] = []
        self.line = 0
        self.accesses: dict[Op, list[Op]] = {}
        """For a load or store of the old block, those that took its place, if it did not stay."""
        self.orderings: list[Ordering] = []
        """Between accesses that took the place of none."""

    def add(self, name: str, operands: list[Operand], results: list[Value], attrs: dict[str, Any]) -> Op:
        op = Op(name, operands, results, attrs, line=self.line)
        self.ops.append(op)
        return op

    def emit(self, name: str, type: Type, *operands: Operand, **attrs: Any) -> Value:
        return self.add(name, list(operands), [Value(type)], attrs).result

    def test(self, predicate: str, a: Operand, b: Operand) -> Value:
        return self.emit("icmp", I1, a, b, cmpType=predicate)

    def finish(self, function: Function) -> Function:
        """`function` with the new block."""
        orderings = [
            Ordering(first, second, distance)
            for old_first, old_second, distance in function.orderings or ()
            for first, second in self._conflicting(old_first, old_second)
        ]
        ops = sorted(self.ops, key=lambda op: {"ctrl_mov": 1, "yield": 2}.get(op.name, 0))
        blocks = {next(iter(function.blocks)): Block(function.entry.params, ops)}
        return replace(function, blocks=blocks, orderings=orderings + self.orderings)

    def _conflicting(self, first: Op, second: Op) -> list[tuple[Op, Op]]:
        return list(product(self.accesses.get(first, [first]), self.accesses.get(second, [second])))
