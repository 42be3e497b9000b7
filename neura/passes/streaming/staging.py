"""Where a footprint's tiles lie in the scratchpad, and how a nest's accesses find them there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import gcd
from typing import NamedTuple

from neura.ir import I32, PTR, Address, Const, Operand, Type, Value
from neura.ir.opcodes import STORES
from neura.ir.sequence import END
from neura.passes.optimise import nest
from neura.passes.optimise.linear import Linear, Sums, access_type
from neura.passes.optimise.nest import Counter, Item, Loop, Step, append
from neura.passes.streaming.canonical import build_sum, defined_in
from neura.passes.streaming.footprints import ALIGNMENT, Buffer, Extent, Footprint, split


class TileBounds(NamedTuple):
    """For each loop of the band, its first iteration and how many there are; and the half that holds them."""

    firsts: list[Linear]
    counts: list[Linear]
    half: Linear = Linear()

    def length(self, extent: Extent) -> Linear:
        further = ((trips + -1) * abs(by) for trips, by in zip(self.counts, extent.strides, strict=True))
        return sum(further, Linear({}, extent.inner))


@dataclass(frozen=True)
class StagingBuffer:
    footprint: Footprint
    sizes: tuple[int, ...]
    local: Address
    half_bytes: int
    """0 if it is not double-buffered."""
    kept_rows: int
    windows: dict[bool, int]
    """By whether the transfer goes to DRAM."""
    line: int

    @property
    def pitch(self) -> int:
        return self.footprint.local_pitch(self.sizes)

    def start(self, tile: TileBounds, body: list[Item]) -> Linear:
        """The offset of the tile's lowest byte."""
        footprint, start = self.footprint, tile.half * self.half_bytes
        if footprint.has_fixed_skew(self.sizes):
            return start + footprint.skew(self.sizes)
        corner = build_sum(footprint.corner(tile.firsts, tile.counts), I32, body, self.line)
        skew = append(body, "and", I32, corner, Const(I32, ALIGNMENT - 1), line=self.line)
        return start + Linear({skew: 1})

    def offsets(
        self, tile: TileBounds, positions: Sequence[Value], body: list[Item]
    ) -> Iterator[tuple[Step, Linear]]:
        """Of each access, where the band's loops count `positions` from the tile's start."""
        footprint, rows, columns = self.footprint, self.footprint.rows, self.footprint.columns

        def local(offset: int) -> int:
            row, column = split(offset, footprint.pitch)
            return row * self.pitch + column

        start = self.start(tile, body) + -(rows.first * self.pitch + columns.first)
        for position, trips, row, column in zip(
            positions, tile.counts, rows.strides, columns.strides, strict=True
        ):
            backwards = min(row, 0) * self.pitch + min(column, 0)
            start += Linear({position: 1}) * (row * self.pitch + column) - (trips + -1) * backwards
        for access in footprint.accesses:
            within = Linear({axis.value: local(axis.stride) for axis in access.axes})
            yield (
                access.step,
                start + within + local(access.fixed.offset - footprint.accesses[0].fixed.offset),
            )

    def keep_rows(self, tile: TileBounds, following: TileBounds, body: list[Item]) -> None:
        """Copies a tile's last rows to the start of the other half, while the rest of that is fetched."""
        footprint, index, line = self.footprint, Value(I32), self.line
        row_bytes = footprint.columns.length(self.sizes)
        unit = min(access_type(access.step).size for access in footprint.accesses)
        if footprint.has_fixed_skew(self.sizes):
            unit = gcd(ALIGNMENT, self.pitch, row_bytes, footprint.skew(self.sizes))
        source, target = (self.start(one, body) + Linear({index: unit}) for one in (tile, following))
        source += (footprint.rows.length(self.sizes) - self.kept_rows) * self.pitch
        units = Const(I32, ((self.kept_rows - 1) * self.pitch + row_bytes) // unit)
        copy = Loop(END, [], [], (), counter=Counter(index, Const(I32, 0), units, 1), line=line, promise=line)
        ends = [pointer_into(self.local, offset, copy.body, line) for offset in (source, target)]
        loaded = append(copy.body, "load", Type("int", 8 * unit), ends[0], line=line)
        copy.body.append(Step("store", [loaded, ends[1]], line=line))
        body.append(copy)


def pointer_into(base: Buffer, offset: Linear, body: list[Item], line: int) -> Value:
    strides = tuple(offset.terms.values())
    return append(body, "gep", PTR, base, *offset.terms, line=line, strides=strides, offset=offset.offset)


def readdress(items: list[Item], addresses: dict[Step, tuple[Address, Linear]]) -> None:
    for body in nest.bodies(items):
        rewritten: list[Item] = []
        for item in body:
            if isinstance(item, Step) and item in addresses:
                stored = item.operands[:1] if item.name in STORES else []
                item.operands = [*stored, pointer_into(*addresses[item], rewritten, item.line)]
                item.name = "store" if stored else "load"
                item.attrs = {
                    key: value for key, value in item.attrs.items() if key not in ("strides", "offset")
                }
            rewritten.append(item)
        body[:] = rewritten


def rebased(
    items: list[Item], buffers: Sequence[StagingBuffer], sums: Sums, before: list[Item]
) -> list[Item]:
    """A copy in which the pointers that come from outside lead into the copies of buffers that move whole."""
    wholes: dict[Operand, StagingBuffer] = {
        one.footprint.buffer: one for one in buffers if not one.footprint.accesses
    }
    varying, moved = defined_in(items), dict[Operand, Operand]()

    def local(operand: Operand) -> Operand:
        if operand.type.kind == "ptr" and operand not in varying and operand not in moved:
            address = sums.of(operand)
            if (base := address.base) and (whole := wholes.get(base)):
                moved[operand] = pointer_into(whole.local, address.without(base), before, whole.line)
        return moved.get(operand, operand)

    return nest.copy(items, local)
