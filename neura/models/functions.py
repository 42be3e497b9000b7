"""Activations, reductions and normalisations that both formats have."""

from collections.abc import Callable, Sequence
from math import pi, prod, sqrt

import numpy as np

from neura.models.expressions import (
    FLOAT,
    INT,
    Combiner,
    Expression,
    Operand,
    apply,
    call,
    clamp,
    expression,
    maximum,
    reduce,
    select,
)
from neura.models.graph import LayerGraph
from neura.models.views import TensorView

Function = Callable[..., Expression]


def library(name: str) -> Function:
    """A function of `math.h`, on floats."""
    return lambda *operands: call(f"{name}f", *operands, dtype=FLOAT)


def comparison(operator: str) -> Function:
    return lambda first, second: apply(f"({{0}} {operator} {{1}})", first, second, dtype=INT)


exp, log, root, tanh, erf = map(library, ("exp", "log", "sqrt", "tanh", "erf"))


def absolute(x: Expression) -> Expression:
    return call("fabsf", x) if x.dtype == FLOAT else maximum(x, -x)


def sign(x: Expression) -> Expression:
    return comparison(">")(x, 0) - (x < 0)


def sigmoid(x: Expression) -> Expression:
    return 1.0 / (1.0 + exp(-x))


def hard_swish(x: Expression) -> Expression:
    return x * clamp(x * (1 / 6) + 0.5, 0, 1)


def leaky_relu(x: Expression, slope: Operand) -> Expression:
    return select(x < 0, x * slope, x)


def elu(x: Expression, alpha: float = 1.0) -> Expression:
    return select(x < 0, (exp(x) - 1.0) * alpha, x)


def softplus(x: Expression) -> Expression:
    return maximum(x, 0) + library("log1p")(exp(-absolute(x)))


def gelu(x: Expression, approximate: bool) -> Expression:
    curve = tanh(sqrt(2 / pi) * (x + 0.044715 * x * x * x)) if approximate else erf(x * sqrt(0.5))
    return 0.5 * x * (1.0 + curve)


def power(x: Expression, exponent: TensorView) -> Expression:
    """Exporters write squares, cubes and roots as powers; those need no `fmath` unit."""
    known = exponent.values().item() if exponent.is_constant and not exponent.digits else None
    if known in (1, 2, 3, 4):
        return apply(f"({' * '.join(['{0}'] * int(known))})", x)
    return root(x) if known == 0.5 else library("pow")(x, exponent)


def cast(x: Expression, dtype: np.dtype) -> Expression:
    if dtype.kind == "b":
        return comparison("!=")(x, 0)
    if dtype.kind == "f":
        return apply("(float){0}", x, dtype=FLOAT)
    return apply(f"({dtype}_t){{0}}" if dtype.itemsize < 4 else "(int32_t){0}", x, dtype=INT)


def reduce_axes(combiner: Combiner, term: Operand, axes: Sequence[int]) -> Expression:
    """The reduced axes stay, with an extent of 1."""
    shape = expression(term).shape
    reduced = sorted({axis % len(shape) for axis in axes})

    def moved(view: TensorView, _: object) -> TensorView:
        view = view.broadcast(shape).to_end(reduced)
        for axis in reduced:
            view = view.insert(axis)
        return view

    return reduce(combiner, expression(term).with_views(moved), len(reduced))


def mean(term: Expression, axes: Sequence[int]) -> Expression:
    total = reduce_axes("sum", term, axes)
    count = prod(term.shape) // prod(total.shape)
    return total * (1 / count) if term.dtype == FLOAT else total / count


def index_of(
    graph: LayerGraph, combiner: Combiner, x: Expression, axis: int, last: bool = False
) -> Expression:
    """The position of the first, or the last, maximum or minimum."""
    extent = x.shape[axis]
    positions = np.arange(extent).reshape((-1,) + (1,) * (len(x.shape) - 1 - axis % len(x.shape)))
    found = comparison("==")(x, graph.compute(reduce_axes(combiner, x, [axis])))
    return reduce_axes("max" if last else "min", select(found, positions, 0 if last else extent - 1), [axis])


def running_sum(view: TensorView, axis: int, exclusive: bool, reverse: bool) -> Expression:
    """Each sum on its own, so that there is no recurrence between them."""
    extent, axis = view.shape[axis], axis % view.rank
    counts = np.tri(extent, k=-exclusive, dtype=bool)
    counts = (counts.T if reverse else counts).reshape((extent,) + (1,) * (view.rank - 1 - axis) + (extent,))
    return reduce("sum", select(counts, view.to_end([axis]).insert(axis), 0))


def softmax(graph: LayerGraph, x: Expression, axes: Sequence[int]) -> Expression:
    powers = expression(graph.compute(exp(x - graph.compute(reduce_axes("max", x, axes)))))
    return powers * graph.compute(1.0 / reduce_axes("sum", powers, axes))


def log_softmax(graph: LayerGraph, x: Expression, axes: Sequence[int]) -> Expression:
    shifted = x - graph.compute(reduce_axes("max", x, axes))
    return shifted - graph.compute(log(reduce_axes("sum", exp(shifted), axes)))


def standardise(graph: LayerGraph, x: Expression, axes: Sequence[int], epsilon: float) -> Expression:
    """To a mean of 0 and a variance of 1."""
    return unit_mean_square(graph, x - graph.compute(mean(x, axes)), axes, epsilon)


def unit_mean_square(graph: LayerGraph, x: Expression, axes: Sequence[int], epsilon: float) -> Expression:
    return x * graph.compute(1.0 / root(mean(x * x, axes) + epsilon))


def interpolate(graph: LayerGraph, view: TensorView, axis: int, positions: np.ndarray) -> TensorView:
    """Samples an axis at these positions, linearly where they are not whole."""
    positions = positions.clip(0, view.shape[axis] - 1)
    below, share = positions.astype(np.int32), positions % 1
    repeats = len(positions) // view.shape[axis]
    if np.array_equal(positions, np.arange(view.shape[axis]).repeat(repeats)):
        repeated = view.insert(axis + 1, repeats)
        return repeated.regroup((*view.shape[:axis], len(positions), *view.shape[axis + 1 :]))
    value = graph.gather(view, axis, below)
    if share.any():
        above = graph.gather(view, axis, np.ceil(positions).astype(np.int32))
        value += (above - value) * share.reshape((-1,) + (1,) * (view.rank - 1 - axis))
    return graph.compute(value, view.buffer.dtype)


def tile(view: TensorView, repeats: Sequence[int]) -> TensorView:
    shape = [extent * count for extent, count in zip(view.shape, repeats, strict=True)]
    for axis, count in reversed(list(enumerate(repeats))):
        view = view.insert(axis, count)
    return view.regroup(shape)


def pad_from_contents(
    graph: LayerGraph, view: TensorView, widths: Sequence[tuple[int, int]], mode: str
) -> TensorView:
    """In one of the modes of `numpy.pad`, such as `reflect`."""
    for axis, width in enumerate(widths):
        view = interpolate(graph, view, axis, np.pad(np.arange(view.shape[axis]), width, mode))  # type: ignore[call-overload]
    return view
