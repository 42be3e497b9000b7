"""Convolutions, matrix products and the windows of pooling. Feature maps have their channels last."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from neura.models.expressions import Expression, expression, reduce
from neura.models.graph import LayerGraph
from neura.models.tensor import Tensor
from neura.models.views import TensorView


class Window(NamedTuple):
    """How a filter slides along one spatial axis."""

    size: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def same(self, extent: int, excess_first: bool = False) -> "Window":
        """Padded so that each stride that starts inside the axis gives an output."""
        total = max(0, (extent - 1) // self.stride * self.stride + self.reach - extent)
        before = (total + excess_first) // 2
        return self._replace(before=before, after=total - before)


class ProductSums(NamedTuple):
    value: Expression
    bound: int
    """On the magnitude, if the factors are 8-bit integers."""


def patches(graph: LayerGraph, image: TensorView, windows: Sequence[Window], fill: float) -> TensorView:
    """From [batch, *space, channels] to [batch, *outputs, channels, *taps]."""
    view = graph.pad(image, [(0, 0), *((window.before, window.after) for window in windows), (0, 0)], fill)
    for axis, window in enumerate(windows, 1):
        starts = range(0, view.shape[axis] - window.reach + 1, window.stride)
        view = graph.windows(view, axis, starts, range(0, window.reach, window.dilation))
    return view


def taps_inside(graph: LayerGraph, space: Sequence[int], windows: Sequence[Window]) -> np.ndarray:
    """For each output, how many of its taps are not padding."""
    ones = patches(graph, TensorView.constant(np.ones((1, *space, 1), np.int32)), windows, 0).values()
    return ones.sum(tuple(range(-len(windows), 0)))


def convolution(
    graph: LayerGraph,
    image: Tensor,
    filters: Tensor,
    windows: Sequence[Window],
    bias: TensorView | None = None,
) -> ProductSums:
    """The filters are [outputs, channels of a group, *taps]."""
    outputs, depth, *taps = filters.shape
    groups, view = image.shape[-1] // depth, patches(graph, image.view, windows, image.zero_point.item())
    pixels = view.shape[: len(taps) + 1]
    view = graph.reshape(view, (*pixels, groups, depth, *taps)).insert(len(pixels) + 1, outputs // groups)
    return _sums(image.over(view.regroup((*pixels, outputs, depth, *taps))), filters, len(taps) + 1, bias)


def transposed_convolution(
    graph: LayerGraph,
    image: Tensor,
    filters: Tensor,
    windows: Sequence[Window],
    bias: TensorView | None = None,
) -> ProductSums:
    """As a convolution, with reversed filters, of the image with zeros between its pixels.

    A window's padding is what is cropped from the result.
    """
    view, weights, zero = image.view, filters.view, image.zero_point.item()
    for axis, window in enumerate(windows, 1):
        gaps = [(0, (window.stride - 1) * (at == axis + 1)) for at in range(view.rank + 1)]
        shape = (*view.shape[:axis], view.shape[axis] * window.stride, *view.shape[axis + 1 :])
        view = graph.pad(view.insert(axis + 1), gaps, zero).regroup(shape)
        weights = graph.slice(weights, axis + 1, range(window.size)[::-1])
    full = [
        own._replace(stride=1, before=own.reach - 1 - own.before, after=own.reach - own.stride - own.after)
        for own in windows
    ]
    return convolution(graph, image.over(view), filters.over(weights), full, bias)


def matrix_product(left: Tensor, right: Tensor, bias: TensorView | None = None) -> ProductSums:
    """Of [..., rows, depth] and [..., columns, depth]."""
    return _sums(left.over(left.view.insert(-2)), right.over(right.view.insert(-3)), 1, bias)


def _sums(left: Tensor, right: Tensor, axes: int, bias: TensorView | None) -> ProductSums:
    """Zero points go into constant weights and into the bias, so that a term is one multiply-add."""
    if left.view.is_constant:
        left, right = right, left
    if left.dtype.kind == "f" or not right.view.is_constant or (bias and not bias.is_constant):
        total = reduce("sum", left.centred() * right.centred(), axes, is_product=True)
        return (
            ProductSums(total + bias, 2**31)
            if bias
            else ProductSums(total, 255 * 255 * prod(left.shape[-axes:]))
        )
    weights, last = right.view.values().astype(np.int64) - right.zero_point, tuple(range(-axes, 0))
    offsets = bias.values().astype(np.int64) if bias else 0
    narrow = next(kind for kind in (np.int8, np.int16, np.int32) if np.all(weights.astype(kind) == weights))
    total = reduce("sum", expression(left.view) * weights.astype(narrow), axes, is_product=True)
    folded = np.asarray(offsets - left.zero_point.item() * weights.sum(last)).astype(np.int32)
    return ProductSums(total + folded, int(np.max(255 * np.abs(weights).sum(last) + np.abs(offsets))))
