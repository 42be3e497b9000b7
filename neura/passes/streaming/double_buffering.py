"""Rewrites a nest to work on tiles in the scratchpad, between the transfers that fetch and return them.

The innermost loop of tiles is software-pipelined: while the array computes one tile in one half of a buffer,
the DMA engine returns the tile before and fetches the next, in the other half.
"""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from arch_space.command_format import WINDOW, WINDOW_BYTES
from neura.ir import I1, I32, Address, Const, Global, Operand, Value
from neura.ir.sequence import COMMAND, END, Await, Transfer
from neura.passes.optimise import nest
from neura.passes.optimise.linear import Linear, Sums
from neura.passes.optimise.nest import Carried, Counter, Item, Loop, Step, append
from neura.passes.optimise.simplify import NEVER
from neura.passes.streaming.canonical import build_sum, count_from_zero
from neura.passes.streaming.staging import StagingBuffer, TileBounds, pointer_into, readdress, rebased
from neura.passes.streaming.tiling import Tiling


class StreamedNest:
    def __init__(self, tiling: Tiling, sums: Sums, name: str) -> None:
        """Its globals' names begin with `name`."""
        self.tiling, self.sums, self.sizes = tiling, sums, tiling.sizes
        self.line = next((item.line for item, _ in nest.walk(tiling.items) if item.line), 0)
        self.windows = Address(f"{name}.windows")
        self.globals: dict[str, Global] = {}
        self.streams: list[StagingBuffer] = []
        numbers = count()
        for footprint, is_loaded, kept_rows in tiling.moved:
            local, size = Address(f"{name}.tile{len(self.streams)}"), footprint.local_bytes(self.sizes)
            is_doubled = tiling.is_pipelined and tiling.level(footprint) == len(tiling.order)
            ways = (way for way, goes in ((False, is_loaded), (True, footprint.is_written)) if goes)
            windows = {way: next(numbers) for way in ways}
            half_bytes = size * is_doubled
            self.streams.append(
                StagingBuffer(footprint, self.sizes, local, half_bytes, kept_rows, windows, self.line)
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
        tile = TileBounds([Linear()] * len(band), [Linear({}, size) for size in self.sizes])
        for stream in self.streams:
            for window in stream.windows.values():
                remote, local = Linear({}, stream.footprint.pitch), Linear({}, stream.pitch)
                self._set(window, body, remote_pitch=remote, local_pitch=local)
        self._level(0, tile, body, [])
        # A loop that never comes round puts the transfers under the nest's guard.
        return [Loop(END, body, [], NEVER, guard, line=self.line)] if guard else body

    def _level(self, depth: int, tile: TileBounds, body: list[Item], waiting: list[Item]) -> None:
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

    def _pipelined(self, position: int, outer: TileBounds, body: list[Item], waiting: list[Item]) -> None:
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
            stream.keep_rows(tile, following, loop.body)
        self._compute(tile, loop.body)
        loop.body.append(self._await())
        for stream, window in stores:
            self._place(stream, window, tile, loop.body)
        fetch(first + 2 * size, half, loop.body)
        loop.carried.append(Carried(turn, Const(I32, 0), self._sum(Linear({turn: 1}, 1), loop.body)))
        body += [loop, *self._transfers(streams, True), self._await()] if stores else [loop]

    def _tile_loop(self, position: int, before: list[Item]) -> tuple[Loop, Linear]:
        """An empty loop over one band loop's tiles, with that loop's carried values and early exit."""
        inner, first = self.tiling.band[position], Value(I32)
        counter = Counter(first, Const(I32, 0), self._sum(self.trips[position], before), self.sizes[position])
        loop = Loop(END, [], [], inner.proceed, counter=counter, line=inner.line)
        for carried in inner.carried if position == 0 else ():
            loop.carried.append(Carried(Value(carried.value.type), carried.init, carried.next))
            carried.init = loop.carried[-1].value
        return loop, Linear({first: 1})

    def _moved(self, tile: TileBounds, position: int, first: Linear, body: list[Item]) -> TileBounds:
        firsts, counts = [*tile.firsts], [*tile.counts]
        size, trips = self.sizes[position], self.trips[position]
        firsts[position] = first
        if trips.terms or trips.offset % size:
            rest, full = self._sum(trips - first, body), Const(I32, size)
            is_last = append(body, "icmp", I1, rest, full, line=self.line, cmpType="slt")
            least = append(body, "sel", I32, is_last, rest, full, line=self.line, range=(1, size))
            counts[position] = Linear({least: 1})
        return TileBounds(firsts, counts, tile.half)

    def _place(
        self,
        stream: StagingBuffer,
        window: int,
        tile: TileBounds,
        body: list[Item],
        exists: Operand | None = None,
        kept: int = 0,
    ) -> None:
        footprint = stream.footprint
        rows, row_bytes = (tile.length(extent) for extent in (footprint.rows, footprint.columns))
        rows += -kept
        if exists:
            chosen = append(body, "sel", I32, exists, self._sum(rows, body), Const(I32, 0), line=self.line)
            rows = Linear({chosen: 1})
        corner = footprint.corner(tile.firsts, tile.counts) + kept * footprint.pitch
        start = stream.start(tile, body) + kept * stream.pitch
        self._set(window, body, remote_offset=corner, local_offset=start, row_bytes=row_bytes, rows=rows)

    def _compute(self, tile: TileBounds, body: list[Item]) -> None:
        """The nest itself, on one tile."""
        items, positions = self.tiling.items, [Value(I32) for _ in self.tiling.band]
        addresses = {
            step: (one.local, offset)
            for one in self.streams
            for step, offset in one.offsets(tile, positions, body)
        }
        if (partial := self.tiling.partial) and not partial.starts_there:
            load = partial.resume(self._compare("eq", tile.firsts[-1], Linear(), body), self.sums)
            addresses |= {load: addresses[partial.store]} if partial.store in addresses else {}
        readdress(items, addresses)
        for loop, position, first, trips in zip(
            self.tiling.band, positions, tile.firsts, tile.counts, strict=True
        ):
            count_from_zero(loop, position, self._sum(trips, body), first)
        body += rebased(items, self.streams, self.sums, body)

    def _set(self, window: int, body: list[Item], **fields: Linear) -> None:
        for name, value in fields.items():
            place = Linear({}, window * WINDOW_BYTES + I32.size * WINDOW.index(name))
            operands = [self._sum(value, body), pointer_into(self.windows, place, body, self.line)]
            body.append(Step("store", operands, line=self.line))

    def _transfers(self, streams: Sequence[StagingBuffer], to_dram: bool) -> Iterator[Item]:
        for stream in (stream for stream in streams if to_dram in stream.windows):
            ends = stream.footprint.buffer, stream.local
            transfer = Transfer(to_dram, *ends, self.windows, stream.windows[to_dram], END)
            yield Step(COMMAND, [], attrs={COMMAND: transfer})

    def _await(self) -> Item:
        return Step(COMMAND, [], attrs={COMMAND: Await(0, END)})

    def _sum(self, total: Linear, body: list[Item]) -> Operand:
        return build_sum(total, I32, body, self.line)

    def _compare(self, predicate: str, left: Linear, right: Linear, body: list[Item]) -> Operand:
        return append(
            body, "icmp", I1, self._sum(left, body), self._sum(right, body), line=self.line, cmpType=predicate
        )
