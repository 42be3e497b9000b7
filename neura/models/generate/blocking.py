"""Register blocking for convolutions and matrix products, as in a BLAS micro-kernel.

A block of accumulators shares each loaded value. The departure is in the epilogue: an array gives every
operation of a nest a slot in every iteration, so requantising inside the nest would cost as much on each
step of the reduction as on the last. The sums go to a small strip instead, which a second nest finishes.
"""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from neura.models.expressions import Load
from neura.models.generate.nest import Loop, Nest

MAX_ACCUMULATORS = 20
STRIP_ELEMENTS = 1024
_SHORT_REDUCTION = 16
"""Below this, the optimiser does better by unrolling the whole reduction beside its epilogue."""
_PRODUCTS_PER_WAVE = 128
_SLOTS_PER_ACCUMULATOR = 3
"""Its `phi`, its restart and its store."""


class Blocking(NamedTuple):
    outer: list[Loop]
    """Over the strips."""
    strip: list[Loop]
    block: list[Loop]
    """Unrolled: each of their iterations has an accumulator."""


def weights_outermost(nest: Nest) -> list[Loop]:
    """The parallel loops in an order that reads the weights once, so that they can be streamed."""
    reduction = nest.value.reduction
    weights = [load for load in reduction.term.loads if load.view.is_constant] if reduction else []
    return sorted(nest.parallel, key=lambda loop: not any(load in loop.strides for load in weights))


def blocking(nest: Nest) -> Blocking | None:
    """None unless blocking saves loads."""
    reduction = nest.value.reduction
    if not reduction or not reduction.is_product or prod(reduction.extents) < _SHORT_REDUCTION:
        return None
    loops = weights_outermost(nest)
    operands = [load for load in reduction.term.loads if any(load in loop.strides for loop in nest.reduced)]
    variables = [load for load in operands if not load.view.is_constant]
    if all(load in loop.strides for load in variables for loop in loops):
        return None  # depthwise
    choices = product(*(_divisors(loop.extent, MAX_ACCUMULATORS) for loop in loops))
    factors = min(
        (choice for choice in choices if prod(choice) <= MAX_ACCUMULATORS),
        key=lambda choice: (_slots_per_product(operands, loops, choice), choice),
    )
    halves = [loop.split(factor) for loop, factor in zip(loops, factors, strict=True)]
    outer, strip = _strips([over for over, _ in halves], STRIP_ELEMENTS // prod(factors))
    return Blocking(outer, strip, [within for _, within in halves if within.extent > 1])


def _slots_per_product(operands: list[Load], loops: list[Loop], factors: Sequence[int]) -> float:
    pairs = list(zip(loops, factors, strict=True))
    loads = sum(prod(factor for loop, factor in pairs if load in loop.strides) for load in operands)
    return loads / prod(factors) + _SLOTS_PER_ACCUMULATOR * prod(factors) / _PRODUCTS_PER_WAVE


def _strips(loops: list[Loop], room: int) -> tuple[list[Loop], list[Loop]]:
    """Strip-mines the loops so that the inner ones have at most `room` iterations."""
    outer, strip = list(loops), []
    while outer:
        over, within = outer[-1].split(_divisors(outer.pop().extent, room)[-1])
        strip.insert(0, within)
        room //= within.extent
        if over.extent > 1:
            outer.append(over)
            break
    return [loop for loop in outer if loop.extent > 1], [loop for loop in strip if loop.extent > 1]


def _divisors(number: int, limit: int) -> list[int]:
    return [factor for factor in range(1, min(number, limit) + 1) if number % factor == 0]
