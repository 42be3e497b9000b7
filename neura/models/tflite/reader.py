"""Walks a TFLite file's operators. LiteRT works out the shapes, and the tensors that no input affects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from neura.errors import CompileError
from neura.models import functions
from neura.models.expressions import Expression, constant, held_as, look_up
from neura.models.graph import LayerGraph, UnsupportedUse
from neura.models.model import FLOAT_TOLERANCE, REQUANTISED_TOLERANCE, Lowering, ModelInput, refuse
from neura.models.tensor import Tensor, along
from neura.models.tflite import runtime
from neura.models.tflite.movement import MOVEMENT
from neura.models.tflite.operator import PRODUCTS, Operator
from neura.models.tflite.plain import PLAIN
from neura.models.tflite.quantised import QUANTISED, quantise
from neura.models.views import Shape, TensorView

_KINDS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
_ACTIVATION_TYPES = ("float32", "int8", "uint8", "int32", "int64", "bool")
_CONVERSIONS = ("QUANTIZE", "DEQUANTIZE", "CAST")
_SUPPORTED = {*MOVEMENT, *PLAIN, *QUANTISED, *_CONVERSIONS}
_NOT_NEGATIVE = ("RSQRT", "SQRT", "LOG")
_TABULATED = {
    *("ADD", "SUB", "MUL", "DIV", "SQUARED_DIFFERENCE", "ABS", "NEG", "EXP", "QUANTIZE", *_NOT_NEGATIVE),
    *("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LEAKY_RELU", "ELU", "GELU", "HARD_SWISH"),
    *("LOGISTIC", "TANH", "EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"),
}
"""On one 8-bit tensor, and perhaps a constant, each of these is a table of 256 entries."""


class TfliteModel:
    reference = "LiteRT's reference kernels"

    def __init__(self, path: Path) -> None:
        self.content = content = path.read_bytes()
        if not schema.Model.ModelBufferHasIdentifier(content.ljust(8), 0):
            raise CompileError("this is not a TFLite model")
        try:
            self._runtime = runtime.opened(content)
        except ValueError as error:
            raise CompileError(f"LiteRT cannot read it: {error}") from None
        self._model = schema.ModelT.InitFromPackedBuf(content)
        self._graph = self._model.subgraphs[0]
        self.inputs = [_described(at, one) for at, one in enumerate(self._runtime.get_input_details())]
        self._variables = set(self._graph.inputs)
        self._operators = []
        for at, operator in enumerate(self._graph.operators or ()):
            kind = self._kind(operator)
            folds = kind == "SHAPE" or self._variables.isdisjoint(operator.inputs)
            if not folds or kind.startswith(("custom", "RANDOM", "READ_VARIABLE", "CALL_ONCE")):
                self._variables.update(operator.outputs)
                self._operators.append((f"{kind.lower()}_{at}", kind, operator))

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        try:
            return runtime.invoke(self._runtime, inputs)
        except (RuntimeError, ValueError) as error:
            raise CompileError(f"LiteRT cannot run it: {' '.join(str(error).split())}") from None

    def lower(self, shapes: Sequence[Shape]) -> Lowering:
        # Before LiteRT runs any of them: its kernels for some write out of bounds.
        refuse([name for _, kind, operator in self._operators for name in self._lacking(kind, operator)])
        self.run([np.zeros(shape, tensor.dtype) for shape, tensor in zip(shapes, self.inputs, strict=True)])
        graph, lacking, tolerance = LayerGraph(), [], 0.0
        views = {
            index: graph.add_input(tensor.name, shape, held_as(tensor.dtype))
            for index, tensor, shape in zip(self._graph.inputs, self.inputs, shapes, strict=True)
        }
        for graph.name, kind, operator in self._operators:
            try:
                inputs = [self._tensor(index, views) for index in operator.inputs if index >= 0]
                if kind == "TRANSPOSE_CONV":  # after the output's shape, its operands are the other way round
                    inputs[:3] = inputs[2], inputs[1]
                outputs = [self._tensor(index, {}) for index in operator.outputs]
                op = Operator(graph, inputs, outputs, operator.builtinOptions)
                result = self._result(kind, op, operator)
            except UnsupportedUse as use:
                lacking.append(f"{kind} {use}")
                continue
            if isinstance(result, Expression):
                result = graph.compute(result, op.output.dtype)
            results = [result] if isinstance(result, TensorView) else result
            for index, view, output in zip(operator.outputs, results, outputs, strict=True):
                views[index] = view if view.shape == output.shape else graph.reshape(view, output.shape)
            is_inexact = op.output.dtype.kind == "f" and kind not in _CONVERSIONS
            is_hybrid = is_inexact and kind in PRODUCTS and inputs[1].scale is not None
            if is_hybrid or (tolerance and kind == "QUANTIZE"):
                tolerance = REQUANTISED_TOLERANCE
            tolerance = max(tolerance, FLOAT_TOLERANCE * is_inexact)
        refuse(lacking)
        for index, detail in zip(self._graph.outputs, self._runtime.get_output_details(), strict=True):
            output = self._tensor(index, views)
            graph.add_output(detail["name"], output.view, output.dtype)
        return Lowering(graph, tolerance)

    def _kind(self, operator: Any) -> str:
        code = self._model.operatorCodes[operator.opcodeIndex]
        kind = _KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)]
        return f"custom {code.customCode.decode(errors='replace')}" if kind == "CUSTOM" else kind

    def _lacking(self, kind: str, operator: Any) -> list[str]:
        if kind not in _SUPPORTED:
            return [kind]
        used = (self._graph.tensors[index] for index in (*operator.inputs, *operator.outputs) if index >= 0)
        foreign = [_TYPES[one.type] for one in used if _TYPES[one.type] not in _ACTIVATION_TYPES]
        return [f"{kind} on {name}" for name in foreign[:1]]

    def _tensor(self, index: int, views: dict[int, TensorView]) -> Tensor:
        declared = self._graph.tensors[index]
        kind, values = _TYPES[declared.type], self._runtime.get_tensor(index)
        if index in self._variables:
            if not values.size:
                raise UnsupportedUse("on an empty tensor")
            view = views.get(index) or TensorView.empty(values.shape, held_as(values.dtype))
        else:
            view = constant(values)
        quantisation = declared.quantization
        if kind not in ("int8", "uint8") or quantisation is None or quantisation.scale is None:
            return Tensor(view)
        parts = np.array(quantisation.scale, np.float32), np.array(quantisation.zeroPoint, np.int32)
        return Tensor(view, *(along(part, quantisation.quantizedDimension, view.rank or 1) for part in parts))

    def _result(
        self, kind: str, op: Operator, operator: Any
    ) -> Expression | TensorView | Sequence[TensorView]:
        if kind in MOVEMENT:
            return MOVEMENT[kind](op)
        if kind == "CAST":
            wanted = np.dtype(_TYPES[self._graph.tensors[operator.outputs[0]].type])
            return functions.cast(Tensor(op.input.view).real(), wanted)
        if op.input.scale is None:
            if kind not in (*PLAIN, "QUANTIZE"):
                raise UnsupportedUse(f"on {op.input.dtype}")
            return quantise(op) if kind == "QUANTIZE" else PLAIN[kind](op)
        varying = {int(index) for index in operator.inputs if index in self._variables}
        others = [operand.view for operand in op.inputs if operand.view.is_constant]
        if kind in _TABULATED and len(varying) == 1 and not any(view.digits for view in others):
            x = next(operand for operand in op.inputs if not operand.view.is_constant)
            first = np.iinfo(x.dtype).min
            values = np.arange(first, first + 256).clip(x.zero_point if kind in _NOT_NEGATIVE else first)
            table = runtime.tabulate(self._model, operator, varying.pop(), values.astype(x.dtype))
            return look_up(table, x.view, first)
        if kind not in QUANTISED:
            raise UnsupportedUse("on quantised tensors")
        return QUANTISED[kind](op)


def _described(position: int, detail: dict[str, Any]) -> ModelInput:
    """A free dimension besides the batch is named after its input's position and its own."""
    shape = [
        int(extent) if extent >= 0 else f"input{position}_{axis}" if axis else "batch"
        for axis, extent in enumerate(detail["shape_signature"])
    ]
    return ModelInput(detail["name"], tuple(shape), np.dtype(detail["dtype"]))
