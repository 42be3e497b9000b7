"""A model as a list of layers, and the operators that move data. These copy only where no view will do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from neura.models import expressions
from neura.models.expressions import Expression, Load, Operand, expression
from neura.models.views import Buffer, Shape, TensorView, common_digits


class UnsupportedUse(Exception):
    """What we lack about an operator, as a phrase to follow its name: `with 16-bit activations`."""


@dataclass(frozen=True)
class Layer:
    """Stores `value` in each element of `output`. All its views have that shape, and then a reduction's."""

    name: str
    output: TensorView
    value: Expression

    @property
    def loads(self) -> list[Load]:
        reduction = self.value.reduction
        return self.value.loads + (reduction.term.loads if reduction else [])

    @property
    def multiply_adds(self) -> int:
        reduction = self.value.reduction
        return prod(self.output.shape + reduction.extents) if reduction and reduction.is_product else 0

    def loop_extents(self) -> tuple[Shape, Shape] | None:
        """The parallel and the reduced loops in which every address is affine, if there are such."""
        views, rank = [self.output, *(load.view for load in self.loads)], self.output.rank
        parallel: list[int] = []
        reduced: list[int] = []
        for axis in range(max(view.rank for view in views)):
            extents = common_digits([view for view in views if axis < view.rank], axis)
            if extents is None:
                return None
            (parallel if axis < rank else reduced).extend(extents)
        return tuple(parallel), tuple(reduced)


class LayerGraph:
    def __init__(self) -> None:
        self.layers: list[Layer] = []
        self.inputs: dict[Buffer, str] = {}
        self.outputs: dict[Buffer, str] = {}
        self.name = ""
        """Of the operator that is being read, which its layers take."""

    def add_input(self, name: str, shape: Shape, dtype: np.dtype) -> TensorView:
        flat = TensorView.empty((prod(shape),), dtype)
        self.inputs[flat.buffer] = self.name = name
        return flat.regroup(shape)

    def add_output(self, name: str, value: Operand, dtype: np.dtype) -> None:
        shape = expression(value).shape
        flat = TensorView.empty((prod(shape),), dtype)
        self.outputs[flat.buffer] = self.name = name
        self.store(flat.regroup(shape), value)

    def compute(self, value: Operand, dtype: np.dtype | None = None) -> TensorView:
        """A new layer. Its values must fit `dtype`."""
        node = expression(value)
        return self.store(TensorView.empty(node.shape, node.dtype if dtype is None else dtype), node)

    def store(self, output: TensorView, value: Operand) -> TensorView:
        node = expression(value).with_views(lambda view, reduced: view.broadcast(output.shape + reduced))
        if not Layer(self.name, output, node).loop_extents():
            node = node.with_views(lambda view, _: self._plain(view, range(view.rank)))
        self.layers.append(Layer(self.name, output, node))
        return output

    def reshape(self, view: TensorView, shape: Sequence[int]) -> TensorView:
        if view.is_constant:
            return TensorView.constant(view.values().reshape(shape))
        if reshaped := view.reshape(shape):
            return reshaped
        flat = TensorView.empty((prod(shape),), view.buffer.dtype)
        self.store(flat.regroup((prod(shape),)), view.regroup((prod(shape),)))
        return flat.regroup(shape)

    def slice(self, view: TensorView, axis: int, positions: range) -> TensorView:
        if positions == range(view.shape[axis]):
            return view
        return self._plain(view, [axis]).slice(axis, positions)

    def windows(self, view: TensorView, axis: int, starts: range, taps: range) -> TensorView:
        if len(taps) == 1:
            return self.slice(view, axis, starts).insert(-1)
        return self._plain(view, [axis]).windows(axis, starts, taps)

    def pad(self, view: TensorView, widths: Sequence[tuple[int, int]], fill: float) -> TensorView:
        """Gives the buffer a border, inside which its producer writes. A negative width crops."""
        for axis, (before, after) in enumerate(widths):
            if not (kept := range(max(0, -before), view.shape[axis] + min(0, after))):
                raise UnsupportedUse("that crops away a whole axis")
            view = self.slice(view, axis, kept)
        widths = [(max(0, before), max(0, after)) for before, after in widths]
        if view.is_constant:
            return TensorView.constant(np.pad(view.values(), widths, constant_values=fill))
        padded = {axis: width for axis, width in enumerate(widths) if any(width)}
        if not all(self._reaches_border(view, axis, width, fill) for axis, width in padded.items()):
            view = self._copy(view)
        for axis, (before, after) in padded.items():
            view = view.slice(axis, range(-before, view.shape[axis] + after))
            buffer, [(extent, dim, _)] = view.buffer, view.axes[axis]
            low, high = buffer.border.get(dim, (0, 0))
            start = view.origin[dim]
            buffer.border[dim] = max(low, -start), max(high, start + extent - buffer.shape[dim])
            buffer.fill = fill
        return view

    def concatenate(self, views: Sequence[TensorView], axis: int) -> TensorView:
        """Fusion later has each part's producer write it in place, unless it has other users."""
        shape = list(views[0].shape)
        shape[axis] = sum(view.shape[axis] for view in views)
        whole, start = TensorView.empty(tuple(shape), views[0].buffer.dtype), 0
        for view in views:
            if view.shape[axis]:
                self.store(whole.slice(axis, range(start, start := start + view.shape[axis])), view)
        return whole

    def gather(self, view: TensorView, axis: int, indices: Operand) -> Expression:
        """As `numpy.take` does, for indices that are not negative."""
        view, index = self._plain(view, [axis]), expression(indices)
        before, after = view.shape[:axis], view.shape[axis + 1 :]
        first = view.slice(axis, range(1)).regroup(before + (1,) * len(index.shape) + after)
        index = index.with_views(lambda own, _: own.regroup(own.shape + (1,) * len(after)))
        return expressions.load(first, index, view.axes[axis][0])

    def _plain(self, view: TensorView, axes: Sequence[int]) -> TensorView:
        """The same values, with each of these axes as one digit."""
        return view if all(len(view.axes[axis]) == 1 for axis in axes) else self._copy(view)

    def _copy(self, view: TensorView) -> TensorView:
        return (
            TensorView.constant(view.values()) if view.is_constant else self.compute(view, view.buffer.dtype)
        )

    def _reaches_border(self, view: TensorView, axis: int, width: tuple[int, int], fill: float) -> bool:
        """Whether what lies beyond the ends of this axis can be the buffer's border."""
        buffer, (digit, *others) = view.buffer, view.axes[axis]
        if others or digit.step != 1 or buffer in self.inputs or buffer.fill not in (None, fill):
            return False
        rest = replace(view, axes=view.axes[:axis] + view.axes[axis + 1 :])
        start = view.origin[digit.dim]
        return (
            not any(other.step and other.dim == digit.dim for other in rest.digits)
            and (not width[0] or start <= 0)
            and (not width[1] or start + digit.extent >= buffer.shape[digit.dim])
        )
