"""Writes ONNX files, node by node."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class OnnxWriter:
    """`writer.Relu(x)` adds a node. Every result that nothing uses is an output."""

    def __init__(self, opset=21, seed=0):
        self.opset, self.random = opset, np.random.default_rng(seed)
        self.inputs, self.nodes, self.weights = [], [], []

    def input(self, *shape, dtype=np.float32):
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(f"x{len(self.inputs)}", code, shape))
        return self.inputs[-1].name

    def weight(self, *shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)

    def __getattr__(self, kind):
        def add(*operands, count=1, **attributes):
            outputs = [f"v{len(self.nodes)}_{at}" for at in range(count)]
            self.nodes.append(helper.make_node(kind, list(map(self._name, operands)), outputs, **attributes))
            return outputs[0] if count == 1 else outputs

        return add

    def _name(self, operand):
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def save(self, path, **saving):
        used = {name for node in self.nodes for name in node.input}
        outputs = [
            onnx.ValueInfoProto(name=name) for node in self.nodes for name in node.output if name not in used
        ]
        graph = helper.make_graph(self.nodes, "test", self.inputs, outputs, self.weights)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("custom", 1)]
        model = onnx.shape_inference.infer_shapes(
            helper.make_model(graph, opset_imports=opsets, ir_version=10)
        )
        for output in model.graph.output:
            output.type.tensor_type.shape.SetInParent()
            output.type.tensor_type.elem_type = output.type.tensor_type.elem_type or onnx.TensorProto.FLOAT
        onnx.save(model, path, **saving)
        return path


def convolutional_network(w, size=12):
    """A residual block, a separable convolution, pooling and a classifier."""
    x = w.Conv(w.input("batch", 3, size, size), w.weight(8, 3, 3, 3), w.weight(8), pads=[1] * 4)
    x = w.Relu(w.BatchNormalization(x, w.weight(8), w.weight(8), w.weight(8), abs(w.weight(8)) + 0.5))
    x = w.Relu(w.Add(x, w.Conv(x, w.weight(8, 8, 3, 3), w.weight(8), pads=[1] * 4)))
    x = w.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])
    x = w.Clip(w.Conv(x, w.weight(8, 1, 3, 3), group=8, pads=[1] * 4), 0.0, 6.0)
    x = w.Flatten(w.GlobalAveragePool(w.Relu(w.Conv(x, w.weight(16, 8, 1, 1)))))
    return w.Softmax(w.Gemm(x, w.weight(10, 16), w.weight(10), transB=1))


def encoder_layer(w, tokens=8, width=16, heads=2):
    """Self-attention and a feed-forward block, each with a residual sum and a layer normalisation."""

    def dense(x, inputs, outputs):
        return w.Add(w.MatMul(x, w.weight(inputs, outputs)), w.weight(outputs))

    def normalised(x):
        return w.LayerNormalization(x, w.weight(width), w.weight(width))

    x = w.input("batch", tokens, width)
    by_head = w.Concat(w.Slice(w.Shape(x), [0], [2]), [heads, -1], axis=0)
    query, key, value = (
        w.Reshape(part, by_head)
        for part in w.Split(dense(x, width, 3 * width), axis=2, num_outputs=3, count=3)
    )
    scores = w.MatMul(w.Transpose(query, perm=[0, 2, 1, 3]), w.Transpose(key, perm=[0, 2, 3, 1]))
    mixed = w.MatMul(w.Softmax(w.Div(scores, (width / heads) ** 0.5)), w.Transpose(value, perm=[0, 2, 1, 3]))
    joined = w.Reshape(w.Transpose(mixed, perm=[0, 2, 1, 3]), [0, 0, width])
    x = normalised(w.Add(x, dense(joined, width, width)))
    return normalised(w.Add(x, dense(w.Gelu(dense(x, width, 2 * width)), 2 * width, width)))
