"""Writes TFLite files, operator by operator. LiteRT works out the shapes of their results."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from neura.models.tflite.runtime import packed

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
RELU, RELU6 = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.RELU6


class TfliteWriter:
    """Every result that nothing uses is an output."""

    def __init__(self, dtype, seed=0):
        self.dtype, self.random = np.dtype(dtype), np.random.default_rng(seed)
        self.graph = schema.SubGraphT([], [], [], [])
        self.model = schema.ModelT(3, [], [self.graph], buffers=[schema.BufferT()])

    def tensor(self, shape, dtype=None, quantisation=None, axis=0, data=None):
        dtype = np.dtype(dtype or self.dtype)
        tensor = schema.TensorT(list(shape), getattr(schema.TensorType, dtype.name.upper()))
        tensor.name = f"t{len(self.graph.tensors)}"
        if quantisation is None and dtype.itemsize == 1 and dtype.kind != "b":
            quantisation = (
                self.random.uniform(0.02, 0.06),
                self.random.integers(-40, 40) + 128 * (dtype == "u1"),
            )
        if quantisation is not None and dtype.kind != "f":
            scales, zero_points = np.broadcast_arrays(*map(np.atleast_1d, quantisation))
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales.tolist(), zeroPoint=zero_points.tolist(), quantizedDimension=axis
            )
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(np.frombuffer(data.astype(dtype).tobytes(), np.uint8)))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def quantisation(self, index):
        own = self.graph.tensors[index].quantization
        return own and (np.array(own.scale), np.array(own.zeroPoint))

    def input(self, *shape, **details):
        self.graph.inputs.append(self.tensor(shape, **details))
        return self.graph.inputs[-1]

    def constant(self, *shape, **details):
        if self.dtype.kind == "f":
            return self.tensor(shape, data=self.random.uniform(-1, 1, shape))
        low = np.iinfo(self.dtype).min
        return self.tensor(shape, data=self.random.integers(low + 1, low + 256, shape), **details)

    def weighted(
        self, kind, x, shape, options, axis=0, per_channel=True, before=(), bias=3000, gain=1, **fields
    ):
        """With random weights and bias, and scales that keep most results from saturating."""
        count = shape[axis] if per_channel and self.dtype == np.int8 else 1
        scales = gain * self.random.uniform(0.004, 0.012, count) / np.sqrt(np.prod(shape) / shape[axis])
        weights = self.constant(*shape, quantisation=(scales, 120 * (self.dtype == "u1")), axis=axis)
        if self.dtype.kind == "f":
            offsets = self.constant(shape[axis])
        else:
            data = self.random.integers(-bias, bias, shape[axis])
            offsets = self.tensor(data.shape, np.int32, (scales * self.quantisation(x)[0], 0), data=data)
        operands = [*before, weights, x, offsets] if before else [x, weights, offsets]
        return self.op(kind, *operands, options=options, **fields)

    def conv(self, x, shape, stride=1, padding=SAME, depthwise=False, **fields):
        kind, options = ("DEPTHWISE_CONV_2D", "DepthwiseConv2D") if depthwise else ("CONV_2D", "Conv2D")
        fields |= {"strideH": stride, "strideW": stride, "padding": padding}
        return self.weighted(kind, x, shape, options, 3 * depthwise, **fields)

    def dense(self, x, shape, **fields):
        return self.weighted("FULLY_CONNECTED", x, shape, "FullyConnected", **fields)

    def move(self, kind, x, *operands, **fields):
        """An operator whose result is quantised as `x` is."""
        return self.op(kind, x, *operands, quantisation=self.quantisation(x), **fields)

    def op(
        self, kind, *operands, options=None, count=1, dtype=None, quantisation=None, custom=None, **fields
    ):
        """A list or a tuple among the operands is a constant of 32-bit integers."""
        inputs = [
            one if isinstance(one, int) else self.tensor(np.shape(one), np.int32, data=np.array(one))
            for one in operands
        ]
        outputs = [self.tensor([], dtype, quantisation) for _ in range(count)]
        code = getattr(schema.BuiltinOperator, kind)
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), custom, 1, code))
        operator = schema.OperatorT(len(self.model.operatorCodes) - 1, inputs, outputs)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.graph.operators.append(operator)
        return outputs[0] if count == 1 else outputs

    def save(self, path):
        used = {index for operator in self.graph.operators for index in operator.inputs}
        results = [index for operator in self.graph.operators for index in operator.outputs]
        self.graph.outputs = [index for index in results if index not in used]
        path.write_bytes(packed(self.model))
        return path


def keyword_model(w):
    """The bundled one: the layers of MLPerf Tiny's DS-CNN, with weights that are random."""
    relu = {"fusedActivationFunction": RELU, "quantisation": (0.01, -128), "gain": 2, "bias": 300}
    x = w.conv(w.input(1, 49, 10, 1, quantisation=(0.01, 0)), (64, 10, 4, 1), stride=2, **relu)
    for _ in range(4):
        x = w.conv(
            w.conv(x, (1, 3, 3, 64), depthwise=True, depthMultiplier=1, **relu), (64, 1, 1, 64), **relu
        )
    window = {"filterHeight": 25, "filterWidth": 5, "strideH": 25, "strideW": 5, "padding": VALID}
    x = w.move("RESHAPE", w.move("AVERAGE_POOL_2D", x, options="Pool2D", **window), [1, 64])
    x = w.dense(x, (12, 64), per_channel=False, gain=8, quantisation=(0.02, 0))
    return w.op("SOFTMAX", x, options="Softmax", beta=1.0, quantisation=(1 / 256, -128))
