"""Strided views of buffers, so that reshaping, transposing, slicing, broadcasting and windows copy nothing.

An axis is a mixed-radix number, as in CuTe's hierarchical layouts. Unlike there, a digit steps along one of
the buffer's dimensions and not through memory, so a buffer can still gain a border after it has views.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from math import prod
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike

Shape = tuple[int, ...]


@dataclass(eq=False)
class Buffer:
    """Row-major storage of at least one dimension."""

    shape: Shape
    dtype: np.dtype
    data: np.ndarray | None = None
    """The values of a constant."""
    border: dict[int, tuple[int, int]] = field(default_factory=dict)
    """By dimension, the elements before and after the contents. They hold `fill`."""
    fill: float | None = None

    @property
    def padded_shape(self) -> Shape:
        return tuple(extent + sum(self.border.get(dim, ())) for dim, extent in enumerate(self.shape))

    @property
    def strides(self) -> Shape:
        return tuple(prod(self.padded_shape[dim + 1 :]) for dim in range(len(self.shape)))


class Digit(NamedTuple):
    extent: int
    dim: int = 0
    step: int = 0
    """Along the buffer's dimension `dim`. It is 0 in a broadcast."""


@dataclass(frozen=True)
class TensorView:
    buffer: Buffer
    axes: tuple[tuple[Digit, ...], ...]
    """The digits of each axis, the most significant first."""
    origin: Shape
    """Where in the buffer the first element is."""

    @staticmethod
    def of(buffer: Buffer) -> "TensorView":
        axes = tuple((Digit(extent, dim, 1),) for dim, extent in enumerate(buffer.shape))
        return TensorView(buffer, axes, (0,) * len(axes))

    @staticmethod
    def empty(shape: Shape, dtype: np.dtype) -> "TensorView":
        return TensorView.of(Buffer(shape, dtype)) if shape else TensorView.empty((1,), dtype).regroup(())

    @staticmethod
    def constant(values: ArrayLike) -> "TensorView":
        array = np.asarray(values)
        whole = TensorView.of(Buffer(array.shape or (1,), array.dtype, np.ascontiguousarray(array)))
        return whole if array.ndim else whole.regroup(())

    @property
    def shape(self) -> Shape:
        return tuple(prod(digit.extent for digit in axis) for axis in self.axes)

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def digits(self) -> list[Digit]:
        return [digit for axis in self.axes for digit in axis if digit.extent != 1]

    @property
    def is_constant(self) -> bool:
        return self.buffer.data is not None

    @property
    def offset(self) -> int:
        """Of the first element, from the start of the buffer's border."""
        starts = (at + self.buffer.border.get(dim, (0, 0))[0] for dim, at in enumerate(self.origin))
        return sum(map(mul, starts, self.buffer.strides))

    def stride(self, digit: Digit) -> int:
        return digit.step * self.buffer.strides[digit.dim]

    def values(self) -> np.ndarray:
        assert self.buffer.data is not None
        flat = self.buffer.data.reshape(-1)[self.offset :]
        strides = [self.stride(digit) * flat.itemsize for digit in self.digits]
        return as_strided(flat, [digit.extent for digit in self.digits], strides).reshape(self.shape)

    def reshape(self, shape: Sequence[int]) -> "TensorView | None":
        """None if an axis would end inside a digit that it does not divide."""
        digits, axes = _coalesced(self.digits), []
        for extent in reversed(shape):
            axis: list[Digit] = []
            while extent > 1:
                digit = digits.pop()
                taken = min(extent, digit.extent)
                if max(extent, digit.extent) % taken:
                    return None
                if taken < digit.extent:
                    digits.append(Digit(digit.extent // taken, digit.dim, digit.step * taken))
                axis.insert(0, digit._replace(extent=taken))
                extent //= taken
            axes.append(tuple(axis) or (Digit(1),))
        return replace(self, axes=tuple(reversed(axes)))

    def regroup(self, shape: Sequence[int]) -> "TensorView":
        """A reshape that is known to be possible, such as one that only merges axes."""
        view = self.reshape(shape)
        assert view
        return view

    def transpose(self, order: Sequence[int]) -> "TensorView":
        return replace(self, axes=tuple(self.axes[axis] for axis in order))

    def to_end(self, axes: Sequence[int]) -> "TensorView":
        moved = [axis % self.rank for axis in axes]
        return self.transpose([*(axis for axis in range(self.rank) if axis not in moved), *moved])

    def insert(self, axis: int, extent: int = 1) -> "TensorView":
        """A new axis, along which the elements repeat."""
        axis %= self.rank + 1
        return replace(self, axes=(*self.axes[:axis], (Digit(extent),), *self.axes[axis:]))

    def broadcast(self, shape: Shape) -> "TensorView":
        missing = len(shape) - self.rank
        pairs = zip(shape, ((),) * missing + self.axes, (0,) * missing + self.shape, strict=True)
        return replace(self, axes=tuple(axis if own == new else (Digit(new),) for new, axis, own in pairs))

    def slice(self, axis: int, positions: range) -> "TensorView":
        """The axis must be one digit. The positions may reach into a border."""
        [digit] = self.axes[axis]
        origin, axes = list(self.origin), list(self.axes)
        origin[digit.dim] += positions.start * digit.step
        axes[axis] = (Digit(len(positions), digit.dim, digit.step * positions.step),)
        return TensorView(self.buffer, tuple(axes), tuple(origin))

    def windows(self, axis: int, starts: range, taps: range) -> "TensorView":
        """The axis, which must be one digit, goes over the windows, and a new last one over their taps."""
        view = self.slice(axis, starts)
        return replace(view, axes=(*view.axes, self.slice(axis, taps).axes[axis]))


def common_digits(views: Sequence[TensorView], axis: int) -> Shape | None:
    """The fewest extents that split an axis into single digits in all these views, if there are any."""
    cuts = {1}
    for view in views:
        cuts.update(accumulate((digit.extent for digit in reversed(_coalesced(view.axes[axis]))), mul))
    pairs = list(pairwise(sorted(cuts, reverse=True)))
    return None if any(outer % inner for outer, inner in pairs) else tuple(a // b for a, b in pairs)


def _coalesced(digits: Sequence[Digit]) -> list[Digit]:
    merged: list[Digit] = []
    for digit in digits:
        outer = merged[-1] if merged else None
        if outer and outer.step == digit.step * digit.extent and (outer.dim == digit.dim or not digit.step):
            merged[-1] = digit._replace(extent=outer.extent * digit.extent)
        else:
            merged.append(digit)
    return merged
