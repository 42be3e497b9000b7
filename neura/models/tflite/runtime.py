"""LiteRT's interpreter, with its reference kernels."""

import copy
from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def interpreter(content: bytes) -> Interpreter:
    return Interpreter(
        model_content=content,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )


def opened(content: bytes) -> Interpreter:
    """Early converters gave a depthwise layer's bias its weights' channel axis, which LiteRT refuses."""
    try:
        return interpreter(content)
    except ValueError as error:
        if "quantized_dimension" not in str(error):
            raise
    model = schema.ModelT.InitFromPackedBuf(content)
    for tensor in model.subgraphs[0].tensors:
        if tensor.quantization and np.size(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return interpreter(packed(model))


def invoke(runtime: Interpreter, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    indices = [detail["index"] for detail in runtime.get_input_details()]
    for index, values in zip(indices, inputs, strict=True):
        runtime.resize_tensor_input(index, values.shape)
    runtime.allocate_tensors()
    for index, values in zip(indices, inputs, strict=True):
        runtime.set_tensor(index, values)
    runtime.invoke()
    return [runtime.get_tensor(detail["index"]) for detail in runtime.get_output_details()]


def packed(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def tabulate(model: Any, operator: Any, variable: int, values: np.ndarray) -> np.ndarray:
    """What an element-wise operator gives for these values of the one tensor of its that is not constant."""
    indices = list(dict.fromkeys([*operator.inputs, *operator.outputs]))
    tensors = [copy.copy(model.subgraphs[0].tensors[index]) for index in indices]
    buffers = [schema.BufferT(), *(model.buffers[tensor.buffer] for tensor in tensors)]
    for at, tensor in enumerate(tensors, 1):
        tensor.buffer = at
    alone = copy.copy(operator)
    alone.inputs, alone.outputs = [indices.index(index) for index in operator.inputs], [len(indices) - 1]
    graph = schema.SubGraphT(tensors, [indices.index(variable)], alone.outputs, [alone])
    small = schema.ModelT(model.version, model.operatorCodes, [graph], buffers=buffers)
    return invoke(interpreter(packed(small)), [values])[0].reshape(-1)
