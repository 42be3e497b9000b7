"""A layer as a perfect loop nest with affine addresses, and the transformations that shape it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from neura.models.expressions import Load, load
from neura.models.graph import Layer
from neura.models.views import Buffer, TensorView


@dataclass(eq=False)
class AffineLoop:
    extent: int
    strides: dict[Load, int]
    """In elements, for each access whose address depends on this loop."""

    def split(self, factor: int) -> tuple["AffineLoop", "AffineLoop"]:
        outer = {access: stride * factor for access, stride in self.strides.items()}
        return AffineLoop(self.extent // factor, outer), AffineLoop(factor, dict(self.strides))

    def only(self, accesses: Collection[Load]) -> "AffineLoop":
        return AffineLoop(
            self.extent, {key: stride for key, stride in self.strides.items() if key in accesses}
        )


class Start(NamedTuple):
    """Where an access is in the first iteration."""

    buffer: Buffer
    offset: int = 0


class Nest:
    def __init__(self, layer: Layer) -> None:
        """The parallel loops follow the output's order in memory."""
        extents = layer.loop_extents()
        assert extents
        parallel, reduced = extents
        self.value = layer.value
        self.store = load(layer.output)
        self.starts: dict[Load, Start] = {}
        loops = [AffineLoop(extent, {}) for extent in parallel + reduced]
        for access in (self.store, *layer.loads):
            is_term = access.view.rank > layer.output.rank
            self._place(access, access.view.regroup(parallel + reduced * is_term), loops)
        self.parallel = sorted(loops[: len(parallel)], key=lambda loop: -abs(loop.strides[self.store]))
        self.reduced = loops[len(parallel) :]
        self.pack_constants(self.parallel + self.reduced)
        self.parallel, self.reduced = coalesced(self.parallel), coalesced(self.reduced)

    def _place(self, access: Load, view: TensorView, loops: list[AffineLoop]) -> None:
        self.starts[access] = Start(view.buffer, view.offset)
        for loop, [digit] in zip(loops, view.axes, strict=False):
            if digit.step:
                loop.strides[access] = view.stride(digit)

    def pack_constants(self, loops: Sequence[AffineLoop]) -> None:
        """Lays each constant out in the order that these loops read it. A uniform one becomes a number."""
        for access, (buffer, offset) in self.starts.items():
            if buffer.data is None or access.along:
                continue
            own = [loop for loop in loops if access in loop.strides]
            flat = buffer.data.reshape(-1)[offset:]
            strides = [loop.strides.pop(access) * flat.itemsize for loop in own]
            values = as_strided(flat, [loop.extent for loop in own], strides).flatten()
            if np.array_equal(values.view(np.uint8), np.full_like(values, values[0]).view(np.uint8)):
                values, own = values[:1], []
            self.starts[access] = Start(Buffer(values.shape, values.dtype, values))
            lay_out(access, own)


def lay_out(access: Load, loops: Sequence[AffineLoop]) -> None:
    """Has these loops walk through a dense array, from front to back."""
    for at, loop in enumerate(loops):
        loop.strides[access] = prod(inner.extent for inner in loops[at + 1 :])


def coalesced(loops: Sequence[AffineLoop]) -> list[AffineLoop]:
    """Loop collapsing: two loops become one where every access simply runs on."""
    merged: list[AffineLoop] = []
    for loop in (loop for loop in loops if loop.extent > 1):
        if merged and merged[-1].strides == {key: step * loop.extent for key, step in loop.strides.items()}:
            loop = AffineLoop(merged.pop().extent * loop.extent, loop.strides)
        merged.append(loop)
    return merged
