"""The waves in which each value of a dataflow function is valid, as a conjunction of conditions.

A conjunction is a bit mask. A condition is that a value with state or a choice in it is valid, or that a
comparison is true.
"""

from itertools import count

from neura.ir import Const, Function, Operand, Value
from neura.ir.opcodes import PHIS

Conditions = int

_INDEPENDENT = PHIS | {"reserve", "grant_once", "loop_control"}


def implies(holding: Conditions, wanted: Conditions) -> bool:
    return not wanted & ~holding


class Validity:
    def __init__(self, function: Function) -> None:
        self._fresh = (1 << bit for bit in count())
        self._valid: dict[Value, Conditions] = {}
        self._true: dict[Operand, Conditions] = {}
        for op in function.ops():
            if op.name in _INDEPENDENT:
                self._valid.update(zip(op.results, self._fresh, strict=False))
                if op.name == "loop_control":
                    index, flag = op.results[:2]
                    self._valid[index] = self.true(flag)
            elif op.results and op.name != "grant_always":
                valid = self.all_valid(op.operands)
                if op.name == "grant_predicate":
                    valid |= self.true(op.operands[1])
                self._valid[op.result] = valid
                if op.result.type.bits == 1 and op.name in ("and", "grant_predicate"):
                    self._true[op.result] = self.true(op.operands[0]) | self.true(op.operands[1])

    def valid(self, operand: Operand) -> Conditions:
        return self._valid.get(operand, 0) if isinstance(operand, Value) else 0

    def all_valid(self, operands: list[Operand]) -> Conditions:
        conditions = 0
        for operand in operands:
            conditions |= self.valid(operand)
        return conditions

    def true(self, signal: Operand) -> Conditions:
        """When it is valid and true."""
        if signal not in self._true:
            is_certain = isinstance(signal, Const) and signal.word
            self._true[signal] = 0 if is_certain else self.valid(signal) | next(self._fresh)
        return self._true[signal]
