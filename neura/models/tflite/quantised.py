"""The TFLite operators on 8-bit tensors. As in LiteRT, scales are combined in double precision."""

from math import prod

import numpy as np

from neura.models import products
from neura.models.expressions import (
    INT,
    Expression,
    apply,
    call,
    clamp,
    expression,
    look_up,
    maximum,
    minimum,
    reduce,
    select,
)
from neura.models.functions import reduce_axes
from neura.models.graph import UnsupportedUse
from neura.models.tensor import Tensor
from neura.models.tflite import fixed_point, plain
from neura.models.tflite.fixed_point import requantise, split_scale
from neura.models.tflite.operator import PRODUCTS, Lower, Operator
from neura.models.views import TensorView


def _limits(op: Operator) -> tuple[int, int]:
    """Of the output's type and the fused activation."""
    kind, ends = np.iinfo(op.output.dtype), np.array(op.activation_range(), np.float32) / op.output.step
    nearest = np.trunc(ends.astype(np.float64) + np.copysign(0.5, ends))
    low, high = (nearest + op.output.zero_point).clip(kind.min, kind.max)
    return int(low), int(high)


def _requantised(op: Operator, x: Expression, bound: int, scale: np.ndarray | float) -> Expression:
    return requantise(x, bound, split_scale(scale), op.output.zero_point.item(), _limits(op))


def _product(kind: str) -> Lower:
    def lower(op: Operator) -> Expression:
        sums, weights = op.sums(kind), op.inputs[1].step
        if op.output.scale is None:
            raise UnsupportedUse("whose output is not quantised")
        scale = np.float64(op.input.step) * weights.reshape(-1) / op.output.step
        if kind == "FULLY_CONNECTED":
            return fixed_point.requantise_once(sums.value, scale, op.output.zero_point.item(), _limits(op))
        return _requantised(op, *sums, scale)

    return lower


def _on_one_scale(op: Operator, headroom: int) -> tuple[Expression, Expression, float]:
    """Both operands in units of the returned scale. A table takes the place of each one's multiplication."""
    common = 2 * max(float(operand.step) for operand in op.inputs)

    def converted(operand: Tensor) -> Expression:
        first = np.iinfo(operand.dtype).min
        centred = np.arange(first, first + 256, dtype=np.int64) - operand.zero_point
        table = fixed_point.rescaled(centred << headroom, float(operand.step) / common)
        if operand.view.is_constant:
            return expression(table[operand.view.values().astype(np.int64) - first])
        return look_up(table, operand.view, first)

    return converted(op.inputs[0]), converted(op.inputs[1]), common / 2**headroom


def _add(op: Operator, subtracts: bool = False) -> Expression:
    first, second, scale = _on_one_scale(op, headroom=20)
    total = first - second if subtracts else first + second
    return _requantised(op, total, 255 << 20, scale / float(op.output.step))


def _squared_difference(op: Operator) -> Expression:
    first, second, scale = _on_one_scale(op, headroom=7)
    gap = first - second
    return _requantised(op, gap * gap, (255 << 7) ** 2, scale * scale / float(op.output.step))


def _multiply(op: Operator) -> Expression:
    first, second = op.inputs
    scale = np.float64(first.step) * second.step / op.output.step
    return _requantised(op, first.centred() * second.centred(), 255 * 255, scale)


def _prelu(op: Operator) -> Expression:
    x = op.input.centred()
    return select(x < 0, _multiply(op), _requantised(op, x, 255, np.float64(op.input.step) / op.output.step))


def _average_pool(op: Operator) -> Expression:
    total = reduce("sum", products.patches(op.graph, op.input.view, op.windows(), 0), 2)
    counts = products.taps_inside(op.graph, op.input.shape[1:3], op.windows())
    return _within_activation(op, fixed_point.divide(total, counts))


def _max_pool(op: Operator) -> Expression:
    patches = products.patches(op.graph, op.input.view, op.windows(), np.iinfo(op.input.dtype).min)
    return _within_activation(op, reduce("max", patches, 2))


def _within_activation(op: Operator, value: Expression) -> Expression:
    return clamp(value, *_limits(op)) if op.option("fusedActivationFunction") else value


def _sum(op: Operator, averages: bool) -> Expression:
    count = prod(op.input.shape) // prod(op.output.shape)
    total = reduce_axes("sum", op.input.view, op.axes()) - op.input.zero_point.item() * count
    multiplier, exponent = split_scale(float(op.input.step) / float(op.output.step))
    if averages:
        bits = min(count.bit_length() - 1, 31 + int(exponent))
        multiplier, exponent = (multiplier << bits) // count, exponent - bits
    return requantise(total, 255 * count, (multiplier, exponent), op.output.zero_point.item(), _limits(op))


def _exponentials(op: Operator, beta: float) -> tuple[Expression, Expression, TensorView]:
    """Each element less its row's largest, in Q5.26; its exponential, in Q0.31; and their sum, in Q12.19."""
    if op.output.dtype != op.input.dtype:
        raise UnsupportedUse(f"from {op.input.dtype} to {op.output.dtype}")
    largest = op.graph.compute(reduce_axes("max", op.input.view, [-1]), op.input.dtype)
    distance = expression(largest) - op.input.view
    exponents, powers = fixed_point.softmax_tables(beta * float(op.input.step))
    power = look_up(powers, distance)
    total = op.graph.compute(reduce_axes("sum", apply("((({0} >> 11) + 1) >> 1)", power), [-1]))
    return look_up(exponents, distance), power, total


def _log_softmax(op: Operator) -> Expression:
    exponent, _, total = _exponentials(op, 1.0)
    if op.input.dtype != np.int8:
        raise UnsupportedUse(f"on {op.input.dtype}")
    sixteenths = call("rounding_shift", exponent - op.graph.compute(call("fixed_log", total)), 22)
    return maximum(sixteenths, -255) + 127


def _softmax(op: Operator) -> Expression:
    graph = op.graph
    _, power, total = _exponentials(op, op.option("beta"))
    reciprocal = graph.compute(call("normalised_reciprocal", total))
    bits = graph.compute(minimum(35 - call("__builtin_clz", total), 31), np.dtype(np.int8))
    share = call("rounding_shift", call("fixed_product", reciprocal, power), bits)
    return minimum(share, 255) + np.iinfo(op.output.dtype).min


def _l2_normalisation(op: Operator) -> Expression:
    x = op.input.centred()
    if op.input.dtype != np.int8 or 255 * 255 * op.input.shape[-1] >= 2**29:
        raise UnsupportedUse("on uint8, or over more than 8,256 elements")
    total = op.graph.compute(reduce_axes("sum", x * x, [-1]))
    half, estimate = op.graph.compute(call("inverse_root_half", total)), expression(1 << 28)
    for _ in range(5):
        estimate = call("inverse_root_step", estimate, half)
    multiplier = op.graph.compute(call("inverse_root_multiplier", total, estimate))
    exponent = op.graph.compute(call("inverse_root_exponent", total) + 7)
    return clamp(call("rescale", x, multiplier, exponent), -128, 127)


def quantise(op: Operator) -> Expression:
    """From floats."""
    kind, zero_point = np.iinfo(op.output.dtype), op.output.zero_point.item()
    steps = clamp(op.input.real() / op.output.step, kind.min - zero_point, kind.max - zero_point)
    return call("nearest_int", steps, dtype=INT) + zero_point


QUANTISED: dict[str, Lower] = {
    **{kind: _product(kind) for kind in PRODUCTS},
    "ADD": _add,
    "SUB": lambda op: _add(op, subtracts=True),
    "SQUARED_DIFFERENCE": _squared_difference,
    "MUL": _multiply,
    "PRELU": _prelu,
    "MAXIMUM": lambda op: maximum(*(operand.view for operand in op.inputs)),
    "MINIMUM": lambda op: minimum(*(operand.view for operand in op.inputs)),
    "AVERAGE_POOL_2D": _average_pool,
    "MAX_POOL_2D": _max_pool,
    "MEAN": lambda op: _sum(op, averages=True),
    "SUM": lambda op: _sum(op, averages=False),
    **{kind: plain.PLAIN[kind] for kind in ("REDUCE_MAX", "REDUCE_MIN", "ARG_MAX", "ARG_MIN")},
    "SOFTMAX": _softmax,
    "LOG_SOFTMAX": _log_softmax,
    "L2_NORMALIZATION": _l2_normalisation,
    "DEQUANTIZE": lambda op: op.input.real(),
}
