"""ONNX's convolutions, matrix products and pooling. On 8-bit operands, sums are of integers."""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from neura.models import products
from neura.models.expressions import Expression, expression, reduce
from neura.models.graph import UnsupportedUse
from neura.models.onnx.node import Lower, OnnxNode
from neura.models.products import Window
from neura.models.tensor import Tensor
from neura.models.views import TensorView


def _windows(node: OnnxNode, sizes: Sequence[int]) -> list[Window]:
    count, rule = len(sizes), node.get("auto_pad", "NOTSET")
    pads = node.get("pads", [0] * 2 * count)
    strides, dilations = node.get("strides", [1] * count), node.get("dilations", [1] * count)
    windows = list(map(Window, sizes, strides, dilations, pads[:count], pads[count:]))
    if not rule.startswith("SAME"):
        return windows
    pairs = zip(windows, node.input.shape[2:], strict=True)
    return [window.same(extent, excess_first=rule == "SAME_LOWER") for window, extent in pairs]


def _channels_first(value: Expression) -> Expression:
    shape = value.shape

    def moved(view: TensorView, reduced: tuple[int, ...]) -> TensorView:
        last = len(shape) - 1
        order = (0, last, *range(1, last), *range(len(shape), len(shape) + len(reduced)))
        return view.broadcast(shape + reduced).transpose(order)

    return value.with_views(moved)


def _factors(node: OnnxNode, channel_axis: int) -> tuple[Tensor, Tensor, np.ndarray | None]:
    """The operands, and the scale of their sums. The second may have a scale for each output channel."""
    left, right = node.inputs[0], node.inputs[1]
    if left.scale is None or right.scale is None:
        return node.floats(0), node.floats(1), None
    rank = right.view.rank
    along_outputs = right.scale.ndim in (0, rank - channel_axis % rank) and np.ptp(right.zero_point) == 0
    if left.scale.ndim or not along_outputs or max(left.dtype.itemsize, right.dtype.itemsize) > 1:
        return node.floats(0), node.floats(1), None
    scale = (left.scale * right.scale.reshape(-1)).squeeze()
    return left, Tensor(right.view, None, right.zero_point.flat[0]), scale


def _scaled(sums: Expression, scale: np.ndarray | None) -> Expression:
    return sums if scale is None else sums * scale


def convolution(node: OnnxNode) -> Expression:
    image, filters, scale = _factors(node, channel_axis=0)
    windows = _windows(node, filters.shape[2:])
    sums = products.convolution(node.graph, image.over(image.view.to_end([1])), filters, windows)
    value = _scaled(sums.value, scale)
    return _channels_first(value + node.real(2) if 2 in node.inputs else value)


def _crops(node: OnnxNode, taps: Sequence[int]) -> list[Window]:
    """Of a transposed convolution: its `pads`, or those that leave the shape that it asks for."""
    rule, space, windows = node.get("auto_pad", "NOTSET"), node.input.shape[2:], _windows(node, taps)
    extras = node.get("output_padding", [0] * len(taps))
    same = [extent * window.stride for extent, window in zip(space, windows, strict=True)]
    for axis, wanted in enumerate(node.get("output_shape", same * rule.startswith("SAME"))[-len(taps) :]):
        window = windows[axis]
        total = (space[axis] - 1) * window.stride + window.reach + extras[axis] - wanted
        before = max(0, total + (rule != "SAME_UPPER")) // 2
        windows[axis] = window._replace(before=before, after=total - before)
    return [
        window._replace(after=window.after - extra) for window, extra in zip(windows, extras, strict=True)
    ]


def _transposed_convolution(node: OnnxNode) -> Expression:
    graph, filters, groups = node.graph, node.floats(1).view, node.get("group", 1)
    inputs, outputs, *taps = filters.shape
    filters = graph.reshape(filters, (groups, inputs // groups, outputs, *taps))
    filters = filters.transpose((0, 2, 1, *range(3, filters.rank)))
    filters = filters.regroup((groups * outputs, inputs // groups, *taps))
    image = Tensor(node.floats().view.to_end([1]))
    value = products.transposed_convolution(graph, image, Tensor(filters), _crops(node, taps)).value
    return _channels_first(value + node.real(2) if 2 in node.inputs else value)


def matrix_product(node: OnnxNode) -> TensorView:
    left, right, scale = _factors(node, channel_axis=-1 if node.inputs[1].view.rank > 1 else 0)
    rows = left.view if left.view.rank > 1 else left.view.insert(0)
    columns = right.view.to_end([-2]) if right.view.rank > 1 else right.view.insert(0)
    result = node.graph.compute(
        _scaled(products.matrix_product(left.over(rows), right.over(columns)).value, scale)
    )
    return result.regroup(
        result.shape[:-2] + left.shape[-2:-1] + columns.shape[-2:-1] * (right.view.rank > 1)
    )


def _gemm(node: OnnxNode) -> Expression:
    left, right, scale = _factors(node, channel_axis=0 if node.get("transB") else 1)
    rows = left.view.to_end([0]) if node.get("transA") else left.view
    columns = right.view if node.get("transB") else right.view.to_end([0])
    value = _scaled(products.matrix_product(left.over(rows), right.over(columns)).value, scale)
    value *= node.get("alpha", 1.0)
    return value + node.real(2) * node.get("beta", 1.0) if 2 in node.inputs else value


def _einsum(node: OnnxNode) -> Expression:
    left, arrow, result = node.get("equation").replace(" ", "").partition("->")
    terms = left.split(",")
    if "." in left or len(terms) > 2 or any(len(set(term)) < len(term) for term in terms):
        raise UnsupportedUse("with an ellipsis, a diagonal or over two operands")
    letters = sorted(set("".join(terms)))
    result = result if arrow else [letter for letter in letters if left.count(letter) == 1]
    order = [*result, *(letter for letter in letters if letter not in result)]
    factors = []
    for position, term in enumerate(terms):
        view = node.floats(position).view.transpose(
            [term.index(letter) for letter in order if letter in term]
        )
        for axis in (axis for axis, letter in enumerate(order) if letter not in term):
            view = view.insert(axis)
        factors.append(expression(view))
    summed = len(order) - len(result)
    return reduce("sum", functools.reduce(operator.mul, factors), summed, is_product=len(factors) > 1)


def _pooling_windows(node: OnnxNode) -> tuple[list[Window], list[Window]]:
    """As padded, and with what `ceil_mode` adds for a last window that starts inside the image."""
    padded, ceiled = _windows(node, node.get("kernel_shape", node.input.shape[2:])), []
    for window, extent in zip(padded, node.input.shape[2:], strict=True):
        room = extent + window.before + window.after - window.reach
        extra = -room % window.stride * node.get("ceil_mode", 0)
        ceiled.append(window._replace(after=window.after + extra * (room + extra < extent + window.before)))
    return padded, ceiled


def _max_pool(node: OnnxNode) -> Tensor:
    image, (_, windows) = node.movable(), _pooling_windows(node)
    lowest = -np.inf if image.dtype.kind == "f" else np.iinfo(image.dtype).min
    patches = products.patches(node.graph, image.view.to_end([1]), windows, lowest)
    return image.over(node.graph.compute(_channels_first(reduce("max", patches, len(windows))), image.dtype))


def _average_pool(node: OnnxNode) -> Expression:
    image, (padded, windows), space = node.movable(), _pooling_windows(node), node.input.shape[2:]
    patches = image.over(
        products.patches(node.graph, image.view.to_end([1]), windows, image.zero_point.item())
    )
    total = _scaled(reduce("sum", patches.centred(), len(windows)), image.scale)
    if node.get("count_include_pad"):
        space = tuple(extent + own.before + own.after for extent, own in zip(space, padded, strict=True))
        windows = [
            all._replace(before=0, after=all.after - own.after)
            for all, own in zip(windows, padded, strict=True)
        ]
    return _channels_first(total * (1 / products.taps_inside(node.graph, space, windows)))


PRODUCTS: dict[str, Lower] = {
    "Conv": convolution,
    "ConvTranspose": _transposed_convolution,
    "MatMul": matrix_product,
    "Gemm": _gemm,
    "Einsum": _einsum,
    **dict.fromkeys(("MaxPool", "GlobalMaxPool"), _max_pool),
    **dict.fromkeys(("AveragePool", "GlobalAveragePool"), _average_pool),
}
