"""Walks an ONNX file's nodes. Those that no input affects, such as arithmetic on shapes, are evaluated."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, inliner, numpy_helper

from neura.errors import CompileError
from neura.models.expressions import Expression, constant, held_as
from neura.models.graph import LayerGraph, UnsupportedUse
from neura.models.model import FLOAT_TOLERANCE, REQUANTISED_TOLERANCE, Lowering, ModelInput, refuse
from neura.models.onnx import runtime
from neura.models.onnx.arithmetic import ARITHMETIC
from neura.models.onnx.movement import MOVEMENT
from neura.models.onnx.node import OnnxNode, Result
from neura.models.onnx.products import PRODUCTS
from neura.models.onnx.quantisation import QUANTISATION, QUANTISERS
from neura.models.tensor import Tensor
from neura.models.views import Shape, TensorView

_LOWERINGS = MOVEMENT | ARITHMETIC | PRODUCTS | QUANTISATION
_REARRANGING = ("GatherND", "GatherElements", "ScatterND", "ScatterElements", "Trilu")
"""Each moves elements of its first and third operands, as its second says. That must be constant."""
_STANDARD = ("", "ai.onnx")
_OF_SHAPES = ("Shape", "Size")
_NEVER_CONSTANT = ("Random", "Bernoulli", "Multinomial", "If", "Loop", "Scan")
"""The last three may use any tensor inside their bodies."""
_TYPES = ("float32", "int8", "uint8", "int16", "uint16", "int32", "int64", "bool")


class OnnxModel:
    reference = "onnxruntime"

    def __init__(self, path: Path) -> None:
        try:
            self._model = onnx.load(path, "protobuf")
            self.content = self._model.SerializeToString()
            onnx.checker.check_model(self.content)
        except DecodeError:
            raise CompileError("this is not an ONNX model") from None
        except (onnx.checker.ValidationError, OSError, ValueError) as error:
            raise CompileError(f"not a valid ONNX model: {' '.join(str(error).split())}") from None
        weights = {tensor.name for tensor in self._model.graph.initializer}
        self.inputs = [_described(value) for value in self._model.graph.input if value.name not in weights]

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        return runtime.run(
            self.content, {own.name: data for own, data in zip(self.inputs, inputs, strict=True)}
        )

    def lower(self, shapes: Sequence[Shape]) -> Lowering:
        model = _with_functions_inlined(self._model)
        walk = _NodeWalk(model)
        for own, shape in zip(self.inputs, shapes, strict=True):
            walk.tensors[own.name] = Tensor(walk.graph.add_input(own.name, shape, held_as(own.dtype)))
        try:
            for at, node in enumerate(model.graph.node):
                walk.graph.name = node.name or f"{node.op_type}_{at}"
                walk.visit(node)
        except (ValueError, IndexError):  # if the shapes do not agree, the runtime says where
            self.run([np.zeros(shape, own.dtype) for own, shape in zip(self.inputs, shapes, strict=True)])
            raise
        refuse(walk.lacking)
        for value in model.graph.output:
            if not all(walk.tensor(value.name).shape):
                raise CompileError(f"its output '{value.name}' is empty")
            walk.graph.add_output(value.name, walk.tensor(value.name).real(), held_as(_dtype(value)))
        return Lowering(walk.graph, walk.tolerance)


class _NodeWalk:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph, self.tolerance = LayerGraph(), FLOAT_TOLERANCE
        self.opsets = {entry.domain.replace("ai.onnx", ""): entry.version for entry in model.opset_import}
        self.known = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self.tensors: dict[str, Tensor] = {}
        self.lacking: list[str] = []
        self.used = {name for node in model.graph.node for name in node.input}
        self.used |= {value.name for value in model.graph.output}

    def tensor(self, name: str) -> Tensor:
        if name in self.tensors:
            return self.tensors[name]
        if self.known[name].dtype.kind not in "biuf":
            raise UnsupportedUse(f"on {self.known[name].dtype}")
        return Tensor(constant(self.known[name]))

    def visit(self, node: onnx.NodeProto) -> None:
        kind = node.op_type if node.domain in _STANDARD else f"{node.domain}.{node.op_type}"
        names = {at: name for at, name in enumerate(node.input) if name}
        variables = [name for name in names.values() if name not in self.known]
        folds = kind in _OF_SHAPES or (not variables and node.domain in _STANDARD)
        folds &= kind != "DequantizeLinear" and not kind.startswith(_NEVER_CONSTANT)
        if any(name not in self.tensors for name in variables):
            # It follows a node that was refused. These could have been worked out from shapes.
            if kind not in (*_LOWERINGS, *_REARRANGING, *_OF_SHAPES, "ConstantOfShape", "Range"):
                self.lacking.append(kind)
        elif folds:
            self.known.update(
                zip(node.output, self._evaluate(node, self._shapes_of(variables)), strict=False)
            )
        elif kind not in _LOWERINGS and kind not in _REARRANGING:
            self.lacking.append(kind)
        else:
            try:
                self._lower(kind, node, {at: self.tensor(name) for at, name in names.items()})
            except UnsupportedUse as use:
                self.lacking.append(f"{kind} {use}")

    def _shapes_of(self, names: list[str]) -> dict[str, np.ndarray]:
        return {name: np.broadcast_to(0, self.tensors[name].shape) for name in names}

    def _evaluate(self, node: onnx.NodeProto, stand_ins: dict[str, np.ndarray]) -> list[np.ndarray]:
        from onnx.reference import ReferenceEvaluator  # slow to import, and many models need no folding

        inputs = {name: self.known[name] for name in node.input if name in self.known} | stand_ins
        # A node on its own would be read as of the newest opset.
        given, wanted = ([onnx.ValueInfoProto(name=n) for n in some if n] for some in (inputs, node.output))
        graph = helper.make_graph([node], "folded", given, wanted)
        results = ReferenceEvaluator(graph, opsets=self.opsets).run(None, inputs)
        return [np.asarray(result) for result in results]

    def _lower(self, kind: str, node: onnx.NodeProto, inputs: dict[int, Tensor]) -> None:
        attributes = {attribute.name: _attribute(attribute) for attribute in node.attribute}
        own = OnnxNode(self.graph, inputs, attributes, self.opsets[""], len(node.output))
        lowered = self._rearranged(node, own) if kind in _REARRANGING else _LOWERINGS[kind](own)
        results = [lowered] if isinstance(lowered, Result) else lowered
        if not self.used.isdisjoint(filter(None, node.output[len(results) :])):
            raise UnsupportedUse("whose further outputs are used")
        for name, result in zip(node.output, results, strict=False):
            result = self.graph.compute(result) if isinstance(result, Expression) else result
            self.tensors[name] = Tensor(result) if isinstance(result, TensorView) else result
        if kind in QUANTISERS:
            self.tolerance = REQUANTISED_TOLERANCE

    def _rearranged(self, node: onnx.NodeProto, own: OnnxNode) -> Expression:
        """Runs the node on the elements' positions, counted from 1, and gathers from where it puts them."""
        if 1 in own.inputs:
            own.values(1)
        if own.get("reduction", "none") != "none":
            raise UnsupportedUse("with a reduction")
        parts = {node.input[at]: own.floats(at).view for at in (0, 2) if at in own.inputs}
        flat, positions = [TensorView.constant(np.zeros(1, own.floats().dtype))], {}
        for name, view in parts.items():
            first = sum(part.shape[0] for part in flat)
            positions[name] = first + np.arange(prod(view.shape)).reshape(view.shape)
            flat.append(view.regroup((prod(view.shape),)))
        return self.graph.gather(self.graph.concatenate(flat, 0), 0, self._evaluate(node, positions)[0])


def _with_functions_inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model's own functions, and the operators that we lack and the standard defines by others."""
    model = inliner.inline_local_functions(model) if model.functions else model
    kept = {*_LOWERINGS, "Range"}
    while kinds := {node.op_type for node in model.graph.node if node.domain in _STANDARD} - kept:
        kept.add(kind := min(kinds))
        schema: Any = onnx.defs.get_schema(kind)
        if schema.has_function or schema.has_context_dependent_function:
            typed = onnx.shape_inference.infer_shapes(model)
            typed.graph.value_info.extend(  # the inliner does not look at the weights' types
                helper.make_tensor_value_info(own.name, own.data_type, own.dims)
                for own in typed.graph.initializer
            )
            with suppress(RuntimeError):  # it stays, and is refused by name
                model = inliner.inline_selected_functions(typed, [("", kind)], inline_schema_functions=True)
    return model


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _dtype(value: onnx.ValueInfoProto) -> np.dtype:
    code = value.type.tensor_type.elem_type
    if not code or (dtype := helper.tensor_dtype_to_np_dtype(code)).name not in _TYPES:
        raise CompileError(f"'{value.name}' is not a tensor of float32, integers or truth values")
    return dtype


def _described(value: onnx.ValueInfoProto) -> ModelInput:
    shape = [
        dim.dim_value if dim.dim_value > 0 else dim.dim_param or (f"{value.name}_{axis}" if axis else "batch")
        for axis, dim in enumerate(value.type.tensor_type.shape.dim)
    ]
    return ModelInput(value.name, tuple(shape), _dtype(value))
