"""Tiles a convolution or a matrix product into strips, each summed by one nest and finished by another.

An array gives every operation of a nest a slot in every wave, so requantising inside the nest would cost as
much on each step of the reduction as on the last. Register blocking within a strip is left to the optimiser,
which knows the array.
"""

from math import prod
from typing import NamedTuple

from neura.models.generate.nest import AffineLoop, Nest

STRIP_ELEMENTS = 1024
_PANEL = 8
"""Output channels whose weights are interleaved, as in a packed BLAS panel."""
_DOT_LANES = 4
_SHORT_REDUCTION = 16
"""Below this, the optimiser does better by unrolling the whole reduction beside its epilogue."""


class Strips(NamedTuple):
    outer: list[AffineLoop]
    """Over the strips."""
    inner: list[AffineLoop]
    """Within one. The last goes over a panel."""


def weights_outermost(nest: Nest) -> list[AffineLoop]:
    """The parallel loops in an order that reads the weights once, so that they can be streamed."""
    reduction = nest.value.reduction
    weights = [load for load in reduction.term.loads if load.view.is_constant] if reduction else []
    return sorted(nest.parallel, key=lambda loop: not any(load in loop.strides for load in weights))


def strips(nest: Nest) -> Strips | None:
    """None for a short reduction, and where no loop reuses the activations, as in a depthwise layer."""
    reduction = nest.value.reduction
    if not reduction or not reduction.is_product or prod(reduction.extents) < _SHORT_REDUCTION:
        return None
    variables = [load for load in reduction.term.loads if not load.view.is_constant]
    reusing = [loop for loop in nest.parallel if any(load not in loop.strides for load in variables)]
    if not reusing:
        return None
    channels = reusing[-1]
    width = _largest_divisor(channels.extent, _PANEL)
    if width < _PANEL // 2:
        width = _largest_divisor(channels.extent, 4 * _PANEL)
    panels, panel = channels.split(width)
    outer = [panels if loop is channels else loop for loop in weights_outermost(nest)]
    inner, room = [panel], STRIP_ELEMENTS // width
    while outer:
        over, within = outer[-1].split(_largest_divisor(outer.pop().extent, room))
        inner.insert(0, within)
        room //= within.extent
        if over.extent > 1:
            outer.append(over)
            break
    return Strips([loop for loop in outer if loop.extent > 1], inner)


def word_of_steps(nest: Nest) -> tuple[list[AffineLoop], list[AffineLoop]]:
    """The reduction's loops, and apart from them one over the bytes that a dot product can take at once."""
    *outer, last = nest.reduced
    if last.extent % _DOT_LANES or any(load.view.buffer.dtype.itemsize > 1 for load in last.strides):
        return nest.reduced, []
    words, lanes = last.split(_DOT_LANES)
    return [*outer, words], [lanes]


def _largest_divisor(number: int, limit: int) -> int:
    return max(factor for factor in range(1, limit + 1) if number % factor == 0)
