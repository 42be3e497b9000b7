"""One node of an ONNX graph, as its lowering sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neura.models.expressions import Expression, constant, expression
from neura.models.graph import LayerGraph, UnsupportedUse
from neura.models.tensor import Tensor
from neura.models.views import TensorView


@dataclass(frozen=True)
class OnnxNode:
    """`DequantizeLinear` only gives a tensor its scale, so that a node may still work on the integers."""

    graph: LayerGraph
    inputs: Mapping[int, Tensor]
    """By position, without optional ones that are left out."""
    attributes: Mapping[str, Any]
    opset: int
    output_count: int

    @property
    def input(self) -> Tensor:
        return self.inputs[0]

    @property
    def rank(self) -> int:
        return self.input.view.rank

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)

    def axis(self, default: int) -> int:
        return self.get("axis", default) % self.rank

    def values(self, position: int) -> np.ndarray:
        if not self.inputs[position].view.is_constant:
            raise UnsupportedUse(f"whose operand {position + 1} is not constant")
        return self.floats(position).view.values()

    def setting(self, position: int, name: str, default: Any = None) -> Any:
        """What was an attribute in earlier opsets, and is a constant operand in later ones."""
        return self.values(position).tolist() if position in self.inputs else self.get(name, default)

    def real(self, position: int = 0) -> Expression:
        tensor = self.inputs[position]
        return expression(self.floats(position).view) if tensor.view.is_constant else tensor.real()

    def floats(self, position: int = 0) -> Tensor:
        """An operand that is no longer quantised."""
        tensor = self.inputs[position]
        if tensor.scale is None:
            return tensor
        if tensor.view.is_constant:
            centred = tensor.view.values().astype(np.int64) - tensor.zero_point
            return Tensor(constant(centred.astype(np.float32) * tensor.scale))
        return Tensor(self.graph.compute(tensor.real()))

    def movable(self, position: int = 0) -> Tensor:
        """An operand with at most one scale, which then holds for any view of it."""
        tensor = self.inputs[position]
        return self.floats(position) if tensor.scale is not None and tensor.scale.ndim else tensor

    def with_inputs(self, *inputs: Tensor | None) -> "OnnxNode":
        return replace(self, inputs={at: tensor for at, tensor in enumerate(inputs) if tensor})


Result = Expression | TensorView | Tensor
Lower = Callable[[OnnxNode], Result | Sequence[Result]]
