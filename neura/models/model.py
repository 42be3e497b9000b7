"""A model file, whichever its format."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from neura.errors import CompileError
from neura.models.graph import LayerGraph
from neura.models.views import Shape

FLOAT_TOLERANCE = 1e-4
"""Of the largest magnitude in an output. Sums go in another order than the reference's."""
REQUANTISED_TOLERANCE = 0.05
"""Where inexact floats are quantised, one that is close to a boundary may land on the next integer."""


class ModelInput(NamedTuple):
    name: str
    shape: tuple[int | str, ...]
    """A free dimension is its name. The first is `batch` unless the file names it."""
    dtype: np.dtype


class Lowering(NamedTuple):
    graph: LayerGraph
    tolerance: float


class Model(Protocol):
    reference: str
    """What `run` runs, to follow "verified against"."""
    inputs: list[ModelInput]
    content: bytes
    """The whole model, with any weights that it keeps in other files."""

    def lower(self, shapes: Sequence[Shape]) -> Lowering:
        """For inputs of these shapes. Raises `CompileError`."""

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The outputs, from the format's own runtime."""


def refuse(lacking: Iterable[str]) -> None:
    if names := sorted(set(lacking)):
        raise CompileError(f"unsupported operator{'s' * (len(names) > 1)}: {'; '.join(names)}")


def shapes_of(inputs: Sequence[ModelInput], given: Mapping[str, int]) -> list[Shape]:
    """A free first dimension is 1 unless it is given, by its name or as `batch`. Any other must be given."""
    sizes = {tensor.shape[0]: given.get("batch", 1) for tensor in inputs if tensor.shape} | dict(given)
    free = {extent for tensor in inputs for extent in tensor.shape if isinstance(extent, str)}
    if missing := sorted(free - set(sizes)):
        example = " ".join(f"-D {name}=16" for name in missing)
        raise CompileError(f"its inputs have free dimensions; give each a size, as in {example}")
    has_batch = any(isinstance(extent, str) for tensor in inputs for extent in tensor.shape[:1])
    if unknown := sorted(set(given) - free - ({"batch"} if has_batch else set())):
        known = f"; it has {', '.join(sorted(free))}" if free else ""
        raise CompileError(f"it has no free dimension '{unknown[0]}'{known}")
    return [
        tuple(sizes[extent] if isinstance(extent, str) else extent for extent in tensor.shape)
        for tensor in inputs
    ]
