"""Multiplies a vector by 8-bit weights a whole word at a time: SIMD within a register, on plain 64-bit units.

Such a product uses each weight once, so loading them byte by byte is limited by the memory ports. Here one
load brings eight weights, a mask leaves two of them 32 bits apart, and one multiply-add serves both their
sums. `arithmetic.h` has those steps.
"""

from typing import NamedTuple

import numpy as np

from neura.models.expressions import Load
from neura.models.generate.nest import Nest
from neura.models.views import Buffer

CHANNELS = 8
"""Whose weights share a word."""
_BYTE_ORDER = [0, 2, 4, 6, 1, 3, 5, 7]
"""The channel in each byte. Neighbours share a multiply-add, so their sums are stored side by side."""
_SUM_BITS = 24
_LEAST_WEIGHTS = 4096


class PackedProduct(NamedTuple):
    vector: Load
    weights: Load
    words: Buffer
    """By group of channels, and then by step of the reduction. Each byte is a weight plus 128."""


def packed_product(nest: Nest) -> PackedProduct | None:
    """None unless it is a large product of one 8-bit vector and constants, whose sums fit their lanes."""
    reduction = nest.value.reduction
    if not reduction or not reduction.is_product or len(nest.parallel) != 1:
        return None
    factors = [one for one in reduction.term.operands if isinstance(one, Load) and not one.along]
    if len(factors) != 2:
        return None
    (channels,), (vector, weights) = nest.parallel, factors
    data, kind = nest.starts[weights].buffer.data, vector.view.buffer.dtype
    if data is None or data.dtype != np.int8 or kind.itemsize > 1 or vector in channels.strides:
        return None
    if data.size < _LEAST_WEIGHTS or any(weights not in loop.strides for loop in (channels, *nest.reduced)):
        return None
    rows = data.reshape(channels.extent, -1).astype(np.int64)
    largest = max(np.iinfo(kind).max, -np.iinfo(kind).min) * np.abs(rows).sum(axis=1).max()
    if channels.extent < CHANNELS or largest >= 1 << _SUM_BITS - 1:
        return None
    groups = np.pad(rows, [(0, -len(rows) % CHANNELS), (0, 0)]).reshape(-1, CHANNELS, rows.shape[1])
    words = (groups[:, _BYTE_ORDER] + 128).astype(np.uint8).swapaxes(1, 2).flatten().view("<u8")
    return PackedProduct(vector, weights, Buffer(words.shape, words.dtype, words))
