"""Each family of TFLite operators against LiteRT's reference kernels: bit for bit on 8-bit tensors."""

import numpy as np
import pytest
from support.model_runs import agreeing_kernel
from support.tflite_models import RELU, RELU6, SAME, VALID, TfliteWriter


def convolutions(w):
    x = w.input(2, 9, 7, 4)
    w.conv(w.conv(x, (6, 3, 3, 4), fusedActivationFunction=RELU), (4, 2, 3, 6), stride=2)
    w.conv(x, (3, 3, 2, 4), padding=VALID, dilationHFactor=2, fusedActivationFunction=RELU6)
    w.conv(x, (5, 1, 1, 4), stride=2, bias=2**30)
    w.conv(x, (1, 3, 3, 8), stride=2, depthwise=True, depthMultiplier=2)
    w.conv(x, (1, 5, 5, 4), depthwise=True, depthMultiplier=1)
    if w.dtype != np.uint8:
        w.conv(x, (6, 3, 3, 2))
    for padding, shape in ((SAME, [2, 18, 14, 2]), (VALID, [2, 19, 15, 2])):
        fields = {"padding": padding, "strideH": 2, "strideW": 2}
        w.weighted("TRANSPOSE_CONV", x, (2, 3, 3, 4), "TransposeConv", before=[shape], **fields)


def matrix_products(w):
    x = w.input(3, 40, 20)
    w.dense(x, (12, 20), keepNumDims=True)
    w.dense(x, (7, 800), per_channel=False, fusedActivationFunction=RELU)
    if w.dtype != np.uint8:
        wide = (0.8, 3)
        w.op("BATCH_MATMUL", x, w.input(3, 6, 20), options="BatchMatMul", adjY=True, quantisation=wide)
        right = w.constant(40, 5, quantisation=(0.02, 0))
        w.op("BATCH_MATMUL", x, right, options="BatchMatMul", adjX=True, quantisation=wide)


def pooling(w):
    x = w.input(1, 9, 8, 6)
    for kind in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        for padding, activation in ((SAME, 0), (VALID, RELU6)):
            fields = {"strideH": 2, "strideW": 1, "filterHeight": 3, "filterWidth": 2, "padding": padding}
            w.move(kind, x, options="Pool2D", fusedActivationFunction=activation, **fields)


def arithmetic(w):
    x, y = w.input(40, 5, 12), w.input(5, 1)
    for kind in ("Add", "Sub", "Mul"):
        w.op(kind.upper(), x, y, options=kind)
        w.op(kind.upper(), w.constant(12), x, options=kind, fusedActivationFunction=RELU)
        w.op(kind.upper(), x, w.constant(), options=kind)
    w.op("PRELU", x, w.constant(1, 12))
    for kind in ("MAXIMUM", "MINIMUM"):
        w.move(kind, x, w.input(12, quantisation=w.quantisation(x)))
    if w.dtype != np.uint8:
        w.op("SQUARED_DIFFERENCE", x, y, quantisation=(0.3, -100))


def activations(w):
    x = w.input(2048)
    for kind in ("RELU", "RELU6", "RELU_N1_TO_1", "HARD_SWISH", "ELU", "ABS", "EXP"):
        w.op(kind, x)
    w.op("RSQRT", w.op("EXP", x, quantisation=(0.1, -128)))
    w.op("LEAKY_RELU", x, options="LeakyRelu", alpha=0.2)
    w.op("GELU", x, options="Gelu", approximate=True)
    w.op("GELU", x, options="Gelu")
    w.op("LOGISTIC", x, quantisation=(1 / 256, -128))
    w.op("TANH", x, quantisation=(1 / 128, 0))


def normalisations(w):
    for scale in (0.01, 0.07, 0.4):
        x = w.input(300, 7, quantisation=(scale, 5))
        w.op("SOFTMAX", x, options="Softmax", beta=0.9, quantisation=(1 / 256, -128))
    w.op("L2_NORMALIZATION", x, options="L2Norm", quantisation=(1 / 128, 0))
    w.op("LOG_SOFTMAX", w.input(300, 7), quantisation=(1 / 16, 127))


def reductions(w):
    x = w.input(6, 5, 7, 12)
    w.op("MEAN", x, [1, 2], options="Reducer", keepDims=True, quantisation=(0.01, 9))
    w.op("MEAN", x, [-1], options="Reducer")
    w.op("SUM", x, [0, 2], options="Reducer", quantisation=(0.4, 9))
    w.move("REDUCE_MAX", x, [1], options="Reducer")
    w.move("REDUCE_MIN", x, [0, 1, 2, 3], options="Reducer")
    if w.dtype.kind == "f":
        w.op("CUMSUM", x, [1], options="Cumsum", exclusive=True)
    w.op("ARG_MAX", x, [3], options="ArgMax", outputType=2, dtype=np.int32)


def movement(w):
    x = w.input(2, 4, 6, 8)
    turned = w.move("TRANSPOSE", x, [0, 2, 1, 3])
    w.move("SLICE", w.move("RESHAPE", turned, [8, -1]), [1, 5], [4, -1])
    masks = {"beginMask": 2, "ellipsisMask": 1, "shrinkAxisMask": 4}
    w.move("STRIDED_SLICE", x, [0, 0, -2], [0, 1, 0], [1, -2, 1], options="StridedSlice", **masks)
    w.move("CONCATENATION", x, w.move("REVERSE_V2", x, [2]), options="Concatenation", axis=-2)
    first, _ = w.move("UNPACK", x, options="Unpack", num=2, axis=0, count=2)
    w.move("PACK", first, first, options="Pack", valuesCount=2, axis=1)
    w.move("SPLIT_V", x, [1, -1], [3], options="SplitV", numSplits=2, count=2)
    w.op("SPLIT", [2], x, options="Split", numSplits=3, count=3, quantisation=w.quantisation(x))
    w.move("PAD", turned, [[0, 0], [1, 2], [0, 1], [3, 3]])
    w.move("MIRROR_PAD", x, [[0, 0], [1, 2], [2, 1], [0, 0]], options="MirrorPad", mode=1)
    w.move("GATHER", x, w.input(2, 3, dtype=np.int64), options="Gather", axis=2)
    w.move("TILE", x, [1, 2, 1, 3])
    w.move("RESHAPE", turned, w.op("SHAPE", x, options="Shape", outType=2, dtype=np.int32))
    blocks = w.move("SPACE_TO_DEPTH", x, options="SpaceToDepth", blockSize=2)
    w.move("DEPTH_TO_SPACE", blocks, options="DepthToSpace", blockSize=4)
    blocks = w.move("SPACE_TO_BATCH_ND", x, [2, 3], [[1, 1], [3, 0]])
    w.move("BATCH_TO_SPACE_ND", blocks, [3, 2], [[1, 0], [0, 2]])
    w.move("RESIZE_NEAREST_NEIGHBOR", x, [8, 9], options="ResizeNearestNeighbor", halfPixelCenters=True)
    if w.dtype.kind == "f":
        w.move("RESIZE_BILINEAR", x, [7, 4], options="ResizeBilinear", halfPixelCenters=True)


def conversions(w):
    x = w.op("QUANTIZE", w.input(4000, dtype=np.float32), quantisation=(1 / 200, 7))
    w.op("DEQUANTIZE", w.op("QUANTIZE", x, dtype=np.uint8), dtype=np.float32)


CASES = [
    *(
        (family, kind)
        for family in (convolutions, matrix_products, pooling, arithmetic)
        for kind in ("f4", "i1", "u1")
    ),
    *(
        (family, kind)
        for family in (activations, normalisations, reductions, movement)
        for kind in ("f4", "i1")
    ),
    (conversions, "i1"),
]


@pytest.mark.parametrize(("family", "dtype"), CASES)
def test_operators_agree_with_litert(family, dtype, tmp_path):
    family(writer := TfliteWriter(dtype))
    kernel = agreeing_kernel(writer.save(tmp_path / "model.tflite"))
    assert (kernel.tolerance == 0) == (dtype != "f4")
    assert all(
        output.size == 1 or np.ptp(output.astype(float)) for output in kernel.expected.args[-kernel.outputs :]
    )


@pytest.mark.parametrize("dtype", ["i1", "u1"])
def test_results_on_or_beside_a_half_round_as_in_litert(dtype, tmp_path):
    """Scales that are a hair off a simple ratio show each rounding, and the precision of each product."""
    w, zero = TfliteWriter(dtype), 128 * (dtype == "u1")
    steps = np.float32([0.5, 0.037, 0.0713, 0.0291, 0.083])
    for step, ratio in zip(steps, (1 / 8, 1 / 6, 0.75, 2.5, 1.5), strict=True):
        x = w.input(1, 1, 1024, 1, quantisation=(step, zero))
        result = {"quantisation": (float(step) ** 2 / ratio, zero + 3)}
        row, filters = (
            w.tensor(shape, None, (step, zero), data=np.array([zero + 1])) for shape in ([1] * 2, [1] * 4)
        )
        bias = w.tensor([1], np.int32, (step * step, 0), data=np.array([2]))
        w.op("CONV_2D", x, filters, bias, options="Conv2D", strideH=1, strideW=1, **result)
        w.op("FULLY_CONNECTED", x, row, -1, options="FullyConnected", **result)
        w.op("MUL", x, w.tensor([3], None, (step, zero), data=np.arange(3) + zero), options="Mul", **result)
        w.op("PRELU", x, row, **result)
        if dtype == "i1":
            w.op("BATCH_MATMUL", x, row, options="BatchMatMul", **result)
    agreeing_kernel(w.save(tmp_path / "model.tflite"))


def test_dynamic_range_quantisation_rounds_activations_as_litert_does(tmp_path):
    w = TfliteWriter(np.float32)
    x = w.input(2, 5, 5, 8)

    def operands(*shape, axis=0, scales=1):
        quantisation = w.random.uniform(0.001, 0.003, scales), 0
        weights = w.tensor(shape, np.int8, quantisation, axis, w.random.integers(-127, 128, shape))
        return x, weights, w.constant(shape[axis])

    strides = {"strideH": 1, "strideW": 1}
    w.op("CONV_2D", *operands(4, 3, 3, 8, scales=4), options="Conv2D", **strides)
    w.op("CONV_2D", *operands(4, 1, 1, 8), options="Conv2D", **strides)
    w.op("DEPTHWISE_CONV_2D", *operands(1, 3, 3, 8, axis=3, scales=8), options="DepthwiseConv2D", **strides)
    for asymmetric in (False, True):
        w.op(
            "FULLY_CONNECTED", *operands(6, 40), options="FullyConnected", asymmetricQuantizeInputs=asymmetric
        )
    assert agreeing_kernel(w.save(tmp_path / "model.tflite")).tolerance == 0.05
