"""Rewrites a nest to work on tiles in the scratchpad, between the transfers that fetch and return them.

The innermost loop of tiles is software-pipelined: while the array computes one tile in one half of a buffer,
the DMA engine returns the tile before and fetches the next, in the other half.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from math import gcd
from typing import NamedTuple

import numpy as np

from arch_space.command_format import WINDOW, WINDOW_BYTES
from neura.ir import I1, I32, PTR, Address, Const, Global, Operand, Type, Value
from neura.ir.opcodes import STORES
from neura.ir.sequence import COMMAND, END, Await, Transfer
from neura.passes.optimise import nest
from neura.passes.optimise.linear import Linear, Sums, access_type
from neura.passes.optimise.nest import Carried, Counter, Item, Loop, Step, append
from neura.passes.optimise.simplify import NEVER
from neura.passes.streaming.canonical import build_sum, count_from_zero, defined_in
from neura.passes.streaming.footprints import ALIGNMENT, Extent, Footprint, split
from neura.passes.streaming.tiling import Tiling


class _Stream(NamedTuple):
    footprint: Footprint
    local: Address
    half_bytes: int
    """0 if it is not double-buffered."""
    kept_rows: int
    windows: dict[bool, int]
    """By whether the transfer goes to DRAM."""


class _Tile(NamedTuple):
    """For each loop of the band, its first iteration and how many there are; and the half that holds them."""

    firsts: list[Linear]
    counts: list[Linear]
    half: Linear = Linear()


class StreamedNest:
    def __init__(self, tiling: Tiling, sums: Sums, name: str) -> None:
        """Its globals' names begin with `name`."""
        self.tiling, self.sums, self.sizes = tiling, sums, tiling.sizes
        self.line = next((item.line for item, _ in nest.walk(tiling.items) if item.line), 0)
        self.windows = Address(f"{name}.windows")
        self.globals: dict[str, Global] = {}
        self.streams: list[_Stream] = []
        numbers = count()
        for footprint, is_loaded, kept_rows in tiling.moved:
            local, size = Address(f"{name}.tile{len(self.streams)}"), footprint.local_bytes(self.sizes)
            is_doubled = tiling.is_pipelined and tiling.level(footprint) == len(tiling.order)
            ways = (way for way, goes in ((False, is_loaded), (True, footprint.is_written)) if goes)
            self.streams.append(
                _Stream(footprint, local, size * is_doubled, kept_rows, {way: next(numbers) for way in ways})
            )
            self.globals[local.name] = Global(bytes(size << is_doubled), np.dtype(np.uint8), observable=False)
        size = WINDOW_BYTES * next(numbers)
        self.globals[self.windows.name] = Global(bytes(size), np.dtype(np.int32), observable=False)
        self.trips = [
            (sums.of(c.end) - sums.of(c.start)) * c.step for loop in tiling.band for c in loop.counters
        ]

    def items(self) -> list[Item]:
        """Takes the nest's own items apart."""
        body: list[Item] = []
        band = self.tiling.band
        guard = (
            tuple(part for loop in band for part in (*loop.guard, *loop.nonempty))
            or self.tiling.items[0].guard
        )
        for loop in band:
            loop.guard = loop.nonempty = ()
        tile = _Tile([Linear()] * len(band), [Linear({}, size) for size in self.sizes])
        for stream in self.streams:
            for window in stream.windows.values():
                pitches = stream.footprint.pitch, stream.footprint.local_pitch(self.sizes)
                self._set(
                    window, body, remote_pitch=Linear({}, pitches[0]), local_pitch=Linear({}, pitches[1])
                )
        self._level(0, tile, body, [])
        # A loop that never comes round puts the transfers under the nest's guard.
        return [Loop(END, body, [], NEVER, guard, line=self.line)] if guard else body

    def _level(self, depth: int, tile: _Tile, body: list[Item], waiting: list[Item]) -> None:
        """One tile of the `depth` outer loops. `waiting` has the transfers whose windows are set."""
        streams = [stream for stream in self.streams if self.tiling.level(stream.footprint) == depth]
        for stream in streams:
            for window in stream.windows.values():
                self._place(stream, window, tile, body)
        waiting = [*waiting, *self._transfers(streams, False)]
        order = self.tiling.order
        if depth == len(order):
            body += [*waiting, self._await()] if waiting else []
            self._compute(tile, body)
        elif depth == len(order) - 1 and self.tiling.is_pipelined:
            self._pipelined(order[depth], tile, body, waiting)
        else:
            body += [*waiting, self._await()] if waiting else []
            loop, first = self._tile_loop(order[depth], body)
            self._level(depth + 1, self._moved(tile, order[depth], first, loop.body), loop.body, [])
            body.append(loop)
        if (stores := list(self._transfers(streams, True))) or not depth:
            body += [*stores, self._await()]

    def _pipelined(self, position: int, outer: _Tile, body: list[Item], waiting: list[Item]) -> None:
        streams, size = [stream for stream in self.streams if stream.half_bytes], self.sizes[position]
        loads = [(stream, stream.windows[False]) for stream in streams if False in stream.windows]
        stores = [(stream, stream.windows[True]) for stream in streams if True in stream.windows]

        def fetch(first: Linear, half: Linear, items: list[Item], follows: bool = True) -> None:
            tile = self._moved(outer, position, first, items)._replace(half=half)
            exists = self._compare("slt", first, self.trips[position], items)
            for stream, window in loads:
                self._place(stream, window, tile, items, exists, stream.kept_rows * follows)

        fetch(Linear(), Linear(), body, follows=False)
        body += [*waiting, *self._transfers(streams, False), self._await()] if waiting or loads else []
        fetch(Linear({}, size), Linear({}, 1), body)
        for _, window in stores:
            self._set(window, body, rows=Linear())

        loop, first = self._tile_loop(position, body)
        turn = Value(I32)
        half = Linear({append(loop.body, "and", I32, turn, Const(I32, 1), line=self.line): 1})
        loop.body += [*self._transfers(streams, True), *self._transfers(streams, False)]
        tile = self._moved(outer, position, first, loop.body)._replace(half=half)
        following = self._moved(outer, position, first + size, loop.body)._replace(half=half * -1 + 1)
        for stream in (stream for stream in streams if stream.kept_rows):
            self._keep_rows(stream, tile, following, loop.body)
        self._compute(tile, loop.body)
        loop.body.append(self._await())
        for stream, window in stores:
            self._place(stream, window, tile, loop.body)
        fetch(first + 2 * size, half, loop.body)
        loop.carried.append(Carried(turn, Const(I32, 0), self._sum(Linear({turn: 1}, 1), loop.body)))
        body += [loop, *self._transfers(streams, True), self._await()] if stores else [loop]

    def _keep_rows(self, stream: _Stream, tile: _Tile, following: _Tile, body: list[Item]) -> None:
        """Copies a tile's last rows to the start of the other half, while the rest of that is fetched."""
        footprint, index, line = stream.footprint, Value(I32), self.line
        pitch, row_bytes = footprint.local_pitch(self.sizes), footprint.columns.length(self.sizes)
        unit = min(access_type(access.step).size for access in footprint.accesses)
        if footprint.has_fixed_skew(self.sizes):
            unit = gcd(ALIGNMENT, pitch, row_bytes, footprint.skew(self.sizes))
        source, target = (self._start(stream, one, body) + Linear({index: unit}) for one in (tile, following))
        source += (footprint.rows.length(self.sizes) - stream.kept_rows) * pitch
        units = Const(I32, ((stream.kept_rows - 1) * pitch + row_bytes) // unit)
        copy = Loop(END, [], [], (), counter=Counter(index, Const(I32, 0), units, 1), line=line, promise=line)
        ends = [_pointer(stream.local, offset, copy.body, line) for offset in (source, target)]
        loaded = append(copy.body, "load", Type("int", 8 * unit), ends[0], line=line)
        copy.body.append(Step("store", [loaded, ends[1]], line=line))
        body.append(copy)

    def _tile_loop(self, position: int, before: list[Item]) -> tuple[Loop, Linear]:
        """An empty loop over one band loop's tiles, which carries what that loop does."""
        inner, first = self.tiling.band[position], Value(I32)
        counter = Counter(first, Const(I32, 0), self._sum(self.trips[position], before), self.sizes[position])
        loop = Loop(END, [], [], (), counter=counter, line=inner.line)
        for carried in inner.carried:
            loop.carried.append(Carried(Value(carried.value.type), carried.init, carried.next))
            carried.init = loop.carried[-1].value
        return loop, Linear({first: 1})

    def _moved(self, tile: _Tile, position: int, first: Linear, body: list[Item]) -> _Tile:
        firsts, counts, size, trips = (
            [*tile.firsts],
            [*tile.counts],
            self.sizes[position],
            self.trips[position],
        )
        firsts[position] = first
        if trips.terms or trips.offset % size:
            rest, full = self._sum(trips - first, body), Const(I32, size)
            is_last = append(body, "icmp", I1, rest, full, line=self.line, cmpType="slt")
            least = append(body, "sel", I32, is_last, rest, full, line=self.line, range=(1, size))
            counts[position] = Linear({least: 1})
        return _Tile(firsts, counts, tile.half)

    def _place(
        self,
        stream: _Stream,
        window: int,
        tile: _Tile,
        body: list[Item],
        exists: Operand | None = None,
        kept: int = 0,
    ) -> None:
        footprint = stream.footprint
        rows, row_bytes = (_length(extent, tile) for extent in (footprint.rows, footprint.columns))
        rows += -kept
        if exists:
            chosen = append(body, "sel", I32, exists, self._sum(rows, body), Const(I32, 0), line=self.line)
            rows = Linear({chosen: 1})
        corner = footprint.corner(tile.firsts, tile.counts) + kept * footprint.pitch
        start = self._start(stream, tile, body) + kept * footprint.local_pitch(self.sizes)
        self._set(window, body, remote_offset=corner, local_offset=start, row_bytes=row_bytes, rows=rows)

    def _start(self, stream: _Stream, tile: _Tile, body: list[Item]) -> Linear:
        """Where the tile's lowest byte lies in its local buffer."""
        footprint, start = stream.footprint, tile.half * stream.half_bytes
        if footprint.has_fixed_skew(self.sizes):
            return start + footprint.skew(self.sizes)
        corner = self._sum(footprint.corner(tile.firsts, tile.counts), body)
        return start + Linear(
            {append(body, "and", I32, corner, Const(I32, ALIGNMENT - 1), line=self.line): 1}
        )

    def _compute(self, tile: _Tile, body: list[Item]) -> None:
        """The nest itself, on one tile."""
        items, positions = self.tiling.items, [Value(I32) for _ in self.tiling.band]
        addresses = dict(
            one for stream in self.streams for one in self._local_addresses(stream, tile, positions, body)
        )
        for inner in nest.bodies(items):
            inner[:] = [new for item in inner for new in _readdressed(item, addresses.get(item))]
        for loop, position, first, trips in zip(
            self.tiling.band, positions, tile.firsts, tile.counts, strict=True
        ):
            count_from_zero(loop, position, self._sum(trips, body), first)
        body += self._rebased(items, body)

    def _rebased(self, items: list[Item], before: list[Item]) -> list[Item]:
        """With each pointer that comes from outside, into a buffer that moves whole, into its local copy."""
        wholes: dict[Operand, Address] = {
            one.footprint.buffer: one.local for one in self.streams if not one.footprint.accesses
        }
        varying, moved = defined_in(items), dict[Operand, Operand]()

        def local(operand: Operand) -> Operand:
            if operand.type.kind == "ptr" and operand not in varying and operand not in moved:
                address = self.sums.of(operand)
                if (base := address.base) and base in wholes:
                    moved[operand] = _pointer(wholes[base], address.without(base), before, self.line)
            return moved.get(operand, operand)

        return nest.copy(items, local)

    def _local_addresses(
        self, stream: _Stream, tile: _Tile, positions: Sequence[Value], body: list[Item]
    ) -> Iterator[tuple[Item, tuple[Address, Linear]]]:
        footprint = stream.footprint
        pitch = footprint.local_pitch(self.sizes)

        def local(offset: int) -> int:
            row, column = split(offset, footprint.pitch)
            return row * pitch + column

        start = self._start(stream, tile, body) + -(footprint.rows.first * pitch + footprint.columns.first)
        for position, trips, row, column in zip(
            positions, tile.counts, footprint.rows.strides, footprint.columns.strides, strict=True
        ):
            start += Linear({position: 1}) * (row * pitch + column) - (trips + -1) * (
                min(row, 0) * pitch + min(column, 0)
            )
        for access in footprint.accesses:
            within = Linear({axis.value: local(axis.stride) for axis in access.axes})
            yield (
                access.step,
                (
                    stream.local,
                    start + within + local(access.fixed.offset - footprint.accesses[0].fixed.offset),
                ),
            )

    def _set(self, window: int, body: list[Item], **fields: Linear) -> None:
        for name, value in fields.items():
            place = Linear({}, window * WINDOW_BYTES + I32.size * WINDOW.index(name))
            body.append(
                Step(
                    "store",
                    [self._sum(value, body), _pointer(self.windows, place, body, self.line)],
                    line=self.line,
                )
            )

    def _transfers(self, streams: Sequence[_Stream], to_dram: bool) -> Iterator[Item]:
        for stream in (stream for stream in streams if to_dram in stream.windows):
            ends = stream.footprint.buffer, stream.local
            yield Step(
                COMMAND,
                [],
                attrs={COMMAND: Transfer(to_dram, *ends, self.windows, stream.windows[to_dram], END)},
            )

    def _await(self) -> Item:
        return Step(COMMAND, [], attrs={COMMAND: Await(0, END)})

    def _sum(self, total: Linear, body: list[Item]) -> Operand:
        return build_sum(total, I32, body, self.line)

    def _compare(self, predicate: str, left: Linear, right: Linear, body: list[Item]) -> Operand:
        return append(
            body, "icmp", I1, self._sum(left, body), self._sum(right, body), line=self.line, cmpType=predicate
        )


def _length(extent: Extent, tile: _Tile) -> Linear:
    further = ((trips + -1) * abs(by) for trips, by in zip(tile.counts, extent.strides, strict=True))
    return sum(further, Linear({}, extent.inner))


def _pointer(base: Address, offset: Linear, body: list[Item], line: int) -> Value:
    strides = tuple(offset.terms.values())
    return append(body, "gep", PTR, base, *offset.terms, line=line, strides=strides, offset=offset.offset)


def _readdressed(item: Item, address: tuple[Address, Linear] | None) -> list[Item]:
    items: list[Item] = []
    if address and isinstance(item, Step):
        stored = item.operands[:1] if item.name in STORES else []
        item.operands = [*stored, _pointer(*address, items, item.line)]
        item.name = "store" if stored else "load"
        item.attrs = {key: value for key, value in item.attrs.items() if key not in ("strides", "offset")}
    return [*items, item]
