"""Chooses how one nest is tiled: the sizes, the loop whose tiles are double-buffered, and what moves."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from math import ceil, prod
from typing import NamedTuple

from arch_space.command_format import WINDOW_BYTES
from neura.ir.opcodes import STORES
from neura.ir.size import likely_size
from neura.passes.optimise.linear import Sums
from neura.passes.optimise.nest import Item, Loop, Step, walk
from neura.passes.streaming.canonical import defined_in
from neura.passes.streaming.footprints import AffineAccess, Buffer, Footprint

_MAX_MARGIN = 1 << 20
_SIZE_RATIO = 1.2
"""Between the sizes that are tried for one loop."""
_TILE_CYCLES = 50
"""To set the next windows, and to fill and drain the array."""
_TRANSFER_CYCLES = 8
_LEVEL_CYCLES = 150
"""To load the phases that run one more loop of tiles."""
_REMAINDER = 1.3
"""How much slower a nest is whose trips are known only at run time."""
_JAMMED = 4
"""Iterations of a loop that are likely to share a load."""
_FILL = 0.9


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
    lost_cycles: float
    """A guess at what one run of the nest takes beyond its work."""

    def level(self, footprint: Footprint) -> int:
        return _level(footprint, self.order)


def _level(footprint: Footprint, order: Sequence[int]) -> int:
    """How many loops of tiles are round its transfers."""
    return max((depth for depth, position in enumerate(order, 1) if footprint.strides[position]), default=0)


class Tiler:
    def __init__(
        self,
        items: list[Item],
        band: tuple[Loop, ...],
        sums: Sums,
        trips: Mapping[Loop, float],
        remote: Mapping[Buffer, int],
        irregular: Mapping[Buffer, bool],
        memory: MemorySystem,
    ) -> None:
        """`remote` has the sizes of the buffers in DRAM. Those that are `irregular` can only move whole,
        and it says whether they are written."""
        self.items, self.band, self.remote, self.memory = items, band, remote, memory
        self.trips = [trips[loop] for loop in band]
        self.fixed = [loop.counter.trips if loop.counter else None for loop in band]
        self._whole = {
            b: Footprint.whole(b, remote[b], len(band), written) for b, written in irregular.items()
        }
        self._groups: dict[Buffer, list[list[Footprint]]] = {buffer: [] for buffer in irregular}
        self._operations = 0.0
        self._loads: list[tuple[float, list[bool]]] = []
        accesses: dict[Buffer, dict[object, list[AffineAccess]]] = defaultdict(lambda: defaultdict(list))
        varying = defined_in(items)
        for step, path in ((step, path) for step, path in walk(items) if isinstance(step, Step)):
            runs = prod(trips[loop] for loop in path)
            if not step.touches_memory:
                self._operations += runs * likely_size([step.name])
                continue
            address = sums.address(step)
            shared = [loop in path and loop.counters[0].index not in address.terms for loop in band]
            self._loads.append((runs, shared))
            if isinstance(buffer := address.base, Buffer) and buffer in remote and buffer not in irregular:
                access = AffineAccess.of(step, path, band, varying, sums, remote[buffer])
                accesses[buffer][access.fixed.shape, access.strides].append(access)
        for buffer, groups in accesses.items():
            written = any(one.step.name in STORES for group in groups.values() for one in group)
            self._whole[buffer] = Footprint.whole(buffer, remote[buffer], len(band), written)
            # Two copies of a byte that changes would come to differ.
            apart = [] if written and len(groups) > 1 else groups.values()
            self._groups[buffer] = [Footprint.under_each_pitch(buffer, tuple(group)) for group in apart]
        self._footprints = cache(self._footprints_of)

    def work(self, sizes: Sequence[int] | None = None) -> float:
        """The cycles that the nest computes for. Narrow tiles leave fewer loads to share."""
        widths = [min(_JAMMED, size) for size in sizes or self.trips]
        loads = sum(
            runs / prod(w for w, s in zip(widths, shared, strict=True) if s) for runs, shared in self._loads
        )
        return (self._operations + loads) / (_FILL * self.memory.tiles)

    def best(self, room: int) -> Tiling | None:
        """None if no tile fits."""
        found = (
            tiling
            for sizes in product(*map(self._sizes, range(len(self.band))))
            for tiling in self._tilings(sizes, room)
        )
        return min(found, key=lambda tiling: tiling.lost_cycles, default=None)

    def _sizes(self, position: int) -> list[int]:
        """Those that leave no remainder and, where they are far apart, powers of two."""
        trips = self.fixed[position]
        moves = any(shapes[0].strides[position] for groups in self._groups.values() for shapes in groups)
        if trips and not moves:
            return [trips]
        most = min(trips or self.memory.capacity, self.memory.capacity)
        even = [size for size in range(1, most + 1) if trips and trips % size == 0]
        powers = (1 << n for n in range(most.bit_length()))
        sizes = sorted(
            [*even, *(p for p in powers if not any(p / 2 < size < p * 2 for size in even))], reverse=True
        )
        thinned = sizes[:1]
        for size in sizes[1:]:
            thinned += [size] * (size * _SIZE_RATIO <= thinned[-1])
        return thinned

    def _footprints_of(self, buffer: Buffer, sizes: tuple[int, ...]) -> list[tuple[Footprint, int, float]]:
        """With the bytes of scratchpad and the cycles of a transfer."""
        chosen = []
        for shapes in self._groups[buffer]:
            valid = (one for one in shapes if one.is_valid(sizes) and one.margin(sizes) <= _MAX_MARGIN)
            chosen.append(min(valid, key=lambda one: one.local_bytes(sizes), default=self._whole[buffer]))
        is_larger = sum(one.local_bytes(sizes) for one in chosen) > self._whole[buffer].local_bytes(sizes)
        if not chosen or is_larger or self._whole[buffer] in chosen:
            chosen = [self._whole[buffer]]
        return [(one, one.local_bytes(sizes), self._transfer_cycles(one, sizes)) for one in chosen]

    def _transfer_cycles(self, footprint: Footprint, sizes: Sequence[int]) -> float:
        memory, row_bytes = self.memory, footprint.columns.length(sizes)
        is_aligned = footprint.has_fixed_skew(sizes) and footprint.pitch % memory.beat_bytes == 0
        beats = ceil(row_bytes / memory.beat_bytes) if is_aligned else row_bytes / memory.beat_bytes + 0.9
        row_cycles = beats * max(1, memory.beat_bytes / memory.bandwidth)
        return memory.latency + _TRANSFER_CYCLES + footprint.rows.length(sizes) * row_cycles

    def _tilings(self, sizes: tuple[int, ...], room: int) -> Iterator[Tiling]:
        found = [one for buffer in self._groups for one in self._footprints(buffer, sizes)]
        room -= sum(size + WINDOW_BYTES * (1 + footprint.is_written) for footprint, size, _ in found)
        if room < 0:
            return
        is_exact = all(trips and trips % size == 0 for trips, size in zip(self.fixed, sizes, strict=True))
        moved = tuple(Moved(one, not one.is_overwritten(sizes, is_exact)) for one, _, _ in found)
        times = [
            cycles * (is_loaded + one.is_written)
            for (one, is_loaded), (*_, cycles) in zip(moved, found, strict=True)
        ]
        tiled = [position for position, size in enumerate(sizes) if size != self.fixed[position]]
        tiles = [ceil(trips / size) for trips, size in zip(self.trips, sizes, strict=True)]
        each = self.work(sizes) * (1 if is_exact else _REMAINDER) / prod(tiles) + _TILE_CYCLES
        for order in [(*(p for p in tiled if p != last), last) for last in tiled] or [()]:
            inner = [_level(one, order) == len(order) for one, _ in moved]
            outside = sum(
                time * prod(tiles[position] for position in order[: _level(one, order)])
                for (one, _), time, is_inner in zip(moved, times, inner, strict=True)
                if not is_inner
            )
            lost = outside + _LEVEL_CYCLES * len(order) - self.work()
            transfers = sum(time for time, is_inner in zip(times, inner, strict=True) if is_inner)
            yield Tiling(
                self.items, self.band, sizes, order, False, moved, lost + prod(tiles) * (each + transfers)
            )
            doubled = [
                (one, size)
                for one, (_, size, _), is_inner in zip(moved, found, inner, strict=True)
                if is_inner
            ]
            if not order or not doubled or sum(size for _, size in doubled) > room:
                continue
            # The next tile is fetched before this one is put back.
            if all(
                one.is_disjoint_along(order[-1], sizes)
                for (one, is_loaded), _ in doubled
                if one.is_written and is_loaded
            ):
                starts = prod(tiles) / tiles[order[-1]]
                lost += prod(tiles) * max(each, transfers) + starts * min(each, transfers) + _LEVEL_CYCLES
                yield Tiling(self.items, self.band, sizes, order, True, moved, lost)
