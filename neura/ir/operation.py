"""What an operation computes, apart from where its operands come from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from neura.ir.function import Op
from neura.ir.values import Type


class Operation(NamedTuple):
    name: str
    operand_types: tuple[Type, ...]
    result_types: tuple[Type, ...]
    attrs: Mapping[str, Any]
    line: int = 0

    @staticmethod
    def of(op: Op) -> "Operation":
        operands, results = [value.type for value in op.operands], [value.type for value in op.results]
        return Operation(op.name, tuple(operands), tuple(results), op.attrs, op.line)

    @property
    def label(self) -> str:
        """How messages name it."""
        return f"{self.name} on line {self.line}" if self.line else self.name
