"""The bytes of a buffer that one tile touches, as the rectangle that a transfer moves.

An address is split into what is fixed for the whole nest, a stride for each tiled loop, and what varies
within a tile. A pitch then delinearises it into a row and a column. Any pitch gives right addresses; a good
one gives a small rectangle.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from neura.ir import Address, Argument, Operand
from neura.ir.opcodes import STORES
from neura.passes.optimise.linear import Linear, Sums, access_type
from neura.passes.optimise.nest import Loop, Path, Step

Buffer = Argument | Address

ALIGNMENT = 8
"""A row's two ends must lie equally far into a scratchpad word, which is at most this long."""


class Axis(NamedTuple):
    """A value that varies within a tile, from `low` to `high`."""

    value: Operand
    low: int
    high: int
    stride: int


class AffineAccess(NamedTuple):
    step: Step
    fixed: Linear
    """Its offset in the first tile, but for the axes."""
    strides: tuple[int, ...]
    """Bytes for an iteration of each loop of the band."""
    axes: tuple[Axis, ...]
    is_certain: bool
    """It happens in every tile, for every value of its axes."""
    overshoot: int
    """How far outside its buffer it might point where it does not happen."""

    @staticmethod
    def of(
        step: Step, path: Path, band: Sequence[Loop], varying: Collection[Operand], sums: Sums, size: int
    ) -> "AffineAccess":
        """`path` has the loops round it within the nest, and `size` is its buffer's."""
        address = sums.address(step)
        assert address.base
        fixed = address.without(address.base)
        low, high = sums.range(fixed)
        strides = []
        for counter in (loop.counter for loop in band if loop.counter):
            factor = fixed.terms.get(counter.index, 0)
            strides.append(factor * counter.step)
            fixed = fixed.without(counter.index) + sums.of(counter.start) * factor
        axes = [
            Axis(term, *sums.range(Linear({term: 1})), by)
            for term, by in fixed.terms.items()
            if term in varying
        ]
        inner = [loop for loop in path if loop not in band]
        counted = {loop.counter.index for loop in inner if loop.counter and loop.counter.trips}
        # The transfers stand under the guard of the nest's first item.
        guards = [*(() if loop in band else loop.guard for loop in path), step.guard]
        is_skipped = any((*guards[1:], *(loop.nonempty for loop in inner), *(loop.proceed for loop in path)))
        is_certain = not is_skipped and counted.issuperset(axis.value for axis in axes)
        fixed = Linear({term: by for term, by in fixed.terms.items() if term not in varying}, fixed.offset)
        overshoot = max(0, -low, high + access_type(step).size - size)
        return AffineAccess(step, fixed, tuple(strides), tuple(axes), is_certain, overshoot)


class Extent(NamedTuple):
    """Rows, or bytes in a row: `inner` for one iteration, and `strides` more for each further one."""

    first: int
    inner: int
    strides: tuple[int, ...]

    def length(self, sizes: Sequence[int]) -> int:
        return self.inner + sum(abs(by) * (size - 1) for by, size in zip(self.strides, sizes, strict=True))


@dataclass(frozen=True, eq=False)
class Footprint:
    """Of accesses to one buffer that move together from tile to tile. Without any, of the whole buffer."""

    buffer: Buffer
    accesses: tuple[AffineAccess, ...]
    pitch: int
    """0 for a single row."""
    rows: Extent
    columns: Extent
    is_written: bool

    @staticmethod
    def whole(buffer: Buffer, size: int, depth: int, is_written: bool) -> "Footprint":
        return Footprint(buffer, (), 0, Extent(0, 1, (0,) * depth), Extent(0, size, (0,) * depth), is_written)

    @staticmethod
    def under_each_pitch(buffer: Buffer, accesses: tuple[AffineAccess, ...]) -> list["Footprint"]:
        first = accesses[0]
        gaps = {one.fixed.offset - first.fixed.offset for one in accesses}
        strides = {
            *first.strides,
            *(axis.stride for one in accesses for axis in one.axes),
            max(gaps, key=abs),
        }
        widest = max(access_type(one.step).size for one in accesses)
        pitches = sorted({abs(by) for by in strides if abs(by) > widest and by % widest == 0})
        is_written = any(one.step.name in STORES for one in accesses)
        return [
            Footprint(buffer, accesses, pitch, *_extents(accesses, pitch), is_written)
            for pitch in (0, *pitches)
        ]

    @property
    def strides(self) -> tuple[int, ...]:
        return self.accesses[0].strides if self.accesses else self.rows.strides

    def local_pitch(self, sizes: Sequence[int]) -> int:
        row_bytes = self.columns.length(sizes)
        return row_bytes + (self.pitch - row_bytes) % ALIGNMENT

    def local_bytes(self, sizes: Sequence[int]) -> int:
        """With room to start anywhere in a word."""
        needed = (self.rows.length(sizes) - 1) * self.local_pitch(sizes) + self.columns.length(sizes)
        needed += self.skew(sizes) if self.has_fixed_skew(sizes) else ALIGNMENT - 1
        return needed + -needed % ALIGNMENT

    def corner(self, firsts: Sequence[Linear], counts: Sequence[Linear]) -> Linear:
        """The offset of a tile's lowest byte, given each loop's first iteration in it and how many it has."""
        total = Linear({}, self.rows.first * self.pitch + self.columns.first)
        if self.accesses:
            total += self.accesses[0].fixed
        for first, count, by, row, column in zip(
            firsts, counts, self.strides, self.rows.strides, self.columns.strides, strict=True
        ):
            total += first * by + (count + -1) * (min(row, 0) * self.pitch + min(column, 0))
        return total

    def skew(self, sizes: Sequence[int]) -> int:
        return self.corner([Linear()] * len(sizes), [Linear({}, size) for size in sizes]).offset % ALIGNMENT

    def has_fixed_skew(self, sizes: Sequence[int]) -> bool:
        moves = [by * size for by, size in zip(self.strides, sizes, strict=True)]
        moves += self.accesses[0].fixed.terms.values() if self.accesses else ()
        backwards = any(by < 0 for by in (*self.rows.strides, *self.columns.strides))
        return not backwards and all(move % ALIGNMENT == 0 for move in moves)

    def margin(self, sizes: Sequence[int]) -> int:
        """How far outside its buffer the rectangle may reach."""
        if not self.accesses:
            return 0
        row_bytes, rows = self.columns.length(sizes), self.rows.length(sizes)
        corners = row_bytes * (rows > 1 and len(self.accesses) > 1)
        reach = corners + max(one.overshoot for one in self.accesses)
        if all(one.is_certain for one in self.accesses):
            return corners
        is_anchored = any(one.is_certain for one in self.accesses)
        return min(reach, (rows - 1) * self.pitch + row_bytes) if is_anchored else reach

    def is_valid(self, sizes: Sequence[int]) -> bool:
        """A byte that is written must have one place in the scratchpad, so rows may not overlap."""
        return not self.is_written or self.rows.length(sizes) == 1 or self.columns.length(sizes) <= self.pitch

    def is_overwritten(self, sizes: Sequence[int], is_exact: bool) -> bool:
        """Whether a tile stores to all of it and loads none. If not `is_exact`, a tile may be smaller."""
        if not self.accesses or any(one.step.name not in STORES for one in self.accesses):
            return False
        stores = [one for one in self.accesses if one.is_certain]
        return any(self._fills(one, sizes, is_exact) for one in stores)

    def is_disjoint_along(self, position: int, sizes: Sequence[int]) -> bool:
        """From the next tile of that loop."""
        rows, row_bytes = self.rows.length(sizes), self.columns.length(sizes)
        down, across = (
            abs(extent.strides[position]) * sizes[position] for extent in (self.rows, self.columns)
        )
        return (rows == 1 or across + row_bytes <= self.pitch) and (
            abs(self.strides[position]) * sizes[position] >= row_bytes
            if rows == 1
            else down >= rows or across >= row_bytes
        )

    def shared_rows(self, position: int, sizes: Sequence[int]) -> int:
        """The last rows of one tile that are the first of that loop's next, if they are only read."""
        down = self.rows.strides[position] * sizes[position]
        slides = down > 0 and not self.columns.strides[position]
        return max(0, self.rows.length(sizes) - down) if slides and not self.is_written else 0

    def _fills(self, store: AffineAccess, sizes: Sequence[int], is_exact: bool) -> bool:
        tiled = [(by, size, is_exact) for by, size in zip(store.strides, sizes, strict=True)]
        moves = [*tiled, *((axis.stride, axis.high - axis.low + 1, True) for axis in store.axes)]
        filled, is_open = [1, access_type(store.step).size], [True, True]
        for by, count, is_whole in sorted(
            (move for move in moves if move[0] and move[1] > 1), key=lambda m: abs(m[0])
        ):
            row, column = split(by, self.pitch)
            side = int(not row)
            if (row and column) or abs(row or column) != filled[side] or not is_open[side]:
                return False
            filled[side], is_open[side] = filled[side] * count, is_whole
        return filled == [self.rows.length(sizes), self.columns.length(sizes)]


def split(offset: int, pitch: int) -> tuple[int, int]:
    """The nearest row, and the bytes from its start."""
    row = (2 * abs(offset) + pitch - 1) // (2 * pitch) * (1 if offset > 0 else -1) if pitch else 0
    return row, offset - row * pitch


def _extents(accesses: tuple[AffineAccess, ...], pitch: int) -> tuple[Extent, Extent]:
    extents = []
    for side in (0, 1):
        lows, highs = [], []
        for one in accesses:
            start = split(one.fixed.offset - accesses[0].fixed.offset, pitch)[side]
            ends = [
                [end * split(axis.stride, pitch)[side] for end in (axis.low, axis.high)] for axis in one.axes
            ]
            lows.append(start + sum(map(min, ends)))
            highs.append(start + sum(map(max, ends)) + (access_type(one.step).size if side else 1))
        strides = tuple(split(by, pitch)[side] for by in accesses[0].strides)
        extents.append(Extent(min(lows), max(highs) - min(lows), strides))
    return extents[0], extents[1]
