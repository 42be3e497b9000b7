"""What one nest does to the buffers in DRAM, and how much it computes."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from math import prod

from neura.ir.opcodes import FUSIONS, STORES
from neura.ir.size import likely_size
from neura.passes.optimise.linear import Sums
from neura.passes.optimise.nest import Item, Loop, Step, walk
from neura.passes.streaming.canonical import defined_in
from neura.passes.streaming.footprints import AffineAccess, Buffer, Footprint

_JAMMED = 8
"""Iterations of a loop that are likely to share a load."""


class NestAccesses:
    def __init__(
        self, items: list[Item], band: tuple[Loop, ...], sums: Sums, trips: Mapping[Loop, float]
    ) -> None:
        self.items, self.band, self.sums, self.trips = items, band, sums, [trips[loop] for loop in band]
        self.whole: dict[Buffer, Footprint] = {}
        self.groups: dict[Buffer, list[list[Footprint]]] = {}
        """For each set of accesses that move together, its footprint under each pitch. None if the buffer
        can only move whole."""
        self._paths = {step: path for step, path in walk(items) if isinstance(step, Step)}
        self._arithmetic = 0.0
        self._accesses: dict[object, tuple[float, list[bool]]] = {}
        """Those whose addresses differ by constants count once, since neighbouring iterations share them."""
        for step, path in self._paths.items():
            inputs = filter(None, map(sums.steps.get, step.operands))
            if step.touches_memory:
                address = sums.address(step)
                strides = {loop: address.terms.get(one.index, 0) for loop in path for one in loop.counters}
                moving = {strides.get(loop) for loop in band} - {0, None}
                runs = prod(trips[loop] for loop in path if loop in band or strides.get(loop) not in moving)
                self._accesses[address.shape, step.name] = runs, [strides.get(loop) == 0 for loop in band]
            elif not any((first.name, step.name) in FUSIONS for first in inputs):
                self._arithmetic += prod(trips[loop] for loop in path) * likely_size([step.name])

    def operations(self, sizes: Sequence[float]) -> float:
        """Narrow tiles leave fewer loads to share."""
        widths = [min(_JAMMED, size) for size in sizes]
        return self._arithmetic + sum(
            runs / prod(compress(widths, shared)) for runs, shared in self._accesses.values()
        )

    def add_irregular(self, buffer: Buffer, size: int) -> None:
        """One whose pointers are merged, carried or compared."""
        is_written = any(step.name in STORES for step in self._paths)
        self.whole[buffer], self.groups[buffer] = (
            Footprint.whole(buffer, size, len(self.band), is_written),
            [],
        )

    def add_regular(self, buffer: Buffer, size: int, collide: Callable[[Step, Step], bool]) -> None:
        """`collide` says whether two accesses can touch one byte in one run of the nest."""
        varying = defined_in(self.items)
        groups: dict[object, list[AffineAccess]] = defaultdict(list)
        for step, path in self._paths.items():
            if step.touches_memory and self.sums.address(step).base == buffer:
                access = AffineAccess.of(step, path, self.band, varying, self.sums, size)
                groups[access.fixed.shape, access.strides].append(access)
        written = [group for group in groups.values() if any(one.step.name in STORES for one in group)]
        stores = [one.step for group in written for one in group if one.step.name in STORES]
        others = [one.step for group in groups.values() if group not in written for one in group]
        # Two copies of a byte that changes would come to differ.
        is_coherent = len(written) <= 1 and not any(
            collide(store, load) for store in stores for load in others
        )
        self.whole[buffer] = Footprint.whole(buffer, size, len(self.band), bool(written))
        self.groups[buffer] = [
            Footprint.under_each_pitch(buffer, tuple(group)) for group in groups.values() if is_coherent
        ]
