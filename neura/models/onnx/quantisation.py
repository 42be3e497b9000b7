"""ONNX's quantising operators, and the integer operators that it defines by them."""

from dataclasses import replace

import numpy as np
from onnx import TensorProto
from onnx.helper import tensor_dtype_to_np_dtype

from neura.models.expressions import INT, Expression, Operand, apply, clamp, expression, maximum, minimum
from neura.models.functions import reduce_axes
from neura.models.graph import UnsupportedUse
from neura.models.onnx import products
from neura.models.onnx.node import Lower, OnnxNode, Result
from neura.models.tensor import Tensor, along
from neura.models.views import TensorView


def _described(node: OnnxNode, view: TensorView, scale_operand: int, axis: int) -> Tensor:
    """The view with the scale at this position, and the zero point after it."""
    if node.get("block_size"):
        raise UnsupportedUse("with a scale for each block")
    scale = node.values(scale_operand)
    zero_point = node.values(scale_operand + 1) if scale_operand + 1 in node.inputs else np.zeros(())
    return Tensor(view, *(along(part, axis, view.rank or 1) for part in (scale, zero_point.astype(np.int32))))


def _quantised(value: Expression, scale: Operand, zero_point: Operand, dtype: np.dtype) -> Expression:
    if dtype.kind not in "iu" or dtype.itemsize > 2:
        raise UnsupportedUse(f"to {dtype}")
    steps = apply("rintf({0})", value / scale) + zero_point
    return apply("(int32_t){0}", clamp(steps, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype=INT)


def _quantise(node: OnnxNode) -> TensorView:
    dtype = tensor_dtype_to_np_dtype(node.get("output_dtype") or TensorProto.UINT8)
    dtype = node.inputs[2].dtype if 2 in node.inputs else dtype
    old, new = node.input, _described(node, node.input.view, 1, node.get("axis", 1))
    if old.dtype == dtype and np.array_equal(old.step, new.step) and np.all(old.zero_point == new.zero_point):
        return old.view
    return node.graph.compute(_quantised(node.real(), new.step, np.float32(new.zero_point), dtype), dtype)


def _quantise_dynamically(node: OnnxNode) -> list[TensorView]:
    graph, x, byte = node.graph, node.real(), np.dtype(np.uint8)
    low = graph.compute(minimum(reduce_axes("min", x, range(node.rank)), 0)).regroup(())
    spread = maximum(reduce_axes("max", x, range(node.rank)), 0) - low
    scale = graph.compute(apply("({0} > 0 ? {0} / 255 : 1)", spread)).regroup(())
    zero_point = graph.compute(_quantised(-expression(low), scale, 0, byte), byte)
    return [graph.compute(_quantised(x, scale, zero_point, byte), byte), scale, zero_point]


def _on_integers(product: Lower) -> Lower:
    """`ConvInteger` and `MatMulInteger`, whose zero points may be known only at run time."""

    def centred(node: OnnxNode, position: int) -> Tensor:
        view, zero_point = node.inputs[position].view, node.inputs.get(position + 2)
        if not zero_point or (zero_point.view.is_constant and np.ptp(zero_point.view.values()) == 0):
            return Tensor(view, zero_point=np.asarray(node.values(position + 2).flat[0] if zero_point else 0))
        if zero_point.view.digits:
            raise UnsupportedUse("with a zero point for each channel")
        return Tensor(node.graph.compute(expression(view) - zero_point.view, np.dtype(np.int16)))

    return lambda node: product(node.with_inputs(centred(node, 0), centred(node, 1)))


def _between_quantisers(product: Lower, channel_axis: int) -> Lower:
    """`QLinearConv` and `QLinearMatMul`."""

    def lower(node: OnnxNode) -> Result:
        left = _described(node, node.inputs[0].view, 1, 0)
        right = _described(node, node.inputs[3].view, 4, channel_axis)
        bias = (
            replace(node.inputs[8], scale=(left.step * right.step).reshape(-1)) if 8 in node.inputs else None
        )
        real = product(node.with_inputs(left, right, bias))
        assert isinstance(real, Expression | TensorView)
        dtype = node.inputs[7].dtype
        return node.graph.compute(_quantised(expression(real), node.values(6), node.values(7), dtype), dtype)

    return lower


QUANTISATION: dict[str, Lower] = {
    "QuantizeLinear": _quantise,
    "DequantizeLinear": lambda node: _described(node, node.input.view, 1, node.get("axis", 1)),
    "DynamicQuantizeLinear": _quantise_dynamically,
    "ConvInteger": _on_integers(products.convolution),
    "MatMulInteger": _on_integers(products.matrix_product),
    "QLinearConv": _between_quantisers(products.convolution, channel_axis=0),
    "QLinearMatMul": _between_quantisers(products.matrix_product, channel_axis=-1),
}
QUANTISERS = ("QuantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "QLinearMatMul")
