"""The TFLite operators on numbers that are not quantised: floats, indices and truth values."""

import functools
import operator
from dataclasses import replace
from math import prod

import numpy as np

from neura.models import functions, products
from neura.models.expressions import (
    INT,
    Combiner,
    Expression,
    call,
    clamp,
    expression,
    maximum,
    minimum,
    reduce,
    select,
)
from neura.models.functions import Function, comparison, library, reduce_axes
from neura.models.tensor import Tensor
from neura.models.tflite.operator import PRODUCTS, Lower, Operator

_ELEMENTWISE: dict[str, Function] = {
    "ADD": operator.add,
    "SUB": operator.sub,
    "MUL": operator.mul,
    "DIV": operator.truediv,
    "NEG": operator.neg,
    "ADD_N": lambda *terms: functools.reduce(operator.add, terms),
    "MAXIMUM": maximum,
    "MINIMUM": minimum,
    "SQUARE": lambda x: x * x,
    "SQUARED_DIFFERENCE": lambda a, b: (a - b) * (a - b),
    "ABS": functions.absolute,
    "SIGN": functions.sign,
    "RSQRT": lambda x: 1.0 / functions.root(x),
    "ROUND": library("rint"),
    **{name.upper(): library(name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "floor", "ceil")},
    "RELU": lambda x: clamp(x, 0, np.inf),
    "RELU6": lambda x: clamp(x, 0, 6),
    "RELU_N1_TO_1": lambda x: clamp(x, -1, 1),
    "RELU_0_TO_1": lambda x: clamp(x, 0, 1),
    "PRELU": functions.leaky_relu,
    "ELU": functions.elu,
    "LOGISTIC": functions.sigmoid,
    "HARD_SWISH": functions.hard_swish,
    "EQUAL": comparison("=="),
    "NOT_EQUAL": comparison("!="),
    "LESS": comparison("<"),
    "LESS_EQUAL": comparison("<="),
    "GREATER": comparison(">"),
    "GREATER_EQUAL": comparison(">="),
    "LOGICAL_AND": comparison("&"),
    "LOGICAL_OR": comparison("|"),
    "LOGICAL_NOT": lambda x: 1 - x,
    "SELECT_V2": select,
}


def _activated(op: Operator, value: Expression) -> Expression:
    return clamp(value, *op.activation_range())


def _elementwise(function: Function) -> Lower:
    return lambda op: _activated(op, function(*(operand.real() for operand in op.inputs)))


def _product(kind: str) -> Lower:
    return lambda op: _activated(op, op.sums(kind).value if op.inputs[1].scale is None else _hybrid(op, kind))


def _hybrid(op: Operator, kind: str) -> Expression:
    """Dynamic-range quantisation: each row, or each image, is rounded to 8 bits to meet the 8-bit weights."""
    graph, (x, weights, *bias) = op.graph, op.inputs
    if kind == "FULLY_CONNECTED":
        x = Tensor(graph.reshape(x.view, (prod(x.shape) // weights.shape[-1], weights.shape[-1])))
    axes = [1, 2, 3] if "CONV" in kind else [-2 if op.option("adjX") else -1]
    if op.option("asymmetricQuantizeInputs") or ("CONV" in kind and (weights.step.ndim or kind != "CONV_2D")):
        lowest = graph.compute(minimum(reduce_axes("min", x.view, axes), 0))
        spread = (maximum(reduce_axes("max", x.view, axes), 0) - lowest) / 255
    else:
        spread = reduce_axes("max", functions.absolute(x.real()), axes) / 127
    step = graph.compute(maximum(spread, np.finfo(np.float32).tiny))
    steps = graph.compute(call("nearest_int", x.real() / step, dtype=INT), np.dtype(np.int16))
    sums = replace(op, inputs=[Tensor(steps), weights]).sums(kind).value
    value = sums * (step.to_end([-1, -2]) if op.option("adjX") else step) * weights.step.reshape(-1)
    return value + bias[0].view if bias else value


def _select(op: Operator) -> Expression:
    """Its condition lines up with the first axes, not the last."""
    condition, then, otherwise = (operand.view for operand in op.inputs)
    return select(condition.regroup(condition.shape + (1,) * (then.rank - condition.rank)), then, otherwise)


def _average_pool(op: Operator) -> Expression:
    total = reduce("sum", products.patches(op.graph, op.input.view, op.windows(), 0), 2)
    return _activated(op, total * (1 / products.taps_inside(op.graph, op.input.shape[1:3], op.windows())))


def _max_pool(op: Operator) -> Expression:
    return _activated(op, reduce("max", products.patches(op.graph, op.input.view, op.windows(), -np.inf), 2))


def _l2_normalisation(op: Operator) -> Expression:
    x = op.input.real()
    return x * op.graph.compute(1.0 / maximum(functions.root(reduce_axes("sum", x * x, [-1])), 1e-6))


def reduction(combiner: Combiner) -> Lower:
    return lambda op: reduce_axes(combiner, op.input.view, op.axes())


def position(combiner: Combiner) -> Lower:
    return lambda op: functions.index_of(op.graph, combiner, expression(op.input.view), op.axes()[0])


PLAIN: dict[str, Lower] = {
    **{kind: _elementwise(function) for kind, function in _ELEMENTWISE.items()},
    **{kind: _product(kind) for kind in PRODUCTS},
    "POW": lambda op: functions.power(op.input.real(), op.inputs[1].view),
    "LEAKY_RELU": lambda op: functions.leaky_relu(op.input.real(), op.option("alpha", 0.0)),
    "GELU": lambda op: functions.gelu(op.input.real(), op.option("approximate")),
    "SELECT": _select,
    "AVERAGE_POOL_2D": _average_pool,
    "MAX_POOL_2D": _max_pool,
    "SOFTMAX": lambda op: functions.softmax(op.graph, op.input.real() * op.option("beta", 0.0), [-1]),
    "LOG_SOFTMAX": lambda op: functions.log_softmax(op.graph, op.input.real(), [-1]),
    "L2_NORMALIZATION": _l2_normalisation,
    "MEAN": lambda op: functions.mean(op.input.real(), op.axes()),
    "SUM": reduction("sum"),
    "CUMSUM": lambda op: functions.running_sum(
        op.input.view, op.axes()[0], op.option("exclusive"), op.option("reverse")
    ),
    "REDUCE_PROD": reduction("product"),
    **dict.fromkeys(("REDUCE_MAX", "REDUCE_ANY"), reduction("max")),
    **dict.fromkeys(("REDUCE_MIN", "REDUCE_ALL"), reduction("min")),
    "ARG_MAX": position("max"),
    "ARG_MIN": position("min"),
}
