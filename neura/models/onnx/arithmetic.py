"""ONNX's element-wise operators, reductions and normalisations."""

import functools
import operator
from collections.abc import Callable, Sequence
from math import prod

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from neura.models import functions
from neura.models.expressions import Combiner, Expression, clamp, expression, maximum, minimum, reduce, select
from neura.models.functions import Function, comparison, library, reduce_axes
from neura.models.graph import UnsupportedUse
from neura.models.onnx.node import Lower, OnnxNode
from neura.models.views import TensorView

_Reducer = Callable[[Expression, Sequence[int]], Expression]
_SAME_NAME_IN_C = ("Sqrt", "Exp", "Log", "Sin", "Cos", "Tan", "Atan", "Tanh", "Erf", "Floor", "Ceil")
_ELEMENTWISE: dict[str, Function] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Neg": operator.neg,
    "Sum": lambda *terms: functools.reduce(operator.add, terms),
    "Mean": lambda *terms: functools.reduce(operator.add, terms) * (1 / len(terms)),
    "Max": lambda *terms: functools.reduce(maximum, terms),
    "Min": lambda *terms: functools.reduce(minimum, terms),
    "Abs": functions.absolute,
    "Sign": functions.sign,
    "Reciprocal": lambda x: 1.0 / x,
    "Round": library("rint"),
    **{name: library(name.lower()) for name in _SAME_NAME_IN_C},
    "Relu": lambda x: maximum(x, 0),
    "PRelu": functions.leaky_relu,
    "Sigmoid": functions.sigmoid,
    "HardSwish": functions.hard_swish,
    "Softplus": functions.softplus,
    "Softsign": lambda x: x / (1.0 + functions.absolute(x)),
    "Equal": comparison("=="),
    "Less": comparison("<"),
    "LessOrEqual": comparison("<="),
    "Greater": comparison(">"),
    "GreaterOrEqual": comparison(">="),
    "And": comparison("&"),
    "Or": comparison("|"),
    "Xor": comparison("^"),
    "Not": lambda x: 1 - x,
    "IsNaN": lambda x: comparison("!=")(x, x),
    "Where": select,
}
_REDUCTIONS: dict[str, _Reducer] = {
    "ReduceSum": functools.partial(reduce_axes, "sum"),
    "ReduceProd": functools.partial(reduce_axes, "product"),
    "ReduceMax": functools.partial(reduce_axes, "max"),
    "ReduceMin": functools.partial(reduce_axes, "min"),
    "ReduceMean": functions.mean,
    "ReduceL1": lambda x, axes: reduce_axes("sum", functions.absolute(x), axes),
    "ReduceL2": lambda x, axes: functions.root(reduce_axes("sum", x * x, axes)),
    "ReduceSumSquare": lambda x, axes: reduce_axes("sum", x * x, axes),
    "ReduceLogSum": lambda x, axes: functions.log(reduce_axes("sum", x, axes)),
}


def _elementwise(function: Function) -> Lower:
    return lambda node: function(*map(node.real, node.inputs))


def _clip(node: OnnxNode) -> Expression:
    value = clamp(node.real(), node.get("min", -np.inf), node.get("max", np.inf))
    value = maximum(value, node.real(1)) if 1 in node.inputs else value
    return minimum(value, node.real(2)) if 2 in node.inputs else value


def _cast(node: OnnxNode) -> TensorView:
    dtype = tensor_dtype_to_np_dtype(node.get("to")) if node.get("to") else node.floats(1).dtype
    if dtype.kind not in "biuf" or dtype == np.float16:
        raise UnsupportedUse(f"to {dtype}")
    is_narrow = dtype.kind in "iu" and dtype.itemsize < 4
    return node.graph.compute(functions.cast(node.real(), dtype), dtype if is_narrow else None)


def _kept(node: OnnxNode, value: Expression, axes: Sequence[int]) -> TensorView:
    view, reduced = node.graph.compute(value), {axis % node.rank for axis in axes}
    kept = [
        extent for axis, extent in enumerate(view.shape) if node.get("keepdims", 1) or axis not in reduced
    ]
    return view.regroup(kept)


def _reduction(reducer: _Reducer) -> Lower:
    def lower(node: OnnxNode) -> TensorView:
        axes = node.setting(1, "axes") or range(0 if node.get("noop_with_empty_axes") else node.rank)
        return _kept(node, reducer(node.real(), axes), axes)

    return lower


def _log_sum_exp(node: OnnxNode, x: Expression, axes: Sequence[int]) -> Expression:
    largest = node.graph.compute(reduce_axes("max", x, axes))
    return functions.log(reduce_axes("sum", functions.exp(x - largest), axes)) + largest


def _position(combiner: Combiner) -> Lower:
    def lower(node: OnnxNode) -> TensorView:
        last = bool(node.get("select_last_index"))
        return _kept(
            node, functions.index_of(node.graph, combiner, node.real(), node.axis(0), last), [node.axis(0)]
        )

    return lower


def _softmax_axes(node: OnnxNode) -> Sequence[int]:
    return [node.axis(-1)] if node.opset >= 13 else range(node.axis(1), node.rank)


def _by_channel(node: OnnxNode, position: int) -> Expression:
    view = node.floats(position).view
    return expression(view.regroup(view.shape + (1,) * (node.rank - 2)))


def _batch_normalisation(node: OnnxNode) -> Expression:
    if node.get("training_mode"):
        raise UnsupportedUse("in training mode")
    gain, offset, mean, variance = (
        node.values(at).reshape((-1,) + (1,) * (node.rank - 2)) for at in range(1, 5)
    )
    gain = gain / np.sqrt(variance.astype(np.float64) + node.get("epsilon", 1e-5))
    return node.real() * gain + (offset - mean * gain)


def _over_last_axes(normalise: Callable[..., Expression]) -> Lower:
    def lower(node: OnnxNode) -> Expression:
        axes = range(node.axis(-1), node.rank)
        value = normalise(node.graph, node.real(), axes, node.get("epsilon", 1e-5)) * node.real(1)
        return value + node.real(2) if 2 in node.inputs else value

    return lower


def _group_normalisation(node: OnnxNode) -> Expression:
    graph, x = node.graph, node.movable()
    groups = node.get("num_groups", x.shape[1])
    grouped = x.over(graph.reshape(x.view, (x.shape[0], groups, prod(x.shape[1:]) // groups)))
    standard = graph.compute(functions.standardise(graph, grouped.real(), [2], node.get("epsilon", 1e-5)))
    return graph.reshape(standard, x.shape) * _by_channel(node, 1) + _by_channel(node, 2)


def _lp_normalisation(node: OnnxNode) -> Expression:
    x = node.real()
    norm = _REDUCTIONS[f"ReduceL{node.get('p', 2)}"](x, [node.axis(-1)])
    return x * node.graph.compute(select(-norm < 0, 1.0 / norm, 0.0))


def _local_response_normalisation(node: OnnxNode) -> Expression:
    x, size = node.floats().view, node.get("size")
    widths = [((size - 1) // 2, size // 2) if axis == 1 else (0, 0) for axis in range(node.rank)]
    near = expression(node.graph.windows(node.graph.pad(x, widths, 0), 1, range(x.shape[1]), range(size)))
    energy = reduce("sum", near * near) * (node.get("alpha", 1e-4) / size) + node.get("bias", 1.0)
    return library("pow")(energy, -node.get("beta", 0.75)) * x


ARITHMETIC: dict[str, Lower] = {
    **{kind: _elementwise(function) for kind, function in _ELEMENTWISE.items()},
    **{kind: _reduction(reducer) for kind, reducer in _REDUCTIONS.items()},
    "ReduceLogSumExp": lambda node: _reduction(functools.partial(_log_sum_exp, node))(node),
    "CumSum": lambda node: functions.running_sum(
        node.floats().view, node.values(1).item(), node.get("exclusive", 0), node.get("reverse", 0)
    ),
    "ArgMax": _position("max"),
    "ArgMin": _position("min"),
    "Pow": lambda node: functions.power(node.real(), node.floats(1).view),
    "Clip": _clip,
    **dict.fromkeys(("Cast", "CastLike"), _cast),
    "LeakyRelu": lambda node: functions.leaky_relu(node.real(), node.get("alpha", 0.01)),
    "Elu": lambda node: functions.elu(node.real(), node.get("alpha", 1.0)),
    "HardSigmoid": lambda node: clamp(node.real() * node.get("alpha", 0.2) + node.get("beta", 0.5), 0, 1),
    "Gelu": lambda node: functions.gelu(node.real(), node.get("approximate") == "tanh"),
    "Softmax": lambda node: functions.softmax(node.graph, node.real(), _softmax_axes(node)),
    "LogSoftmax": lambda node: functions.log_softmax(node.graph, node.real(), _softmax_axes(node)),
    "BatchNormalization": _batch_normalisation,
    "LayerNormalization": _over_last_axes(functions.standardise),
    "RMSNormalization": _over_last_axes(functions.unit_mean_square),
    **dict.fromkeys(("InstanceNormalization", "GroupNormalization"), _group_normalisation),
    "LpNormalization": _lp_normalisation,
    "LRN": _local_response_normalisation,
}
