"""How long an array parameter is declared to be."""

import ast
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

from neura.ir import Param

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}


@dataclass(frozen=True)
class Length:
    factors: tuple[str, ...] = ()
    """C expressions, perhaps of other parameters, whose product is the length; none if it is unknown."""
    row: int = 1
    """The elements that the pointer steps over at a time."""

    @property
    def fixed(self) -> int:
        """The length if it is a constant, else 0."""
        return self.given({}) or 0

    def given(self, scalars: Mapping[str, int]) -> int | None:
        try:
            sizes = [_evaluate(ast.parse(factor, mode="eval").body, scalars) for factor in self.factors]
        except (SyntaxError, KeyError, ZeroDivisionError):
            return None
        return max(0, prod(sizes)) if sizes else None


def declared_length(param: Param) -> Length:
    """As far as the parameter itself tells: by its extent, or by the fixed sizes in `memref<?x8xf32>`."""
    if param.extent:
        return Length((str(param.extent // param.dtype.itemsize),))
    return Length(row=max(1, prod(map(int, re.findall(r"(?<=[<x])\d+(?=x)", param.type.spelling)))))


def _evaluate(node: ast.expr, scalars: Mapping[str, int]) -> int:
    if isinstance(node, ast.BinOp):
        return _OPERATORS[type(node.op)](_evaluate(node.left, scalars), _evaluate(node.right, scalars))
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    return scalars[ast.unparse(node)]
