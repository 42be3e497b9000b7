"""One operator of a TFLite model, as its lowering sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType, Padding

from neura.models import products
from neura.models.expressions import Expression
from neura.models.graph import LayerGraph, UnsupportedUse
from neura.models.products import ProductSums, Window
from neura.models.tensor import Tensor
from neura.models.views import TensorView

_ACTIVATION_RANGES = {
    ActivationFunctionType.NONE: (-np.inf, np.inf),
    ActivationFunctionType.RELU: (0.0, np.inf),
    ActivationFunctionType.RELU_N1_TO_1: (-1.0, 1.0),
    ActivationFunctionType.RELU6: (0.0, 6.0),
}


@dataclass(frozen=True)
class Operator:
    graph: LayerGraph
    inputs: list[Tensor]
    """Without optional ones that are left out."""
    outputs: list[Tensor]
    """Only their shapes, types and quantisation mean anything."""
    options: Any

    @property
    def input(self) -> Tensor:
        return self.inputs[0]

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def option(self, name: str, default: Any = 0) -> Any:
        """A file may leave out the whole table of options."""
        return getattr(self.options, name, default)

    def known(self, position: int) -> Any:
        """A constant operand, as a number or nested lists."""
        if not self.inputs[position].view.is_constant:
            raise UnsupportedUse(f"whose operand {position + 1} is not constant")
        return self.inputs[position].view.values().tolist()

    def axes(self) -> list[int]:
        return np.ravel(self.known(1)).tolist()

    def activation_range(self) -> tuple[float, float]:
        if (limits := _ACTIVATION_RANGES.get(self.option("fusedActivationFunction"))) is None:
            raise UnsupportedUse("with a fused activation other than a ReLU")
        return limits

    def windows(self, sizes: Sequence[int] = (), image: Sequence[int] = ()) -> list[Window]:
        """By default, those of a pooling over the input."""
        sizes = sizes or (self.options.filterHeight, self.options.filterWidth)
        windows = [
            Window(size, self.option(f"stride{axis}"), self.option(f"dilation{axis}Factor", 1))
            for size, axis in zip(sizes, "HW", strict=True)
        ]
        is_same = self.options.padding == Padding.SAME
        return list(map(Window.same, windows, (image or self.input.shape)[1:3])) if is_same else windows

    def sums(self, kind: str) -> ProductSums:
        """Of a convolution or a matrix product, with its bias."""
        left, right, *rest = self.inputs
        bias = rest[0].view if rest else None
        if left.dtype.kind != "f" and right.dtype.kind == "f":
            raise UnsupportedUse("with quantised activations and float weights")
        if kind == "BATCH_MATMUL":
            rows = left.view.to_end([-2]) if self.option("adjX") else left.view
            columns = right.view if self.option("adjY") else right.view.to_end([-2])
            return products.matrix_product(left.over(rows), right.over(columns))
        if right.zero_point.ndim and right.zero_point.any():
            raise UnsupportedUse("with a zero point for each channel")
        right = Tensor(right.view, None, right.zero_point.flat[0])
        if kind == "FULLY_CONNECTED":
            if self.option("weightsFormat"):
                raise UnsupportedUse("with shuffled weights")
            depth = right.shape[-1]
            rows = self.graph.reshape(left.view, (prod(left.shape) // depth, depth))
            return products.matrix_product(left.over(rows), right, bias)
        filters = right.view.transpose((3, 0, 1, 2) if kind == "DEPTHWISE_CONV_2D" else (0, 3, 1, 2))
        if kind == "TRANSPOSE_CONV":
            windows = self.windows(filters.shape[2:], self.output.shape)
            sizes = zip(windows, left.shape[1:3], self.output.shape[1:3], strict=True)
            windows = [
                window._replace(after=(old - 1) * window.stride + window.reach - window.before - new)
                for window, old, new in sizes
            ]
            return products.transposed_convolution(self.graph, left, right.over(filters), windows, bias)
        windows = self.windows(filters.shape[2:])
        return products.convolution(self.graph, left, right.over(filters), windows, bias)


PRODUCTS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL")

Lower = Callable[[Operator], Expression | TensorView | Sequence[TensorView]]
"""A result needs the output's elements in their order, but not its shape."""
