"""A view, with what its integers stand for if it is quantised."""

from dataclasses import dataclass, field, replace

import numpy as np

from neura.models.expressions import Expression, expression
from neura.models.views import Shape, TensorView


@dataclass(frozen=True)
class Tensor:
    """If it has a scale, an element stands for (element - zero_point) * scale. Both broadcast against it."""

    view: TensorView
    scale: np.ndarray | None = None
    zero_point: np.ndarray = field(default_factory=lambda: np.zeros((), np.int32))

    @property
    def shape(self) -> Shape:
        return self.view.shape

    @property
    def dtype(self) -> np.dtype:
        return self.view.buffer.dtype

    @property
    def step(self) -> np.ndarray:
        """The scale, of a tensor that must have one."""
        assert self.scale is not None
        return self.scale

    def over(self, view: TensorView) -> "Tensor":
        return replace(self, view=view)

    def centred(self) -> Expression:
        value = expression(self.view)
        return value - self.zero_point if self.zero_point.any() else value

    def real(self) -> Expression:
        return expression(self.view) if self.scale is None else self.centred() * self.scale


def along(values: np.ndarray, axis: int, rank: int) -> np.ndarray:
    """One value, or one for each position of an axis, in a shape that broadcasts."""
    return values.reshape(() if values.size == 1 else (-1,) + (1,) * (rank - 1 - axis % rank))
