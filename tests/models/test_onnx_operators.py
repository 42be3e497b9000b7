"""Each family of ONNX operators against onnxruntime."""

import numpy as np
import pytest
from onnx import TensorProto
from support.model_runs import agreeing_kernel
from support.onnx_models import OnnxWriter, convolutional_network, encoder_layer


def convolutions(w):
    x = w.input(2, 4, 7, 6)
    w.Conv(x, w.weight(6, 2, 3, 2), w.weight(6), group=2, strides=[2, 1], pads=[1, 0, 2, 1], dilations=[1, 2])
    w.Conv(x, w.weight(3, 4, 2, 2), auto_pad="SAME_LOWER")
    w.Conv(x, w.input(2, 4, 3, 3))
    w.Conv(w.input(1, 3, 20), w.weight(4, 3, 7), pads=[6, 0])
    w.Conv(w.input(1, 2, 3, 4, 4), w.weight(2, 2, 3, 2, 2), pads=[1] * 6)
    w.ConvTranspose(
        x,
        w.weight(4, 3, 3, 3),
        w.weight(6),
        group=2,
        strides=[2, 3],
        pads=[1, 0, 1, 1],
        output_padding=[1, 0],
    )
    w.ConvTranspose(x, w.weight(4, 2, 3, 4), strides=[2, 2], auto_pad="SAME_UPPER")
    w.ConvTranspose(x, w.weight(4, 2, 3, 3), strides=[2, 2], auto_pad="SAME_LOWER")
    w.ConvTranspose(x, w.weight(4, 1, 3, 3), strides=[3, 2], output_shape=[22, 12])


def matrix_products(w):
    x, vector = w.input(2, 3, 4, 18), w.input(18)
    w.MatMul(x, w.input(3, 18, 5))
    w.MatMul(x, vector)
    w.MatMul(vector, w.weight(2, 18, 7))
    w.MatMul(w.weight(5, 4), x)
    w.Gemm(w.input(18, 4), w.weight(18, 6), w.weight(4, 1), transA=1, alpha=0.5, beta=2.0)
    w.Einsum(x, w.input(2, 3, 5, 18), equation="bhid,bhjd->bihj")


def pooling(w):
    x = w.input(1, 3, 8, 7)
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 0], "ceil_mode": 1}
    w.MaxPool(x, **window)
    w.AveragePool(x, **window)
    w.AveragePool(x, count_include_pad=1, **window)
    w.GlobalMaxPool(x)


def elementwise(w):
    x, y = w.input(3, 4, 5), w.input(4, 1)
    for kind in ("Add", "Sub", "Mul", "Div", "Max", "Min", "Mean", "PRelu", "Less"):
        getattr(w, kind)(x, y)
    for kind in ("Neg", "Sign", "Sigmoid", "Tanh", "Erf", "HardSwish", "HardSigmoid", "Softplus", "Softsign"):
        getattr(w, kind)(x)
    for kind in ("LeakyRelu", "Elu", "Selu", "Celu", "Mish", "Gelu", "Floor", "Round", "Reciprocal"):
        getattr(w, kind)(w.Mul(x, 4.0))
    w.Gelu(x, approximate="tanh")
    w.Log(w.Pow(w.Sqrt(w.Abs(x)), y))
    w.Where(w.And(w.Greater(x, y), w.Not(w.input(5, dtype=bool))), w.Pow(x, 3.0), -np.inf)
    w.Cast(w.Cast(w.Mul(x, 9.0), to=TensorProto.INT64), to=TensorProto.FLOAT)


def reductions(w):
    x = w.input(3, 4, 5)
    for kind in ("Sum", "Prod", "Max", "Min", "Mean", "L1", "L2", "SumSquare", "LogSumExp"):
        getattr(w, f"Reduce{kind}")(x, [0, -1], keepdims=len(kind) % 2)
    w.ReduceMean(x)
    w.CumSum(x, 1)
    w.CumSum(x, -1, exclusive=1, reverse=1)
    w.ArgMax(w.Round(x), axis=1, select_last_index=1)
    w.ArgMin(w.Round(x), axis=-1, keepdims=0)


def normalisations(w):
    x = w.input(2, 6, 3, 4)
    w.Softmax(x, axis=1)
    w.LogSoftmax(x)
    w.LayerNormalization(x, w.weight(3, 4), axis=2)
    w.InstanceNormalization(x, w.weight(6), w.weight(6))
    w.GroupNormalization(x, w.weight(6), w.weight(6), num_groups=2)
    w.LpNormalization(x, axis=1)
    w.LRN(x, size=3, alpha=2.0)


def movement(w):
    x = w.input(2, 8, 4, 6)
    turned = w.Transpose(x, perm=[0, 2, 3, 1])
    w.Slice(w.Reshape(turned, [0, -1, 6]), [-1, 1], [-(2**63), 2**63 - 1], [1, 2], [-3, 2])
    w.Add(w.Reshape(w.Transpose(w.input(4, 6)), [24]), w.Reshape(w.Transpose(w.input(6, 4)), [24]))
    w.Concat(w.Relu(x), x, w.weight(2, 1, 4, 6), axis=1)
    w.Split(x, axis=1, num_outputs=3, count=3)
    w.Pad(w.Pad(w.Relu(turned), [0, 1, -1, 0, 0, 2, 1, 0], 0.5), [1, 1], "", [2])
    w.Pad(x, [0, 0, 2, 1, 0, 0, 1, 3], mode="reflect")
    w.Gather(x, -1, axis=2)
    w.Gather(x, [[5, -8]], axis=1)
    w.Gather(w.weight(50, 4), w.input(2, 3, dtype=np.int64))
    w.Tile(w.Expand(w.Unsqueeze(w.Squeeze(w.input(1, 3), [0]), [1]), [2, 1, 4]), [2, 1, 2])
    w.Trilu(x, 1)
    w.GatherND(turned, [[1, 2], [0, 3]])
    w.ScatterND(x, [[1, 2, 0]], w.input(1, 6))
    w.SpaceToDepth(x, blocksize=2)
    w.DepthToSpace(x, blocksize=2)
    w.DepthToSpace(x, blocksize=2, mode="CRD")
    w.Resize(x, "", [1.0, 1.0, 2.0, 1.5])
    w.Resize(x, "", "", [2, 8, 7, 5], mode="linear", coordinate_transformation_mode="align_corners")


def attention(w):
    w.opset, x = 23, w.input(1, 2, 5, 8)
    w.RMSNormalization(w.Attention(x, w.input(1, 2, 5, 8), x, is_causal=1), w.weight(8))
    w.Attention(x, x, x, w.weight(5, 5))
    w.RotaryEmbedding(x, w.weight(1, 5, 4), w.weight(1, 5, 4))


def newest_opset(w):
    w.opset = 28
    w.SpaceToDepth(w.input(1, 2, 4, 6), blocksize=2, mode="CRD")


def old_opset(w):
    w.opset, x = 9, w.input(1, 3, 4, 5)
    w.Softmax(w.Clip(w.Pad(x, pads=[0, 0, 1, 1] * 2), min=-0.5), axis=2)
    w.ReduceSum(w.Slice(w.Unsqueeze(x, axes=[0]), starts=[1], ends=[3], axes=[3]), axes=[2])
    w.Reshape(x, w.Concat(w.Unsqueeze(w.Gather(w.Shape(x), 1), axes=[0]), [-1], axis=0))
    w.Upsample(x, [1.0, 1.0, 2.0, 2.0])


@pytest.mark.parametrize(
    "family",
    [
        *(convolutions, matrix_products, pooling, elementwise, reductions, normalisations, movement),
        *(attention, newest_opset, old_opset, convolutional_network, encoder_layer),
    ],
)
def test_operators_agree_with_onnxruntime(family, tmp_path):
    family(writer := OnnxWriter())
    assert agreeing_kernel(writer.save(tmp_path / "model.onnx")).tolerance == 1e-4


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
@pytest.mark.parametrize("network", [convolutional_network, encoder_layer])
def test_networks_that_onnxruntime_quantised_agree_and_multiply_integers(network, form, tmp_path):
    from neura.models.onnx.runtime import onnxruntime

    quantization = pytest.importorskip(f"{onnxruntime.__name__}.quantization")
    network(writer := OnnxWriter())
    floats, path = writer.save(tmp_path / "floats.onnx"), tmp_path / "model.onnx"
    if form == "dynamic":
        quantization.quantize_dynamic(floats, path, weight_type=quantization.QuantType.QUInt8)
    else:
        shape = [dim.dim_value or 1 for dim in writer.inputs[0].type.tensor_type.shape.dim]
        samples = iter({"x0": writer.random.uniform(-1, 1, shape).astype(np.float32)} for _ in range(4))
        reader = type("Samples", (), {"get_next": lambda _: next(samples, None)})()
        kinds = ["Conv", "MatMul"] if form == "QOperator" else None
        quantization.quantize_static(
            floats, path, reader, quantization.QuantFormat[form], kinds, per_channel=True
        )
    kernel = agreeing_kernel(path)
    lines = kernel.source_text.splitlines()
    largest = max(kernel.layers, key=lambda layer: layer.multiply_adds)
    assert any("int32_t total" in lines[number - 1] for number in largest.lines)
