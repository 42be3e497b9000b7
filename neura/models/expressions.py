"""What a layer computes for one element, as a tensor expression. Operands broadcast as in NumPy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from neura.models.views import Digit, Shape, TensorView

FLOAT, INT, BOOL = np.dtype(np.float32), np.dtype(np.int32), np.dtype(np.uint8)


def held_as(dtype: np.dtype) -> np.dtype:
    """Models keep indices in 64 bits and folded constants in any float. Here all fit a 32-bit word."""
    return FLOAT if dtype.kind == "f" else BOOL if dtype.kind == "b" else INT if dtype.itemsize > 2 else dtype


@dataclass(frozen=True, eq=False)
class Expression:
    form: str
    """C, with `{0}`, `{1}` and so on for the operands. It may call the functions of `arithmetic.h`."""
    operands: tuple["Expression", ...]
    dtype: np.dtype
    """`FLOAT` or `INT`."""

    __array_ufunc__ = None  # so that NumPy leaves `array * expression` to us

    def __add__(self, other: "Operand") -> "Expression":
        return apply("({0} + {1})", self, other)

    def __sub__(self, other: "Operand") -> "Expression":
        return apply("({0} - {1})", self, other)

    def __rsub__(self, other: "Operand") -> "Expression":
        return apply("({0} - {1})", other, self)

    def __mul__(self, other: "Operand") -> "Expression":
        return apply("({0} * {1})", self, other)

    def __truediv__(self, other: "Operand") -> "Expression":
        return apply("({0} / {1})", self, other)

    def __rtruediv__(self, other: "Operand") -> "Expression":
        return apply("({0} / {1})", other, self)

    def __neg__(self) -> "Expression":
        return apply("(-{0})", self)

    def __lt__(self, other: "Operand") -> "Expression":
        return apply("({0} < {1})", self, other, dtype=INT)

    __radd__, __rmul__ = __add__, __mul__

    def walk(self) -> Iterator["Expression"]:
        """Each node once, operands first. It does not enter a reduction's term."""
        seen: set[Expression] = set()

        def visit(node: Expression) -> Iterator[Expression]:
            if node not in seen:
                seen.add(node)
                for operand in node.operands:
                    yield from visit(operand)
                yield node

        return visit(self)

    @property
    def loads(self) -> list["Load"]:
        return [node for node in self.walk() if isinstance(node, Load)]

    @property
    def reduction(self) -> "Reduction | None":
        return next((node for node in self.walk() if isinstance(node, Reduction)), None)

    @property
    def shape(self) -> Shape:
        shapes = [node.view.shape for node in self.loads]
        if reduction := self.reduction:
            shapes.append(reduction.term.shape[: len(reduction.term.shape) - len(reduction.extents)])
        return np.broadcast_shapes(*shapes)

    def rewrite(self, rule: Callable[["Expression"], "Expression"]) -> "Expression":
        new: dict[Expression, Expression] = {}
        for node in self.walk():
            new[node] = rule(replace(node, operands=tuple(new[operand] for operand in node.operands)))
        return new[self]

    def with_views(self, change: Callable[[TensorView, Shape], TensorView]) -> "Expression":
        """`change` also gets the extents of the view's last axes that a reduction runs over."""

        def rule(node: Expression, reduced: Shape = ()) -> Expression:
            if isinstance(node, Reduction):
                return replace(node, term=node.term.rewrite(lambda inner: rule(inner, node.extents)))
            return replace(node, view=change(node.view, reduced)) if isinstance(node, Load) else node

        return self.rewrite(rule)


@dataclass(frozen=True, eq=False)
class Load(Expression):
    """An element of a view. With an operand, the element that many steps further on."""

    view: TensorView
    along: Digit | None = None


Combiner = Literal["sum", "product", "max", "min"]


@dataclass(frozen=True, eq=False)
class Reduction(Expression):
    """Combines a term over its last axes. An expression holds at most one."""

    combiner: Combiner
    term: Expression
    extents: Shape
    is_product: bool = False
    """Whether each term is a multiply-add of a convolution or a matrix product."""


Operand = Expression | TensorView | np.ndarray | np.generic | float


def expression(operand: Operand) -> Expression:
    if isinstance(operand, Expression):
        return operand
    return load(operand if isinstance(operand, TensorView) else constant(operand))


def load(view: TensorView, steps: Expression | None = None, along: Digit | None = None) -> Load:
    return Load("", (steps,) if steps else (), FLOAT if view.buffer.dtype.kind == "f" else INT, view, along)


def constant(values: np.ndarray | np.generic | float) -> TensorView:
    array = np.asarray(values)
    if array.dtype == np.int64:
        array = array.clip(np.iinfo(INT).min, np.iinfo(INT).max)
    return TensorView.constant(array.astype(held_as(array.dtype)))


def apply(form: str, *operands: Operand, dtype: np.dtype | None = None) -> Expression:
    """Unless `dtype` is given, the result is a float if any operand is."""
    nodes = tuple(map(expression, operands))
    promoted = FLOAT if any(node.dtype == FLOAT for node in nodes) else INT
    return Expression(form, nodes, promoted if dtype is None else dtype)


def call(function: str, *operands: Operand, dtype: np.dtype | None = None) -> Expression:
    fields = ", ".join(f"{{{at}}}" for at in range(len(operands)))
    return apply(f"{function}({fields})", *operands, dtype=dtype)


def look_up(table: np.ndarray, index: Operand, first: int = 0) -> Expression:
    """`first` is the index of the table's first entry."""
    view = constant(table)
    return load(view.slice(0, range(-first, 1 - first)).regroup(()), expression(index), view.axes[0][0])


def reduce(combiner: Combiner, term: Operand, axes: int = 1, is_product: bool = False) -> Expression:
    """Over the last `axes` axes."""
    node = expression(term)
    return Reduction("", (), node.dtype, combiner, node, node.shape[len(node.shape) - axes :], is_product)


def select(condition: Operand, then: Operand, otherwise: Operand) -> Expression:
    kind = apply("", then, otherwise).dtype
    return call("select_float" if kind == FLOAT else "select_int", condition, then, otherwise, dtype=kind)


def maximum(first: Operand, second: Operand) -> Expression:
    return call("fmaxf" if apply("", first, second).dtype == FLOAT else "max_int", first, second)


def minimum(first: Operand, second: Operand) -> Expression:
    return call("fminf" if apply("", first, second).dtype == FLOAT else "min_int", first, second)


def clamp(value: Operand, low: float, high: float) -> Expression:
    value = value if low == -np.inf else maximum(value, low)
    return expression(value) if high == np.inf else minimum(value, high)
