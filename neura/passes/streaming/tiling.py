"""Chooses how one nest is tiled: the sizes, the loop whose tiles are double-buffered, and what moves."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from math import ceil, prod
from typing import NamedTuple

from arch_space.command_format import WINDOW_BYTES
from neura.passes.optimise.nest import Item, Loop
from neura.passes.streaming.accesses import NestAccesses
from neura.passes.streaming.footprints import Buffer, Footprint
from neura.passes.streaming.partial_sums import PartialSum

_MAX_MARGIN = 1 << 20
_SIZE_RATIO = 1.2
"""Between the sizes that are tried for one loop."""
_TILE_CYCLES = 50
"""To set the next windows, and to fill and drain the array."""
_TRANSFER_CYCLES = 12
_LEVEL_CYCLES = 150
"""To load the phases that run one more loop of tiles."""
_REMAINDER = 1.3
"""How much slower a nest is whose trips are known only at run time."""
_PEELED_SIZES = sorted(factor << shift for factor in (2, 3) for shift in range(10))
_PEELING_CYCLES = 3000
_RESUMING_OPS = 3
"""To load a partial sum and to store it again."""
_COPIED_BYTES = 12
"""In a cycle, by the array."""


class MemorySystem(NamedTuple):
    """What tiling knows of an array."""

    capacity: int
    bandwidth: int
    latency: int
    beat_bytes: int
    tiles: int


class Moved(NamedTuple):
    footprint: Footprint
    is_loaded: bool
    kept_rows: int = 0
    """Those that the tile before had too, as in a stencil. They are copied, not fetched."""


class Tiling(NamedTuple):
    items: list[Item]
    band: tuple[Loop, ...]
    """Perfectly nested, from the nest's outermost loop in."""
    sizes: tuple[int, ...]
    order: tuple[int, ...]
    """The positions in the band of the loops that have several tiles, outermost first."""
    is_pipelined: bool
    """The tiles of the last of those loops are double-buffered."""
    moved: tuple[Moved, ...]
    peeled: int | None
    """The position of a loop whose remainder must first be made a nest of its own."""
    lost_cycles: float
    """A guess at what one run of the nest takes beyond its work."""
    partial: PartialSum | None = None
    """The reduction whose loop is the band's last."""
    first_wait: float = 0
    """The part of that before any loop of tiles starts, which a prefetch can hide."""
    prefetch_from: Item | None = None
    """The earlier item during which the first tiles are fetched."""

    def level(self, footprint: Footprint) -> int:
        return _level(footprint, self.order)


def _level(footprint: Footprint, order: Sequence[int]) -> int:
    """How many loops of tiles are round its transfers."""
    return max((depth for depth, position in enumerate(order, 1) if footprint.strides[position]), default=0)


class Tiler:
    def __init__(self, nest: NestAccesses, memory: MemorySystem, partial: PartialSum | None = None) -> None:
        self.nest, self.memory, self.partial, self.trips = nest, memory, partial, nest.trips
        self.fixed = [loop.counters[0].trips for loop in nest.band]
        self._footprints = cache(self._smallest_footprints)

    def work(self, sizes: Sequence[int] | None = None) -> float:
        """The cycles that the nest computes for."""
        return self.nest.operations(sizes or self.trips) / self.memory.tiles

    def best(self, room: int, may_peel: bool, head_start: float = 0) -> Tiling | None:
        """None if no tile fits. With `may_peel`, one loop's remainder may become a nest of its own.

        The first tiles are fetched `head_start` cycles before they are needed.
        """
        sizes = [self._sizes(position) for position in range(len(self.fixed))]
        found = [tiling for each in product(*sizes) for tiling in self._tilings(each, room, None)]
        for position, trips in enumerate(self.fixed):
            if may_peel and trips and found and min(one.lost_cycles for one in found) > _PEELING_CYCLES:
                uneven = [size for size in _PEELED_SIZES if size < trips and trips % size]
                choices = product(*sizes[:position], uneven, *sizes[position + 1 :])
                found += (tiling for each in choices for tiling in self._tilings(each, room, position))
        best = min(found, key=lambda one: one.lost_cycles - min(head_start, one.first_wait), default=None)
        return best and best._replace(lost_cycles=best.lost_cycles - min(head_start, best.first_wait))

    def _sizes(self, position: int) -> list[int]:
        """Those that leave no remainder and, where they are far apart, powers of two."""
        trips = self.fixed[position]
        moves = any(shapes[0].strides[position] for groups in self.nest.groups.values() for shapes in groups)
        if trips and not moves:
            return [trips]
        most = min(trips or self.memory.capacity, self.memory.capacity)
        even = [size for size in range(1, most + 1) if trips and trips % size == 0]
        powers = (1 << n for n in range(most.bit_length()))
        between = (power for power in powers if not any(power / 2 < size < power * 2 for size in even))
        thinned: list[int] = []
        for size in sorted([*even, *between], reverse=True):
            thinned += [size] * (not thinned or size * _SIZE_RATIO <= thinned[-1])
        return thinned

    def _smallest_footprints(self, buffer: Buffer, sizes: tuple[int, ...]) -> list[tuple[Footprint, int]]:
        """With their bytes of scratchpad."""
        whole, chosen = self.nest.whole[buffer], []
        for shapes in self.nest.groups[buffer]:
            valid = (one for one in shapes if one.is_valid(sizes) and one.margin(sizes) <= _MAX_MARGIN)
            chosen.append(min(valid, key=lambda one: one.local_bytes(sizes), default=whole))
        if (
            not chosen
            or whole in chosen
            or sum(one.local_bytes(sizes) for one in chosen) > whole.local_bytes(sizes)
        ):
            chosen = [whole]
        return [(one, one.local_bytes(sizes)) for one in chosen]

    def _tilings(self, sizes: tuple[int, ...], room: int, peeled: int | None) -> Iterator[Tiling]:
        """For each loop that may be the innermost: without double buffering, and with it if there is room."""
        held = dict(one for buffer in self.nest.groups for one in self._footprints(buffer, sizes))
        room -= sum(size + WINDOW_BYTES * (1 + footprint.is_written) for footprint, size in held.items())
        if room < 0:
            return
        pairs = enumerate(zip(self.fixed, sizes, strict=True))
        is_exact = all(
            position == peeled or (trips and trips % size == 0) for position, (trips, size) in pairs
        )
        moved = tuple(Moved(one, not one.is_overwritten(sizes, is_exact)) for one in held)
        tiled = [position for position, size in enumerate(sizes) if size != self.fixed[position]]
        # A partial sum stays in the scratchpad until it is complete.
        innermost = tiled[-1:] if self.partial and len(sizes) - 1 in tiled else tiled
        for order in [(*(other for other in tiled if other != last), last) for last in innermost] or [()]:
            tiling = Tiling(
                self.nest.items, self.nest.band, sizes, order, False, moved, peeled, 0, self.partial
            )
            yield self._priced(tiling, is_exact)
            doubled = [one for one in moved if order and tiling.level(one.footprint) == len(order)]
            # The next tile is fetched before this one is put back.
            updated = (one.footprint for one in doubled if one.is_loaded and one.footprint.is_written)
            is_safe = all(footprint.is_disjoint_along(order[-1], sizes) for footprint in updated)
            if doubled and is_safe and sum(held[one.footprint] for one in doubled) <= room:
                yield self._priced(tiling := tiling._replace(is_pipelined=True), is_exact)
                kept = tuple(
                    one._replace(kept_rows=one.footprint.shared_rows(order[-1], sizes)) for one in moved
                )
                if is_exact and kept != moved:
                    yield self._priced(tiling._replace(moved=kept), is_exact)

    def _priced(self, tiling: Tiling, is_exact: bool) -> Tiling:
        sizes, order = tiling.sizes, tiling.order
        tiles = [ceil(trips / size) for trips, size in zip(self.trips, sizes, strict=True)]
        each = self.work(sizes) * (1 if is_exact else _REMAINDER) / prod(tiles) + _TILE_CYCLES
        each += _RESUMING_OPS * prod(sizes[:-1]) / self.memory.tiles if self.partial else 0
        cycles, transfers = float(_LEVEL_CYCLES * (len(order) + tiling.is_pipelined)), 0.0
        for one in tiling.moved:
            if (level := tiling.level(one.footprint)) == len(order):
                transfers += self._transfer_cycles(one, sizes)
            else:
                cycles += self._transfer_cycles(one, sizes) * prod(
                    tiles[position] for position in order[:level]
                )
            if one.kept_rows:
                each += _TILE_CYCLES + one.kept_rows * one.footprint.local_pitch(sizes) / _COPIED_BYTES
        if tiling.is_pipelined:
            cycles += prod(tiles) * (max(each, transfers) + min(each, transfers) / tiles[order[-1]])
        else:
            cycles += prod(tiles) * (each + transfers)
        if tiling.peeled is not None:
            # The remainder fetches again all that the peeled loop does not move.
            cycles += _PEELING_CYCLES + 2 * cycles / tiles[tiling.peeled]
        outermost = int(tiling.is_pipelined and len(order) == 1)
        first = (one for one in tiling.moved if tiling.level(one.footprint) <= outermost)
        first_wait = sum(self._transfer_cycles(one, sizes, returns=False) for one in first)
        return tiling._replace(lost_cycles=cycles - self.work(), first_wait=first_wait)

    def _transfer_cycles(self, moved: Moved, sizes: Sequence[int], returns: bool = True) -> float:
        """There and back. Only reading waits for DRAM's latency."""
        memory, footprint = self.memory, moved.footprint
        beats = footprint.columns.length(sizes) / memory.beat_bytes
        if footprint.has_fixed_skew(sizes) and footprint.pitch % memory.beat_bytes == 0:
            beats = ceil(beats + footprint.skew(sizes) / memory.beat_bytes)
        else:
            beats += 0.7
        rows = footprint.rows.length(sizes) - moved.kept_rows
        one_way = _TRANSFER_CYCLES + rows * beats * max(1, memory.beat_bytes / memory.bandwidth)
        return moved.is_loaded * (memory.latency + one_way) + returns * footprint.is_written * one_way
